//! Closing channels.

use bitcoin::ScriptBuf;
use lightning::ln::channel_state::ChannelDetails;
use lightning::ln::script::ShutdownScript;
use lightning::util::config::ChannelConfigUpdate;

use super::Network;
use super::channels::{find_channel, refusal, require_no_pending_htlcs};
use crate::Error;
use crate::chain::per_1000_weight;
use crate::node::{Node, balances_msat};
use crate::records::Slot;
use crate::wallet::checked_feerate;

/// The size of a closing transaction that pays two P2WPKH outputs.
const CLOSING_VBYTES: u64 = 169;
/// What LDK offers above its feerate, to avoid a close by force.
const FEE_MARGIN_SATS: u64 = 1_000;

/// The terms of a close by agreement.
#[derive(Clone, Debug, Default)]
pub struct CloseOptions {
    /// The feerate, if it is above the network's. The channel's opener pays the fee and has the
    /// last word. With an outside peer, or with no rate given, LDK may add up to 1,000 sats.
    pub sats_per_vbyte: Option<u64>,
    /// Where the closer's coins go, if not to its wallet.
    pub script: Option<ScriptBuf>,
    /// Whether to begin although payments are pending. The close then follows the last of them.
    pub awaits_payments: bool,
}

impl Network {
    /// Closes a channel by agreement, which needs its peer running. Each side's coins reach its
    /// wallet with the next block.
    pub fn close_channel(&mut self, node: &str, point: &str) -> Result<(), Error> {
        self.close_channel_with(node, point, CloseOptions::default())
    }

    /// As [`close_channel`](Self::close_channel), on chosen terms.
    #[doc(hidden)]
    pub fn close_channel_with(
        &mut self,
        node: &str,
        point: &str,
        options: CloseOptions,
    ) -> Result<(), Error> {
        let (slot, closer) = self.synced_node(node)?;
        let (funding, channel) = find_channel(closer, point)?;
        let peer_id = channel.counterparty.node_id;
        let feerate = options.sats_per_vbyte.map(checked_feerate).transpose()?.map(per_1000_weight);
        let script =
            options.script.clone().map(ShutdownScript::try_from).transpose().map_err(|_| {
                Error::InvalidInput("A channel can be closed only to a segwit address.".into())
            })?;
        let is_exact =
            feerate.is_some() && channel.is_outbound && !self.is_outside_channel(&funding);
        self.check_closing_fee(&channel, options.sats_per_vbyte, is_exact)?;
        let manager = closer.manager.clone();
        let begin = |network: &mut Self| {
            let id = &channel.channel_id;
            let begun =
                manager.close_channel_with_feerate_and_script(id, &peer_id, feerate, script);
            begun.map_err(refusal)?;
            network.node_mut(node)?.1.edit_channel_record(funding).delivery_script = options.script;
            network.run_until_idle([slot]);
            Ok::<_, Error>(())
        };
        if self.is_outside_channel(&funding) {
            if closer.peers.peer_by_node_id(&peer_id).is_none() {
                return Err(Error::Refused(format!(
                    "{node} is not connected to {}. Connect them, or close by force.",
                    self.name_of(&peer_id)
                )));
            }
            return begin(self);
        }
        let (_, peer) =
            self.node_with_key(&peer_id).ok_or_else(|| Error::PeerRemoved(funding.to_string()))?;
        if self.is_cut(&closer.id, &peer_id) {
            return Err(Error::LinkCut(node.into(), peer.name().into()));
        }
        let peer = self.running_node(peer.name())?.0;
        let has_payments = match require_no_pending_htlcs(funding, &channel) {
            Err(refusal) if !options.awaits_payments => return Err(refusal),
            checked => checked.is_err(),
        };
        self.connect([(slot, peer)]);
        if is_exact {
            // LDK's peer takes the most that the opener offers, and that includes this margin.
            let exact = ChannelConfigUpdate {
                force_close_avoidance_max_fee_satoshis: Some(0),
                ..ChannelConfigUpdate::default()
            };
            let ids = [channel.channel_id];
            manager.update_partial_channel_config(&peer_id, &ids, &exact).map_err(refusal)?;
        }
        begin(self)?;
        if has_payments {
            return Ok(());
        }
        self.require_broadcast(|chain| chain.unconfirmed_spender(&funding).is_some(), "closing")
    }

