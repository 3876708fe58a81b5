//! Making, listing, starting, stopping and deleting networks.

use std::sync::Arc;

use hawser_core::{About, Call, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{InNetwork, LabTool, NETWORK, NetworkTool, Registry, count, success};
use crate::Lab;
use crate::daemons::{NodeRequest, resolve_nodes};
use crate::errors::Failure;
use crate::lab::{NetworkTxn, ProgressTracker, State, blocking};
use crate::view::NODES_PER_PAGE;
use hawser_nodes::limits;
use hawser_nodes::spec::{Implementation, LauncherKind, NetworkSpec, NodeSpec, Status};

pub(super) fn register(tools: &mut Registry) {
    tools.on_lab::<ListNetworks>();
    tools.on_lab::<CreateNetwork>();
    tools.on_network::<StartNetwork>();
    tools.on_network::<StopNetwork>();
    tools.on_lab::<InNetwork<DeleteNetwork>>();
    tools.on_network::<RenameNetwork>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListNetworks {
    /// List only this network.
    network_id: Option<u32>,
    /// How many networks to skip.
    offset: Option<usize>,
    /// How many of each network's nodes to skip.
    node_offset: Option<usize>,
}

impl LabTool for ListNetworks {
    const ABOUT: About = About {
        name: "list_networks",
        toolset: NETWORK,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Lists the lab's networks with their ids, statuses and nodes.",
    };

    async fn run(self, lab: Arc<Lab>, _: Call) -> Result<Value, ToolError> {
        // Ids start at 1, and some clients send 0 for a number that they leave unset.
        let all = match self.network_id.filter(|id| *id > 0) {
            Some(id) => vec![lab.network(id)?],
            None => lab.all(),
        };
        let offset = self.offset.unwrap_or(0);
        let (mut page, mut weight) = (Vec::new(), 0);
        for network in all.iter().skip(offset) {
            weight += 1 + network.peek(|spec| spec.nodes.len()).unwrap_or(0);
            if weight > NODES_PER_PAGE && !page.is_empty() {
                break;
            }
            page.push(network.view(self.node_offset.unwrap_or(0)));
        }
        let next = offset.saturating_add(page.len());
        let omitted = (next < all.len()).then(|| {
            format!("{}: call again with offset {next}.", count(all.len() - next, "more network"))
        });
        Ok(json!({"networks": page, "omitted": omitted}))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CreateNetwork {
    /// A label, which need not be unique.
    name: Id,
    /// A note on what it is for.
    description: Option<String>,
    /// Default: two ldk and one bitcoind.
    nodes: Option<Vec<NodeGroup>>,
    /// What runs its daemons. Default: process if they are installed.
    launcher: Option<LauncherKind>,
}

#[derive(Deserialize, JsonSchema)]
struct NodeGroup {
    /// The kind of node.
    implementation: Implementation,
    /// Default: the latest that can run.
    version: Option<Id>,
    /// How many. Default: 1.
    #[schemars(range(min = 1))]
    count: Option<u32>,
}

impl CreateNetwork {
    /// In the order in which they are added and named, whatever order they were asked for in.
    fn requests(&self) -> Result<Vec<NodeRequest>, ToolError> {
        let Some(groups) = &self.nodes else {
            let is_docker = self.launcher == Some(LauncherKind::Docker);
            let lightning = if is_docker { Implementation::Lnd } else { Implementation::Ldk };
            let usual = [Implementation::Bitcoind, lightning, lightning];
            return Ok(usual.map(|it| NodeRequest::new(it, None)).into());
        };
        let size = |group: &NodeGroup| group.count.unwrap_or(1);
        limits::NODES.check(groups.iter().map(|group| u64::from(size(group))).sum::<u64>())?;
        let mut ranked = Vec::new();
        for group in groups {
            let request = NodeRequest::new(group.implementation, group.version.as_deref());
            ranked.extend((0..size(group)).map(|round| (request.rank(round), request.clone())));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(ranked.into_iter().map(|(_, request)| request).collect())
    }
}

impl LabTool for CreateNetwork {
    const ABOUT: About = About {
        name: "create_network",
        toolset: NETWORK,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Creates a regtest network, stopped. `ldk` (a real Lightning node) and \
            `bitcoind` (a wallet on the built-in chain, one at least) need nothing installed. The \
            rest are daemons, which need their programs or Docker. Example nodes: \
            [{\"implementation\":\"ldk\",\"count\":3},{\"implementation\":\"bitcoind\"}].",
    };

    async fn run(self, lab: Arc<Lab>, call: Call) -> Result<Value, ToolError> {
        let mut spec =
            NetworkSpec::new(&self.name, self.description.as_deref().unwrap_or_default())?;
        let (launcher, wanted) =
            resolve_nodes(&lab.programs, self.launcher, &self.requests()?).await?;
        spec.launcher = launcher;
        let network = blocking(move || {
            let (mut state, mut tracker) = (State::new(spec), ProgressTracker::new(call));
            tracker.add_steps(wanted.len() as u64);
            for new_node in wanted {
                state.add_node(new_node)?;
                tracker.advance(1, "Creating nodes")?;
            }
            lab.add(state.spec.clone(), state.take_changes())
        });
        let network = network.await?;
        let message = format!("Created network {}. It is stopped.", network.id);
        Ok(success(message, json!({"network": network.view(0)})))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StartNetwork {
    /// Daemons listen on every interface until it stops.
    #[serde(default)]
    expose_ports: bool,
}

impl NetworkTool for StartNetwork {
    const ABOUT: About = About {
        name: "start_network",
        toolset: NETWORK,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Starts every stopped node and mines one block. On return the nodes are ready \
            and their channels active.",
    };
    const ONLY_ARRANGES: bool = true;

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let state = &mut *txn.state;
        let was_running = state.spec.nodes.iter().all(NodeSpec::is_running);
        if self.expose_ports && !std::mem::replace(&mut state.spec.is_exposed, true) {
            state.spec.nodes.iter_mut().for_each(NodeSpec::relaunch);
        }
        state.spec.set_status(Status::Started);
        state.align()?;
        // The supervisor mines this block for a bitcoind that is a daemon.
        if !was_running && state.spec.launcher == LauncherKind::Process {
            state.mine(&state.miner(None)?, 1, &mut txn.tracker)?;
        }
        let message = format!("Network {} is running.", txn.network.id);
        Ok(success(message, json!({"network": txn.view()})))
    }
}

#[derive(Deserialize, JsonSchema)]
struct StopNetwork {}

impl NetworkTool for StopNetwork {
    const ABOUT: About = About {
        name: "stop_network",
        toolset: NETWORK,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Stops every node of a network and turns auto-mining off. Its chain, \
            wallets and channels are kept.",
    };
    const ONLY_ARRANGES: bool = true;
    const STOPS_ALL: bool = true;

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        txn.state.spec.set_status(Status::Stopped);
        txn.state.align()?;
        let message = format!("Network {} is stopped.", txn.network.id);
        Ok(success(message, json!({"network": txn.view()})))
    }
}

#[derive(Deserialize, JsonSchema)]
struct DeleteNetwork {}

impl LabTool for InNetwork<DeleteNetwork> {
    const ABOUT: About = About {
        name: "delete_network",
        toolset: NETWORK,
        effect: Effect::Destructive,
        // The next network to be created may get the same id.
        reach: Reach::NONE,
        idempotent: false,
        description: "Deletes a network, running or not, with its chain, keys and channels. This \
            cannot be undone.",
    };

    async fn run(self, lab: Arc<Lab>, call: Call) -> Result<Value, ToolError> {
        let network = lab.network(self.network_id)?;
        lab.delete(network.clone(), &call).await?;
        Ok(success(format!("Deleted network {}.", network.id), json!({"network": network.view(0)})))
    }
}

#[derive(Deserialize, JsonSchema)]
struct RenameNetwork {
    /// The new label.
    name: Id,
    /// The new description. Default: unchanged.
    description: Option<String>,
}

impl NetworkTool for RenameNetwork {
    const ABOUT: About = About {
        name: "rename_network",
        toolset: NETWORK,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Changes a network's name and, if one is given, its description.",
    };
    const ONLY_ARRANGES: bool = true;

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let spec = &mut txn.state.spec;
        spec.name = self.name.to_string();
        if let Some(description) = self.description {
            spec.description = description;
        }
        spec.check_labels()?;
        let message = format!("Renamed network {}.", txn.network.id);
        Ok(success(message, json!({"network": txn.view()})))
    }
}
