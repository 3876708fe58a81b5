//! Workspaces, sockets and caches.

use futures_util::future::join_all;
use hawser_core::ErrorCode::{InvalidState, NotFound, Unauthorized, Unavailable, ValidationError};
use hawser_testkit::huly::{ADA, BEN, PASSWORD};
use serde_json::json;

use crate::harness::{ACME, Client, ISSUE, World};

const GARDEN_UUID: &str = "00000000-0000-4000-8000-000000000002";

fn by_token(world: &World, email: &str, workspace: Option<&str>) -> Client {
    world.client(&[("HULY_TOKEN", &world.huly.token(email, workspace))])
}

#[tokio::test]
async fn a_workspace_is_named_by_slug_name_or_uuid_and_never_guessed() {
    let world = World::new();
    let ada = by_token(&world, ADA, None);
    ada.ok("create_label", json!({"workspace": "sidegarden", "title": "rose"}), &[]).await;
    for name in [" SideGarden ", "side garden", GARDEN_UUID] {
        ada.ok("list_labels", json!({"workspace": name}), &["rose"]).await;
    }
    let both = "acmeworks (Acme Works), sidegarden (Side Garden)";
    ada.fails("list_labels", json!({}), ValidationError, both).await;
    world.huly.take_requests();
    ada.fails("list_labels", json!({"workspace": "side"}), NotFound, both).await;
    assert_eq!(world.huly.take_requests(), ["getUserWorkspaces"]);

    let ben = by_token(&world, BEN, None);
    ben.ok("list_labels", json!({"workspace": null}), &["No labels"]).await;
    ben.fails("list_labels", json!({"workspace": " "}), ValidationError, "empty").await;
    ben.fails("create_label", json!({"title": "x"}), ValidationError, "'workspace' is required")
        .await;
}

#[tokio::test]
async fn a_slug_beats_a_name_and_a_shared_name_is_refused() {
    let world = World::new();
    let ada = by_token(&world, ADA, None);
    world.huly.rename_workspace(ACME, ACME, "Side Garden");
    ada.fails("list_labels", json!({"workspace": "Side Garden"}), ValidationError, GARDEN_UUID)
        .await;
    world.huly.rename_workspace(ACME, ACME, "sidegarden");
    ada.ok("list_workspaces", json!({}), &["sidegarden · slug acmeworks"]).await;
    ada.ok("list_members", json!({"workspace": "sidegarden"}), &["(1)"]).await;
}

#[tokio::test]
async fn huly_workspace_hides_the_others() {
    let world = World::new();
    let token = world.huly.token(ADA, None);
    let pinned = world.client(&[("HULY_TOKEN", &token), ("HULY_WORKSPACE", "Side Garden")]);
    pinned.ok("list_workspaces", json!({}), &["(1)", "!acme"]).await;
    pinned.ok("list_projects", json!({}), &["TSK"]).await;
    pinned
        .fails("list_projects", json!({"workspace": ACME}), NotFound, "Available: sidegarden")
        .await;
    let wrong = world.client(&[("HULY_TOKEN", &token), ("HULY_WORKSPACE", "moon")]);
    wrong
        .fails("list_projects", json!({"workspace": ACME}), NotFound, "HULY_WORKSPACE is wrong")
        .await;
}

#[tokio::test]
async fn another_workspace_offered_for_a_stale_slug_is_refused() {
    let world = World::new();
    let ada = by_token(&world, ADA, None);
    ada.ok("list_workspaces", json!({}), &[]).await;
    world.huly.rename_workspace("sidegarden", "orchard", "Orchard");
    ada.fails(
        "create_label",
        json!({"workspace": "sidegarden", "title": "x"}),
        InvalidState,
        "another",
    )
    .await;
    assert!(world.huly.objects(ACME, "tags:class:TagElement").is_empty());
    ada.ok("list_labels", json!({"workspace": "orchard"}), &[]).await;
}

#[tokio::test]
async fn two_workspaces_with_one_project_identifier_never_mix() {
    let world = World::new();
    let ada = world.user(ADA);
    let slugs = [ACME, "sidegarden"];
    let create = |slug| ada.issue("TSK", slug, json!({"workspace": slug, "assignee": "me"}));
    join_all(slugs.repeat(10).into_iter().map(create)).await;
    for slug in slugs {
        let (issues, people) =
            (world.huly.objects(slug, ISSUE), world.huly.objects(slug, "contact:class:Person"));
        assert_eq!(issues.len(), 10);
        assert!(
            issues
                .iter()
                .all(|it| it["title"] == slug && it["assignee"] == people.last().unwrap()["_id"])
        );
        ada.ok("get_issue", json!({"workspace": slug, "identifier": "TSK-10"}), &[slug]).await;
    }
    let foreign =
        json!({"identifier": "https://huly.example.com/workbench/sidegarden/tracker/TSK-1"});
    ada.fails("delete_issue", foreign, ValidationError, "sidegarden").await;
}

