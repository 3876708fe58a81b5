//! Several processes of one home at one server. Each client here stands for a process.

use std::time::Duration;

use futures_util::future::join_all;
use hawser_core::ErrorCode::RateLimited;
use hawser_testkit::huly::{ADA, RateLimit, WriteFault};
use serde_json::json;

use crate::harness::{ACME, ISSUE, World};

#[tokio::test]
async fn readers_at_full_speed_are_never_refused() {
    let (world, _) = World::with_issue().await;
    // The window is short, so that the test ends soon after the readers have reached the limit.
    let limit = RateLimit { requests: 600, window: Duration::from_secs(2) };
    world.huly.switch(|it| it.rate_limit = Some(limit));
    let clients = [(); 4].map(|()| world.user(ADA));
    let reads = clients
        .iter()
        .flat_map(|client| (0..200).map(|_| client.ok("list_projects", json!({}), &["LAMP"])));
    join_all(reads).await;
    assert_eq!(world.huly.refusals(), 0);
}

#[tokio::test]
async fn a_pause_that_one_process_is_given_holds_for_the_next() {
    let (world, ada) = World::with_issue().await;
    world.huly.switch(|it| it.write_faults = vec![WriteFault::RateLimit(150_000)]);
    let comment = json!({"identifier": "LAMP-1", "message": "Hello"});
    ada.fails("add_comment", comment, RateLimited, "rate limit").await;
    world.huly.take_requests();
    world.user(ADA).fails("list_projects", json!({}), RateLimited, "rate limit").await;
    assert!(!world.huly.take_requests().iter().any(|request| request.starts_with("findAll")));
}

#[tokio::test]
async fn sixteen_processes_have_four_transactions_in_flight_at_most() {
    let (world, _) = World::with_issue().await;
    world.huly.switch(|it| it.delay = Duration::from_millis(50));
    let clients = [(); 16].map(|()| world.user(ADA));
    join_all(clients.iter().map(|client| client.issue("LAMP", "At once", json!({})))).await;
    let most = world.huly.most_transactions_at_once();
    assert!((1..=4).contains(&most), "{most}");
    assert_eq!(world.huly.objects(ACME, ISSUE).len(), 17);
}
