//! Starting and stopping nodes, and cutting them off from the chain.

use super::Network;
use super::nodes::Status;
use crate::Error;
use crate::records::Slot;

/// How a node is to be, for [`Network::set_statuses`].
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct NodeStatus<'a> {
    pub name: &'a str,
    pub is_running: bool,
    pub has_chain_access: bool,
}

impl Network {
    /// Starts a node: it catches up with the chain and reconnects to its running peers.
    pub fn start_node(&mut self, name: &str) -> Result<(), Error> {
        let member = self.member(name)?;
        self.apply_statuses(vec![(member.slot(), Status { is_running: true, ..member.status() })]);
        Ok(())
    }

    /// Stops a node. It keeps its channels, and sees nothing until it is started.
    pub fn stop_node(&mut self, name: &str) -> Result<(), Error> {
        let member = self.member(name)?;
        self.apply_statuses(vec![(member.slot(), Status { is_running: false, ..member.status() })]);
        Ok(())
    }

    /// Cuts a node off from the chain, or lets it back, as when its backend stops or starts.
    /// Cut off, it still pays and forwards, but sees no blocks and cannot use its wallet.
    pub fn set_chain_access(&mut self, name: &str, has_access: bool) -> Result<(), Error> {
        let is_running = self.is_running(name)?;
        self.set_statuses([NodeStatus { name, is_running, has_chain_access: has_access }])
    }

    /// Starts, stops, cuts off and lets back many nodes at once. One that is as wanted is left alone.
    #[doc(hidden)]
    pub fn set_statuses<'a>(
        &mut self,
        wanted: impl IntoIterator<Item = NodeStatus<'a>>,
    ) -> Result<(), Error> {
        let mut changes = Vec::new();
        for NodeStatus { name, is_running, has_chain_access } in wanted {
            let (member, status) = (self.member(name)?, Status { is_running, has_chain_access });
            changes.extend((member.status() != status).then_some((member.slot(), status)));
        }
        self.apply_statuses(changes);
        Ok(())
    }

    fn apply_statuses(&mut self, changes: Vec<(Slot, Status)>) {
        let may_defer = !self.has_outside_peers();
        let mut to_read = Vec::new();
        let mut to_connect = Vec::new();
        let mut has_deferred = false;
        for &(slot, new) in &changes {
            let Some(member) = self.nodes.member_mut(slot) else { continue };
            let old = member.status();
            let is_needed = member.unread().is_some_and(|summary| {
                // It has to take in the blocks that it was taken to have seen.
                let is_left_behind = old.follows_chain() && summary.height < self.chain.height();
                (is_left_behind && !new.follows_chain())
                    || (new.is_running && !(may_defer && summary.is_idle(&self.chain)))
            });
            to_read.extend(is_needed.then_some(slot));
            // A node that runs and is told to start reconnects too.
            if new.is_running && (!old.is_running || old == new) {
                member.defers_links = may_defer && member.unread().is_some();
                has_deferred |= member.defers_links;
                to_connect.extend((!member.defers_links).then_some(slot));
            }
        }
        self.has_deferred_links |= has_deferred;
        // With the old statuses, by which a node that is read finds the blocks that it has seen.
        let following: Vec<_> = changes.iter().filter(|(_, it)| it.follows_chain()).collect();
        self.read_nodes_in(&to_read);
        changes.iter().for_each(|(slot, status)| self.set_status(*slot, *status));
        self.catch_up(following.into_iter().map(|(slot, _)| *slot));
        self.reconnect(&to_connect);
        if has_deferred {
            self.connect_busy_links();
        }
    }

    fn set_status(&mut self, slot: Slot, status: Status) {
        let Some(member) = self.nodes.member_mut(slot) else { return };
        member.set_status(status);
        let Some(node) = member.in_memory_mut() else { return };
        if !status.follows_chain() {
            node.require_saved_height();
        }
        if !status.is_running {
            node.peers.disconnect_all_peers();
        }
    }
}
