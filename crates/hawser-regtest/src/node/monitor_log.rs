//! Tracks what each channel monitor has yet to save.
//!
//! A monitor grows with every payment, so saving it whole each time would make payments ever
//! slower. Its updates are saved one by one instead, until together they outweigh it.

use std::collections::BTreeMap;

use lightning::chain::ChannelMonitorUpdateStatus;
use lightning::chain::chainmonitor::Persist;
use lightning::chain::channelmonitor::ChannelMonitorUpdate;
use lightning::ln::types::ChannelId;
use lightning::sign::InMemorySigner;
use lightning::util::persist::MonitorName;
use parking_lot::Mutex;

use super::components::Monitor;
use crate::records::encoded;

/// What one monitor has yet to save.
#[derive(Default)]
pub(super) struct Unsaved {
    /// Whether it changed in a way that no update describes.
    pub(super) needs_rewrite: bool,
    /// Encoded updates, with their ids.
    pub(super) updates: Vec<(u64, Vec<u8>)>,
}

#[derive(Default)]
pub(crate) struct MonitorLog(Mutex<BTreeMap<ChannelId, Unsaved>>);

impl MonitorLog {
    pub(super) fn request_rewrite(&self, channel: ChannelId) {
        self.0.lock().entry(channel).or_default().needs_rewrite = true;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub(super) fn take(&self) -> BTreeMap<ChannelId, Unsaved> {
        std::mem::take(&mut self.0.lock())
    }
}

/// Reports each write as complete at once. That is safe because a whole network is saved in one
/// step: no peer can remember a state that this node has forgotten.
impl Persist<InMemorySigner> for MonitorLog {
    fn persist_new_channel(&self, _: MonitorName, monitor: &Monitor) -> ChannelMonitorUpdateStatus {
        self.request_rewrite(monitor.channel_id());
        ChannelMonitorUpdateStatus::Completed
    }

    fn update_persisted_channel(
        &self,
        _: MonitorName,
        update: Option<&ChannelMonitorUpdate>,
        monitor: &Monitor,
    ) -> ChannelMonitorUpdateStatus {
        /// The most updates kept, which bounds the memory of a network that is never saved.
        const MOST_HELD: usize = 256;
        let mut log = self.0.lock();
        let unsaved = log.entry(monitor.channel_id()).or_default();
        match update {
            Some(update) if !unsaved.needs_rewrite && unsaved.updates.len() < MOST_HELD => {
                unsaved.updates.push((update.update_id, encoded(update)));
            }
            _ => *unsaved = Unsaved { needs_rewrite: true, updates: Vec::new() },
        }
        ChannelMonitorUpdateStatus::Completed
    }

    /// Never called: the monitors of closed channels are kept.
    fn archive_persisted_channel(&self, _: MonitorName) {}
}
