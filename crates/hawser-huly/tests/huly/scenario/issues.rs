//! Four issues, from their creation to their deletion.

use hawser_core::ErrorCode::{NotFound, ValidationError};
use serde_json::{Value, json};

use super::Day;
use crate::harness::ISSUE;

impl Day<'_> {
    pub(super) async fn create_issues(&mut self) {
        let text = self.rich_text().await;
        let (client, key) = (self.client, &self.key);
        for (mut wrong, code, expected) in [
            (json!({"statusName": "Doing"}), NotFound, "In Progress"),
            (json!({"componentLabel": "Prism"}), NotFound, "Known: Lens"),
            (json!({"labels": ["no such label"]}), NotFound, "Unknown label"),
            (json!({"assignee": "nobody@example.com"}), NotFound, "Members:"),
            (json!({"parentIdentifier": self.issue(99)}), NotFound, "no issue"),
            (json!({"dueDate": "03/04/2027"}), ValidationError, "2027-03-04 or 2027-04-03"),
        ] {
            (wrong["projectIdentifier"], wrong["title"]) = (json!(key), json!("Never"));
            client.fails("create_issue", wrong, code, expected).await;
        }
        let everything = json!({
            "description": text, "priority": "high", "statusName": "in progress", "dueDate": "2027-03-04",
            "assignee": "me", "labels": [self.named("OIL")], "componentLabel": "lens",
            "milestoneLabel": "spring", "estimation": 2.5,
        });
        // No refusal above took a number.
        assert_eq!(
            client.issue(key, &self.named("Trim 100% of a_wick"), everything).await,
            self.issue(1)
        );
        client
            .issue(
                key,
                &self.named("Trim 1000 of a wick"),
                json!({"statusName": "Done", "dueDate": "2027-05-01T12:00Z"}),
            )
            .await;
        client
            .issue(
                key,
                "Child",
                json!({"parentIdentifier": self.issue(1), "statusName": self.named("review")}),
            )
            .await;
        client.issue(key, "Grandchild", json!({"parentIdentifier": self.issue(3)})).await;

        let slug = self.raw.grant["workspaceUrl"].as_str().unwrap();
        let url = format!("https://huly.example.com/workbench/{slug}/tracker/{}", self.issue(1));
        let expected = [
            "Status: In Progress",
            "Priority: High",
            "Assignee: ",
            "Due: 2027-03-04",
            "Labels: oil",
            "Component: Lens",
            "Milestone: Spring",
            "Estimation: 2.5 h",
            "Sub-issues (1)",
            &text,
        ];
        client.ok("get_issue", json!({"identifier": url}), &expected).await;
        let (first, second) =
            (self.raw.issue(&self.issue(1)).await, self.raw.issue(&self.issue(2)).await);
        let me =
            self.raw.one("contact:class:Person", "personUuid", self.raw.me["uuid"].clone()).await;
        assert_eq!(first["assignee"], me["_id"]);
        assert_eq!((&first["subIssues"], &first["labels"]), (&json!(1), &json!(1)));
        assert_eq!(first["attachedTo"], "tracker:ids:NoParent");
        assert!(
            Some("") < first["rank"].as_str() && first["rank"].as_str() < second["rank"].as_str()
        );
        assert_eq!(self.ancestors(4).await, [self.issue(3), self.issue(1)]);
    }

    async fn ancestors(&mut self, number: u32) -> Vec<Value> {
        let issue = self.raw.issue(&self.issue(number)).await;
        issue["parents"].as_array().unwrap().iter().map(|it| it["identifier"].clone()).collect()
    }

    /// The numbers of the project's issues in the result.
    async fn numbers(&self, tool: &str, arguments: Value) -> Vec<u32> {
        let text = self.client.ok(tool, arguments, &[]).await;
        (1..=4).filter(|number| text.contains(&format!("- {} ", self.issue(*number)))).collect()
    }

    pub(super) async fn filter(&mut self) {
        for (mut filter, expected) in [
            (json!({}), &[1, 2, 3, 4][..]),
            (json!({"status": "done"}), &[2]),
            (json!({"state": "open"}), &[1, 3, 4]),
            (json!({"state": "open", "status": "Done"}), &[]),
            (json!({"priority": "High"}), &[1]),
            (json!({"assignee": "me"}), &[1]),
            (json!({"assignee": "none", "state": "closed"}), &[2]),
            (json!({"label": self.named("oil")}), &[1]),
            (json!({"milestone": "Spring", "component": "Lens"}), &[1]),
            (json!({"parent": self.issue(1)}), &[3]),
            (json!({"parent": "none"}), &[1, 2]),
            (json!({"dueBefore": "2027-03-04"}), &[1]),
            (json!({"dueAfter": "1999-01-01", "dueBefore": "2027-05-01"}), &[1, 2]),
            (json!({"dueAfter": "2027-03-05"}), &[2]),
        ] {
            filter["projectIdentifier"] = json!(self.key);
            assert_eq!(self.numbers("list_issues", filter.clone()).await, expected, "{filter}");
        }
        assert_eq!(self.numbers("list_issues", json!({"label": self.named("oil")})).await, [1]);
        for (words, expected) in
            [("trim", &[1, 2][..]), ("100%", &[1]), ("a_wick", &[1]), ("wick 1000", &[2])]
        {
            let query = json!({"query": self.named(words)});
            assert_eq!(self.numbers("search_issues", query).await, expected, "{words}");
        }
    }

    pub(super) async fn update_issues(&mut self) {
        let (client, first, second) = (self.client, self.issue(1), self.issue(2));
        let update = json!({"identifier": first.to_lowercase(), "title": "Trim it", "description": "New *text*", "dueDate": null});
        client
            .ok("update_issue", update, &["→ 'Trim it'", "description replaced", "Kept: dueDate"])
            .await;
        // The collaborator has had its own copy since get_issue.
        let stored = self.raw.issue(&first).await;
        assert!(self.raw.editor_text(&stored, "description").await.contains("New "));
        assert_eq!(self.raw.issue(&self.issue(3)).await["parents"][0]["parentTitle"], "Trim it");
        client
            .ok(
                "update_issue",
                json!({"identifier": first, "priority": "High", "estimation": 2.5}),
                &["Nothing changed"],
            )
            .await;
        let clear =
            json!({"identifier": first, "clear": ["dueDate", "componentLabel"], "description": ""});
        client.ok("update_issue", clear, &["dueDate cleared", "description cleared"]).await;
        client
            .ok(
                "get_issue",
                json!({"identifier": first}),
                &["!Due", "!Component", "!Description", "Milestone"],
            )
            .await;
        client
            .ok("update_issue", json!({"identifier": second, "description": "First text"}), &[])
            .await;
        client
            .ok("get_issue", json!({"identifier": second}), &["## Description\nFirst text"])
            .await;

        let bulk =
            json!({"identifiers": [second, self.issue(3), self.issue(99)], "statusName": "todo"});
        client
            .ok("bulk_update_issues", bulk, &["2 of 3", &format!("Failed {}", self.issue(99))])
            .await;
        assert_eq!(self.raw.issue(&second).await["status"], "tracker:status:Todo");

        let label = json!({"identifier": second, "labelName": self.named("glass")});
        client.ok("add_label", label.clone(), &["new label"]).await;
        client.ok("add_label", label.clone(), &["already"]).await;
        client.ok("list_labels", json!({}), &[&self.named("glass"), "1 use"]).await;
        client.ok("remove_label", label.clone(), &["Removed"]).await;
        client.ok("remove_label", label, &["does not have"]).await;
        assert_eq!(self.raw.issue(&second).await["labels"], 0);
    }

    pub(super) async fn nest(&mut self) {
        let (client, [first, second, third, fourth]) =
            (self.client, [1, 2, 3, 4].map(|it| self.issue(it)));
        let under =
            |child: &str, parent: &str| json!({"identifier": child, "parentIdentifier": parent});
        client.fails("set_parent", under(&first, &first), ValidationError, "itself").await;
        client.fails("set_parent", under(&first, &fourth), ValidationError, "below").await;
        client.ok("set_parent", under(&third, &second), &["now a sub-issue"]).await;
        client.ok("set_parent", under(&third, &second), &["already"]).await;
        assert_eq!(self.raw.issue(&first).await["subIssues"], 0);
        assert_eq!(self.raw.issue(&second).await["subIssues"], 1);
        assert_eq!(self.ancestors(4).await, [&*third, &*second]);
        client.ok("get_issue", json!({"identifier": third}), &[&format!("Parent: {second}")]).await;
        client
            .ok(
                "set_parent",
                json!({"identifier": third}),
                &["now a top-level", &format!("was {second}.")],
            )
            .await;
        assert_eq!(self.ancestors(4).await, [&*third]);
        client.ok("set_parent", under(&third, &first), &[]).await;
    }

    pub(super) async fn link(&mut self) {
        let (client, first, second) = (self.client, self.issue(1), self.issue(2));
        for (tool, field) in [("add_relation", "relatedTo"), ("add_blocked_by", "blockedBy")] {
            client
                .fails(tool, json!({"identifier": first, field: first}), ValidationError, "itself")
                .await;
            client.ok(tool, json!({"identifier": first, field: second}), &["now"]).await;
            client.ok(tool, json!({"identifier": first, field: second}), &["already"]).await;
        }
        client
            .ok(
                "get_issue",
                json!({"identifier": first}),
                &[&format!("Blocked by: {second}"), "Related"],
            )
            .await;
        client
            .ok(
                "get_issue",
                json!({"identifier": second}),
                &[&format!("Blocks: {first}"), "Related"],
            )
            .await;
        for field in ["relatedTo", "blockedBy"] {
            client
                .ok("remove_relation", json!({"identifier": first, field: second}), &["no longer"])
                .await;
        }
        client.ok("get_issue", json!({"identifier": second}), &["!Blocks", "!Related"]).await;
    }

    pub(super) async fn delete_issues(&mut self) {
        let went = format!(
            "2 sub-issues ({}, {}), 2 comments, 1 attachment, 1 time report",
            self.issue(3),
            self.issue(4)
        );
        self.client.ok("delete_issue", json!({"identifier": self.issue(1)}), &[&went]).await;
        for number in [1, 3, 4] {
            assert!(
                self.raw.all(ISSUE, "identifier", self.issue(number)).await.is_empty(),
                "{number}"
            );
        }
        self.client
            .fails("delete_issue", json!({"identifier": self.issue(1)}), NotFound, "no issue")
            .await;
    }
}
