//! A real server under load. These take minutes: run one at a time, with `--ignored --nocapture`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use hawser_core::environment::variable;
use serde_json::{Value, json};

use crate::harness::{ISSUE, undo_id};
use crate::{live, scenario};

const ISSUES: usize = 500;
const PROCESSES: usize = 16;
/// Set in a process that a test has started, to `PROJECT NUMBER`.
const WORKER: &str = "HAWSER_TEST_WORKER";

#[tokio::test]
#[ignore = "needs HULY_URL"]
async fn ten_minutes_of_reading_at_full_speed_are_never_refused() {
    let (first, home) = live::client();
    let second = live::client_in(home.path(), variable);
    let key = scenario::fresh_identifier();
    first.ok("create_project", json!({"name": key, "identifier": key}), &[]).await;
    let issue = first.issue(&key, "Read me", json!({})).await;
    let end = Instant::now() + Duration::from_secs(600);

    let readers = [&first, &first, &second, &second].map(async |client| {
        let mut reads = 0;
        while Instant::now() < end {
            client.ok("get_issue", json!({"identifier": issue}), &["Read me"]).await;
            reads += 1;
        }
        reads
    });
    // It stands for the person's browser, and sees the count that all requests share.
    let browser = async {
        let mut raw = live::raw().await;
        let mut least = u64::MAX;
        while Instant::now() < end {
            least = least.min(raw.remaining_requests().await);
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        least
    };
    let (reads, least) = tokio::join!(join_all(readers), browser);
    println!("{} reads; never fewer than {least} requests left", reads.iter().sum::<u32>());
    assert!(least >= 250, "{least}");
    assert!(least <= 500, "the readers were too slow to reach the limit: {least}");
}

#[tokio::test]
#[ignore = "needs HULY_URL"]
async fn sixteen_processes_create_500_issues_without_a_hang_or_a_duplicate() {
    let Some((key, number)) = worker() else {
        return run_workers("sixteen_processes_create_500_issues").await;
    };
    let client = live::client_in(Path::new(&live::required("HAWSER_HOME")), variable);
    for row in (number..ISSUES).step_by(PROCESSES) {
        client.issue(&key, &format!("Row {row}"), json!({"assignee": "me", "labels": [key]})).await;
    }
}

#[tokio::test]
#[ignore = "needs HULY_URL"]
async fn sixteen_processes_import_one_file_without_a_hang_or_a_duplicate() {
    let Some((key, _)) = worker() else {
        return run_workers("sixteen_processes_import_one_file").await;
    };
    let client = live::client_in(Path::new(&live::required("HAWSER_HOME")), variable);
    client.ok("import_issues", import(&key), &["!Not finished"]).await;
}

#[tokio::test]
#[ignore = "needs HULY_URL"]
async fn an_import_of_500_issues_is_undone() {
    let (client, _home) = live::client();
    let key = scenario::fresh_identifier();
    client.ok("create_project", json!({"name": key, "identifier": key}), &[]).await;
    let result = client.ok("import_issues", import(&key), &["Imported 500"]).await;
    let start = Instant::now();
    client.ok("undo", json!({"id": undo_id(&result)}), &["Undid import_issues.", "(501)"]).await;
    println!("undone in {:?}", start.elapsed());
    client.ok("list_issues", json!({"projectIdentifier": key}), &["No issues"]).await;
}

/// The arguments that import every row into the project `key`, each with a label of that name.
fn import(key: &str) -> Value {
    let rows: String = (0..ISSUES).map(|row| format!("Row {row},{key}\n")).collect();
    json!({"projectIdentifier": key, "csv": format!("Title,Labels\n{rows}"), "maxSeconds": 3600})
}

/// The project and this process's number, if a test has started it.
fn worker() -> Option<(String, usize)> {
    let given = variable(WORKER)?;
    let (key, number) = given.split_once(' ').unwrap();
    Some((key.to_owned(), number.parse().unwrap()))
}

/// Runs `test` in sixteen processes of one home, and checks that they leave each row once.
async fn run_workers(test: &str) {
    let (client, home) = live::client();
    let key = scenario::fresh_identifier();
    client.ok("create_project", json!({"name": key, "identifier": key}), &[]).await;
    client.ok("create_label", json!({"title": key}), &[]).await;
    let start = Instant::now();
    let workers: Vec<_> = (0..PROCESSES)
        .map(|number| {
            let mut command = Command::new(std::env::current_exe().unwrap());
            command.args([test, "--ignored", "--quiet"]);
            command.env(WORKER, format!("{key} {number}")).env("HAWSER_HOME", home.path());
            command.spawn().unwrap()
        })
        .collect();
    let wait = move || Vec::from_iter(workers.into_iter().map(|mut it| it.wait().unwrap()));
    let statuses = tokio::task::spawn_blocking(wait).await.unwrap();
    println!("{ISSUES} issues in {:?}", start.elapsed());
    assert!(statuses.iter().all(|status| status.success()));

    let mut raw = live::raw().await;
    let project = raw.one("tracker:class:Project", "identifier", key).await;
    let issues = raw.all(ISSUE, "space", project["_id"].clone()).await;
    let distinct =
        |field: &str| BTreeSet::from_iter(issues.iter().map(|it| it[field].to_string())).len();
    assert_eq!([issues.len(), distinct("title"), distinct("identifier")], [ISSUES; 3]);
    assert!(issues.iter().all(|issue| issue["labels"] == 1));
}
