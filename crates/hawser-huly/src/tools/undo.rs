//! Taking a write back.

use hawser_core::journal::Outcome;
use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::issues::links;
use super::tracker::labels;
use super::{Registry, toolset};
use crate::model::{Doc, class};
use crate::write::{Step, Writer};
use crate::{Result, undo};

pub(crate) fn register(registry: &mut Registry) {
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
    for doc in &report.copied {
        match doc.class() {
            class::LABEL => update_uses(&writer, doc).await?,
            _ => links::update_ancestors(&writer, doc).await?,
        }
    }
    Ok(report.shown(&write.tool))
}

/// Gives every use of `label` its present title and colour, the uses made since the write too.
async fn update_uses(writer: &Writer, label: &Doc) -> Result<()> {
    let label = writer.require("label", label.id(), labels::all()).await?;
    let copy = json!({"title": label.get("title"), "color": label.get("color")});
    let mut uses = labels::uses(writer, &label).await?;
    uses.retain(|it| ["title", "color"].iter().any(|field| it.get(field) != label.get(field)));
    writer
        .apply_all(uses.iter().map(|it| Step::update(it, copy.clone()).bookkeeping()).collect())
        .await
}
