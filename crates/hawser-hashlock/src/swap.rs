//! A swap in one form, whichever API it came from, seen from the user's side.

use hawser_core::Amount;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::deal::{Part, Terms};
use crate::fields::Fields;
use crate::next::Next;
use crate::recall::Funding;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Lock {
    Unfunded,
    /// A funding is on record, and the backend does not vouch for it.
    Unconfirmed,
    /// It holds less than was agreed.
    Short,
    Funded,
    Claimed,
    Refunded,
}

impl Lock {
    pub(crate) fn holds_funds(self) -> bool {
        matches!(self, Self::Unconfirmed | Self::Short | Self::Funded)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Leg {
    /// `a` is the maker's and `b` the taker's.
    pub(crate) name: &'static str,
    pub(crate) part: Part,
    pub(crate) lock: Lock,
    pub(crate) timelock: Option<Timestamp>,
    pub(crate) contract: Option<String>,
    /// What a Bitcoin escrow holds, in satoshis.
    pub(crate) held: Option<u128>,
    pub(crate) payout_address: Option<String>,
    /// On Bitcoin the payout address is a key, and this is where its claim pays.
    pub(crate) claim_address: Option<String>,
    pub(crate) refund_address: Option<String>,
    pub(crate) fund_tx: Option<String>,
    pub(crate) claim_tx: Option<String>,
    pub(crate) refund_tx: Option<String>,
}

impl Leg {
    pub(crate) fn unfunded(name: &'static str, part: Part) -> Self {
        Self {
            name,
            part,
            lock: Lock::Unfunded,
            timelock: None,
            contract: None,
            held: None,
            payout_address: None,
            claim_address: None,
            refund_address: None,
            fund_tx: None,
            claim_tx: None,
            refund_tx: None,
        }
    }

    pub(crate) fn family(&self) -> Option<&'static str> {
        self.part.known_chain().map(|chain| chain.family)
    }

    fn view(&self) -> Value {
        json!({
            "leg": self.name, "token": self.part.token, "chain": self.part.chain, "amount": self.part.amount,
            "state": self.lock, "timelock": self.timelock, "contractAddress": self.contract,
            "payoutAddress": self.payout_address, "claimAddress": self.claim_address, "refundAddress": self.refund_address,
            "fundTx": self.fund_tx, "claimTx": self.claim_tx, "refundTx": self.refund_tx,
        }).present()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Swap {
    pub(crate) id: String,
    /// The RFQ it came from.
    pub(crate) request: Option<String>,
    /// What its hashlock was drawn for: its thread, or on GraphQL the trade.
    pub(crate) deal: String,
    /// In GraphQL's words.
    pub(crate) status: String,
    /// Whether the backend still expects it to complete.
    pub(crate) is_live: bool,
    /// None where it cannot be told which side is the user's. `mine` is then the initiator's.
    pub(crate) is_initiator: Option<bool>,
    /// The leg the user funds.
    pub(crate) mine: Leg,
    /// The leg the user claims.
    pub(crate) theirs: Leg,
    /// Whether the API takes addresses, and so wants them before funding.
    pub(crate) takes_addresses: bool,
    /// Bare hex.
    pub(crate) hashlock: Option<String>,
    /// Bare hex, and known to open the hashlock.
    pub(crate) public_secret: Option<String>,
    /// What the user pays on top of `mine`.
    pub(crate) fee: Option<Part>,
    pub(crate) deal_url: Option<String>,
    pub(crate) earlier_funding: Option<Funding>,
    /// Whether Hawser has built a claim with the user's secret, which others may then have seen.
    pub(crate) is_secret_released: bool,
    /// The swap or trade, as the backend gave it.
    pub(crate) source: Value,
}

impl Swap {
    pub(crate) fn terms(&self) -> Terms {
        Terms {
            give: self.mine.part.clone(),
            get: self.theirs.part.clone(),
            is_taker: self.mine.name == "b",
        }
    }

    pub(crate) fn initiates(&self) -> bool {
        self.is_initiator != Some(false)
    }

    pub(crate) fn is_locked_in_full(&self) -> bool {
        self.is_live && (self.mine.lock, self.theirs.lock) == (Lock::Funded, Lock::Funded)
    }

    /// Only a Bitcoin escrow on `/v1` takes more. Any other lock would be for the whole amount again.
    pub(crate) fn needs_top_up(&self) -> bool {
        self.mine.lock == Lock::Short
            && self.takes_addresses
            && self.mine.family() == Some("bitcoin")
    }

    /// The initiator's leg, which is the long one, and then the other.
    pub(crate) fn legs(&self) -> [&Leg; 2] {
        if self.initiates() { [&self.mine, &self.theirs] } else { [&self.theirs, &self.mine] }
    }

    pub(crate) fn role(&self) -> Option<&'static str> {
        self.is_initiator
            .map(|is_initiator| if is_initiator { "INITIATOR" } else { "COUNTERPARTY" })
    }

    pub(crate) fn view(&self, next: &Next) -> Value {
        let (give, get) = match self.is_initiator {
            Some(_) => ("give", "get"),
            None => ("initiatorLeg", "counterpartyLeg"),
        };
        json!({
            "id": self.id, "rfqId": self.request, "status": self.status, "role": self.role(),
            give: self.mine.view(), get: self.theirs.view(),
            "hashlock": self.hashlock.as_deref().map(prefixed),
            "fee": self.fee.as_ref().map(ToString::to_string), "dealUrl": self.deal_url,
            "next_action": next.action, "deadline": next.deadline, "next": next.advice,
        })
        .present()
    }

    /// The legs with the fields of GraphQL's `htlcs`.
    pub(crate) fn htlcs(&self, now: Timestamp) -> Vec<Value> {
        let view = |(leg, role): (&Leg, &str)| {
            let status = match leg.lock {
                Lock::Unfunded | Lock::Unconfirmed => "PENDING",
                Lock::Short => "UNDER_FUNDED",
                Lock::Funded if leg.timelock.is_some_and(|end| now >= end) => "EXPIRED",
                Lock::Funded => "ACTIVE",
                Lock::Claimed => "WITHDRAWN",
                Lock::Refunded => "REFUNDED",
            };
            json!({
                "id": format!("{}:{}", self.id, leg.name), "tradeId": self.id, "role": role, "status": status,
                "contractAddress": leg.contract, "hashlock": self.hashlock.as_deref().map(prefixed),
                "timelock": leg.timelock.map(|end| end.as_second().to_string()),
                "amount": leg.part.amount.as_ref().map(Amount::to_string), "txHash": leg.fund_tx,
                "chainType": leg.family(), "preimage": self.public_secret.as_deref().map(prefixed),
                "leg": leg.name, "token": leg.part.token, "chain": leg.part.chain,
            })
        };
        self.legs().into_iter().zip(["INITIATOR", "COUNTERPARTY"]).map(view).collect()
    }
}

pub(crate) fn prefixed(bare: &str) -> String {
    format!("0x{bare}")
}
