//! Following a node's invoices.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use hawser_regtest::{Error, Network};

use super::view::{invoice_view, new_invoice_view};
use crate::LightningNode;
use crate::lnd::calls::arguments::hex_of_32;
use crate::lnd::calls::streams::{BACKLOG_PAGE, ending_with};
use crate::lnd::messages::invoices::{
    Invoice, InvoiceState, InvoiceSubscription, SubscribeSingleInvoiceRequest,
};
use crate::lnd::methods::Route::Get;
use crate::lnd::methods::{Methods, Stream};
use crate::lnd::permissions::INVOICES_READ;
use crate::lnd::status::Status;

/// How often one invoice is looked at. It expires with no change to its network.
const EXPIRY_CHECK_INTERVAL: Duration = Duration::from_secs(1);

pub(super) fn register(methods: &mut Methods) {
    let read = &[INVOICES_READ];
    methods.stream(
        "lnrpc.Lightning/SubscribeInvoices",
        &[Get("/v1/invoices/subscribe")],
        read,
        subscribe_to_all,
    );
    methods.stream(
        "invoicesrpc.Invoices/SubscribeSingleInvoice",
        &[Get("/v2/invoices/subscribe/{r_hash}")],
        read,
        subscribe_to_one,
    );
}

/// How far a subscriber has been told of additions and of settlements.
struct Cursor {
    add_index: u64,
    settle_index: u64,
    /// The last invoice that was there when the subscription began.
    backlog_end: u64,
}

impl Cursor {
    /// An index of 0 asks for no backlog.
    fn start(engine: &Network, name: &str, request: &InvoiceSubscription) -> Result<Self, Error> {
        let resume = |given: u64, last: u64| if given == 0 { last } else { given.min(last) };
        let backlog_end = engine.invoices(name)?.len() as u64;
        Ok(Self {
            add_index: resume(request.add_index, backlog_end),
            settle_index: resume(request.settle_index, engine.last_settle_index(name)?),
            backlog_end,
        })
    }

    /// The next events. Additions come first, so that no invoice is settled before it is added.
    fn advance(&mut self, engine: &Network, name: &str) -> Result<Vec<Invoice>, Error> {
        let now = engine.now();
        let added = engine.invoices(name)?.iter().skip(self.add_index as usize).take(BACKLOG_PAGE);
        let added = added.map(|invoice| match invoice.add_index <= self.backlog_end {
            true => invoice_view(invoice, now),
            false => new_invoice_view(invoice),
        });
        let mut events: Vec<_> = added.collect();
        self.add_index += events.len() as u64;
        if events.len() < BACKLOG_PAGE {
            for invoice in
                engine.invoices_settled_after(name, self.settle_index)?.take(BACKLOG_PAGE)
            {
                events.push(invoice_view(invoice, now));
                self.settle_index += 1;
            }
        }
        Ok(events)
    }
}

async fn subscribe_to_all(
    node: LightningNode,
    request: InvoiceSubscription,
) -> Result<Stream<Invoice>, Status> {
    let mut cursor = node.run(move |engine, name| Cursor::start(engine, name, &request)).await??;
    let events =
        node.subscribe(move |engine, name| cursor.advance(engine, name).unwrap_or_default());
    Ok(events.err_into().boxed())
}

/// Gives the invoice in each state that it reaches. As in LND, it need not exist yet.
async fn subscribe_to_one(
    node: LightningNode,
    request: SubscribeSingleInvoiceRequest,
) -> Result<Stream<Invoice>, Status> {
    let hash = hex_of_32("hash", &request.r_hash)?;
    let mut told = None;
    let states = node.subscribe_and_poll(Some(EXPIRY_CHECK_INTERVAL), move |engine, name| {
        let now = engine.now();
        let invoice = engine.invoice(name, &hash).ok();
        let changed = invoice.filter(|it| told.replace(it.state(now)) != Some(it.state(now)));
        Vec::from_iter(changed.map(|invoice| invoice_view(invoice, now)))
    });
    let is_final =
        |it: &Invoice| matches!(it.state, InvoiceState::Settled | InvoiceState::Canceled);
    Ok(ending_with(states.err_into().boxed(), is_final))
}
