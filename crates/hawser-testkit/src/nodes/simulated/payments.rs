//! The model's invoices, routes and payments. Hashes and preimages are in hex.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bitcoin::hashes::{Hash, sha256};
use bitcoin::secp256k1::Secp256k1;
use lightning_invoice::{Currency, InvoiceBuilder, PaymentSecret};
use parking_lot::MutexGuard;

use super::model::{Model, Shared};

/// How long every invoice can be paid.
pub(super) const EXPIRY_SECONDS: u64 = 3_600;

/// Custom records by their types, with their values in hex.
pub(super) type Records = BTreeMap<u64, String>;

/// What an invoice asks for.
#[derive(Default)]
pub(super) struct Terms {
    pub(super) amount_msat: Option<u64>,
    pub(super) memo: String,
    pub(super) description_hash: Option<String>,
    pub(super) preimage: Option<String>,
    /// With this it is held.
    pub(super) hash: Option<String>,
}

/// An invoice, or the receipt of a keysend.
pub(super) struct Invoice {
    pub(super) payee: usize,
    /// Empty for a receipt.
    pub(super) text: String,
    pub(super) hash: String,
    /// `None` for a hold invoice until it is settled.
    pub(super) preimage: Option<String>,
    pub(super) amount_msat: Option<u64>,
    pub(super) arrived_msat: u64,
    pub(super) state: InvoiceState,
    pub(super) memo: String,
    pub(super) description_hash: Option<String>,
    pub(super) created_at: u64,
    pub(super) records: Records,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum InvoiceState {
    Open,
    Accepted,
    Settled,
    Canceled,
}

pub(super) struct Offer {
    pub(super) payee: usize,
    pub(super) amount_msat: Option<u64>,
}

/// One channel of a route.
#[derive(Clone)]
pub(super) struct Step {
    pub(super) channel: usize,
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) amount_msat: u64,
    /// What `to` keeps.
    pub(super) fee_msat: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Failure {
    NoRoute,
    NotEnoughOutbound,
    RefusedByPayee,
}

#[derive(Clone, PartialEq)]
pub(super) enum Status {
    Pending,
    Succeeded(String),
    Failed(Failure),
}

pub(super) struct Payment {
    pub(super) payer: usize,
    pub(super) hash: String,
    pub(super) amount_msat: u64,
    /// Empty if no route was found.
    pub(super) steps: Vec<Step>,
    pub(super) status: Status,
    pub(super) sent_at: u64,
    pub(super) invoice: Option<String>,
    pub(super) label: Option<String>,
}

/// A payment to send.
pub(super) struct Order {
    pub(super) payer: usize,
    pub(super) hash: String,
    pub(super) amount_msat: u64,
    pub(super) route: Result<Vec<Step>, Failure>,
    /// A keysend's.
    pub(super) preimage: Option<String>,
    pub(super) records: Records,
}

impl Order {
    /// The same order, without a route if its own costs more than `limit_msat`.
    pub(super) fn within_fee(mut self, limit_msat: u64) -> Self {
        let fee = |steps: &Vec<Step>| steps.iter().map(|step| step.fee_msat).sum::<u64>();
        if self.route.as_ref().is_ok_and(|steps| fee(steps) > limit_msat) {
            self.route = Err(Failure::NoRoute);
        }
        self
    }
}

pub(super) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

pub(super) fn hash_of(preimage: &str) -> String {
    sha256::Hash::hash(&hex::decode(preimage).unwrap()).to_string()
}

impl Model {
    pub(super) fn add_invoice(&mut self, payee: usize, terms: Terms) -> &mut Invoice {
        let Terms { amount_msat, memo, description_hash, preimage, hash } = terms;
        let preimage = hash.is_none().then(|| preimage.unwrap_or_else(|| self.draw()));
        let hash = hash.or(preimage.as_deref().map(hash_of)).unwrap();
        let builder = InvoiceBuilder::new(Currency::Regtest);
        let builder = match &description_hash {
            Some(hash) => builder.description_hash(hash.parse().unwrap()),
            None => builder.description(memo.clone()),
        };
        let builder = builder
            .payment_hash(hash.parse().unwrap())
            .payment_secret(PaymentSecret([7; 32]))
            .current_timestamp()
            .min_final_cltv_expiry_delta(80);
        let builder = amount_msat.into_iter().fold(builder, InvoiceBuilder::amount_milli_satoshis);
        let secret = self.nodes[payee].secret;
        let signed = builder.build_signed(|digest| {
            Secp256k1::signing_only().sign_ecdsa_recoverable(digest, &secret)
        });
        let text = signed.unwrap().to_string();
        self.invoices.push(Invoice {
            payee,
            text,
            hash,
            preimage,
            amount_msat,
            arrived_msat: 0,
            state: InvoiceState::Open,
            memo,
            description_hash,
            created_at: now(),
            records: Records::new(),
        });
        self.invoices.last_mut().unwrap()
    }

