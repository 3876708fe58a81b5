//! The documents sent. Each variable goes to the root field's argument of the same name.

const RFQ: &str =
    "id userId baseToken quoteToken side amount isBlind status expiresAt createdAt quotesCount";
const QUOTE: &str = "id rfqId marketMakerId price amount status createdAt";
const TRADE: &str = "id initiatorId counterpartyId baseToken quoteToken side baseAmount \
                     quoteAmount price status createdAt";
const HTLC: &str = "id tradeId role status contractAddress hashlock timelock amount txHash \
                    chainType preimage chainId receiver";
const LISTING: &str = "trade { id } attestationLeg { tokenId contractAddress chainId state }";

/// A query or a mutation, ready to send.
pub(super) struct Document {
    /// The field of the answer that holds the result.
    pub(super) root: &'static str,
    pub(super) text: String,
}

/// The document of the operation called `name`.
pub(super) fn document(name: &str) -> Option<Document> {
    let build = |root, variables, selection: &str| build(name, root, variables, selection);
    Some(match name {
        "CreateRFQ" => build(
            "createRFQ",
            "baseToken:String! quoteToken:String! side:Side! amount:String! expiresIn:Int \
             isBlind:Boolean baseChain:String quoteChain:String",
            RFQ,
        ),
        "GetRFQ" => build("rfq", "id:ID!", &format!("{RFQ} quotes {{ {QUOTE} }}")),
        "ListRFQs" => build(
            "rfqs",
            "status:RFQStatus page:Int pageSize:Int",
            &format!("rfqs {{ {RFQ} }} total page pageSize"),
        ),
        "CancelRFQ" => build("cancelRFQ", "id:ID!", "id status"),
        "SubmitQuote" => build(
            "submitQuote",
            "rfqId:ID! price:String! amount:String! expiresIn:Int",
            &format!("{QUOTE} expiresAt"),
        ),
        "GetQuotes" => build(
            "quotes",
            "rfqId:ID!",
            &format!("{QUOTE} expiresAt deliveryDelayHours collateralBtcSats isCollateralBacked"),
        ),
        "AcceptQuote" => build("acceptQuote", "quoteId:ID!", "id rfqId status trade { id status }"),
        "GetTrade" => build("trade", "id:ID!", TRADE),
        "ListTrades" => build(
            "trades",
            "status:TradeStatus page:Int pageSize:Int",
            &format!("trades {{ {TRADE} }} total"),
        ),
        "FundHTLC" => build(
            "fundHTLC",
            "tradeId:ID! txHash:String! role:HTLCRole! timelock:Int hashlock:String \
             chainType:String",
            "tradeId txHash status",
        ),
        "ClaimHTLC" => build(
            "claimHTLC",
            "tradeId:ID! txHash:String! preimage:String! chainType:String",
            "tradeId status",
        ),
        "RefundHTLC" => {
            build("refundHTLC", "tradeId:ID! txHash:String! chainType:String", "tradeId status")
        }
        "GetHTLCs" => build("htlcs", "tradeId:ID!", HTLC),
        "CreateComputeCapacityRfq" => {
            build("createComputeCapacityRfq", "input:CreateComputeCapacityRfqInput!", LISTING)
        }
        "AcceptComputeCapacityListing" => build(
            "acceptComputeCapacityListing",
            "input:AcceptComputeCapacityListingInput!",
            &format!("{LISTING} buyInstruction"),
        ),
        _ => return None,
    })
}

/// Writes a document. `variables` holds `name:Type` pairs, separated by spaces.
fn build(name: &str, root: &'static str, variables: &str, selection: &str) -> Document {
    let kind =
        if name.starts_with("Get") || name.starts_with("List") { "query" } else { "mutation" };
    let variables = variables.split(' ').filter_map(|variable| variable.split_once(':'));
    let (declared, passed): (Vec<_>, Vec<_>) = variables
        .map(|(name, kind)| (format!("${name}: {kind}"), format!("{name}: ${name}")))
        .unzip();
    let declared = declared.join(", ");
    let passed = passed.join(", ");
    let text = format!("{kind} {name}({declared}) {{ {root}({passed}) {{ {selection} }} }}");
    Document { root, text }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_document_declares_and_passes_each_variable() {
        assert_eq!(
            super::document("RefundHTLC").unwrap().text,
            "mutation RefundHTLC($tradeId: ID!, $txHash: String!, $chainType: String) { \
             refundHTLC(tradeId: $tradeId, txHash: $txHash, chainType: $chainType) \
             { tradeId status } }"
        );
    }
}