    /// Refuses a close whose fee is more than the opener's side holds, which LDK would turn into a
    /// close by force. Unless the fee `is_exact`, LDK's margin comes on top.
    fn check_closing_fee(
        &self,
        channel: &ChannelDetails,
        sats_per_vbyte: Option<u64>,
        is_exact: bool,
    ) -> Result<(), Error> {
        let feerate = self.chain.feerate().max(sats_per_vbyte.unwrap_or(0));
        let fee_sats = feerate * CLOSING_VBYTES + if is_exact { 0 } else { FEE_MARGIN_SATS };
        let (local_msat, remote_msat) = balances_msat(channel);
        let held_sats = if channel.is_outbound { local_msat } else { remote_msat } / 1000;
        if fee_sats > held_sats {
            return Err(Error::Refused(format!(
                "At {feerate} sat/vB closing costs about {fee_sats} sats, and the opener's side of \
                 the channel holds {held_sats}. Close at a lower feerate, or by force."
            )));
        }
        Ok(())
    }

    /// Closes a channel alone, by broadcasting its latest commitment. The peer's coins are swept
    /// to its wallet after six blocks, and the closer's after 144.
    pub fn force_close_channel(&mut self, node: &str, point: &str) -> Result<(), Error> {
        let (slot, closer) = self.synced_node(node)?;
        let (funding, channel) = find_channel(closer, point)?;
        if self.chain.place(&funding.txid).is_none() {
            let cause = format!("Channel {funding} is not in a block yet. Mine one first.");
            return Err(Error::Refused(cause));
        }
        let id = channel.channel_id;
        let peer_id = channel.counterparty.node_id;
        let manager = closer.manager.clone();
        self.connect_deferred(vec![(closer.id, peer_id)]);
        (manager.force_close_broadcasting_latest_txn(&id, &peer_id, "On request".into()))
            .map_err(refusal)?;
        self.run_until_idle([slot]);
        self.require_broadcast(|chain| chain.unconfirmed_spender(&funding).is_some(), "commitment")
    }

    /// Closes those of these nodes' channels whose funding has lost to another transaction. LDK
    /// would keep such a channel for ever, and pay over it if it is zero-conf.
    pub(super) fn close_unfunded_channels(&mut self, slots: &[Slot]) {
        let mut closers = Vec::new();
        for (slot, node) in slots.iter().filter_map(|slot| Some((*slot, self.nodes.get(slot)?))) {
            for channel in node.manager.list_channels() {
                if self.has_lost_funding(node, &channel) {
                    let (id, peer) = (&channel.channel_id, &channel.counterparty.node_id);
                    let reason = "Its funding was replaced".to_owned();
                    // This fails only for a channel that is closed already.
                    node.manager.force_close_broadcasting_latest_txn(id, peer, reason).ok();
                    closers.push(slot);
                }
            }
        }
        self.run_until_idle(closers);
    }

    fn has_lost_funding(&self, node: &Node, channel: &ChannelDetails) -> bool {
        let Some(funding) = channel.funding_txo.map(|it| it.into_bitcoin_outpoint()) else {
            return false;
        };
        // An outside peer may have yet to sign, or to broadcast a funding of its own.
        let is_signed = node.channel_records.get(&funding).is_some_and(|it| it.funded_at.is_some());
        let was_broadcast = match self.terms.get(&funding) {
            Some(terms) if terms.is_outside => channel.is_outbound && is_signed,
            terms => terms.is_some(),
        };
        was_broadcast && !self.chain.is_mined_or_waiting(&funding.txid)
    }
}
