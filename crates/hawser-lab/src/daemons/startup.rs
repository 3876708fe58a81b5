//! Bringing up the daemons that are `Starting`: bitcoin nodes, then Lightning nodes, then tapd.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroU16;
use std::sync::Arc;

use futures_util::future::join_all;
use hawser_core::{Call, ToolError, random};

use super::drivers::Bitcoind;
use super::launcher::process;
use super::{Fleet, Poller, assign_ports};
use crate::errors::Failure;
use crate::lab::NetworkTxn;
use crate::ports;
use hawser_nodes::spec::{
    Implementation, Key, Kind, LauncherKind, NetworkSpec, NodeSpec, Protocol, Status,
};

const START_SECONDS: u64 = 120;
const LOG_LINES: usize = 12;
const LONGEST_LOG_LINE: usize = 300;

fn starting(spec: &NetworkSpec, kind: Kind) -> impl Iterator<Item = &NodeSpec> {
    spec.of_kind(kind).filter(|node| node.status == Status::Starting)
}

/// Each ends as `Started` or `Error`.
pub(super) async fn start(fleet: &mut Fleet) -> Result<(), ToolError> {
    let daemons = fleet.deployment.spec.daemons().filter(|node| node.status == Status::Starting);
    let batch: BTreeSet<Key> = daemons.map(NodeSpec::key).collect();
    if batch.is_empty() {
        return Ok(());
    }
    for kind in [Kind::Bitcoin, Kind::Lightning, Kind::Tap] {
        fleet.refresh()?;
        let keys: Vec<_> = starting(&fleet.deployment.spec, kind).map(NodeSpec::key).collect();
        if !keys.is_empty()
            && let Err(error) = start_tier(fleet, kind, &keys).await
        {
            let cause = format!("{error} {}", error.recovery_hint);
            for key in keys {
                fleet.amend(fail(key, Status::Starting, cause.clone())).await?;
            }
        }
    }
    fleet.refresh()?;
    let nodes = || batch.iter().filter_map(|key| fleet.deployment.spec.with_key(*key));
    if let Err(error) = fleet.connect_all(&nodes().collect::<Vec<_>>()).await {
        tracing::warn!(network = fleet.deployment.id, "its nodes are not all connected: {error}");
    }
    let failed: Vec<_> = nodes().filter(|node| !node.is_running()).collect();
    let Some(first) = failed.first() else { return Ok(()) };
    let cause = first.daemon.as_ref().and_then(|daemon| daemon.error.as_deref());
    let cause = cause.unwrap_or_default();
    Err(ToolError::invalid_state(format!("{} did not start. {cause}", first.name))
        .hint("Remove the cause, then call start_node or start_network. Other nodes keep running.")
        .detail("failedNodes", failed.iter().map(|node| node.name.as_str()).collect::<Vec<_>>()))
}

async fn start_tier(fleet: &mut Fleet, kind: Kind, keys: &[Key]) -> Result<(), ToolError> {
    let (wanted, versions) = (keys.to_vec(), installed_versions(fleet, keys).await);
    let prepared = move |txn: &mut NetworkTxn<'_>| {
        wanted.into_iter().try_for_each(|key| prepare(txn, key, &versions))
    };
    fleet.network.clone().transact(Call::default(), prepared).await?;
    fleet.refresh()?;
    let nodes: Vec<_> = starting(&fleet.deployment.spec, kind).collect();
    if nodes.is_empty() {
        return Ok(());
    } else if kind == Kind::Lightning {
        fleet.freshen_chain().await?;
    }
    for node in nodes.iter().filter(|node| node.implementation == Implementation::Eclair) {
        Bitcoind::new(fleet.deployment.spec.backend_of(node)?)?
            .load_wallets(&fleet.deployment)
            .await?;
    }
    fleet.launcher.launch(&fleet.deployment, &nodes).await?;
    join_all(nodes.iter().map(|node| see_through(fleet, node)))
        .await
        .into_iter()
        .collect::<Result<(), _>>()?;
    fleet.refresh()?;
    if kind == Kind::Bitcoin && fleet.deployment.spec.default_miner().is_some() {
        // One that was away would otherwise mine a fork.
        fleet.await_chains().await.ok();
        fleet.chain(None)?.mine(1).await?;
        fleet.await_chains().await?;
    }
    Ok(())
}

/// A program may have been upgraded or removed since its node was made.
async fn installed_versions(
    fleet: &Fleet,
    keys: &[Key],
) -> HashMap<Implementation, Result<String, ToolError>> {
    let (spec, mut versions) = (&fleet.deployment.spec, HashMap::new());
    let nodes = keys.iter().filter_map(|key| spec.with_key(*key));
    let kinds: BTreeSet<_> = nodes.map(|node| node.implementation).collect();
    for kind in kinds.into_iter().filter(|_| spec.launcher == LauncherKind::Process) {
        versions.insert(kind, process::version(&fleet.deployment.programs, kind).await);
    }
    versions
}

