//! Taking writes back, while someone else works on the same objects.

use hawser_core::ErrorCode::{InvalidState, NotFound, OutcomeUnknown};
use hawser_core::guard::{ApprovalMode, Guard};
use hawser_core::journal::{Durability, Filter};
use hawser_testkit::huly::{ADA, WriteFault};
use serde_json::{Value, json};

use super::{DOCUMENT, PROJECT, Team, team_tests};
use crate::harness::{ACME, Client, ISSUE, World, undo_id, word_after};

const LABEL_USE: &str = "tags:class:TagReference";

team_tests!(
    a_bulk_update_goes_back_except_for_what_was_changed_since,
    a_text_goes_back_unless_it_was_edited_since,
    every_kind_of_new_object_is_deleted_again,
    a_new_issue_that_someone_has_worked_on_stays,
    a_new_label_stays_while_it_is_in_use,
    writes_are_undone_last_to_first_and_an_undo_too,
    links_and_labels_come_back,
    a_label_gets_its_name_back_on_every_issue_unless_that_is_taken,
    a_deleted_time_report_comes_back_and_counts,
    a_new_issue_that_blocks_another_stays,
    a_parent_is_not_restored_into_a_cycle,
    an_old_title_reaches_the_sub_issues_of_an_issue_with_no_counter,
);

impl Client {
    /// Makes a write, and gives the id that undoes it.
    async fn undoable(&self, tool: &str, arguments: Value) -> String {
        undo_id(&self.ok(tool, arguments, &[]).await)
    }

    async fn undo(&self, id: &str, expected: &[&str]) -> String {
        self.ok("undo", json!({"id": id}), expected).await
    }
}

/// The fields of an issue that a user sets.
fn settings(issue: &Value) -> Value {
    let fields = ["title", "status", "priority", "assignee", "dueDate", "estimation", "attachedTo"];
    fields.map(|field| (field, issue[field].clone())).into_iter().collect()
}

impl Team {
    async fn a_bulk_update_goes_back_except_for_what_was_changed_since(mut self) {
        let mut issues = Vec::new();
        let mut before = Vec::new();
        for priority in ["Urgent", "High", "Medium"] {
            let more = json!({"priority": priority, "dueDate": "2027-03-04", "estimation": 2.5});
            let issue = self.owner.issue(&self.key, priority, more).await;
            before.push(settings(&self.raw.issue(&issue).await));
            issues.push(issue);
        }
        let mistake = json!({
            "identifiers": issues, "statusName": "Done", "priority": "Low", "assignee": "Ben",
            "clear": ["dueDate", "estimation"],
        });
        let id = self.owner.undoable("bulk_update_issues", mistake).await;
        self.member
            .ok("update_issue", json!({"identifier": issues[1], "statusName": "Todo"}), &[])
            .await;
        before[1]["status"] = "tracker:status:Todo".into();

        self.member.fails("undo", json!({"id": id}), NotFound, "This account made no write").await;
        let left = format!("Left alone (1)\n- In {}: status was changed since.", issues[1]);
        self.owner.undo(&id, &["Undid bulk_update_issues in part.", &left, "Undone (3)"]).await;
        for (issue, before) in issues.iter().zip(before) {
            assert_eq!(settings(&self.raw.issue(issue).await), before);
        }
        self.owner.undo(&id, &["Nothing of bulk_update_issues was undone.", "!Undo:"]).await;
    }

    async fn a_text_goes_back_unless_it_was_edited_since(mut self) {
        let markdown =
            "# Lamp\n\nTrim the **wick**.\n\n- [ ] Oil\n\n| a | b |\n| --- | --- |\n| 1 | 2 |";
        let id = self.document(markdown).await;
        let read = async |client: &Client| {
            let shown = client.ok("get_document", json!({"documentId": id}), &[]).await;
            shown.split_once("## Text").unwrap().1.to_owned()
        };
        let original = read(&self.owner).await;
        let edit = |old, new| json!({"documentId": id, "oldText": old, "newText": new});
        for (tool, arguments) in [
            ("edit_document", edit("Trim", "Light")),
            ("update_document", json!({"documentId": id, "markdown": "1. Gone\n\n```sh\nls\n```"})),
        ] {
            let write = self.owner.undoable(tool, arguments).await;
            self.owner.undo(&write, &["In the document 'Manual': restored text"]).await;
            assert_eq!(read(&self.member).await, original);
        }

        let write = self.owner.undoable("edit_document", edit("Trim", "Light")).await;
        self.member.ok("edit_document", edit("Lamp", "Lantern"), &[]).await;
        self.owner.undo(&write, &["text was changed since"]).await;
        let document = self.raw.one(DOCUMENT, "_id", id.as_str()).await;
        let text = self.raw.editor_text(&document, "content").await;
        assert!(text.contains("Lantern") && text.contains("Light"), "{text}");
    }

