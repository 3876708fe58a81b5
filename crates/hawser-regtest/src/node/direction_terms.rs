//! The fees and limits of one direction of a channel, as LDK's settings.

use lightning::ln::channelmanager::MIN_CLTV_EXPIRY_DELTA;
use lightning::util::config::{
    ChannelConfigOverrides, ChannelConfigUpdate, ChannelHandshakeConfigUpdate,
};

/// What applies to the payments that one end sends into a channel. What is `None` has the node's
/// usual value.
#[derive(Clone, Copy, Debug, Default)]
pub struct DirectionTerms {
    /// The fixed part of the sender's forwarding fee.
    pub base_fee_msat: Option<u32>,
    /// The proportional part, in millionths.
    pub fee_rate_ppm: Option<u32>,
    /// The blocks that the sender wants between the time locks on either side.
    pub cltv_delta: Option<u16>,
    /// The smallest HTLC.
    pub htlc_minimum_msat: Option<u64>,
    /// How many HTLCs may be pending at once.
    pub most_htlcs: Option<u16>,
    /// How much of the capacity they may add up to. LDK has no other limit on an HTLC's size.
    pub in_flight_percent: Option<u8>,
}

impl DirectionTerms {
    /// The least `cltv_delta` that LDK takes.
    pub const LEAST_CLTV_DELTA: u16 = MIN_CLTV_EXPIRY_DELTA;
    /// The protocol's bound on `most_htlcs`.
    pub const MOST_HTLCS: u16 = super::components::MOST_HTLCS;
}

/// The settings of the end that sends `outward` and receives `inward`. A direction's fees are its
/// sender's to set, and its limits its receiver's.
pub(crate) fn end_settings(
    outward: DirectionTerms,
    inward: DirectionTerms,
) -> ChannelConfigOverrides {
    ChannelConfigOverrides {
        handshake_overrides: Some(ChannelHandshakeConfigUpdate {
            htlc_minimum_msat: inward.htlc_minimum_msat,
            max_accepted_htlcs: inward.most_htlcs,
            max_inbound_htlc_value_in_flight_percent_of_channel: inward.in_flight_percent,
            ..ChannelHandshakeConfigUpdate::default()
        }),
        update_overrides: Some(ChannelConfigUpdate {
            forwarding_fee_base_msat: outward.base_fee_msat,
            forwarding_fee_proportional_millionths: outward.fee_rate_ppm,
            cltv_expiry_delta: outward.cltv_delta,
            ..ChannelConfigUpdate::default()
        }),
    }
}
