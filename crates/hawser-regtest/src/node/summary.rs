//! What a network needs to know of a saved node without having LDK read it.
//!
//! The summary follows LDK's bytes in the `manager` record, where a version that does not know it
//! passes over it. Such a version also drops it on saving, so a summary is never out of date.

use bitcoin::OutPoint;
use bitcoin::secp256k1::PublicKey;
use lightning::ln::channel_state::{ChannelDetails, ChannelShutdownState};
use lightning::ln::channelmanager::RecentPaymentDetails;
use serde::{Deserialize, Serialize};

use super::{Node, balances_msat};
use crate::chain::Chain;
use crate::gossip::Gossip;
use crate::records::{Records, Slot};

/// Ends the record, after the summary's JSON and its length. The digit is the summary's format.
const MARK: &[u8] = b"summary1";

#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) id: PublicKey,
    /// The last block that it has seen.
    pub(crate) height: u32,
    /// The fundings of its channels, if it is [quiet](Node::is_quiet).
    quiet_channels: Option<Vec<OutPoint>>,
    /// Its share of each of those. An earlier version's summary has none.
    #[serde(default)]
    shares_msat: Vec<u64>,
}

impl Summary {
    /// The summary of the node in `slot`, if it has one in a known format.
    pub(crate) fn find(slot: Slot, records: &Records) -> Option<Self> {
        let manager = records.get(&(Node::key_prefix(slot) + "manager"))?;
        let (rest, length) = manager.strip_suffix(MARK)?.split_last_chunk()?;
        let length = usize::try_from(u64::from_le_bytes(*length)).ok()?;
        serde_json::from_slice(rest.get(rest.len().checked_sub(length)?..)?).ok()
    }

    pub(super) fn append_to(&self, manager: &mut Vec<u8>) {
        // A plain struct always serialises.
        let json = serde_json::to_vec(self).unwrap_or_default();
        manager.extend(&json);
        manager.extend((json.len() as u64).to_le_bytes());
        manager.extend(MARK);
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.quiet_channels.is_some()
    }

    /// The fundings of its channels, if it is quiet.
    pub(crate) fn fundings(&self) -> Option<&[OutPoint]> {
        self.quiet_channels.as_deref()
    }

    /// Each of its fundings with its share in millisatoshis, if it is quiet and those were saved.
    pub(crate) fn shares(&self) -> Option<impl Iterator<Item = (OutPoint, u64)>> {
        let fundings = self.fundings().filter(|it| it.len() == self.shares_msat.len())?;
        Some(fundings.iter().copied().zip(self.shares_msat.iter().copied()))
    }

    /// Whether the node would do nothing on starting, or on seeing the blocks that it has missed.
    pub(crate) fn is_idle(&self, chain: &Chain) -> bool {
        let fundings = self.quiet_channels.as_ref();
        fundings.is_some_and(|fundings| fundings.iter().all(|it| chain.spent_at(it).is_none()))
    }
}

impl Node {
    /// Its summary, given its open channels.
    pub(super) fn summary(&self, open: &[ChannelDetails], gossip: &Gossip) -> Summary {
        let is_quiet = self.is_quiet(open, gossip);
        let shares = open.iter().filter(|_| is_quiet).filter_map(|channel| {
            Some((channel.funding_txo?.into_bitcoin_outpoint(), balances_msat(channel).0))
        });
        let (fundings, shares_msat): (Vec<_>, Vec<_>) = shares.unzip();
        let quiet_channels = is_quiet.then_some(fundings);
        Summary { id: self.id, height: self.height(), quiet_channels, shares_msat }
    }

    /// Whether it has no closed channel, no payment under way, and only quiet channels.
    pub(crate) fn is_quiet(&self, open: &[ChannelDetails], gossip: &Gossip) -> bool {
        let has_ended = |payment: &RecentPaymentDetails| {
            use RecentPaymentDetails::{Abandoned, Fulfilled};
            matches!(payment, Fulfilled { .. } | Abandoned { .. })
        };
        self.components.monitors.list_monitors().len() == open.len()
            && open.iter().all(|channel| self.is_quiet_channel(channel, gossip))
            && self.manager.list_recent_payments().iter().all(has_ended)
    }

    /// Whether it has nothing to tell this channel's peer. A private channel never counts, since
    /// its ends learn each other's policies only by connecting.
    pub(crate) fn is_quiet_channel(&self, channel: &ChannelDetails, gossip: &Gossip) -> bool {
        channel.is_channel_ready
            && channel.pending_inbound_htlcs.is_empty()
            && channel.pending_outbound_htlcs.is_empty()
            && channel.channel_shutdown_state == Some(ChannelShutdownState::NotShuttingDown)
            && gossip.is_up_to_date(channel, &self.id)
    }
}
