//! Telling the venue of a transaction that the user's wallet has sent.

use hawser_core::{Effect, ErrorCode, Id, ToolError};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{List, Repeatable, settle};
use crate::desk::Desk;
use crate::fields::{Fields, MILLISECONDS_FROM, when};
use crate::swap::{Lock, Swap, prefixed};
use crate::write::{Kind, Plan, reply};
use crate::{Result, Venue, graphql, hash, paper, safety};

pub(super) fn tools(list: &mut List) {
    list.add("create_htlc", Effect::Write, create_htlc,
        "Records the transaction that locked the user's leg. It signs and sends nothing: call build_fund BEFORE funding, for the safety checks. Under an API key the status is confirmed, pending or mismatch. On paper, any hash funds the leg.");
    list.add("withdraw_htlc", Effect::Write, withdraw_htlc,
        "Records the transaction that claimed the other side's leg. Call it only once that is broadcast; build_claim comes before. Under an API key the status is confirmed, pending or mismatch. On paper, any hash claims the leg.");
    list.add("refund_htlc", Effect::Write, refund_htlc,
        "Records the transaction that took the user's leg back after its timelock. Under an API key the status is confirmed, pending or mismatch. On paper, any hash refunds the leg.");
    list.add(
        "get_htlc",
        Effect::Read,
        get_htlc,
        "Shows a trade's locks, with their state, hashlock and timelock. Empty if there are none.",
    );
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ChainType {
    Evm,
    Bitcoin,
    Sui,
    Tron,
    Solana,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Transaction {
    /// The trade's or swap's id.
    trade_id: Id,
    /// The id of the transaction, which has been broadcast.
    tx_hash: Id,
    /// The kind of chain it is on. Default evm.
    chain_type: Option<ChainType>,
    #[serde(flatten)]
    _repeatable: Repeatable,
}

impl Transaction {
    fn variables(&self, desk: &Desk) -> Result<Value> {
        let family = json!(self.chain_type);
        hash::check_transaction(
            &self.tx_hash,
            family.as_str().or(desk.is_graphql().then_some("evm")),
        )?;
        Ok(json!({"tradeId": self.trade_id, "txHash": self.tx_hash, "chainType": family}))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Role {
    Initiator,
    Counterparty,
}

#[derive(Deserialize, JsonSchema)]
struct CreateHtlc {
    #[serde(flatten)]
    transaction: Transaction,
    /// The user's role. The initiator holds the secret and locks first.
    role: Role,
    /// When the lock ends, in Unix SECONDS.
    timelock: Option<i64>,
    /// SHA-256 of the 32-byte secret, in hex.
    hashlock: Option<Id>,
    /// Not needed. If given, it is checked against the hashlock and goes no further.
    preimage: Option<Id>,
}

fn check_timelock(seconds: i64, now: Timestamp) -> Result<()> {
    let problem = match seconds {
        MILLISECONDS_FROM.. => {
            format!("looks like milliseconds; in seconds it is {}", seconds / 1000)
        }
        _ if seconds <= now.as_second() => format!(
            "is in the past; it must be an absolute Unix time after {} ({})",
            now.as_second(),
            when(now)
        ),
        _ if seconds > i32::MAX.into() => {
            "is later than January 2038, the latest that Hashlock takes".to_owned()
        }
        _ => return Ok(()),
    };
    Err(ToolError::validation(format!("'timelock' {seconds} {problem}.")))
}

async fn create_htlc(desk: Desk, input: CreateHtlc) -> Result<Value> {
    let transaction = &input.transaction;
    let variables = transaction.variables(&desk)?;
    let mut hashlock = hash::optional("hashlock", input.hashlock.as_deref())?;
    if let Some(secret) = hash::optional("preimage", input.preimage.as_deref())? {
        hash::check_opens(&secret, hashlock.get_or_insert_with(|| hash::lock_of(&secret)))?;
    }
    let timely = async {
        let now = desk.now().await?;
        input.timelock.map_or(Ok(()), |seconds| check_timelock(seconds, now))
    };
    let more = json!({"role": input.role, "timelock": input.timelock, "hashlock": hashlock.as_deref().map(prefixed)});
    if desk.is_graphql() {
        let plan = async { timely.await.map(|()| Plan::send("FundHTLC", variables.with(more))) };
        return desk.write(Kind::Recovery, plan, reply).await;
    }
    timely.await?;
    let swap = desk.swap(&transaction.trade_id).await?;
    if swap.initiates() != (input.role == Role::Initiator) {
        return Err(ToolError::validation(format!(
            "'role' must be {} in this swap.",
            swap.role().unwrap_or("INITIATOR")
        )));
    }
    let is_other_lock = hashlock.is_some() && hashlock != swap.hashlock
        || input
            .timelock
            .is_some_and(|seconds| Some(seconds) != swap.mine.timelock.map(Timestamp::as_second));
    if is_other_lock && desk.venue() == Venue::V1 {
        let next = "The swap has another hashlock or timelock, so this transaction does not fund it. Compare with get_htlc and tell the user.";
        return Ok(finding(&swap, &transaction.tx_hash, "mismatch", next));
    }
    report(&desk, &swap, Step::Fund, &transaction.tx_hash, more).await
}

#[derive(Deserialize, JsonSchema)]
struct WithdrawHtlc {
    #[serde(flatten)]
    transaction: Transaction,
    /// The 32-byte secret, in hex. Leave it out if Hawser drew it or it is on record.
    preimage: Option<Id>,
}

async fn withdraw_htlc(desk: Desk, input: WithdrawHtlc) -> Result<Value> {
    let transaction = &input.transaction;
    let (id, variables) = (&transaction.trade_id, transaction.variables(&desk)?);
    let given = hash::optional("preimage", input.preimage.as_deref())?;
    if !desk.is_graphql() {
        return report_claim(&desk, &desk.swap(id).await?, &transaction.tx_hash, given).await;
    }
    let plan = async {
        let legs = graphql::legs(&desk, id).await.unwrap_or_default();
        let hashlocks: Vec<_> = legs.iter().filter_map(|leg| leg.maybe("hashlock")).collect();
        let secret = match given {
            // A broadcast claim has published it, unless it is one that Hawser has yet to let out.
            Some(secret)
                if desk
                    .kept(&hash::lock_of(&secret))
                    .await?
                    .is_none_or(|kept| kept.is_released || kept.secret.is_none()) =>
            {
                check_claimable(&desk, id, &secret).await?;
                secret
            }
            given => match released(&desk, &hashlocks).await?.filter(|_| given.is_none()) {
                Some(secret) => secret,
                None => settle::secret_to_claim(&desk, &desk.swap(id).await?, given).await?,
            },
        };
        if let Some(first) = hashlocks
            .first()
            .filter(|_| hashlocks.iter().all(|lock| hash::check_opens(&secret, lock).is_err()))
        {
            hash::check_opens(&secret, first)?;
        }
        Ok(Plan::send("ClaimHTLC", variables.with(json!({"preimage": prefixed(&secret)})))
            .context(states(&legs))
            .secret())
    };
    desk.write(Kind::Recovery, plan, reply).await
}

/// Refuses an initiator's own secret where the trade shows that no safe claim can have published
/// it. A lookup that fails holds nothing up.
async fn check_claimable(desk: &Desk, id: &str, secret: &str) -> Result<()> {
    let (Ok(swap), hashlock) = (desk.swap(id).await, hash::lock_of(secret)) else { return Ok(()) };
    let is_out = swap.legs().iter().any(|leg| leg.lock == Lock::Claimed)
        || desk.kept(&hashlock).await?.is_some_and(|kept| kept.is_released);
    if is_out || !swap.initiates() || swap.hashlock.as_ref().is_some_and(|own| *own != hashlock) {
        return Ok(());
    }
    safety::check_release(&swap, desk.now().await?)
}

/// The secret that Hawser drew for one of these locks, if it has let it out already.
async fn released(desk: &Desk, hashlocks: &[&str]) -> Result<Option<String>> {
    for hashlock in hashlocks {
        if let Some(kept) = desk.kept(hashlock).await?.filter(|kept| kept.is_released) {
            return Ok(kept.secret);
        }
    }
    Ok(None)
}

async fn refund_htlc(desk: Desk, input: Transaction) -> Result<Value> {
    let variables = input.variables(&desk)?;
    if !desk.is_graphql() {
        return report(
            &desk,
            &desk.swap(&input.trade_id).await?,
            Step::Refund,
            &input.tx_hash,
            json!({}),
        )
        .await;
    }
    let plan = async {
        let legs = graphql::legs(&desk, &input.trade_id).await.unwrap_or_default();
        Ok(Plan::send("RefundHTLC", variables).context(states(&legs)))
    };
    desk.write(Kind::Recovery, plan, reply).await
}

/// How the legs stood before a mutation, by which a lost reply can be made up for.
fn states(legs: &[Value]) -> Value {
    json!({"legs": legs.iter().map(|leg| json!({"id": leg["id"], "status": leg["status"]})).collect::<Vec<_>>()})
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetHtlc {
    /// The trade's or swap's id.
    trade_id: Id,
}

async fn get_htlc(desk: Desk, input: GetHtlc) -> Result<Value> {
    if desk.is_graphql() {
        return Ok(graphql::legs(&desk, &input.trade_id).await?.into());
    }
    match desk.swap(&input.trade_id).await {
        // An empty list could not say that it is paper.
        Err(error) if error.code == ErrorCode::TradeNotFound && desk.venue() == Venue::V1 => {
            Ok(json!([]))
        }
        swap => Ok(swap?.htlcs(desk.now().await?).into()),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Step {
    Fund,
    Claim,
    Refund,
}

pub(super) async fn report_claim(
    desk: &Desk,
    swap: &Swap,
    transaction: &str,
    given: Option<String>,
) -> Result<Value> {
    let mut more = json!({});
    if desk.venue() == Venue::Paper && swap.theirs.lock != Lock::Claimed {
        more["secret"] = settle::secret_to_claim(desk, swap, given).await?.into();
    } else if let Some((secret, hashlock)) = given.zip(swap.hashlock.as_ref()) {
        hash::check_opens(&secret, hashlock)?;
    }
    report(desk, swap, Step::Claim, transaction, more).await
}

/// On paper, makes the transaction happen, with the facts in `more`. On `/v1`, whose watcher finds
/// transactions by itself, compares it with the record.
pub(super) async fn report(
    desk: &Desk,
    swap: &Swap,
    step: Step,
    transaction: &str,
    more: Value,
) -> Result<Value> {
    let (leg, recorded) = match step {
        Step::Fund => (&swap.mine, &swap.mine.fund_tx),
        Step::Claim => (&swap.theirs, &swap.theirs.claim_tx),
        Step::Refund => (&swap.mine, &swap.mine.refund_tx),
    };
    let (path, body) =
        (format!("POST /swaps/{}", swap.id), json!({"leg": leg.name, "txHash": transaction}));
    if desk.venue() == Venue::Paper {
        // The id of a broadcast is passed on as it would be live, and must not act again.
        if recorded.as_deref().is_some_and(|recorded| hash::same(recorded, transaction)) {
            return Ok(paper::receipt(
                &swap.id,
                transaction,
                json!(step).as_str().unwrap_or_default(),
            ));
        }
        let plan =
            Plan::send(path + "/record", body.with(more).with(json!({"step": step}))).secret();
        return desk.write(Kind::Recovery, async { Ok(plan) }, reply).await;
    }
    hash::check_transaction(transaction, leg.family())?;
    // A Bitcoin escrow can be filled by several transactions.
    let outputs = swap.source.list(&format!("{}FundOutpoints", leg.name)).unwrap_or_default();
    let is_ours =
        |output: &Value| output.maybe("txid").is_some_and(|id| hash::same(id, transaction));
    let recorded = match step {
        Step::Fund if outputs.iter().any(is_ours) => Some(transaction),
        Step::Fund
            if !outputs.is_empty() && matches!(leg.lock, Lock::Short | Lock::Unconfirmed) =>
        {
            None
        }
        _ => recorded.as_deref(),
    };
    Ok(match recorded {
        Some(recorded) if !hash::same(recorded, transaction) => {
            let next = "Hashlock has another transaction on record for this step. Check both on chain, and tell the user.";
            finding(swap, transaction, "mismatch", next).with(json!({"recordedTxHash": recorded}))
        }
        Some(_) if step != Step::Fund || !matches!(leg.lock, Lock::Unconfirmed | Lock::Short) => {
            finding(swap, transaction, "confirmed", &swap.next(desk.now().await?).advice)
        }
        _ => {
            let mut pending = finding(
                swap,
                transaction,
                "pending",
                "Hashlock has not confirmed it in full yet. Do not send it again. Look again in a few minutes.",
            );
            let is_news = step == Step::Fund && recorded.is_none();
            if is_news {
                desk.note_funding(swap, Some(transaction)).await?;
            }
            // Only an EVM funding can be announced. It is not reserved when it is built, since
            // that would keep a browser wallet from funding for half an hour.
            if is_news && leg.family() == Some("evm") {
                let body = body.with(json!({"txHash": prefixed(&hash::bare(transaction))}));
                let plan = async { Ok(Plan::send(path + "/fund-intent", body)) };
                if let Err(error) =
                    desk.write(Kind::Recovery, plan, |_| async { Ok(json!({})) }).await
                {
                    pending["notAnnounced"] = error.message.into();
                }
            }
            pending
        }
    })
}

fn finding(swap: &Swap, transaction: &str, status: &str, next: &str) -> Value {
    json!({"tradeId": swap.id, "txHash": transaction, "status": status, "dealUrl": swap.deal_url, "next": next})
}
