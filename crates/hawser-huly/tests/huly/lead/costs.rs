//! What a lead's tasks cost in calls, bytes and requests.

use hawser_testkit::huly::ADA;
use serde_json::{Value, json};

use super::Project;
use crate::harness::World;

/// Six epics with four sub-issues each, and the labels, components and milestones that they name.
pub(crate) fn sprint_plan(label_suffix: &str) -> Value {
    let labels = ["bug", "design", "docs", "chore"].map(|name| format!("{name}{label_suffix}"));
    let components = ["Lens", "Lamp", "Tower"];
    let issue = |place: usize| match place % 5 {
        0 => {
            json!({"title": format!("Epic {}", place / 5), "milestoneLabel": "Sprint 1", "priority": "High"})
        }
        part => json!({
            "title": format!("Part {part} of epic {}", place / 5), "parent": format!("Epic {}", place / 5),
            "statusName": (["Todo", "In Progress", "Done"][place % 3]), "estimation": part, "assignee": "me",
            "labels": [labels[place % 4]], "componentLabel": components[place % 3], "milestoneLabel": "Sprint 1",
        }),
    };
    json!({
        "newLabels": labels, "newComponents": components,
        "newMilestones": [{"label": "Sprint 1", "targetDate": "2027-03-14"}, {"label": "Sprint 2", "targetDate": "2027-03-28"}],
        "issues": Vec::from_iter((0..30).map(issue)),
    })
}

#[tokio::test]
async fn totals_and_exports_send_no_query_per_row() {
    let world = World::new();
    let client = world.user(ADA);
    let project = Project::new(&client, json!({})).await;
    let mut counts = Vec::new();
    for issues in [30, 60] {
        project.ok("create_issues", sprint_plan(""), &["Created 30 issues"]).await;
        world.huly.take_requests();
        let totals = json!({"milestone": "Sprint 1", "totalsBy": ["status", "assignee", "labels"]});
        project.ok("list_issues", totals, &[&format!("| All | {issues} |")]).await;
        let for_totals = world.huly.take_requests().len();
        project.ok("export_issues", json!({"texts": true}), &[&project.issue(issues)]).await;
        counts.push((for_totals, world.huly.take_requests().len()));
    }
    assert_eq!(counts, [(4, 8); 2]);
}
