//! What changes a swap: its agreement, its addresses, and the transactions on its legs.

use jiff::Timestamp;
use serde::Deserialize;

use super::assets::Asset;
use super::error::{Result, refusal, require};
use super::market::{Market, Subject};
use super::requests::{Rfq, Thread};
use super::swap::{
    Leg, LegStep, MEDIAN_TIME_LAG_SECONDS, Outpoint, Pending, Progress, Reservation, Swap,
    leg_index,
};
use super::wallets::{self, USER};
use super::{escrows, market};
use crate::escrow::address;
use crate::model::chain::{Family, Network};
use crate::model::hash;
use crate::model::safety::before;
use crate::model::swap::Step;

/// The body of `POST /swaps/{id}/address`.
#[derive(Deserialize)]
pub(super) struct NewAddress {
    address: String,
    leg: String,
}

/// The body of `POST /swaps/{id}/fund-intent`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FundIntent {
    leg: String,
    tx_hash: Option<String>,
    from: Option<String>,
    at: Option<Timestamp>,
}

/// The body of `POST /swaps/{id}/record`, with which paper performs a step that is reported as on
/// GraphQL. An initiator's funding may bring its own hashlock and timelock.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Record {
    leg: String,
    step: Step,
    tx_hash: String,
    secret: Option<String>,
    hashlock: Option<String>,
    /// In Unix seconds.
    timelock: Option<i64>,
}

impl Market {
    /// Makes the swap of a thread that both sides have accepted.
    pub(super) fn agree(&mut self, rfq: &Rfq, thread: &Thread) -> Result<()> {
        let [taker, maker] = self.gives(rfq)?;
        let legs =
            [self.new_leg(rfq, thread, maker, false)?, self.new_leg(rfq, thread, taker, true)?];
        let mut swap = Swap {
            id: self.new_id("swap"),
            rfq_id: rfq.id.clone(),
            thread_id: thread.id.clone(),
            hashlock: thread.hashlock.clone().unwrap_or_default(),
            secret: None,
            legs,
            long: usize::from(self.lock_plan(rfq)?.taker_initiates),
            created_at: self.now,
            updated_at: None,
        };
        self.save(&mut swap)?;
        self.add_event("swap.agreed", Subject::Swap(swap.id))
    }

    fn new_leg(&self, rfq: &Rfq, thread: &Thread, asset: Asset, is_takers: bool) -> Result<Leg> {
        let plan = self.lock_plan(rfq)?;
        let hours =
            if is_takers == plan.taker_initiates { plan.long_hours } else { plan.short_hours };
        let [funder, receiver] = if is_takers {
            [&thread.taker_id, &thread.maker_id]
        } else {
            [&thread.maker_id, &thread.taker_id]
        };
        // On paper the user's addresses are filled in, so that the six core tools are enough.
        let fills_in = self.network == Network::Paper && !self.options.own_wallet;
        let address = |owner: &str| {
            (owner != USER || fills_in).then(|| wallets::address(owner, asset.chain.family))
        };
        let is_on_lab = self.options.lab.is_some() && asset.chain.family == Family::Bitcoin;
        let is_base = is_takers == rfq.is_sale();
        Ok(Leg {
            funder: funder.clone(),
            asset_id: asset.id(),
            chain: asset.chain_key().to_owned(),
            amount: if is_base { rfq.base_amount } else { thread.current_quote_amount },
            timelock: self.after(3_600 * hours),
            payout_address: address(receiver).transpose()?,
            refund_address: address(funder).transpose()?,
            htlc_address: None,
            fund_tx: None,
            claim_tx: None,
            refund_tx: None,
            progress: Progress { is_on_lab, ..Progress::default() },
        })
    }

    /// Gives a swap of format 1 what it lacks: its escrows, and addresses that are valid on their
    /// chains.
    pub(super) fn upgrade_swap(&self, swap: &mut Swap) -> Result<()> {
        let funders = swap.legs.clone().map(|leg| leg.funder);
        for (index, leg) in swap.legs.iter_mut().enumerate() {
            let family = self.asset(&leg.asset_id)?.chain.family;
            for (address, owner) in [
                (&mut leg.payout_address, &funders[1 - index]),
                (&mut leg.refund_address, &funders[index]),
            ] {
                if address.as_ref().is_some_and(|text| address::check(family, text).is_err()) {
                    *address = Some(wallets::address(owner, family)?);
                }
            }
            if let Some(transaction) = leg.fund_tx.as_ref().filter(|_| leg.is_bitcoin()) {
                leg.progress.outpoints = vec![made_up_outpoint(transaction, leg.amount.sats())];
            }
        }
        self.name_escrows(swap)
    }