    async fn every_kind_of_new_object_is_deleted_again(mut self) {
        let key = self.key.as_str();
        let issue = self.owner.issue(key, "There before", json!({})).await;
        self.owner.ok("create_label", json!({"title": key}), &[]).await;
        let name = format!("New {key}");
        let other_key = crate::scenario::fresh_identifier();
        let full_issue = json!({
            "projectIdentifier": key, "title": name, "description": "Some *text*", "labels": [key],
            "assignee": "Ben", "statusName": "Todo", "estimation": 3, "parentIdentifier": issue,
        });
        let part = json!({"projectIdentifier": key, "label": name});
        let milestone =
            json!({"projectIdentifier": key, "label": name, "targetDate": "2027-03-04"});
        let document = json!({"teamspaceId": key, "title": name, "markdown": "Text"});
        let file = json!({"identifier": issue, "filename": name, "contentBase64": "YQ=="});
        let report = json!({"identifier": issue, "hours": 90, "description": name});
        for (tool, arguments, class, field) in [
            ("create_issue", full_issue, ISSUE, "title"),
            ("create_label", json!({"title": name}), "tags:class:TagElement", "title"),
            ("create_component", part, "tracker:class:Component", "label"),
            ("create_milestone", milestone, "tracker:class:Milestone", "label"),
            ("create_document", document, DOCUMENT, "title"),
            ("attach_file", file, "attachment:class:Attachment", "name"),
            ("log_time", report, "tracker:class:TimeSpendReport", "description"),
            ("create_project", json!({"name": name, "identifier": other_key}), PROJECT, "name"),
            ("create_teamspace", json!({"name": name}), "document:class:Teamspace", "name"),
            ("create_channel", json!({"name": name}), "chunter:class:Channel", "name"),
            ("create_organization", json!({"name": name}), "contact:class:Organization", "name"),
        ] {
            let id = self.member.undoable(tool, arguments).await;
            self.raw.one(class, field, name.as_str()).await;
            self.member.undo(&id, &[&format!("Undid {tool}."), "Deleted "]).await;
            assert_eq!(self.raw.all(class, field, name.as_str()).await.len(), 0, "{tool}");
        }
        let id = self
            .member
            .undoable("add_comment", json!({"identifier": issue, "message": "Hi"}))
            .await;
        self.member.undo(&id, &[&format!("Deleted the comment on {issue}"), "!Undo:"]).await;
        let stored = self.raw.issue(&issue).await;
        assert_eq!(
            ["comments", "subIssues", "reports"].map(|it| stored[it].as_i64()),
            [Some(0); 3]
        );
    }

    async fn a_new_issue_that_someone_has_worked_on_stays(mut self) {
        let key = self.key.as_str();
        self.owner.ok("create_label", json!({"title": key}), &[]).await;
        let child = json!({"projectIdentifier": key, "title": "Child"});
        for (tool, mut arguments, field, reason) in [
            ("add_comment", json!({"message": "On it"}), "identifier", "It has a comment now."),
            ("log_time", json!({"hours": 1}), "identifier", "It has a time report now."),
            ("update_issue", json!({"priority": "High"}), "identifier", "Changed since: priority."),
            ("update_issue", json!({"description": "More"}), "identifier", "since: description."),
            ("create_issue", child, "parentIdentifier", "It is needed by"),
        ] {
            let new = json!({"projectIdentifier": key, "title": "New", "description": "Text", "labels": [key]});
            let result = self.owner.ok("create_issue", new, &[]).await;
            let issue = word_after("Created ", &result).replace(':', "");
            arguments[field] = issue.as_str().into();
            self.member.ok(tool, arguments, &[]).await;
            self.owner
                .undo(&undo_id(&result), &[&format!("Kept {issue}."), reason, "!Deleted"])
                .await;
            assert_eq!(self.raw.issue(&issue).await["labels"], 1);
        }
    }

    async fn a_new_label_stays_while_it_is_in_use(mut self) {
        let first = self.owner.issue(&self.key, "First", json!({})).await;
        let second = self.owner.issue(&self.key, "Second", json!({})).await;
        let on = |issue| json!({"identifier": issue, "labelName": self.key});
        let id = self.owner.undoable("add_label", on(&first)).await;
        let other = self.member.undoable("add_label", on(&second)).await;
        self.owner.undo(&id, &["in part", "It is in use.", &format!("on {first}")]).await;
        let uses = self.raw.one(LABEL_USE, "title", self.key.as_str()).await;
        assert_eq!(uses["attachedTo"], self.raw.issue(&second).await["_id"]);

        self.member.undo(&other, &["Undid add_label."]).await;
        self.owner.undo(&id, &["Undid add_label.", "Deleted the label"]).await;
        assert_eq!(
            self.raw.all("tags:class:TagElement", "title", self.key.as_str()).await.len(),
            0
        );
    }

