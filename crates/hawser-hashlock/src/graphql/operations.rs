//! The documents sent. Each variable goes to the root field's argument of the same name.

const RFQ: &str =
    "id userId baseToken quoteToken side amount isBlind status expiresAt createdAt quotesCount";
const QUOTE: &str = "id rfqId marketMakerId price amount status createdAt";
const TRADE: &str = "id initiatorId counterpartyId baseToken quoteToken side baseAmount quoteAmount price status createdAt";
const LISTING: &str = "trade { id } attestationLeg { tokenId contractAddress chainId state }";

/// The root field and the document of the operation called `name`.
pub(super) fn document(name: &str) -> Option<(&'static str, String)> {
    let (root, variables, selection) = match name {
        "CreateRFQ" => ("createRFQ", "baseToken:String! quoteToken:String! side:Side! amount:String! expiresIn:Int isBlind:Boolean baseChain:String quoteChain:String", RFQ.to_owned()),
        "GetRFQ" => ("rfq", "id:ID!", format!("{RFQ} quotes {{ {QUOTE} }}")),
        "ListRFQs" => ("rfqs", "status:RFQStatus page:Int pageSize:Int", format!("rfqs {{ {RFQ} }} total page pageSize")),
        "CancelRFQ" => ("cancelRFQ", "id:ID!", "id status".to_owned()),
        "SubmitQuote" => ("submitQuote", "rfqId:ID! price:String! amount:String! expiresIn:Int", format!("{QUOTE} expiresAt")),
        "GetQuotes" => ("quotes", "rfqId:ID!", format!("{QUOTE} expiresAt deliveryDelayHours collateralBtcSats isCollateralBacked")),
        "AcceptQuote" => ("acceptQuote", "quoteId:ID!", "id rfqId status trade { id status }".to_owned()),
        "GetTrade" => ("trade", "id:ID!", TRADE.to_owned()),
        "ListTrades" => ("trades", "status:TradeStatus page:Int pageSize:Int", format!("trades {{ {TRADE} }} total")),
        "FundHTLC" => ("fundHTLC", "tradeId:ID! txHash:String! role:HTLCRole! timelock:Int hashlock:String chainType:String", "tradeId txHash status".to_owned()),
        "ClaimHTLC" => ("claimHTLC", "tradeId:ID! txHash:String! preimage:String! chainType:String", "tradeId status".to_owned()),
        "RefundHTLC" => ("refundHTLC", "tradeId:ID! txHash:String! chainType:String", "tradeId status".to_owned()),
        "GetHTLCs" => ("htlcs", "tradeId:ID!", "id tradeId role status contractAddress hashlock timelock amount txHash chainType preimage".to_owned()),
        "CreateComputeCapacityRfq" => ("createComputeCapacityRfq", "input:CreateComputeCapacityRfqInput!", LISTING.to_owned()),
        "AcceptComputeCapacityListing" => ("acceptComputeCapacityListing", "input:AcceptComputeCapacityListingInput!", format!("{LISTING} buyInstruction")),
        _ => return None,
    };
    let kind =
        if name.starts_with("Get") || name.starts_with("List") { "query" } else { "mutation" };
    let variables = variables.split(' ').filter_map(|variable| variable.split_once(':'));
    let (declared, passed): (Vec<_>, Vec<_>) = variables
        .map(|(name, kind)| (format!("${name}: {kind}"), format!("{name}: ${name}")))
        .unzip();
    let (declared, passed) = (declared.join(", "), passed.join(", "));
    Some((root, format!("{kind} {name}({declared}) {{ {root}({passed}) {{ {selection} }} }}")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_document_declares_and_passes_each_variable() {
        assert_eq!(
            super::document("RefundHTLC").unwrap().1,
            "mutation RefundHTLC($tradeId: ID!, $txHash: String!, $chainType: String) { \
             refundHTLC(tradeId: $tradeId, txHash: $txHash, chainType: $chainType) { tradeId status } }"
        );
    }
}
