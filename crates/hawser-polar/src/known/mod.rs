//! The 48 tools of Polar 4.0. Their arguments are checked here and then passed on as JSON, so the
//! structs only give their schemas.
#![expect(dead_code, reason = "nothing reads the fields of a struct that only gives a schema")]

mod assets;
mod bitcoin;
mod lightning;
mod litd;
mod networks;
mod nodes;

use std::future::ready;
use std::sync::Arc;

use futures_util::FutureExt;
use hawser_core::{About, Effect, Id, Reach, Schema, Tool};
use schemars::JsonSchema;
use serde::Deserialize;

use super::app::App;

pub(super) fn tools(app: &Arc<App>) -> Vec<Tool> {
    let mut tools = Registry { app: app.clone(), toolset: "", tools: Vec::new() };
    networks::register(tools.toolset("network"));
    nodes::register(tools.toolset("network"));
    bitcoin::register(tools.toolset("bitcoin"));
    lightning::register(tools.toolset("lightning"));
    assets::register(tools.toolset("tap"));
    litd::register(tools.toolset("litd"));
    tools.tools
}

/// The arguments of a write.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Journaled<T> {
    #[serde(flatten)]
    pub(super) rest: T,
    /// Any unique text. A repeat with the same id gets the first result, and is not sent again.
    client_request_id: Option<Id>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct InNetwork<T = Nothing> {
    /// The network's id.
    #[schemars(range(min = 1))]
    network_id: u32,
    #[serde(flatten)]
    rest: T,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Node<T> {
    /// The node's name.
    node_name: Id,
    #[serde(flatten)]
    rest: T,
}

type OnNode<T = Nothing> = InNetwork<Node<T>>;

#[derive(JsonSchema)]
struct Nothing {}

struct Registry {
    app: Arc<App>,
    toolset: &'static str,
    tools: Vec<Tool>,
}

impl Registry {
    fn toolset(&mut self, toolset: &'static str) -> &mut Self {
        self.toolset = toolset;
        self
    }

    fn read<T: JsonSchema>(&mut self, name: &'static str, description: &'static str) {
        self.add(name, Effect::Read, true, description, Schema::of::<T>);
    }

    /// A write that does more each time it is made.
    fn write<T: JsonSchema>(&mut self, name: &'static str, description: &'static str) {
        self.add(name, Effect::Write, false, description, Schema::of::<Journaled<T>>);
    }

    /// A write whose repeat changes nothing more.
    fn setting<T: JsonSchema>(&mut self, name: &'static str, description: &'static str) {
        self.add(name, Effect::Write, true, description, Schema::of::<Journaled<T>>);
    }

    fn destructive<T: JsonSchema>(&mut self, name: &'static str, description: &'static str) {
        self.add(name, Effect::Destructive, false, description, Schema::of::<Journaled<T>>);
    }

    fn add(
        &mut self,
        name: &'static str,
        effect: Effect,
        idempotent: bool,
        description: &'static str,
        schema: fn() -> Schema,
    ) {
        let about = About {
            name,
            toolset: self.toolset,
            effect,
            reach: Reach::NONE,
            idempotent,
            description,
        };
        let app = self.app.clone();
        self.tools.push(Tool::untyped(about, schema, move |mut arguments, call| {
            let app = app.clone();
            arguments.shift_remove("client_request_id");
            async move {
                match effect {
                    Effect::Read => app.read(name, arguments, &call).await,
                    _ => app.write(name, &arguments, ready(Ok(arguments.clone())), &call).await,
                }
            }
            .boxed()
        }));
    }
}
