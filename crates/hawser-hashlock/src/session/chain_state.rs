//! Corrects the venue's account of a swap by what the chains show.

use hawser_core::{ErrorCode, ToolError};

use super::TradingSession;
use super::chains::{Reader, contract};
use crate::Result;
use crate::escrow::bitcoin::Payment;
use crate::escrow::bytes32;
use crate::escrow::pins::Pins;
use crate::model::swap::{AwaitedFee, Leg, LockState, OnChain, Swap};
use crate::reader::Observed;

impl TradingSession {
    /// Reads both escrows, where their chains have readers, and a secret that a claim has shown. A
    /// reader's failure is kept on its leg: it stops a funding or a release, and nothing else.
    pub(super) async fn add_chain_state(&self, swap: &mut Swap) {
        let observe = |leg| self.in_time(self.observe(swap, leg));
        let (mine, theirs) = tokio::join!(observe(&swap.mine), observe(&swap.theirs));
        let venues_view = swap.theirs.lock;
        let secrets = [apply(&mut swap.mine, mine), apply(&mut swap.theirs, theirs)];
        if swap.local.is_remembered {
            doubt_unseen_ends(swap);
        }
        // The venue builds no second funding until it has recorded the first.
        if swap.mine.lock == LockState::Unfunded
            && swap.theirs.lock == LockState::Funded
            && venues_view != LockState::Funded
        {
            swap.theirs.lock = LockState::Unconfirmed;
        }
        if swap.public_secret.is_none() {
            let secret = match secrets.into_iter().flatten().next() {
                None => self.in_time(self.secret_in_claim(swap)).await.ok().flatten(),
                shown => shown,
            };
            swap.public_secret = secret.map(hex::encode);
        }
    }

    /// The secret in the EVM transaction that claimed the user's leg.
    async fn secret_in_claim(&self, swap: &Swap) -> Result<Option<[u8; 32]>> {
        let leg = &swap.mine;
        let hashlock = swap.hashlock.as_deref().and_then(bytes32);
        let known = contract(leg).zip(hashlock).filter(|_| leg.lock == LockState::Claimed);
        let Some((contract, hashlock)) = known else { return Ok(None) };
        match self.reader(swap, leg).await? {
            Some(Reader::Evm(rpc, _)) => {
                rpc.secret(contract, leg.claim_tx.as_deref(), &hashlock).await
            }
            _ => Ok(None),
        }
    }

    /// The fee that the venue may be waiting for: the user's Bitcoin escrow is full, and the venue
    /// has not counted it.
    pub(super) async fn awaited_fee(&self, swap: &Swap) -> Option<AwaitedFee> {
        let Some(Pins::Bitcoin(pins)) = self.pins(&swap.mine) else { return None };
        let payment = Payment::of(swap, 0, &pins).ok()?;
        let (treasury, fee) = payment.fee?;
        if swap.mine.held? < payment.amount.to_sat().into() {
            return None;
        }
        let paid = self.in_time(async {
            match self.reader(swap, &swap.mine).await? {
                Some(Reader::Bitcoin(esplora, _)) => {
                    esplora.fee_paid(&payment.escrow, &treasury).await.map(Some)
                }
                _ => Ok(None),
            }
        });
        let paid = paid.await.ok().flatten();
        paid.is_none_or(|paid| paid < fee).then(|| AwaitedFee {
            treasury: treasury.to_string(),
            sats: fee.to_sat(),
            is_missing: paid.is_some(),
        })
    }

    /// Gives `reading` half of the time of one request, however many it makes. A stalled reader
    /// must not hold up a claim.
    pub(crate) fn in_time<T>(
        &self,
        reading: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Result<T>> {
        let limit = self.timeout() / 2;
        // A reading is large, and would otherwise be part of every future that reads a swap.
        let reading = Box::pin(reading);
        async move {
            tokio::time::timeout(limit, reading).await.unwrap_or_else(|_| {
                let message = format!("A chain's reader gave no whole answer within {limit:?}.");
                Err(ToolError::new(ErrorCode::Unavailable, message))
            })
        }
    }
}

/// Disbelieves the venue's claim or refund of an escrow that the chain does not show, while the user
/// may have funds at stake. Their funding may only be waiting for a block.
fn doubt_unseen_ends(swap: &mut Swap) {
    let doubt = |leg: &mut Leg| {
        let is_unseen = matches!(leg.on_chain, OnChain::Read { lock: LockState::Unfunded, .. });
        if is_unseen && matches!(leg.lock, LockState::Claimed | LockState::Refunded) {
            leg.lock = LockState::Unconfirmed;
        }
    };
    doubt(&mut swap.mine);
    if swap.mine.lock.holds_funds() {
        doubt(&mut swap.theirs);
    }
}

/// Takes a reading into `leg`, and gives the secret if it shows one.
fn apply(leg: &mut Leg, reading: Result<Option<Observed>>) -> Option<[u8; 32]> {
    let observed =
        reading.inspect_err(|error| leg.on_chain = OnChain::Unreadable(error.clone().into()));
    let observed = observed.ok()??;
    leg.on_chain = OnChain::Read { lock: observed.lock, problem: observed.problem() };
    if observed.lock == LockState::Unfunded {
        // The reader may be behind, so this must not lead to a second payment, or end a claim.
        if leg.lock.holds_funds() {
            leg.lock = LockState::Unconfirmed;
        }
        return None;
    }
    leg.lock = observed.lock;
    leg.contract = observed.contract;
    if !observed.coins.is_empty() {
        leg.set_outputs(observed.coins.into_iter().map(Into::into).collect());
    }
    observed.secret
}
