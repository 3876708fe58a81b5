//! Bringing up the daemons that are `Starting`: bitcoin nodes, then Lightning nodes, then tapd.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use hawser_core::{Call, ToolError};
use hawser_nodes::drivers::{Bitcoind, CoreLightning, Litd, Tapd};
use hawser_nodes::launcher::{assign_ports, process};
use hawser_nodes::spec::{
    Daemon, Implementation, Key, Kind, LauncherKind, NetworkSpec, NodeSpec, Status,
};

use super::{blocks, peers, ports};
use crate::errors::StepError;
use crate::executor::NetworkHandle;
use crate::network::NetworkTxn;

const START_TIMEOUT: Duration = Duration::from_secs(120);
/// How much of its log the error of a daemon that failed ends with.
const LOG_LINES: usize = 12;
const LONGEST_LOG_LINE: usize = 300;

/// The installed version of each program, or why it cannot be used.
type Versions = HashMap<Implementation, Result<String, ToolError>>;

/// What the lab learns of a daemon as it becomes ready.
enum Ready {
    Bitcoin { wallet: String },
    Lightning { pubkey: String },
    Tap,
}

impl Ready {
    fn record_in(self, daemon: &mut Daemon) {
        match self {
            Self::Bitcoin { wallet } => daemon.wallet = wallet,
            Self::Lightning { pubkey } => daemon.pubkey = Some(pubkey),
            Self::Tap => {}
        }
    }
}

fn starting(spec: &NetworkSpec, kind: Kind) -> impl Iterator<Item = &NodeSpec> {
    spec.of_kind(kind).filter(|node| node.status == Status::Starting)
}

/// Launches every daemon that is `Starting`. Each ends as `Started` or `Error`.
pub(super) async fn start(network: &NetworkHandle) -> Result<(), ToolError> {
    let spec = network.spec();
    let daemons = spec.daemons().filter(|node| node.status == Status::Starting);
    let batch: BTreeSet<Key> = daemons.map(NodeSpec::key).collect();
    if batch.is_empty() {
        return Ok(());
    }
    for kind in [Kind::Bitcoin, Kind::Lightning, Kind::Tap] {
        let keys: Vec<_> = starting(&network.spec(), kind).map(NodeSpec::key).collect();
        if !keys.is_empty()
            && let Err(error) = start_tier(network, kind, &keys).await
        {
            let cause = format!("{error} {}", error.recovery_hint);
            for key in keys {
                network.edit_spec(fail(key, Status::Starting, cause.clone())).await?;
            }
        }
    }
    let spec = network.spec();
    let nodes: Vec<_> = batch.iter().filter_map(|key| spec.with_key(*key)).collect();
    if let Err(error) = peers::connect_started(network, &nodes).await {
        tracing::warn!(network = network.id(), "its nodes are not all connected: {error}");
    }
    let failed: Vec<_> = nodes.iter().filter(|node| !node.is_running()).collect();
    let Some(first) = failed.first() else { return Ok(()) };
    let cause = first.daemon.as_ref().and_then(|daemon| daemon.error.as_deref());
    let cause = cause.unwrap_or_default();
    Err(ToolError::invalid_state(format!("{} did not start. {cause}", first.name))
        .hint("Remove the cause, then call start_node or start_network. Other nodes keep running.")
        .detail("failedNodes", failed.iter().map(|node| node.name.as_str()).collect::<Vec<_>>()))
}

async fn start_tier(network: &NetworkHandle, kind: Kind, keys: &[Key]) -> Result<(), ToolError> {
    let versions = installed_versions(network, keys).await;
    let keys = keys.to_vec();
    network
        .step(move |txn| keys.into_iter().try_for_each(|it| prepare(txn, it, &versions)))
        .await?;
    let deployment = network.deployment();
    let nodes: Vec<_> = starting(&deployment.spec, kind).collect();
    if nodes.is_empty() {
        return Ok(());
    } else if kind == Kind::Lightning {
        blocks::freshen_tip(network).await?;
    }
    for node in &nodes {
        if node.implementation == Implementation::Eclair {
            Bitcoind::new(deployment.spec.backend_of(node)?)?
                .load_eclair_wallets(&deployment)
                .await?;
        }
    }
    network.launcher().launch(&deployment, &nodes).await?;
    let starts: Vec<_> = nodes.iter().map(|node| follow_start(network, node)).collect();
    join_all(starts).await.into_iter().collect::<Result<(), _>>()?;
    if kind == Kind::Bitcoin && network.spec().default_miner().is_some() {
        // One that was away would otherwise mine a fork.
        blocks::await_bitcoinds(network).await.ok();
        network.chain(None)?.mine(1).await?;
        blocks::await_bitcoinds(network).await?;
    }
    Ok(())
}

/// Asks for the versions afresh, since a program may have been upgraded or removed since its node
/// was made.
async fn installed_versions(network: &NetworkHandle, keys: &[Key]) -> Versions {
    let spec = network.spec();
    let mut versions = HashMap::new();
    if spec.launcher == LauncherKind::Process {
        let nodes = keys.iter().filter_map(|key| spec.with_key(*key));
        let implementations: BTreeSet<_> = nodes.map(|node| node.implementation).collect();
        for implementation in implementations {
            let version = process::version(&network.saved().programs, implementation).await;
            versions.insert(implementation, version);
        }
    }
    versions
}

