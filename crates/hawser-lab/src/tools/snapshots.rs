//! Saving a network's state, going back to it, and branching from it.

use std::sync::Arc;

use hawser_core::{About, Call, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::outside::refuse_outside_channels;
use super::{InNetwork, LabTool, NetworkTool, Registry, SNAPSHOTS, page, success};
use crate::Lab;
use crate::errors::Failure;
use crate::lab::NetworkTxn;

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<SaveSnapshot>();
    tools.on_lab::<InNetwork<ListSnapshots>>();
    tools.on_network::<RestoreSnapshot>();
    tools.on_network::<DeleteSnapshot>();
    tools.on_lab::<InNetwork<ForkNetwork>>();
}

#[derive(Deserialize, JsonSchema)]
struct SaveSnapshot {
    /// An unused name of letters, digits, _ and -.
    snapshot: Id,
}

impl NetworkTool for SaveSnapshot {
    const ABOUT: About = About {
        name: "save_snapshot",
        toolset: SNAPSHOTS,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Saves a network's whole state under a name, without stopping it.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        refuse_outside_channels(txn.state)?;
        txn.network.save_snapshot(&self.snapshot, txn.committed_records()?)?;
        let height = txn.state.engine.chain_info().height;
        Ok(success(
            format!("Saved '{}' at height {height}.", self.snapshot),
            json!({"snapshot": self.snapshot}),
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
struct ListSnapshots {
    /// How many snapshots to skip.
    offset: Option<usize>,
}

impl LabTool for InNetwork<ListSnapshots> {
    const ABOUT: About = About {
        name: "list_snapshots",
        toolset: SNAPSHOTS,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Lists a network's snapshots, oldest first.",
    };

    async fn run(self, lab: Arc<Lab>, _: Call) -> Result<Value, ToolError> {
        let snapshots = lab.network(self.network_id)?.snapshots();
        let (shown, omitted) = page(&snapshots, self.rest.offset, 200, "snapshot");
        let shown: Value =
            shown.iter().map(|(name, time)| json!({"snapshot": name, "savedAt": time})).collect();
        Ok(json!({"snapshots": shown, "omitted": omitted}))
    }
}

#[derive(Deserialize, JsonSchema)]
struct RestoreSnapshot {
    /// Its name.
    snapshot: Id,
}

impl NetworkTool for RestoreSnapshot {
    const ABOUT: About = About {
        name: "restore_snapshot",
        toolset: SNAPSHOTS,
        effect: Effect::Destructive,
        reach: Reach::NONE,
        idempotent: true,
        description: "Puts a network back as it was in a snapshot, with the same nodes running. \
            Everything since is lost, except its snapshots.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        refuse_outside_channels(txn.state)?;
        txn.state.replace_with(txn.network.read_snapshot(&self.snapshot)?)?;
        Ok(success(format!("Restored '{}'.", self.snapshot), json!({"network": txn.view()})))
    }
}

#[derive(Deserialize, JsonSchema)]
struct DeleteSnapshot {
    /// Its name.
    snapshot: Id,
}

impl NetworkTool for DeleteSnapshot {
    const ABOUT: About = About {
        name: "delete_snapshot",
        toolset: SNAPSHOTS,
        effect: Effect::Destructive,
        reach: Reach::NONE,
        idempotent: true,
        description: "Deletes one snapshot. The network stays as it is.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        txn.network.delete_snapshot(&self.snapshot)?;
        Ok(success(format!("Deleted '{}'.", self.snapshot), json!({})))
    }
}

#[derive(Deserialize, JsonSchema)]
struct ForkNetwork {
    /// The copy's label. Default: the original's.
    name: Option<Id>,
    /// Copy this snapshot instead of the present state.
    snapshot: Option<Id>,
}

impl LabTool for InNetwork<ForkNetwork> {
    const ABOUT: About = About {
        name: "fork_network",
        toolset: SNAPSHOTS,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Copies a network under a new id, with the same nodes running. The two then \
            go their own ways.",
    };

    async fn run(self, lab: Arc<Lab>, call: Call) -> Result<Value, ToolError> {
        let (original, ForkNetwork { name, snapshot }) = (lab.network(self.network_id)?, self.rest);
        let copy = original.transact(call, move |txn| {
            refuse_outside_channels(txn.state)?;
            let records = match snapshot {
                Some(snapshot) => txn.network.read_snapshot(&snapshot)?,
                None => txn.committed_records()?,
            };
            Ok(lab.add_copy(records, |spec| {
                name.into_iter().for_each(|name| spec.name = name.to_string());
            })?)
        });
        let copy = copy.await?;
        Ok(success(format!("Forked as network {}.", copy.id), json!({"network": copy.view(0)})))
    }
}
