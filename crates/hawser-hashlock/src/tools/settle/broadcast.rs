//! Relaying a signed transaction through the venue.

use hawser_core::{About, Effect, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::Result;
use crate::model::chain::WalletFamily;
use crate::model::write::Write;
use crate::tools::contexts::Repeatable;
use crate::tools::results::VenueReply;
use crate::write::{Plan, Recorded, WriteKind};

pub(crate) const BROADCAST_TX: About = About {
    name: "broadcast_tx",
    toolset: "settle",
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: false,
    description: "Relays a transaction that the user's wallet has signed.",
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct BroadcastTx {
    /// The kind of chain.
    chain: WalletFamily,
    /// Raw hex (EVM, Bitcoin) or base64 (Solana). For TRON, or a Bitcoin claim or refund, the
    /// signed object as JSON text.
    #[schemars(extend("format" = "json"))]
    signed: String,
}

pub(crate) async fn broadcast_tx(
    Repeatable(session): Repeatable,
    input: BroadcastTx,
) -> Result<Recorded<VenueReply>> {
    let signed = match input.signed.trim() {
        "" => return Err(ToolError::validation("'signed' must not be empty.")),
        text if text.starts_with('{') => serde_json::from_str(text).map_err(|cause| {
            ToolError::validation(format!("'signed' is not valid JSON: {cause}."))
        })?,
        text => json!(text),
    };
    let plan = Plan::new(Write::Broadcast { family: input.chain, signed });
    session.write(WriteKind::FundsRecovery, async { Ok(plan) }, VenueReply::of).await
}
