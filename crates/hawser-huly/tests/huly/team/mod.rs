//! An owner and an ordinary member in one project, on the fake and on a real server alike.
//!
//! On a real server the member is `HULY_MEMBER_EMAIL`, with the owner's `HULY_PASSWORD`.

mod collaboration;
mod query;
mod rules;
mod undo;

use hawser_core::environment::variable;
use hawser_testkit::huly::{ADA, BEN};
use serde_json::json;

use crate::harness::{Client, World};
use crate::raw::Raw;
use crate::{live, scenario};

const PROJECT: &str = "tracker:class:Project";
const DOCUMENT: &str = "document:class:Document";
const MESSAGE: &str = "chunter:class:ChatMessage";

struct Team {
    owner: Client,
    member: Client,
    /// The owner's.
    raw: Raw,
    /// The identifier and name of the project, and the name of the teamspace.
    key: String,
    member_email: String,
    /// What must outlive the clients.
    _surroundings: Box<dyn std::any::Any>,
}

impl Team {
    async fn on_the_fake() -> Self {
        let world = World::new();
        Self::new(world.user(ADA), world.user(BEN), world.raw().await, BEN, Box::new(world)).await
    }

    async fn on_a_real_server() -> Self {
        let (owner, home) = live::client();
        let email = live::required("HULY_MEMBER_EMAIL");
        let member = live::client_in(home.path(), |name| match name {
            "HULY_EMAIL" => Some(email.clone()),
            "HULY_TOKEN" => None,
            _ => variable(name),
        });
        Self::new(owner, member, live::raw().await, &email, Box::new(home)).await
    }

    async fn new(
        owner: Client,
        member: Client,
        mut raw: Raw,
        email: &str,
        surroundings: Box<dyn std::any::Any>,
    ) -> Self {
        let key = scenario::fresh_identifier();
        owner.ok("create_project", json!({"name": key, "identifier": key}), &[]).await;
        owner.ok("create_teamspace", json!({"name": key}), &[]).await;
        let identity = raw.one("contact:class:SocialIdentity", "value", email).await;
        let mut person =
            raw.one("contact:class:Person", "_id", identity["attachedTo"].clone()).await;
        let member_account = person["personUuid"].take();
        for class in [PROJECT, "document:class:Teamspace"] {
            let space = raw.one(class, "name", key.as_str()).await;
            raw.update(&space, json!({"$push": {"members": member_account}})).await;
        }
        Self {
            owner,
            member,
            raw,
            key,
            member_email: email.to_owned(),
            _surroundings: surroundings,
        }
    }

    /// The owner's new document with this text, by id.
    async fn document(&self, markdown: &str) -> String {
        let new = json!({"teamspaceId": self.key, "title": "Manual", "markdown": markdown});
        self.owner.create("create_document", new).await
    }
}

/// Declares each method of [`Team`] as a test on the fake, and as an ignored one on a real server.
macro_rules! team_tests {
    ($($name:ident),* $(,)?) => {
        mod fake {
            $(#[tokio::test]
            async fn $name() {
                crate::team::Team::on_the_fake().await.$name().await;
            })*
        }

        mod live {
            $(#[tokio::test]
            #[ignore = "needs HULY_URL and HULY_MEMBER_EMAIL"]
            async fn $name() {
                crate::team::Team::on_a_real_server().await.$name().await;
            })*
        }
    };
}
use team_tests;
