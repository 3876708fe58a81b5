//! Every change that Hawser can ask of a venue.
//!
//! The journal stores these, so that a later call can find out what became of one. A field must
//! therefore keep its name, and a new one needs a default. [`Write`] has no `Debug`, since some
//! kinds hold a secret.

use hawser_core::{Amount, Id};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chain::{Family, WalletFamily};
use super::deal::{Funds, Side};
use super::money::Units;
use super::swap::{LegName, Role, Step};
use super::thread::ThreadAction;

/// One change at a venue. A venue refuses the kinds that its API lacks.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(crate) enum Write {
    OpenRequest(Box<NewRequest>),
    CancelRequest {
        rfq_id: String,
    },
    /// GraphQL: quotes a price for one base token, on some or all of the size.
    QuotePrice {
        rfq_id: String,
        price: Amount,
        amount: Amount,
        expires_in: Option<u32>,
    },
    /// GraphQL: accepts a quote.
    AcceptQuote {
        rfq_id: String,
        quote_id: String,
    },
    /// GraphQL: records the transaction that locked a leg.
    RecordFunding {
        #[serde(flatten)]
        transaction: TradeTransaction,
        role: Role,
        timelock: Option<i64>,
        hashlock: Option<String>,
    },
    /// GraphQL: records the transaction that claimed a leg.
    RecordClaim {
        #[serde(flatten)]
        transaction: TradeTransaction,
        preimage: String,
        legs: Vec<LegStatus>,
    },
    /// GraphQL: records the transaction that refunded a leg.
    RecordRefund {
        #[serde(flatten)]
        transaction: TradeTransaction,
        legs: Vec<LegStatus>,
    },
    /// GraphQL: lists compute capacity. The input is the caller's, checked and passed on.
    ListCompute {
        input: Value,
    },
    /// GraphQL: takes a listing of compute capacity.
    BuyCompute {
        input: Value,
    },
    /// REST: quotes a total for the whole size. Only the paper market takes `expires_in`.
    QuoteTotal {
        rfq_id: String,
        quote_amount: Units,
        expires_in: Option<u32>,
    },
    /// REST: counters or accepts on a thread.
    Negotiate(Negotiation),
    /// REST: names the user's address on one leg.
    SetAddress {
        swap: String,
        leg: LegName,
        /// The venue's own name for the leg's chain.
        chain_key: Option<String>,
        address: String,
    },
    /// REST: reserves an EVM funding for half an hour, which fixes the leg's addresses.
    ReserveFunding {
        swap: String,
        leg: LegName,
        /// The wallet that will send it.
        from: Option<String>,
    },
    /// REST: gives back a reservation that no transaction has used.
    ReleaseFunding {
        swap: String,
        leg: LegName,
        reservation: String,
    },
    /// REST: stores a signed Bitcoin spend, which the venue sends when it is due.
    Presign {
        swap: String,
        leg: LegName,
        spend: Step,
        to_address: String,
        levels: Vec<PresignedLevel>,
    },
    /// REST: tells the venue of an EVM funding that it has not seen.
    AnnounceFunding {
        swap: String,
        leg: LegName,
        transaction: String,
        /// The reservation to attach it to. Without one, a reservation is made first.
        reservation: Option<String>,
    },
    /// REST: relays a signed transaction, which is text or, on some chains, an object.
    Broadcast {
        family: WalletFamily,
        signed: Value,
    },
    /// REST: adds a wallet to the account.
    ProveWallet {
        family: WalletFamily,
        proof: Signed,
        authorization: Option<Signed>,
        public_key: Option<String>,
    },
    /// REST: removes a proven wallet.
    RemoveWallet {
        address: String,
    },
    /// Paper: performs the step that a transaction is reported to have taken.
    RecordOnPaper {
        swap: String,
        leg: LegName,
        step: Step,
        transaction: String,
        hashlock: Option<String>,
        timelock: Option<i64>,
        secret: Option<String>,
    },
}

impl Write {
    /// Whether it holds a secret or a signature, and so stays out of the journal.
    pub(crate) fn is_secret(&self) -> bool {
        matches!(
            self,
            Self::RecordClaim { .. }
                | Self::BuyCompute { .. }
                | Self::Broadcast { .. }
                | Self::Presign { .. }
                | Self::ProveWallet { .. }
                | Self::RecordOnPaper { .. }
        )
    }
}

/// A request for quote to open.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NewRequest {
    pub(crate) side: Side,
    pub(crate) amount: Amount,
    pub(crate) base: Funds,
    pub(crate) quote: Funds,
    /// The chains that the caller named. GraphQL is sent only what was given.
    pub(crate) base_chain: Option<String>,
    pub(crate) quote_chain: Option<String>,
    pub(crate) expires_in: Option<u32>,
    pub(crate) is_blind: Option<bool>,
}

impl NewRequest {
    pub(crate) const DEFAULT_SECONDS: u32 = 300;
    /// The longest that a request on `/v1` stays open: a week.
    pub(crate) const MAX_SECONDS: u32 = 604_800;

    /// How long the request stays open.
    pub(crate) fn seconds(&self) -> u32 {
        self.expires_in.unwrap_or(Self::DEFAULT_SECONDS)
    }
}

/// A signed Bitcoin spend at one fee.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PresignedLevel {
    pub(crate) fee_sats: u64,
    pub(crate) psbt_base64: String,
    pub(crate) signatures_hex: Vec<String>,
}

/// One action on a thread.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Negotiation {
    pub(crate) thread: String,
    pub(crate) action: ThreadAction,
    pub(crate) quote_amount: Units,
    pub(crate) hashlock: Option<String>,
    /// The counter that was pending beforehand. If the reply is lost, it shows whether the thread
    /// has moved since.
    pub(crate) earlier_counter: Option<Units>,
}

/// A transaction of a GraphQL trade, under that API's names.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TradeTransaction {
    pub(crate) trade_id: String,
    pub(crate) tx_hash: String,
    pub(crate) chain_type: Option<Family>,
}

/// A GraphQL leg's status before a write. If the reply is lost, a change shows that it worked.
#[derive(Serialize, Deserialize)]
pub(crate) struct LegStatus {
    pub(crate) id: Option<String>,
    pub(crate) status: Option<String>,
}

// A wallet's signature of a text. This is no doc comment, since tools describe it themselves.
#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct Signed {
    /// The wallet that signed.
    pub(crate) address: Id,
    /// The text, exactly as signed.
    pub(crate) message: String,
    /// Its signature.
    pub(crate) signature: Id,
}
