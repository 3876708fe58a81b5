//! The terms of a swap as they were when its funding was built, and how far it has got since.
//!
//! The venue can change its record, or stop answering. The user's escrow cannot change, so a claim
//! or a refund goes by this record.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::deal::Funds;
use super::funding::Funding;
use super::hash;
use super::safety::check_readable;
use super::status::TradeStatus;
use super::swap::{EscrowOutput, Leg, LegName, LocalFacts, LockState, Swap, SwapHistory};

/// How long a chain must show a swap as ended before it is no longer read. A reorganisation can
/// undo a claim or a refund.
const REORG_WINDOW: SignedDuration = SignedDuration::from_hours(1);

/// Whose swap a record is.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Owner {
    /// The account's id at the venue, which outlasts a credential.
    pub(crate) user: Option<String>,
    /// A hash of the credential, which the venue cannot change.
    pub(crate) credential: String,
}

impl Owner {
    /// Whether the two are one account, as far as that can be told.
    pub(crate) fn may_be(&self, other: &Self) -> bool {
        self.credential == other.credential
            || self.user.as_ref().zip(other.user.as_ref()).is_none_or(|(a, b)| a == b)
    }
}

/// The stored form of one swap. It holds no private secret.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Remembered {
    pub(crate) id: String,
    pub(crate) owner: Owner,
    request: Option<String>,
    deal: String,
    is_initiator: bool,
    hashlock: String,
    public_secret: Option<String>,
    taker_fee: Option<Funds>,
    deal_url: Option<String>,
    mine: RememberedLeg,
    theirs: RememberedLeg,
    /// What the user's Bitcoin escrow held when the latest funding was built, in satoshis.
    pub(crate) held_at_build: u64,
    /// The funding that has been sent or reported since then.
    pub(crate) sent: Option<SentFunding>,
    /// Since when nothing has been left to do, with every reader answering.
    ended_at: Option<Timestamp>,
    /// Whether it has ended for good, so that its chains are no longer read.
    pub(crate) is_settled: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SentFunding {
    pub(crate) at: Timestamp,
    pub(crate) transaction: String,
    /// On Bitcoin: the coins that it spends. A replacement spends one of them too.
    pub(crate) inputs: Vec<String>,
    /// On Bitcoin: its outputs to the escrow.
    pub(crate) outputs: Vec<EscrowOutput>,
}

