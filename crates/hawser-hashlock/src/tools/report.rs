//! Reports a wallet's transaction on `/v1` or on paper.
//!
//! `/v1` finds transactions on chain by itself, so a report is compared with its record. On paper
//! there is no chain, and the report performs the step.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::chain::Family;
use crate::model::hash;
use crate::model::swap::{EscrowOutput, LockState, Step, Swap};
use crate::model::write::Write;
use crate::session::{ReleasedSecret, WriteSession};
use crate::write::{Plan, Recorded, WriteKind};
use crate::{Result, VenueKind};

/// What a reported transaction did.
pub(super) enum Reported {
    /// It funded the user's leg. On paper it may bring its own lock.
    Fund(LockTerms),
    /// It claimed the other leg, with `secret` if the caller gave one.
    Claim { secret: Option<String> },
    /// It refunded the user's leg.
    Refund,
}

/// The lock that a funding used, as far as the caller named it.
#[derive(Default)]
pub(super) struct LockTerms {
    /// With `0x`.
    pub(super) hashlock: Option<String>,
    /// In Unix seconds.
    pub(super) timelock: Option<i64>,
}

impl Reported {
    fn step(&self) -> Step {
        match self {
            Self::Fund(_) => Step::Fund,
            Self::Claim { .. } => Step::Claim,
            Self::Refund => Step::Refund,
        }
    }

    /// The transaction that the venue has on record for this step.
    fn recorded<'a>(&self, swap: &'a Swap) -> Option<&'a str> {
        let leg = swap.leg_for(self.step());
        match self {
            Self::Fund(_) => leg.fund_tx.as_deref(),
            Self::Claim { .. } => leg.claim_tx.as_deref(),
            Self::Refund => leg.refund_tx.as_deref(),
        }
    }
}

/// What came of reporting a transaction.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Report {
    Compared(Comparison),
    Performed(Recorded<PaperReceipt>),
}

/// On /v1: how the transaction compares with the venue's record.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Comparison {
    /// The swap's id.
    trade_id: String,
    /// The transaction that was reported.
    tx_hash: String,
    /// The finding.
    status: Finding,
    /// The swap's page.
    deal_url: Option<String>,
    /// What to do next.
    next: String,
    /// The other transaction that the venue has on record for this step.
    #[serde(skip_serializing_if = "Option::is_none")]
    recorded_tx_hash: Option<String>,
    /// Why the venue could not be told of a pending EVM funding. It finds it on chain anyway.
    #[serde(skip_serializing_if = "Option::is_none")]
    not_announced: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Finding {
    /// The venue has this transaction on record, in full.
    Confirmed,
    /// The venue has not confirmed it yet.
    Pending,
    /// It contradicts the venue's record.
    Mismatch,
}

impl Comparison {
    pub(super) fn new(swap: &Swap, transaction: &str, status: Finding, next: &str) -> Self {
        Self {
            trade_id: swap.id.clone(),
            tx_hash: transaction.to_owned(),
            status,
            deal_url: swap.deal_url.clone(),
            next: next.to_owned(),
            recorded_tx_hash: None,
            not_announced: None,
        }
    }
}

/// On paper: the step was performed. It has the fields of GraphQL's reply.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PaperReceipt {
    /// The swap's id.
    trade_id: String,
    /// The transaction that was reported.
    tx_hash: String,
    /// The leg's state after it.
    status: HtlcStatus,
}

/// The state of a leg, under GraphQL's names.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum HtlcStatus {
    Pending,
    UnderFunded,
    Active,
    Expired,
    Withdrawn,
    Refunded,
}

/// Reports what `transaction` did in `swap`, which must be freshly read.
pub(super) async fn report(
    session: &WriteSession,
    swap: &Swap,
    reported: Reported,
    transaction: &str,
) -> Result<Report> {
    let is_paper = session.venue() == VenueKind::Paper;
    let mut released = None;
    if let Reported::Claim { secret } = &reported {
        if is_paper && swap.theirs.lock != LockState::Claimed {
            released = Some(session.release_secret(swap, secret.clone()).await?);
        } else if let (Some(secret), Some(hashlock)) = (secret, &swap.hashlock) {
            hash::check_preimage(secret, hashlock)?;
        }
    }
    if is_paper {
        perform(session, swap, &reported, transaction, released).await.map(Report::Performed)
    } else {
        compare(session, swap, &reported, transaction).await.map(Report::Compared)
    }
}

