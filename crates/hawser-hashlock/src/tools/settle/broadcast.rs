//! Sending a signed transaction, through the venue and through the chain's reader.

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::Result;
use crate::api::rest::segment;
use crate::escrow::signed::Signed;
use crate::model::chain::WalletFamily;
use crate::model::fields::Fields;
use crate::model::funding::Funding;
use crate::model::write::Write;
use crate::tools::contexts::Repeatable;
use crate::tools::results::VenueReply;
use crate::write::{Plan, Recorded, Sent, WriteKind};

pub(crate) const BROADCAST_TX: About = About {
    name: "broadcast_tx",
    toolset: "settle",
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: false,
    description: "Relays a transaction that the user's wallet has signed. It refuses a second \
                  Bitcoin payment to an escrow. Sending the same bytes again is harmless.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct BroadcastTx {
    /// The kind of chain.
    chain: WalletFamily,
    /// Raw hex (EVM, Bitcoin) or base64 (Solana). For TRON, or a Bitcoin claim or refund, the
    /// signed object as JSON text.
    #[schemars(extend("format" = "json"))]
    signed: String,
    /// On TRON and Solana: the swap that this transaction funds, if it does.
    funds_swap: Option<Id>,
}

pub(crate) async fn broadcast_tx(
    Repeatable(session): Repeatable,
    input: BroadcastTx,
) -> Result<Recorded<VenueReply>> {
    let session = &session;
    let signed = match input.signed.trim() {
        "" => return Err(ToolError::validation("'signed' must not be empty.")),
        text if text.starts_with('{') => serde_json::from_str(text).map_err(|cause| {
            ToolError::validation(format!("'signed' is not valid JSON: {cause}."))
        })?,
        text => json!(text),
    };
    let funded = input.funds_swap.as_deref().map(segment).transpose()?;
    // A funding is noted before it leaves, so that a kill in between cannot lead to a second one.
    let mut noted = Vec::new();
    let plan = async {
        if let Some(transaction) = Signed::read(input.chain, &signed) {
            noted = session.note_sent_funding(&transaction).await?;
        }
        Ok(Plan::new(Write::Broadcast { family: input.chain, signed }))
    };
    let finish = |sent: Sent| async move {
        if let Some((swap, id)) = funded.zip(sent.reply.body.optional_text("txid")) {
            session.note_funding(swap, Funding::sent(session.now().await?, id)).await?;
        }
        VenueReply::of(sent).await
    };
    let outcome = session.write(WriteKind::FundsRecovery, plan, finish).await;
    if outcome.as_ref().is_err_and(|error| error.code != ErrorCode::OutcomeUnknown) {
        session.unnote_sent_funding(noted).await?;
    }
    outcome
}