/// Gives a daemon free ports and a way to its backend, or else the reason why it cannot start.
fn prepare(txn: &mut NetworkTxn, key: Key, versions: &Versions) -> Result<(), StepError> {
    let spec = txn.state.spec_mut();
    let Some(node) = spec.with_key(key).cloned() else { return Ok(()) };
    let backend = spec.backend_of(&node).ok().cloned();
    let version = versions.get(&node.implementation).cloned().transpose();
    let obstacle = match (version, &backend) {
        (Err(error), _) => Some(format!("{error} {}", error.recovery_hint)),
        (_, Some(backend)) if !backend.is_running() => {
            Some(format!("Its backend {} is not running.", backend.name))
        }
        (Ok(version), _) => {
            spec.update(&node.name, |node| {
                node.daemon.iter_mut().zip(version).for_each(|(it, version)| it.version = version);
            });
            let prepared = check_versions(spec, key).and_then(|()| assign_ports(spec, key));
            prepared.err().map(|error| format!("{error} {}", error.recovery_hint))
        }
    };
    if let Some(cause) = obstacle {
        fail(key, Status::Starting, cause)(spec);
        return Ok(());
    }
    let built_in = backend.filter(|backend| !backend.is_daemon());
    built_in.map_or(Ok(()), |backend| ports::open_for_daemons(txn, &backend.name))
}

/// Refuses a process whose program, as it is now installed, cannot work with its backend's.
fn check_versions(spec: &NetworkSpec, key: Key) -> Result<(), ToolError> {
    let node = spec.with_key(key).filter(|_| spec.launcher == LauncherKind::Process);
    let node = node.filter(|node| node.kind() != Kind::Bitcoin);
    node.map_or(Ok(()), |node| node.check_backend(spec.backend_of(node)?))
}

/// Follows a launched daemon until it is ready or has failed, and records which.
async fn follow_start(network: &NetworkHandle, node: &NodeSpec) -> Result<(), ToolError> {
    let key = node.key();
    let launcher = network.launcher();
    let deployment = network.deployment();
    let outcome = tokio::select! {
        biased;
        Some(how) = launcher.crash(&deployment, node) => Err(format!("It ended ({how}).")),
        ready = await_readiness(network, node) => ready,
    };
    let ready = match outcome {
        Ok(ready) => ready,
        Err(cause) => {
            let cause = with_log(network, node, cause).await;
            launcher.stop(&deployment, &[node]).await.ok();
            return network.edit_spec(fail(key, Status::Starting, cause)).await;
        }
    };
    let succeeded = network.edit_spec(move |spec| {
        let node =
            spec.nodes.iter_mut().find(|it| it.key() == key && it.status == Status::Starting);
        if let Some(NodeSpec { status, daemon: Some(daemon), .. }) = node {
            *status = Status::Started;
            ready.record_in(daemon);
        }
    });
    succeeded.await?;
    watch_for_crash(network, node.clone());
    Ok(())
}

/// Waits until a daemon is ready, or gives the reason why it is not.
async fn await_readiness(network: &NetworkHandle, node: &NodeSpec) -> Result<Ready, String> {
    let wait = network.wait(START_TIMEOUT);
    loop {
        match probe(network, node).await {
            Ok(ready) => return Ok(ready),
            Err(_) if wait.tick().await => {}
            Err(error) => {
                return Err(format!("It was not ready in {} s: {error}", START_TIMEOUT.as_secs()));
            }
        }
    }
}

/// Fails, saying what is missing, until a launched daemon is ready.
async fn probe(network: &NetworkHandle, node: &NodeSpec) -> Result<Ready, ToolError> {
    let deployment = &network.deployment();
    match node.implementation {
        Implementation::Bitcoind => {
            let wallet = Bitcoind::new(node)?.set_up(deployment, &*network.launcher()).await?;
            return Ok(Ready::Bitcoin { wallet });
        }
        Implementation::Tapd => {
            return Tapd::new(deployment, node)?.check_ready().await.map(|()| Ready::Tap);
        }
        Implementation::CoreLightning => {
            CoreLightning::set_up(deployment, node, &*network.launcher()).await?;
        }
        Implementation::Litd => Litd::new(deployment, node)?.check_ready().await?,
        _ => {}
    }
    let driver = network.driver(node)?;
    driver.check_ready().await?;
    let info = driver.info().await?;
    if !info.is_synced {
        return Err(ToolError::invalid_state("It has not caught up with the chain."));
    }
    Ok(Ready::Lightning { pubkey: info.pubkey })
}

/// Marks a running daemon if it ends unasked.
fn watch_for_crash(network: &NetworkHandle, node: NodeSpec) {
    let launcher = network.launcher();
    let deployment = network.deployment();
    let saved = Arc::downgrade(network.saved());
    tokio::spawn(async move {
        let how = launcher.crash(&deployment, &node).await?;
        let network = NetworkHandle::step_by_step(saved.upgrade()?, Call::default()).ok()?;
        let cause = with_log(&network, &node, format!("It ended ({how}).")).await;
        network.edit_spec(fail(node.key(), Status::Started, cause)).await.ok()
    });
}

/// `cause`, followed by the end of the daemon's log.
async fn with_log(network: &NetworkHandle, node: &NodeSpec, cause: String) -> String {
    let log = network.launcher().log(&network.deployment(), node, LOG_LINES).await;
    if log.is_empty() {
        return cause;
    }
    let lines = log.iter().map(|line| format!("\n{line:.LONGEST_LOG_LINE$}"));
    format!("{cause} Its log ends:{}", String::from_iter(lines))
}

/// An edit that puts a daemon in `Error`, unless a call has moved it on from the status `expected`.
fn fail(key: Key, expected: Status, cause: String) -> impl FnOnce(&mut NetworkSpec) {
    move |spec| {
        let node = spec.nodes.iter_mut().find(|it| it.key() == key && it.status == expected);
        if let Some(NodeSpec { status, daemon: Some(daemon), .. }) = node {
            *status = Status::Error;
            daemon.error = Some(cause);
        }
    }
}
