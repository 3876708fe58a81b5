//! A plan made in one call, and the lists and totals over it.

use hawser_core::ErrorCode::{NotFound, ValidationError};
use serde_json::json;

use super::Project;
use crate::harness::{Client, word_after};
use crate::raw::Raw;

pub(super) async fn plan_and_list(client: &Client, raw: &mut Raw) {
    let project = Project::new(client, json!({})).await;
    create_plan(&project, raw).await;
    filter(&project).await;
    sort_and_sum(&project).await;
    update_in_bulk(&project, raw).await;
}

async fn create_plan(project: &Project<'_>, raw: &mut Raw) {
    let client = project.client;
    for (issues, code, expected) in [
        (
            json!([{"title": "a"}, {"title": "b", "labels": ["no such label"]}]),
            NotFound,
            "issues[1]: Unknown label",
        ),
        (
            json!([{"title": "a", "parent": "b"}, {"title": "b", "parent": "a"}]),
            ValidationError,
            "below itself",
        ),
        (
            json!([{"title": "a", "blockedBy": ["b"]}, {"title": "b", "blockedBy": ["a"]}]),
            ValidationError,
            "wait for itself",
        ),
        (
            json!([{"title": "a"}, {"title": "a"}, {"title": "b", "parent": "a"}]),
            ValidationError,
            "Several entries",
        ),
    ] {
        client
            .fails("create_issues", project.with(json!({"issues": issues})), code, expected)
            .await;
    }
    let oil = project.named("oil");
    let mut plan = json!({
        "newLabels": [oil], "newComponents": ["Lens"],
        "newMilestones": [{"label": "Spring", "targetDate": "2027-03-21"}],
        "issues": [
            {"title": "Grind | polish", "key": "grind", "parent": "Epic", "priority": "Low", "estimation": 4,
             "labels": [oil], "milestoneLabel": "spring", "componentLabel": "Lens", "assignee": "me",
             "statusName": "In Progress", "dueDate": "2027-01-04T23:30-08:00"},
            {"title": "Epic", "description": "The **whole** job"},
            {"title": "Fit", "parent": "grind", "blockedBy": ["grind"], "priority": "Urgent", "estimation": 2.5,
             "milestoneLabel": "Spring", "statusName": "Todo", "dueDate": "2027-01-02"},
            {"title": "Order", "parent": "Epic", "statusName": "Done", "estimation": 1, "milestoneLabel": "Spring"},
            {"title": "Pay", "blockedBy": ["Order"]},
        ],
        "dryRun": true,
    });
    project
        .ok(
            "create_issues",
            plan.clone(),
            &["Would create 5 issues", "New milestones: Spring", "!Undo"],
        )
        .await;
    project.ok("list_milestones", json!({}), &["No milestones"]).await;
    plan["dryRun"] = json!(false);
    // Nothing above took a number, and a parent comes before its sub-issues.
    let rows = [
        format!("- {} · Epic", project.issue(1)),
        format!("- {} · Fit · parent {}", project.issue(3), project.issue(2)),
    ];
    project.ok("create_issues", plan, &[&rows[0], &rows[1], "Undo: "]).await;

    let [epic, grind, fit] = [
        raw.issue(&project.issue(1)).await,
        raw.issue(&project.issue(2)).await,
        raw.issue(&project.issue(3)).await,
    ];
    assert_eq!((&epic["subIssues"], &grind["labels"]), (&json!(2), &json!(1)));
    assert_eq!(fit["blockedBy"][0]["_id"], grind["_id"]);
    assert_eq!(fit["parents"][1]["identifier"], epic["identifier"]);
    assert_eq!(
        raw.one("tracker:class:Milestone", "_id", fit["milestone"].clone()).await["label"],
        "Spring"
    );
    let address = format!("/tracker/{}", project.issue(1));
    project
        .shows(1, &["All sub-issues: 2 of 3 open, estimated 7.5 h", &address, "The **whole** job"])
        .await;
    project.shows(2, &["Due: 2027-01-05 07:30 UTC", "Modified: 20"]).await;
}

