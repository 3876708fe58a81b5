//! Other processes on the same home: this test binary, run again as a child.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use hawser_core::Call;
use hawser_core::guard::{ApprovalMode, Guard};
use hawser_testkit::hashlock::Fault;
use serde_json::{Value, json};

use crate::harness::*;

#[tokio::test]
#[ignore = "the child process of the other tests here"]
async fn child() {
    let Ok(job) = std::env::var("HAWSER_TEST_JOB") else { return };
    let job: Value = serde_json::from_str(&job).unwrap();
    let [home, credential, url] =
        ["home", "credential", "url"].map(|key| job[key].as_str().unwrap());
    let guard = Guard::new(home, ApprovalMode::Off);
    let catalogue = catalogue(
        settings(credential, url, json!({"limits": job["limits"]})),
        Path::new(home),
        guard,
        600,
    );
    match catalogue.call("create_rfq", job["order"].clone(), Call::default()).await {
        Ok(output) => println!("\nOUTCOME {}", output.text()),
        Err(error) => println!("\nOUTCOME {error}"),
    }
}

fn spawn(harness: &Harness, order: Value) -> Child {
    let job = json!({
        "home": harness.home.path(),
        "credential": harness.credential,
        "url": url(&harness.fake, harness.credential),
        "limits": harness.limits,
        "order": order,
    });
    Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "processes::child", "--ignored", "--nocapture"])
        .env("HAWSER_TEST_JOB", job.to_string())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

fn outcome(child: Child) -> String {
    let printed = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    printed.lines().find_map(|line| line.strip_prefix("OUTCOME ")).unwrap().to_owned()
}

#[tokio::test]
async fn a_write_cut_off_by_a_kill_is_found_after_the_restart() {
    for credential in [TOKEN, LIVE_KEY] {
        for order in [order(json!({})), order(json!({"client_request_id": "one"}))] {
            let harness = Harness::new(credential);
            harness.fake.fail_writes([Fault::Silence]);
            let mut child = spawn(&harness, order.clone());
            while harness.writes().is_empty() {
                assert!(child.try_wait().unwrap().is_none());
                std::thread::sleep(Duration::from_millis(10));
            }
            assert!(harness.journal.unknown_outcomes().await.unwrap().is_empty(), "it still runs");
            child.kill().unwrap();
            child.wait().unwrap();
            assert_eq!(harness.journal.unknown_outcomes().await.unwrap().len(), 1);
            assert_eq!(harness.ok("create_rfq", order).await["amount"], "2");
            assert_eq!(
                (harness.fake.orders(), harness.journal.unknown_outcomes().await.unwrap().len()),
                (1, 0)
            );
        }
    }
}

#[test]
fn processes_that_race_with_one_id_share_one_order() {
    for credential in [TOKEN, LIVE_KEY] {
        let harness = Harness::new(credential);
        let outcomes = [(); 4]
            .map(|()| spawn(&harness, order(json!({"client_request_id": "one"}))))
            .map(outcome);
        assert!(
            outcomes.iter().all(|other| other.contains("rfq-") && *other == outcomes[0]),
            "{outcomes:?}"
        );
        assert_eq!(harness.writes().len(), 1);
    }
}

#[test]
fn limits_hold_across_processes() {
    let harness = Harness { limits: json!({"ETH": {"per_day": "5"}}), ..Harness::new(TOKEN) };
    let outcomes =
        [1, 2, 3, 4].map(|n| spawn(&harness, order(json!({"expiresIn": 300 + n})))).map(outcome);
    assert_eq!(
        outcomes.iter().filter(|outcome| outcome.contains("per_day limit")).count(),
        2,
        "{outcomes:?}"
    );
    assert_eq!(harness.fake.orders(), 2);
}
