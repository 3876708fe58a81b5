//! Listing the tokens that can be traded.

use std::collections::BTreeMap;

use hawser_core::{About, Effect, JsonObject, NoArguments, Reach};
use schemars::JsonSchema;
use serde::Serialize;

use crate::api::rest::assets::assets;
use crate::model::chain::TOKENS;
use crate::session::TradingSession;
use crate::{Result, VenueKind, paper};

pub(crate) const LIST_SUPPORTED_PAIRS: About = About {
    name: "list_supported_pairs",
    toolset: "rfq",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the tokens that can be traded, each as SYMBOL/chain. A request pairs two \
                  of them, and takes them in this form too.",
};

/// What can be traded.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Pairs {
    /// Each token, as SYMBOL/chain.
    pairs: Vec<String>,
    /// On paper: the fixed price of each token, in dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    reference_prices_usd: Option<JsonObject>,
}

pub(crate) async fn list_supported_pairs(session: TradingSession, _: NoArguments) -> Result<Pairs> {
    let pairs = if session.is_graphql() {
        TOKENS.iter().map(|token| format!("{}/{}", token.symbol, token.chain)).collect()
    } else {
        let assets = assets(&session).await?;
        let verified = assets.iter().filter(|asset| asset.is_verified && asset.is_enabled);
        verified.map(|asset| format!("{}/{}", asset.symbol, asset.chain)).collect()
    };
    let reference_prices_usd = (session.venue() == VenueKind::Paper).then(paper::reference_prices);
    Ok(Pairs { pairs, reference_prices_usd })
}
