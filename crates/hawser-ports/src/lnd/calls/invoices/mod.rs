//! Adding, finding, settling and cancelling invoices.

mod subscriptions;
mod view;

use bitcoin::hashes::{Hash, sha256};
use hawser_regtest::{self as engine, InvoiceKind, InvoiceRequest, InvoiceState, Network};

use self::view::{decoded_view, invoice_view};
use super::arguments::{amount_msat, bytes_of, from_hex, hex_of_32};
use super::paging::Page;
use crate::LightningNode;
use crate::lnd::messages::info::Empty;
use crate::lnd::messages::invoices::{
    AddHoldInvoiceRequest, AddHoldInvoiceResponse, AddInvoiceRequest, AddInvoiceResponse,
    CancelInvoiceRequest, Invoice, InvoiceRef, ListInvoiceRequest, ListInvoiceResponse,
    LookupInvoiceRequest, LookupInvoiceV2Request, PayReq, PayReqString, SettleInvoiceRequest,
};
use crate::lnd::methods::Methods;
use crate::lnd::methods::Route::{Get, Post};
use crate::lnd::permissions::{INVOICES_READ, INVOICES_WRITE, OFFCHAIN_READ};
use crate::lnd::status::Status;

// LND's defaults and limits.
pub(super) const USUAL_LOCK_BLOCKS: u16 = 80;
const USUAL_PAGE: u64 = 100;
const LONGEST_MEMO_BYTES: usize = 1024;
const LONGEST_EXPIRY_SECONDS: u32 = 365 * 24 * 60 * 60;
const MOST_MSAT: u64 = 10 * 100_000_000 * 1000;
const NOT_FOUND: &str = "unable to locate invoice";
/// The shortest final time lock that LND takes.
const LEAST_LOCK_BLOCKS: u16 = 18;

pub(super) fn register(methods: &mut Methods) {
    let (read, write) = (&[INVOICES_READ], &[INVOICES_WRITE]);
    methods.unary("lnrpc.Lightning/AddInvoice", &[Post("/v1/invoices")], write, add_invoice);
    methods.unary("lnrpc.Lightning/ListInvoices", &[Get("/v1/invoices")], read, list_invoices);
    methods.unary(
        "lnrpc.Lightning/LookupInvoice",
        &[Get("/v1/invoice/{r_hash_str}")],
        read,
        lookup_invoice,
    );
    methods.unary(
        "lnrpc.Lightning/DecodePayReq",
        &[Get("/v1/payreq/{pay_req}")],
        &[OFFCHAIN_READ],
        decode,
    );
    methods.unary(
        "invoicesrpc.Invoices/AddHoldInvoice",
        &[Post("/v2/invoices/hodl")],
        write,
        add_hold_invoice,
    );
    methods.unary(
        "invoicesrpc.Invoices/SettleInvoice",
        &[Post("/v2/invoices/settle")],
        write,
        settle_invoice,
    );
    methods.unary(
        "invoicesrpc.Invoices/CancelInvoice",
        &[Post("/v2/invoices/cancel")],
        write,
        cancel_invoice,
    );
    // LND too asks for the permission to write here.
    methods.unary(
        "invoicesrpc.Invoices/LookupInvoiceV2",
        &[Get("/v2/invoices/lookup")],
        write,
        lookup_invoice_v2,
    );
    subscriptions::register(methods);
}

async fn add_invoice(
    node: LightningNode,
    request: AddInvoiceRequest,
) -> Result<AddInvoiceResponse, Status> {
    let mut terms = invoice_terms(&request)?;
    let mut hash = None;
    if !request.r_preimage.is_empty() {
        terms = terms.preimage(&hex_of_32("preimage", &request.r_preimage)?);
        hash = Some(sha256::Hash::hash(&request.r_preimage).to_string());
    }
    if !request.r_hash.is_empty() && hash != Some(hex::encode(&request.r_hash)) {
        return Err(Status::unknown(
            "r_hash is not the hash of r_preimage. AddHoldInvoice takes a hash alone.",
        ));
    }
    node.run(move |engine, name| add(engine, name, terms, hash)).await?
}

