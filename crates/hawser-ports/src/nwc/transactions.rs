//! A node's invoices and payments as NIP-47's transactions, and the methods that find them.

use std::cmp::Reverse;

use hawser_regtest::{CustomRecords, Invoice, InvoiceState, Network, Payment, PaymentStatus};
use nostr::nips::nip47::{
    KeysendTLVRecord, ListTransactionsRequest, LookupInvoiceRequest, TransactionState,
    TransactionType,
};
use serde::{Deserialize, Serialize};

use super::messages::{Answer, Code, Fault};
use crate::LightningNode;

/// What a list may take as JSON. Many clients decrypt no NIP-44 message over 65,535 bytes.
const MAX_LIST_BYTES: usize = 65_000;
/// How many blocks before its time lock ends LDK gives a held payment back.
const HOLD_MARGIN_BLOCKS: u32 = 39;

/// An invoice or a payment. Amounts are in millisatoshis, and times by the network's clock. Text
/// that it lacks is empty, since clients' types have no null there.
#[derive(Serialize)]
pub(super) struct Transaction {
    #[serde(rename = "type")]
    direction: TransactionType,
    state: TransactionState,
    invoice: String,
    description: String,
    description_hash: String,
    preimage: String,
    payment_hash: String,
    amount: u64,
    fees_paid: u64,
    created_at: u64,
    expires_at: Option<u64>,
    settled_at: Option<u64>,
    /// The block height at which a held payment goes back.
    #[serde(skip_serializing_if = "Option::is_none")]
    settle_deadline: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Metadata>,
}

#[derive(Serialize)]
struct Metadata {
    tlv_records: Vec<KeysendTLVRecord>,
}

impl Metadata {
    fn of(records: &CustomRecords) -> Option<Self> {
        let record = |(kind, value)| KeysendTLVRecord { tlv_type: kind, value: hex::encode(value) };
        let tlv_records = records.iter().map(|(kind, value)| record((*kind, value))).collect();
        (!records.is_empty()).then_some(Self { tlv_records })
    }
}

impl Transaction {
    pub(super) fn incoming(engine: &Network, invoice: &Invoice) -> Self {
        let state = match invoice.state(engine.now()) {
            InvoiceState::Open => TransactionState::Pending,
            InvoiceState::Held => TransactionState::Accepted,
            InvoiceState::Settled => TransactionState::Settled,
            InvoiceState::Cancelled => TransactionState::Failed,
            InvoiceState::Expired => TransactionState::Expired,
        };
        let is_settled = state == TransactionState::Settled;
        let is_held = state == TransactionState::Accepted;
        let arrived = invoice.payment.as_ref().filter(|_| is_settled || is_held);
        let held_parts = arrived.filter(|_| is_held).into_iter().flat_map(|it| &it.htlcs);
        let first_expiry = held_parts.map(|htlc| htlc.expiry_height).min();
        Self {
            direction: TransactionType::Incoming,
            state,
            invoice: invoice.text.clone().unwrap_or_default(),
            description: invoice.memo.clone(),
            description_hash: invoice.description_hash.clone().unwrap_or_default(),
            preimage: invoice.preimage.clone().filter(|_| is_settled).unwrap_or_default(),
            payment_hash: invoice.payment_hash.clone(),
            amount: arrived.map(|it| it.amount_msat).or(invoice.amount_msat).unwrap_or(0),
            fees_paid: 0,
            created_at: invoice.created_at,
            expires_at: invoice.expires_at,
            settled_at: invoice.ended_at.filter(|_| is_settled),
            settle_deadline: first_expiry.map(|height| height.saturating_sub(HOLD_MARGIN_BLOCKS)),
            metadata: arrived.and_then(|payment| Metadata::of(&payment.custom_records)),
        }
    }

    pub(super) fn outgoing(engine: &Network, payment: &Payment) -> Self {
        let state = match payment.status {
            PaymentStatus::Succeeded => TransactionState::Settled,
            PaymentStatus::Failed => TransactionState::Failed,
            _ => TransactionState::Pending,
        };
        let decoded = payment.invoice.as_ref().and_then(|text| engine.decode(text).ok());
        let decoded = decoded.unwrap_or_default();
        Self {
            direction: TransactionType::Outgoing,
            state,
            invoice: payment.invoice.clone().unwrap_or_default(),
            description: decoded.memo,
            description_hash: decoded.description_hash.unwrap_or_default(),
            preimage: payment.preimage.clone().unwrap_or_default(),
            payment_hash: payment.payment_hash.clone().unwrap_or_default(),
            amount: payment.amount_msat,
            fees_paid: if state == TransactionState::Failed { 0 } else { payment.fee_msat },
            created_at: payment.sent_at,
            expires_at: decoded.expires_at,
            settled_at: payment.ended_at.filter(|_| state == TransactionState::Settled),
            settle_deadline: None,
            metadata: Metadata::of(&payment.custom_records),
        }
    }
}