async fn filter(project: &Project<'_>) {
    for (filter, expected) in [
        (json!({"status": "todo, in progress"}), &[2, 3][..]),
        (json!({"label": "none"}), &[1, 3, 4, 5]),
        (json!({"milestone": "none"}), &[1, 5]),
        (json!({"component": "none", "milestone": "Spring"}), &[3, 4]),
        (json!({"dueBefore": "none"}), &[1, 4, 5]),
        (json!({"blocked": true}), &[3]),
        (json!({"blocked": false, "label": "none"}), &[1, 4, 5]),
        (json!({"blocked": true, "label": project.named("oil")}), &[]),
        (
            json!({"creator": "me", "createdAfter": "1h", "modifiedBefore": "tomorrow"}),
            &[1, 2, 3, 4, 5],
        ),
        (json!({"modifiedAfter": "tomorrow"}), &[]),
        (json!({"createdBefore": "2d"}), &[]),
    ] {
        assert_eq!(project.found(filter.clone()).await, expected, "{filter}");
    }
    // A later page keeps the filter's bound on the time by which it is paged.
    let mut newest = json!({"modifiedAfter": "yesterday", "limit": 3});
    newest["cursor"] = json!(word_after(
        "cursor ",
        &project.ok("list_issues", newest.clone(), &["(3 of 5)"]).await
    ));
    assert_eq!(project.listed(newest.clone()).await.len(), 2);
    newest["modifiedAfter"] = json!("tomorrow");
    let time = newest["cursor"].as_str().unwrap().split('-').next().unwrap().to_owned();
    newest["cursor"] = json!(format!("{time}-0"));
    assert_eq!(project.listed(newest).await, [0; 0]);
}

async fn sort_and_sum(project: &Project<'_>) {
    for (sort, expected) in [
        ("priority", [3, 2, 1, 4, 5]),
        ("-priority", [2, 3, 1, 4, 5]),
        ("dueDate", [3, 2, 1, 4, 5]),
        ("-estimation", [2, 3, 4, 1, 5]),
        ("status", [1, 5, 3, 2, 4]),
        ("title", [1, 3, 2, 4, 5]),
    ] {
        assert_eq!(project.listed(json!({"sort": sort})).await, expected, "{sort}");
    }
    project
        .ok("list_issues", json!({"sort": "title", "limit": 2}), &["(2 of 5)", "cursor 2"])
        .await;
    assert_eq!(project.listed(json!({"sort": "title", "limit": 2, "cursor": "2"})).await, [2, 4]);

    let columns = json!({"columns": ["labels", "milestone", "parent", "estimation"]});
    let row = format!(
        "| {} | {} | Spring | {} | 4 | Grind \\| polish |",
        project.issue(2),
        project.named("oil"),
        project.issue(1)
    );
    project.ok("list_issues", columns, &["| identifier | labels |", &row]).await;
    project
        .client
        .fails("list_issues", json!({"columns": ["estimate"]}), NotFound, "'estimation'?")
        .await;

    project.client.ok("log_time", json!({"identifier": project.issue(2), "hours": 1.5}), &[]).await;
    let totals = [
        "| Todo | 1 | 1 | 2.5 | 0 | 2.5 |\n| In Progress | 1 | 1 | 4 | 1.5 | 2.5 |\n| Done | 1 | 0 | 1 | 0 | 0 |",
        "| (none) | 2 | 1 | 3.5 | 0 | 2.5 |",
        "| All | 3 | 2 | 7.5 | 1.5 | 5 |",
    ];
    project
        .ok(
            "list_issues",
            json!({"milestone": "Spring", "totalsBy": ["status", "assignee"]}),
            &totals,
        )
        .await;
}

async fn update_in_bulk(project: &Project<'_>, raw: &mut Raw) {
    let client = project.client;
    let (oil, rust) = (project.named("oil"), project.named("rust"));
    client.ok("create_label", json!({"title": rust}), &[]).await;
    let mut bulk = json!({
        "identifiers": [project.issue(2), project.issue(3)], "priority": "Low", "clear": ["milestoneLabel"],
        "addLabels": [rust], "removeLabels": [oil], "dryRun": true,
    });
    let labels = format!("labels {oil} → {rust}");
    let changes = ["priority Urgent → Low", "milestone cleared (was Spring)", &labels];
    client
        .ok(
            "bulk_update_issues",
            bulk.clone(),
            &[changes.as_slice(), &["Dry run", "!Undo"]].concat(),
        )
        .await;
    assert_eq!(raw.issue(&project.issue(3)).await["priority"], 1);
    bulk["dryRun"] = json!(false);
    let result = client.ok("bulk_update_issues", bulk, &changes).await;
    assert_eq!(
        project.found(json!({"label": rust, "priority": "Low", "milestone": "none"})).await,
        [2, 3]
    );
    assert_eq!(raw.issue(&project.issue(2)).await["labels"], 1);
    project.undo(&result, &[]).await;
    project.shows(2, &[&format!("Labels: {oil}\n"), "Milestone: Spring"]).await;

    let update = json!({"identifier": project.issue(2), "estimation": 5, "clear": ["labels"]});
    client.ok("update_issue", update, &["estimation 4 h → 5 h", "labels cleared", "!Kept"]).await;
}
