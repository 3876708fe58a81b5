//! Undoing a call and restoring a snapshot, at the cost of what has changed.
//!
//! Where only the engine's [parts](Part) differ, just those are read and put back. Otherwise the
//! network is opened anew, which reads its whole file but none of its nodes.

use std::collections::BTreeSet;
use std::sync::Arc;

use hawser_nodes::spec::{NetworkSpec, NodeSpec};
use hawser_regtest::detail::Part;
use hawser_regtest::{Change, Records};

use super::{NetworkTxn, State, read_spec, unusable_copy};
use crate::errors::StepError;
use crate::store::SPEC_KEY;
use crate::store::{FileState, Store, puts};

/// The snapshot that was last saved or restored, and what has been changed since.
pub(super) struct Baseline {
    snapshot: FileState,
    parts: BTreeSet<Part>,
}

impl Baseline {
    /// Adds `changes`. Gives `None` if one is outside every part.
    pub(super) fn with(mut self, changes: &[Change]) -> Option<Self> {
        self.parts.extend(parts_of(keys_of(changes))?);
        Some(self)
    }
}

fn keys_of(changes: &[Change]) -> impl Iterator<Item = &str> {
    changes.iter().map(|(Change::Put(key, _) | Change::RemovePrefix(key))| key.as_str())
}

/// The parts that have these keys, if there is one for each but the spec's.
fn parts_of<'a>(keys: impl Iterator<Item = &'a str>) -> Option<BTreeSet<Part>> {
    keys.filter(|key| *key != SPEC_KEY).map(Part::of).collect()
}

/// The prefixes of the records that putting `parts` back needs.
fn prefixes_of(parts: &BTreeSet<Part>) -> Vec<String> {
    parts.iter().map(Part::prefix).chain([SPEC_KEY.to_owned()]).collect()
}

/// Whether the same nodes run in both, on the same backends.
fn runs_alike(one: &NetworkSpec, other: &NetworkSpec) -> bool {
    fn gist(node: &NodeSpec) -> impl PartialEq + '_ {
        (&node.name, node.status, &node.backend)
    }
    one.nodes.iter().map(gist).eq(other.nodes.iter().map(gist))
}

impl NetworkTxn {
    /// Undoes the unsaved changes. Gives `false` if the network has to be dropped for that.
    pub(super) fn undo(&mut self) -> Result<bool, StepError> {
        let changes = self.state.take_changes();
        // These may be a restore's, whose snapshot the baseline already names.
        self.state.baseline = self.state.baseline.take().and_then(|it| it.with(&changes));
        let Some(parts) = parts_of(keys_of(&changes)) else { return Ok(false) };
        let Ok(records) = self.store.records_under(&prefixes_of(&parts)) else { return Ok(false) };
        if !self.state.revert(&parts, &records)? {
            return Ok(false);
        }
        self.state.resume().map(|()| true)
    }

    /// Notes that the snapshot called `name` has just been saved from the committed records.
    pub(crate) fn note_snapshot(&mut self, name: &str) {
        let is_saved = self.is_saved();
        self.state.baseline = self.baseline_at(name).filter(|_| is_saved);
    }

    /// Makes it the network in the snapshot called `name`, but keeps its present name, ports and
    /// places.
    pub(crate) fn restore_snapshot(&mut self, name: &str) -> Result<(), StepError> {
        self.network.find_snapshot(name)?;
        let present = self.state.spec.clone();
        if !self.restore_changed_parts(name)? {
            self.restore_whole(self.network.read_snapshot(name)?)?;
        }
        self.state.baseline = self.baseline_at(name);
        self.state.keep_labels_and_ports(&present)?;
        self.state.resume()?;
        self.is_spoilt = false;
        Ok(())
    }

    /// Restores the baseline's snapshot by reading only the parts that have changed since.
    fn restore_changed_parts(&mut self, name: &str) -> Result<bool, StepError> {
        let wanted = self.baseline_at(name).filter(|_| self.is_saved()).map(|it| it.snapshot);
        let baseline =
            self.state.baseline.as_ref().filter(|it| Some(&it.snapshot) == wanted.as_ref());
        let Some(parts) = baseline.map(|baseline| baseline.parts.clone()) else { return Ok(false) };
        let prefixes = prefixes_of(&parts);
        let records = self.network.read_snapshot_under(name, &prefixes)?;
        let Ok(difference) = self.store.difference(&prefixes, &records) else { return Ok(false) };
        let is_reverted =
            self.state.revert(&parts, &records).inspect_err(|_| self.is_spoilt = true)?;
        if is_reverted {
            self.is_spoilt = true;
            self.state.unsaved = difference.changes(&records);
        }
        Ok(is_reverted)
    }

    /// Becomes the network that `records` describe, and writes only those that differ.
    fn restore_whole(&mut self, records: Records) -> Result<(), StepError> {
        let difference = self.is_saved().then(|| self.store.difference(&[String::new()], &records));
        let difference = difference.and_then(Result::ok);
        let changes = match &difference {
            Some(difference) => difference.changes(&records),
            None => [Change::RemovePrefix(String::new())]
                .into_iter()
                .chain(puts(records.clone()))
                .collect(),
        };
        self.is_spoilt = true;
        match difference.and_then(|difference| parts_of(difference.keys())) {
            Some(parts) if self.state.revert(&parts, &records)? => {}
            _ => self.state = State::open(records).map_err(unusable_copy)?,
        }
        self.state.unsaved = changes;
        Ok(())
    }

    fn is_saved(&mut self) -> bool {
        !self.state.has_changes() && !self.store.has_deferred()
    }

    fn baseline_at(&self, name: &str) -> Option<Baseline> {
        let snapshot = Store::file_state(&self.network.find_snapshot(name).ok()?)?;
        Some(Baseline { snapshot, parts: BTreeSet::new() })
    }
}

impl State {
    /// Puts `parts` and the spec back as in `records`, unless more than that has to change.
    fn revert(&mut self, parts: &BTreeSet<Part>, records: &Records) -> Result<bool, StepError> {
        let spec = read_spec(records).map_err(unusable_copy)?;
        if spec.needs_drivers() || !runs_alike(&spec, &self.spec) || !self.links.is_empty() {
            return Ok(false);
        }
        if !self.engine.revert(parts, records)? {
            return Ok(false);
        }
        self.spec = Arc::new(spec);
        self.saved_spec = Some(self.spec.clone());
        Ok(true)
    }

    /// Takes over from `present` what a restore leaves as it is.
    fn keep_labels_and_ports(&mut self, present: &NetworkSpec) -> Result<(), StepError> {
        let spec = Arc::make_mut(&mut self.spec);
        spec.name.clone_from(&present.name);
        spec.description.clone_from(&present.description);
        spec.take_ports_from(Some(present));
        spec.take_places_from(present);
        spec.is_exposed = present.is_exposed && spec.is_running();
        // A node in a snapshot may have had the id of one that was added later, and then takes over
        // its ports.
        for node in &mut spec.nodes {
            if let Some(apps) = &mut node.ports.apps {
                apps.pubkey = self.engine.pubkey(&node.name)?;
            }
        }
        Ok(())
    }
}
