//! What a swap needs next, and by when. It depends on stored records and the time alone, so the
//! answer is the same after a restart or in a new chat.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::VenueKind;
use super::chain::Family;
use super::safety::{CLAIM_MARGIN, before, funding_margin};
use super::status::TradeStatus;
use super::swap::{AwaitedFee, Leg, LockState, Step, Swap};
use super::text::{format_time, sanitize};

/// What the user should do about a swap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Name the payout and refund addresses.
    SetAddress,
    /// Lock the user's leg.
    Fund,
    /// Wait for the other side's lock or addresses, or for a confirmation.
    WaitForFunding,
    /// Wait for the other side to claim, which publishes the secret.
    WaitForSecret,
    /// Take the other side's leg.
    Claim,
    /// The swap will not complete, and the user's lock has not ended.
    WaitForRefund,
    /// Take the user's leg back.
    Refund,
    /// Hawser cannot tell: a person should look.
    Inspect,
    /// Nothing is left to do.
    None,
}

impl Action {
    /// Whether the user has something to do now, as opposed to waiting.
    pub fn needs_the_user(self) -> bool {
        matches!(self, Self::SetAddress | Self::Fund | Self::Claim | Self::Refund | Self::Inspect)
    }
}

/// An action, its deadline, and both in words.
pub(crate) struct NextStep {
    pub(crate) action: Action,
    pub(crate) deadline: Option<Timestamp>,
    pub(crate) advice: String,
}

impl NextStep {
    pub(crate) fn is_open(&self) -> bool {
        self.action != Action::None
    }
}

/// One line of `hawser swaps`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct OpenSwap {
    /// The swap's or trade's id.
    pub id: String,
    /// Where it is.
    pub venue: VenueKind,
    /// What the user gives, such as "2 ETH on ethereum".
    pub give: String,
    /// What the user gets.
    pub get: String,
    /// What to do.
    pub next_action: Action,
    /// When to have done it, or, for a wait, when to be back.
    pub deadline: Option<Timestamp>,
    /// The same in a sentence or two.
    pub next: String,
    /// The swap's page, where a browser wallet can sign.
    pub deal_url: Option<String>,
}

impl OpenSwap {
    pub(crate) fn of(swap: &Swap, next: NextStep, venue: VenueKind) -> Option<Self> {
        next.is_open().then(|| Self {
            id: swap.id.clone(),
            venue,
            give: swap.mine.funds.to_string(),
            get: swap.theirs.funds.to_string(),
            next_action: next.action,
            deadline: next.deadline,
            next: next.advice,
            deal_url: swap.deal_url.clone(),
        })
    }
}

/// Builds a step. `{}` in the advice stands for the deadline.
fn step(action: Action, deadline: Option<Timestamp>, advice: &str) -> NextStep {
    let time = deadline.map_or("a time that is not yet on record".to_owned(), format_time);
    NextStep { action, deadline, advice: advice.replace("{}", &time) }
}

