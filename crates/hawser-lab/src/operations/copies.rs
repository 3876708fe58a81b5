//! Copying a network's whole state, and going back to a copy.
//!
//! Built-in nodes are copied as they run. A daemon's files are whole only while it is stopped, so
//! the daemons are stopped for the copy and then started again.

use std::sync::atomic::Ordering;

use hawser_core::ToolError;
use hawser_nodes::launcher::assign_ports;
use hawser_nodes::spec::{Key, LauncherKind, NetworkSpec, NodeSpec, Protocol, Status};
use hawser_regtest::Records;

use super::members;
use super::supervisor::{self, Restarted};
use super::survey::Survey;
use crate::errors::StepError;
use crate::executor::NetworkHandle;
use crate::network::tally::Tally;
use crate::network::{NetworkTxn, outside_channels_error, read_spec, spec_record, unusable_copy};

/// Refuses a network of which any node has a channel with a node outside the lab.
async fn check_can_be_copied(network: &NetworkHandle) -> Result<(), ToolError> {
    network.step(|txn| Ok(txn.state.check_can_be_copied()?)).await?;
    let survey = Survey::take(network).await?;
    let peers: Vec<_> = survey.channels().map(|channel| channel.peer.clone()).collect();
    let names = members::names(network, peers).await?;
    let outside = survey.channels().filter(|channel| names.get(&channel.peer).is_none());
    let points: Vec<_> = outside.map(|channel| channel.point.clone()).collect();
    if points.is_empty() { Ok(()) } else { Err(outside_channels_error(points)) }
}

/// Runs `copy` with every daemon stopped. It gets the daemons that were running.
pub(crate) async fn with_daemons_stopped<T: Send + 'static>(
    network: &NetworkHandle,
    copy: impl FnOnce(&mut NetworkTxn, &[Key]) -> Result<T, StepError> + Send + 'static,
) -> Result<Restarted<T>, ToolError> {
    let guard = supervisor::lock_lifecycle(network).await?;
    check_can_be_copied(network).await?;
    let running = running_daemons(&network.spec());
    let copied = network.step(move |txn| copy(txn, &running));
    supervisor::while_stopped(network, &guard, |_| true, copied).await
}

/// The network's records for a copy, in which the daemons that were `running` still are.
pub(crate) fn records_to_copy(txn: &NetworkTxn, running: &[Key]) -> Result<Records, ToolError> {
    let mut records = txn.committed_records()?;
    let mut spec = read_spec(&records).map_err(unusable_copy)?;
    for node in spec.nodes.iter_mut().filter(|node| running.contains(&node.key())) {
        node.status = Status::Started;
    }
    spec_record(&spec).apply(&mut records);
    Ok(records)
}

/// The daemons that run, or are about to.
pub(crate) fn running_daemons(spec: &NetworkSpec) -> Vec<Key> {
    spec.daemons().filter(|node| node.is_up()).map(NodeSpec::key).collect()
}

/// Saves the network's whole state as a snapshot, and gives the chain's height in it. A real
/// bitcoind that is stopped does not tell that.
pub(crate) async fn save_snapshot(
    network: &NetworkHandle,
    name: &str,
) -> Result<Option<u32>, ToolError> {
    network.saved().check_snapshot_name(name)?;
    let has_built_in_chain = network.spec().has_built_in_chain();
    let real_tip = match has_built_in_chain {
        true => None,
        false => async { network.chain(None)?.tip().await }.await.ok(),
    };
    let snapshot = name.to_owned();
    let saved = with_daemons_stopped(network, move |txn, running| {
        let height = match has_built_in_chain {
            true => Some(txn.state.engine.chain_info().height),
            false => real_tip.map(|tip| tip.height),
        };
        let records = records_to_copy(txn, running)?;
        txn.network.save_snapshot(&snapshot, &txn.state.spec, records, height)?;
        txn.note_snapshot(&snapshot);
        Ok(height)
    });
    saved.await?.or_fail_after(|_| format!("The snapshot '{name}' was saved."))
}

/// Puts the network back as it was in a snapshot, with the same nodes running.
pub(crate) async fn restore_snapshot(network: &NetworkHandle, name: &str) -> Result<(), ToolError> {
    let guard = supervisor::lock_lifecycle(network).await?;
    check_can_be_copied(network).await?;
    // Stopped first, so that none of them broadcasts to the restored chain.
    let running = running_daemons(&network.spec());
    let stop = supervisor::set_statuses(running.clone(), Status::Stopped);
    if !running.is_empty() {
        // So that no daemon is stopped for a snapshot that cannot be read.
        let snapshot = name.to_owned();
        network.step(move |txn| Ok(txn.network.read_snapshot(&snapshot).map(drop)?)).await?;
        supervisor::reconfigure_under(network, &guard, stop).await?;
        network.note_done("the network's daemons were stopped".into());
    }
    let snapshot = name.to_owned();
    let restored = supervisor::reconfigure_under(network, &guard, move |txn| {
        let had_daemons = txn.state.spec.needs_drivers();
        txn.restore_snapshot(&snapshot)?;
        txn.network.restores.fetch_add(1, Ordering::Relaxed);
        txn.network.refusals.lock().clear();
        if had_daemons || txn.state.spec.needs_drivers() {
            let spec = txn.state.spec_mut();
            spec.restoring_from = Some(snapshot);
            spec.nodes.iter_mut().for_each(NodeSpec::relaunch);
        }
        Ok(())
    });
    restored.await?;
    // The payments that it counted have been undone.
    *network.saved().steady_traffic.lock() = Tally::default();
    Ok(())
}

/// Moves the peer ports of the `original` network's daemons, before `copy` runs beside it.
///
/// A daemon dials its peers at the addresses that it has saved. A copy that reached the original
/// there would show it an old state of their channel, and have the channel closed by force.
/// Containers are safe, since each network's have addresses of their own.
pub(crate) fn move_peer_ports(
    original: &mut NetworkSpec,
    copy: &NetworkSpec,
) -> Result<(), ToolError> {
    let has_run = |node: &&NodeSpec| node.pubkey().is_some();
    if copy.launcher == LauncherKind::Docker || copy.daemons().filter(has_run).count() < 2 {
        return Ok(());
    }
    let daemons: Vec<_> = original.daemons().filter(has_run).cloned().collect();
    for node in daemons {
        if node.ports.pinned.contains(&Protocol::P2p) {
            return Err(ToolError::invalid_state(format!(
                "{}'s peer port is fixed, so a copy of its peers would dial it.",
                node.name
            ))
            .hint("Use snapshots instead, or build the network without fixing p2p."));
        }
        original.update(&node.name, |node| node.ports.numbers.retain(|it, _| *it != Protocol::P2p));
        assign_ports(original, node.key())?;
    }
    Ok(())
}