    async fn writes_are_undone_last_to_first_and_an_undo_too(mut self) {
        let new = json!({"projectIdentifier": self.key, "title": "First"});
        let creation = self.owner.undoable("create_issue", new).await;
        let issue = format!("{}-1", self.key);
        let change = json!({"identifier": issue, "title": "Second", "description": "Text"});
        let update = self.owner.undoable("update_issue", change).await;
        self.owner.undo(&creation, &["Changed since: title, description."]).await;

        let undone = self.owner.undo(&update, &["restored title, description"]).await;
        self.owner.undo(&undo_id(&undone), &["Undid undo."]).await;
        assert_eq!(self.raw.issue(&issue).await["title"], "Second");

        self.owner.undo(&update, &["Undid update_issue."]).await;
        self.owner.undo(&creation, &[&format!("Deleted {issue}")]).await;
        self.owner.undo(&creation, &["already undone"]).await;
    }

    async fn links_and_labels_come_back(mut self) {
        let first = self.owner.issue(&self.key, "First", json!({})).await;
        let second = self.owner.issue(&self.key, "Second", json!({})).await;
        let link = json!({"identifier": first, "relatedTo": second});
        let label = json!({"identifier": first, "labelName": self.key});
        let linking = self.owner.undoable("add_relation", link.clone()).await;
        self.owner.ok("add_relation", link.clone(), &["already", "!Undo:"]).await;
        self.owner.ok("add_label", label.clone(), &[]).await;

        for (tool, arguments) in [("remove_relation", link), ("remove_label", label)] {
            let id = self.member.undoable(tool, arguments).await;
            self.member.undo(&id, &[&format!("Undid {tool}.")]).await;
            self.member.undo(&id, &["already undone"]).await;
        }
        let stored = self.raw.issue(&first).await;
        assert_eq!(
            (&stored["labels"], stored["relations"].as_array().unwrap().len()),
            (&json!(1), 1)
        );

        self.owner.undo(&linking, &["Undone (2)"]).await;
        for issue in [first, second] {
            assert_eq!(self.raw.issue(&issue).await["relations"], json!([]));
        }
    }

    async fn a_label_gets_its_name_back_on_every_issue_unless_that_is_taken(mut self) {
        let (old, new) = (format!("old {}", self.key), format!("new {}", self.key));
        self.owner.ok("create_label", json!({"title": old}), &[]).await;
        self.owner.issue(&self.key, "Before", json!({"labels": [old]})).await;
        let id = self.owner.undoable("update_label", json!({"labelName": old, "title": new})).await;
        self.member.issue(&self.key, "After", json!({"labels": [new]})).await;
        let other = self.member.undoable("create_label", json!({"title": old})).await;

        self.owner.undo(&id, &["title was one that another has taken."]).await;
        assert_eq!(self.raw.all(LABEL_USE, "title", new).await.len(), 2);
        self.member.undo(&other, &["Deleted"]).await;
        self.owner.undo(&id, &["Undid update_label."]).await;
        assert_eq!(self.raw.all(LABEL_USE, "title", old).await.len(), 2);
    }

    async fn a_deleted_time_report_comes_back_and_counts(mut self) {
        let issue = self.owner.issue(&self.key, "Work", json!({})).await;
        let report = self.member.create("log_time", json!({"identifier": issue, "hours": 2})).await;
        let deletion = json!({"kind": "timeReport", "name": report});
        let id = self.member.undoable("delete_from_tracker", deletion).await;
        let undone =
            self.member.undo(&id, &[&format!("Restored the time report on {issue}")]).await;
        self.member.undo(&id, &["already undone"]).await;
        assert_eq!(self.raw.issue(&issue).await["reportedTime"], 2);
        self.member.undo(&undo_id(&undone), &["Deleted"]).await;
        assert_eq!(self.raw.issue(&issue).await["reportedTime"], 0);
    }

    async fn a_new_issue_that_blocks_another_stays(self) {
        let other = self.member.issue(&self.key, "Waits", json!({})).await;
        let new = json!({"projectIdentifier": self.key, "title": "Blocks"});
        let id = self.owner.undoable("create_issue", new).await;
        let link = json!({"identifier": other, "blockedBy": format!("{}-2", self.key)});
        self.member.ok("add_blocked_by", link, &[]).await;
        self.owner.undo(&id, &[&format!("It is needed by {other}."), "!Deleted"]).await;
    }

