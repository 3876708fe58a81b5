//! A node's closed channels that still owe it coins, and what those wait for.

use bitcoin::secp256k1::PublicKey;
use bitcoin::{OutPoint, Txid};
use lightning::chain::channelmonitor::{Balance, BalanceSource};

use super::claims::UNPAID_CLAIM_BLOCKS;
use super::{Channel, ChannelState, FundedChannel, Node};
use crate::chain::Chain;

/// How many waits a channel's description names.
const MOST_WAITS: usize = 5;

/// A channel that LDK has closed, with coins still on their way.
pub(crate) struct Closing {
    pub(crate) channel: FundedChannel,
    pub(crate) balances: Vec<Balance>,
    pub(crate) unswept: Vec<Unswept>,
}

/// An output of a closed channel that LDK no longer counts, and that the wallet does not have yet.
pub(crate) struct Unswept {
    pub(crate) sats: u64,
    /// The height that frees it, if a shorter chain has locked it again. Any other is not worth a
    /// sweep at the present feerate.
    pub(crate) locked_until: Option<u32>,
}

impl Node {
    pub(crate) fn closing_channels(&self, chain: &Chain) -> Vec<Closing> {
        let closing = self.closed_channels().into_iter().filter_map(|channel| {
            // A funding that was replaced before it was mined left its coins in the wallet.
            chain.output(&channel.point)?;
            let balances = self.claimable_balances(channel.id);
            let unswept = self.unswept_of(channel.point, chain);
            let has_coins = !balances.is_empty() || !unswept.is_empty();
            has_coins.then_some(Closing { channel, balances, unswept })
        });
        closing.collect()
    }

    /// Its unswept outputs of the channel with this funding.
    pub(crate) fn unswept_of(&self, funding: OutPoint, chain: &Chain) -> Vec<Unswept> {
        let outputs = self.unswept_outputs(chain).into_iter();
        let of_channel = outputs.filter(|(point, _)| stems_from(chain, point.txid, funding));
        let unswept = of_channel.filter_map(|(point, locked_until)| {
            Some(Unswept { sats: chain.output(&point)?.value.to_sat(), locked_until })
        });
        unswept.collect()
    }
}

/// Whether a transaction is a channel's commitment, or an HTLC claim that spends that.
fn stems_from(chain: &Chain, txid: Txid, funding: OutPoint) -> bool {
    let commitment = chain.spender(&funding);
    let mut spent = chain.transaction(&txid).into_iter().flat_map(|known| known.spent_points());
    commitment == Some(txid) || spent.any(|point| commitment == Some(point.txid))
}

impl Closing {
    pub(crate) fn peer(&self) -> &PublicKey {
        &self.channel.peer
    }

    /// Fills in what `channel` has yet to say: its state, its amounts and what they wait for.
    pub(crate) fn describe(&self, node: &Node, chain: &Chain, channel: Channel) -> Channel {
        let state = match self.balances.first() {
            Some(Balance::ClaimableOnChannelClose { .. }) => ChannelState::WaitingToClose,
            Some(Balance::ClaimableAwaitingConfirmations {
                source: BalanceSource::CoopClose,
                ..
            }) => ChannelState::Closing,
            _ => ChannelState::ForceClosing,
        };
        let due_sats: u64 = self.balances.iter().map(Balance::claimable_amount_satoshis).sum();
        let undecided = self.balances.iter().map(|balance| match balance {
            Balance::MaybeTimeoutClaimableHTLC {
                amount_satoshis, outbound_payment: true, ..
            }
            | Balance::MaybePreimageClaimableHTLC { amount_satoshis, .. } => *amount_satoshis,
            _ => 0,
        });
        let unswept_sats: u64 = self.unswept.iter().map(|output| output.sats).sum();
        Channel {
            state,
            local_msat: (due_sats + unswept_sats) * 1000,
            pending_msat: undecided.sum::<u64>() * 1000,
            waiting_for: Some(self.waits(node, chain)),
            blocks_left: self.blocks_left(chain),
            ..channel
        }
    }

