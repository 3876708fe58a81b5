//! Saving a network's state, going back to it, and branching from it.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::{InNetwork, LabHandle, UrgentReader};
use super::results::{Nothing, Page, Success, WithNetwork, page, success};
use super::{SNAPSHOTS, Tools};
use crate::executor::NetworkHandle;
use crate::operations::{copies, supervisor};

const SNAPSHOTS_PER_PAGE: usize = 200;

pub(super) fn register(tools: &mut Tools) {
    tools.add(SAVE_SNAPSHOT, save_snapshot);
    tools.add(LIST_SNAPSHOTS, list_snapshots);
    tools.add(RESTORE_SNAPSHOT, restore_snapshot);
    tools.add(DELETE_SNAPSHOT, delete_snapshot);
    tools.add(FORK_NETWORK, fork_network);
}

const SAVE_SNAPSHOT: About = About {
    name: "save_snapshot",
    toolset: SNAPSHOTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Saves a network's whole state under a name. Its daemons, if any, restart.",
};

#[derive(Deserialize, JsonSchema)]
struct SaveSnapshot {
    /// An unused name of letters, digits, _ and -.
    snapshot: Id,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SavedSnapshot {
    snapshot: Id,
}

async fn save_snapshot(
    network: NetworkHandle,
    SaveSnapshot { snapshot }: SaveSnapshot,
) -> Result<Success<SavedSnapshot>, ToolError> {
    let height = copies::save_snapshot(&network, &snapshot).await?;
    let at = height.map(|height| format!(" at height {height}")).unwrap_or_default();
    Ok(success(format!("Saved '{snapshot}'{at}."), SavedSnapshot { snapshot }))
}

const LIST_SNAPSHOTS: About = About {
    name: "list_snapshots",
    toolset: SNAPSHOTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists a network's snapshots, oldest first.",
};

#[derive(Deserialize, JsonSchema)]
struct ListSnapshots {
    /// How many snapshots to skip.
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SnapshotList {
    snapshots: Vec<Snapshot>,
    /// How to get the rest.
    omitted: Option<String>,
}

/// A saved state of a network.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Snapshot {
    /// Its name.
    snapshot: String,
    /// In Unix seconds.
    saved_at: u64,
    /// The chain's height in it, where that is known.
    height: Option<u32>,
}

async fn list_snapshots(
    UrgentReader { network, .. }: UrgentReader,
    input: ListSnapshots,
) -> Result<SnapshotList, ToolError> {
    let Page { items, omitted } =
        page(network.snapshots(), input.offset, SNAPSHOTS_PER_PAGE, "snapshot");
    let snapshots = items.into_iter().map(|(snapshot, saved_at)| {
        let height = network.snapshot_height(&snapshot);
        Snapshot { snapshot, saved_at, height }
    });
    Ok(SnapshotList { snapshots: snapshots.collect(), omitted })
}

const RESTORE_SNAPSHOT: About = About {
    name: "restore_snapshot",
    toolset: SNAPSHOTS,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Puts a network back as it was in a snapshot, with the same nodes running. \
        Everything since is lost, except its snapshots.",
};

#[derive(Deserialize, JsonSchema)]
struct RestoreSnapshot {
    /// Its name.
    snapshot: Id,
}

async fn restore_snapshot(
    network: NetworkHandle,
    RestoreSnapshot { snapshot }: RestoreSnapshot,
) -> Result<Success<WithNetwork>, ToolError> {
    network.progress().add_steps(1);
    copies::restore_snapshot(&network, &snapshot).await?;
    network.progress().report(1, "Restoring");
    Ok(success(format!("Restored '{snapshot}'."), WithNetwork { network: network.view() }))
}

const DELETE_SNAPSHOT: About = About {
    name: "delete_snapshot",
    toolset: SNAPSHOTS,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Deletes one snapshot. The network stays as it is.",
};

#[derive(Deserialize, JsonSchema)]
struct DeleteSnapshot {
    /// Its name.
    snapshot: Id,
}

async fn delete_snapshot(
    network: NetworkHandle,
    DeleteSnapshot { snapshot }: DeleteSnapshot,
) -> Result<Success, ToolError> {
    let message = format!("Deleted '{snapshot}'.");
    // A restore may still be reading it.
    let _guard = supervisor::lock_lifecycle(&network).await?;
    network.step(move |txn| Ok(txn.network.delete_snapshot(&snapshot)?)).await?;
    Ok(success(message, Nothing {}))
}

const FORK_NETWORK: About = About {
    name: "fork_network",
    toolset: SNAPSHOTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Copies a network under a new id, with the same nodes running. The two then \
        go their own ways.",
};

#[derive(Deserialize, JsonSchema)]
struct ForkNetwork {
    #[serde(flatten)]
    original: InNetwork,
    /// The copy's label. Default: the original's.
    name: Option<Id>,
    /// Copy this snapshot instead of the present state.
    snapshot: Option<Id>,
}

async fn fork_network(
    LabHandle { lab, call }: LabHandle,
    ForkNetwork { original, name, snapshot }: ForkNetwork,
) -> Result<Success<WithNetwork>, ToolError> {
    let text = |id: Option<Id>| id.map(|it| it.to_string());
    let copy = lab.fork(original.network_id, text(name), text(snapshot), call).await?;
    Ok(success(format!("Forked as network {}.", copy.id), WithNetwork { network: copy.view(0) }))
}
