//! The members of spaces, and what one who is not the owner may do to a project.

use hawser_core::ErrorCode::{InvalidState, ValidationError};
use hawser_core::environment::variable;
use hawser_testkit::huly::{ADA, BEN};
use serde_json::json;

use super::{PROJECT, Project};
use crate::harness::{Client, World};
use crate::live;
use crate::raw::Raw;

pub(super) async fn leave_and_join(client: &Client, raw: &mut Raw) {
    let project = Project::new(client, json!({})).await;
    project.ok("update_members", json!({"remove": ["me"]}), &["members removed: "]).await;
    client.fails("list_issues", project.with(json!({})), InvalidState, "update_members").await;
    project.ok("update_members", json!({"add": ["me", "me"]}), &["members added: "]).await;
    project.ok("update_members", json!({"add": ["me"]}), &["Nothing changed"]).await;
    assert_eq!(
        raw.one(PROJECT, "identifier", &*project.key).await["members"],
        json!([raw.me["uuid"]])
    );
    project.ok("list_members", json!({}), &["(1)", "owns it"]).await;

    client.ok("create_channel", json!({"name": project.key, "isPrivate": true}), &[]).await;
    for (arguments, code, expected) in [
        (json!({"channel": project.key, "remove": ["me"]}), InvalidState, "Nobody could see"),
        (project.with(json!({"removeOwners": ["me"]})), InvalidState, "without an owner"),
        (
            project.with(json!({"add": ["me"], "remove": ["me"]})),
            ValidationError,
            "both added and removed",
        ),
        (json!({"add": ["me"]}), ValidationError, "Give one of"),
    ] {
        client.fails("update_members", arguments, code, expected).await;
    }
}

async fn work_as_a_member(owner: &Client, member: &Client, email: &str) {
    let project = Project::new(owner, json!({})).await;
    let oil = project.named("oil");
    let plan = json!({
        "newLabels": [oil], "newMilestones": [{"label": "Spring", "targetDate": "2027-03-21"}],
        "issues": [{"title": "Theirs", "labels": [oil], "milestoneLabel": "Spring"}],
    });
    project.ok("create_issues", plan, &[]).await;
    let report =
        owner.create("log_time", json!({"identifier": project.issue(1), "hours": 1})).await;
    member.ok("update_members", project.with(json!({"add": ["me"]})), &["members added"]).await;
    for (tool, arguments) in [
        ("update_project", json!({"identifier": project.key, "name": "Mine"})),
        ("update_project", json!({"identifier": project.key, "isArchived": true})),
        ("update_members", project.with(json!({"addOwners": ["me"]}))),
        ("delete_from_tracker", project.with(json!({"kind": "milestone", "name": "Spring"}))),
        ("delete_from_tracker", json!({"kind": "label", "name": oil, "dryRun": true})),
        ("delete_from_tracker", json!({"kind": "timeReport", "name": report})),
        ("delete_from_tracker", json!({"kind": "status", "name": "Todo"})),
        ("delete_from_tracker", json!({"kind": "project", "name": project.key})),
    ] {
        member.fails(tool, arguments, InvalidState, "Only ").await;
    }
    project.shows(1, &["Milestone: Spring", &format!("Labels: {oil}"), "Reported: 1 h"]).await;

    let own = Project { client: member, key: project.key.clone() };
    own.ok(
        "update_milestone",
        json!({"label": "Spring", "status": "InProgress"}),
        &["Planned → InProgress"],
    )
    .await;
    let imported = own
        .ok("import_issues", json!({"csv": "Title,Component\nMine,Bell"}), &["Imported 1 of 1"])
        .await;
    assert_eq!(project.found(json!({"creator": email})).await, [2]);
    own.ok("export_issues", json!({"columns": ["title"]}), &["\"Theirs\"\n\"Mine\""]).await;
    own.undo(&imported, &["Bell"]).await;
    let target = Project::new(owner, json!({"members": [email], "isPrivate": true})).await;
    member
        .ok("move_issue", target.with(json!({"identifier": project.issue(1)})), &[&target.issue(1)])
        .await;

    project.ok("update_members", json!({"addOwners": [email]}), &["owners added"]).await;
    member
        .ok("update_project", json!({"identifier": project.key, "name": "Ours"}), &["→ 'Ours'"])
        .await;
    for (create, kind) in [("create_teamspace", "teamspace"), ("create_channel", "channel")] {
        owner.ok(create, json!({"name": project.key, "isPrivate": true}), &[]).await;
        let added = owner
            .ok("update_members", json!({kind: project.key, "add": [email]}), &["members added"])
            .await;
        member.ok("list_members", json!({kind: project.key}), &["(2)", email]).await;
        project.undo(&added, &[]).await;
        owner.ok("list_members", json!({kind: project.key}), &["(1)"]).await;
    }
}

#[tokio::test]
async fn a_member_has_the_rights_that_the_web_app_gives() {
    let world = World::new();
    work_as_a_member(&world.user(ADA), &world.user(BEN), BEN).await;
}

#[tokio::test]
#[ignore = "needs HULY_URL, and HULY_MEMBER_EMAIL with the same password"]
async fn a_member_has_the_rights_that_the_web_app_gives_on_a_real_server() {
    let email = live::required("HULY_MEMBER_EMAIL");
    let (owner, home) = live::client();
    let as_member =
        |name: &str| if name == "HULY_EMAIL" { Some(email.clone()) } else { variable(name) };
    work_as_a_member(&owner, &live::client_in(home.path(), as_member), &email).await;
}
