//! Following and listing a node's payments.

use futures_util::{StreamExt, TryStreamExt};
use hawser_regtest::{self as engine, Network};

use super::view::{as_first_sent, payment_view};
use crate::LightningNode;
use crate::lnd::calls::arguments::hex_of_32;
use crate::lnd::calls::paging::Page;
use crate::lnd::calls::streams::{BACKLOG_PAGE, ending_with};
use crate::lnd::messages::payments::{
    ListPaymentsRequest, ListPaymentsResponse, Payment, PaymentStatus, TrackPaymentRequest,
    TrackPaymentsRequest,
};
use crate::lnd::methods::Route::Get;
use crate::lnd::methods::{Methods, Stream};
use crate::lnd::permissions::OFFCHAIN_READ;
use crate::lnd::status::Status;

pub(super) fn register(methods: &mut Methods) {
    let read = &[OFFCHAIN_READ];
    methods.stream(
        "routerrpc.Router/TrackPaymentV2",
        &[Get("/v2/router/track/{payment_hash}")],
        read,
        track_payment,
    );
    methods.stream(
        "routerrpc.Router/TrackPayments",
        &[Get("/v2/router/payments")],
        read,
        track_payments,
    );
    methods.unary("lnrpc.Lightning/ListPayments", &[Get("/v1/payments")], read, list_payments);
}

/// Which states of a payment a client wants to hear of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Updates {
    All,
    FinalOnly,
}

impl Updates {
    pub(super) fn asked(no_inflight_updates: bool) -> Self {
        if no_inflight_updates { Self::FinalOnly } else { Self::All }
    }
}

fn is_pending(engine: &Network, index: usize) -> bool {
    engine.payments().get(index).is_some_and(|it| it.status == engine::PaymentStatus::Pending)
}

/// The payment at `index` of the engine's ledger: now if it is pending, and when it has ended.
pub(super) fn follow(node: &LightningNode, index: usize, updates: Updates) -> Stream<Payment> {
    let mut owes_pending = updates == Updates::All;
    let states = node.subscribe(move |engine, name| {
        let is_news = std::mem::take(&mut owes_pending) || !is_pending(engine, index);
        Vec::from_iter(is_news.then(|| payment_view(engine, name, index)))
    });
    let states = states.map(|state| state?).boxed();
    ending_with(states, |payment| payment.status != PaymentStatus::InFlight)
}

async fn track_payment(
    node: LightningNode,
    request: TrackPaymentRequest,
) -> Result<Stream<Payment>, Status> {
    let hash = hex_of_32("hash", &request.payment_hash)?;
    let index = node.run(move |engine, name| engine.latest_payment(name, &hash)).await?;
    let index = index.ok_or_else(|| Status::not_found("payment isn't initiated"))?;
    Ok(follow(&node, index, Updates::asked(request.no_inflight_updates)))
}

/// What a subscriber to all payments has been told.
struct Tracker {
    updates: Updates,
    /// How many of the node's payments it knows of.
    seen: usize,
    /// Those of them whose end it has yet to hear of, by their indexes in the ledger.
    pending: Vec<usize>,
    /// Those that were pending when it subscribed, and that it has yet to hear of.
    backlog: Vec<usize>,
}

impl Tracker {
    fn start(engine: &Network, name: &str, updates: Updates) -> Result<Self, Status> {
        let sent = engine.payments_of(name)?;
        let backlog = sent.iter().copied().filter(|index| is_pending(engine, *index)).collect();
        Ok(Self { updates, seen: sent.len(), pending: Vec::new(), backlog })
    }

    fn advance(&mut self, engine: &Network, name: &str) -> Result<Vec<Payment>, Status> {
        let ended = self.pending.extract_if(.., |index| !is_pending(engine, *index));
        let mut events: Vec<_> =
            ended.map(|index| payment_view(engine, name, index)).collect::<Result<_, _>>()?;
        let mut unseen = engine.payments_of(name)?.iter().skip(self.seen);
        while events.len() < BACKLOG_PAGE {
            let Some(index) =
                self.backlog.pop().or_else(|| unseen.next().copied().inspect(|_| self.seen += 1))
            else {
                break;
            };
            let payment = payment_view(engine, name, index)?;
            let has_ended = payment.status != PaymentStatus::InFlight;
            if !has_ended {
                self.pending.push(index);
            } else if self.updates == Updates::All {
                events.push(as_first_sent(&payment));
            }
            events.extend((has_ended || self.updates == Updates::All).then_some(payment));
        }
        Ok(events)
    }
}

async fn track_payments(
    node: LightningNode,
    request: TrackPaymentsRequest,
) -> Result<Stream<Payment>, Status> {
    let updates = Updates::asked(request.no_inflight_updates);
    let mut tracker = node.run(move |engine, name| Tracker::start(engine, name, updates)).await??;
    let events =
        node.subscribe(move |engine, name| tracker.advance(engine, name).unwrap_or_default());
    Ok(events.err_into().boxed())
}

async fn list_payments(
    node: LightningNode,
    request: ListPaymentsRequest,
) -> Result<ListPaymentsResponse, Status> {
    node.run(move |engine, name| list(engine, name, &request)).await?
}

fn list(
    engine: &Network,
    name: &str,
    request: &ListPaymentsRequest,
) -> Result<ListPaymentsResponse, Status> {
    let page = Page {
        index_offset: request.index_offset,
        most: if request.max_payments == 0 { u64::MAX } else { request.max_payments },
        is_reversed: request.reversed,
        dates: (request.creation_date_start, request.creation_date_end),
    };
    let sent = engine.payments_of(name)?;
    // LND keeps one payment for each hash: a new attempt replaces one that failed.
    let current = |index: usize| {
        let payment = engine.payments().get(index)?;
        let latest = engine.latest_payment(name, payment.payment_hash.as_ref()?);
        (latest == Some(index)).then_some(payment)
    };
    let payments = page.collect(sent.len(), |position| {
        let index = *sent.get(position - 1)?;
        let payment = current(index)?;
        let is_wanted = page.includes_date(payment.sent_at)
            && (request.include_incomplete || payment.status == engine::PaymentStatus::Succeeded);
        is_wanted.then(|| payment_view(engine, name, index).ok())?
    });
    let count = || sent.iter().filter_map(|index| current(*index)).count() as u64;
    Ok(ListPaymentsResponse {
        first_index_offset: payments.first().map_or(0, |payment| payment.payment_index),
        last_index_offset: payments.last().map_or(0, |payment| payment.payment_index),
        total_num_payments: if request.count_total_payments { count() } else { 0 },
        payments,
    })
}
