//! A payee's record of its invoices, and the terms that an invoice can have.

use hawser_core::ErrorCode::{InvalidState, OutcomeUnknown, ValidationError};
use hawser_nodes::node::{
    Capability, FailureKind, Invoice, InvoiceQuery, InvoiceState, InvoiceTerms, PaymentOptions,
    PaymentTarget,
};
use hawser_nodes::spec::Implementation;
use lightning_invoice::{Bolt11Invoice, Bolt11InvoiceDescriptionRef};

use super::payments::{checked, failure_of, hash_of, invoice, terms};
use super::{Line, Peer, assert_refused, eventually};

/// `payee`'s invoice for this hash, once it is settled. A payer may hear of that first.
pub(super) async fn settled(payee: &Peer, payment_hash: &str) -> Invoice {
    eventually("an invoice is settled", async || {
        let found = payee.node.invoice(payment_hash).await.unwrap();
        found.filter(|invoice| invoice.state == InvoiceState::Settled)
    })
    .await
}

pub(super) async fn records(line: &Line<'_>) {
    let Line { subject, far, .. } = line;
    let outcome = subject.node.invoice(&"22".repeat(32)).await;
    let Some(unknown) = subject.if_able(Capability::InvoiceList, outcome) else { return };
    assert_eq!(unknown, None);
    assert_refused(subject.node.invoice("22").await, ValidationError, "64 hex digits");

    let terms = InvoiceTerms { amount_msat: Some(1_500), ..terms(0) };
    let mut made = checked(subject, subject.node.create_invoice(&terms).await.unwrap(), &terms, 0);
    made.amount_msat = 1_500;
    let open = subject.node.invoice(&made.payment_hash).await.unwrap().unwrap();
    assert_eq!(
        (open.state, open.amount_msat, open.received_msat, &open.preimage, open.settled_at),
        (InvoiceState::Open, Some(1_500), 0, &None, None)
    );
    assert_eq!((open.text.as_ref(), &open.memo), (Some(&made.text), &terms.memo));
    assert!(open.created_at.unwrap() < open.expires_at.unwrap(), "{open:?}");

    let target = PaymentTarget::Invoice(made.clone());
    let payment = far.node.pay(&target, &PaymentOptions::default()).await.unwrap();
    let paid = settled(subject, &made.payment_hash).await;
    assert_eq!((payment.amount_msat, paid.received_msat), (1_500, 1_500));
    assert_eq!(paid.preimage.as_deref(), Some(payment.preimage().unwrap()));
    assert!(paid.settled_at >= paid.created_at, "{paid:?}");

    let newest = invoice(subject, 3).await.payment_hash;
    let page = async |state, offset, limit| {
        subject.node.invoices(InvoiceQuery { state, offset, limit }).await.unwrap()
    };
    let all = page(None, 0, 2).await;
    let hashes: Vec<_> = all.invoices.iter().map(|invoice| &invoice.payment_hash).collect();
    assert_eq!(hashes, [&newest, &paid.payment_hash]);
    assert_eq!(page(None, 1, 1).await.invoices, all.invoices[1..]);
    let only_paid = page(Some(InvoiceState::Settled), 0, 1).await;
    assert_eq!(only_paid.invoices, [paid]);
    assert!(1 < only_paid.total && only_paid.total < all.total, "{only_paid:?} of {all:?}");
}

pub(super) async fn chosen_terms(line: &Line<'_>) {
    let Line { subject, far, .. } = line;
    let preimage = "6b".repeat(32);
    let chosen = InvoiceTerms { preimage: Some(preimage.clone()), ..terms(20) };
    let outcome = subject.node.create_invoice(&chosen).await;
    if let Some(text) = subject.if_able(Capability::ChoosePreimage, outcome) {
        let target = PaymentTarget::Invoice(checked(subject, text, &chosen, 20));
        let payment = far.node.pay(&target, &PaymentOptions::default()).await.unwrap();
        assert_eq!(payment.preimage(), Some(preimage.as_str()));
        let repeated = subject.node.create_invoice(&chosen).await.unwrap_err();
        assert_ne!(repeated.code, OutcomeUnknown, "{repeated:?}");
    }

    let hash = hash_of(&preimage);
    let hashed = InvoiceTerms { description_hash: Some(hash.clone()), ..terms(20) };
    let outcome = subject.node.create_invoice(&hashed).await;
    let Some(text) = subject.if_able(Capability::DescriptionHash, outcome) else { return };
    let decoded: Bolt11Invoice = text.parse().unwrap();
    let Bolt11InvoiceDescriptionRef::Hash(carried) = decoded.description() else {
        panic!("it carries its memo: {text}")
    };
    assert_eq!(carried.0.to_string(), hash);
    let record = subject.node.invoice(&decoded.payment_hash().to_string()).await.unwrap().unwrap();
    // Eclair keeps nothing of an invoice beside the invoice itself.
    let keeps_memo = subject.node.implementation() != Implementation::Eclair;
    let memo = if keeps_memo { hashed.memo } else { String::new() };
    assert_eq!((record.description_hash, record.memo), (Some(hash), memo));
}

pub(super) async fn cancelling(line: &Line<'_>) {
    let Line { subject, far, .. } = line;
    let plain = invoice(subject, 30).await;
    let hash = plain.payment_hash.clone();
    let outcome = subject.node.cancel_invoice(&hash).await;
    let Some(()) = subject.if_able(Capability::CancelInvoices, outcome) else { return };
    subject.node.cancel_invoice(&hash).await.unwrap();
    assert_eq!(subject.node.invoice(&hash).await.unwrap().unwrap().state, InvoiceState::Cancelled);
    let failure = failure_of(far, PaymentTarget::Invoice(plain), &[]).await;
    assert_eq!(failure, FailureKind::RefusedByPayee);

    let paid = super::payments::pay(far, subject, 30).await.payment_hash.unwrap();
    settled(subject, &paid).await;
    assert_refused(subject.node.cancel_invoice(&paid).await, InvalidState, "already settled");
}
