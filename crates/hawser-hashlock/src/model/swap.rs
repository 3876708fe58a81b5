//! A swap in one form, whichever API it came from, seen from the user's side.

use std::fmt;

use hawser_core::ToolError;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chain::Family;
use super::deal::{Funds, Side, Terms};
use super::funding::Funding;
use super::status::TradeStatus;

/// A party's role. The initiator holds the secret and locks first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Role {
    Initiator,
    Counterparty,
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The name of a leg. The maker funds `a` and the taker `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LegName {
    A,
    B,
}

impl fmt::Display for LegName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A transaction on an escrow.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Step {
    Fund,
    Claim,
    Refund,
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The state of one leg's escrow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LockState {
    /// Nothing is locked.
    Unfunded,
    /// A funding is on record, and the backend has not confirmed it.
    Unconfirmed,
    /// It holds less than was agreed.
    Short,
    /// It holds the agreed amount.
    Funded,
    /// The receiver has taken it.
    Claimed,
    /// The funder has taken it back.
    Refunded,
}

impl LockState {
    pub(crate) fn holds_funds(self) -> bool {
        matches!(self, Self::Unconfirmed | Self::Short | Self::Funded)
    }
}

/// An output that a Bitcoin escrow holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct EscrowOutput {
    pub(crate) txid: String,
    pub(crate) vout: u32,
    pub(crate) sats: u64,
}

/// What a chain's reader has said of a leg.
#[derive(Clone, Debug)]
pub(crate) enum OnChain {
    /// No reader is set, or none was asked.
    NotRead,
    /// The reader failed, or is on the wrong network.
    Unreadable(Box<ToolError>),
    Read {
        lock: LockState,
        /// Why the escrow cannot be relied on, unless it is funded.
        problem: Option<String>,
    },
}

impl OnChain {
    pub(crate) fn is_read(&self) -> bool {
        matches!(self, Self::Read { .. })
    }

    /// Whether an escrow with the leg's terms was read, and holds funds.
    pub(crate) fn shows_funds(&self) -> bool {
        matches!(self, Self::Read { lock, .. } if lock.holds_funds())
    }
}

/// One of the two HTLCs of a swap.
#[derive(Clone, Debug)]
pub(crate) struct Leg {
    pub(crate) name: LegName,
    pub(crate) funds: Funds,
    /// The venue's own name for the chain, on `/v1`.
    pub(crate) chain_key: Option<String>,
    /// The token's contract, as the venue lists it.
    pub(crate) token_address: Option<String>,
    pub(crate) lock: LockState,
    pub(crate) on_chain: OnChain,
    pub(crate) timelock: Option<Timestamp>,
    pub(crate) contract: Option<String>,
    /// What a Bitcoin escrow holds, in satoshis.
    pub(crate) held: Option<u128>,
    /// The outputs of a Bitcoin escrow.
    pub(crate) outputs: Vec<EscrowOutput>,
    pub(crate) payout_address: Option<String>,
    /// On Bitcoin the payout address is a key, and this is where its claim pays.
    pub(crate) claim_address: Option<String>,
    pub(crate) refund_address: Option<String>,
    /// When the venue first saw a funding on its way. It stays if that funding is dropped.
    pub(crate) sent_at: Option<Timestamp>,
    /// The time of a client's reservation of the funding, as the venue spells it.
    pub(crate) reservation: Option<String>,
    pub(crate) fund_tx: Option<String>,
    pub(crate) claim_tx: Option<String>,
    pub(crate) refund_tx: Option<String>,
}

impl Leg {
    pub(crate) fn unfunded(name: LegName, funds: Funds) -> Self {
        Self {
            name,
            funds,
            chain_key: None,
            token_address: None,
            lock: LockState::Unfunded,
            on_chain: OnChain::NotRead,
            timelock: None,
            contract: None,
            held: None,
            outputs: Vec::new(),
            payout_address: None,
            claim_address: None,
            refund_address: None,
            sent_at: None,
            reservation: None,
            fund_tx: None,
            claim_tx: None,
            refund_tx: None,
        }
    }

    /// Sets the outputs of a Bitcoin escrow, and with them what it holds.
    pub(crate) fn set_outputs(&mut self, outputs: Vec<EscrowOutput>) {
        self.held = Some(outputs.iter().map(|output| u128::from(output.sats)).sum());
        self.outputs = outputs;
    }

    pub(crate) fn family(&self) -> Option<Family> {
        self.funds.known_chain().map(|chain| chain.family)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Swap {
    pub(crate) id: String,
    /// The RFQ it came from.
    pub(crate) request: Option<String>,
    /// What its hashlock was drawn for: its thread, or on GraphQL the trade.
    pub(crate) deal: String,
    pub(crate) status: TradeStatus,
    /// Whether the backend still expects it to complete.
    pub(crate) is_live: bool,
    /// Whether the user initiates. `None` if unknown, and `mine` is then the initiator's leg.
    pub(crate) is_initiator: Option<bool>,
    /// The leg the user funds.
    pub(crate) mine: Leg,
    /// The leg the user claims.
    pub(crate) theirs: Leg,
    /// Whether the API takes addresses, and so wants them before funding.
    pub(crate) takes_addresses: bool,
    /// Normalized hex.
    pub(crate) hashlock: Option<String>,
    /// The secret, once a claim has published it. It is known to open the hashlock.
    pub(crate) public_secret: Option<String>,
    /// What the user pays on top of `mine`.
    pub(crate) fee: Option<Funds>,
    /// What the taker pays on top of leg `b`, whichever side the user is.
    pub(crate) taker_fee: Option<Funds>,
    pub(crate) deal_url: Option<String>,
    pub(crate) earlier_funding: Option<Funding>,
    /// Whether Hawser has built a claim with the user's secret, which others may then have seen.
    pub(crate) is_secret_released: bool,
    pub(crate) history: SwapHistory,
    pub(crate) local: LocalFacts,
}

/// What Hawser has found out about a swap without the venue.
#[derive(Clone, Debug, Default)]
pub(crate) struct LocalFacts {
    /// Whether its terms are those stored when its funding was built here.
    pub(crate) is_remembered: bool,
    /// Whether the venue did not give it, so that it is known from storage and the chains alone.
    pub(crate) is_offline: bool,
    /// Where the venue's record contradicts the stored terms or the pins.
    pub(crate) contradictions: Vec<String>,
    /// The outputs of the Bitcoin funding that went through `broadcast_tx`.
    pub(crate) sent_outputs: Vec<EscrowOutput>,
    pub(crate) awaited_fee: Option<AwaitedFee>,
}

/// The venue's fee on a Bitcoin escrow that is full, and that the venue has not counted.
#[derive(Clone, Debug)]
pub(crate) struct AwaitedFee {
    pub(crate) treasury: String,
    pub(crate) sats: u64,
    /// Whether the chain shows that the funding did not pay it. Otherwise that is not known.
    pub(crate) is_missing: bool,
}

/// What the record of trades shows of a swap besides its terms. No decision rests on it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SwapHistory {
    pub(crate) initiator_id: Option<String>,
    pub(crate) counterparty_id: Option<String>,
    pub(crate) created_at: Option<Timestamp>,
    /// When the venue last changed it.
    pub(crate) updated_at: Option<Timestamp>,
    /// What the taker does with the base token, where the swap itself says.
    pub(crate) taker_side: Option<Side>,
}

impl Swap {
    pub(crate) fn terms(&self) -> Terms {
        Terms {
            give: self.mine.funds.clone(),
            get: self.theirs.funds.clone(),
            is_taker: self.mine.name == LegName::B,
        }
    }

    pub(crate) fn initiates(&self) -> bool {
        self.is_initiator != Some(false)
    }

    pub(crate) fn is_locked_in_full(&self) -> bool {
        self.is_live && self.legs().iter().all(|leg| leg.lock == LockState::Funded)
    }

    /// Whether the user's lock is short and can be topped up. Only a Bitcoin escrow on `/v1` can:
    /// any other lock would be for the whole amount again. A payment that went through Hawser was
    /// for all that was due, so after one only the chain can show the lock to be short.
    pub(crate) fn needs_top_up(&self) -> bool {
        self.mine.lock == LockState::Short
            && self.takes_addresses
            && self.mine.family() == Some(Family::Bitcoin)
            && (self.local.sent_outputs.is_empty() || self.mine.on_chain.is_read())
    }

    /// The initiator's leg, which is the long one, and then the other.
    pub(crate) fn legs(&self) -> [&Leg; 2] {
        if self.initiates() { [&self.mine, &self.theirs] } else { [&self.theirs, &self.mine] }
    }

    /// The leg whose escrow the user pays or spends in `step`.
    pub(crate) fn leg_for(&self, step: Step) -> &Leg {
        if step == Step::Claim { &self.theirs } else { &self.mine }
    }

    pub(crate) fn role(&self) -> Option<Role> {
        self.is_initiator
            .map(|is_initiator| if is_initiator { Role::Initiator } else { Role::Counterparty })
    }
}
