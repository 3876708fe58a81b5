//! The three ways to send a payment.

use futures_util::stream::{self, StreamExt, TryStreamExt};
use hawser_regtest::{Error, Network, PaymentFailure, PaymentRequest};
use tonic::Code;

use super::requests::{along_route, fee_limit_msat, payment_request};
use super::tracking::{Updates, follow};
use super::view::{as_first_sent, payment_view, unsent_attempt};
use crate::LightningNode;
use crate::lnd::calls::arguments::{amount_msat, bytes_of, from_hex};
use crate::lnd::calls::invoices::decode_invoice;
use crate::lnd::messages::payments::{
    HtlcAttempt, Payment, PaymentFailureReason, PaymentStatus, SendPaymentRequest, SendRequest,
    SendResponse, SendToRouteRequest,
};
use crate::lnd::methods::Route::Post;
use crate::lnd::methods::{Methods, Stream};
use crate::lnd::permissions::OFFCHAIN_WRITE;
use crate::lnd::status::Status;

pub(super) fn register(methods: &mut Methods) {
    let write = &[OFFCHAIN_WRITE];
    methods.stream(
        "routerrpc.Router/SendPaymentV2",
        &[Post("/v2/router/send")],
        write,
        send_payment,
    );
    methods.unary(
        "routerrpc.Router/SendToRouteV2",
        &[Post("/v2/router/route/send")],
        write,
        send_to_route,
    );
    methods.unary(
        "lnrpc.Lightning/SendPaymentSync",
        &[Post("/v1/channels/transactions")],
        write,
        send_and_wait,
    );
}

/// A payment that has been tried.
struct Sent {
    /// Its index in the engine's ledger.
    index: usize,
    /// Where it stood when the engine had done all that it could at once.
    payment: Payment,
}

impl Sent {
    /// The payment as it now stands, and again when it ends if it is pending.
    fn updates(self, node: &LightningNode, updates: Updates) -> Stream<Payment> {
        let is_pending = self.payment.status == PaymentStatus::InFlight;
        let first = (updates == Updates::All).then(|| as_first_sent(&self.payment));
        let rest = match is_pending {
            true => follow(node, self.index, updates),
            false => stream::iter([Ok(self.payment)]).boxed(),
        };
        stream::iter(first.map(Ok)).chain(rest).boxed()
    }

    async fn outcome(self, node: &LightningNode) -> Result<Payment, Status> {
        let last = self.updates(node, Updates::FinalOnly).try_next().await?;
        last.ok_or_else(|| Status::internal("The payment's outcome is unknown."))
    }
}

/// Sends what `request` gives, in the same transaction as that is worked out.
async fn send(
    node: &LightningNode,
    request: impl FnOnce(&Network, &str) -> Result<PaymentRequest, Status> + Send + 'static,
) -> Result<Sent, Status> {
    node.survey_daemons().await;
    let sent = node.run(move |engine, name| {
        let request = request(engine, name)?;
        let index = engine.attempt_payment(name, request).map_err(|error| match error {
            Error::Payment(PaymentFailure::AlreadyPaid { .. }) => {
                Status::new(Code::AlreadyExists, "invoice is already paid")
            }
            Error::Payment(PaymentFailure::InFlight { .. }) => {
                Status::new(Code::AlreadyExists, "payment is in transition")
            }
            other => other.into(),
        })?;
        Ok(Sent { index, payment: payment_view(engine, name, index)? })
    });
    sent.await?
}

async fn send_payment(
    node: LightningNode,
    request: SendPaymentRequest,
) -> Result<Stream<Payment>, Status> {
    let updates = Updates::asked(request.no_inflight_updates);
    let sent = send(&node, move |engine, name| payment_request(engine, name, request)).await?;
    Ok(sent.updates(&node, updates))
}

async fn send_to_route(
    node: LightningNode,
    request: SendToRouteRequest,
) -> Result<HtlcAttempt, Status> {
    let route = request.route.unwrap_or_default();
    let payment = along_route(&request.payment_hash, &route)?;
    let mut payment = send(&node, move |_, _| Ok(payment)).await?.outcome(&node).await?;
    Ok(payment.htlcs.pop().unwrap_or_else(|| unsent_attempt(&payment, route)))
}

/// `SendPaymentSync`, which gives a failure as a word in its response.
async fn send_and_wait(node: LightningNode, request: SendRequest) -> Result<SendResponse, Status> {
    let invoice = request.payment_request.clone();
    let sent = send(&node, move |engine, name| {
        payment_request(engine, name, as_current_request(engine, request)?)
    });
    let payment = match sent.await {
        Ok(sent) => sent.outcome(&node).await?,
        Err(Status { code: Code::AlreadyExists, message }) => {
            let decoded = node.run(move |engine, _| decode_invoice(engine, &invoice)).await?;
            let hash = decoded.ok().and_then(|invoice| invoice.payment_hash);
            let payment_hash = bytes_of(hash.as_deref());
            return Ok(SendResponse { payment_error: message, payment_hash, ..Default::default() });
        }
        Err(other) => return Err(other),
    };
    let response = SendResponse {
        payment_hash: bytes_of(Some(&payment.payment_hash)),
        ..SendResponse::default()
    };
    let error = match payment.failure_reason {
        PaymentFailureReason::FailureReasonNone => {
            return Ok(SendResponse {
                payment_preimage: bytes_of(Some(&payment.payment_preimage)),
                payment_route: payment.htlcs.into_iter().find_map(|attempt| attempt.route),
                ..response
            });
        }
        PaymentFailureReason::FailureReasonNoRoute => "no_route",
        PaymentFailureReason::FailureReasonIncorrectPaymentDetails => "incorrect_payment_details",
        PaymentFailureReason::FailureReasonInsufficientBalance => "insufficient_balance",
    };
    Ok(SendResponse { payment_error: error.into(), ..response })
}

fn as_current_request(
    engine: &Network,
    request: SendRequest,
) -> Result<SendPaymentRequest, Status> {
    let either = |bytes: Vec<u8>, hex: &str| if hex.is_empty() { Ok(bytes) } else { from_hex(hex) };
    let asked_msat = match request.payment_request.as_str() {
        "" => None,
        invoice => decode_invoice(engine, invoice)?.amount_msat,
    };
    let given_msat = amount_msat(request.amt, request.amt_msat)?;
    let fee_limit = fee_limit_msat(request.fee_limit, asked_msat.unwrap_or(given_msat))?;
    Ok(SendPaymentRequest {
        dest: either(request.dest, &request.dest_string)?,
        payment_hash: either(request.payment_hash, &request.payment_hash_string)?,
        // This older call lets an amount repeat the invoice's.
        amt_msat: if asked_msat == Some(given_msat) { 0 } else { given_msat as i64 },
        payment_request: request.payment_request,
        final_cltv_delta: request.final_cltv_delta,
        fee_limit_msat: i64::try_from(fee_limit).unwrap_or(i64::MAX),
        outgoing_chan_id: request.outgoing_chan_id,
        last_hop_pubkey: request.last_hop_pubkey,
        cltv_limit: i32::try_from(request.cltv_limit).unwrap_or(i32::MAX),
        dest_custom_records: request.dest_custom_records,
        allow_self_payment: request.allow_self_payment,
        payment_addr: request.payment_addr,
        // Its response has room for one route.
        max_parts: 1,
        ..SendPaymentRequest::default()
    })
}
