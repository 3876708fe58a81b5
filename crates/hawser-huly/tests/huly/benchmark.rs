//! Figures from a real server. Run one at a time, with `--ignored --nocapture`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;
use tracing::field::Field;
use tracing_subscriber::layer::{Context, SubscriberExt};

use crate::harness::{Client, ISSUE};
use crate::raw::Raw;
use crate::{lead, live, results, scenario};

const ISSUES: usize = 10_000;

/// Counts the service's `request` events between the catalogue's `tool` events.
#[derive(Clone, Default)]
struct Counter(Arc<Mutex<Counts>>);

#[derive(Default)]
struct Counts {
    open: usize,
    by_tool: BTreeMap<String, Vec<usize>>,
}

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Counter {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        let mut counts = self.0.lock().unwrap();
        let has_failed = event.fields().any(|field| field.name() == "code");
        event.record(&mut |field: &Field, value: &dyn std::fmt::Debug| match field.name() {
            "request" => counts.open += 1,
            "tool" => {
                let requests = std::mem::take(&mut counts.open);
                let calls =
                    counts.by_tool.entry(format!("{value:?}").replace('"', "")).or_default();
                calls.extend((!has_failed).then_some(requests));
            }
            _ => {}
        });
    }
}

impl Counter {
    fn start() -> (Self, tracing::subscriber::DefaultGuard) {
        let counter = Self::default();
        (
            counter.clone(),
            tracing::subscriber::set_default(tracing_subscriber::registry().with(counter)),
        )
    }
}

async fn median(mut work: impl AsyncFnMut()) -> Duration {
    let mut times = Vec::new();
    for _ in 0..15 {
        let start = Instant::now();
        work().await;
        times.push(start.elapsed());
    }
    times.sort();
    times[times.len() / 2]
}

/// Creates a project with `count` issues, and gives its identifier.
async fn fill(client: &Client, raw: &mut Raw, count: usize) -> String {
    let key = scenario::fresh_identifier();
    client
        .ok("create_project", json!({"name": format!("{count} issues"), "identifier": key}), &[])
        .await;
    let project = raw.one("tracker:class:Project", "identifier", &*key).await;
    for start in (0..count).step_by(100) {
        let issue = |number: usize| {
            let status = ["Backlog", "Todo", "InProgress", "Done"][number % 4];
            json!({
                "title": format!("Polish lens {number}"), "number": number, "identifier": format!("{key}-{number}"),
                "status": format!("tracker:status:{status}"), "priority": number % 5, "kind": "tracker:taskTypes:Issue",
                "rank": format!("0|i{number:05}:"), "attachedTo": "tracker:ids:NoParent", "attachedToClass": ISSUE,
                "collection": "subIssues", "parents": [], "childInfo": [], "assignee": null, "dueDate": null,
            })
        };
        raw.create_all(ISSUE, &project["_id"], (start + 1..=start + 100).map(issue)).await;
    }
    raw.update(&project, json!({"sequence": count})).await;
    key
}

