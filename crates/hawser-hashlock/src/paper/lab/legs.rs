//! The market's side of a leg on the lab's chain: what the chain shows, and what is to be sent.

use bitcoin::Transaction;

use super::client::{Seen, Tip};
use crate::escrow::bitcoin::Payment;
use crate::model::swap::Step;
use crate::paper::broadcast::{Broadcast, Decoded, step_of};
use crate::paper::error::{Result, unless_refused};
use crate::paper::escrows::{bitcoin_confirmations, coins};
use crate::paper::market::Market;
use crate::paper::swap::{LegStep, Pending, Swap};
use crate::paper::wallets::USER;

/// Blocks that are mined together are stamped a little ahead of their clock. Paper's clock follows
/// a block only if it is further ahead than this.
const BLOCK_TIME_SLACK_SECONDS: i64 = 60;

/// Something to send to the lab's chain.
pub(super) enum Job {
    /// A payment to make with the lab's coins, at a fee rate.
    Pay(Payment, u64),
    Send(Transaction),
}

/// The user's broadcast, where it is for the lab's chain.
pub(super) struct UsersJob {
    pub(super) job: Job,
    pub(super) network_fee: Option<String>,
}

/// An escrow that is being followed.
pub(super) struct Followed {
    swap: String,
    leg: usize,
    pub(super) address: String,
}

impl Market {
    /// Takes the chain's time and fee rate, and gives the escrows that must be read.
    pub(super) fn start_following(&mut self, tip: Tip, fee_rate: u64) -> Result<Vec<Followed>> {
        self.state.lab_fee_rate = fee_rate;
        let mut followed = Vec::new();
        for swap in self.store.followed_swaps()? {
            for (leg, row) in swap.legs.iter().enumerate().filter(|(_, leg)| leg.is_open_on_lab()) {
                let escrow = |address| Followed { swap: swap.id.clone(), leg, address };
                followed.extend(row.htlc_address.clone().map(escrow));
            }
        }
        let lag = tip.timestamp - self.now.as_second();
        self.advance(if lag > BLOCK_TIME_SLACK_SECONDS { lag } else { 0 })?;
        Ok(followed)
    }

    /// Makes a leg's record agree with its escrow's history, in a chain of `height` blocks.
    pub(super) fn observe(&self, escrow: &Followed, history: &[Seen], height: u64) -> Result<()> {
        let known = self.store.swap(&escrow.swap)?;
        let mut swap = known.clone();
        let index = escrow.leg;
        let script = self.bitcoin_escrow(&swap, index)?;
        let needed = if self.options.confirmations {
            bitcoin_confirmations(self.asset(&swap.legs[index].asset_id)?.chain)
        } else {
            1
        };
        // A payment can be replaced or undone, so the record is made anew.
        let leg = &mut swap.legs[index];
        leg.progress.outpoints.clear();
        leg.progress.fee_paid = 0;
        let mut wait = None;
        for seen in history.iter().filter(|it| !script.coins_in(&it.transaction).is_empty()) {
            self.add_payment(&mut swap, index, &seen.transaction)?;
            if seen.height.is_none_or(|mined| mined + needed > height + 1) {
                wait = Some(Pending::Blocks);
            }
        }
        let leg = &mut swap.legs[index];
        leg.fund_tx = leg.progress.outpoints.first().map(|output| output.txid.clone());
        leg.progress.pending = None;
        if leg.fund_tx.is_some() {
            self.judge_payment(&mut swap, index, wait)?;
        } else {
            leg.progress.sent_at = None;
            leg.progress.is_abandoned = self.now >= known.deadline();
        }
        if swap != known {
            self.save(&mut swap)?;
        }
        let held = coins(&swap.legs[index]);
        for Seen { transaction, .. } in history {
            let mut inputs = transaction.input.iter();
            let spending =
                inputs.find(|it| held.iter().any(|coin| coin.outpoint == it.previous_output));
            if let Some(input) = spending {
                let txid = transaction.compute_txid().to_string();
                return self.pay_out(&mut swap, &step_of(index, &input.witness), &txid);
            }
        }
        Ok(())
    }

    /// What the traders and the keeper want to send now.
    pub(super) fn lab_jobs(&mut self) -> Result<Vec<Job>> {
        self.tick()?;
        let mut jobs = Vec::new();
        for swap in self.store.followed_swaps()? {
            let trader = &swap.legs[1 - swap.users_leg()].funder;
            let is_on_lab = |taken: &LegStep| swap.legs[taken.leg].progress.is_on_lab;
            for taken in self.traders_steps(&swap).into_iter().filter(is_on_lab) {
                jobs.extend(unless_refused(self.job(&swap, trader, &taken))?);
            }
            let kept = self.keepers_step(&swap).filter(|(taken, _)| is_on_lab(taken));
            jobs.extend(kept.map(|(_, transaction)| Job::Send(transaction)));
        }
        Ok(jobs)
    }

    /// The job that takes a step with the key that paper keeps for `owner`.
    fn job(&self, swap: &Swap, owner: &str, taken: &LegStep) -> Result<Job> {
        Ok(if taken.step == Step::Fund {
            Job::Pay(self.payment(swap, taken.leg)?, self.fee_rate(&swap.legs[taken.leg]))
        } else {
            Job::Send(self.sign_spend(swap, owner, taken)?)
        })
    }

    /// What the user's broadcast sends to the lab's chain, or `None` if it is for a simulated one.
    pub(super) fn users_job(&self, body: &Broadcast) -> Result<Option<UsersJob>> {
        Ok(match self.decode(body)? {
            Decoded::Order(swap, taken) if swap.legs[taken.leg].progress.is_on_lab => {
                swap.check(USER, &taken, self.now)?;
                let job = self.job(&swap, USER, &taken)?;
                Some(UsersJob { job, network_fee: self.network_fee(&swap, &taken) })
            }
            Decoded::Bitcoin(transaction) => {
                let leg = self.leg_of(&transaction)?;
                let is_for_lab =
                    leg.is_none_or(|(swap, index, _)| swap.legs[index].progress.is_on_lab);
                is_for_lab.then_some(UsersJob { job: Job::Send(transaction), network_fee: None })
            }
            _ => None,
        })
    }
}