    /// Saves a swap that has changed.
    pub(super) fn save(&self, swap: &mut Swap) -> Result<()> {
        swap.updated_at = Some(self.now);
        self.name_escrows(swap)?;
        self.store.save_swap(swap, self.now)
    }

    /// Fills in the address of each escrow that has one. A script has it once both keys are known,
    /// and a contract once it is funded.
    fn name_escrows(&self, swap: &mut Swap) -> Result<()> {
        for index in 0..swap.legs.len() {
            let leg = &swap.legs[index];
            swap.legs[index].htlc_address = match self.asset(&leg.asset_id)?.chain.family {
                Family::Bitcoin => {
                    self.bitcoin_escrow(swap, index).ok().map(|it| it.address().to_string())
                }
                Family::Evm if leg.fund_tx.is_some() => {
                    Some(escrows::contract_address(swap, index).to_string())
                }
                _ => None,
            };
        }
        Ok(())
    }

    pub(super) fn set_address(&self, swap: &mut Swap, new: NewAddress) -> Result<()> {
        let leg = &mut swap.legs[leg_index(&new.leg)?];
        let family = self.asset(&leg.asset_id)?.chain.family;
        address::check(family, &new.address)
            .map_err(|form| refusal(400, format_args!("the address must be {form}")))?;
        require(leg.fund_tx.is_none(), 409, "the leg is funded, so its addresses are fixed")?;
        let is_free = leg.reservation(self.now).is_none();
        require(is_free, 409, "a funding is on its way, so the leg's addresses are fixed")?;
        if leg.funder == USER {
            leg.refund_address = Some(new.address);
        } else {
            leg.payout_address = Some(new.address);
        }
        self.save(swap)
    }

    /// Reserves the funding of an EVM leg, or attaches a transaction to the reservation.
    pub(super) fn reserve(&self, swap: &mut Swap, intent: FundIntent) -> Result<()> {
        let leg = &mut swap.legs[leg_index(&intent.leg)?];
        let is_evm = self.asset(&leg.asset_id)?.chain.family == Family::Evm;
        require(leg.funder == USER && is_evm, 400, "not an EVM leg that you fund")?;
        require(leg.fund_tx.is_none(), 409, "the leg is funded already")?;
        let at = match (leg.reservation(self.now), &intent.tx_hash) {
            (None, None) => self.now,
            (None, Some(_)) => return Err(refusal(400, "the leg is not reserved")),
            (Some(held), Some(sent))
                if intent.at.is_none_or(|at| at == held.at)
                    && held.tx_hash.as_ref().is_none_or(|known| known == sent) =>
            {
                held.at
            }
            (Some(_), _) => return Err(refusal(409, "another funding of this leg is on its way")),
        };
        if let Some(from) = intent.from.filter(|_| intent.tx_hash.is_none()) {
            address::evm(&from)
                .map_err(|form| refusal(400, format_args!("from must be {form}")))?;
            leg.refund_address = Some(from);
        }
        leg.progress.reservation = Some(Reservation { at, tx_hash: intent.tx_hash });
        self.save(swap)
    }

    /// Gives back the reservation made `at`, if it names no transaction.
    pub(super) fn release(&self, swap: &mut Swap, leg: &str, at: Timestamp) -> Result<()> {
        let reservation = &mut swap.legs[leg_index(leg)?].progress.reservation;
        let released = reservation.take_if(|held| held.at == at && held.tx_hash.is_none());
        require(released.is_some(), 400, "no such reservation can be given back")?;
        self.save(swap)
    }

    /// Performs the step that the user reports, and gives its transaction's id.
    pub(super) fn record(&self, swap: &mut Swap, record: Record) -> Result<String> {
        let secret = record.secret.as_deref().unwrap_or_default();
        let taken = LegStep::new(leg_index(&record.leg)?, record.step, secret);
        self.check_simulated(swap, USER, &taken)?;
        if taken.step == Step::Fund {
            self.override_lock(swap, taken.leg, &record)?;
        }
        self.simulate(swap, &taken, &record.tx_hash)?;
        Ok(record.tx_hash)
    }

    /// Gives a leg the hashlock and timelock that its funding names, if any.
    fn override_lock(&self, swap: &mut Swap, index: usize, record: &Record) -> Result<()> {
        let hashlock = record.hashlock.as_deref().map_or(swap.hashlock.clone(), hash::normalize);
        let named = record.timelock.and_then(|seconds| Timestamp::from_second(seconds).ok());
        let end = named.unwrap_or(swap.legs[index].timelock);
        if index != swap.long {
            require(hashlock == swap.hashlock, 400, "the hashlock must be the initiator's")?;
            let is_shorter = end < swap.legs[swap.long].timelock;
            require(is_shorter, 400, "the timelock must end before the initiator's")?;
        } else if end != swap.legs[index].timelock {
            // The other side answers with a lock that ends safely earlier.
            let other = &mut swap.legs[1 - index].timelock;
            *other = (*other).min(before(end, end.duration_since(self.now) / 3));
        }
        swap.hashlock = hashlock;
        swap.legs[index].timelock = end;
        Ok(())
    }

