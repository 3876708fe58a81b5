//! Reads `/v1` to learn what became of a write whose reply was lost.

use hawser_core::guard::Attempt;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::encode::request_body;
use super::read::rfq_status;
use crate::Result;
use crate::api::rest::{Pages, get, get_one, segment, user_id};
use crate::escrow::signed::Signed;
use crate::model::chain::WalletFamily;
use crate::model::fields::{Fields, unreadable};
use crate::model::hash;
use crate::model::money::Units;
use crate::model::status::RfqStatus;
use crate::model::swap::LegName;
use crate::model::thread::ThreadAction;
use crate::model::write::{Negotiation, NewRequest, Write};
use crate::session::TradingSession;
use crate::venue::{CLOCK_TOLERANCE, is_another_writes, unsupported};

/// The most by which this machine's clock is taken to be wrong, as under a wrong time zone.
const MAX_CLOCK_ERROR: SignedDuration = SignedDuration::from_hours(15);

/// What the venue shows of a write.
pub(super) enum ReadBack {
    /// It is in effect, and this is what its reply would have held.
    Done(Value),
    /// It has not taken effect.
    Absent,
    /// It is not in effect and no longer can be, for this reason.
    Impossible(&'static str),
    /// The venue's record does not tell, for this reason.
    Unclear(&'static str),
}

pub(super) async fn read_back(
    session: &TradingSession,
    attempt: &Attempt,
    write: &Write,
) -> Result<ReadBack> {
    match write {
        Write::OpenRequest(request) => find_request(session, attempt, request).await,
        Write::CancelRequest { rfq_id } => find_cancellation(session, rfq_id).await,
        Write::QuoteTotal { rfq_id, quote_amount, .. } => {
            find_quote(session, rfq_id, quote_amount).await
        }
        Write::Negotiate(negotiation) => find_action(session, attempt, negotiation).await,
        Write::SetAddress { swap, leg, address, .. } => {
            find_address(session, swap, *leg, address).await
        }
        Write::ReserveFunding { swap, leg, .. } | Write::ReleaseFunding { swap, leg, .. } => {
            let found = get_one(session, "swap", swap).await?;
            let is_reserved = !found["swap"]["meta"]["fundIntent"][leg.to_string()]["at"].is_null();
            let is_done = is_reserved == matches!(write, Write::ReserveFunding { .. });
            Ok(if is_done { ReadBack::Done(found) } else { ReadBack::Absent })
        }
        // The venue does not show what it has stored, and storing the same again changes nothing.
        Write::Presign { .. } => Ok(ReadBack::Absent),
        Write::AnnounceFunding { swap, leg, transaction, .. } => {
            find_announcement(session, swap, *leg, transaction).await
        }
        Write::Broadcast { family, signed } => find_transaction(session, *family, signed).await,
        // Whether the authorization was taken cannot be read, so the reply does not say.
        Write::ProveWallet { proof, .. } => {
            Ok(match family_of_proven(session, &proof.address).await? {
                Some(family) => ReadBack::Done(
                    json!({"address": proof.address, "family": family, "proven": true}),
                ),
                None => ReadBack::Absent,
            })
        }
        Write::RemoveWallet { address } => Ok(match family_of_proven(session, address).await? {
            Some(_) => ReadBack::Absent,
            None => ReadBack::Done(json!({"address": address, "proven": false})),
        }),
        _ => Err(unsupported()),
    }
}

/// Looks among the user's requests for one with these terms that no other write has made. One that
/// seems too old may be this one under a wrong clock, so it rules out a resend.
async fn find_request(
    session: &TradingSession,
    attempt: &Attempt,
    request: &NewRequest,
) -> Result<ReadBack> {
    let body = request_body(request);
    let has_terms = |rfq: &Value| {
        let keys = ["direction", "baseAssetId", "baseAmount", "quoteAssetId"];
        keys.iter().all(|key| rfq[key] == body[key])
    };
    let is_before = |made: Option<Timestamp>, margin: SignedDuration| {
        made.map(|made| attempt.sent_at().duration_since(made) > margin)
    };
    let lifetime = SignedDuration::from_secs(request.seconds().into());
    let mut recent = Vec::new();
    let mut has_older_match = false;
    let mut pages = Pages::new(session, "/rfqs/mine", "rfqs");
    while let Some(page) = pages.next().await? {
        // The list is newest first.
        let oldest = page.last().and_then(|rfq| rfq.time("createdAt"));
        for rfq in page.into_iter().filter(has_terms) {
            let made =
                rfq.time("createdAt").or_else(|| rfq.time("expiresAt")?.checked_sub(lifetime).ok());
            if is_before(made, MAX_CLOCK_ERROR) == Some(true)
                || is_another_writes(session, attempt, "rfq", rfq.text("id")?).await?
            {
                continue;
            }
            match is_before(made, CLOCK_TOLERANCE) {
                Some(false) => recent.push(rfq),
                _ => has_older_match = true,
            }
        }
        if is_before(oldest, MAX_CLOCK_ERROR) == Some(true) {
            break;
        }
    }
    Ok(match &recent[..] {
        [rfq] => ReadBack::Done(json!({"rfq": rfq})),
        [] if !has_older_match => ReadBack::Absent,
        [] => ReadBack::Unclear("list_my_rfqs has a request with these terms, dated before it"),
        _ => ReadBack::Unclear("list_my_rfqs has several new requests with these terms"),
    })
}

async fn find_cancellation(session: &TradingSession, rfq: &str) -> Result<ReadBack> {
    let found = get_one(session, "rfq", rfq).await?;
    Ok(match rfq_status(&found["rfq"])? {
        RfqStatus::Cancelled => ReadBack::Done(found),
        RfqStatus::Active | RfqStatus::QuotesReceived => ReadBack::Absent,
        RfqStatus::Accepted | RfqStatus::Filled => {
            ReadBack::Impossible("the request has been agreed")
        }
        RfqStatus::Expired => ReadBack::Impossible("the request has expired"),
        RfqStatus::Other(_) => {
            ReadBack::Unclear("the request has a status that Hawser does not know")
        }
    })
}

/// Looks for the user's thread on the request. No route gives a quote's own id, so the reply has
/// the thread's in its place.
async fn find_quote(session: &TradingSession, rfq: &str, total: &Units) -> Result<ReadBack> {
    let me = user_id(session).await?;
    let found = get(session, &format!("/rfqs/{}/threads", segment(rfq)?), Value::Null).await?;
    let Some(thread) = found.list("threads")?.iter().find(|thread| thread["makerId"] == me) else {
        let is_open = rfq_status(&get_one(session, "rfq", rfq).await?["rfq"])?.is_open();
        return Ok(if is_open { ReadBack::Absent } else { ReadBack::Impossible(REQUEST_CLOSED) });
    };
    Ok(match thread.text("status")? {
        status if total.is(&thread["currentQuoteAmount"]) => {
            let quote = json!({
                "id": thread["id"],
                "makerId": me,
                "status": if status == "agreed" { "accepted" } else { "active" },
                "createdAt": thread["createdAt"],
            });
            ReadBack::Done(json!({"quote": quote, "thread": thread}))
        }
        "open" => ReadBack::Absent,
        "closed" => ReadBack::Impossible(REQUEST_CLOSED),
        _ => ReadBack::Unclear("the thread has been agreed at another total"),
    })
}

const REQUEST_CLOSED: &str = "the request is closed";

async fn find_action(
    session: &TradingSession,
    attempt: &Attempt,
    negotiation: &Negotiation,
) -> Result<ReadBack> {
    let Negotiation { action, quote_amount: total, earlier_counter, .. } = negotiation;
    let me = user_id(session).await?;
    let found = get_one(session, "thread", &negotiation.thread).await?;
    let thread = &found["thread"];
    let status = thread.text("status")?;
    let counter = &thread["pendingAmount"];
    let is_counter_mine = thread["pendingBy"] == me;
    let is_on_table = total.is(&thread["currentQuoteAmount"]);
    let own_flag = if thread.text("takerId")? == me { "takerAccepted" } else { "makerAccepted" };
    let has_agreed = is_on_table && (status == "agreed" || thread[own_flag] == true);
    let is_proposal = |message: &Value| {
        let age = message.time("createdAt").map(|at| attempt.sent_at().duration_since(at));
        message["senderId"] == me
            && total.is(&message["quoteAmount"])
            && age.is_some_and(|age| age <= CLOCK_TOLERANCE)
    };
    let is_done = match action {
        ThreadAction::Propose if is_counter_mine && !counter.is_null() => total.is(counter),
        ThreadAction::Propose => {
            let messages = found.list("messages").unwrap_or_default();
            let mut own = messages.iter().filter(|message| message["senderId"] == me);
            has_agreed
                || is_on_table && counter.is_null()
                || own.rfind(|message| message["kind"] == "quote").is_some_and(is_proposal)
        }
        ThreadAction::TakeProposal => is_on_table && !total.is(counter),
        ThreadAction::AcceptProposal | ThreadAction::AcceptTerms => has_agreed,
    };
    let has_same_counter = earlier_counter.as_ref().map_or(counter.is_null(), |it| it.is(counter));
    Ok(match status {
        _ if is_done => ReadBack::Done(json!({"thread": thread, "swap": found["swap"]})),
        "closed" => ReadBack::Impossible("the negotiation is closed"),
        "open" if *action == ThreadAction::AcceptTerms && !is_on_table => {
            ReadBack::Impossible("the total on the table has moved")
        }
        "open" if *action == ThreadAction::AcceptTerms || has_same_counter => ReadBack::Absent,
        _ => ReadBack::Unclear("the negotiation has moved on, as get_thread shows"),
    })
}

async fn find_address(
    session: &TradingSession,
    swap: &str,
    leg: LegName,
    address: &str,
) -> Result<ReadBack> {
    let found = get_one(session, "swap", swap).await?;
    let swap = &found["swap"];
    let funder = swap.text(if leg == LegName::A { "makerId" } else { "takerId" })?;
    let field = if funder == user_id(session).await? { "RefundAddress" } else { "PayoutAddress" };
    Ok(if is_same(&swap[format!("{leg}{field}")], address) {
        ReadBack::Done(found)
    } else if swap.optional_text(&format!("{leg}FundTx")).is_some() {
        ReadBack::Impossible("the leg is funded, which fixes its addresses")
    } else {
        ReadBack::Absent
    })
}

async fn find_announcement(
    session: &TradingSession,
    swap: &str,
    leg: LegName,
    transaction: &str,
) -> Result<ReadBack> {
    let found = get_one(session, "swap", swap).await?;
    let swap = &found["swap"];
    let is_known = is_same(&swap["meta"]["fundIntent"][leg.to_string()]["txHash"], transaction)
        || is_same(&swap[format!("{leg}FundTx")], transaction);
    Ok(if is_known { ReadBack::Done(found) } else { ReadBack::Absent })
}

/// Looks for the transaction on the latest page of swaps.
async fn find_transaction(
    session: &TradingSession,
    family: WalletFamily,
    signed: &Value,
) -> Result<ReadBack> {
    // A signed TRON transaction states its own id.
    let stated = || signed.optional_text("txID").map(str::to_owned);
    let Some(id) = Signed::read(family, signed).map(|it| it.id()).or_else(stated) else {
        return Ok(ReadBack::Unclear("the transaction's id cannot be worked out"));
    };
    let swaps = Pages::new(session, "/swaps", "swaps").next().await?.unwrap_or_default();
    let keys = ["aFundTx", "aClaimTx", "aRefundTx", "bFundTx", "bClaimTx", "bRefundTx"];
    let is_recorded = swaps.iter().any(|swap| keys.iter().any(|key| is_same(&swap[key], &id)));
    Ok(if is_recorded { ReadBack::Done(json!({"txid": id})) } else { ReadBack::Absent })
}

/// The family under which the account has proven `address`, if it has.
async fn family_of_proven(session: &TradingSession, address: &str) -> Result<Option<String>> {
    let me = get(session, "/me", Value::Null).await?;
    let wallets = me["wallets"].as_object().ok_or_else(|| unreadable("wallets"))?;
    let has_address = |wallet: &Value| {
        wallet.list("proven").unwrap_or_default().iter().any(|proven| is_same(proven, address))
    };
    Ok(wallets.iter().find(|(_, wallet)| has_address(wallet)).map(|(family, _)| family.clone()))
}

/// Whether a field of the venue's holds this id or address.
fn is_same(field: &Value, wanted: &str) -> bool {
    field.as_str().is_some_and(|text| hash::is_same(text, wanted))
}
