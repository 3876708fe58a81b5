//! What Huly's web app refuses, Hawser refuses, and says who may.

use hawser_core::ErrorCode::InvalidState;
use hawser_testkit::huly::BEN;
use serde_json::json;

use super::{DOCUMENT, MESSAGE, PROJECT, Team, team_tests};
use crate::harness::{ACME, World};

team_tests!(
    only_its_creator_or_an_owner_deletes_an_issue_or_a_document,
    only_its_author_edits_a_comment_and_an_owner_may_delete_it,
    nobody_changes_a_locked_document,
    a_member_cannot_change_the_workflow,
    nothing_changes_in_an_archived_project,
    a_member_deletes_only_their_own_planning,
    a_role_lets_a_member_change_a_project,
);

impl Team {
    async fn only_its_creator_or_an_owner_deletes_an_issue_or_a_document(mut self) {
        let epic = self.owner.issue(&self.key, "Epic", json!({})).await;
        let who = format!("or an owner of the workspace may delete {epic}.");
        let error = self
            .member
            .fails("delete_issue", json!({"identifier": epic}), InvalidState, &who)
            .await;
        assert!(error.message.starts_with("Only its creator (Ada "), "{error}");
        self.raw.issue(&epic).await;

        let document = json!({"documentId": self.document("Careful.").await});
        self.member
            .fails("delete_document", document.clone(), InvalidState, "Only its creator")
            .await;
        self.raw.one(DOCUMENT, "_id", document["documentId"].clone()).await;

        for deleter in [&self.member, &self.owner] {
            let own = self.member.issue(&self.key, "The member's", json!({})).await;
            deleter.ok("delete_issue", json!({"identifier": own}), &["Deleted", "!Undo:"]).await;
        }
    }

    async fn only_its_author_edits_a_comment_and_an_owner_may_delete_it(mut self) {
        let issue = self.owner.issue(&self.key, "Talk", json!({})).await;
        let new = json!({"identifier": issue, "message": "Mine"});
        let owners = self.owner.create("add_comment", new.clone()).await;
        let members = self.member.create("add_comment", new).await;

        let comment = json!({"identifier": issue, "commentId": owners});
        self.member.fails("delete_comment", comment, InvalidState, "owner or maintainer").await;
        self.raw.one(MESSAGE, "_id", owners).await;

        let edit = json!({"identifier": issue, "commentId": members, "message": "Not mine"});
        self.owner.fails("update_comment", edit, InvalidState, "Only its author (Ben ").await;
        let comment = json!({"identifier": issue, "commentId": members});
        self.owner.ok("delete_comment", comment, &["Deleted"]).await;
    }

    async fn nobody_changes_a_locked_document(mut self) {
        let id = self.document("Careful.").await;
        let document = self.raw.one(DOCUMENT, "_id", id.as_str()).await;
        let lock = json!({"lockedBy": self.raw.me["uuid"]});
        self.raw.update(&document, lock).await;
        let edit = json!({"documentId": id, "oldText": "Careful.", "newText": "Careless."});
        for client in [&self.member, &self.owner] {
            for (tool, arguments) in [
                ("edit_document", edit.clone()),
                ("update_document", json!({"documentId": id, "markdown": "Gone"})),
                ("rename_document", json!({"documentId": id, "title": "Gone"})),
            ] {
                client.fails(tool, arguments, InvalidState, "'Manual' is locked by Ada ").await;
            }
        }
        assert!(self.raw.editor_text(&document, "content").await.contains("Careful."));

        let parent = self.document("Above").await;
        self.member.ok("move_document", json!({"documentId": id, "parentId": parent}), &[]).await;
        self.raw.update(&document, json!({"lockedBy": null})).await;
        self.member.ok("edit_document", edit, &["Edited"]).await;
    }

    async fn a_member_cannot_change_the_workflow(mut self) {
        let status = json!({"name": self.key, "category": "Todo"});
        self.member.fails("create_issue_status", status, InvalidState, "owner or maintainer").await;
        let stored = self.raw.all("tracker:class:IssueStatus", "name", self.key.as_str()).await;
        assert_eq!(stored.len(), 0);
    }

    async fn a_member_deletes_only_their_own_planning(mut self) {
        let key = self.key.as_str();
        let issue = self.owner.issue(key, "Work", json!({})).await;
        let part = json!({"projectIdentifier": key, "label": key});
        self.owner.ok("create_component", part, &[]).await;
        self.owner.ok("add_label", json!({"identifier": issue, "labelName": key}), &[]).await;
        let report = self.owner.create("log_time", json!({"identifier": issue, "hours": 1})).await;
        for deletion in [
            json!({"kind": "component", "name": key, "projectIdentifier": key}),
            json!({"kind": "label", "name": key}),
            json!({"kind": "timeReport", "name": report}),
        ] {
            self.member
                .fails("delete_from_tracker", deletion, InvalidState, "Only its creator")
                .await;
        }
        let stored = self.raw.issue(&issue).await;
        assert_eq!([&stored["labels"], &stored["reports"]], [1, 1]);
    }

