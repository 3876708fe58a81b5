//! Hold invoices, with the node under test as their payee.

use futures_util::future::join;
use hawser_core::ErrorCode::{InvalidState, NotFound, ValidationError};
use hawser_nodes::node::{
    Capability, CheckedInvoice, FailureKind, Hold, InvoiceState, InvoiceTerms, Payment,
    PaymentOptions, PaymentStatus, PaymentTarget,
};

use super::payments::{assert_paid, checked, failure_of, hash_of, invoice, terms};
use super::{Line, assert_refused, eventually, until};

const SATS: u64 = 4_000;

async fn hold_invoice(line: &Line<'_>, hold: Hold) -> Option<CheckedInvoice> {
    let terms = InvoiceTerms { hold: Some(hold), ..terms(SATS) };
    let made = line.subject.node.create_invoice(&terms).await;
    let text = line.subject.if_able(Capability::HoldInvoices, made)?;
    Some(checked(&line.subject, text, &terms, SATS))
}

async fn state(line: &Line<'_>, hash: &str) -> Option<InvoiceState> {
    line.subject.node.hold_state(hash).await.unwrap()
}

/// Has the far node pay, runs `release` once the payment is held, and gives how the payment ended.
async fn while_held(
    line: &Line<'_>,
    invoice: &CheckedInvoice,
    release: impl AsyncFnOnce(),
) -> Payment {
    let payer = &line.far.node;
    let hash = &invoice.payment_hash;
    let target = PaymentTarget::Invoice(invoice.clone());
    let holding = async {
        until("the payment is held", async || state(line, hash).await == Some(InvoiceState::Held))
            .await;
        let pending = payer.payment(hash).await.unwrap().unwrap();
        assert_eq!((&pending.status, pending.amount_msat), (&PaymentStatus::Pending, SATS * 1000));
        assert!(pending.fee_msat > 0, "the hub's fee is locked too: {pending:?}");
        if payer.supports(Capability::PaymentList) {
            assert_eq!(payer.payments().await.unwrap().last(), Some(&pending));
        }
        assert_eq!(
            payer.pay(&target, &PaymentOptions::default()).await.unwrap_err().code,
            InvalidState
        );
        release().await;
    };
    join(payer.pay(&target, &PaymentOptions::default()), holding).await.0.unwrap();
    let has_ended = |payment: &Payment| payment.status != PaymentStatus::Pending;
    eventually("the payment has ended", async || {
        payer.payment(hash).await.unwrap().filter(has_ended)
    })
    .await
}

pub(super) async fn settling(line: &Line<'_>) {
    let Line { subject, .. } = line;
    let node = &subject.node;
    let unknown = "11".repeat(32);
    let plain = invoice(subject, SATS).await.payment_hash;
    assert_eq!([state(line, &unknown).await, state(line, &plain).await], [None, None]);
    let Some(drawn) = hold_invoice(line, Hold::OwnPreimage).await else {
        subject.if_able(Capability::HoldInvoices, node.settle_invoice(&unknown, None).await);
        subject.if_able(Capability::CancelInvoices, node.cancel_invoice(&unknown).await);
        return;
    };
    for hash in [&unknown, &plain] {
        assert_refused(node.settle_invoice(hash, None).await, NotFound, "no hold invoice");
    }
    assert_refused(node.cancel_invoice(&unknown).await, NotFound, "invoice with the payment hash");

    let secret = "5a".repeat(32);
    let given = hold_invoice(line, Hold::ForHash(hash_of(&secret))).await.unwrap();
    assert_eq!(given.payment_hash, hash_of(&secret));
    assert_refused(
        node.settle_invoice(&given.payment_hash, None).await,
        ValidationError,
        "give its preimage",
    );
    for (invoice, preimage) in [(&drawn, None), (&given, Some(secret.as_str()))] {
        let hash = &invoice.payment_hash;
        assert_eq!(state(line, hash).await, Some(InvoiceState::Open));
        assert_refused(
            node.settle_invoice(hash, preimage).await,
            InvalidState,
            "has not been paid yet",
        );
        let payment = while_held(line, invoice, async || {
            let wrong = node.settle_invoice(hash, Some(&unknown)).await;
            assert_refused(wrong, ValidationError, "does not have the invoice's hash");
            let settled = node.settle_invoice(hash, preimage).await.unwrap();
            assert_eq!((settled.amount_msat, &hash_of(&settled.preimage)), (SATS * 1000, hash));
        });
        assert_paid(&payment.await, subject, SATS);
        assert_eq!(state(line, hash).await, Some(InvoiceState::Settled));
        assert_refused(node.settle_invoice(hash, preimage).await, InvalidState, "already settled");
        assert_refused(node.cancel_invoice(hash).await, InvalidState, "already settled");
    }
}

pub(super) async fn cancelling(line: &Line<'_>) {
    let Line { subject, hub, far, .. } = line;
    let Some(invoice) = hold_invoice(line, Hold::OwnPreimage).await else { return };
    let hash = &invoice.payment_hash;
    let before = far.idle_channel_to(hub).await.local;
    let payment =
        while_held(line, &invoice, async || subject.node.cancel_invoice(hash).await.unwrap()).await;
    assert!(payment.failure().is_some() && payment.amount_msat == SATS * 1000, "{payment:?}");
    if far.node.supports(Capability::PaymentList) {
        assert_eq!(far.node.payments().await.unwrap().last(), Some(&payment));
    }
    assert_eq!(far.idle_channel_to(hub).await.local, before);
    assert_eq!(state(line, hash).await, Some(InvoiceState::Cancelled));
    subject.node.cancel_invoice(hash).await.unwrap();
    assert_refused(subject.node.settle_invoice(hash, None).await, InvalidState, "was cancelled");
    let again = PaymentTarget::Invoice(invoice.clone());
    assert_eq!(failure_of(far, again, &[]).await, FailureKind::RefusedByPayee);
}
