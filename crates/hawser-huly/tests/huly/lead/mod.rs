//! A team lead's work in the tracker, for the fake and for a real server alike. Each part has a
//! project of its own, and checks through a bare client what was stored.

mod costs;
mod files;
mod lists;
mod members;
mod task_types;
mod transfer;
mod upkeep;

pub(crate) use costs::sprint_plan;
use hawser_testkit::huly::ADA;
use serde_json::{Value, json};

use crate::harness::{Client, World, word_after};
use crate::raw::Raw;
use crate::scenario::fresh_identifier;

const PROJECT: &str = "tracker:class:Project";

/// A new project, and the client of its owner.
struct Project<'a> {
    client: &'a Client,
    key: String,
}

impl<'a> Project<'a> {
    async fn new(client: &'a Client, mut more: Value) -> Self {
        let key = fresh_identifier();
        (more["name"], more["identifier"]) = (json!(key), json!(key));
        client.ok("create_project", more, &[]).await;
        Self { client, key }
    }

    fn issue(&self, number: u32) -> String {
        format!("{}-{number}", self.key)
    }

    /// A name that no other run has, for what the whole workspace shares.
    fn named(&self, name: &str) -> String {
        format!("{name}{}", self.key)
    }

    /// `arguments` with this project's identifier.
    fn with(&self, mut arguments: Value) -> Value {
        arguments["projectIdentifier"] = json!(self.key);
        arguments
    }

    async fn ok(&self, tool: &str, arguments: Value, expected: &[&str]) -> String {
        self.client.ok(tool, self.with(arguments), expected).await
    }

    async fn shows(&self, number: u32, expected: &[&str]) {
        self.client.ok("get_issue", json!({"identifier": self.issue(number)}), expected).await;
    }

    /// The numbers of the issues that `list_issues` gives, in its order.
    async fn listed(&self, arguments: Value) -> Vec<u32> {
        let text = self.ok("list_issues", arguments, &[]).await;
        let number = |line: &str| {
            line.get(2..)?.strip_prefix(&self.key)?[1..].split(' ').next()?.parse().ok()
        };
        text.lines().filter_map(number).collect()
    }

    /// The same, in ascending order.
    async fn found(&self, filter: Value) -> Vec<u32> {
        let mut numbers = self.listed(filter).await;
        numbers.sort_unstable();
        numbers
    }

    async fn undo(&self, result: &str, expected: &[&str]) {
        self.client.ok("undo", json!({"id": word_after("Undo: ", result)}), expected).await;
    }
}

/// Defines for each part a test on the fake and an ignored one on a real server, and `run` for all.
macro_rules! on_both {
    ($($module:ident::$part:ident),*) => {
        pub(crate) async fn run(client: &Client, raw: &mut Raw) {
            $(Box::pin($module::$part(client, raw)).await;)*
        }

        mod fake {
            $(#[tokio::test]
            async fn $part() {
                let world = super::World::new();
                super::$module::$part(&world.user(super::ADA), &mut world.raw().await).await;
            })*
        }

        mod live {
            $(#[tokio::test]
            #[ignore = "needs HULY_URL"]
            async fn $part() {
                let (client, _home) = crate::live::client();
                super::$module::$part(&client, &mut crate::live::raw().await).await;
            })*
        }
    };
}

on_both!(
    lists::plan_and_list,
    task_types::use_task_types_and_custom_fields,
    upkeep::change_and_delete,
    upkeep::correct_time,
    upkeep::move_a_tree,
    upkeep::mend_links,
    transfer::import_from_jira,
    transfer::import_from_linear_and_export,
    members::leave_and_join
);