    /// Checks that a simulated chain would take the step from `user` now.
    pub(super) fn check_simulated(&self, swap: &Swap, user: &str, taken: &LegStep) -> Result<()> {
        swap.check(user, taken, self.now)?;
        let leg = &swap.legs[taken.leg];
        let reason = "this leg runs on a lab network's chain, which does not show the step";
        require(!leg.progress.is_on_lab, 409, reason)?;
        let is_lagging = self.options.confirmations
            && leg.is_bitcoin()
            && self.now < market::later(leg.timelock, MEDIAN_TIME_LAG_SECONDS);
        let reason = "non-final: Bitcoin's median time passes a timelock about an hour late";
        require(taken.step != Step::Refund || !is_lagging, 400, reason)
    }

    /// Has the simulated chain take a step, with a transaction that has this id.
    pub(super) fn simulate(&self, swap: &mut Swap, taken: &LegStep, id: &str) -> Result<()> {
        if taken.step != Step::Fund {
            return self.pay_out(swap, taken, id);
        }
        let fee = swap.fee(taken.leg).sats();
        let leg = &mut swap.legs[taken.leg];
        if leg.is_bitcoin() {
            let lacking = leg.amount.sats().saturating_sub(leg.held());
            leg.progress.outpoints.push(made_up_outpoint(id, lacking));
            leg.progress.fee_paid = fee;
        }
        self.simulate_payment(swap, taken.leg, id)
    }

    /// Records a funding on a simulated chain, where it may take time to confirm. A Bitcoin leg has
    /// its outpoints already.
    pub(super) fn simulate_payment(&self, swap: &mut Swap, index: usize, id: &str) -> Result<()> {
        let leg = &mut swap.legs[index];
        leg.fund_tx.get_or_insert_with(|| id.to_owned());
        let seconds = escrows::confirmation_seconds(self.asset(&leg.asset_id)?.chain);
        let wait = self.options.confirmations.then_some(Pending::Until(self.after(seconds)));
        self.judge_payment(swap, index, wait)?;
        self.save(swap)
    }

    /// Decides whether what has been paid into a leg funds it. `wait` is what its confirmation
    /// waits for, if anything.
    pub(super) fn judge_payment(
        &self,
        swap: &mut Swap,
        index: usize,
        wait: Option<Pending>,
    ) -> Result<()> {
        let fee = swap.fee(index).sats();
        let leg = &mut swap.legs[index];
        leg.progress.sent_at.get_or_insert(self.now);
        leg.progress.reservation = None;
        leg.progress.pending = match () {
            () if leg.is_bitcoin() && leg.held() < leg.amount.sats() => Some(Pending::Short),
            () if leg.is_bitcoin() && leg.progress.fee_paid < fee => Some(Pending::Fee),
            () => wait,
        };
        if leg.is_funded() && leg.progress.funded_at.is_none() {
            leg.progress.funded_at = Some(self.now);
            self.add_event("swap.funded", Subject::Swap(swap.id.clone()))?;
        }
        Ok(())
    }

    /// Records the claim or the refund of a leg.
    pub(super) fn pay_out(&self, swap: &mut Swap, taken: &LegStep, id: &str) -> Result<()> {
        let event = if taken.step == Step::Claim {
            swap.legs[taken.leg].claim_tx = Some(id.to_owned());
            let known = swap.secret.replace(taken.secret.clone());
            if known.is_none() { "secret.revealed" } else { "swap.settled" }
        } else {
            swap.legs[taken.leg].refund_tx = Some(id.to_owned());
            "swap.refunded"
        };
        self.save(swap)?;
        self.add_event(event, Subject::Swap(swap.id.clone()))
    }

    /// The id of the simulated transaction for a step.
    pub(super) fn made_up_id(swap: &Swap, taken: &LegStep) -> String {
        let digest = hash::digest(format!("{} {} {}", swap.id, taken.leg, taken.step));
        if swap.legs[taken.leg].is_bitcoin() { digest } else { hash::prefixed(&digest) }
    }
}

/// The first output of a transaction that was never on a chain, and whose id may be of any form.
fn made_up_outpoint(transaction: &str, value: u64) -> Outpoint {
    let txid =
        hash::parse_hex("txid", transaction, 32).unwrap_or_else(|_| hash::digest(transaction));
    Outpoint { txid, vout: 0, value }
}