/// The node's invoice for a hash, or else its latest payment of that hash.
pub(super) async fn look_up(
    node: &LightningNode,
    request: LookupInvoiceRequest,
) -> Result<Answer, Fault> {
    let found = node.run(move |engine, name| {
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let hash = match (given(request.payment_hash), given(request.invoice)) {
            (Some(hash), _) => hash.trim().to_ascii_lowercase(),
            (None, Some(text)) => engine.decode(&text)?.payment_hash.unwrap_or_default(),
            (None, None) => {
                return Err(Fault::new(Code::Other, "Give a payment_hash or an invoice."));
            }
        };
        let received = engine.invoice(name, &hash).ok().map(|it| Transaction::incoming(engine, it));
        let sent = || {
            let payment = engine.payments().get(engine.latest_payment(name, &hash)?)?;
            Some(Transaction::outgoing(engine, payment))
        };
        received.or_else(sent).ok_or_else(|| {
            Fault::new(Code::NotFound, "The node has no invoice or payment with that hash.")
        })
    });
    Ok(Answer::Transaction(Box::new(found.await??)))
}

#[derive(Deserialize)]
pub(super) struct ListTransactions {
    #[serde(flatten)]
    standard: ListTransactionsRequest,
    /// As `unpaid`, for one direction. These two are Alby's additions.
    unpaid_incoming: Option<bool>,
    unpaid_outgoing: Option<bool>,
}

enum Record<'a> {
    Received(&'a Invoice),
    Sent(&'a Payment),
}

impl Record<'_> {
    fn created_at(&self) -> u64 {
        match self {
            Self::Received(invoice) => invoice.created_at,
            Self::Sent(payment) => payment.sent_at,
        }
    }
}

impl ListTransactions {
    fn matches(&self, record: &Record<'_>) -> bool {
        let ListTransactionsRequest { from, until, unpaid, transaction_type, .. } = self.standard;
        let (direction, is_paid, wants_unpaid) = match record {
            Record::Received(it) => {
                (TransactionType::Incoming, it.settle_index.is_some(), self.unpaid_incoming)
            }
            Record::Sent(it) => {
                (TransactionType::Outgoing, it.preimage.is_some(), self.unpaid_outgoing)
            }
        };
        transaction_type.is_none_or(|wanted| wanted == direction)
            && (is_paid || [unpaid, wants_unpaid].contains(&Some(true)))
            && from.is_none_or(|from| from.as_secs() <= record.created_at())
            && until.is_none_or(|until| until.is_zero() || record.created_at() <= until.as_secs())
    }
}

/// The transactions that were asked for, newest first, or as many of them as fit in one event.
pub(super) async fn list(node: &LightningNode, request: ListTransactions) -> Result<Answer, Fault> {
    let listed = node.run(move |engine, name| {
        let received = engine.invoices(name)?.iter().rev().map(Record::Received);
        let sent = engine.payments_of(name)?.iter().rev();
        let sent = sent.filter_map(|index| engine.payments().get(*index)).map(Record::Sent);
        let mut records: Vec<_> = received.chain(sent).filter(|it| request.matches(it)).collect();
        records.sort_by_key(|record| Reverse(record.created_at()));

        let count = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
        let offset = request.standard.offset.map_or(0, count);
        let limit = request.standard.limit.filter(|limit| *limit > 0).map_or(usize::MAX, count);
        let mut transactions = Vec::new();
        let mut bytes = 0;
        for record in records.iter().skip(offset).take(limit) {
            let transaction = match record {
                Record::Received(invoice) => Transaction::incoming(engine, invoice),
                Record::Sent(payment) => Transaction::outgoing(engine, payment),
            };
            bytes += serde_json::to_vec(&transaction).map_or(0, |json| json.len() + 1);
            if bytes > MAX_LIST_BYTES && !transactions.is_empty() {
                break;
            }
            transactions.push(transaction);
        }
        Ok(Answer::Transactions { transactions, total_count: records.len() })
    });
    listed.await?
}
