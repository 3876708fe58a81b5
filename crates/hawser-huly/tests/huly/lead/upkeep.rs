//! Changing and deleting what surrounds issues, correcting hours, and moving issues.

use hawser_core::ErrorCode::{InvalidState, NotFound, ValidationError};
use serde_json::json;

use super::{PROJECT, Project};
use crate::harness::{Client, ISSUE};
use crate::raw::Raw;

/// A project with a tree of three issues, the second of them done. The first two have the label
/// `oil`, the component Lens and the milestone Spring.
async fn with_issues(client: &Client) -> Project<'_> {
    let project = Project::new(client, json!({})).await;
    let oil = project.named("oil");
    let plan = json!({
        "newLabels": [oil], "newComponents": ["Lens"],
        "newMilestones": [{"label": "Spring", "targetDate": "2027-03-21"}, {"label": "Summer", "targetDate": "2027-06-21"}],
        "issues": [
            {"title": "a", "labels": [oil], "componentLabel": "Lens", "milestoneLabel": "Spring"},
            {"title": "b", "labels": [oil], "componentLabel": "Lens", "milestoneLabel": "Spring", "parent": "a",
             "statusName": "Done", "description": "Kept text"},
            {"title": "c", "parent": "b"},
        ],
    });
    project.ok("create_issues", plan, &[]).await;
    project
}

pub(super) async fn change_and_delete(client: &Client, raw: &mut Raw) {
    let project = with_issues(client).await;
    let mut close = json!({"label": "spring", "status": "Completed", "targetDate": "2027-03-28", "moveOpenIssuesTo": "Summer", "dryRun": true});
    let moved = format!("1 open issue ({}) → milestone Summer", project.issue(1));
    let changes = ["status Planned → Completed", "targetDate 2027-03-21 → 2027-03-28", &moved];
    project.ok("update_milestone", close.clone(), &changes).await;
    assert_eq!(project.found(json!({"milestone": "Spring"})).await, [1, 2]);
    close["dryRun"] = json!(false);
    project.ok("update_milestone", close, &changes).await;
    assert_eq!(project.found(json!({"milestone": "Summer"})).await, [1]);
    project
        .ok(
            "list_milestones",
            json!({}),
            &["Spring · Completed · target 2027-03-28", "/milestones#"],
        )
        .await;
    let twin = project.with(json!({"label": "Spring", "newLabel": "SUMMER"}));
    client.fails("update_milestone", twin, InvalidState, "taken by the milestone 'Summer'").await;

    let component =
        json!({"label": "Lens", "newLabel": "Prism", "lead": "me", "description": "*Big*"});
    project
        .ok(
            "update_component",
            component,
            &["label 'Lens' → 'Prism'", "lead none → ", "description replaced"],
        )
        .await;
    project.ok("list_components", json!({}), &["Prism · lead ", "*Big*"]).await;
    let wax = project.named("wax");
    let label = json!({"labelName": project.named("oil"), "title": wax, "color": "#46A44F"});
    client.ok("update_label", label, &[&format!("→ '{wax}'")]).await;
    let first = raw.issue(&project.issue(1)).await;
    let copy = raw.one("tags:class:TagReference", "attachedTo", first["_id"].clone()).await;
    assert_eq!((&copy["title"], &copy["color"]), (&json!(wax), &json!(15)));

    let deletions = [
        (
            project.with(json!({"kind": "milestone", "name": "Spring"})),
            "Milestone: Spring".to_owned(),
        ),
        (
            project.with(json!({"kind": "component", "name": "Prism"})),
            "Component: Prism".to_owned(),
        ),
        (json!({"kind": "label", "name": wax}), format!("Labels: {wax}")),
    ];
    for (mut deletion, line) in deletions {
        deletion["dryRun"] = json!(true);
        client.ok("delete_from_tracker", deletion.clone(), &["Would delete", " issue"]).await;
        deletion["dryRun"] = json!(false);
        let result = client.ok("delete_from_tracker", deletion.clone(), &["Deleted"]).await;
        project.shows(2, &[&format!("!{line}")]).await;
        project.undo(&result, &[]).await;
        project.shows(2, &[&line]).await;
        client.ok("delete_from_tracker", deletion, &["Deleted"]).await;
    }
    let second = raw.issue(&project.issue(2)).await;
    assert!(second["milestone"].is_null() && second["component"].is_null());
    assert_eq!((&second["labels"], &second["subIssues"]), (&json!(0), &json!(1)));
    archive_and_delete(&project, raw).await;
}

