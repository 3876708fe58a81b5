//! Changes, the inbox, the planner and Drive, as far as one account can use them. The module `team`
//! tests them in depth, with two.

use serde_json::json;

use super::Day;

impl Day<'_> {
    pub(super) async fn catch_up(&mut self) {
        let (client, first) = (self.client, self.issue(1));
        let message =
            client.create("add_comment", json!({"identifier": first, "message": "Lit"})).await;
        let reaction = json!({"messageId": message, "addReaction": "🔥"});
        client.ok("update_message", reaction, &["Added your 🔥"]).await;
        let project = json!({"projectIdentifier": self.key});
        client.ok("list_changes", project, &["commented \"Lit\""]).await;
        client.ok("delete_message", json!({"messageId": message}), &["Deleted the comment"]).await;

        client.ok("update_inbox", json!({"mark": "read", "all": true}), &[]).await;
        client.ok("list_inbox", json!({}), &["No unread notifications."]).await;
        let title = self.named("Buy oil");
        let todo =
            client.create("save_todo", json!({"title": title, "dueDate": "2020-01-01"})).await;
        client.ok("get_my_day", json!({}), &[&format!("[ ] {title} · overdue")]).await;
        client.ok("save_todo", json!({"todoId": todo, "delete": true}), &["Deleted"]).await;
    }

    pub(super) async fn keep_files(&mut self) {
        let (client, drive) = (self.client, self.named("Charts"));
        let upload = json!({"drive": drive, "createDrive": true, "filename": "a.txt", "contentBase64": "YQ=="});
        let id = client.create("upload_to_drive", upload).await;
        client.ok("list_drive", json!({"drive": drive}), &["a.txt · 1 bytes · text/plain"]).await;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.txt");
        client.ok("save_attachment", json!({"attachmentId": id, "path": path}), &["Saved"]).await;
        assert_eq!(std::fs::read(path).unwrap(), b"a");
    }
}
