//! Telling the venue of a transaction that the user's wallet has sent, and reading a swap's locks.

use hawser_core::{About, Amount, Effect, ErrorCode, Id, ListItem, Reach, ToolError};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::Repeatable;
use super::format::Array;
use super::report::{Comparison, Finding, HtlcStatus, LockTerms, Report, Reported, report};
use super::results::{VenueObject, VenueReply};
use crate::model::chain::Family;
use crate::model::fields::{Fields, MILLISECONDS_FROM};
use crate::model::hash::{self, prefixed};
use crate::model::safety;
use crate::model::swap::{Leg, LegName, LockState, Role, Swap};
use crate::model::text::format_time;
use crate::model::write::{TradeTransaction, Write};
use crate::session::{TradingSession, WriteSession};
use crate::venue::{self, graphql};
use crate::write::{Plan, Recorded, WriteKind};
use crate::{Result, VenueKind};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Transaction {
    /// The trade's or swap's id.
    trade_id: Id,
    /// The id of the transaction, which has been broadcast.
    tx_hash: Id,
    /// The kind of chain it is on. Default evm.
    chain_type: Option<Family>,
}

impl Transaction {
    fn on_graphql(&self) -> TradeTransaction {
        TradeTransaction {
            trade_id: self.trade_id.to_string(),
            tx_hash: self.tx_hash.to_string(),
            chain_type: self.chain_type,
        }
    }

    fn check(&self, session: &TradingSession) -> Result<()> {
        let default = session.is_graphql().then_some(Family::Evm);
        hash::check_transaction(&self.tx_hash, self.chain_type.or(default))
    }
}

/// What came of recording a transaction.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum TransactionRecord {
    /// On GraphQL: the venue's own reply, passed on as it is, with tradeId and status.
    Graphql(Recorded<VenueReply>),
    Rest(Report),
}

/// Sends the GraphQL mutation that records a transaction.
async fn record_on_graphql(
    session: &WriteSession,
    plan: impl Future<Output = Result<Plan>>,
) -> Result<TransactionRecord> {
    let reply = session.write(WriteKind::FundsRecovery, plan, VenueReply::of).await?;
    Ok(TransactionRecord::Graphql(reply))
}

