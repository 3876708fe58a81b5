//! The 48 tools of Polar 4.0. Their arguments are checked here and then passed on as JSON, so
//! they are data, in `tools.json`, and not types.
//!
//! The schemas there use the argument check's marks: `format` (`id`, `path`, `amount`, `uint32`,
//! `uint64`) and `x-reach`. The listing leaves the marks out, and adds `client_request_id` to
//! each write.

use std::sync::LazyLock;

use hawser_core::{About, Effect, JsonObject, Reach, Schema};
use serde::Deserialize;

use crate::context::{Reader, Registry, Writer};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct KnownTool {
    name: String,
    toolset: String,
    effect: Effect,
    reach: Reach,
    idempotent: bool,
    description: String,
    input_schema: JsonObject,
}

#[expect(
    clippy::expect_used,
    reason = "the file is compiled in, and every test of the crate reads it"
)]
static TOOLS: LazyLock<Vec<KnownTool>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("tools.json")).expect("tools.json is a list of tools")
});

pub(crate) fn register(registry: &mut Registry) {
    for tool in TOOLS.iter() {
        let about = About {
            name: &tool.name,
            toolset: &tool.toolset,
            effect: tool.effect,
            reach: tool.reach,
            idempotent: tool.idempotent,
            description: &tool.description,
        };
        let schema = || Schema::from_derived(tool.input_schema.clone());
        match tool.effect {
            Effect::Read => registry.add_with_schema(about, schema, Reader::forward),
            _ => registry.add_with_schema(about, schema, Writer::forward),
        }
    }
}

/// The names of the tools, in listing order.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|tool| tool.name.as_str())
}