    async fn an_old_title_reaches_the_sub_issues_of_an_issue_with_no_counter(mut self) {
        let top = self.owner.issue(&self.key, "Top", json!({})).await;
        let leaf = self.owner.issue(&self.key, "Leaf", json!({"parentIdentifier": top})).await;
        let stored = self.raw.issue(&top).await;
        self.raw.update(&stored, json!({"subIssues": null})).await;
        let id =
            self.owner.undoable("update_issue", json!({"identifier": top, "title": "Slip"})).await;
        self.owner.undo(&id, &["restored title"]).await;
        assert_eq!(self.raw.issue(&leaf).await["parents"][0]["parentTitle"], "Top");
    }

    async fn a_parent_is_not_restored_into_a_cycle(mut self) {
        let top = self.owner.issue(&self.key, "Top", json!({})).await;
        let middle = self.owner.issue(&self.key, "Middle", json!({"parentIdentifier": top})).await;
        let leaf = self.owner.issue(&self.key, "Leaf", json!({"parentIdentifier": middle})).await;
        let id = self.owner.undoable("set_parent", json!({"identifier": middle})).await;
        let under_leaf = json!({"identifier": top, "parentIdentifier": leaf});
        let other = self.member.undoable("set_parent", under_leaf).await;
        self.owner.undo(&id, &["parent was one that is below it now.", "!restored"]).await;

        self.member.undo(&other, &["restored parent"]).await;
        self.owner.undo(&id, &["restored parent"]).await;
        let ancestors = self.raw.issue(&leaf).await["parents"].take();
        assert_eq!([&ancestors[0]["identifier"], &ancestors[1]["identifier"]], [&middle, &top]);
        assert_eq!(self.raw.issue(&top).await["subIssues"], 1);
    }
}

#[tokio::test]
async fn a_write_that_was_cut_off_and_then_finished_elsewhere_is_undone_whole() {
    let (world, ada) = World::with_issue().await;
    let change = json!({"identifier": "LAMP-1", "title": "Second", "description": "Text", "client_request_id": "a"});
    let token = world.huly.token(ADA, Some(ACME));
    let start = || world.client(&[("HULY_TOKEN", &token)]).within(ACME);
    world.huly.switch(|it| it.write_faults = vec![WriteFault::Crash]);
    let error = start().fails("update_issue", change.clone(), OutcomeUnknown, "\nUndo: w-").await;
    world.huly.switch(|it| it.is_down = false);
    let id = start().undoable("update_issue", change).await;
    assert_eq!(id, undo_id(&error.message));

    ada.undo(&id, &["restored title, description"]).await;
    ada.ok("get_issue", json!({"identifier": "LAMP-1"}), &["First", "!Text"]).await;
}

#[tokio::test]
async fn a_deletion_for_good_and_a_newer_record_are_refused() {
    let (world, ada) = World::with_issue().await;
    let update =
        ada.undoable("update_issue", json!({"identifier": "LAMP-1", "title": "New"})).await;
    ada.ok("delete_issue", json!({"identifier": "LAMP-1"}), &["!Undo:"]).await;
    let guard = Guard::new(world.home.path(), ApprovalMode::Ask);
    let filter = Filter { tool: Some("delete_issue".to_owned()), ..Filter::default() };
    let row = guard.journal().log(filter).await.unwrap().remove(0);
    ada.fails("undo", json!({"id": row.id}), InvalidState, "it deleted LAMP-1 for good").await;
    ada.undo(&update, &["Cannot find LAMP-1 any more."]).await;
    ada.fails("undo", json!({"id": update, "workspace": "sidegarden"}), NotFound, "no write").await;

    let key = format!("undo:{update}:0");
    let saved = guard.journal().transact(Durability::Crash, move |tx| {
        tx.save_note(&row.caller, &row.scope, &key, &json!({"version": 2}))
    });
    saved.await.unwrap();
    ada.fails("undo", json!({"id": update}), InvalidState, "A newer Hawser").await;
}

#[tokio::test]
async fn of_two_undos_at_once_only_one_changes_anything() {
    let (_world, ada) = World::with_issue().await;
    let comment = json!({"identifier": "LAMP-1", "message": "Hello"});
    let addition = ada.undoable("add_comment", comment).await;
    let report = ada.create("log_time", json!({"identifier": "LAMP-1", "hours": 2})).await;
    let deletion =
        ada.undoable("delete_from_tracker", json!({"kind": "timeReport", "name": report})).await;
    for (id, done) in [(addition, "Deleted the comment"), (deletion, "Restored the time report")] {
        let (one, other) = tokio::join!(ada.undo(&id, &[]), ada.undo(&id, &[]));
        let (first, second) = if one.contains(done) { (one, other) } else { (other, one) };
        assert!(first.contains(done), "{first}");
        assert!(second.contains("already undone"), "{second}");
    }
}
