//! Figures from a real server. Run one at a time, with `--ignored --nocapture`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;
use tracing::field::Field;
use tracing_subscriber::layer::{Context, SubscriberExt};

use crate::harness::ISSUE;
use crate::{live, results, scenario};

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

/// Set `HULY_LARGE_PROJECT` to the identifier that an earlier run printed to skip the filling.
#[tokio::test]
#[ignore = "needs HULY_URL"]
async fn listing_in_a_large_project() {
    let (counter, _counting) = Counter::start();
    let (client, _home) = live::client();
    let mut raw = live::raw().await;
    let mut fill = async |count: usize| {
        let key = scenario::fresh_identifier();
        client
            .ok(
                "create_project",
                json!({"name": format!("{count} issues"), "identifier": key}),
                &[],
            )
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
    };
    let large = match hawser_core::environment::variable("HULY_LARGE_PROJECT") {
        Some(key) => key,
        None => fill(ISSUES).await,
    };
    let small = fill(100).await;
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
