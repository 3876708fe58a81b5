//! A node's channels that LDK has closed. How each ended is read from the chain and the channel's
//! monitor, which is kept for good, so a reorg needs no correction here.

use bitcoin::secp256k1::PublicKey;
use bitcoin::{OutPoint, Txid};
use lightning::chain::channelmonitor::{Balance, BalanceSource};

use crate::chain::{KnownTx, is_commitment};
use crate::node::{FundedChannel, Node, Party};
use crate::{Error, Network, Purpose};

/// How a channel was closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CloseKind {
    /// By agreement.
    Cooperative,
    /// With the latest commitment of this end.
    Forced(Party),
    /// With a revoked commitment.
    Breach,
    /// Its funding never reached the chain.
    Unfunded,
}

/// A channel that carries no more payments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClosedChannel {
    pub point: OutPoint,
    pub peer: PublicKey,
    pub short_id: Option<u64>,
    /// For a zero-conf channel, the id that this end chose for it.
    pub alias: Option<u64>,
    pub capacity_sats: u64,
    pub is_private: bool,
    pub is_opener: bool,
    pub has_anchors: bool,
    /// `None` while nothing spends its funding.
    pub kind: Option<CloseKind>,
    /// Who began the close, if that is known.
    pub closed_by: Option<Party>,
    /// The transaction that spends its funding, in a block or the mempool.
    pub closing_txid: Option<Txid>,
    /// The height of that transaction, once the node has seen it in a block.
    pub closing_height: Option<u32>,
    /// This end's share at the close, before fees.
    pub last_balance_msat: Option<u64>,
    /// What the closing transaction pays this end, apart from HTLCs.
    pub settled_sats: u64,
    /// What this end has still to receive.
    pub limbo_sats: u64,
    /// The height at which its own output is free, while it waits for that.
    pub maturity_height: Option<u32>,
    /// The HTLCs that are being resolved on chain.
    pub htlcs: Vec<ClosingHtlc>,
    /// Its output of a close by agreement, or those of a commitment that are free by now.
    pub outputs: Vec<OwnOutput>,
    /// Whether nothing of it is left to wait for. A close by agreement needs only one block.
    pub is_resolved: bool,
    pub memo: String,
}

/// An HTLC of a channel that was closed by force.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClosingHtlc {
    pub is_incoming: bool,
    pub sats: u64,
    /// The height at which it times out or, once it is claimed, is free.
    pub maturity_height: u32,
    /// Whether a claim of it is in a block.
    pub is_claimed: bool,
}

/// An output of a closing transaction that belongs to the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OwnOutput {
    pub point: OutPoint,
    pub sats: u64,
    pub spent_by: Option<Txid>,
}

#[doc(hidden)]
impl Network {
    /// Every channel of a running node that LDK has closed, in the order of their fundings.
    pub fn closed_channels(&self, node: &str) -> Result<Vec<ClosedChannel>, Error> {
        let (_, node) = self.running_node(node)?;
        let mut closed = node.closed_channels();
        closed.sort_by_key(|channel| self.funding_order(channel.point));
        Ok(closed.into_iter().filter_map(|it| self.describe_closed(node, it)).collect())
    }

