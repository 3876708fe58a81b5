//! Chat, texts, files, the planner and catching up, between an owner and a member.

mod changes;
mod chat;
mod files;
mod planner;
mod texts;

use hawser_huly::markup::Node;
use hawser_testkit::huly::{ADA, BEN};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{DOCUMENT, MESSAGE, Team};
use crate::harness::{Client, World, undo_id};
use crate::raw::Raw;

/// A [`Team`] that also has a channel called `key` and the issue `first`, and knows its names.
struct Colleagues {
    owner: Client,
    member: Client,
    /// The owner's bare client.
    raw: Raw,
    key: String,
    first: String,
    owner_name: String,
    member_name: String,
    member_email: String,
    /// The member's `Person`.
    person: Value,
    folder: TempDir,
    _surroundings: Box<dyn std::any::Any>,
}

impl Colleagues {
    async fn new(team: Team) -> Self {
        let Team { owner, member, mut raw, key, member_email, _surroundings } = team;
        let identity = raw.one("contact:class:SocialIdentity", "value", &*member_email).await;
        let person = raw.one("contact:class:Person", "_id", identity["attachedTo"].clone()).await;
        let own = raw.one("contact:class:Person", "personUuid", raw.me["uuid"].clone()).await;
        let channel = owner.create("create_channel", json!({"name": key})).await;
        let channel = raw.one("chunter:class:Channel", "_id", channel).await;
        raw.update(&channel, json!({"$push": {"members": person["personUuid"]}})).await;
        let name = |person: &Value| {
            let (last, first) = person["name"].as_str().unwrap().split_once(',').unwrap();
            format!("{first} {last}")
        };
        Self {
            first: owner.issue(&key, "Trim the wick", json!({"priority": "Urgent"})).await,
            owner_name: name(&own),
            member_name: name(&person),
            member_email,
            _surroundings,
            folder: tempfile::tempdir().unwrap(),
            owner,
            member,
            raw,
            key,
            person,
        }
    }

    /// For a test that needs the fake itself too.
    async fn on_the_fake() -> (World, Self) {
        let world = World::new();
        let team =
            Team::new(world.user(ADA), world.user(BEN), world.raw().await, BEN, Box::new(()));
        let colleagues = Self::new(team.await).await;
        (world, colleagues)
    }

    /// Creates a document, and gives its id.
    async fn document(&self, title: &str, markdown: &str) -> String {
        let new = json!({"teamspaceId": self.key, "title": title, "markdown": markdown});
        self.owner.create("create_document", new).await
    }

    /// The markup of a document, as its editor shows it.
    async fn stored_text(&mut self, id: &str) -> Node {
        let document = self.raw.one(DOCUMENT, "_id", id).await;
        Node::from_stored(&self.raw.editor_text(&document, "content").await)
    }

    /// Writes a file for an upload, and gives its path.
    fn file(&self, name: &str, bytes: &[u8]) -> String {
        let path = self.folder.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        path.to_str().unwrap().to_owned()
    }
}

/// Takes back the write that answered `result`, and expects nothing to be left.
async fn undo(client: &Client, result: &str) {
    client.ok("undo", json!({"id": undo_id(result)}), &["!Kept"]).await;
}

/// The attributes of each node of one kind.
fn attributes(node: &Node, kind: &str) -> Vec<Value> {
    let own = (node.kind == kind).then(|| Value::from(node.attrs.clone()));
    own.into_iter().chain(node.content.iter().flat_map(|child| attributes(child, kind))).collect()
}

/// Makes two tests of each function: one on the fake, and an ignored one in the module `live`.
macro_rules! on_both_servers {
    ($($test:ident),+ $(,)?) => {
        mod fake {
            $(#[tokio::test]
            async fn $test() {
                let team = crate::team::Team::on_the_fake().await;
                super::$test(super::Colleagues::new(team).await).await;
            })+
        }
        mod live {
            $(#[tokio::test]
            #[ignore = "needs HULY_URL and HULY_MEMBER_EMAIL"]
            async fn $test() {
                let team = crate::team::Team::on_a_real_server().await;
                super::$test(super::Colleagues::new(team).await).await;
            })+
        }
    };
}
use on_both_servers;
