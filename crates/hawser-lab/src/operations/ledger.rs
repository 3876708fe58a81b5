//! The network's record of payments.
//!
//! The engine records what built-in nodes pay. What a daemon pays through the lab is entered there
//! too, so that it outlasts the daemon's run and no other node pays the same invoice. The daemons'
//! own lists add what a user's app had them pay.

use std::borrow::Cow;
use std::collections::HashMap;

use hawser_core::ToolError;
use hawser_nodes::drivers::short_id;
use hawser_nodes::node::{self, Capability, Route};
use hawser_nodes::spec::NodeSpec;
use hawser_regtest::{Hop, Network, Payment, PaymentStatus};

use super::members;
use super::survey::Survey;
use crate::executor::NetworkHandle;

/// Gives nodes their names and hops their channel points in what a driver reports.
pub(super) struct Labeller {
    /// By short id.
    points: HashMap<u64, String>,
}

impl Labeller {
    pub(super) fn new(survey: &Survey) -> Self {
        Self { points: survey.points() }
    }

    pub(super) fn route(&mut self, engine: &Network, route: Route) -> Vec<Vec<Hop>> {
        let is_unknown = |hop: &node::Hop| {
            hop.channel_point.is_none()
                && hop.short_id.is_some_and(|id| !self.points.contains_key(&id))
        };
        if route.iter().flatten().any(is_unknown) {
            let public = engine.graph().into_iter();
            self.points.extend(
                public.filter_map(|it| Some((short_id::parse(&it.short_id).ok()?, it.point))),
            );
        }
        let label = |hop: node::Hop| {
            let point = hop.channel_point.or_else(|| self.points.get(&hop.short_id?).cloned());
            let mut labelled = Hop::new(
                &name_or_key(engine, &hop.node),
                &point.unwrap_or_default(),
                hop.amount_msat.unwrap_or_default(),
                hop.fee_msat.unwrap_or_default(),
            );
            labelled.pubkey = Some(hop.node).filter(|node| members::is_pubkey(node));
            labelled
        };
        route.into_iter().map(|part| part.into_iter().map(label).collect()).collect()
    }

    /// The ledger's form of a payment that the node with the key `source` has sent.
    pub(super) fn payment(
        &mut self,
        engine: &Network,
        source: &str,
        sent: node::Payment,
    ) -> Payment {
        let destination = sent.destination.unwrap_or_default();
        let payer = name_or_key(engine, source);
        let payee = name_or_key(engine, &destination);
        let mut payment =
            Payment::new(&payer, source, &payee, &destination, sent.amount_msat, sent.sent_at);
        payment.payment_hash = sent.payment_hash;
        payment.fee_msat = sent.fee_msat;
        payment.parts = self.route(engine, sent.route);
        (payment.status, payment.preimage) = match sent.status {
            node::PaymentStatus::Pending => (PaymentStatus::Pending, None),
            node::PaymentStatus::Succeeded { preimage } => {
                (PaymentStatus::Succeeded, Some(preimage))
            }
            node::PaymentStatus::Failed(_) => (PaymentStatus::Failed, None),
        };
        payment
    }
}

fn name_or_key(engine: &Network, key: &str) -> String {
    engine.name_of_key(key).unwrap_or(key).to_owned()
}

/// Enters what `payer` has reported of a payment, and gives the ledger's form of it.
pub(super) async fn record(
    network: &NetworkHandle,
    survey: &Survey,
    payer: &NodeSpec,
    sent: node::Payment,
) -> Result<Payment, ToolError> {
    let source = members::pubkey(network, &payer.name).await?;
    let is_daemon = payer.is_daemon();
    let mut labeller = Labeller::new(survey);
    let recorded = network.engine(move |engine| {
        let payment = labeller.payment(engine, &source, sent);
        if is_daemon {
            engine.record_outside_payment(payment.clone());
        }
        Ok(payment)
    });
    recorded.await
}

/// The latest payment of this hash. If a running daemon sent it, that is asked where it stands.
pub(super) async fn look_up(
    network: &NetworkHandle,
    payment_hash: &str,
) -> Result<Option<Payment>, ToolError> {
    let hash = payment_hash.to_ascii_lowercase();
    let wanted = Some(hash.clone());
    let entry = network.engine(move |engine| {
        Ok(engine.payments().iter().rfind(|payment| payment.payment_hash == wanted).cloned())
    });
    let Some(entry) = entry.await? else { return Ok(None) };
    let spec = network.spec();
    let payer = members::running_daemons(&spec).find(|node| node.pubkey() == Some(&entry.source));
    if let Some(payer) = payer
        && let Some(latest) = network.driver(payer)?.payment(&hash).await?
    {
        // A daemon names the end of the route, which behind a blinded path is not the payee.
        let latest = node::Payment { destination: Some(entry.destination), ..latest };
        return record(network, &Survey::take(network).await?, payer, latest).await.map(Some);
    }
    Ok(Some(entry))
}