    async fn a_role_lets_a_member_change_a_project(mut self) {
        let rename = json!({"identifier": self.key, "name": format!("New {}", self.key)});
        let archive = json!({"identifier": self.key, "isArchived": true});
        self.member
            .fails("update_project", rename.clone(), InvalidState, "Only its owners (Ada ")
            .await;

        let name = format!("Editor {}", self.key);
        let role = json!({
            "name": name, "permissions": ["core:permission:UpdateSpace"], "collection": "roles",
            "attachedTo": "tracker:ids:ClassingProjectType", "attachedToClass": "task:class:ProjectType",
        });
        self.raw
            .create_all("core:class:Role", &json!("core:space:Model"), [role].into_iter())
            .await;
        let role = self.raw.one("core:class:Role", "name", name).await;
        let project = self.raw.one(PROJECT, "identifier", self.key.as_str()).await;
        let holders = json!({role["_id"].as_str().unwrap(): project["members"]});
        let assignment =
            json!({"mixin": "tracker:mixin:ClassicProjectTypeData", "attributes": holders});
        self.raw.send(self.raw.tx("TxMixin", &project, assignment)).await;

        self.member.ok("update_project", rename, &["Updated"]).await;
        self.member.fails("update_project", archive, InvalidState, "may archive or restore").await;
    }

    async fn nothing_changes_in_an_archived_project(mut self) {
        let issue = self.member.issue(&self.key, "Before", json!({})).await;
        let project = self.raw.one(PROJECT, "identifier", self.key.as_str()).await;
        let other = crate::scenario::fresh_identifier();
        self.member.ok("create_project", json!({"name": other, "identifier": other}), &[]).await;
        let outsider = self.member.issue(&other, "Outside", json!({})).await;
        self.raw.update(&project, json!({"archived": true})).await;
        let key = &self.key;
        for (tool, arguments) in [
            ("update_issue", json!({"identifier": issue, "title": "After"})),
            ("update_issue", json!({"identifier": issue, "description": "After"})),
            ("add_comment", json!({"identifier": issue, "message": "After"})),
            ("log_time", json!({"identifier": issue, "hours": 1})),
            ("delete_issue", json!({"identifier": issue})),
            ("create_issue", json!({"projectIdentifier": key, "title": "After"})),
            ("create_issues", json!({"projectIdentifier": key, "issues": [{"title": "After"}]})),
            ("import_issues", json!({"projectIdentifier": key, "csv": "Title\nAfter"})),
            ("create_component", json!({"projectIdentifier": key, "label": "After"})),
            ("move_issue", json!({"identifier": outsider, "projectIdentifier": key})),
        ] {
            self.member.fails(tool, arguments, InvalidState, "is archived").await;
        }
        assert_eq!(self.raw.issue(&issue).await["title"], "Before");
        self.raw.update(&project, json!({"archived": false})).await;
        self.member.ok("update_issue", json!({"identifier": issue, "title": "After"}), &[]).await;
    }
}

#[tokio::test]
async fn maintainers_and_guests_have_the_rights_of_their_roles() {
    let (world, ada) = World::with_issue().await;
    let issue = ada.issue("TSK", "Ada's", json!({})).await;
    let comment = ada.create("add_comment", json!({"identifier": issue, "message": "Hi"})).await;
    let with_role = |role| {
        world.huly.set_role(BEN, role);
        world.user(BEN)
    };
    let rename = json!({"identifier": issue, "title": "Ben's"});

    let reader = with_role("READONLYGUEST");
    reader.fails("create_label", json!({"title": "oil"}), InvalidState, "may only read").await;
    let guest = with_role("GUEST");
    ada.ok("create_teamspace", json!({"name": "Manuals"}), &[]).await;
    let mut raw = world.raw().await;
    let teamspace = raw.one("document:class:Teamspace", "name", "Manuals").await;
    let ben = raw.one("contact:class:Person", "name", "Marsh,Ben").await;
    raw.update(&teamspace, json!({"$push": {"members": ben["personUuid"]}})).await;
    let document =
        ada.create("create_document", json!({"teamspaceId": "Manuals", "title": "Ada's"})).await;
    let text = json!({"documentId": document, "markdown": "Ben's"});
    guest.fails("update_document", text, InvalidState, "only their own texts").await;
    guest.fails("update_issue", rename, InvalidState, "created or collaborate on").await;

    let maintainer = with_role("MAINTAINER");
    maintainer.fails("delete_issue", json!({"identifier": issue}), InvalidState, "Only its").await;
    maintainer.ok("delete_comment", json!({"identifier": issue, "commentId": comment}), &[]).await;
    let status = json!({"name": "Review", "category": "Todo"});
    maintainer.ok("create_issue_status", status, &["Created", "!Undo:"]).await;
    assert!(world.huly.objects(ACME, MESSAGE).is_empty());
}