impl SentFunding {
    pub(crate) fn new(at: Timestamp, transaction: String) -> Self {
        Self { at, transaction, inputs: Vec::new(), outputs: Vec::new() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct RememberedLeg {
    name: LegName,
    funds: Funds,
    chain_key: Option<String>,
    token_address: Option<String>,
    timelock: Option<Timestamp>,
    payout_address: Option<String>,
    claim_address: Option<String>,
    refund_address: Option<String>,
    /// The latest state that was confirmed. The fields below are from then.
    lock: LockState,
    contract: Option<String>,
    outputs: Vec<EscrowOutput>,
}

impl Remembered {
    /// `None` for a swap without a hashlock.
    pub(crate) fn of(swap: &Swap, owner: Owner) -> Option<Self> {
        Some(Self {
            id: swap.id.clone(),
            owner,
            request: swap.request.clone(),
            deal: swap.deal.clone(),
            is_initiator: swap.initiates(),
            hashlock: swap.hashlock.clone()?,
            public_secret: None,
            taker_fee: swap.taker_fee.clone(),
            deal_url: swap.deal_url.clone(),
            mine: RememberedLeg::of(&swap.mine),
            theirs: RememberedLeg::of(&swap.theirs),
            held_at_build: swap.mine.held.unwrap_or(0).try_into().unwrap_or(u64::MAX),
            sent: None,
            ended_at: None,
            is_settled: false,
        })
    }

    /// The leg that the user funds.
    pub(crate) fn own_leg(&self) -> LegName {
        self.mine.name
    }

    /// The swap as it was last seen, for when the venue does not give it.
    pub(crate) fn to_swap(&self) -> Swap {
        let mut swap = Swap {
            id: self.id.clone(),
            request: self.request.clone(),
            deal: self.deal.clone(),
            status: TradeStatus::named("unknown"),
            is_live: true,
            is_initiator: Some(self.is_initiator),
            mine: self.mine.to_leg(),
            theirs: self.theirs.to_leg(),
            takes_addresses: true,
            hashlock: Some(self.hashlock.clone()),
            public_secret: None,
            fee: None,
            taker_fee: None,
            deal_url: self.deal_url.clone(),
            earlier_funding: None,
            is_secret_released: false,
            history: SwapHistory::default(),
            local: LocalFacts { is_offline: true, ..LocalFacts::default() },
        };
        self.apply_to(&mut swap);
        swap
    }

    /// Puts these terms in the place of the venue's, and notes each that the venue has changed.
    pub(crate) fn apply_to(&self, swap: &mut Swap) {
        let mut changed = Vec::new();
        if swap.mine.name != self.mine.name {
            changed.push("which side is yours".to_owned());
            std::mem::swap(&mut swap.mine, &mut swap.theirs);
        }
        if swap.hashlock.as_ref() != Some(&self.hashlock) {
            changed.push("its hashlock".to_owned());
            swap.public_secret = None;
        }
        if swap.is_initiator != Some(self.is_initiator) {
            changed.push("its initiator".to_owned());
        }
        swap.hashlock = Some(self.hashlock.clone());
        swap.is_initiator = Some(self.is_initiator);
        swap.deal.clone_from(&self.deal);
        swap.public_secret = swap.public_secret.take().or(self.public_secret.clone());
        swap.taker_fee.clone_from(&self.taker_fee);
        swap.fee = self.taker_fee.clone().filter(|_| self.mine.name == LegName::B);
        // The other side can name the wallet that it funds from until it has funded.
        if self.theirs.lock != LockState::Unfunded {
            swap.theirs.refund_address.clone_from(&self.theirs.refund_address);
        }
        let own_address = &self.mine.refund_address;
        if hold(&mut swap.mine.refund_address, own_address) {
            changed.push("your refund address".to_owned());
        }
        self.mine.apply_to(&mut swap.mine, &mut changed);
        self.theirs.apply_to(&mut swap.theirs, &mut changed);
        swap.local.is_remembered = true;
        swap.local.sent_outputs = self.sent.iter().flat_map(|sent| sent.outputs.clone()).collect();
        if !changed.is_empty() {
            let changed = changed.join(" and ");
            let problem = format!("Hashlock has changed {changed} since your funding was built");
            swap.local.contradictions.push(problem);
        }
    }

    /// Takes in how far `swap` has got. Its terms are these already.
    pub(crate) fn record_progress(&mut self, swap: &Swap, now: Timestamp) {
        self.public_secret = self.public_secret.take().or(swap.public_secret.clone());
        self.mine.record_progress(&swap.mine);
        self.theirs.record_progress(&swap.theirs);
        self.theirs.refund_address.clone_from(&swap.theirs.refund_address);

        let legs = swap.legs();
        let can_still_be_funded = swap.mine.lock == LockState::Unfunded
            && (swap.local.is_offline || swap.mine.timelock.is_none_or(|end| now < end));
        let has_ended = !can_still_be_funded
            && !swap.next_step(now).is_open()
            && legs.iter().all(|leg| check_readable(leg).is_ok());
        self.ended_at = has_ended.then(|| self.ended_at.unwrap_or(now));
        let is_on_chain = legs.iter().any(|leg| leg.on_chain.is_read());
        self.is_settled =
            self.ended_at.is_some_and(|at| !is_on_chain || now.duration_since(at) >= REORG_WINDOW);
    }

    /// Takes in an address that the user has set on `leg`, unless that is funded.
    pub(crate) fn set_address(&mut self, leg: LegName, address: String) {
        if leg == self.theirs.name && self.theirs.lock == LockState::Unfunded {
            self.theirs.payout_address = Some(address);
            self.theirs.claim_address = None;
        } else if leg == self.mine.name
            && self.mine.lock == LockState::Unfunded
            && self.sent.is_none()
        {
            self.mine.refund_address = Some(address);
        }
    }

    pub(crate) fn sent_funding(&self) -> Option<Funding> {
        self.sent.as_ref().map(|sent| Funding::sent(sent.at, &sent.transaction))
    }
}

impl RememberedLeg {
    fn of(leg: &Leg) -> Self {
        let mut remembered = Self {
            name: leg.name,
            funds: leg.funds.clone(),
            chain_key: leg.chain_key.clone(),
            token_address: leg.token_address.clone(),
            timelock: leg.timelock,
            payout_address: leg.payout_address.clone(),
            claim_address: leg.claim_address.clone(),
            refund_address: leg.refund_address.clone(),
            lock: LockState::Unfunded,
            contract: None,
            outputs: Vec::new(),
        };
        remembered.record_progress(leg);
        remembered
    }

    fn to_leg(&self) -> Leg {
        Leg {
            lock: self.lock,
            timelock: self.timelock,
            payout_address: self.payout_address.clone(),
            refund_address: self.refund_address.clone(),
            ..Leg::unfunded(self.name, self.funds.clone())
        }
    }

    fn apply_to(&self, leg: &mut Leg, changed: &mut Vec<String>) {
        let mut note = |is_changed: bool, term: &str| {
            changed.extend(is_changed.then(|| format!("the {term} of leg {}", self.name)));
        };
        // An asset that is no longer listed has no amount, and that is no change.
        let is_readable = leg.funds.amount.is_some();
        note(is_readable && !leg.funds.is_same_as(&self.funds), "amount or asset");
        note(leg.timelock != self.timelock, "timelock");
        note(hold(&mut leg.payout_address, &self.payout_address), "payout address");
        leg.funds.clone_from(&self.funds);
        leg.chain_key.clone_from(&self.chain_key);
        leg.token_address.clone_from(&self.token_address);
        leg.timelock = self.timelock;
        leg.claim_address.clone_from(&self.claim_address);
        leg.contract = self.contract.clone().or(leg.contract.take());
        if leg.outputs.is_empty() && !self.outputs.is_empty() {
            leg.set_outputs(self.outputs.clone());
        }
        if leg.lock == LockState::Unfunded && self.lock.holds_funds() {
            leg.lock = LockState::Unconfirmed;
        }
    }

    fn record_progress(&mut self, leg: &Leg) {
        if !matches!(leg.lock, LockState::Unfunded | LockState::Unconfirmed) {
            self.lock = leg.lock;
            self.contract.clone_from(&leg.contract);
            self.outputs.clone_from(&leg.outputs);
        }
    }
}

/// Sets `shown` to the `remembered` address, if there is one, and tells whether that changed it.
fn hold(shown: &mut Option<String>, remembered: &Option<String>) -> bool {
    let Some(remembered) = remembered else { return false };
    shown.replace(remembered.clone()).is_none_or(|shown| !hash::is_same(&shown, remembered))
}
