//! What a payer can choose: a fee limit, custom records, and a keysend's preimage.

use hawser_core::ErrorCode;
use hawser_nodes::node::{
    Capability, CustomRecords, FailureKind, Keysend, PaymentOptions, PaymentTarget,
};
use hawser_nodes::spec::Implementation;

use super::invoices::settled;
use super::payments::{assert_paid, invoice, keysend_to, kind_of};
use super::{Line, Peer, assert_refused};

/// Enough for LND to split a payment for which it finds no single route.
const SATS: u64 = 20_000;

pub(super) async fn fee_limits(line: &Line<'_>) {
    let Line { subject, hub, far, .. } = line;
    if !subject.node.supports(Capability::FeeLimit) {
        let limited = PaymentOptions { fee_limit_msat: Some(1), ..PaymentOptions::default() };
        let target = PaymentTarget::Invoice(invoice(far, SATS).await);
        subject.if_able(Capability::FeeLimit, subject.node.pay(&target, &limited).await);
        return;
    }
    // By a chosen route, since a node that finds its own may pay more than it must.
    let keysend = PaymentTarget::Keysend(keysend_to(&far.key, SATS));
    let through_hub = PaymentOptions::via(std::slice::from_ref(&hub.key));
    let fee_msat = subject.node.pay(&keysend, &through_hub).await.unwrap().fee_msat;
    for via in [Vec::new(), vec![hub.key.clone()]] {
        let within =
            |msat| PaymentOptions { fee_limit_msat: Some(msat), ..PaymentOptions::via(&via) };
        let by_invoice = PaymentTarget::Invoice(invoice(far, SATS).await);
        for target in [by_invoice, PaymentTarget::Keysend(keysend_to(&far.key, SATS))] {
            let outcome = subject.node.pay(&target, &within(fee_msat - 1)).await;
            let failure = outcome.map(|payment| payment.failure().cloned());
            assert_eq!(kind_of(failure), FailureKind::NoRoute, "{target:?} {via:?}");
            let payment = subject.node.pay(&target, &within(fee_msat)).await.unwrap();
            assert_paid(&payment, far, SATS);
            assert_eq!(payment.fee_msat, fee_msat);
        }
    }
}

/// Asserts that `payee` has the payment, and its `records` unless it keeps none.
async fn assert_received(payee: &Peer, payment_hash: &str, msat: u64, records: &CustomRecords) {
    let received = settled(payee, payment_hash).await;
    assert_eq!(received.received_msat, msat);
    if ![Implementation::CoreLightning, Implementation::Eclair]
        .contains(&payee.node.implementation())
    {
        assert_eq!(&received.custom_records, records);
    }
}

pub(super) async fn records_and_preimages(line: &Line<'_>) {
    let Line { subject, hub, far, .. } = line;
    // One type on each side of that of a keysend's preimage. Neither value is text: Core Lightning
    // would make that the description, and refuse the payment for its control characters.
    let custom_records =
        CustomRecords::from([(65_537, vec![0xff, 2]), (6_000_000_001, vec![0xfe])]);
    for (via, byte) in [(Vec::new(), "7c"), (vec![hub.key.clone()], "7d")] {
        let options =
            PaymentOptions { custom_records: custom_records.clone(), ..PaymentOptions::via(&via) };
        let preimage = byte.repeat(32);
        let keysend = Keysend { preimage: Some(preimage.clone()), ..Keysend::new(&far.key, 2_500) };
        let target = PaymentTarget::Keysend(keysend);
        let outcome = subject.node.pay(&target, &options).await;
        if subject.node.implementation() == Implementation::Eclair {
            return assert_refused(outcome, ErrorCode::InvalidState, "neither a preimage nor");
        }
        let Some(payment) = subject.if_able(Capability::Keysend, outcome) else { return };
        assert_eq!((payment.preimage(), payment.amount_msat), (Some(preimage.as_str()), 2_500));
        let hash = payment.payment_hash.unwrap();
        assert_received(far, &hash, 2_500, &custom_records).await;
        assert_eq!(settled(far, &hash).await.text, None);
        let again = subject.node.pay(&target, &options).await;
        assert_refused(again, ErrorCode::InvalidState, "already paid");

        let asked = invoice(far, 40).await;
        let outcome = subject.node.pay(&PaymentTarget::Invoice(asked.clone()), &options).await;
        if subject.if_able(Capability::InvoiceRecords, outcome).is_some() {
            assert_received(far, &asked.payment_hash, 40_000, &custom_records).await;
        }
    }
}