    /// How many more blocks end the last of its time locks, if any is running.
    fn blocks_left(&self, chain: &Chain) -> Option<u32> {
        let ends = self.balances.iter().filter_map(|balance| match *balance {
            Balance::ClaimableAwaitingConfirmations { confirmation_height: height, .. }
            | Balance::MaybeTimeoutClaimableHTLC { claimable_height: height, .. }
            | Balance::MaybePreimageClaimableHTLC { expiry_height: height, .. } => Some(height),
            _ => None,
        });
        let last =
            ends.chain(self.unswept.iter().filter_map(|output| output.locked_until)).max()?;
        last.checked_sub(chain.height()).filter(|blocks| *blocks > 0)
    }

    fn waits(&self, node: &Node, chain: &Chain) -> String {
        if !node.has_chain_access {
            return format!("{} sees no blocks until its backend runs.", node.name());
        }
        let mut waits: Vec<_> = self.balances.iter().map(|it| self.wait(it, node, chain)).collect();
        let mut small_sats = 0;
        for Unswept { sats, locked_until } in &self.unswept {
            match locked_until {
                Some(height) => waits.push(format!(
                    "{sats} sats are locked again until height {height}, since blocks were undone."
                )),
                None => small_sats += sats,
            }
        }
        if small_sats > 0 {
            waits.push(format!(
                "{small_sats} sats wait for fees to fall: at {} sat/vB a sweep would cost more.",
                chain.feerate()
            ));
        }
        if waits.len() > MOST_WAITS {
            let rest = waits.len() - MOST_WAITS;
            waits.truncate(MOST_WAITS);
            waits.push(format!("{rest} more amounts wait too."));
        }
        waits.join(" ")
    }

    fn wait(&self, balance: &Balance, node: &Node, chain: &Chain) -> String {
        let feerate = chain.feerate();
        let until_mined = match chain.is_calm() {
            true => "the next block".to_owned(),
            false => format!("a block at {feerate} sat/vB, or for fees to fall"),
        };
        let closing = chain.spender(&self.channel.point).and_then(|txid| chain.transaction(&txid));
        let claim = |sats: u64, expiry: u32| {
            let outputs = closing.into_iter().flat_map(|known| known.outputs());
            let mut same = outputs.filter(|(_, output)| output.value.to_sat() == sats);
            if same.any(|(point, _)| chain.unconfirmed_spender(&point).is_some()) {
                format!("The claim of {sats} sats waits for {until_mined}.")
            } else if chain.is_calm() {
                format!(
                    "The claim of {sats} sats is retried within 15 blocks. It may need confirmed \
                     coins in {}'s wallet for its fee, and from height {} is mined without.",
                    node.name(),
                    expiry.saturating_add(UNPAID_CLAIM_BLOCKS)
                )
            } else {
                format!(
                    "The claim of {sats} sats waits for fees to fall, or for enough coins in {}'s \
                     wallet to pay {feerate} sat/vB.",
                    node.name()
                )
            }
        };
        match *balance {
            Balance::ClaimableOnChannelClose { .. } if closing.is_some() || chain.is_calm() => {
                format!("Its closing transaction waits for {until_mined}.")
            }
            Balance::ClaimableOnChannelClose { .. } => format!(
                "Its commitment waits for fees to fall, or for enough coins in {}'s wallet to pay \
                 {feerate} sat/vB.",
                node.name()
            ),
            Balance::ClaimableAwaitingConfirmations {
                amount_satoshis: sats,
                confirmation_height: height,
                ..
            } => format!("{sats} sats are locked until height {height}."),
            Balance::MaybeTimeoutClaimableHTLC {
                amount_satoshis: sats, claimable_height, ..
            } if chain.height() < claimable_height => {
                format!("A payment of {sats} sats times out at height {claimable_height}.")
            }
            Balance::MaybeTimeoutClaimableHTLC {
                amount_satoshis: sats,
                claimable_height: expiry,
                ..
            }
            | Balance::ContentiousClaimable {
                amount_satoshis: sats, timeout_height: expiry, ..
            } => claim(sats, expiry),
            Balance::MaybePreimageClaimableHTLC {
                amount_satoshis: sats, expiry_height, ..
            } => {
                format!(
                    "A payment of {sats} sats waits for its preimage, or for the peer to take it \
                     back from height {expiry_height}."
                )
            }
            Balance::CounterpartyRevokedOutputClaimable { amount_satoshis: sats } => {
                format!("The justice transaction for {sats} sats waits for {until_mined}.")
            }
        }
    }
}
