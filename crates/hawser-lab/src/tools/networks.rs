//! Making, listing, starting, stopping and deleting networks.

use hawser_core::{About, Effect, Id, Listens, NoArguments, Reach, ToolError};
use hawser_nodes::launcher::{NodeRequest, resolve_nodes};
use hawser_nodes::limits;
use hawser_nodes::spec::{Implementation, LauncherKind, NetworkSpec, NodeSpec, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::{InNetwork, LabHandle, LabReader, Urgent};
use super::results::{Success, WithNetwork, omitted, success};
use super::{NETWORK, Tools};
use crate::blocking::blocking;
use crate::errors::cancelled;
use crate::executor::{NetworkHandle, execute};
use crate::network::State;
use crate::network::footprint;
use crate::network::view::{NODES_PER_PAGE, NetworkView, page_weight};
use crate::operations::supervisor::{reconfigure, reconfigure_under};
use crate::progress::ProgressTracker;

pub(super) fn register(tools: &mut Tools) {
    tools.add(LIST_NETWORKS, list_networks);
    tools.add(CREATE_NETWORK, create_network);
    tools.add(START_NETWORK, start_network);
    tools.add(STOP_NETWORK, stop_network);
    tools.add(DELETE_NETWORK, delete_network);
    tools.add(RENAME_NETWORK, rename_network);
}

const LIST_NETWORKS: About = About {
    name: "list_networks",
    toolset: NETWORK,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the lab's networks with their ids, statuses and nodes.",
};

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

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NetworkList {
    networks: Vec<NetworkView>,
    /// How to get the rest.
    omitted: Option<String>,
}

async fn list_networks(
    LabReader(lab): LabReader,
    input: ListNetworks,
) -> Result<NetworkList, ToolError> {
    // Ids start at 1, and some clients send 0 for a number that they leave unset.
    let all = match input.network_id.filter(|id| *id > 0) {
        Some(id) => vec![lab.network(id)?],
        None => lab.all(),
    };
    let offset = input.offset.unwrap_or(0);
    let mut networks = Vec::new();
    let mut weight = 0;
    for network in all.iter().skip(offset) {
        weight += 1 + network.peek(|spec| spec.nodes.iter().map(page_weight).sum()).unwrap_or(0);
        if weight > NODES_PER_PAGE && !networks.is_empty() {
            break;
        }
        networks.push(network.view(input.node_offset.unwrap_or(0)));
    }
    let omitted = omitted(all.len(), offset.saturating_add(networks.len()), "network");
    Ok(NetworkList { networks, omitted })
}

const CREATE_NETWORK: About = About {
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
    /// The same seed gives built-in nodes the same keys and addresses.
    seed: Option<u64>,
    /// False connects a daemon only to its channels' peers.
    connect_daemons: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct NodeGroup {
    /// The kind of node.
    implementation: Implementation,
    /// Default: the latest that can run. `installed` gives a real bitcoind.
    version: Option<Id>,
    /// How many. Default: 1.
    #[schemars(range(min = 1))]
    count: Option<u32>,
}

impl CreateNetwork {
    /// The nodes in the order in which they are added and named, whatever order they came in.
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

async fn create_network(
    LabHandle { lab, call }: LabHandle,
    input: CreateNetwork,
) -> Result<Success<WithNetwork>, ToolError> {
    let mut spec = NetworkSpec::new(&input.name, input.description.as_deref().unwrap_or_default())?;
    let (launcher, nodes) =
        resolve_nodes(&lab.programs, input.launcher, &input.requests()?).await?;
    spec.launcher = launcher;
    spec.connects_all_daemons = input.connect_daemons != Some(false);
    let seed = input.seed;
    let caveat = match seed.is_some() && nodes.iter().any(|node| node.daemon.is_some()) {
        true => " The seed does not apply to its daemons, which draw their own keys.",
        false if nodes.is_empty() => " It has no nodes: add a bitcoind and others with add_node.",
        false => "",
    };
    let created = blocking(move || {
        let mut state = State::new(spec, seed);
        footprint::check_fits(nodes.len(), 0)?;
        for node in nodes {
            state.list_node(node)?;
        }
        state.create_listed_nodes(&ProgressTracker::new(call))?;
        lab.add(state.spec.clone(), state.drain_first_records())
    });
    let network = created.await?;
    let message = format!("Created network {}. It is stopped.{caveat}", network.id);
    Ok(success(message, WithNetwork { network: network.view(0) }))
}

const START_NETWORK: About = About {
    name: "start_network",
    toolset: NETWORK,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Starts every stopped node and mines one block. On return the nodes are ready \
        and their channels active.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StartNetwork {
    /// Daemons listen on every interface until it stops.
    #[serde(default)]
    expose_ports: Listens<bool>,
}

async fn start_network(
    network: NetworkHandle,
    input: StartNetwork,
) -> Result<Success<WithNetwork>, ToolError> {
    let started = reconfigure(&network, move |txn| {
        let spec = txn.state.spec_mut();
        let was_running = spec.nodes.iter().all(NodeSpec::is_running);
        if *input.expose_ports {
            spec.expose();
        }
        spec.set_status(Status::Started);
        txn.state.apply_spec()?;
        // For a bitcoind that is a daemon, the supervisor mines this block.
        if !was_running && txn.state.spec.has_built_in_chain() {
            txn.state.engine.mine(&txn.state.spec.miner(None)?.name, 1)?;
        }
        Ok(())
    });
    started.await?;
    let message = format!("Network {} is running.", network.id());
    Ok(success(message, WithNetwork { network: network.view() }))
}

const STOP_NETWORK: About = About {
    name: "stop_network",
    toolset: NETWORK,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Stops every node of a network and turns auto-mining off. Its chain, \
        wallets and channels are kept.",
};

async fn stop_network(
    Urgent { network, call }: Urgent,
    _: NoArguments,
) -> Result<Success<WithNetwork>, ToolError> {
    if call.is_cancelled() {
        return Err(cancelled());
    }
    // A start that this ends leaves its daemons for it to stop, so it is seen through.
    execute(network, call.uncancellable(), |network| async move {
        let guard = network.saved().lifecycle.preempt_start().await;
        let stopped = reconfigure_under(&network, &guard, |txn| {
            txn.state.spec_mut().set_status(Status::Stopped);
            txn.state.apply_spec()
        });
        stopped.await?;
        let message = format!("Network {} is stopped.", network.id());
        Ok(success(message, WithNetwork { network: network.view() }))
    })
    .await
}

const DELETE_NETWORK: About = About {
    name: "delete_network",
    toolset: NETWORK,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Deletes a network, running or not, with its chain, keys and channels. This \
        cannot be undone.",
};

async fn delete_network(
    LabHandle { lab, call }: LabHandle,
    input: InNetwork,
) -> Result<Success<WithNetwork>, ToolError> {
    let network = lab.network(input.network_id)?;
    lab.delete(network.clone(), &call).await?;
    let message = format!("Deleted network {}.", network.id);
    Ok(success(message, WithNetwork { network: network.view(0) }))
}

const RENAME_NETWORK: About = About {
    name: "rename_network",
    toolset: NETWORK,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Changes a network's name and, if one is given, its description.",
};

#[derive(Deserialize, JsonSchema)]
struct RenameNetwork {
    /// The new label.
    name: Id,
    /// The new description. Default: unchanged.
    description: Option<String>,
}

async fn rename_network(
    network: NetworkHandle,
    input: RenameNetwork,
) -> Result<Success<WithNetwork>, ToolError> {
    let description = input.description.unwrap_or_else(|| network.spec().description.clone());
    let labels = NetworkSpec::new(&input.name, &description)?;
    let renamed = network.edit_spec(|spec| {
        spec.name = labels.name;
        spec.description = labels.description;
    });
    renamed.await?;
    let message = format!("Renamed network {}.", network.id());
    Ok(success(message, WithNetwork { network: network.view() }))
}
