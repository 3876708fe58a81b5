//! Forwarding policies, and the public graph that they are announced in.

use lightning::util::config::ChannelConfigUpdate;
use lightning::util::scid_utils::{block_from_scid, tx_index_from_scid, vout_from_scid};

use super::Network;
use super::channels::{find_channel, refusal};
use super::detail::{DirectionTerms, Edge, EdgePolicy};
use crate::Error;
use crate::records::Slot;

/// Changes to what a node asks for forwarding. What is left `None` stays as it is.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PolicyChange {
    /// The fixed part of the fee.
    pub base_fee_msat: Option<u32>,
    /// The proportional part, in millionths.
    pub fee_rate_ppm: Option<u32>,
    /// The blocks it wants between the time locks on either side, at least 48.
    pub cltv_delta: Option<u16>,
}

/// What one end of a public channel has announced.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// The node's name, or its key if it has been removed.
    pub node: String,
    /// The fixed part of the fee.
    pub base_fee_msat: u32,
    /// The proportional part, in millionths.
    pub fee_rate_ppm: u32,
    /// The blocks it wants between the time locks on either side.
    pub cltv_delta: u16,
    /// Whether it offers to forward.
    pub is_enabled: bool,
}

/// A channel as gossip shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PublicChannel {
    /// Its block, transaction and output, as `107x1x0`.
    pub short_id: String,
    /// The channel point.
    pub point: String,
    /// The amount it was funded with.
    pub capacity_sats: u64,
    /// What each end has announced.
    pub policies: Vec<Policy>,
}

impl Network {
    /// Changes what `node` asks for forwarding into one of its channels, or into all it now has.
    /// Returns how many that is. It also honours the old policy for five more minutes.
    pub fn set_policy(
        &mut self,
        node: &str,
        point: Option<&str>,
        change: PolicyChange,
    ) -> Result<usize, Error> {
        // LDK holds back an update until the node has a peer.
        self.connect_all_deferred(&[self.running_node(node)?.0]);
        let (slot, node) = self.running_node(node)?;
        if change.cltv_delta.is_some_and(|delta| delta < DirectionTerms::LEAST_CLTV_DELTA) {
            return Err(Error::InvalidInput("The CLTV delta is at least 48 blocks.".into()));
        }
        let channels = match point {
            Some(point) => vec![find_channel(node, point)?.1],
            None => node.manager.list_channels(),
        };
        let update = ChannelConfigUpdate {
            forwarding_fee_base_msat: change.base_fee_msat,
            forwarding_fee_proportional_millionths: change.fee_rate_ppm,
            cltv_expiry_delta: change.cltv_delta,
            ..ChannelConfigUpdate::default()
        };
        for channel in &channels {
            let peer = &channel.counterparty.node_id;
            let ids = [channel.channel_id];
            node.manager.update_partial_channel_config(peer, &ids, &update).map_err(refusal)?;
        }
        self.run_until_idle([slot]);
        Ok(channels.len())
    }

    /// Brings gossip up to date with a node's channels, after an outside peer has sent to it.
    ///
    /// This publishes the node's policy for each channel that only its peer has announced. Core
    /// Lightning may sign the announcement before it says that the channel is ready, and LDK then
    /// drops that.
    pub(super) fn refresh_gossip(&mut self, slot: Slot) {
        let Some(node) = self.nodes.get(&slot) else { return };
        let mut channels = node.manager.list_usable_channels();
        let is_shown_disabled = (channels.iter().filter_map(|channel| channel.short_channel_id))
            .any(|short_id| self.shared.gossip.shows_disabled(short_id, &node.id));
        channels.retain(|channel| {
            channel
                .short_channel_id
                .is_some_and(|id| self.shared.gossip.awaits_policy(id, &node.id))
        });
        for channel in &channels {
            let Some(config) = channel.config else { continue };
            // LDK publishes only a change, so one is made and taken back.
            let mut other = config;
            other.forwarding_fee_base_msat ^= 1;
            for config in [other, config] {
                let peer = &channel.counterparty.node_id;
                let ids = [channel.channel_id];
                node.manager.update_channel_config(peer, &ids, &config).ok();
            }
        }
        if !channels.is_empty() {
            self.run_until_idle([slot]);
        }
        if is_shown_disabled {
            self.announce_enabled_channels(slot);
        }
    }

    /// Whether the graph has the channel with this short id, with the policies of both its ends.
    #[doc(hidden)]
    pub fn has_both_policies(&self, short_id: u64) -> bool {
        let graph = self.shared.gossip.graph.read_only();
        graph.channel(short_id).is_some_and(|it| it.one_to_two.is_some() && it.two_to_one.is_some())
    }

    /// The announced channels, oldest first.
    pub fn graph(&self) -> Vec<PublicChannel> {
        let describe = |edge: Edge| {
            let id = edge.id;
            let policies = edge.ends.iter().filter_map(|end| {
                let EdgePolicy { base_fee_msat, fee_rate_ppm, cltv_delta, is_enabled, .. } =
                    end.policy?;
                let node = self.name_of(&end.pubkey);
                Some(Policy { node, base_fee_msat, fee_rate_ppm, cltv_delta, is_enabled })
            });
            let mut policies: Vec<_> = policies.collect();
            policies.sort_by(|one, other| one.node.cmp(&other.node));
            let height = block_from_scid(id);
            PublicChannel {
                short_id: format!("{height}x{}x{}", tx_index_from_scid(id), vout_from_scid(id)),
                point: edge.point.to_string(),
                capacity_sats: edge.capacity_sats,
                policies,
            }
        };
        self.announced_edges().into_iter().map(describe).collect()
    }
}