async fn add_hold_invoice(
    node: LightningNode,
    request: AddHoldInvoiceRequest,
) -> Result<AddHoldInvoiceResponse, Status> {
    let hash = hex_of_32("hash", &request.hash)?;
    if hash == sha256::Hash::hash(&[0; 32]).to_string() {
        return Err(Status::unknown("cannot use hash of all-zeroes preimage"));
    }
    let terms = invoice_terms(&AddInvoiceRequest {
        memo: request.memo,
        r_preimage: Vec::new(),
        value: request.value,
        value_msat: request.value_msat,
        description_hash: request.description_hash,
        expiry: request.expiry,
        cltv_expiry: request.cltv_expiry,
        private: request.private,
        ..AddInvoiceRequest::default()
    })?;
    let terms = terms.hold_for(&hash).cancel_on_timeout();
    let AddInvoiceResponse { payment_request, add_index, payment_addr, .. } =
        node.run(move |engine, name| add(engine, name, terms, Some(hash))).await??;
    Ok(AddHoldInvoiceResponse { payment_request, add_index, payment_addr })
}

/// What plain and hold invoices have in common, within LND's limits.
fn invoice_terms(request: &AddInvoiceRequest) -> Result<InvoiceRequest, Status> {
    let refuse = |cause: String| Err(Status::unknown(cause));
    let terms = match amount_msat(request.value, request.value_msat)? {
        0 => InvoiceRequest::any_amount(),
        msat @ ..=MOST_MSAT => InvoiceRequest::for_msat(msat),
        msat => {
            let btc = bitcoin::Amount::from_sat(msat / 1000).to_btc();
            return refuse(format!("invoice amount {btc} BTC is too large, max is 10 BTC"));
        }
    };
    let memo_bytes = request.memo.len();
    if memo_bytes > LONGEST_MEMO_BYTES {
        return refuse(format!(
            "memo too large: {memo_bytes} bytes (maxsize={LONGEST_MEMO_BYTES})"
        ));
    }
    let terms = terms.memo(&request.memo).route_hints(request.private);
    let terms = match request.description_hash.len() {
        0 => terms,
        32 => terms.description_hash(&hex::encode(&request.description_hash)),
        length => return refuse(format!("description hash is {length} bytes, must be 32")),
    };
    let terms = match u32::try_from(request.expiry.max(0)) {
        Ok(0) => terms,
        Ok(seconds @ ..=LONGEST_EXPIRY_SECONDS) => terms.expiry_seconds(seconds),
        _ => {
            return refuse(format!(
                "expiry of {} seconds greater than max expiry of {LONGEST_EXPIRY_SECONDS} seconds",
                request.expiry
            ));
        }
    };
    match u16::try_from(request.cltv_expiry) {
        Ok(0) => Ok(terms.final_lock_blocks(USUAL_LOCK_BLOCKS)),
        Ok(blocks @ ..LEAST_LOCK_BLOCKS) => refuse(format!(
            "CLTV delta of {blocks} must be greater than minimum of {LEAST_LOCK_BLOCKS}"
        )),
        Ok(blocks @ 42..=2_000) => Ok(terms.final_lock_blocks(blocks)),
        Ok(_) => Err(Status::unsupported("a cltv_expiry outside 42 to 2000 blocks")),
        Err(_) => refuse(format!(
            "CLTV delta of {} is too large, max accepted is: {}",
            request.cltv_expiry,
            u16::MAX
        )),
    }
}

/// Adds an invoice. `chosen_hash` is its hash if that follows from the request.
fn add(
    engine: &mut Network,
    name: &str,
    terms: InvoiceRequest,
    chosen_hash: Option<String>,
) -> Result<AddInvoiceResponse, Status> {
    if chosen_hash.is_some_and(|hash| engine.invoice(name, &hash).is_ok()) {
        return Err(Status::unknown("invoice with payment hash already exists"));
    }
    let payment_request = engine.create_invoice(name, terms)?;
    let invoice = engine.invoices(name)?.last().ok_or_else(|| Status::internal(NOT_FOUND))?;
    Ok(AddInvoiceResponse {
        r_hash: bytes_of(Some(&invoice.payment_hash)),
        payment_request,
        add_index: invoice.add_index,
        payment_addr: bytes_of(invoice.payment_secret.as_deref()),
    })
}

async fn settle_invoice(
    node: LightningNode,
    request: SettleInvoiceRequest,
) -> Result<Empty, Status> {
    let preimage = hex_of_32("preimage", &request.preimage)?;
    let hash = sha256::Hash::hash(&request.preimage).to_string();
    let settled = node.run(move |engine, name| {
        let invoice = engine.invoice(name, &hash).map_err(|_| Status::unknown(NOT_FOUND))?;
        match (invoice.state(engine.now()), invoice.kind) {
            (InvoiceState::Settled, _) => Ok(()),
            (InvoiceState::Held, InvoiceKind::Hold) => {
                Ok(engine.settle_invoice(name, &hash, Some(&preimage)).map(drop)?)
            }
            (InvoiceState::Open | InvoiceState::Held, _) => {
                Err(Status::unknown("invoice still open"))
            }
            (InvoiceState::Cancelled | InvoiceState::Expired, _) => {
                Err(Status::unknown("invoice already canceled"))
            }
        }
    });
    settled.await?.map(|()| Empty {})
}