pub(super) const CREATE_HTLC: About = About {
    name: "create_htlc",
    toolset: "htlc",
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Records the transaction that locked the user's leg. It signs and sends nothing: \
                  call build_fund BEFORE funding, for the safety checks. Under an API key the \
                  status is confirmed, pending or mismatch. On paper, any hash funds the leg.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct CreateHtlc {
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

pub(super) async fn create_htlc(
    Repeatable(session): Repeatable,
    input: CreateHtlc,
) -> Result<TransactionRecord> {
    let Transaction { trade_id, tx_hash, .. } = &input.transaction;
    input.transaction.check(&session)?;
    let mut hashlock = hash::parse_optional("hashlock", input.hashlock.as_deref())?;
    if let Some(secret) = hash::parse_optional("preimage", input.preimage.as_deref())? {
        hash::check_preimage(&secret, hashlock.get_or_insert_with(|| hash::hashlock_of(&secret)))?;
    }
    let timelock_check = async {
        let now = session.now().await?;
        input.timelock.map_or(Ok(()), |seconds| check_timelock(seconds, now))
    };
    let lock = LockTerms { hashlock: hashlock.as_deref().map(prefixed), timelock: input.timelock };
    if session.is_graphql() {
        let write = Write::RecordFunding {
            transaction: input.transaction.on_graphql(),
            role: input.role,
            timelock: lock.timelock,
            hashlock: lock.hashlock,
        };
        let plan = async { timelock_check.await.map(|()| Plan::new(write)) };
        return record_on_graphql(&session, plan).await;
    }
    timelock_check.await?;
    let swap = venue::swap(&session, trade_id).await?;
    let role = swap.role().unwrap_or(Role::Initiator);
    if input.role != role {
        return Err(ToolError::validation(format!("'role' must be {role} in this swap.")));
    }
    let timelock = swap.mine.timelock.map(Timestamp::as_second);
    let is_other_lock = hashlock.is_some() && hashlock != swap.hashlock
        || input.timelock.is_some() && input.timelock != timelock;
    if is_other_lock && session.venue() == VenueKind::V1 {
        let next = "The swap has another hashlock or timelock, so this transaction does not fund \
                    it. Compare with get_htlc and tell the user.";
        let mismatch = Comparison::new(&swap, tx_hash, Finding::Mismatch, next);
        return Ok(TransactionRecord::Rest(Report::Compared(mismatch)));
    }
    report(&session, &swap, Reported::Fund(lock), tx_hash).await.map(TransactionRecord::Rest)
}

fn check_timelock(seconds: i64, now: Timestamp) -> Result<()> {
    let problem = match seconds {
        MILLISECONDS_FROM.. => {
            format!("looks like milliseconds; in seconds it is {}", seconds / 1000)
        }
        _ if seconds <= now.as_second() => format!(
            "is in the past; it must be an absolute Unix time after {} ({})",
            now.as_second(),
            format_time(now)
        ),
        _ if seconds > i32::MAX.into() => {
            "is later than January 2038, the latest that Hashlock takes".to_owned()
        }
        _ => return Ok(()),
    };
    Err(ToolError::validation(format!("'timelock' {seconds} {problem}.")))
}

pub(super) const WITHDRAW_HTLC: About = About {
    name: "withdraw_htlc",
    toolset: "htlc",
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Records the transaction that claimed the other side's leg. Call it only once \
                  that is broadcast; build_claim comes before. Under an API key the status is \
                  confirmed, pending or mismatch. On paper, any hash claims the leg.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct WithdrawHtlc {
    #[serde(flatten)]
    transaction: Transaction,
    /// The 32-byte secret, in hex. Leave it out if Hawser drew it or it is on record.
    preimage: Option<Id>,
}

pub(super) async fn withdraw_htlc(
    Repeatable(session): Repeatable,
    input: WithdrawHtlc,
) -> Result<TransactionRecord> {
    let Transaction { trade_id, tx_hash, .. } = &input.transaction;
    input.transaction.check(&session)?;
    let given = hash::parse_optional("preimage", input.preimage.as_deref())?;
    if !session.is_graphql() {
        let swap = venue::swap(&session, trade_id).await?;
        let step = Reported::Claim { secret: given };
        return report(&session, &swap, step, tx_hash).await.map(TransactionRecord::Rest);
    }
    let plan = async {
        let legs = graphql::legs(&session, trade_id).await.unwrap_or_default();
        let hashlocks: Vec<_> =
            legs.iter().filter_map(|leg| leg.optional_text("hashlock")).collect();
        let secret = secret_to_record(&session, trade_id, &hashlocks, given).await?;
        let opens = |hashlock: &&str| hash::check_preimage(&secret, hashlock).is_ok();
        if let Some(first) = hashlocks.first().filter(|_| !hashlocks.iter().any(opens)) {
            hash::check_preimage(&secret, first)?;
        }
        Ok(Plan::new(Write::RecordClaim {
            transaction: input.transaction.on_graphql(),
            preimage: prefixed(&secret),
            legs: graphql::leg_statuses(&legs),
        }))
    };
    record_on_graphql(&session, plan).await
}

/// The secret to send with the record of a claim on GraphQL.
async fn secret_to_record(
    session: &WriteSession,
    trade: &str,
    hashlocks: &[&str],
    given: Option<String>,
) -> Result<String> {
    if let Some(secret) = &given {
        // A broadcast claim has published it, unless Hawser drew it and has yet to release it.
        let own = session.own_hashlock(&hash::hashlock_of(secret)).await?;
        if own.is_none_or(|own| !own.holds_private_secret()) {
            check_claimable(session, trade, secret).await?;
            return Ok(secret.clone());
        }
    } else if let Some(secret) = session.earlier_release(hashlocks).await? {
        return Ok(secret.expose().to_owned());
    }
    let swap = venue::swap(session, trade).await?;
    Ok(session.release_secret(&swap, given).await?.expose().to_owned())
}

/// Refuses an initiator's own secret where the trade shows that no safe claim can have published
/// it. If the trade cannot be read, the secret passes.
async fn check_claimable(session: &TradingSession, trade: &str, secret: &str) -> Result<()> {
    let Ok(swap) = venue::swap(session, trade).await else { return Ok(()) };
    let hashlock = hash::hashlock_of(secret);
    let is_known = swap.legs().iter().any(|leg| leg.lock == LockState::Claimed)
        || session.own_hashlock(&hashlock).await?.is_some_and(|own| own.is_released);
    if is_known || !swap.initiates() || swap.hashlock.as_ref().is_some_and(|own| *own != hashlock) {
        return Ok(());
    }
    safety::check_release(&swap, session.now().await?)
}

pub(super) const REFUND_HTLC: About = About {
    name: "refund_htlc",
    toolset: "htlc",
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Records the transaction that took the user's leg back after its timelock. Under \
                  an API key the status is confirmed, pending or mismatch. On paper, any hash \
                  refunds the leg.",
};

pub(super) async fn refund_htlc(
    Repeatable(session): Repeatable,
    input: Transaction,
) -> Result<TransactionRecord> {
    input.check(&session)?;
    let Transaction { trade_id, tx_hash, .. } = &input;
    if !session.is_graphql() {
        let swap = venue::swap(&session, trade_id).await?;
        return report(&session, &swap, Reported::Refund, tx_hash)
            .await
            .map(TransactionRecord::Rest);
    }
    let plan = async {
        let legs = graphql::legs(&session, trade_id).await.unwrap_or_default();
        let legs = graphql::leg_statuses(&legs);
        Ok(Plan::new(Write::RecordRefund { transaction: input.on_graphql(), legs }))
    };
    record_on_graphql(&session, plan).await
}

pub(super) const GET_HTLC: About = About {
    name: "get_htlc",
    toolset: "htlc",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows a trade's locks, with their state, hashlock and timelock. Empty if there \
                  are none.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct GetHtlc {
    /// The trade's or swap's id.
    trade_id: Id,
}

/// One lock of a trade.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Htlc {
    /// On GraphQL: the venue's own leg, passed on as it is.
    Graphql(VenueObject),
    Rest(Box<HtlcView>),
}

