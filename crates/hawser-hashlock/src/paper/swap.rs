//! A swap as the market stores it, and the rules for its steps. A new field needs a default.

use jiff::Timestamp;
use serde::de::value::{Error as NameError, StrDeserializer};
use serde::{Deserialize, Serialize};

use super::error::{Result, not_found, require};
use super::market::later;
use super::units::Units;
use super::wallets::USER;
use crate::model::hash;
use crate::model::swap::Step;
use crate::model::text::format_time;

pub(super) const FEE_BPS: u32 = 8;
/// A Bitcoin fee below this would be an output that no node relays, and so is waived.
const DUST_SATS: u128 = 546;
/// How far Bitcoin's median time past, which ends a timelock, runs behind the clock.
pub(super) const MEDIAN_TIME_LAG_SECONDS: i64 = 3_600;
const RESERVATION_SECONDS: i64 = 1_800;

/// The names of the legs that the maker and the taker fund.
pub(super) const LEGS: [&str; 2] = ["a", "b"];
pub(super) const TAKERS_LEG: usize = 1;

pub(super) fn leg_index(name: &str) -> Result<usize> {
    LEGS.iter().position(|leg| *leg == name).ok_or_else(|| not_found("leg"))
}

pub(super) fn step_named(name: &str) -> Result<Step> {
    Step::deserialize(StrDeserializer::<NameError>::new(name)).map_err(|_| not_found("step"))
}

/// A step on one leg of a swap.
#[derive(Clone)]
pub(super) struct LegStep {
    pub(super) leg: usize,
    pub(super) step: Step,
    /// A claim's secret, in hex. The other steps leave it empty.
    pub(super) secret: String,
}

impl LegStep {
    pub(super) fn new(leg: usize, step: Step, secret: &str) -> Self {
        let secret = if step == Step::Claim { hash::normalize(secret) } else { String::new() };
        Self { leg, step, secret }
    }
}

/// An output that pays a Bitcoin escrow.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Outpoint {
    pub(super) txid: String,
    pub(super) vout: u32,
    pub(super) value: u64,
}

/// Why a funding that was sent does not count yet.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Pending {
    /// Its simulated confirmations take until this time.
    Until(Timestamp),
    /// It lacks confirmations on the lab's chain.
    Blocks,
    /// The escrow holds less than the leg's amount.
    Short,
    /// The venue's fee was not paid with it.
    Fee,
}

/// A client's notice that it is about to fund an EVM leg, or has sent the funding.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Reservation {
    /// When it was made. It is also the token that names it.
    pub(super) at: Timestamp,
    pub(super) tx_hash: Option<String>,
}

/// A Bitcoin spend that the user has signed, for the venue to send when it becomes valid.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Presigned {
    pub(super) step: Step,
    pub(super) psbt: String,
    pub(super) signatures: Vec<String>,
}

/// What has happened on a leg's chain, besides the ids of its transactions.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Progress {
    /// Whether the leg runs on the lab's chain. Otherwise it is simulated.
    pub(super) is_on_lab: bool,
    /// Whether the lab's chain showed no payment once the time to fund was over.
    pub(super) is_abandoned: bool,
    pub(super) outpoints: Vec<Outpoint>,
    /// What a Bitcoin leg's payments have sent to the treasury.
    pub(super) fee_paid: u64,
    pub(super) pending: Option<Pending>,
    pub(super) sent_at: Option<Timestamp>,
    pub(super) funded_at: Option<Timestamp>,
    pub(super) reservation: Option<Reservation>,
    pub(super) presigned: Option<Presigned>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Leg {
    pub(super) funder: String,
    pub(super) asset_id: String,
    /// As the market's API names it.
    pub(super) chain: String,
    pub(super) amount: Units,
    pub(super) timelock: Timestamp,
    pub(super) payout_address: Option<String>,
    pub(super) refund_address: Option<String>,
    pub(super) htlc_address: Option<String>,
    pub(super) fund_tx: Option<String>,
    pub(super) claim_tx: Option<String>,
    pub(super) refund_tx: Option<String>,
    #[serde(default)]
    pub(super) progress: Progress,
}

impl Leg {
    pub(super) fn is_bitcoin(&self) -> bool {
        self.chain.starts_with("bitcoin")
    }

    /// Whether it has been funded in full, and confirmed.
    pub(super) fn is_funded(&self) -> bool {
        self.fund_tx.is_some() && self.progress.pending.is_none()
    }

    pub(super) fn is_paid_out(&self) -> bool {
        self.claim_tx.is_some() || self.refund_tx.is_some()
    }

    /// Whether its escrow is on the lab's chain, and may still change there.
    pub(super) fn is_open_on_lab(&self) -> bool {
        self.progress.is_on_lab && !self.progress.is_abandoned && !self.is_paid_out()
    }

    /// What its Bitcoin escrow has been paid, in satoshis.
    pub(super) fn held(&self) -> u64 {
        self.progress.outpoints.iter().fold(0, |sum, output| sum.saturating_add(output.value))
    }