impl Swap {
    pub(crate) fn next_step(&self, now: Timestamp) -> NextStep {
        let Self { mine, theirs, .. } = self;
        let has_passed = |time: Option<Timestamp>| time.is_some_and(|time| now >= time);
        if self.is_initiator.is_none() {
            return match self.is_live || mine.lock.holds_funds() || theirs.lock.holds_funds() {
                true => step(
                    Action::Inspect,
                    theirs.timelock.or(mine.timelock),
                    "Hawser cannot tell which side is yours. Read get_htlc before {}.",
                ),
                false => step(Action::None, None, "The swap is over."),
            };
        }
        if theirs.lock == LockState::Claimed {
            return step(Action::None, None, "You have been paid.");
        }
        let is_secret_out = self.public_secret.is_some() || mine.lock == LockState::Claimed;
        let can_refund = mine.lock.holds_funds() && has_passed(mine.timelock);
        if is_secret_out && theirs.lock.holds_funds() {
            if self.public_secret.is_none() && !self.initiates() {
                return self.before_secret_is_shown();
            } else if !has_passed(theirs.timelock) {
                return step(
                    Action::Claim,
                    theirs.timelock,
                    "The secret is public. Claim with build_claim before {}, or the payment can be \
                     lost.",
                );
            } else if !can_refund {
                return step(
                    Action::Claim,
                    theirs.timelock,
                    "The other side's lock ended at {}. Try build_claim at once: they can take it \
                     back at any moment.",
                );
            }
        }
        // Whoever built the claim has seen the secret, so nothing but the other escrow counts now.
        if self.is_secret_released
            && theirs.lock.holds_funds()
            && theirs.timelock.is_some_and(|end| now < end)
        {
            return step(
                Action::Claim,
                theirs.timelock,
                "A claim was built and is not on record, so the secret may be out. Unless that \
                 claim is confirming, claim again with build_claim before {}.",
            );
        }
        match mine.lock {
            _ if can_refund => step(
                Action::Refund,
                mine.timelock,
                "Your lock ended at {}. Take your funds back with build_refund. Bitcoin accepts a \
                 refund about an hour late.",
            ),
            LockState::Refunded => step(Action::None, None, "Your funds were refunded."),
            LockState::Claimed if self.status == TradeStatus::Completed => {
                step(Action::None, None, "The swap is complete.")
            }
            LockState::Claimed => step(
                Action::Inspect,
                None,
                "Your leg was claimed and the other holds nothing. Check both on chain and contact \
                 Hashlock.",
            ),
            LockState::Unfunded => self.with_funding_warning(self.before_funding(now)),
            _ if self.needs_top_up() && self.before_funding(now).action == Action::Fund => {
                let advice =
                    "Your lock is short of the agreed amount. Top it up with build_fund before {}.";
                let deadline = self.before_funding(now).deadline;
                self.with_funding_warning(step(Action::Fund, deadline, advice))
            }
            _ => self.while_locked(now),
        }
    }

    /// The user's leg has been claimed, and Hawser has not learnt the secret that claimed it.
    fn before_secret_is_shown(&self) -> NextStep {
        let advice = format!(
            "Your leg has been claimed, and Hashlock does not show the secret yet. {} Claim before \
             {{}}, or the payment can be lost.",
            self.where_the_secret_is()
        );
        step(Action::Claim, self.theirs.timelock, &advice)
    }

    /// How to get the secret from the transaction that claimed the user's leg.
    pub(crate) fn where_the_secret_is(&self) -> String {
        let id = self.mine.claim_tx.as_ref().map(|id| format!(" {}", sanitize(id)));
        format!(
            "It is in the data of the claim transaction{}: give it to build_claim as `secret`, or \
             set a reader for that chain, and Hawser finds it.",
            id.unwrap_or_default()
        )
    }

    /// The Bitcoin spend that the venue would take signed in advance now: the user's claim, or an
    /// initiator's refund.
    pub(crate) fn presign_step(&self) -> Option<Step> {
        let [long, _] = self.legs();
        let is_due = self.takes_addresses
            && long.family() == Some(Family::Bitcoin)
            && long.lock == LockState::Funded
            && self.mine.lock.holds_funds()
            && self.public_secret.is_none();
        is_due.then_some(if self.initiates() { Step::Refund } else { Step::Claim })
    }

    /// The last time at which the user may fund. On GraphQL there may be none yet.
    fn funding_deadline(&self) -> Option<Timestamp> {
        let shorter = self.legs().into_iter().filter_map(|leg: &Leg| leg.timelock).min();
        shorter.map(|end| before(end, funding_margin(self)))
    }

    pub(crate) fn can_be_funded(&self, now: Timestamp) -> bool {
        self.is_live
            && !self.is_secret_released
            && self.funding_deadline().is_none_or(|last| now <= last)
    }