async fn archive_and_delete(project: &Project<'_>, raw: &mut Raw) {
    let client = project.client;
    let settings = json!({"identifier": project.key, "name": "Renamed", "isPrivate": true, "defaultStatus": "todo"});
    client
        .ok(
            "update_project",
            settings,
            &["private no → yes", "defaultStatus Backlog → Todo", "→ 'Renamed'"],
        )
        .await;
    project.ok("create_issue", json!({"title": "d"}), &["status Todo"]).await;
    let deletion = json!({"kind": "project", "name": project.key});
    client.fails("delete_from_tracker", deletion.clone(), InvalidState, "Only an archived").await;
    client
        .ok(
            "update_project",
            json!({"identifier": project.key, "isArchived": true}),
            &["archived no → yes"],
        )
        .await;
    client
        .ok(
            "list_projects",
            json!({"includeArchived": true}),
            &[&format!("{} · Renamed · private, archived", project.key)],
        )
        .await;
    project.shows(1, &["Its project is archived"]).await;
    client
        .fails(
            "update_issue",
            json!({"identifier": project.issue(1), "title": "x"}),
            InvalidState,
            "archived",
        )
        .await;
    client.ok("delete_from_tracker", deletion, &["With it: 4 issues", "!Undo"]).await;
    assert!(raw.all(PROJECT, "identifier", &*project.key).await.is_empty());
    client.fails("get_issue", json!({"identifier": project.issue(1)}), NotFound, "no issue").await;
}

pub(super) async fn correct_time(client: &Client, raw: &mut Raw) {
    let project = with_issues(client).await;
    let log = async |number, hours: f64, date| {
        client
            .create(
                "log_time",
                json!({"identifier": project.issue(number), "hours": hours, "date": date}),
            )
            .await
    };
    let first = log(2, 0.1, "2027-03-01").await;
    log(2, 0.2, "2027-03-02").await;
    let slip = log(3, 90.0, "2027-03-02").await;
    project.shows(2, &["Reported: 0.3 h"]).await;
    project.shows(1, &["reported 90.3 h"]).await;
    project
        .ok(
            "list_time_reports",
            json!({"person": "me"}),
            &["(3)", &format!("90 h · id {slip}"), "In all: 90.3 h"],
        )
        .await;

    let mut correction = json!({"identifier": project.issue(2), "reportId": slip, "hours": 1.5});
    client.fails("log_time", correction.clone(), ValidationError, "another issue").await;
    correction["identifier"] = json!(project.issue(3));
    client.ok("log_time", correction, &["hours 90 h → 1.5 h"]).await;
    let third = raw.issue(&project.issue(3)).await;
    assert_eq!((&third["reportedTime"], &third["reports"]), (&json!(1.5), &json!(1)));
    let by_day = ["- 2027-03-01 · 0.1 h\n- 2027-03-02 · 1.7 h"];
    project.ok("list_time_reports", json!({"totalsBy": ["day"]}), &by_day).await;
    project
        .ok(
            "list_time_reports",
            json!({"after": "2027-03-02", "before": "2027-03-02"}),
            &["In all: 1.7 h"],
        )
        .await;
    client
        .ok("delete_from_tracker", json!({"kind": "timeReport", "name": first}), &["0.1 h"])
        .await;
    project.shows(2, &["Reported: 0.2 h"]).await;
    client.ok("list_time_reports", json!({"identifier": project.issue(2)}), &["(1)"]).await;
}

