//! Documents, chat and contacts.

use hawser_core::ErrorCode::{InvalidState, NotFound, ValidationError};
use hawser_huly::markup::Node;
use serde_json::json;

use super::Day;
use crate::markup::editor_text;

const DOCUMENT: &str = "document:class:Document";

impl Day<'_> {
    pub(super) async fn write_documents(&mut self) {
        let client = self.client;
        let space = client
            .create("create_teamspace", json!({"name": self.named("Manuals"), "isPrivate": true}))
            .await;
        client
            .ok(
                "list_teamspaces",
                json!({}),
                &[&format!("{space} · private"), &format!("/document/{space}")],
            )
            .await;
        let new = |title: &str, parent: Option<&str>| json!({"teamspaceId": space, "title": title, "parentId": parent});
        let top = client.create("create_document", new("Top", None)).await;
        let other = client.create("create_document", new("Other", None)).await;
        let child = client.create("create_document", new("Child", Some(&top))).await;
        let leaf = client.create("create_document", new("Leaf", Some(&child))).await;
        client
            .fails("create_document", new("Lost", Some("missing")), NotFound, "No document")
            .await;
        let tree =
            format!("- Top · id {top}\n  - Child · id {child}\n    - Leaf · id {leaf}\n- Other");
        client.ok("list_documents", json!({"teamspaceId": space}), &[&tree]).await;

        client
            .fails(
                "move_document",
                json!({"documentId": top, "parentId": leaf}),
                ValidationError,
                "below",
            )
            .await;
        client.ok("move_document", json!({"documentId": child, "parentId": other}), &[]).await;
        client
            .ok("rename_document", json!({"documentId": top, "title": self.named("Almanac")}), &[])
            .await;
        client
            .ok("search_documents", json!({"query": self.named("almanac")}), &[&top, "in Manuals"])
            .await;
        client.ok("get_document", json!({"documentId": top}), &["It has no text"]).await;
        let text = self.rich_text().await;
        client.ok("update_document", json!({"documentId": top, "markdown": text}), &[]).await;
        client.ok("get_document", json!({"documentId": top}), &[&text]).await;

        let link = json!({"identifier": self.issue(2), "documentId": top});
        client.ok("link_document", link.clone(), &["now"]).await;
        client.ok("get_issue", json!({"identifier": self.issue(2)}), &["Documents: Almanac"]).await;
        client.ok("remove_relation", link, &["no longer"]).await;
        client
            .ok(
                "delete_document",
                json!({"documentId": other}),
                &["2 child documents (Child, Leaf)"],
            )
            .await;
        self.raw.one(DOCUMENT, "space", space).await;
    }

    /// A text made in the editor keeps everything through both ways of changing a word.
    pub(super) async fn edit_text(&mut self) {
        let client = self.client;
        let new =
            json!({"teamspaceId": self.named("manuals"), "title": "Rich", "markdown": "Draft"});
        let id = client.create("create_document", new).await;
        client.ok("get_document", json!({"documentId": id}), &["## Text\nDraft"]).await;
        let stored = self.raw.one(DOCUMENT, "_id", &*id).await;
        let typed = json!({"content": {"content": editor_text("lamp").to_stored()}});
        self.raw.collaborate(&stored, "content", "updateContent", typed).await;
        let in_editor = async || Node::from_stored(&self.raw.editor_text(&stored, "content").await);
        assert_eq!(in_editor().await, editor_text("lamp"));

        let edit = |old, all| json!({"documentId": id, "oldText": old, "newText": "wick", "replaceAll": all});
        client.fails("edit_document", edit("candle", false), NotFound, "not in the document").await;
        client.fails("edit_document", edit("lamp", false), ValidationError, "6 times").await;
        client.ok("edit_document", edit("lamp", true), &[]).await;
        assert_eq!(in_editor().await, editor_text("wick"));

        let read = client.ok("get_document", json!({"documentId": id}), &[]).await;
        let markdown = read.split_once("## Text\n").unwrap().1.replace("wick", "lens");
        client.ok("update_document", json!({"documentId": id, "markdown": markdown}), &[]).await;
        assert_eq!(in_editor().await, editor_text("lens"));
    }

    pub(super) async fn chat(&mut self) {
        let (client, name) = (self.client, self.named("watch"));
        let id =
            client.create("create_channel", json!({"name": name, "topic": "Night watch"})).await;
        client
            .ok("create_channel", json!({"name": format!("#{name}")}), &["already exists", &id])
            .await;
        client
            .fails(
                "create_channel",
                json!({"name": name, "isPrivate": true}),
                InvalidState,
                "public",
            )
            .await;
        for message in ["dusk", "*dawn*"] {
            client.ok("send_message", json!({"spaceId": id, "message": message}), &[&name]).await;
        }
        client
            .ok(
                "list_messages",
                json!({"spaceId": format!("#{name}"), "limit": 1}),
                &["*dawn*", "!dusk"],
            )
            .await;
        client.ok("list_channels", json!({}), &[&format!("{id} · 2 messages · Night watch")]).await;
        let channel = self.raw.one("chunter:class:Channel", "_id", &*id).await;
        self.raw.update(&channel, json!({"archived": true})).await;
        client.ok("list_channels", json!({}), &[&format!("!{id}")]).await;
        client
            .ok("list_channels", json!({"includeArchived": true}), &[&format!("{id} · archived")])
            .await;

        // With oneself, so that no colleague on a real server is written to.
        let direct = client.create("start_direct_message", json!({"member": "me"})).await;
        client.ok("start_direct_message", json!({"member": "me"}), &[&direct]).await;
        client
            .ok("send_message", json!({"spaceId": direct, "message": self.named("Note")}), &[])
            .await;
        client.ok("list_messages", json!({"spaceId": direct}), &[&self.named("Note")]).await;
        self.raw.one("notification:class:DocNotifyContext", "objectId", direct).await;
    }

    pub(super) async fn keep_contacts(&mut self) {
        let client = self.client;
        let id = client
            .create("create_organization", json!({"name": self.named("Oil 100"), "city": "Bergen"}))
            .await;
        client
            .ok(
                "create_organization",
                json!({"name": self.named("oil 100")}),
                &["already exists", &id],
            )
            .await;
        client
            .ok("create_organization", json!({"name": self.named("Oil 1_%")}), &["Created"])
            .await;
        client
            .ok(
                "update_organization",
                json!({"organizationId": id, "description": "- sells **oil**"}),
                &[],
            )
            .await;
        client
            .ok("get_organization", json!({"organizationId": id}), &["Bergen", "- sells **oil**"])
            .await;
        client.ok("list_organizations", json!({}), &[&id]).await;
    }
}
