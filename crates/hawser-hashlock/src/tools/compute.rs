//! Listings of compute capacity, which exist on the GraphQL API and on Sepolia alone.

use hawser_core::{Effect, Id, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{List, Repeatable};
use crate::desk::Desk;
use crate::fields::{Fields, MILLISECONDS_FROM};
use crate::write::{Kind, Plan, Sent};
use crate::{Result, hash};

const SEPOLIA: u32 = 11_155_111;

pub(super) fn tools(list: &mut List) {
    list.add("create_compute_capacity_listing", Effect::CommitsFunds, create,
        "Offers compute capacity for USDC on Sepolia, as a provider. The account needs the compute_trading flag. The provider's wallet then mints the listing.");
    list.add("accept_compute_capacity_listing", Effect::CommitsFunds, accept,
        "Takes a compute listing on Sepolia, as a buyer. The account needs the compute_trading flag. The buyer's wallet then pays.");
}

#[derive(Deserialize, Serialize, JsonSchema)]
enum Settlement {
    #[serde(rename = "USDC")]
    Usdc,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Listing {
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
    #[serde(flatten, skip_serializing)]
    _repeatable: Repeatable,
}

#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn unless(&mut self, is_fine: bool, problem: &str) {
        self.0.extend((!is_fine).then(|| problem.to_owned()));
    }

    fn hex(&mut self, name: &str, text: &str, bytes: usize) {
        let is_fine = text.starts_with("0x") && hash::hex_of(name, text, bytes).is_ok();
        self.unless(is_fine, &format!("'{name}' must be 0x and {} hex digits", bytes * 2));
    }

    fn plan(self, operation: &str, input: &impl Serialize) -> Result<Plan> {
        if self.0.is_empty() {
            return Ok(Plan::send(operation, json!({"input": input})));
        }
        Err(ToolError::validation(format!("Invalid arguments: {}.", self.0.join("; "))))
    }
}

fn is_digits(text: &str) -> bool {
    text.len() <= 80 && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn listing(reply: &Value) -> Result<Value> {
    Ok(json!({"tradeId": reply["trade"].text("id")?}).with(reply["attestationLeg"].clone()))
}

async fn create(desk: Desk, input: Listing) -> Result<Value> {
    let mut faults = Faults::default();
    faults.hex("skuHash", &input.sku_hash, 32);
    faults.hex("regionCode", &input.region_code, 8);
    faults.hex("termsHash", &input.terms_hash, 32);
    faults.hex("providerSigner", &input.provider_signer, 20);
    for (index, signer) in input.monitor_signers.iter().take(255).enumerate() {
        faults.hex(&format!("monitorSigners[{index}]"), signer, 20);
    }
    let [start, end] = [&input.period_start, &input.period_end].map(|text| {
        text.parse::<i64>().ok().filter(|seconds| {
            is_digits(text) && (1_000_000_000..MILLISECONDS_FROM).contains(seconds)
        })
    });
    faults.unless(
        start.is_some() && end > start,
        "'periodStart' and 'periodEnd' must be Unix seconds, the end after the start",
    );
    faults.unless(
        is_digits(&input.unit_notional) && !input.unit_notional.starts_with('0'),
        "'unitNotional' must be a whole number above zero",
    );
    faults.unless(
        (input.monitor_threshold as usize..=255).contains(&input.monitor_signers.len()),
        "'monitorSigners' must hold from 'monitorThreshold' to 255 addresses",
    );
    let plan = faults.plan("CreateComputeCapacityRfq", &input)?;
    let conclude = |sent: Sent| async move {
        let instruction = "Nothing is on chain yet. The provider's wallet mints this token at contractAddress on Sepolia.";
        Ok(listing(&sent.reply)?.with(json!({"mintInstruction": instruction})))
    };
    desk.write(Kind::Plain, async { Ok(plan) }, conclude).await
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Purchase {
    /// The listing's token id, in digits.
    token_id: Id,
    /// The buyer's address.
    buyer_address: Id,
    /// The buyer's signature: 0x and 65 bytes.
    buyer_signature: Id,
    #[serde(flatten, skip_serializing)]
    _repeatable: Repeatable,
}

async fn accept(desk: Desk, input: Purchase) -> Result<Value> {
    let mut faults = Faults::default();
    faults.unless(is_digits(&input.token_id), "'tokenId' must be 1 to 80 digits");
    faults.hex("buyerAddress", &input.buyer_address, 20);
    faults.hex("buyerSignature", &input.buyer_signature, 65);
    let plan = faults.plan("AcceptComputeCapacityListing", &input)?.secret();
    let conclude = |Sent { reply, .. }| async move {
        let id = reply["attestationLeg"]["chainId"].to_string().replace('"', "");
        let chain =
            if id == SEPOLIA.to_string() { "Sepolia".to_owned() } else { format!("chain {id}") };
        Ok(listing(&reply)?
            .with(json!({"chain": chain, "buyInstruction": reply["buyInstruction"]})))
    };
    desk.write(Kind::Plain, async { Ok(plan) }, conclude).await
}
