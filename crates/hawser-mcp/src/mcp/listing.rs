//! A tool as clients see it listed.

use hawser_core::{Effect, Entry};
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

pub(super) fn tool(entry: &Entry) -> Tool {
    let about = entry.tool.about();
    let annotations = ToolAnnotations::with_title(title(&entry.name))
        .read_only(about.effect == Effect::Read)
        .destructive(about.effect.is_destructive())
        .idempotent(about.idempotent)
        .open_world(entry.tool.is_open_world());
    Tool::new(entry.name.clone(), about.description, entry.tool.schema().listed().clone())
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
