//! The mutation and variables of each kind of write on GraphQL.

use serde_json::json;

use crate::Result;
use crate::api::WriteRequest;
use crate::model::deal::Funds;
use crate::model::write::{TradeTransaction, Write};
use crate::venue::unsupported;

pub(crate) fn encode(write: &Write) -> Result<WriteRequest> {
    let (operation, variables) = match write {
        Write::OpenRequest(request) => {
            // The backend has no default chain for SUI.
            let chain = |named: &Option<String>, funds: &Funds| {
                named.clone().or_else(|| (funds.token == "SUI").then(|| "sui".to_owned()))
            };
            let variables = json!({
                "baseToken": request.base.token,
                "baseChain": chain(&request.base_chain, &request.base),
                "quoteToken": request.quote.token,
                "quoteChain": chain(&request.quote_chain, &request.quote),
                "side": request.side,
                "amount": request.amount,
                "expiresIn": request.expires_in,
                "isBlind": request.is_blind,
            });
            ("CreateRFQ", variables)
        }
        Write::CancelRequest { rfq_id } => ("CancelRFQ", json!({"id": rfq_id})),
        Write::QuotePrice { rfq_id, price, amount, expires_in } => (
            "SubmitQuote",
            json!({"rfqId": rfq_id, "price": price, "amount": amount, "expiresIn": expires_in}),
        ),
        Write::AcceptQuote { quote_id, .. } => ("AcceptQuote", json!({"quoteId": quote_id})),
        Write::RecordFunding { transaction, role, timelock, hashlock } => {
            let TradeTransaction { trade_id, tx_hash, chain_type } = transaction;
            let variables = json!({
                "tradeId": trade_id,
                "txHash": tx_hash,
                "chainType": chain_type,
                "role": role,
                "timelock": timelock,
                "hashlock": hashlock,
            });
            ("FundHTLC", variables)
        }
        Write::RecordClaim { transaction, preimage, .. } => {
            let mut variables = json!(transaction);
            variables["preimage"] = json!(preimage);
            ("ClaimHTLC", variables)
        }
        Write::RecordRefund { transaction, .. } => ("RefundHTLC", json!(transaction)),
        Write::ListCompute { input } => ("CreateComputeCapacityRfq", json!({"input": input})),
        Write::BuyCompute { input } => ("AcceptComputeCapacityListing", json!({"input": input})),
        _ => return Err(unsupported()),
    };
    Ok(WriteRequest::new(operation, variables))
}
