//! The wallet's methods that pay. Each answers once its payment has ended, however long that takes.

use bitcoin::hashes::{Hash, sha256};
use bitcoin::secp256k1::PublicKey;
use futures_util::StreamExt;
use hawser_core::ErrorCode;
use hawser_nodes::node::{
    CheckedInvoice, Keysend, PaymentOptions, PaymentTarget, agreed_amount, bare_invoice,
    custom_records,
};
use hawser_regtest::{Network, PaymentStatus};
use nostr::nips::nip47::{PayInvoiceRequest, PayKeysendRequest};

use super::messages::{Answer, Code, Fault};
use crate::LightningNode;

pub(super) async fn pay_invoice(
    node: &LightningNode,
    request: PayInvoiceRequest,
) -> Result<Answer, Fault> {
    let text = bare_invoice(&request.invoice);
    let decoded = node.run(move |engine, _| engine.decode(&request.invoice)).await??;
    let (Some(payment_hash), Some(destination)) = (decoded.payment_hash, decoded.destination)
    else {
        return Err(Fault::new(Code::Other, "That is an offer, and not a BOLT 11 invoice."));
    };
    let given_msat = request.amount.filter(|msat| *msat > 0);
    let amount_msat = agreed_amount("invoice", decoded.amount_msat, given_msat)?;
    let target = PaymentTarget::Invoice(CheckedInvoice {
        text,
        payment_hash: payment_hash.clone(),
        destination,
        amount_msat,
        is_open: decoded.amount_msat.is_none(),
    });
    send(node, &target, &PaymentOptions::default(), amount_msat).await?;
    outcome(node, payment_hash).await
}

/// What names an invoice's response in a batch: the client's id, or else the payment hash.
pub(super) async fn batch_id(node: &LightningNode, request: &PayInvoiceRequest) -> String {
    if let Some(id) = &request.id {
        return id.clone();
    }
    let text = request.invoice.clone();
    let hash = node.run(move |engine, _| engine.decode(&text).ok()?.payment_hash).await;
    hash.ok().flatten().unwrap_or_else(|| request.invoice.clone())
}

/// Sends a keysend. `own_preimage` is for one that has none, and is the same for a repeated
/// request, which then gets the outcome of the first.
pub(super) async fn keysend(
    node: &LightningNode,
    request: PayKeysendRequest,
    own_preimage: String,
) -> Result<Answer, Fault> {
    let payee: PublicKey = (request.pubkey.trim().parse())
        .map_err(|_| Fault::new(Code::Other, "The pubkey is not a node's key of 66 hex digits."))?;
    let records = request.tlv_records.iter().map(|it| (it.tlv_type, it.value.as_str()));
    let options =
        PaymentOptions { custom_records: custom_records(records)?, ..PaymentOptions::default() };
    let chosen = request.preimage.filter(|preimage| !preimage.is_empty());
    let is_own = chosen.is_none();
    let preimage = chosen.unwrap_or(own_preimage);
    // The driver refuses a preimage that is not 32 bytes of hex.
    let bytes = hex::decode(preimage.trim()).unwrap_or_default();
    let payment_hash = sha256::Hash::hash(&bytes).to_string();
    let is_repeat = is_own && node.driver()?.payment(&payment_hash).await?.is_some();
    if !is_repeat {
        let keysend = Keysend {
            preimage: Some(preimage),
            ..Keysend::new(&payee.to_string(), request.amount)
        };
        send(node, &PaymentTarget::Keysend(keysend), &options, request.amount).await?;
    }
    outcome(node, payment_hash).await
}

async fn send(
    node: &LightningNode,
    target: &PaymentTarget,
    options: &PaymentOptions,
    amount_msat: u64,
) -> Result<(), Fault> {
    node.survey_daemons().await;
    let error = match node.driver()?.pay(target, options).await {
        Ok(_) => return Ok(()),
        Err(error) if error.code == ErrorCode::InvalidState => error,
        Err(error) => return Err(error.into()),
    };
    let reason = error.details.get("reason").and_then(|reason| reason.as_str());
    let lacks_route = matches!(reason, Some("no_route" | "not_enough_outbound"));
    let channels = node.run(|engine, name| engine.channels(name)).await??;
    let spendable_msat: u64 = channels.iter().map(|channel| channel.spendable_msat).sum();
    // A later hop that holds too little is not this wallet's balance.
    let is_short = lacks_route && spendable_msat < amount_msat;
    let code = if is_short { Code::InsufficientBalance } else { Code::PaymentFailed };
    Err(Fault::new(code, error.message))
}

/// Waits for the end of the node's payment of this hash.
async fn outcome(node: &LightningNode, payment_hash: String) -> Result<Answer, Fault> {
    let look = move |engine: &mut Network, name: &str| {
        Vec::from_iter(outcome_now(engine, name, &payment_hash))
    };
    node.subscribe(look).next().await.unwrap_or_else(|| Ok(Err(unrecorded())))?
}

/// `None` while the payment is pending.
fn outcome_now(engine: &Network, name: &str, payment_hash: &str) -> Option<Result<Answer, Fault>> {
    let Some(index) = engine.latest_payment(name, payment_hash) else {
        return Some(Err(unrecorded()));
    };
    let payment = engine.payments().get(index)?;
    if payment.status == PaymentStatus::Failed {
        let cause = engine.payment_failure(index).map(|failure| failure.to_string());
        let message = cause.unwrap_or_else(|| "The payment came back.".to_owned());
        return Some(Err(Fault::new(Code::PaymentFailed, message)));
    }
    Some(Ok(Answer::Paid { preimage: payment.preimage.clone()?, fees_paid: payment.fee_msat }))
}

fn unrecorded() -> Fault {
    Fault::new(Code::Internal, "The network was restored to before this payment.")
}