/// Set `HULY_LARGE_PROJECT` to the identifier that an earlier run printed to skip the filling.
#[tokio::test]
#[ignore = "needs HULY_URL"]
async fn listing_in_a_large_project() {
    let (counter, _counting) = Counter::start();
    let (client, _home) = live::client();
    let mut raw = live::raw().await;
    let large = match hawser_core::environment::variable("HULY_LARGE_PROJECT") {
        Some(key) => key,
        None => fill(&client, &mut raw, ISSUES).await,
    };
    let small = fill(&client, &mut raw, 100).await;
    println!("HULY_LARGE_PROJECT={large}");
    for (tool, arguments) in [
        ("list_issues", json!({"projectIdentifier": small})),
        ("list_issues", json!({"projectIdentifier": large})),
        ("list_issues", json!({"projectIdentifier": large, "limit": 250})),
        ("list_issues", json!({"projectIdentifier": large, "state": "open", "priority": "High"})),
        ("get_issue", json!({"identifier": format!("{large}-5000")})),
        ("search_issues", json!({"query": "lens 9999"})),
    ] {
        let time = median(async || drop(client.ok(tool, arguments.clone(), &["- "]).await)).await;
        let requests = counter.0.lock().unwrap().by_tool[tool].last().copied().unwrap();
        println!("{tool} {arguments}: {time:.1?}, {requests} requests");
    }
    let start = Instant::now();
    let pages =
        results::all_pages(&client, json!({"projectIdentifier": large, "limit": 250})).await;
    println!("all {} pages: {:.1?}", pages.len(), start.elapsed());
    assert_eq!((pages.concat().len(), BTreeSet::from_iter(pages.concat()).len()), (ISSUES, ISSUES));
    let first_answer =
        median(async || drop(live::client().0.ok("list_projects", json!({}), &[]).await)).await;
    println!("a new service's first list_projects: {first_answer:.1?}");
}

/// Prints the table of a lead's tasks. `HULY_LARGE_PROJECT` skips the filling here too.
#[tokio::test]
#[ignore = "needs HULY_URL"]
async fn a_leads_tasks() {
    let (counter, _counting) = Counter::start();
    let (client, _home) = live::client();
    let mut raw = live::raw().await;
    let large = match hawser_core::environment::variable("HULY_LARGE_PROJECT") {
        Some(key) => key,
        None => fill(&client, &mut raw, ISSUES).await,
    };
    println!("HULY_LARGE_PROJECT={large}");
    let small = fill(&client, &mut raw, 100).await;
    let [key, copy] = [(); 2].map(|()| scenario::fresh_identifier());
    for key in [&key, &copy] {
        client.ok("create_project", json!({"name": key, "identifier": key}), &[]).await;
    }
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    let by_person = json!({"sort": "assignee", "columns": ["assignee", "status", "blockedBy"]});
    let totals = json!({"milestone": "Sprint 1", "totalsBy": ["status", "assignee"]});
    let close = json!({"label": "Sprint 1", "status": "Completed", "moveOpenIssuesTo": "Sprint 2"});
    println!("| Task | Tool | Bytes in | Bytes out | Requests | Time |");
    for (task, tool, project, mut arguments, expected) in [
        (
            "A plan of 30 issues",
            "create_issues",
            &key,
            lead::sprint_plan(&key),
            "Created 30 issues",
        ),
        ("Stand-up summary", "list_changes", &key, json!({}), "Created: 30 issues"),
        ("Who has what", "list_issues", &key, by_person, "(30)"),
        ("Sprint totals", "list_issues", &key, totals, "| All | 30 |"),
        ("Close the sprint", "update_milestone", &key, close, "22 open issues"),
        (
            "Totals of 10,000",
            "list_issues",
            &large,
            json!({"totalsBy": ["status"]}),
            "| All | 10000 |",
        ),
        ("Export 100", "export_issues", &small, json!({"path": file("small.csv")}), "100 issues"),
        (
            "Export 10,000",
            "export_issues",
            &large,
            json!({"path": file("large.csv")}),
            "10000 issues",
        ),
        (
            "Import 100",
            "import_issues",
            &copy,
            json!({"path": file("small.csv"), "maxSeconds": 600}),
            "100 of 100",
        ),
        (
            "Check 10,000",
            "import_issues",
            &key,
            json!({"path": file("large.csv"), "dryRun": true}),
            "10000 of 10000",
        ),
    ] {
        arguments["projectIdentifier"] = json!(project);
        let sent = arguments.to_string().len();
        let start = Instant::now();
        let received = client.ok(tool, arguments, &[expected]).await.len();
        let time = start.elapsed();
        let requests = counter.0.lock().unwrap().by_tool[tool].last().copied().unwrap();
        println!("| {task} | `{tool}` | {sent} | {received} | {requests} | {time:.1?} |");
    }
}
