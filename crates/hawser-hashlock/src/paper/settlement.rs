//! The steps on a swap that the user does not take: the other trader's, and those of the venue's
//! keeper, which sends the Bitcoin spends that the user has signed ahead.

use bitcoin::Transaction;
use serde::{Deserialize, Serialize};

use super::error::{Result, refusal, require, unless_refused};
use super::escrows::{branch, coins};
use super::market::{Market, later};
use super::swap::{LegStep, MEDIAN_TIME_LAG_SECONDS, Outpoint, Pending, Presigned, Swap};
use super::traders::secret_of;
use super::wallets::USER;
use crate::escrow::bytes32;
use crate::escrow::signed::SignedSpend;
use crate::escrow::spend::{Sweep, finalize};
use crate::model::swap::Step;

/// The fee levels that are offered for signing ahead, as multiples of the present rate.
const FEE_LEVELS: [u64; 3] = [1, 3, 9];

/// The query of `GET …/presign`.
#[derive(Deserialize)]
pub(super) struct PresignQuery {
    kind: Option<Step>,
}

/// The answer to `GET …/presign`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PresignOffer {
    kind: Step,
    to_address: String,
    signer_pubkey_hex: String,
    inputs: Vec<Outpoint>,
    levels: Vec<OfferedLevel>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OfferedLevel {
    fee_sats: u64,
    psbt_base64: String,
    sighash_hexes: Vec<String>,
}

/// The body of `POST …/presign`.
#[derive(Deserialize)]
pub(super) struct SignedLevels {
    kind: Step,
    levels: Vec<SignedSpend>,
}

impl Market {
    /// Confirms what is due, and takes the steps that fall on simulated chains.
    pub(super) fn tick_swap(&self, mut swap: Swap) -> Result<()> {
        for index in 0..swap.legs.len() {
            let pending = swap.legs[index].progress.pending;
            if matches!(pending, Some(Pending::Until(time)) if time <= self.now) {
                self.judge_payment(&mut swap, index, None)?;
                self.save(&mut swap)?;
            }
        }
        while let Some((taken, id)) = self.next_simulated_step(&swap) {
            self.simulate(&mut swap, &taken, &id)?;
        }
        self.store.schedule_swap(&swap, self.now)
    }

    /// A step that a simulated chain takes now, and the id of its transaction.
    fn next_simulated_step(&self, swap: &Swap) -> Option<(LegStep, String)> {
        let trader = &swap.legs[1 - swap.users_leg()].funder;
        let by_trader = self.traders_steps(swap).into_iter().map(|taken| {
            let id = Self::made_up_id(swap, &taken);
            (trader.as_str(), taken, id)
        });
        let by_keeper = self
            .keepers_step(swap)
            .map(|(taken, transaction)| (USER, taken, transaction.compute_txid().to_string()));
        by_trader
            .chain(by_keeper)
            .find(|(user, taken, _)| self.check_simulated(swap, user, taken).is_ok())
            .map(|(_, taken, id)| (taken, id))
    }

    /// The steps that the other trader wants to take, and that the venue's rules allow now.
    pub(super) fn traders_steps(&self, swap: &Swap) -> Vec<LegStep> {
        if self.state.is_silent {
            return Vec::new();
        }
        let users = swap.users_leg();
        let own = 1 - users;
        let secret = if own == swap.long { Some(secret_of(&swap.thread_id)) } else { None };
        let secret = secret.or(swap.secret.clone()).unwrap_or_default();
        let mut steps =
            vec![LegStep::new(own, Step::Fund, ""), LegStep::new(users, Step::Claim, &secret)];
        // A trader who has been paid leaves their leg to be claimed, however late.
        if swap.legs[users].claim_tx.is_none() {
            steps.push(LegStep::new(own, Step::Refund, ""));
        }
        steps.retain(|taken| swap.check(&swap.legs[own].funder, taken, self.now).is_ok());
        steps
    }

