//! The route and body of each kind of write on `/v1`.

use serde_json::{Value, json};

use crate::Result;
use crate::api::WriteRequest;
use crate::api::rest::segment;
use crate::model::deal::Side;
use crate::model::money;
use crate::model::thread::ThreadAction;
use crate::model::write::{Negotiation, NewRequest, Write};
use crate::venue::unsupported;

pub(crate) fn encode(write: &Write) -> Result<WriteRequest> {
    let post = |path: String, body: Value| WriteRequest::new(format!("POST {path}"), body);
    Ok(match write {
        Write::OpenRequest(request) => post("/rfqs".to_owned(), request_body(request)),
        Write::CancelRequest { rfq_id } => {
            post(format!("/rfqs/{}/cancel", segment(rfq_id)?), json!({}))
        }
        Write::QuoteTotal { rfq_id, quote_amount, expires_in } => post(
            format!("/rfqs/{}/quotes", segment(rfq_id)?),
            json!({"quoteAmount": quote_amount, "expiresIn": expires_in}),
        ),
        Write::Negotiate(Negotiation { thread, action, quote_amount, hashlock, .. }) => {
            let route = match action {
                ThreadAction::Propose => "propose",
                ThreadAction::TakeProposal | ThreadAction::AcceptProposal => "accept-proposal",
                ThreadAction::AcceptTerms => "accept",
            };
            let accept = (*action == ThreadAction::AcceptProposal).then_some(true);
            post(
                format!("/threads/{}/{route}", segment(thread)?),
                json!({"quoteAmount": quote_amount, "accept": accept, "hashlock": hashlock}),
            )
        }
        Write::SetAddress { swap, leg, chain_key, address } => post(
            format!("/swaps/{}/address", segment(swap)?),
            json!({"chain": chain_key, "address": address, "leg": leg}),
        ),
        Write::ReserveFunding { swap, leg, from } => post(
            format!("/swaps/{}/fund-intent", segment(swap)?),
            json!({"leg": leg, "from": from}),
        ),
        Write::ReleaseFunding { swap, leg, reservation } => WriteRequest::new(
            format!("DELETE /swaps/{}/fund-intent/{leg}", segment(swap)?),
            json!({"at": reservation}),
        ),
        Write::Presign { swap, leg, spend, to_address, levels } => post(
            format!("/swaps/{}/legs/{leg}/presign", segment(swap)?),
            json!({"kind": spend, "toAddress": to_address, "levels": levels}),
        ),
        Write::AnnounceFunding { swap, leg, transaction, reservation } => post(
            format!("/swaps/{}/fund-intent", segment(swap)?),
            json!({"leg": leg, "txHash": transaction, "at": reservation}),
        ),
        Write::Broadcast { family, signed } => {
            post("/tx/broadcast".to_owned(), json!({"chain": family, "signed": signed}))
        }
        Write::ProveWallet { family, proof, authorization, public_key } => post(
            format!("/wallets/{family}"),
            json!({
                "address": proof.address,
                "message": proof.message,
                "signature": proof.signature,
                "authorization": authorization,
                "publicKey": public_key,
            }),
        ),
        Write::RemoveWallet { address } => {
            WriteRequest::new(format!("DELETE /wallets/{}", segment(address)?), Value::Null)
        }
        Write::RecordOnPaper { swap, leg, step, transaction, hashlock, timelock, secret } => post(
            format!("/swaps/{}/record", segment(swap)?),
            json!({
                "leg": leg,
                "txHash": transaction,
                "step": step,
                "hashlock": hashlock,
                "timelock": timelock,
                "secret": secret,
            }),
        ),
        _ => return Err(unsupported()),
    })
}

pub(super) fn request_body(request: &NewRequest) -> Value {
    json!({
        "direction": direction(request.side),
        "baseAssetId": request.base.asset,
        "baseAmount": money::to_units(&request.amount, request.base.decimals),
        "quoteAssetId": request.quote.asset,
        "ttlSeconds": request.seconds(),
        "visibility": "public",
        // Only a request on paper can be blind here.
        "isBlind": request.is_blind.filter(|is_blind| *is_blind),
    })
}

/// The API's name for a taker's side.
pub(super) fn direction(side: Side) -> &'static str {
    match side {
        Side::Sell => "sell_base",
        Side::Buy => "buy_base",
    }
}