impl ListItem for Htlc {
    const KEY: &'static str = "htlcs";
}

/// A leg on /v1 or on paper, with the fields that GraphQL gives one, and its token.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct HtlcView {
    /// The swap's id and the leg's name.
    id: String,
    /// The swap's id.
    trade_id: String,
    /// The role of its funder.
    role: Role,
    /// Its state.
    status: HtlcStatus,
    /// The escrow's address, once it has one.
    contract_address: Option<String>,
    /// SHA-256 of the secret, with 0x.
    hashlock: Option<String>,
    /// From when the funder can take it back, in Unix seconds.
    timelock: Option<String>,
    /// The agreed amount, where it can be read.
    amount: Option<Amount>,
    /// The transaction that funded it.
    tx_hash: Option<String>,
    /// The kind of chain, if Hawser knows the chain.
    chain_type: Option<Family>,
    /// The secret, with 0x, once a claim has published it.
    preimage: Option<String>,
    /// The maker funds a and the taker b.
    leg: LegName,
    /// A verified token's symbol, or else its address.
    token: String,
    /// Its chain.
    chain: Option<String>,
}

impl HtlcView {
    fn new(swap: &Swap, leg: &Leg, role: Role, now: Timestamp) -> Self {
        Self {
            id: format!("{}:{}", swap.id, leg.name),
            trade_id: swap.id.clone(),
            role,
            status: match leg.lock {
                LockState::Unfunded | LockState::Unconfirmed => HtlcStatus::Pending,
                LockState::Short => HtlcStatus::UnderFunded,
                LockState::Funded if leg.timelock.is_some_and(|end| now >= end) => {
                    HtlcStatus::Expired
                }
                LockState::Funded => HtlcStatus::Active,
                LockState::Claimed => HtlcStatus::Withdrawn,
                LockState::Refunded => HtlcStatus::Refunded,
            },
            contract_address: leg.contract.clone(),
            hashlock: swap.hashlock.as_deref().map(prefixed),
            timelock: leg.timelock.map(|end| end.as_second().to_string()),
            amount: leg.funds.amount.clone(),
            tx_hash: leg.fund_tx.clone(),
            chain_type: leg.family(),
            preimage: swap.public_secret.as_deref().map(prefixed),
            leg: leg.name,
            token: leg.funds.token.clone(),
            chain: leg.funds.chain.clone(),
        }
    }
}

pub(super) async fn get_htlc(session: TradingSession, input: GetHtlc) -> Result<Array<Htlc>> {
    if session.is_graphql() {
        let legs = graphql::legs(&session, &input.trade_id).await?;
        return Ok(Array(legs.into_iter().map(|leg| Htlc::Graphql(leg.into())).collect()));
    }
    let swap = match venue::swap(&session, &input.trade_id).await {
        // On paper this stays an error, since an empty list could not say that it is paper.
        Err(error)
            if error.code == ErrorCode::TradeNotFound && session.venue() == VenueKind::V1 =>
        {
            return Ok(Array(Vec::new()));
        }
        swap => swap?,
    };
    let now = session.now().await?;
    let legs = swap.legs().into_iter().zip([Role::Initiator, Role::Counterparty]);
    let view = |(leg, role)| Htlc::Rest(Box::new(HtlcView::new(&swap, leg, role, now)));
    Ok(Array(legs.map(view).collect()))
}
