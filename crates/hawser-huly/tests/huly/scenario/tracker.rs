//! The project and what surrounds its issues.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use hawser_core::ErrorCode::{InvalidState, NotFound, ValidationError};
use serde_json::json;

use super::Day;
use crate::harness::ISSUE;

const PROJECT: &str = "tracker:class:Project";

impl Day<'_> {
    pub(super) async fn set_up_project(&mut self) {
        let (client, key) = (self.client, &self.key);
        let project = json!({"name": self.named("Lighthouse"), "identifier": key, "description": "Keep it lit"});
        client.ok("create_project", project.clone(), &[key]).await;
        client.fails("create_project", project, InvalidState, "taken").await;
        let stored = self.raw.one(PROJECT, "identifier", &**key).await;
        let me = json!([self.raw.me["uuid"]]);
        assert_eq!((&stored["members"], &stored["owners"]), (&me, &me));
        client.ok("list_projects", json!({}), &[key, "Keep it lit"]).await;
        client
            .ok("get_project", json!({"identifier": key.to_lowercase()}), &["Backlog, Todo"])
            .await;
        client.ok("list_members", json!({}), &[" · me · ", "@"]).await;

        let milestone = json!({"projectIdentifier": key, "label": "Spring", "targetDate": "2027-03-21", "status": "InProgress"});
        let id = client.create("create_milestone", milestone.clone()).await;
        client.ok("create_milestone", milestone, &["already exists", &id]).await;
        let of_project = json!({"projectIdentifier": key});
        client
            .ok(
                "list_milestones",
                of_project.clone(),
                &["(1)", "Spring · InProgress · target 2027-03-21"],
            )
            .await;
        let component = json!({"projectIdentifier": key, "label": "Lens", "description": "The **big** one", "lead": "me"});
        let id = client.create("create_component", component).await;
        client.ok("list_components", of_project, &["Lens · lead ", "The **big** one"]).await;
        let stored = self.raw.one("tracker:class:Component", "_id", id).await;
        assert!(stored["description"].as_str().unwrap().contains(r#""type":"bold""#));

        let label = json!({"title": self.named("oil"), "color": "#44A050"});
        let id = client.create("create_label", label.clone()).await;
        client.ok("create_label", label, &["already exists", &id, "#46A44F"]).await;
        assert_eq!(self.raw.one("tags:class:TagElement", "_id", id).await["color"], 15);
    }

    pub(super) async fn add_status(&mut self) {
        let status = json!({"name": self.named("Review"), "category": "InProgress"});
        let id = self.client.create("create_issue_status", status.clone()).await;
        self.client.ok("create_issue_status", status, &["already exists", &id]).await;
        self.client
            .ok("list_issue_statuses", json!({}), &[&self.named("Review"), "Canceled"])
            .await;
        let kind = self.raw.one("task:class:TaskType", "_id", "tracker:taskTypes:Issue").await;
        let order = kind["statuses"].as_array().unwrap();
        assert_eq!(
            order[order.iter().position(|it| *it == id).unwrap() + 1],
            "tracker:status:Done"
        );
        let owner = self.raw.one("task:class:ProjectType", "_id", kind["parent"].clone()).await;
        assert!(owner["statuses"].as_array().unwrap().iter().map(|it| &it["_id"]).eq(order));

        // Someone else's change reaches the cache by broadcast, in its own time.
        let status = self.raw.one("tracker:class:IssueStatus", "_id", id).await;
        self.raw.update(&status, json!({"name": self.named("REVIEW")})).await;
        for _ in 0..600 {
            if self
                .client
                .ok("list_issue_statuses", json!({}), &[])
                .await
                .contains(&self.named("REVIEW"))
            {
                return;
            }
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
        panic!("the cache kept the old name");
    }

    pub(super) async fn comment(&mut self) {
        let (client, first) = (self.client, self.issue(1));
        let mut ids = Vec::new();
        for message in ["one", "**two**", "three"] {
            ids.push(
                client
                    .create("add_comment", json!({"identifier": first, "message": message}))
                    .await,
            );
        }
        let latest = json!({"identifier": first, "limit": 2});
        let page = client
            .ok("list_comments", latest, &["(2 of 3)", "  **two**\n", "  three", "!  one"])
            .await;
        let rest =
            json!({"identifier": first, "cursor": crate::harness::word_after("cursor ", &page)});
        client.ok("list_comments", rest, &["(1)", "  one", "!three"]).await;
        let stored = self.raw.one("chunter:class:ChatMessage", "_id", &*ids[1]).await;
        assert!(stored["message"].as_str().unwrap().contains(r#""type":"bold""#));

        client
            .ok(
                "update_comment",
                json!({"identifier": first, "commentId": ids[2], "message": "four"}),
                &[],
            )
            .await;
        client
            .fails(
                "delete_comment",
                json!({"identifier": self.issue(2), "commentId": ids[0]}),
                NotFound,
                "No comment",
            )
            .await;
        client
            .ok("delete_comment", json!({"identifier": first, "commentId": ids[0]}), &["Deleted"])
            .await;
        client
            .ok(
                "log_time",
                json!({"identifier": first, "hours": 1.5, "description": "Polishing"}),
                &["1.5 h"],
            )
            .await;
        client
            .ok(
                "get_issue",
                json!({"identifier": first}),
                &["Comments (2)", "edited\n  four", "Reported: 1.5 h"],
            )
            .await;
        let issue = self.raw.issue(&first).await;
        assert_eq!(issue["comments"], 2);
        let report =
            self.raw.one("tracker:class:TimeSpendReport", "attachedTo", issue["_id"].clone()).await;
        assert_eq!(report["employee"], issue["assignee"]);
    }

    pub(super) async fn attach(&mut self) {
        let (client, first) = (self.client, self.issue(1));
        let file = |content| json!({"identifier": first, "filename": "Grüße \"1\".txt", "contentBase64": content});
        client.fails("attach_file", file("not base64!"), ValidationError, "base64").await;
        let text = client.create("attach_file", file("bGFtcCBv\naWw=")).await;
        let binary = client.create("attach_file", file("AP/+")).await;
        let named = |issue: &str, id: &str| json!({"identifier": issue, "attachmentId": id});
        client.ok("read_attachment", named(&first, &text), &["## Text\nlamp oil"]).await;
        client.ok("read_attachment", named(&first, &binary), &["## Base64\nAP/+"]).await;
        client
            .fails("delete_attachment", named(&self.issue(2), &text), NotFound, "No attachment")
            .await;
        client.ok("delete_attachment", named(&first, &binary), &["Grüße"]).await;
        client
            .ok(
                "list_attachments",
                json!({"identifier": first}),
                &["(1)", "Grüße \"1\".txt · 8 bytes", &text],
            )
            .await;
        assert_eq!(self.raw.issue(&first).await["attachments"], 1);
    }

    pub(super) async fn create_at_once(&mut self) {
        let labelled = json!({"labels": [self.named("oil")]});
        let created =
            join_all((0..20).map(|_| self.client.issue(&self.key, "At once", labelled.clone())))
                .await;
        assert_eq!(BTreeSet::from_iter(&created).len(), 20);
        let project = self.raw.one(PROJECT, "identifier", &*self.key).await;
        let mut stored = self.raw.all(ISSUE, "space", project["_id"].clone()).await;
        stored.retain(|issue| issue["title"] == "At once");
        assert_eq!(stored.len(), 20);
        assert_eq!(
            BTreeSet::from_iter(stored.iter().map(|issue| issue["number"].as_u64())).len(),
            20
        );

        let label = json!({"identifier": created[0], "labelName": self.named("rush")});
        join_all((0..5).map(|_| self.client.ok("add_label", label.clone(), &[]))).await;
        self.raw.one("tags:class:TagElement", "title", self.named("rush")).await;
        assert_eq!(self.raw.issue(&created[0]).await["labels"], 2);
    }

    pub(super) async fn leave_project(&mut self) {
        let project = self.raw.one(PROJECT, "identifier", &*self.key).await;
        self.raw.update(&project, json!({"$pull": {"members": self.raw.me["uuid"]}})).await;
        for (tool, arguments) in [
            ("list_issues", json!({"projectIdentifier": self.key})),
            ("get_issue", json!({"identifier": self.issue(2)})),
            ("create_issue", json!({"projectIdentifier": self.key, "title": "Unseen"})),
        ] {
            self.client.fails(tool, arguments, InvalidState, "not a member").await;
        }
        self.raw.update(&project, json!({"archived": true})).await;
        self.client.ok("list_projects", json!({}), &[&format!("!{}", self.key)]).await;
        let again = json!({"name": "Again", "identifier": self.key});
        self.client.fails("create_project", again, InvalidState, "taken").await;
    }
}