    /// The spend that the user has signed ahead, if its time has come.
    pub(super) fn keepers_step(&self, swap: &Swap) -> Option<(LegStep, Transaction)> {
        let leg = &swap.legs[swap.long];
        let Presigned { step, psbt, signatures } = leg.progress.presigned.as_ref()?;
        let is_due = match step {
            Step::Claim => swap.secret.is_some(),
            _ => swap.secret.is_none() && self.now >= later(leg.timelock, MEDIAN_TIME_LAG_SECONDS),
        };
        if !is_due || leg.is_paid_out() {
            return None;
        }
        let taken = LegStep::new(swap.long, *step, swap.secret.as_deref().unwrap_or_default());
        let transaction = finalize(psbt, signatures, bytes32(&taken.secret)).ok()?;
        Some((taken, transaction))
    }

    /// The spend of leg `index` that the user may sign ahead.
    fn presignable(&self, swap: &Swap, index: usize, step: Step) -> Result<Sweep> {
        let leg = &swap.legs[index];
        let users_step = if leg.funder == USER { Step::Refund } else { Step::Claim };
        let is_users = leg.is_bitcoin() && index == swap.long && step == users_step;
        require(is_users, 409, "not a Bitcoin leg that you claim, or refund as the initiator")?;
        require(leg.is_funded(), 409, "the escrow is not recorded yet")?;
        let is_over = leg.is_paid_out() || step == Step::Refund && swap.secret.is_some();
        require(!is_over, 409, "the swap is past this step")?;
        Ok(Sweep::new(self.bitcoin_escrow(swap, index)?, branch(step)))
    }

    pub(super) fn offer_presign(
        &self,
        swap: &Swap,
        index: usize,
        query: &PresignQuery,
    ) -> Result<PresignOffer> {
        let kind = query.kind.unwrap_or(Step::Claim);
        let sweep = self.presignable(swap, index, kind)?;
        let leg = &swap.legs[index];
        let mut levels = Vec::new();
        for times in FEE_LEVELS {
            let spend = sweep.build(&coins(leg), times * self.fee_rate(leg));
            let spend = spend.map_err(|problem| refusal(409, problem))?;
            levels.push(OfferedLevel {
                fee_sats: spend.fee.to_sat(),
                psbt_base64: spend.psbt.to_string(),
                sighash_hexes: spend.sighashes.iter().map(hex::encode).collect(),
            });
        }
        levels.dedup_by_key(|level| level.fee_sats);
        Ok(PresignOffer {
            kind,
            to_address: sweep.to.to_string(),
            signer_pubkey_hex: sweep.escrow.key(sweep.branch).to_string(),
            inputs: leg.progress.outpoints.clone(),
            levels,
        })
    }

    /// Checks every level, and keeps the first for the keeper.
    pub(super) fn store_presign(
        &self,
        swap: &mut Swap,
        index: usize,
        signed: SignedLevels,
    ) -> Result<()> {
        let SignedLevels { kind: step, levels } = signed;
        self.presignable(swap, index, step)?;
        require((1..=FEE_LEVELS.len()).contains(&levels.len()), 400, "give one to three levels")?;
        // A signature does not cover the witness, so any secret serves to check a claim's.
        let secret = (step == Step::Claim).then_some([0; 32]);
        for (number, level) in (1..).zip(&levels) {
            let checked = finalize(&level.psbt_base64, &level.signatures_hex, secret)
                .map_err(|problem| refusal(400, problem))
                .and_then(|transaction| self.check_spend(swap, index, &transaction));
            let is_valid = unless_refused(checked)?.is_some();
            require(
                is_valid,
                400,
                &format!("level {number} is not a signed spend of this escrow"),
            )?;
        }
        swap.legs[index].progress.presigned = levels.into_iter().next().map(|level| Presigned {
            step,
            psbt: level.psbt_base64,
            signatures: level.signatures_hex,
        });
        self.save(swap)
    }
}
