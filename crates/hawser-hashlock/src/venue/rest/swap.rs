//! A swap of `/v1` in Hawser's form.

use std::borrow::Cow;

use hawser_core::{ErrorCode, ToolError};
use serde_json::Value;

use crate::Result;
use crate::api::rest::assets::{Asset, assets, chain_name, funds_of};
use crate::api::rest::{get_one, segment, user_id};
use crate::model::deal::Terms;
use crate::model::fields::{Fields, unreadable};
use crate::model::hash;
use crate::model::status::TradeStatus;
use crate::model::swap::{
    EscrowOutput, Leg, LegName, LocalFacts, LockState, OnChain, Swap, SwapHistory,
};
use crate::model::text::sanitize;
use crate::session::TradingSession;

pub(crate) async fn swap(session: &TradingSession, id: &str) -> Result<Swap> {
    let found = get_one(session, "swap", id).await?;
    let source = &found["swap"];
    // Under another id it would escape what Hawser remembers of this swap.
    if !source.text("id")?.eq_ignore_ascii_case(id) {
        let message = format!("Hashlock answered for swap {id} with another swap.");
        return Err(ToolError::new(ErrorCode::UpstreamRpcError, message));
    }
    read_swap(session, source).await
}

/// Converts a swap. If the asset registry cannot be read it has no amounts, which stops its funding
/// but no claim or refund.
pub(crate) async fn read_swap(session: &TradingSession, source: &Value) -> Result<Swap> {
    convert_swap(session, &assets(session).await.unwrap_or_default(), source).await
}

/// What a swap's status on `/v1` says.
struct Progress {
    status: TradeStatus,
    /// How many legs are confirmed as funded. The initiator's is the first.
    confirmed_legs: u8,
    is_live: bool,
}

impl Progress {
    fn of(status: &str) -> Self {
        let live = |status, confirmed_legs| Self { status, confirmed_legs, is_live: true };
        let ended = |status| Self { status, confirmed_legs: 0, is_live: false };
        match status {
            "agreed" => live(TradeStatus::Accepted, 0),
            "initiator_funded" => live(TradeStatus::InitiatorLocked, 1),
            "counterparty_funded" => live(TradeStatus::BothLocked, 2),
            "initiator_claimed" => live(TradeStatus::Settling, 2),
            "counterparty_claimed" => live(TradeStatus::Completed, 2),
            other => ended(TradeStatus::named(other)),
        }
    }
}

pub(super) async fn convert_swap(
    session: &TradingSession,
    assets: &[Asset],
    source: &Value,
) -> Result<Swap> {
    let me = user_id(session).await?;
    let assets = &*with_approved_assets(session, assets, source).await?;
    let maker = source.text("makerId")?;
    let initiator = source.text("initiatorUserId")?;
    let taker = source.text("takerId")?;
    let is_taker = taker == me;
    let Progress { status, confirmed_legs, is_live } = Progress::of(source.text("status")?);
    let read_leg = |name: LegName| -> Result<Leg> {
        let key = |field: &str| format!("{name}{field}");
        let owned = |field: &str| source.optional_text(&key(field)).map(sanitize);
        let mut funds = funds_of(assets, source, &key("AssetId"), &key("Amount"))?;
        funds.chain = Some(chain_name(source.text(&key("Chain"))?, session.settings().network()));
        let rank = if (name == LegName::A) == (initiator == maker) { 1 } else { 2 };
        let [fund_tx, claim_tx, refund_tx] = ["FundTx", "ClaimTx", "RefundTx"].map(owned);
        let lock = match () {
            () if claim_tx.is_some() => LockState::Claimed,
            () if refund_tx.is_some() => LockState::Refunded,
            () if is_short(source, name, confirmed_legs >= rank) => LockState::Short,
            () if confirmed_legs >= rank => LockState::Funded,
            // The status of a swap that has ended no longer counts its confirmed legs.
            () if fund_tx.is_some() && !is_live => LockState::Funded,
            () if fund_tx.is_some() || held(source, name).is_some() => LockState::Unconfirmed,
            () => LockState::Unfunded,
        };
        let asset = assets.iter().find(|asset| funds.asset.as_ref() == Some(&asset.id));
        Ok(Leg {
            name,
            token_address: asset.and_then(|asset| asset.address.clone()),
            on_chain: OnChain::NotRead,
            funds,
            chain_key: owned("Chain"),
            lock,
            timelock: source.time(&key("Timelock")),
            contract: owned("HtlcAddress"),
            held: held(source, name),
            outputs: outputs(source, name),
            payout_address: owned("PayoutAddress"),
            claim_address: owned("ClaimTo"),
            refund_address: owned("RefundAddress"),
            sent_at: funding_timeline(source, name).time("sentAt"),
            reservation: reservation(source, name),
            fund_tx,
            claim_tx,
            refund_tx,
        })
    };
    let (mine, theirs) = if is_taker {
        (read_leg(LegName::B)?, read_leg(LegName::A)?)
    } else {
        (read_leg(LegName::A)?, read_leg(LegName::B)?)
    };
    // The venue's last status can come before the initiator's own claim, or after its loss.
    let status = match (status, theirs.lock) {
        (TradeStatus::Completed, LockState::Refunded) => TradeStatus::Failed,
        (TradeStatus::Completed, lock) if lock != LockState::Claimed && initiator == me => {
            TradeStatus::Settling
        }
        (status, _) => status,
    };
    let hashlock = hash::parse_hex("hashlock", source.text("hashlock")?, 32)
        .map_err(|_| unreadable("hashlock"))?;
    let has_fee = source.optional_text("feeAmount").is_some_and(|fee| fee != "0");
    let fee_asset =
        if source.optional_text("feeAssetId").is_some() { "feeAssetId" } else { "bAssetId" };
    let taker_fee =
        has_fee.then(|| funds_of(assets, source, fee_asset, "feeAmount")).transpose()?;

    let swap = Swap {
        id: segment(source.text("id")?)?.to_owned(),
        request: source.optional_text("rfqId").map(str::to_owned),
        deal: source.text("threadId")?.to_owned(),
        status,
        is_live,
        is_initiator: (is_taker || maker == me).then_some(initiator == me),
        mine,
        theirs,
        takes_addresses: true,
        public_secret: source
            .optional_text("secretCiphertext")
            .map(hash::normalize)
            .filter(|secret| hash::hashlock_of(secret) == hashlock),
        hashlock: Some(hashlock),
        fee: taker_fee.clone().filter(|_| is_taker),
        taker_fee,
        deal_url: source.optional_text("dealUrl").map(|url| url.replace(char::is_control, "")),
        earlier_funding: None,
        is_secret_released: false,
        local: LocalFacts::default(),
        history: SwapHistory {
            initiator_id: Some(initiator.to_owned()),
            counterparty_id: Some(if initiator == maker { taker } else { maker }.to_owned()),
            created_at: source.time("createdAt"),
            updated_at: source.time("updatedAt"),
            taker_side: None,
        },
    };
    session.add_local_state(swap).await
}