/// Some of a network's payments, newest first.
pub(crate) struct PaymentPage {
    pub(crate) payments: Vec<Payment>,
    /// How many there are in all.
    pub(crate) total: usize,
    /// The daemons whose own lists could not be read.
    pub(crate) unlisted: Vec<String>,
}

/// At most `limit` payments after the first `offset`, of all or of those that `node` sent or
/// received, and with `payment_hash` of those that have it.
pub(crate) async fn list(
    network: &NetworkHandle,
    node: Option<&NodeSpec>,
    payment_hash: Option<&str>,
    offset: usize,
    limit: usize,
) -> Result<PaymentPage, ToolError> {
    let spec = network.spec();
    let payment_hash = payment_hash.map(checked_hash).transpose()?;
    let mut reported = Vec::new();
    let mut unlisted = Vec::new();
    let daemons: Vec<_> = spec.daemons().filter_map(|it| Some((it, it.pubkey()?))).collect();
    for (daemon, key) in daemons {
        let driver = network.driver(daemon)?;
        if daemon.is_running() && driver.supports(Capability::PaymentList) {
            let payments = match &payment_hash {
                Some(hash) => Vec::from_iter(driver.payment(hash).await?),
                None => driver.payments().await?,
            };
            reported.push((key.to_owned(), payments));
        } else {
            unlisted.push(daemon.name.clone());
        }
    }
    let mut labeller = Labeller::new(&Survey::take(network).await?);
    let node = node.cloned();
    let listed = network.step(move |txn| {
        let key = node.map(|node| txn.state.pubkey_of(&node));
        let engine = &txn.state.engine;
        let mut from_daemons = Vec::new();
        for (source, payments) in reported {
            from_daemons
                .extend(payments.into_iter().map(|it| labeller.payment(engine, &source, it)));
        }
        let mut all = merge(engine.payments(), &from_daemons);
        if let Some(key) = key {
            all.retain(|it| {
                key.as_ref().is_some_and(|key| [&it.source, &it.destination].contains(&key))
            });
        }
        if payment_hash.is_some() {
            all.retain(|payment| payment.payment_hash == payment_hash);
        }
        let page = all.iter().rev().skip(offset).take(limit);
        let payments = page.map(|payment| engine.with_present_names(payment)).collect();
        Ok(PaymentPage { payments, total: all.len(), unlisted })
    });
    listed.await
}

/// A payment hash as the ledger writes it.
fn checked_hash(given: &str) -> Result<String, ToolError> {
    let bytes = hex::decode(given).ok().filter(|bytes| bytes.len() == 32);
    bytes.map(hex::encode).ok_or_else(|| ToolError::validation("A payment hash is 64 hex digits."))
}

/// The ledger with the daemons' own lists, oldest first. A daemon's word replaces the ledger's
/// entry for the same payment, in that entry's place.
fn merge<'a>(ledger: &'a [Payment], from_daemons: &'a [Payment]) -> Vec<Cow<'a, Payment>> {
    if from_daemons.is_empty() {
        return ledger.iter().map(Cow::Borrowed).collect();
    }
    let identity = |payment: &'a Payment| (&payment.source, &payment.payment_hash);
    let mut latest: HashMap<_, _> = from_daemons.iter().map(|it| (identity(it), it)).collect();
    let known = ledger.iter().map(|entry| match latest.remove(&identity(entry)) {
        None => Cow::Borrowed(entry),
        // A daemon keeps no payee of a payment that found no route.
        Some(reported) if reported.destination.is_empty() => {
            let mut payment = reported.clone();
            payment.payee.clone_from(&entry.payee);
            payment.destination.clone_from(&entry.destination);
            Cow::Owned(payment)
        }
        Some(reported) => Cow::Borrowed(reported),
    });
    let mut all: Vec<_> = known.collect();
    let unknown = from_daemons.iter().filter_map(|payment| latest.remove(&identity(payment)));
    all.extend(unknown.map(Cow::Borrowed));
    // Stable, so that payments of the same second keep the ledger's order.
    all.sort_by_key(|payment| payment.sent_at);
    all
}
