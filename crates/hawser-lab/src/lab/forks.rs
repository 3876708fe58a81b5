//! Copying a network under a new id.

use std::sync::Arc;

use hawser_core::{Call, ToolError};
use hawser_nodes::launcher::assign_ports;
use hawser_nodes::spec::{Key, NetworkSpec, NodeSpec, Status};
use hawser_regtest::Change;

use super::Lab;
use crate::errors::StepError;
use crate::executor::{NetworkHandle, execute};
use crate::network::{
    NetworkTxn, SavedNetwork, State, read_spec, spec_record, unusable_copy, volumes,
};
use crate::operations::{copies, supervisor};

/// A copy whose daemons have not been started.
struct Fork {
    network: Arc<SavedNetwork>,
    /// The daemons that run in what it was copied from.
    daemons_to_start: Vec<Key>,
}

impl Lab {
    /// Copies a network, or one of its snapshots, with the same nodes running.
    pub(crate) async fn fork(
        self: Arc<Self>,
        id: u32,
        name: Option<String>,
        snapshot: Option<String>,
        call: Call,
    ) -> Result<Arc<SavedNetwork>, ToolError> {
        let original = self.network(id)?;
        // Checked first, so that no daemon is stopped for a call that must fail.
        NetworkSpec::new(name.as_deref().unwrap_or_default(), "")?;
        if let Some(snapshot) = &snapshot {
            original.find_snapshot(snapshot)?;
        }
        let forked = execute(original, call.clone(), |network| async move {
            let copy = move |txn: &mut NetworkTxn, running: &[Key]| {
                self.add_fork(txn, running, name, snapshot)
            };
            let restarted = copies::with_daemons_stopped(&network, copy).await?;
            restarted.or_fail_after(|fork| format!("It was forked as network {}.", fork.network.id))
        });
        let Fork { network, daemons_to_start } = forked.await?;
        // Only now, so that the original's daemons have taken their ports again.
        if !daemons_to_start.is_empty() {
            let copy = NetworkHandle::step_by_step(network.clone(), call.uncancellable())?;
            let start = supervisor::set_statuses(daemons_to_start, Status::Started);
            supervisor::reconfigure(&copy, start).await.map_err(|error| {
                let message = format!("It was forked as network {}. {error}", network.id);
                ToolError { message, ..error }
            })?;
        }
        Ok(network)
    }

    /// Saves a copy of the network in `txn`, whose `running` daemons have been stopped for that.
    fn add_fork(
        &self,
        txn: &mut NetworkTxn,
        running: &[Key],
        name: Option<String>,
        snapshot: Option<String>,
    ) -> Result<Fork, StepError> {
        let (source, mut records) = match snapshot {
            Some(name) => (txn.network.find_snapshot(&name)?, txn.network.read_snapshot(&name)?),
            None => (txn.network.folder.clone(), copies::records_to_copy(txn, running)?),
        };
        let mut spec = read_spec(&records).map_err(unusable_copy)?;
        spec.name = name.unwrap_or(spec.name);
        spec.take_ports_from(None);
        spec.is_exposed = false;
        if spec.needs_drivers() {
            copies::move_peer_ports(txn.state.spec_mut(), &spec)?;
        }
        let daemons_to_start = copies::running_daemons(&spec);
        for node in spec.nodes.iter_mut().filter(|node| node.is_daemon()) {
            node.set_status(Status::Stopped);
            node.ports.numbers.clear();
        }
        for key in spec.daemons().map(NodeSpec::key).collect::<Vec<_>>() {
            assign_ports(&mut spec, key)?;
        }
        let spec = Arc::new(spec);
        let copy_volumes = |folder: &_| volumes::copy(&source, folder, &spec);
        spec_record(&spec).apply(&mut records);
        let to_open = (spec.is_running() && !spec.needs_drivers()).then_some(&records);
        // Opened while its file is written, which its first call would otherwise read back.
        let (network, opened) = std::thread::scope(|scope| {
            let opening = scope.spawn(|| {
                let mut state = State::open(to_open?.clone()).ok()?;
                state.resume().is_ok().then_some(state)
            });
            let changes =
                records.iter().map(|(key, value)| Change::Put(key.clone(), value.clone()));
            (self.add_with_files(spec.clone(), changes, copy_volumes), opening.join())
        });
        let network = network?;
        if let Ok(Some(state)) = opened {
            network.keep_loaded(state);
        }
        Ok(Fork { network, daemons_to_start })
    }
}
