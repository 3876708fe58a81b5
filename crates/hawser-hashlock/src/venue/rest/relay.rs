//! Sends a signed transaction to its chain directly as well, since the venue may not have.

use hawser_core::ToolError;
use serde_json::{Value, json};

use crate::Result;
use crate::escrow::signed::Signed;
use crate::model::chain::WalletFamily;
use crate::session::WriteSession;
use crate::venue::Reply;

/// What nodes say of a transaction that they have already.
const ALREADY_SENT: [&str; 5] =
    ["already known", "known transaction", "txn-already", "already in block", "already in utxo"];

/// Completes a broadcast, of which `by_venue` is the venue's part. It has succeeded if either the
/// venue or the chain's reader took the transaction.
pub(super) async fn relay(
    session: &WriteSession,
    family: WalletFamily,
    signed: &Value,
    by_venue: Result<Reply>,
) -> Result<Reply> {
    let Some(transaction) = Signed::read(family, signed) else { return by_venue };
    let by_reader = session.in_time(session.send_through_reader(&transaction)).await;
    let is_recovered = match (by_venue, by_reader) {
        (Ok(reply), _) => reply.is_recovered,
        (_, Ok(true)) => false,
        (Err(error), _) if is_already_sent(&error) => false,
        (Err(error), Ok(false)) => return Err(error),
        (Err(error), Err(readers)) => {
            return Err(ToolError { message: format!("{error} {readers}"), ..error });
        }
    };
    Ok(Reply { body: json!({"txid": transaction.id()}), is_recovered })
}

fn is_already_sent(error: &ToolError) -> bool {
    let message = error.message.to_lowercase();
    ALREADY_SENT.iter().any(|words| message.contains(words))
}