async fn perform(
    session: &WriteSession,
    swap: &Swap,
    reported: &Reported,
    transaction: &str,
    secret: Option<ReleasedSecret>,
) -> Result<Recorded<PaperReceipt>> {
    let status = match reported {
        Reported::Fund(_) => HtlcStatus::Active,
        Reported::Claim { .. } => HtlcStatus::Withdrawn,
        Reported::Refund => HtlcStatus::Refunded,
    };
    let receipt =
        PaperReceipt { trade_id: swap.id.clone(), tx_hash: transaction.to_owned(), status };
    // The id from broadcast_tx is reported as it would be live, and must not act a second time.
    if reported.recorded(swap).is_some_and(|recorded| hash::is_same(recorded, transaction)) {
        return Recorded::of(receipt);
    }
    let lock = if let Reported::Fund(lock) = reported { lock } else { &LockTerms::default() };
    if lock.hashlock.is_some() || lock.timelock.is_some() {
        session.forget(swap).await?;
    }
    let plan = Plan::new(Write::RecordOnPaper {
        swap: swap.id.clone(),
        leg: swap.leg_for(reported.step()).name,
        step: reported.step(),
        transaction: transaction.to_owned(),
        hashlock: lock.hashlock.clone(),
        timelock: lock.timelock,
        secret: secret.map(|secret| secret.expose().to_owned()),
    });
    session.write(WriteKind::FundsRecovery, async { Ok(plan) }, |_| async { Ok(receipt) }).await
}

async fn compare(
    session: &WriteSession,
    swap: &Swap,
    reported: &Reported,
    transaction: &str,
) -> Result<Comparison> {
    let leg = swap.leg_for(reported.step());
    hash::check_transaction(transaction, leg.family())?;
    let is_funding = matches!(reported, Reported::Fund(_));
    let is_incomplete = is_funding && matches!(leg.lock, LockState::Short | LockState::Unconfirmed);
    // A Bitcoin escrow can be filled by several transactions, each of which it lists.
    let outputs = &leg.outputs;
    let is_ours = |output: &EscrowOutput| hash::is_same(&output.txid, transaction);
    let recorded = if is_funding && outputs.iter().any(is_ours) {
        Some(transaction)
    } else if is_incomplete && !outputs.is_empty() {
        None
    } else {
        reported.recorded(swap)
    };
    let comparison = |finding, next: &str| Comparison::new(swap, transaction, finding, next);
    match recorded {
        Some(recorded) if !hash::is_same(recorded, transaction) => {
            let next = "Hashlock has another transaction on record for this step. Check both on \
                        chain, and tell the user.";
            let recorded_tx_hash = Some(recorded.to_owned());
            Ok(Comparison { recorded_tx_hash, ..comparison(Finding::Mismatch, next) })
        }
        Some(_) if !is_incomplete => {
            Ok(comparison(Finding::Confirmed, &swap.next_step(session.now().await?).advice))
        }
        _ => {
            let next = "Hashlock has not confirmed it in full yet. Do not send it again. Look \
                        again in a few minutes.";
            let mut pending = comparison(Finding::Pending, next);
            if is_funding && recorded.is_none() {
                session.note_attended_funding(&swap.id).await?;
                session.note_reported_funding(swap, transaction).await?;
                let announced = announce_funding(session, swap, transaction).await;
                pending.not_announced = announced.err().map(|error| error.message);
            }
            Ok(pending)
        }
    }
}

/// The journal's result for an announced funding, which has nothing to tell.
#[derive(Serialize, JsonSchema)]
struct Announced {}

/// Tells the venue of a funding that it has not seen. Only an EVM funding can be announced.
async fn announce_funding(session: &WriteSession, swap: &Swap, transaction: &str) -> Result<()> {
    if swap.mine.family() != Some(Family::Evm) {
        return Ok(());
    }
    let transaction = hash::prefixed(&hash::normalize(transaction));
    let write = Write::AnnounceFunding {
        swap: swap.id.clone(),
        leg: swap.mine.name,
        transaction,
        reservation: swap.mine.reservation.clone(),
    };
    let plan = async { Ok(Plan::new(write)) };
    session.write(WriteKind::FundsRecovery, plan, |_| async { Ok(Announced {}) }).await.map(drop)
}