async fn cancel_invoice(
    node: LightningNode,
    request: CancelInvoiceRequest,
) -> Result<Empty, Status> {
    let hash = hex_of_32("hash", &request.payment_hash)?;
    let cancelled = node.run(move |engine, name| {
        let invoice = engine.invoice(name, &hash).map_err(|_| Status::unknown(NOT_FOUND))?;
        if invoice.state(engine.now()) == InvoiceState::Settled {
            return Err(Status::unknown("invoice already settled"));
        }
        Ok(engine.cancel_invoice(name, &hash)?)
    });
    cancelled.await?.map(|()| Empty {})
}

async fn lookup_invoice(
    node: LightningNode,
    request: LookupInvoiceRequest,
) -> Result<Invoice, Status> {
    let hash = match request.r_hash_str.as_str() {
        "" => request.r_hash,
        text => from_hex(text)?,
    };
    if !matches!(hash.len(), 0 | 32) {
        let message = format!("payment hash must be exactly 32 bytes, is instead {}", hash.len());
        return Err(Status::unknown(message));
    }
    look_up(node, InvoiceRef::Hash(hash)).await
}

async fn lookup_invoice_v2(
    node: LightningNode,
    request: LookupInvoiceV2Request,
) -> Result<Invoice, Status> {
    let reference =
        request.invoice_ref.ok_or_else(|| Status::invalid_argument("invoice ref must be set"))?;
    if let InvoiceRef::Hash(hash) = &reference
        && let Err(Status { message, .. }) = hex_of_32("hash", hash)
    {
        return Err(Status::invalid_argument(format!("unable to parse pay hash: {message}")));
    }
    look_up(node, reference).await
}

async fn look_up(node: LightningNode, reference: InvoiceRef) -> Result<Invoice, Status> {
    let found = node.run(move |engine, name| {
        let invoice = match reference {
            InvoiceRef::Hash(hash) => engine.invoice(name, &hex::encode(hash)).ok(),
            InvoiceRef::Secret(secret) => {
                let secret = Some(hex::encode(secret));
                engine.invoices(name)?.iter().rfind(|invoice| invoice.payment_secret == secret)
            }
        };
        Ok(invoice_view(invoice.ok_or_else(|| Status::not_found(NOT_FOUND))?, engine.now()))
    });
    found.await?
}

async fn list_invoices(
    node: LightningNode,
    request: ListInvoiceRequest,
) -> Result<ListInvoiceResponse, Status> {
    let page = Page {
        index_offset: request.index_offset,
        most: if request.num_max_invoices == 0 { USUAL_PAGE } else { request.num_max_invoices },
        is_reversed: request.reversed,
        dates: (request.creation_date_start, request.creation_date_end),
    };
    let listed = node.run(move |engine, name| {
        let (all, now) = (engine.invoices(name)?, engine.now());
        let is_wanted = |invoice: &&engine::Invoice| {
            let is_pending = matches!(invoice.state(now), InvoiceState::Open | InvoiceState::Held);
            page.includes_date(invoice.created_at) && (is_pending || !request.pending_only)
        };
        let pick = |index: usize| Some(invoice_view(all.get(index - 1).filter(is_wanted)?, now));
        Ok::<_, Status>(page.collect(all.len(), pick))
    });
    let invoices = listed.await??;
    Ok(ListInvoiceResponse {
        first_index_offset: invoices.first().map_or(0, |invoice| invoice.add_index),
        last_index_offset: invoices.last().map_or(0, |invoice| invoice.add_index),
        invoices,
    })
}

async fn decode(node: LightningNode, request: PayReqString) -> Result<PayReq, Status> {
    let decoded = node.run(move |engine, _| decode_invoice(engine, &request.pay_req)).await??;
    Ok(decoded_view(decoded))
}

/// Reads a BOLT 11 invoice for regtest, which is all that LND takes.
pub(super) fn decode_invoice(engine: &Network, text: &str) -> Result<engine::Decoded, Status> {
    match engine.decode(text)? {
        decoded if decoded.is_offer => {
            Err(Status::unknown("invalid bech32 string: it is an offer"))
        }
        decoded if decoded.chain != "regtest" => {
            Err(Status::unknown("invoice not for current active network 'regtest'"))
        }
        decoded => Ok(decoded),
    }
}
