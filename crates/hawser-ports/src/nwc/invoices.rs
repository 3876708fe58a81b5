//! The wallet's methods that write, settle and cancel invoices.

use bitcoin::hashes::{Hash, sha256};
use bitcoin::hex::FromHex;
use hawser_regtest::InvoiceRequest;
use nostr::nips::nip47::{CancelHoldInvoiceRequest, MakeInvoiceRequest, SettleHoldInvoiceRequest};
use serde::Deserialize;

use super::messages::{Answer, Code, Fault};
use super::transactions::Transaction;
use crate::LightningNode;

/// Beside a description hash, where it may be longer than an invoice holds. Even with every byte
/// escaped, its transaction then fits in one event.
const MAX_DESCRIPTION_BYTES: usize = 8 << 10;

#[derive(Deserialize)]
pub(super) struct MakeHoldInvoice {
    #[serde(flatten)]
    invoice: MakeInvoiceRequest,
    payment_hash: String,
    min_cltv_expiry_delta: Option<u16>,
}

pub(super) async fn make(
    node: &LightningNode,
    request: MakeInvoiceRequest,
) -> Result<Answer, Fault> {
    create(node, terms_of(request)?).await
}

pub(super) async fn make_hold(
    node: &LightningNode,
    request: MakeHoldInvoice,
) -> Result<Answer, Fault> {
    let terms = terms_of(request.invoice)?.hold_for(&request.payment_hash);
    let lock_blocks = request.min_cltv_expiry_delta.filter(|blocks| *blocks > 0);
    create(node, lock_blocks.into_iter().fold(terms, InvoiceRequest::final_lock_blocks)).await
}

/// Clients write zero or an empty string for what they leave unset.
fn terms_of(request: MakeInvoiceRequest) -> Result<InvoiceRequest, Fault> {
    let mut terms = match request.amount {
        0 => InvoiceRequest::any_amount(),
        msat => InvoiceRequest::for_msat(msat),
    };
    if let Some(hash) = request.description_hash.filter(|hash| !hash.is_empty()) {
        terms = terms.description_hash(&hash);
    }
    if let Some(seconds) = request.expiry.filter(|seconds| *seconds > 0) {
        terms = terms.expiry_seconds(seconds.try_into().map_err(|_| {
            Fault::new(Code::Other, format!("An expiry is at most {} seconds.", u32::MAX))
        })?);
    }
    let description = request.description.unwrap_or_default();
    if description.len() > MAX_DESCRIPTION_BYTES {
        let message = format!("A description is at most {MAX_DESCRIPTION_BYTES} bytes.");
        return Err(Fault::new(Code::Other, message));
    }
    Ok(terms.memo(&description))
}

async fn create(node: &LightningNode, terms: InvoiceRequest) -> Result<Answer, Fault> {
    let created = node.run(move |engine, name| {
        engine.create_invoice(name, terms)?;
        let record = engine.invoices(name)?.last();
        let record = record.ok_or_else(|| Fault::new(Code::Internal, "The invoice is missing."))?;
        Ok(Answer::Transaction(Box::new(Transaction::incoming(engine, record))))
    });
    created.await?
}

pub(super) async fn settle(
    node: &LightningNode,
    SettleHoldInvoiceRequest { preimage }: SettleHoldInvoiceRequest,
) -> Result<Answer, Fault> {
    let bytes = <[u8; 32]>::from_hex(preimage.trim())
        .map_err(|_| Fault::new(Code::Other, "A preimage is 64 hex digits."))?;
    let payment_hash = sha256::Hash::hash(&bytes).to_string();
    node.driver()?.settle_invoice(&payment_hash, Some(&preimage)).await?;
    Ok(Answer::Empty {})
}

pub(super) async fn cancel(
    node: &LightningNode,
    request: CancelHoldInvoiceRequest,
) -> Result<Answer, Fault> {
    node.driver()?.cancel_invoice(&request.payment_hash).await?;
    Ok(Answer::Empty {})
}