    fn describe_closed(&self, node: &Node, channel: FundedChannel) -> Option<ClosedChannel> {
        let FundedChannel { id, point, peer, has_anchors } = channel;
        let terms = self.terms.get(&point)?;
        let record = node.channel_records.get(&point).cloned().unwrap_or_default();
        let closing = self.chain.spender(&point).and_then(|txid| self.chain.transaction(&txid));
        let place = closing.and_then(|known| self.chain.place(&known.txid));
        let closing_height = place.map(|(height, _)| height).filter(|it| *it <= node.height());
        let balances = node.claimable_balances(id);
        let unswept = node.unswept_of(point, &self.chain);

        let kind = match closing {
            Some(closing) => Some(self.close_kind(node, &channel, closing, &balances)),
            None => self.chain.output(&point).is_none().then_some(CloseKind::Unfunded),
        };
        let released = closing.zip(closing_height).into_iter();
        let released = released.flat_map(|(known, at)| node.released_outputs(id, &known.tx, at));
        let own: Vec<_> = match closing.filter(|_| kind == Some(CloseKind::Cooperative)) {
            Some(agreed) => {
                let script = record.delivery_script.unwrap_or_else(|| node.wallet.fixed_script());
                let paying = agreed.outputs().filter(|(_, output)| output.script_pubkey == script);
                paying.map(|(point, _)| point).collect()
            }
            None => released.collect(),
        };
        let outputs = own.into_iter().filter_map(|point| {
            let sats = self.chain.output(&point)?.value.to_sat();
            Some(OwnOutput { point, sats, spent_by: self.chain.spender(&point) })
        });
        let outputs: Vec<_> = outputs.collect();
        let awaited = balances.iter().find_map(awaited_output);
        Some(ClosedChannel {
            point,
            peer,
            short_id: self.short_id(&point),
            alias: record.alias,
            capacity_sats: terms.capacity_sats,
            is_private: terms.is_private,
            is_opener: self.has_funded(node, &point),
            has_anchors,
            kind,
            closed_by: record.closed_by,
            closing_txid: closing.map(|known| known.txid),
            closing_height,
            last_balance_msat: record.last_balance_msat,
            settled_sats: awaited
                .map_or_else(|| outputs.iter().map(|output| output.sats).sum(), |(sats, _)| sats),
            limbo_sats: (balances.iter().map(Balance::claimable_amount_satoshis))
                .chain(unswept.iter().map(|output| output.sats))
                .sum(),
            maturity_height: (awaited.map(|(_, height)| height))
                .or_else(|| unswept.iter().filter_map(|output| output.locked_until).max()),
            htlcs: balances.iter().filter_map(closing_htlc).collect(),
            outputs,
            is_resolved: match kind {
                Some(CloseKind::Unfunded) => true,
                Some(CloseKind::Cooperative) => closing_height.is_some(),
                _ => closing_height.is_some() && balances.is_empty() && unswept.is_empty(),
            },
            memo: record.memo,
        })
    }

    fn close_kind(
        &self,
        node: &Node,
        channel: &FundedChannel,
        closing: &KnownTx,
        balances: &[Balance],
    ) -> CloseKind {
        let is_revoked =
            |it: &Balance| matches!(it, Balance::CounterpartyRevokedOutputClaimable { .. });
        let mut claims = closing
            .outputs()
            .filter_map(|(point, _)| self.chain.transaction(&self.chain.spender(&point)?));
        if !is_commitment(&closing.tx) {
            CloseKind::Cooperative
        } else if balances.iter().any(is_revoked)
            || claims.any(|claim| self.purpose(claim) == Purpose::Justice)
        {
            CloseKind::Breach
        } else if node
            .signed_commitment(channel.id)
            .is_some_and(|it| it.compute_txid() == closing.txid)
        {
            CloseKind::Forced(Party::Local)
        } else {
            CloseKind::Forced(Party::Remote)
        }
    }

    /// Whether a channel's funding spends the node's coins.
    fn has_funded(&self, node: &Node, point: &OutPoint) -> bool {
        let inputs =
            self.chain.transaction(&point.txid).into_iter().flat_map(KnownTx::spent_points);
        let mut spent = inputs.filter_map(|input| self.chain.output(&input));
        spent.any(|output| node.wallet.owns(&output.script_pubkey))
    }
}

/// The amount of the node's own output of a commitment, and the height that frees it.
fn awaited_output(balance: &Balance) -> Option<(u64, u32)> {
    match balance {
        Balance::ClaimableAwaitingConfirmations {
            amount_satoshis,
            confirmation_height,
            source: BalanceSource::HolderForceClosed | BalanceSource::CounterpartyForceClosed,
        } => Some((*amount_satoshis, *confirmation_height)),
        _ => None,
    }
}

fn closing_htlc(balance: &Balance) -> Option<ClosingHtlc> {
    let (is_incoming, sats, maturity_height, is_claimed) = match *balance {
        Balance::ContentiousClaimable { amount_satoshis, timeout_height, .. } => {
            (true, amount_satoshis, timeout_height, false)
        }
        Balance::MaybePreimageClaimableHTLC { amount_satoshis, expiry_height, .. } => {
            (true, amount_satoshis, expiry_height, false)
        }
        Balance::MaybeTimeoutClaimableHTLC { amount_satoshis, claimable_height, .. } => {
            (false, amount_satoshis, claimable_height, false)
        }
        // LDK no longer tells the direction of an HTLC that is claimed.
        Balance::ClaimableAwaitingConfirmations {
            amount_satoshis,
            confirmation_height,
            source: BalanceSource::Htlc,
        } => (false, amount_satoshis, confirmation_height, true),
        _ => return None,
    };
    Some(ClosingHtlc { is_incoming, sats, maturity_height, is_claimed })
}