pub(super) async fn move_a_tree(client: &Client, raw: &mut Raw) {
    let source = with_issues(client).await;
    let target = Project::new(client, json!({})).await;
    target.ok("create_component", json!({"label": "lens"}), &[]).await;
    let comment = client
        .create("add_comment", json!({"identifier": source.issue(3), "message": "Come along"}))
        .await;
    let report =
        client.create("log_time", json!({"identifier": source.issue(2), "hours": 1})).await;

    let row = format!("parent cleared (was {}) · milestone cleared (was Spring)", source.issue(1));
    target
        .ok(
            "move_issue",
            json!({"identifier": source.issue(2), "dryRun": true}),
            &["Would move", &row],
        )
        .await;
    let renamed = format!("{} → {}", source.issue(3), target.issue(2));
    target
        .ok("move_issue", json!({"identifier": source.issue(2)}), &[&row, &renamed, "!Undo"])
        .await;
    target
        .shows(
            1,
            &[
                "Component: lens",
                "!Milestone",
                "!Parent",
                "Labels: oil",
                "Reported: 1 h",
                "Kept text",
            ],
        )
        .await;
    assert_eq!(source.found(json!({})).await, [1]);
    assert_eq!(raw.issue(&source.issue(1)).await["subIssues"], 0);
    let (parent, child) = (raw.issue(&target.issue(1)).await, raw.issue(&target.issue(2)).await);
    let ancestors = json!([{"parentId": parent["_id"], "parentTitle": "b", "identifier": target.issue(1), "space": parent["space"]}]);
    assert_eq!(
        (&child["parents"], &child["number"], &parent["subIssues"]),
        (&ancestors, &json!(2), &json!(1))
    );
    for (class, id) in
        [("chunter:class:ChatMessage", comment), ("tracker:class:TimeSpendReport", report)]
    {
        assert_eq!(raw.one(class, "_id", id).await["space"], parent["space"], "{class}");
    }
    assert_eq!(raw.all(ISSUE, "space", parent["space"].clone()).await.len(), 2);
    target.ok("move_issue", json!({"identifier": target.issue(1)}), &["already in"]).await;
}

/// Other clients may leave a null where the web app has a list or a counter.
pub(super) async fn mend_links(client: &Client, raw: &mut Raw) {
    let project = with_issues(client).await;
    let first = raw.issue(&project.issue(1)).await;
    raw.update(&first, json!({"relations": null, "blockedBy": null, "subIssues": null})).await;
    let blocked =
        |issue, by| json!({"identifier": project.issue(issue), "blockedBy": project.issue(by)});
    assert_eq!(project.found(json!({"blocked": true})).await, [0; 0]);
    client
        .ok(
            "add_relation",
            json!({"identifier": project.issue(1), "relatedTo": project.issue(3)}),
            &["now"],
        )
        .await;
    client.ok("add_blocked_by", blocked(1, 2), &["now"]).await;
    client.ok("add_blocked_by", blocked(2, 3), &["now"]).await;
    client.fails("add_blocked_by", blocked(2, 1), ValidationError, "each would wait").await;
    client
        .fails(
            "add_blocked_by",
            blocked(3, 1),
            ValidationError,
            &format!("through {}", project.issue(2)),
        )
        .await;
    client
        .ok(
            "update_issue",
            json!({"identifier": project.issue(1), "title": "New"}),
            &["title 'a' → 'New'"],
        )
        .await;
    assert_eq!(raw.issue(&project.issue(3)).await["parents"][1]["parentTitle"], "New");
    project
        .shows(
            1,
            &[
                &format!("Related: {}", project.issue(3)),
                &format!("Blocked by: {}", project.issue(2)),
            ],
        )
        .await;
}