    fn with_funding_warning(&self, next: NextStep) -> NextStep {
        match self.earlier_funding.as_ref().filter(|_| next.action == Action::Fund) {
            // A Bitcoin payment can wait for hours and still confirm, beside a second one.
            Some(earlier)
                if earlier.was_sent()
                    && self.takes_addresses
                    && self.mine.family() == Some(Family::Bitcoin)
                    && !self.mine.on_chain.is_read() =>
            {
                let advice = format!(
                    "{} If it is only slow, replace it (RBF) at a higher fee. If it is gone, fund \
                     with build_fund before {{}}.",
                    earlier.warning(true)
                );
                step(Action::Inspect, next.deadline, &advice)
            }
            Some(earlier) => {
                let warning = earlier.warning(self.takes_addresses);
                NextStep { advice: format!("{} {warning}", next.advice), ..next }
            }
            None => next,
        }
    }

    fn before_funding(&self, now: Timestamp) -> NextStep {
        let Self { mine, theirs, .. } = self;
        let last = self.funding_deadline();
        if !self.can_be_funded(now) {
            step(
                Action::None,
                None,
                "The swap is over, with nothing of yours on record as locked. Do not fund it.",
            )
        } else if self.takes_addresses
            && (theirs.payout_address.is_none() || mine.refund_address.is_none())
        {
            step(
                Action::SetAddress,
                last,
                "Name your payout and refund addresses with set_swap_address, then fund before {}.",
            )
        } else if !self.initiates() && theirs.lock != LockState::Funded {
            step(
                Action::WaitForFunding,
                last,
                "Do not fund until the other side's lock is confirmed in full. Look again before \
                 {}.",
            )
        } else if self.takes_addresses && mine.payout_address.is_none() {
            step(
                Action::WaitForFunding,
                last,
                "The other side has yet to name its payout address. Look again before {}.",
            )
        } else if last.is_none() {
            step(
                Action::Fund,
                None,
                "Fund your leg with build_fund. The deadlines start when you do.",
            )
        } else {
            step(Action::Fund, last, "Fund your leg with build_fund before {}.")
        }
    }

    fn while_locked(&self, now: Timestamp) -> NextStep {
        let Self { mine, theirs, .. } = self;
        let last = theirs.timelock.or(mine.timelock).map(|end| before(end, CLAIM_MARGIN));
        let cannot_complete = !self.is_live || theirs.lock == LockState::Refunded;
        let is_late = self.initiates() && last.is_some_and(|last| now > last);
        if cannot_complete || is_late {
            step(
                Action::WaitForRefund,
                mine.timelock,
                "The swap cannot safely complete. Keep any secret private, and refund with \
                 build_refund from {}.",
            )
        } else if let Some(fee) = &self.local.awaited_fee {
            fee.next_step(last)
        } else if !self.initiates() {
            let keeper = match theirs.family() {
                _ if !self.takes_addresses => "",
                Some(Family::Bitcoin) => {
                    " Nobody claims Bitcoin for you unless you pre-sign: call build_claim with \
                     presign."
                }
                _ => " Hashlock's keeper usually claims for you, but do not rely on it.",
            };
            let advice = "Wait for the other side to claim. Be back at {} to claim or to refund.";
            step(Action::WaitForSecret, mine.timelock, &format!("{advice}{keeper}"))
        } else if self.is_locked_in_full()
            || self.local.is_offline && theirs.lock == LockState::Funded
        {
            step(Action::Claim, last, "Both legs are funded. Claim with build_claim before {}.")
        } else {
            step(
                Action::WaitForFunding,
                last,
                "Wait until both legs are confirmed in full. Be back before {} to claim.",
            )
        }
    }
}

impl AwaitedFee {
    fn next_step(&self, deadline: Option<Timestamp>) -> NextStep {
        let Self { treasury, sats, .. } = self;
        let (action, finding) = if self.is_missing {
            (
                Action::Inspect,
                "Its payment did not include Hashlock's fee. Unless that was sent apart,",
            )
        } else {
            (
                Action::WaitForFunding,
                "It may only lack confirmations. But if its payment had no fee,",
            )
        };
        let advice = format!(
            "Your escrow is full, and Hashlock has not counted it. {finding} the deal stalls until \
             {sats} satoshis go to {treasury} from the address that funded it. Pay the escrow \
             nothing more, and look again well before {{}}."
        );
        step(action, deadline, &advice)
    }
}
