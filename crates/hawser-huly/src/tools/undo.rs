//! Taking a write back.

use hawser_core::journal::Outcome;
use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Registry, links, toolset};
use crate::write::Writer;
use crate::{Result, undo};

pub(super) fn register(registry: &mut Registry) {
    registry.add(UNDO, undo);
}

#[derive(Deserialize, JsonSchema)]
struct Undo {
    /// From the `Undo:` line of the write's result
    id: Id,
}

const UNDO: About = About {
    name: "undo",
    toolset: toolset::WORKSPACES,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Takes back one of your writes: restores what it replaced, and deletes for good \
        what it created. Leaves alone what anyone has changed since, and says so.",
};

async fn undo(writer: Writer, input: Undo) -> Result<String> {
    let id = input.id.trim_start_matches("Undo:").trim();
    let write = writer.undo_log().write(id).await?.ok_or_else(|| {
        let message = format!(
            "This account made no write with the id '{}' in {} from this Hawser.",
            suggest::excerpt(id),
            writer.slug()
        );
        ToolError::new(ErrorCode::NotFound, message)
            .hint("Check the workspace. The user can list the writes with `hawser log`.")
    })?;
    if matches!(write.outcome, Outcome::Checking | Outcome::Sending) {
        return Err(ToolError::new(ErrorCode::Unavailable, "That write is still under way."));
    }
    let changes = writer.undo_log().steps(id).await?.concat();
    if changes.is_empty() {
        return Err(ToolError::invalid_state(format!(
            "The journal holds no change by that call of {}. It changed nothing, or was made by a \
             Hawser that did not record old values.",
            write.tool
        ))
        .hint("Tell the user."));
    }
    let report = undo::run(&writer, changes).await?;
    for issue in &report.changed_ancestors {
        links::update_ancestors(&writer, issue).await?;
    }
    Ok(report.shown(&write.tool))
}
