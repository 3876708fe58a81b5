//! Invoices, keysends, offers, and the list of payments.

use std::time::{SystemTime, UNIX_EPOCH};

use bitcoin::hashes::{Hash, sha256};
use futures_util::future::join_all;
use hawser_core::{ErrorCode, ToolError};
use hawser_nodes::node::{
    Capability, CheckedInvoice, FailureKind, InvoiceTerms, Keysend, Payment, PaymentFailure,
    PaymentOptions, PaymentStatus, PaymentTarget,
};
use lightning_invoice::Bolt11Invoice;

use super::{CAPACITY, Line, Peer, STRANGER, assert_refused, eventually, until};

pub(super) fn terms(sats: u64) -> InvoiceTerms {
    InvoiceTerms {
        amount_msat: Some(sats * 1000),
        memo: "tea & \"cake\" é".into(),
        ..InvoiceTerms::default()
    }
}

/// Decodes an invoice that `payee` made on `terms`. `sats` is the payer's amount for one without.
pub(super) fn checked(
    payee: &Peer,
    text: String,
    terms: &InvoiceTerms,
    sats: u64,
) -> CheckedInvoice {
    let decoded: Bolt11Invoice = text.parse().unwrap();
    assert_eq!(decoded.get_payee_pub_key().to_string(), payee.key);
    assert_eq!(decoded.amount_milli_satoshis(), terms.amount_msat);
    assert_eq!(decoded.description().to_string(), terms.memo);
    CheckedInvoice {
        payment_hash: decoded.payment_hash().to_string(),
        destination: payee.key.clone(),
        amount_msat: sats * 1000,
        is_open: terms.amount_msat.is_none(),
        text,
    }
}

pub(super) async fn invoice(payee: &Peer, sats: u64) -> CheckedInvoice {
    checked(payee, payee.node.create_invoice(&terms(sats)).await.unwrap(), &terms(sats), sats)
}

pub(super) fn keysend_to(key: &str, sats: u64) -> Keysend {
    Keysend::new(key, sats * 1000)
}

pub(super) fn hash_of(preimage: &str) -> String {
    sha256::Hash::hash(&hex::decode(preimage).unwrap()).to_string()
}

/// Asserts that `sats` reached `payee`, and that the preimage proves it.
#[track_caller]
pub(super) fn assert_paid(payment: &Payment, payee: &Peer, sats: u64) {
    let preimage = payment.preimage().unwrap_or_else(|| panic!("not paid: {payment:?}"));
    assert_eq!(payment.payment_hash, Some(hash_of(preimage)));
    assert_eq!(
        (payment.destination.as_ref(), payment.amount_msat),
        (Some(&payee.key), sats * 1000)
    );
}

/// The kind of a failure. A node that can tell beforehand sends nothing and refuses with a `reason`.
#[track_caller]
pub(super) fn kind_of(outcome: Result<Option<PaymentFailure>, ToolError>) -> FailureKind {
    let error = match outcome {
        Ok(failure) => return failure.unwrap_or_else(|| panic!("it did not fail")).kind,
        Err(error) => error,
    };
    match error.details.get("reason").and_then(|reason| reason.as_str()) {
        Some("no_route") => FailureKind::NoRoute,
        Some("not_enough_outbound") => FailureKind::NotEnoughOutbound,
        Some("cancelled") => FailureKind::RefusedByPayee,
        _ => panic!("not a failed payment: {error:?}"),
    }
}

pub(super) async fn failure_of(payer: &Peer, target: PaymentTarget, via: &[String]) -> FailureKind {
    kind_of(
        payer
            .node
            .pay(&target, &PaymentOptions::via(via))
            .await
            .map(|payment| payment.failure().cloned()),
    )
}

pub(super) async fn pay(payer: &Peer, payee: &Peer, sats: u64) -> Payment {
    let target = PaymentTarget::Invoice(invoice(payee, sats).await);
    let payment = payer.node.pay(&target, &PaymentOptions::default()).await.unwrap();
    assert_paid(&payment, payee, sats);
    payment
}