    /// The payment of the invoice with this text, for `given_msat` if it has no amount.
    pub(super) fn order_for(&self, payer: usize, text: &str, given_msat: u64) -> Order {
        let invoice = self.invoices.iter().find(|invoice| invoice.text == text).unwrap();
        let amount_msat = invoice.amount_msat.unwrap_or(given_msat);
        let route = self.find_route(payer, Some(invoice.payee), amount_msat);
        Order {
            payer,
            hash: invoice.hash.clone(),
            amount_msat,
            route,
            preimage: None,
            records: Records::new(),
        }
    }

    /// The route from `payer` through `path`, or else the place of the node that lacks a channel.
    pub(super) fn route_along(
        &self,
        payer: usize,
        path: &[usize],
        mut amount_msat: u64,
    ) -> Result<Vec<Step>, usize> {
        let mut steps = VecDeque::new();
        let mut fee_msat = 0;
        for (place, to) in path.iter().copied().enumerate().rev() {
            let from = place.checked_sub(1).map_or(payer, |before| path[before]);
            let mut usable = self.channels.iter().enumerate().filter(|(_, it)| self.is_active(it));
            let found = usable.find_map(|(channel, it)| {
                let (own, other) = it.seen_from(from)?;
                (other.node == to && own.balance_msat >= amount_msat)
                    .then_some((channel, own.policy))
            });
            let (channel, policy) = found.ok_or(place)?;
            steps.push_front(Step { channel, from, to, amount_msat, fee_msat });
            fee_msat = policy.base_msat + amount_msat * policy.ppm / 1_000_000;
            amount_msat += fee_msat;
        }
        Ok(steps.into())
    }

    /// The route of the fewest hops. `payee` is `None` for a node that is not in the model.
    pub(super) fn find_route(
        &self,
        payer: usize,
        payee: Option<usize>,
        amount_msat: u64,
    ) -> Result<Vec<Step>, Failure> {
        let active = self.channels.iter().filter(|channel| self.is_active(channel));
        let outbound =
            active.filter_map(|channel| channel.seen_from(payer)).map(|(own, _)| own.balance_msat);
        if outbound.sum::<u64>() < amount_msat {
            return Err(Failure::NotEnoughOutbound);
        }
        let mut paths = VecDeque::from([Vec::new()]);
        while let Some(path) = paths.pop_front() {
            for next in (0..self.nodes.len()).filter(|it| *it != payer && !path.contains(it)) {
                let longer = [&path[..], &[next]].concat();
                match self.route_along(payer, &longer, amount_msat) {
                    Ok(steps) if Some(next) == payee => return Ok(steps),
                    Ok(_) => paths.push_back(longer),
                    Err(_) => {}
                }
            }
        }
        Err(Failure::NoRoute)
    }

