//! Freeing the short id of a channel whose funding is undone before it has opened.
//!
//! LDK keeps such a channel, and with it the short id that it had. A manager that is read from its
//! records also reserves that id, and panics if another channel comes to have it. Only reading the
//! manager again ends a reservation.

use bitcoin::Txid;
use lightning::chain::Confirm;
use lightning::ln::channel_state::ChannelDetails;
use lightning::util::scid_utils::{MAX_SCID_TX_INDEX, block_from_scid};

use super::Node;
use crate::chain::Chain;

/// A channel's short id, unless its funding is no longer in a block.
pub(crate) fn confirmed_short_id(channel: &ChannelDetails) -> Option<u64> {
    channel.short_channel_id.filter(|_| channel.confirmations > Some(0))
}

impl Node {
    /// Gives each unopened channel that was funded after `fork` a short id that no transaction
    /// can have. Returns whether its manager must be [read again](Self::reread_manager).
    pub(crate) fn release_short_ids(&self, chain: &Chain, fork: u32) -> bool {
        let fundings = self.unopened_fundings_after(fork);
        let Some(seen) = chain.block(self.height()) else { return false };
        for funding in fundings.iter().filter_map(|txid| chain.transaction(txid)) {
            // A new confirmation is the one way to replace a short id.
            let misplaced = [(MAX_SCID_TX_INDEX as usize, &*funding.tx)];
            self.manager.transaction_unconfirmed(&funding.txid);
            self.manager.transactions_confirmed(&seen.header, &misplaced, seen.height);
            self.manager.transaction_unconfirmed(&funding.txid);
        }
        self.was_read && !fundings.is_empty()
    }

    fn unopened_fundings_after(&self, fork: u32) -> Vec<Txid> {
        let unopened = self.manager.list_channels().into_iter().filter(|channel| {
            !channel.is_channel_ready
                && channel.confirmations < channel.confirmations_required
                && confirmed_short_id(channel).is_some_and(|id| block_from_scid(id) > fork)
        });
        unopened.filter_map(|channel| Some(channel.funding_txo?.txid)).collect()
    }
}
