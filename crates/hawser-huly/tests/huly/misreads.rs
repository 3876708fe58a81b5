//! Input that is close to something else, and must not be taken for it.

use hawser_core::ErrorCode::{InvalidState, NotFound, ValidationError};
use serde_json::json;

use crate::harness::{ACME, ISSUE, World};

#[tokio::test]
async fn a_former_member_is_not_taken_for_a_present_one_with_a_longer_name() {
    let (world, ada) = World::with_issue().await;
    let former = json!({"name": "Mars,Ben", "contact:mixin:Employee": {"active": false}});
    let contacts = json!("contact:space:Contacts");
    world.raw().await.create_all("contact:class:Person", &contacts, [former].into_iter()).await;
    ada.ok("list_projects", json!({}), &[]).await;
    let assign = |name| json!({"identifier": "LAMP-1", "assignee": name});
    for name in ["Ben Mars", "Mars, Ben", "mars"] {
        ada.fails("update_issue", assign(name), NotFound, "Ben Mars is no longer a member").await;
    }
    ada.ok("update_issue", assign("Ben"), &["Ben Marsh"]).await;
}

#[tokio::test]
async fn separators_in_a_name_count_between_digits_only() {
    let (_world, ada) = World::with_issue().await;
    let new =
        json!({"projectIdentifier": "LAMP", "label": "Sprint 12", "targetDate": "2027-03-21"});
    ada.ok("create_milestone", new, &[]).await;
    let plan = |label| json!({"identifier": "LAMP-1", "milestoneLabel": label});
    ada.fails("update_issue", plan("Sprint 1-2"), NotFound, "Known: Sprint 12").await;
    ada.ok("update_issue", plan("sprint-12"), &["milestone none → Sprint 12"]).await;
}

#[tokio::test]
async fn add_label_finds_a_label_as_the_other_tools_do() {
    let (world, ada) = World::with_issue().await;
    let id = ada.create("create_label", json!({"title": "good first issue"})).await;
    for name in [id.as_str(), "good-first-issue"] {
        let label = json!({"identifier": "LAMP-1", "labelName": name});
        ada.ok("add_label", label, &["'good first issue'"]).await;
    }
    assert_eq!(world.huly.objects(ACME, "tags:class:TagElement").len(), 1);
}

#[tokio::test]
async fn a_time_is_never_read_in_the_wrong_zone_or_as_a_whole_day() {
    let (_world, ada) = World::with_issue().await;
    let due = |date| json!({"identifier": "LAMP-1", "dueDate": date});
    let zoned = due("2027-03-04T23:30[America/New_York]");
    ada.fails("update_issue", zoned, ValidationError, "offset").await;
    ada.ok("update_issue", due("2027-03-04T23:30-05:00[America/New_York]"), &["2027-03-05"]).await;
    ada.ok("list_issues", json!({"dueBefore": "2027-03-05T04"}), &["No issues"]).await;
    ada.ok("list_issues", json!({"dueBefore": "2027-03-05"}), &["LAMP-1"]).await;
}

#[tokio::test]
async fn text_that_huly_cannot_store_costs_no_issue_number() {
    let (_world, ada) = World::with_issue().await;
    let issue = json!({"projectIdentifier": "LAMP", "title": "a\0b"});
    ada.fails("create_issue", issue, ValidationError, "'title' holds a NUL").await;
    let plan = json!({"projectIdentifier": "LAMP", "issues": [{"title": "a\0b"}]});
    ada.fails("create_issues", plan, ValidationError, "'issues' holds a NUL").await;
    assert_eq!(ada.issue("LAMP", "Second", json!({})).await, "LAMP-2");
}

#[tokio::test]
async fn search_finds_an_identifier_without_the_index() {
    let (_world, ada) = World::with_issue().await;
    ada.ok("search_issues", json!({"query": "lamp-1"}), &["(1)", "First"]).await;
}

#[tokio::test]
async fn a_url_names_the_issue_in_its_open_panel() {
    let (world, ada) = World::with_issue().await;
    ada.issue("LAMP", "Second", json!({})).await;
    let id = world.raw().await.issue("LAMP-2").await["_id"].take();
    let url = format!(
        "https://huly.example.com/workbench/{ACME}/tracker/LAMP-1\
         #tracker%3Acomponent%3AEditIssue%7C{}%7C{ISSUE}%7Ccontent",
        id.as_str().unwrap()
    );
    ada.ok("get_issue", json!({"identifier": url}), &["LAMP-2: Second"]).await;
}