pub(super) async fn invoices(line: &Line<'_>) {
    let Line { subject, hub, far, .. } = line;
    let before = subject.idle_channel_to(hub).await.remote;
    assert_eq!(pay(subject, hub, 30_000).await.fee_msat, 0);
    pay(hub, subject, 10_000).await;
    until("the balances have moved", async || {
        subject.idle_channel_to(hub).await.remote == before + 20_000
    })
    .await;
    pay(far, subject, 1_000).await;

    let open = InvoiceTerms { amount_msat: None, ..terms(0) };
    let text = far.node.create_invoice(&open).await.unwrap();
    let invoice = checked(far, text, &open, 2_000);
    assert_eq!(subject.node.payment(&invoice.payment_hash).await.unwrap(), None);
    let target = PaymentTarget::Invoice(invoice.clone());
    let paid = subject.node.pay(&target, &PaymentOptions::default()).await.unwrap();
    assert_paid(&paid, far, 2_000);
    assert!(paid.fee_msat > 0, "the hub forwards for a fee: {paid:?}");
    let recorded = subject.node.payment(&invoice.payment_hash).await.unwrap().unwrap();
    assert_paid(&recorded, far, 2_000);
    assert_eq!(recorded.fee_msat, paid.fee_msat);
    assert_refused(
        subject.node.pay(&target, &PaymentOptions::default()).await,
        ErrorCode::InvalidState,
        "already paid",
    );
}

pub(super) async fn failures(line: &Line<'_>) {
    let Line { subject, hub, far, .. } = line;
    let before = subject.idle_channel_to(hub).await.local;
    let too_large = PaymentTarget::Invoice(invoice(hub, CAPACITY - 50_000).await);
    assert_eq!(failure_of(subject, too_large, &[]).await, FailureKind::NotEnoughOutbound);
    assert_eq!(subject.idle_channel_to(hub).await.local, before);
    // A failure must not put the node off the route.
    pay(subject, far, 500).await;
}

pub(super) async fn keysend(line: &Line<'_>) {
    let Line { subject, far, .. } = line;
    for (payer, payee) in [(subject, far), (far, subject)] {
        let outcome = payer
            .node
            .pay(&PaymentTarget::Keysend(keysend_to(&payee.key, 700)), &PaymentOptions::default())
            .await;
        let Some(payment) = payer.if_able(Capability::Keysend, outcome) else { continue };
        assert_paid(&payment, payee, 700);
        let astray = PaymentTarget::Keysend(keysend_to(STRANGER, 700));
        assert_eq!(failure_of(payer, astray, &[]).await, FailureKind::NoRoute);
    }
}

pub(super) async fn offers(line: &Line<'_>) {
    let Line { subject, hub, .. } = line;
    for (payer, payee, asked) in [(subject, hub, Some(900_000)), (hub, subject, None)] {
        let made = payee.node.create_offer(&InvoiceTerms { amount_msat: asked, ..terms(0) }).await;
        let text = match payee.if_able(Capability::Offers, made) {
            Some(text) => text,
            None if payer.node.supports(Capability::Offers) => continue,
            // A payer that lacks offers refuses before it reads one.
            None => "lno1".to_owned(),
        };
        let target = PaymentTarget::Offer { text, amount_msat: asked.is_none().then_some(900_000) };
        let Some(payment) = payer
            .if_able(Capability::Offers, payer.node.pay(&target, &PaymentOptions::default()).await)
        else {
            continue;
        };
        // An offer's payee may hide behind a key of its own.
        assert_eq!(
            payment.preimage().map(hash_of),
            Some(payment.payment_hash.clone().unwrap()),
            "{payment:?}"
        );
        assert_eq!(payment.amount_msat, 900_000);
    }
}

pub(super) async fn at_once(line: &Line<'_>) {
    let Line { subject, far, .. } = line;
    let pay_and_follow = async |sats| {
        let invoice = invoice(far, sats).await;
        let target = PaymentTarget::Invoice(invoice.clone());
        let mut payment = subject.node.pay(&target, &PaymentOptions::default()).await.unwrap();
        // On a busy machine some take longer than a driver waits, and come back as pending.
        if payment.status == PaymentStatus::Pending {
            payment = eventually("a payment has ended", async || {
                let latest = subject.node.payment(&invoice.payment_hash).await.unwrap();
                latest.filter(|it| it.status != PaymentStatus::Pending)
            })
            .await;
        }
        assert_paid(&payment, far, sats);
    };
    join_all((1_001..=1_100).map(pay_and_follow)).await;
}

pub(super) async fn list(line: &Line<'_>) {
    let Line { subject, far, .. } = line;
    let paid = [pay(subject, far, 11).await, pay(subject, far, 12).await];
    let outcome = subject.node.payments().await;
    let Some(listed) = subject.if_able(Capability::PaymentList, outcome) else { return };
    assert!(listed.len() > 100, "{} payments are listed", listed.len());
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    for (listed, paid) in listed[listed.len() - 2..].iter().zip(&paid) {
        assert_paid(listed, far, paid.amount_msat / 1000);
        assert_eq!((&listed.status, listed.fee_msat), (&paid.status, paid.fee_msat));
        assert!(listed.sent_at.abs_diff(now) < 3_600, "{listed:?}");
    }
    assert!(
        listed.iter().all(|it| it.destination.as_ref() != Some(&subject.key)),
        "it lists what it received"
    );
}