/// The registry, with any asset of the swap that it lacks and the approved deal has. That is a token
/// which was delisted before this host had seen it.
async fn with_approved_assets<'a>(
    session: &TradingSession,
    assets: &'a [Asset],
    swap: &Value,
) -> Result<Cow<'a, [Asset]>> {
    let is_listed = |key: &&str| assets.iter().any(|asset| swap[key] == asset.id);
    // An empty registry is one that could not be read.
    let is_lacking = !assets.is_empty() && !["aAssetId", "bAssetId"].iter().all(is_listed);
    let Some(request) = swap.optional_text("rfqId").filter(|_| is_lacking) else {
        return Ok(Cow::Borrowed(assets));
    };
    let approved = session.note::<Vec<Terms>>(&format!("approved:{request}")).await?;
    let funds = approved.into_iter().flatten().flat_map(|terms| [terms.give, terms.get]);
    Ok(assets.iter().cloned().chain(funds.filter_map(Asset::of_funds)).collect())
}

/// The entry of the swap's timeline for the funding of `leg`.
fn funding_timeline(swap: &Value, leg: LegName) -> &Value {
    &swap["timeline"][format!("fund{}", leg.to_string().to_uppercase())]
}

/// The time of a client's reservation of the funding of `leg`, which may be text or a number.
fn reservation(swap: &Value, leg: LegName) -> Option<String> {
    match &swap["meta"]["fundIntent"][leg.to_string()]["at"] {
        Value::Null => None,
        Value::String(time) => Some(time.clone()),
        other => Some(other.to_string()),
    }
}

/// What a Bitcoin escrow holds, in satoshis.
fn held(swap: &Value, leg: LegName) -> Option<u128> {
    let outputs = swap.list(&format!("{leg}FundOutpoints")).ok().filter(|list| !list.is_empty())?;
    Some(outputs.iter().filter_map(|output| output["value"].as_u64()).map(u128::from).sum())
}

/// The outputs of a Bitcoin escrow that can be read.
fn outputs(swap: &Value, leg: LegName) -> Vec<EscrowOutput> {
    let read = |output: &Value| {
        Some(EscrowOutput {
            txid: sanitize(output.optional_text("txid")?),
            vout: output["vout"].as_u64().unwrap_or(0).try_into().ok()?,
            sats: output["value"].as_u64()?,
        })
    };
    swap.list(&format!("{leg}FundOutpoints")).unwrap_or_default().iter().filter_map(read).collect()
}

/// Whether a leg holds less than was agreed. Bitcoin legs list their outputs, and for the rest the
/// timeline marks a short funding.
fn is_short(swap: &Value, leg: LegName, is_confirmed: bool) -> bool {
    if let Some(held) = held(swap, leg) {
        let due = swap.optional_text(&format!("{leg}Amount")).and_then(|due| due.parse().ok());
        return due.is_none_or(|due| held < due);
    }
    let timeline = funding_timeline(swap, leg);
    !is_confirmed
        && timeline.optional_text("shortAt").is_some()
        && timeline.optional_text("doneAt").is_none()
}