    /// The transaction on record for `step`.
    pub(super) fn transaction(&self, step: Step) -> Option<&str> {
        match step {
            Step::Fund => self.fund_tx.as_deref(),
            Step::Claim => self.claim_tx.as_deref(),
            Step::Refund => self.refund_tx.as_deref(),
        }
    }

    /// The reservation, unless it has lapsed.
    pub(super) fn reservation(&self, now: Timestamp) -> Option<&Reservation> {
        self.progress.reservation.as_ref().filter(|it| now < later(it.at, RESERVATION_SECONDS))
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Swap {
    pub(super) id: String,
    pub(super) rfq_id: String,
    pub(super) thread_id: String,
    pub(super) hashlock: String,
    pub(super) secret: Option<String>,
    /// The maker's and the taker's.
    pub(super) legs: [Leg; 2],
    /// Which of them is the initiator's.
    pub(super) long: usize,
    pub(super) created_at: Timestamp,
    pub(super) updated_at: Option<Timestamp>,
}

impl Swap {
    /// The index of the leg that the user funds.
    pub(super) fn users_leg(&self) -> usize {
        usize::from(self.legs[1].funder == USER)
    }

    /// The earlier timelock, after which the swap cannot complete.
    pub(super) fn deadline(&self) -> Timestamp {
        self.legs[1 - self.long].timelock
    }

    /// The venue's fee on a leg. Only the taker pays one.
    pub(super) fn fee(&self, index: usize) -> Units {
        let leg = &self.legs[index];
        let fee = leg.amount.0.saturating_mul(FEE_BPS.into()) / 10_000;
        let is_waived = index != TAKERS_LEG || leg.is_bitcoin() && fee < DUST_SATS;
        Units(if is_waived { 0 } else { fee })
    }

    /// Whether funds are in this leg's escrow, or may still be put there.
    fn is_unsettled(&self, leg: &Leg, now: Timestamp) -> bool {
        !leg.is_paid_out() && (leg.fund_tx.is_some() || now < self.deadline())
    }

    /// Whether the lab's chain must be read for this swap.
    pub(super) fn is_followed(&self, now: Timestamp) -> bool {
        let can_be_paid = |leg: &Leg| leg.htlc_address.is_some() || now < self.deadline();
        self.legs.iter().any(|leg| leg.is_open_on_lab() && can_be_paid(leg))
    }

    /// When time alone next changes what can be done, or `None` once the swap is settled. A swap
    /// that waits only for a person has the last possible time.
    pub(super) fn next_timer(&self, now: Timestamp) -> Option<Timestamp> {
        let timers = self.legs.iter().flat_map(|leg| {
            let confirmation = match leg.progress.pending {
                Some(Pending::Until(time)) => time,
                _ => now,
            };
            [confirmation, leg.timelock, later(leg.timelock, MEDIAN_TIME_LAG_SECONDS)]
        });
        let next = timers.filter(|time| *time > now).min().unwrap_or(Timestamp::MAX);
        self.legs.iter().any(|leg| self.is_unsettled(leg, now)).then_some(next)
    }

    /// Checks that `user` may take the step now.
    pub(super) fn check(&self, user: &str, taken: &LegStep, now: Timestamp) -> Result<()> {
        let leg = &self.legs[taken.leg];
        let is_users = (leg.funder == user) != (taken.step == Step::Claim);
        require(is_users, 400, "this step on this leg is the other side's")?;
        require(!leg.is_paid_out(), 409, "the leg has been paid out")?;
        match taken.step {
            Step::Fund => self.check_funding(taken.leg, now),
            Step::Claim => {
                require(self.legs.iter().all(Leg::is_funded), 409, "both legs must be funded")?;
                let opens =
                    taken.secret.len() == 64 && hash::hashlock_of(&taken.secret) == self.hashlock;
                require(opens, 400, "the secret does not open the hashlock")?;
                // Once the secret is out, a lock that nobody has refunded still opens.
                let is_in_time = now < leg.timelock || self.secret.is_some();
                require(is_in_time, 409, "the time to claim is over")
            }
            Step::Refund => {
                require(leg.fund_tx.is_some(), 409, "the leg was never funded")?;
                let reason = format!("the leg is locked until {}", format_time(leg.timelock));
                require(now >= leg.timelock, 409, &reason)
            }
        }
    }

    fn check_funding(&self, index: usize, now: Timestamp) -> Result<()> {
        let leg = &self.legs[index];
        let is_lacking = leg.fund_tx.is_none() || leg.progress.pending == Some(Pending::Short);
        require(is_lacking, 409, "the leg is funded already")?;
        let is_its_turn = index == self.long || self.legs[self.long].is_funded();
        require(is_its_turn, 409, "the initiator funds first")?;
        require(leg.payout_address.is_some(), 409, "the leg has no payout address")?;
        require(now < self.deadline(), 409, "the swap has expired")
    }
}