#[tokio::test]
async fn concurrent_first_calls_share_one_login_and_one_socket() {
    let world = World::new();
    let ada = world.user(ADA);
    join_all((0..8).map(|_| ada.ok("list_projects", json!({}), &["TSK"]))).await;
    let mut requests = world.huly.take_requests();
    requests.retain(|request| request != "findAll tracker:class:Project");
    assert_eq!(requests, ["config.json", "login", "getUserWorkspaces", "selectWorkspace", "hello"]);
}

#[tokio::test]
async fn a_workspace_token_opens_its_own_directly_and_others_too() {
    let world = World::new();
    let ada = by_token(&world, ADA, Some("sidegarden"));
    ada.ok("list_projects", json!({"workspace": "Side Garden"}), &[]).await;
    assert!(!world.huly.take_requests().contains(&"selectWorkspace".to_owned()));
    ada.ok("list_members", json!({"workspace": ACME}), &["Ben Marsh · ben@example.com · USER"])
        .await;
}

#[tokio::test]
async fn upstream_variables_alone_are_enough() {
    let world = World::new();
    let accounts = format!("{}/_accounts", world.huly.url());
    let variables = [
        ("HULY_URL", ""),
        ("HULY_ACCOUNTS_URL", &accounts),
        ("HULY_EMAIL", BEN),
        ("HULY_PASSWORD", PASSWORD),
    ];
    let ben = world.client(&variables).within(ACME);
    let issue = ben.issue("TSK", "Plain", json!({"description": "Some text"})).await;
    ben.ok("get_issue", json!({"identifier": issue}), &["Some text"]).await;
}

#[tokio::test]
async fn a_caller_with_a_token_never_falls_back_on_the_servers_login() {
    let world = World::new();
    let own = world.settings(&[("HULY_EMAIL", ADA), ("HULY_PASSWORD", PASSWORD)]);
    let caller =
        |token: &str| Client::new(world.home.path(), own.with_token(token), Default::default());
    caller(&world.huly.token(BEN, None)).ok("list_workspaces", json!({}), &["(1)"]).await;
    caller("wrong").fails("list_workspaces", json!({}), Unauthorized, "token").await;
}

#[tokio::test]
async fn a_closed_socket_and_an_outage_cost_no_later_call() {
    let (world, ada) = World::with_issue().await;
    world.huly.disconnect();
    ada.ok("get_issue", json!({"identifier": "LAMP-1"}), &["First"]).await;
    world.huly.switch(|it| it.is_down = true);
    ada.fails("list_projects", json!({}), Unavailable, "503").await;
    world.huly.switch(|it| it.is_down = false);
    ada.ok("list_projects", json!({}), &["LAMP"]).await;
}

#[tokio::test]
async fn statuses_and_people_are_cached_until_someone_changes_them() {
    let world = World::new();
    let (ada, ben) = (world.user(ADA), world.user(BEN));
    let list = json!({"projectIdentifier": "TSK"});
    join_all((0..30).map(|_| ben.issue("TSK", "Row", json!({"assignee": "me"})))).await;
    world.huly.take_requests();
    ben.ok("list_issues", list.clone(), &["(30)", "for Ben Marsh"]).await;
    assert_eq!(
        world.huly.take_requests(),
        ["findAll tracker:class:Project", "findAll tracker:class:Issue"]
    );

    ada.ok("create_issue_status", json!({"name": "Review", "category": "InProgress"}), &[]).await;
    // The broadcasts come before this reply.
    ben.ok("list_projects", json!({}), &[]).await;
    let update = json!({"identifier": "TSK-1", "statusName": "Review", "assignee": "Ada"});
    ben.ok("update_issue", update, &["status Backlog → Review", "→ Ada Quill"]).await;
}

#[tokio::test]
async fn an_older_server_that_sends_chunks_and_ranks_nothing_works() {
    let world = World::new();
    world.huly.switch(|it| it.is_old_version = true);
    let ben = world.user(BEN);
    for title in ["One", "Two"] {
        ben.issue("TSK", title, json!({})).await;
    }
    ben.ok("list_issues", json!({}), &["TSK-2 · Backlog · Two\n- TSK-1 · Backlog · One"]).await;
    assert_eq!(world.huly.objects(ACME, ISSUE)[1]["rank"], "0|i00007:");
}

#[tokio::test]
async fn a_server_of_version_0_6_is_named() {
    let world = World::new();
    world.huly.switch(|it| it.is_version_0_6 = true);
    let token = world.huly.token(ADA, None);
    for client in [world.user(ADA), world.client(&[("HULY_TOKEN", &token)])] {
        let expected = "This is Huly 0.6.501; Hawser needs 0.7.";
        client
            .fails("list_workspaces", json!({}), hawser_core::ErrorCode::InvalidState, expected)
            .await;
    }
}
