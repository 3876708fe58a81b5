//! Whether the nodes of a route accept its time locks. Those count blocks, so nodes that disagree
//! on the height refuse each other's.

use lightning::chain::channelmonitor::HTLC_FAIL_BACK_BUFFER;
use lightning::routing::router::Path;

use super::checks::no_route;
use super::routing::{RouteQuery, total_lock_blocks};
use crate::{Error, Network};

/// LDK forwards no HTLC that expires later than this many blocks from now.
const FURTHEST_EXPIRY_BLOCKS: u32 = 2_016;
/// Nor one whose next hop would expire within this many.
const GRACE_BLOCKS: u32 = 3;

impl Network {
    /// Refuses a path on which a node would turn the payment back for its time lock.
    pub(super) fn check_heights(&self, query: &RouteQuery, path: &Path) -> Result<(), Error> {
        let start = self.lock_start(&query.payer);
        let mut expiry = start.saturating_add(total_lock_blocks(path));
        for (position, hop) in (1..).zip(&path.hops) {
            let onward_expiry = expiry.saturating_sub(hop.cltv_expiry_delta);
            let incoming_expiry = std::mem::replace(&mut expiry, onward_expiry);
            let Some((_, node)) = self.node_with_key(&hop.pubkey) else { continue };
            let next_height = node.height() + 1;
            let is_forwarder = position < path.hops.len();
            let is_too_soon = incoming_expiry <= next_height + HTLC_FAIL_BACK_BUFFER
                || is_forwarder && onward_expiry <= next_height + GRACE_BLOCKS;
            let is_too_far = is_forwarder && incoming_expiry > next_height + FURTHEST_EXPIRY_BLOCKS;
            let (payer, name) = (self.name_of(&query.payer), node.name());
            let blocks = start.abs_diff(next_height);
            if is_too_soon && start < next_height {
                return Err(no_route(format!(
                    "{payer} is {blocks} blocks behind the chain that {name} sees, which would \
                     refuse its time lock"
                )));
            } else if is_too_far && start > next_height {
                return Err(no_route(format!(
                    "{name} is {blocks} blocks behind the chain that {payer} sees, and would \
                     refuse its time lock"
                )));
            }
        }
        Ok(())
    }
}
