//! A tool as clients see it listed.

use hawser_core::{About, Effect, Entry, Schema};
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

use crate::menu::{Gateway, Menu, resources};

pub(super) fn tools(menu: &Menu) -> Vec<Tool> {
    let entries = || menu.catalogue().entries();
    let Some(gateways) = menu.gateways() else { return entries().map(tool).collect() };
    let is_open_world = entries().any(|entry| entry.tool.is_open_world());
    let gateway = |gateway: Gateway| {
        let about = gateway.about();
        listed(about.name, &about, &gateway.schema(), is_open_world && gateway != Gateway::Find)
    };
    gateways.into_iter().map(gateway).collect()
}

fn tool(entry: &Entry) -> Tool {
    let Entry { name, tool, .. } = entry;
    let mut listed = listed(name, tool.about(), tool.schema(), tool.is_open_world());
    if resources::has_app(entry) {
        listed
            .meta
            .get_or_insert_default()
            .insert("ui".into(), json!({"resourceUri": resources::APP}));
    }
    listed
}

fn listed(name: &str, about: &About, schema: &Schema, is_open_world: bool) -> Tool {
    let annotations = ToolAnnotations::with_title(title(name))
        .read_only(about.effect == Effect::Read)
        .destructive(about.effect.is_destructive())
        .idempotent(about.idempotent)
        .open_world(is_open_world);
    Tool::new(name.to_owned(), about.description, schema.listed().clone())
        .with_annotations(annotations)
}

/// The JSON that `tools/list` gives for `entry`.
pub(crate) fn describe(entry: &Entry) -> Value {
    json!(tool(entry))
}

/// "List channels" for `list_channels`.
fn title(name: &str) -> String {
    let mut title = name.replace('_', " ");
    if let Some(initial) = title.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    title
}
