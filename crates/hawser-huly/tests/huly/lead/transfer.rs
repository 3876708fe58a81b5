//! Imports from Jira and Linear, and exports. The samples have those programs' columns and made-up
//! issues.

use hawser_core::ErrorCode::InvalidState;
use serde_json::json;

use super::{PROJECT, Project};
use crate::harness::{Client, ISSUE};
use crate::raw::Raw;

pub(super) const JIRA: &str = include_str!("samples/jira.csv");
const LINEAR: &str = include_str!("samples/linear.csv");

pub(super) async fn import_from_jira(client: &Client, raw: &mut Raw) {
    let project = Project::new(client, json!({})).await;
    let glass = project.named("glass");
    let values = json!([
        {"field": "assignee", "from": "Ada Quill", "to": "me"},
        {"field": "labels", "from": "glass", "to": glass},
    ]);
    let file = json!({"csv": JIRA, "values": values});
    let with = |name: &str, value: serde_json::Value| {
        let mut arguments = file.clone();
        arguments[name] = value;
        arguments
    };
    let notes = [
        "Would import 3 of 3 rows",
        "Highest → Urgent",
        "Awaiting Parts → In Progress",
        "Closed with resolution Won't Do → Canceled",
        "unassigned: Noor Vance",
        "Columns left out: Project key, Σ Original Estimate, Story Points",
        "not in the file: DOCK-9",
        "New milestones: Pier Sprint 2\n",
        "!Undo",
    ];
    project.ok("import_issues", with("dryRun", json!(true)), &notes).await;
    assert_eq!(project.found(json!({})).await, [0; 0]);

    let first = format!("PIER-1 → {}", project.issue(1));
    let begun = project
        .ok("import_issues", with("maxSeconds", json!(0)), &["Imported 1 of 3", &first, "2 to go"])
        .await;
    let rest = project
        .ok("import_issues", file.clone(), &["Imported 2 of 3", "left alone: 1 row", "!to go"])
        .await;
    project.ok("import_issues", file.clone(), &["Imported 0 of 3", "!Undo"]).await;
    let expected = [
        "Status: In Progress",
        "Priority: Urgent",
        "Assignee: ",
        "Due: 2027-03-04\n",
        "Estimation: 2.5 h",
        "Component: Optics",
        "Milestone: Pier Sprint 2",
        &glass,
        "Story",
        &format!("Parent: {}", project.issue(1)),
        &format!("Blocks: {}", project.issue(3)),
        "Imported: was PIER-2, created 02/Mar/27 9:30 AM, by Noor Vance.",
        "noor, 03/Mar/27 10:15 AM:\n  \n  Quoted; delivery in *May*",
        "## Steps\n\n1. Measure the **old** one\n2. Call the works, see [the quote](https://example.com/quote)\n\n```sh\nmeasure --twice\n```",
    ];
    project.shows(2, &expected).await;
    project.shows(3, &["Status: Canceled", "!Assignee:", "assigned to Noor Vance"]).await;
    let stored = raw.issue(&project.issue(2)).await;
    assert_eq!([&stored["comments"], &stored["labels"], &stored["subIssues"]], [3, 3, 1]);

    project.undo(&rest, &["!Kept"]).await;
    project.undo(&begun, &[&glass]).await;
    let space = raw.one(PROJECT, "identifier", &*project.key).await["_id"].clone();
    for class in [ISSUE, "tracker:class:Milestone", "tracker:class:Component"] {
        assert!(raw.all(class, "space", space.clone()).await.is_empty(), "{class}");
    }
    // The corrected file gives the same ids again, and no text of the first import may show through.
    project
        .ok(
            "import_issues",
            with("csv", json!(JIRA.replace("*old*", "*cracked*"))),
            &["Imported 3 of 3"],
        )
        .await;
    project.shows(5, &["**cracked**", "Comments (3)"]).await;
}

pub(super) async fn import_from_linear_and_export(client: &Client, _: &mut Raw) {
    let project = Project::new(client, json!({})).await;
    project
        .ok(
            "import_issues",
            json!({"csv": LINEAR}),
            &["Imported 2 of 2", "left out: Team, Estimate"],
        )
        .await;
    let related = format!("Related: {}", project.issue(2));
    let expected = [
        ": =SUM of the moorings",
        "Priority: Urgent",
        "Due: 2027-03-12",
        "Labels: Bug, Moorings",
        "!Estimation",
        &related,
        "- count them\n- **twice**",
    ];
    project.shows(1, &expected).await;
    project.shows(2, &["Status: Canceled", &format!("Blocked by: {}", project.issue(1))]).await;
    project.ok("list_milestones", json!({}), &["Cycle 4 · Planned · target 2027-03-15"]).await;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("issues.csv");
    project.ok("export_issues", json!({"path": path, "texts": true}), &["Wrote 2 issues"]).await;
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(text.starts_with("\u{feff}\"identifier\",\"title\","), "{text}");
    assert!(text.contains("\"'=SUM of") && text.contains("\"'- count them"), "{text}");
    assert!(text.ends_with("\"\r\n"), "{text}");
    project.ok("export_issues", json!({"texts": true}), &["Paint the bell", "!\r"]).await;
    client.fails("export_issues", json!({"path": path}), InvalidState, "overwrites nothing").await;
    project.ok("import_issues", json!({"path": path}), &["Imported 0 of 2"]).await;

    let copy = Project::new(client, json!({})).await;
    copy.ok("import_issues", json!({"path": path}), &["Imported 2 of 2"]).await;
    let columns = [
        "title",
        "status",
        "priority",
        "labels",
        "milestone",
        "parent",
        "blockedBy",
        "related",
        "dueDate",
    ];
    let table = json!({"format": "markdown", "columns": columns});
    let original = project
        .ok(
            "export_issues",
            table.clone(),
            &["| title | status |", "| Paint the bell | Canceled |"],
        )
        .await;
    assert_eq!(
        copy.ok("export_issues", table, &[]).await,
        original.replace(&project.key, &copy.key)
    );
    let sections = json!({"format": "markdown", "texts": true, "priority": "Urgent"});
    let heading = format!("## {}: =SUM", copy.issue(1));
    copy.ok(
        "export_issues",
        sections,
        &[&heading, "\n\n- count them\n- **twice**\n\n> ", "!Paint the bell"],
    )
    .await;
}
