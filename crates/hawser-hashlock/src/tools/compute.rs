//! Listings of compute capacity, which exist on the GraphQL API and on Sepolia alone.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::contexts::Repeatable;
use super::results::VenueObject;
use crate::Result;
use crate::model::fields::{Fields, MILLISECONDS_FROM};
use crate::model::hash;
use crate::model::write::Write;
use crate::write::{Plan, Recorded, Sent, WriteKind};

const SEPOLIA: u32 = 11_155_111;

pub(super) const CREATE_COMPUTE_CAPACITY_LISTING: About = About {
    name: "create_compute_capacity_listing",
    toolset: "compute",
    effect: Effect::CommitsFunds,
    reach: Reach::NONE,
    idempotent: false,
    description: "Offers compute capacity for USDC on Sepolia, as a provider. The account needs \
                  the compute_trading flag. The provider's wallet then mints the listing.",
};

#[derive(Deserialize, Serialize, JsonSchema)]
enum Settlement {
    #[serde(rename = "USDC")]
    Usdc,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Listing {
    /// 11155111, which is Sepolia.
    #[schemars(range(min = SEPOLIA, max = SEPOLIA))]
    chain_id: u32,
    /// Hash of the hardware's description: 0x and 32 bytes.
    sku_hash: Id,
    /// The region: 0x and 8 bytes.
    region_code: Id,
    /// Start of delivery, in Unix seconds.
    period_start: Id,
    /// End of delivery, in Unix seconds.
    period_end: Id,
    /// Seconds in which delivery can be disputed.
    #[schemars(range(min = 1))]
    dispute_window: u32,
    /// Hash of the terms: 0x and 32 bytes.
    terms_hash: Id,
    /// The price as the contract takes it: whole base units of USDC, so "1000000" is 1 USDC.
    unit_notional: Id,
    /// The acceptance threshold, in basis points.
    #[schemars(range(max = 10000))]
    p_accept_bps: u32,
    /// The provider's address.
    provider_signer: Id,
    /// The monitors' addresses, 1 to 255 of them.
    monitor_signers: Vec<Id>,
    /// How many monitors must sign.
    #[schemars(range(min = 1, max = 255))]
    monitor_threshold: u32,
    /// What it is paid in.
    quote_token: Settlement,
}

/// A new listing: the venue's own attestation leg, passed on as it is, with its trade.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct CreatedListing {
    #[serde(flatten)]
    listing: ListingView,
    /// What the provider's wallet must do next.
    mint_instruction: &'static str,
}

pub(super) async fn create_compute_capacity_listing(
    Repeatable(session): Repeatable,
    input: Listing,
) -> Result<Recorded<CreatedListing>> {
    let mut faults = Faults::default();
    faults.require_hex("skuHash", &input.sku_hash, 32);
    faults.require_hex("regionCode", &input.region_code, 8);
    faults.require_hex("termsHash", &input.terms_hash, 32);
    faults.require_hex("providerSigner", &input.provider_signer, 20);
    for (index, signer) in input.monitor_signers.iter().take(255).enumerate() {
        faults.require_hex(&format!("monitorSigners[{index}]"), signer, 20);
    }
    let [start, end] = [&input.period_start, &input.period_end].map(|text| {
        text.parse::<i64>().ok().filter(|seconds| {
            is_digits(text) && (1_000_000_000..MILLISECONDS_FROM).contains(seconds)
        })
    });
    faults.require(
        start.is_some() && end > start,
        "'periodStart' and 'periodEnd' must be Unix seconds, the end after the start",
    );
    faults.require(
        is_digits(&input.unit_notional) && !input.unit_notional.starts_with('0'),
        "'unitNotional' must be a whole number above zero",
    );
    faults.require(
        (input.monitor_threshold as usize..=255).contains(&input.monitor_signers.len()),
        "'monitorSigners' must hold from 'monitorThreshold' to 255 addresses",
    );
    let plan = faults.into_plan(Write::ListCompute { input: json!(input) })?;
    let finish = |sent: Sent| async move {
        Ok(CreatedListing {
            listing: ListingView::new(&sent.reply.body)?,
            mint_instruction: "Nothing is on chain yet. The provider's wallet mints this token at \
                               contractAddress on Sepolia.",
        })
    };
    session.write(WriteKind::Ordinary, async { Ok(plan) }, finish).await
}

pub(super) const ACCEPT_COMPUTE_CAPACITY_LISTING: About = About {
    name: "accept_compute_capacity_listing",
    toolset: "compute",
    effect: Effect::CommitsFunds,
    reach: Reach::NONE,
    idempotent: false,
    description: "Takes a compute listing on Sepolia, as a buyer. The account needs the \
                  compute_trading flag. The buyer's wallet then pays.",
};

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Purchase {
    /// The listing's token id, in digits.
    token_id: Id,
    /// The buyer's address.
    buyer_address: Id,
    /// The buyer's signature: 0x and 65 bytes.
    buyer_signature: Id,
}

/// A listing that was taken: the venue's own attestation leg, passed on as it is, with its trade.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct AcceptedListing {
    #[serde(flatten)]
    listing: ListingView,
    /// The name of its chain.
    chain: String,
    /// What the buyer's wallet must do next, as the venue gives it.
    buy_instruction: Value,
}

pub(super) async fn accept_compute_capacity_listing(
    Repeatable(session): Repeatable,
    input: Purchase,
) -> Result<Recorded<AcceptedListing>> {
    let mut faults = Faults::default();
    faults.require(is_digits(&input.token_id), "'tokenId' must be 1 to 80 digits");
    faults.require_hex("buyerAddress", &input.buyer_address, 20);
    faults.require_hex("buyerSignature", &input.buyer_signature, 65);
    let plan = faults.into_plan(Write::BuyCompute { input: json!(input) })?;
    let finish = |Sent { reply, .. }| async move {
        let id = reply.body["attestationLeg"]["chainId"].to_string().replace('"', "");
        Ok(AcceptedListing {
            listing: ListingView::new(&reply.body)?,
            chain: if id == SEPOLIA.to_string() { "Sepolia".into() } else { format!("chain {id}") },
            buy_instruction: reply.body["buyInstruction"].clone(),
        })
    };
    session.write(WriteKind::Ordinary, async { Ok(plan) }, finish).await
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListingView {
    /// The id of the listing's trade.
    trade_id: String,
    #[serde(flatten)]
    attestation_leg: VenueObject,
}

impl ListingView {
    fn new(reply: &Value) -> Result<Self> {
        Ok(Self {
            trade_id: reply["trade"].text("id")?.to_owned(),
            attestation_leg: reply["attestationLeg"].clone().into(),
        })
    }
}

/// What is wrong with a call's arguments, collected so that one message names it all.
#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn require(&mut self, is_fine: bool, problem: &str) {
        self.0.extend((!is_fine).then(|| problem.to_owned()));
    }

    fn require_hex(&mut self, name: &str, text: &str, bytes: usize) {
        let is_fine = text.starts_with("0x") && hash::parse_hex(name, text, bytes).is_ok();
        self.require(is_fine, &format!("'{name}' must be 0x and {} hex digits", bytes * 2));
    }

    /// The plan to send `write`, unless it has faults.
    fn into_plan(self, write: Write) -> Result<Plan> {
        if self.0.is_empty() {
            return Ok(Plan::new(write));
        }
        Err(ToolError::validation(format!("Invalid arguments: {}.", self.0.join("; "))))
    }
}

fn is_digits(text: &str) -> bool {
    text.len() <= 80 && text.bytes().all(|byte| byte.is_ascii_digit())
}