    /// What `node` has forwarded: when, the short ids in and out, the amount out, and the fee.
    pub(super) fn forwards(&self, node: usize) -> Vec<(u64, [u64; 2], u64, u64)> {
        let settled = self.payments.iter().filter(|it| matches!(it.status, Status::Succeeded(_)));
        let forwards = settled.filter_map(|payment| {
            let pair = payment.steps.windows(2).find(|pair| pair[0].to == node)?;
            let ids = [0, 1].map(|side| self.channels[pair[side].channel].short_id.unwrap());
            Some((
                payment.sent_at,
                ids,
                pair[1].amount_msat,
                pair[0].amount_msat - pair[1].amount_msat,
            ))
        });
        forwards.collect()
    }

    /// The place of `payer`'s last payment of this hash.
    pub(super) fn last_payment(&self, payer: usize, hash: &str) -> Option<usize> {
        self.payments.iter().rposition(|payment| payment.payer == payer && payment.hash == hash)
    }

    /// Sends a payment as far as it goes now, and gives its place in the list.
    pub(super) fn send(&mut self, order: Order) -> usize {
        let place = self.payments.len();
        let steps = order.route.clone().unwrap_or_default();
        for step in &steps {
            self.channels[step.channel].end_mut(step.from).balance_msat -= step.amount_msat;
        }
        let payee = steps.last().map(|step| step.to);
        if let Some((payee, preimage)) = payee.zip(order.preimage) {
            // As the daemons do, the payee of a keysend writes itself an invoice for it.
            let terms = Terms { preimage: Some(preimage), ..Terms::default() };
            self.add_invoice(payee, terms).text.clear();
        }
        let invoice = self.invoices.iter_mut().find(|invoice| invoice.hash == order.hash);
        let text = invoice.as_ref().map(|it| it.text.clone()).filter(|text| !text.is_empty());
        let status = match (order.route, invoice) {
            (Err(failure), _) => Status::Failed(failure),
            (_, Some(invoice))
                if invoice.state == InvoiceState::Open && Some(invoice.payee) == payee =>
            {
                invoice.arrived_msat = order.amount_msat;
                invoice.records = order.records;
                invoice.state = if invoice.preimage.is_some() {
                    InvoiceState::Settled
                } else {
                    InvoiceState::Accepted
                };
                invoice.preimage.clone().map_or(Status::Pending, Status::Succeeded)
            }
            _ => Status::Failed(Failure::RefusedByPayee),
        };
        self.payments.push(Payment {
            payer: order.payer,
            hash: order.hash,
            amount_msat: order.amount_msat,
            steps,
            status: Status::Pending,
            sent_at: now(),
            invoice: text,
            label: None,
        });
        self.resolve(place, status);
        place
    }

    /// Gives a pending payment its status, and its funds to whoever has them then.
    fn resolve(&mut self, place: usize, status: Status) {
        for step in self.payments[place].steps.clone() {
            let owner = match status {
                Status::Pending => return,
                Status::Succeeded(_) => step.to,
                Status::Failed(_) => step.from,
            };
            self.channels[step.channel].end_mut(owner).balance_msat += step.amount_msat;
        }
        self.payments[place].status = status;
    }

    /// Settles a hold invoice with `preimage`, or without one cancels any invoice.
    pub(super) fn release(&mut self, hash: &str, preimage: Option<String>) {
        let invoice = self.invoices.iter_mut().find(|invoice| invoice.hash == hash).unwrap();
        invoice.state =
            if preimage.is_some() { InvoiceState::Settled } else { InvoiceState::Canceled };
        invoice.preimage = preimage.clone().or(invoice.preimage.take());
        let held =
            self.payments.iter().position(|it| it.hash == hash && it.status == Status::Pending);
        if let Some(place) = held {
            self.resolve(
                place,
                preimage.map_or(Status::Failed(Failure::RefusedByPayee), Status::Succeeded),
            );
        }
    }
}

impl Shared {
    /// Waits for a payment to end, as a daemon does before it answers. It gives up after the driver has.
    pub(super) fn wait_for_end(&self, model: &mut MutexGuard<'_, Model>, place: usize) {
        let is_pending = |model: &mut Model| model.payments[place].status == Status::Pending;
        self.changed.wait_while_for(model, is_pending, Duration::from_secs(60));
    }
}