#[tokio::test]
async fn two_moves_at_once_make_no_cycle() {
    let (_world, ada) = World::with_issue().await;
    ada.issue("LAMP", "Second", json!({})).await;
    let nest = |own, parent| {
        ada.call("set_parent", json!({"identifier": own, "parentIdentifier": parent}))
    };
    let (first, second) = tokio::join!(nest("LAMP-1", "LAMP-2"), nest("LAMP-2", "LAMP-1"));
    assert_ne!(first.is_ok(), second.is_ok());

    ada.ok("create_teamspace", json!({"name": "Manuals"}), &[]).await;
    let new = || ada.create("create_document", json!({"teamspaceId": "Manuals", "title": "Page"}));
    let (one, other) = (new().await, new().await);
    let nest =
        |own, parent| ada.call("move_document", json!({"documentId": own, "parentId": parent}));
    let (first, second) = tokio::join!(nest(&one, &other), nest(&other, &one));
    assert_ne!(first.is_ok(), second.is_ok());
}

#[tokio::test]
async fn an_edit_changes_words_and_never_the_markup_that_spells_them_too() {
    let (world, ada) = World::with_issue().await;
    ada.ok("create_teamspace", json!({"name": "Manuals"}), &[]).await;
    let raw = world.raw().await;
    tokio::join!(raw.upload("b", b"old"), raw.upload("c", b"new"));
    let text = |[issue, file, table, ten]: [&str; 4]| {
        format!(
            "{issue} [LAMP-1](huly://tracker:class:Issue/aaaaaaaaaaaaaaaaaaaaaaaa) {file} ![plan](huly://file/b) {ten}&#10;\
             \n\n<table>\n<tr>\n<td colspan=\"2\">\n\n{table} `<{table}>`\n\n</td>\n</tr>\n</table>\n\n\
             <huly-block data='{{\"type\":\"file-card\",\"content\":[{{\"type\":\"text\",\
             \"text\":\"\\\"{file}\\\" {file}\"}}]}}'/>"
        )
    };
    let (old, new) = (["Issue", "file", "table", "10"], ["Ticket", "paper", "chart", "11"]);
    let document = json!({"teamspaceId": "Manuals", "title": "Page", "markdown": text(old)});
    let id = ada.create("create_document", document).await;
    let edit = |old, new, all| json!({"documentId": id, "oldText": old, "newText": new, "replaceAll": all});
    for (old, new) in old.into_iter().zip(new) {
        ada.ok("edit_document", edit(old, new, true), &[]).await;
    }
    ada.ok("get_document", json!({"documentId": id}), &[&text(new)]).await;
    ada.fails("edit_document", edit("Issue", "Ticket", false), InvalidState, "whole tag").await;
    ada.ok("edit_document", edit("huly://file/b", "huly://file/c", false), &[]).await;

    ada.ok("update_document", json!({"documentId": id, "markdown": "no, no, no"}), &[]).await;
    ada.fails("edit_document", edit("no, no", "yes", false), ValidationError, "2 times").await;
    ada.ok("edit_document", edit("no, no", "yes", true), &[]).await;
    ada.ok("get_document", json!({"documentId": id}), &["\nyes, no"]).await;
}

#[tokio::test]
async fn a_member_of_most_projects_but_not_all_loses_no_rows() {
    let (world, ada) = World::with_issue().await;
    for key in ["A", "B", "C", "D", "E", "F"] {
        let project = json!({"name": key, "identifier": key, "members": ["Ben"]});
        ada.ok("create_project", project, &[]).await;
        ada.issue(key, "Work", json!({})).await;
    }
    ada.ok("add_blocked_by", json!({"identifier": "A-1", "blockedBy": "B-1"}), &[]).await;
    let ben = world.user(hawser_testkit::huly::BEN);
    ben.ok("list_issues", json!({"blocked": true}), &["(1)", "A-1"]).await;
}
