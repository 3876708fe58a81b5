//! One working day that uses every tool, for the fake and for a real server alike. It checks
//! results, and through a bare client what was stored.

mod catching_up;
mod issues;
mod knowledge;
mod tracker;

use hawser_testkit::huly::ADA;
use serde_json::json;

use crate::harness::{ACME, Client, World, undo_id};
use crate::markup::RICH_TEXT;
use crate::raw::{Raw, new_id};

pub(crate) struct Day<'a> {
    client: &'a Client,
    raw: Raw,
    /// The project's identifier. Every other name has it too, so that runs do not meet.
    key: String,
}

/// Five letters that no earlier run has used.
pub(crate) fn fresh_identifier() -> String {
    hex::decode(new_id()).unwrap().iter().take(5).map(|byte| char::from(b'A' + byte % 26)).collect()
}

pub(crate) async fn one_call_at_a_time(client: &Client, raw: Raw) -> Day<'_> {
    let slug = raw.grant["workspaceUrl"].as_str().unwrap();
    client.ok("list_workspaces", json!({}), &[slug]).await;
    let mut day = Day { client, raw, key: fresh_identifier() };
    day.set_up_project().await;
    day.add_status().await;
    day.create_issues().await;
    day.filter().await;
    day.update_issues().await;
    day.nest().await;
    day.link().await;
    day.comment().await;
    day.attach().await;
    day.write_documents().await;
    day.edit_text().await;
    day.chat().await;
    day.keep_contacts().await;
    day.catch_up().await;
    day.keep_files().await;
    day.delete_issues().await;
    day
}

pub(crate) async fn run(client: &Client, raw: Raw) {
    let mut day = one_call_at_a_time(client, raw).await;
    day.create_at_once().await;
    day.undo_and_query().await;
    day.leave_project().await;
    crate::lead::run(client, &mut day.raw).await;

    let called = client.called.lock().unwrap();
    let unused: Vec<_> =
        client.catalogue.entries().map(|it| &it.name).filter(|it| !called.contains(*it)).collect();
    assert!(unused.is_empty(), "never succeeded: {unused:?}");
}

impl Day<'_> {
    fn issue(&self, number: u32) -> String {
        format!("{}-{number}", self.key)
    }

    /// The `team` tests have the cases for both tools.
    async fn undo_and_query(&self) {
        let new = json!({"projectIdentifier": self.key, "title": "A slip"});
        let id = undo_id(&self.client.ok("create_issue", new, &[]).await);
        self.client.ok("undo", json!({"id": id}), &["Undid create_issue."]).await;
        self.client.ok("query_objects", json!({}), &["card: "]).await;
    }

    /// Every construct of Markdown, with a mention and an image that name something.
    async fn rich_text(&mut self) -> String {
        let account = self.raw.me["uuid"].clone();
        let me = self.raw.one("contact:class:Person", "personUuid", account).await;
        self.raw.upload("blob1", b"plan").await;
        RICH_TEXT.replace("Person/abc", &format!("Person/{}", me["_id"].as_str().unwrap()))
    }

    fn named(&self, name: &str) -> String {
        format!("{name} {}", self.key)
    }
}

#[tokio::test]
async fn every_tool_works_on_the_fake() {
    let world = World::new();
    run(&world.user(ADA).within(ACME), world.raw().await).await;
}
