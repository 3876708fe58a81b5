//! The terms on which a node asks for a channel.

use bitcoin::secp256k1::PublicKey;
use lightning::ln::types::ChannelId;
use lightning::util::config::UserConfig;

use super::channels::{ChannelTerms, refusal};
use crate::Error;
use crate::node::{ChannelRecord, DirectionTerms, Handshake, Node, Proposal, end_settings};
use crate::wallet::SpendOptions;

/// Below this, reserves and the cost of closing leave a channel next to nothing to carry.
pub const SMALLEST_CHANNEL_SATS: u64 = 5_000;

/// What the opener sets aside for closing: two anchors, and a
/// commitment's fee with room for the four payments that LDK insists on.
const CLOSING_COST_SATS: u64 = 1_600;

/// The most that can be pushed: the opener keeps its reserve and the cost of closing.
pub fn most_pushed_sats(capacity_sats: u64) -> u64 {
    capacity_sats.saturating_sub((capacity_sats / 100).max(1_000) + CLOSING_COST_SATS)
}

/// A channel to open.
#[derive(Clone, Copy, Debug)]
pub struct ChannelRequest {
    pub(super) terms: ChannelTerms,
    push_sats: u64,
    pub(super) is_zero_conf: bool,
    options: ChannelOptions,
    /// From the opener, and back to it.
    directions: [DirectionTerms; 2],
}

/// The finer terms of a channel. What is `None` has the node's usual value.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChannelOptions {
    /// The feerate of the funding.
    pub sats_per_vbyte: Option<u64>,
    /// How many confirmations the coins that fund it need.
    pub least_confirmations: u32,
    /// The fixed part of the opener's forwarding fee.
    pub base_fee_msat: Option<u32>,
    /// The proportional part, in millionths.
    pub fee_rate_ppm: Option<u32>,
    /// The smallest HTLC that the peer may offer.
    pub peer_htlc_minimum_msat: Option<u64>,
    /// How many HTLCs the peer may offer at once, at most 483.
    pub peer_most_htlcs: Option<u16>,
    /// For how many blocks the peer's coins are locked if it closes by force, at least 144.
    pub peer_to_self_delay: Option<u16>,
    /// The longest such lock that the opener accepts for itself.
    pub longest_own_delay: Option<u16>,
}

impl ChannelRequest {
    /// A public channel, all of it on the opener's side.
    pub fn new(capacity_sats: u64) -> Self {
        Self {
            terms: ChannelTerms { capacity_sats, is_private: false, is_outside: false },
            push_sats: 0,
            is_zero_conf: false,
            options: ChannelOptions::default(),
            directions: Default::default(),
        }
    }

    /// Gives the other end this much of the capacity from the start.
    #[must_use]
    pub fn push(self, push_sats: u64) -> Self {
        Self { push_sats, ..self }
    }

    /// Keeps the channel out of gossip: only its ends, and invoices that name it, know of it.
    #[must_use]
    pub fn private(mut self, is_private: bool) -> Self {
        self.terms.is_private = is_private;
        self
    }

    /// Has the channel carry payments at once, before its funding is in a block. A public one is
    /// still announced only after six blocks.
    #[must_use]
    pub fn zero_conf(self, is_zero_conf: bool) -> Self {
        Self { is_zero_conf, ..self }
    }

    /// Sets the finer terms.
    #[doc(hidden)]
    #[must_use]
    pub fn options(self, options: ChannelOptions) -> Self {
        Self { options, ..self }
    }

    /// Sets the fees and limits of what the opener sends, and of what its peer sends. The peer's
    /// part holds only if that is a node of this network.
    #[doc(hidden)]
    #[must_use]
    pub fn directions(self, directions: [DirectionTerms; 2]) -> Self {
        Self { directions, ..self }
    }

    /// What a peer of this network needs to know in order to accept it.
    pub(super) fn peers_proposal(&self) -> Proposal {
        let [inward, outward] = self.directions;
        let mut proposal =
            Proposal { settings: Some(end_settings(outward, inward)), ..Proposal::default() };
        proposal.record.is_zero_conf = self.is_zero_conf;
        proposal.record.own.most_htlcs = inward.most_htlcs.unwrap_or(DirectionTerms::MOST_HTLCS);
        proposal
    }

    pub(super) fn capacity_sats(&self) -> u64 {
        self.terms.capacity_sats
    }

    /// How the opener's wallet is to fund it.
    pub(super) fn funding(&self) -> SpendOptions {
        let ChannelOptions { sats_per_vbyte, least_confirmations, .. } = self.options;
        SpendOptions { sats_per_vbyte, least_confirmations, inputs: Vec::new() }
    }

    pub(super) fn check(&self, from: &str) -> Result<(), Error> {
        let capacity = self.terms.capacity_sats;
        let most_pushed = most_pushed_sats(capacity);
        if capacity < SMALLEST_CHANNEL_SATS {
            Err(Error::InvalidInput(format!(
                "A channel of {capacity} sats is too small: the least is {SMALLEST_CHANNEL_SATS}."
            )))
        } else if self.push_sats > most_pushed {
            Err(Error::InvalidInput(format!(
                "At most {most_pushed} sats can be pushed: {from} keeps a reserve and the cost of closing."
            )))
        } else {
            Ok(())
        }
    }

    /// Has `opener` ask for the channel. LDK's events about it carry `number`.
    pub(super) fn propose(
        &self,
        opener: &mut Node,
        peer: PublicKey,
        number: u128,
    ) -> Result<ChannelId, Error> {
        let settings = self.settings(opener.manager.get_current_config());
        let own = Handshake {
            to_self_delay: settings.channel_handshake_config.our_to_self_delay,
            most_htlcs: settings.channel_handshake_config.our_max_accepted_htlcs,
            ..Handshake::default()
        };
        let sats = self.terms.capacity_sats;
        let push_msat = self.push_sats * 1000;
        let created =
            opener.manager.create_channel(peer, sats, push_msat, number, None, Some(settings));
        let id = created.map_err(refusal)?;
        let record = ChannelRecord { push_msat, own, ..ChannelRecord::default() };
        opener.proposals.insert(id, Proposal { record, funding: self.funding(), settings: None });
        Ok(id)
    }

    /// The opener's usual `settings`, with this request's in their place.
    fn settings(&self, mut settings: UserConfig) -> UserConfig {
        fn replace<T>(setting: &mut T, wanted: Option<T>) {
            if let Some(wanted) = wanted {
                *setting = wanted;
            }
        }
        let [outward, inward] = self.directions;
        settings.apply(&end_settings(outward, inward));
        let options = self.options;
        let handshake = &mut settings.channel_handshake_config;
        handshake.announce_for_forwarding = !self.terms.is_private;
        replace(&mut handshake.our_htlc_minimum_msat, options.peer_htlc_minimum_msat);
        replace(&mut handshake.our_max_accepted_htlcs, options.peer_most_htlcs);
        replace(&mut handshake.our_to_self_delay, options.peer_to_self_delay);
        let limits = &mut settings.channel_handshake_limits;
        replace(&mut limits.their_to_self_delay, options.longest_own_delay);
        let policy = &mut settings.channel_config;
        replace(&mut policy.forwarding_fee_base_msat, options.base_fee_msat);
        replace(&mut policy.forwarding_fee_proportional_millionths, options.fee_rate_ppm);
        settings
    }
}

impl From<u64> for ChannelRequest {
    fn from(capacity_sats: u64) -> Self {
        Self::new(capacity_sats)
    }
}
