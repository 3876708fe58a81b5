//! A tool as `tools/list` gives it. Output schemas are left out, since they would multiply the size
//! of every listing.

use std::sync::Arc;

use hawser_core::{About, Effect, Entry, JsonObject};
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

use super::resources::APP_URI;
use crate::listing::{Gateway, ToolListing};

pub(super) fn list(listing: &ToolListing) -> Vec<Tool> {
    let entries = || listing.catalogue().entries();
    let Some(gateways) = listing.gateways() else {
        return entries().map(|entry| catalogue_tool(listing, entry)).collect();
    };
    let is_open_world = entries().any(|entry| entry.tool.is_open_world());
    let gateway_tool = |gateway: Gateway| {
        let about = gateway.about();
        let schema = gateway.listed_schema(listing.catalogue()).into();
        tool(about.name, &about, schema, is_open_world && gateway != Gateway::Find)
    };
    gateways.into_iter().map(gateway_tool).collect()
}

/// The JSON that a full `tools/list` gives for `entry`.
pub(crate) fn describe(listing: &ToolListing, entry: &Entry) -> Value {
    json!(catalogue_tool(listing, entry))
}

fn catalogue_tool(listing: &ToolListing, entry: &Entry) -> Tool {
    let mut listed = tool(
        &entry.name,
        entry.tool.about(),
        entry.tool.schema().listed().clone(),
        entry.tool.is_open_world(),
    );
    if listing.is_graph_tool(entry) {
        listed.meta.get_or_insert_default().insert("ui".into(), json!({"resourceUri": APP_URI}));
    }
    listed
}

fn tool(name: &str, about: &About, schema: Arc<JsonObject>, is_open_world: bool) -> Tool {
    let annotations = ToolAnnotations::with_title(title(name))
        .read_only(about.effect == Effect::Read)
        .destructive(about.effect.is_destructive())
        .idempotent(about.idempotent)
        .open_world(is_open_world);
    Tool::new(name.to_owned(), about.description, schema).with_annotations(annotations)
}

/// A tool's title, such as "List channels" for `list_channels`.
fn title(name: &str) -> String {
    let mut title = name.replace('_', " ");
    if let Some(initial) = title.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    title
}