/// Gives a daemon free ports and a way to its backend, or else the reason why it cannot start.
fn prepare(
    txn: &mut NetworkTxn<'_>,
    key: Key,
    versions: &HashMap<Implementation, Result<String, ToolError>>,
) -> Result<(), Failure> {
    let spec = &mut txn.state.spec;
    let Some(node) = spec.with_key(key).cloned() else { return Ok(()) };
    let backend = spec.backend_of(&node).ok().cloned();
    let obstacle = match (versions.get(&node.implementation), &backend) {
        (Some(Err(error)), _) => Some(format!("{error} {}", error.recovery_hint)),
        (_, Some(backend)) if !backend.is_running() => {
            Some(format!("Its backend {} is not running.", backend.name))
        }
        _ => None,
    };
    if let Some(cause) = obstacle {
        fail(key, Status::Starting, cause)(spec);
        return Ok(());
    }
    if let Some(Ok(version)) = versions.get(&node.implementation) {
        spec.update(&node.name, |it| {
            it.daemon.iter_mut().for_each(|it| it.version.clone_from(version))
        });
    }
    assign_ports(spec, key)?;
    backend.filter(|it| !it.is_daemon()).map_or(Ok(()), |backend| open_chain_port(txn, backend))
}

fn open_chain_port(txn: &mut NetworkTxn<'_>, mut backend: NodeSpec) -> Result<(), Failure> {
    let is_new =
        |port| txn.bound.iter().any(|it| it.local_addr().is_ok_and(|it| it.port() == port));
    let is_served = |port| is_new(port) || !txn.network.servers.blocked().contains(&port);
    if backend.port(Protocol::DaemonRpc).is_ok_and(is_served) {
        return Ok(());
    }
    let refused = |cause| ToolError::invalid_state(format!("No port can be opened: {cause}."));
    let socket = ports::bind(0).map_err(refused)?;
    let port = NonZeroU16::new(socket.local_addr().map_err(refused)?.port());
    txn.bound.push(socket);
    backend.ports.numbers.extend(port.map(|port| (Protocol::DaemonRpc, port)));
    if backend.ports.rpc_password.is_none() {
        backend.ports.rpc_password = Some(random::hex::<16>()?);
    }
    txn.state.spec.update(&backend.name, |node| node.ports = backend.ports);
    Ok(())
}

/// Follows a launched daemon until it is ready or has failed, and records which.
async fn see_through(fleet: &Fleet, node: &NodeSpec) -> Result<(), ToolError> {
    let (key, mut fleet) = (node.key(), fleet.clone());
    let outcome = tokio::select! {
        biased;
        Some(how) = fleet.launcher.crash(&fleet.deployment, node) => Err(format!("It ended ({how}).")),
        ready = await_readiness(&fleet, node) => ready,
    };
    let pubkey = match outcome {
        Ok(pubkey) => pubkey,
        Err(cause) => {
            let cause = with_log(&fleet, node, cause).await;
            fleet.launcher.stop(&fleet.deployment, &[node]).await.ok();
            return fleet.amend(fail(key, Status::Starting, cause)).await;
        }
    };
    let succeed = move |spec: &mut NetworkSpec| {
        let nodes = spec.nodes.iter_mut();
        for node in nodes.filter(|it| it.key() == key && it.status == Status::Starting) {
            node.status = Status::Started;
            node.daemon.iter_mut().for_each(|daemon| daemon.pubkey.clone_from(&pubkey));
        }
    };
    fleet.amend(succeed).await?;
    watch(fleet, node.clone());
    Ok(())
}

/// A Lightning node's public key comes with its readiness.
async fn await_readiness(fleet: &Fleet, node: &NodeSpec) -> Result<Option<String>, String> {
    let poller = Poller::seconds(START_SECONDS);
    loop {
        match fleet.probe(node).await {
            Ok(pubkey) => return Ok(pubkey),
            Err(_) if poller.tick().await => {}
            Err(error) => return Err(format!("It was not ready in {START_SECONDS} s: {error}")),
        }
    }
}

/// Marks a running daemon that ends unasked.
fn watch(fleet: Fleet, node: NodeSpec) {
    let (network, Fleet { launcher, deployment, .. }) = (Arc::downgrade(&fleet.network), fleet);
    tokio::spawn(async move {
        let how = launcher.crash(&deployment, &node).await?;
        let mut fleet = Fleet::new(network.upgrade()?, Call::default()).ok()?;
        let cause = with_log(&fleet, &node, format!("It ended ({how}).")).await;
        fleet.amend(fail(node.key(), Status::Started, cause)).await.ok()
    });
}

async fn with_log(fleet: &Fleet, node: &NodeSpec, cause: String) -> String {
    let log = fleet.launcher.log(&fleet.deployment, node, LOG_LINES).await;
    let lines = log.iter().map(|line| format!("\n{line:.LONGEST_LOG_LINE$}"));
    if log.is_empty() {
        cause
    } else {
        format!("{cause} Its log ends:{}", String::from_iter(lines))
    }
}

/// Puts a daemon in `Error`, unless a tool has moved it on from the status `expected`.
fn fail(key: Key, expected: Status, cause: String) -> impl FnOnce(&mut NetworkSpec) {
    move |spec| {
        let node = spec.nodes.iter_mut().find(|it| it.key() == key && it.status == expected);
        if let Some(NodeSpec { status, daemon: Some(daemon), .. }) = node {
            (*status, daemon.error) = (Status::Error, Some(cause));
        }
    }
}
