//! Gives the engine's errors their codes and their next steps.

use hawser_core::{ErrorCode, ToolError};
use hawser_nodes::START_IT;
use hawser_regtest::{Error, PaymentFailure, Shortfall};
use serde_json::{Value, json};

/// Why a tool gave no result. It lets `?` take both kinds of error.
pub(crate) struct Failure(pub(crate) ToolError);

impl From<ToolError> for Failure {
    fn from(error: ToolError) -> Self {
        Self(error)
    }
}

impl From<Failure> for ToolError {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        let state = |hint: &str| ToolError::invalid_state(&message).hint(hint);
        Self(match error {
            Error::InvalidInput(_) | Error::NameTaken(_) => ToolError::validation(message),
            Error::UnknownChannel { .. } => ToolError::new(ErrorCode::NotFound, message)
                .hint("list_channels gives each channel's channelPoint."),
            Error::UnknownTransaction(_) | Error::UnknownInvoice(_) => {
                ToolError::new(ErrorCode::NotFound, message)
            }
            Error::LinkCut(..) => state("Mend it with set_link."),
            Error::NodeStopped(_) => state(START_IT),
            Error::NoChainAccess(_) => state(
                "Its backend is stopped. Start it with start_node, or choose another with \
                 set_lightning_backend.",
            ),
            Error::PeerRemoved(_) => state("Call close_channel with force set to true."),
            Error::InsufficientFunds { .. } => state("Add coins with deposit_funds."),
            Error::BeyondSupply { .. } => state("Ask for less, or use a newer network."),
            Error::Payment(failure) => payment_error(failure),
            Error::Refused(_) => ToolError::invalid_state(message),
            _ => ToolError::internal(message),
        })
    }
}

fn payment_error(failure: PaymentFailure) -> ToolError {
    let error = ToolError::invalid_state(failure.to_string()).detail("reason", failure.reason());
    match failure {
        PaymentFailure::Expired { .. } | PaymentFailure::Cancelled => {
            error.hint("Create a new invoice.")
        }
        PaymentFailure::AlreadyPaid { preimage, .. } => error
            .hint("Nothing more was sent. To pay again, create a new invoice.")
            .detail("preimage", preimage),
        PaymentFailure::InFlight { .. } => {
            error.hint("Nothing more was sent. End it with settle_invoice or cancel_invoice.")
        }
        PaymentFailure::NoRoute(_) => {
            error.hint("Clear what is in the way, or add a path with open_channel.")
        }
        PaymentFailure::NotEnoughOutbound { needed_sats, channels, .. } => {
            let details = channels.iter().take(20).map(|channel| {
                json!({
                    "fromNode": channel.from,
                    "toNode": channel.to,
                    "channelPoint": channel.point,
                    "spendable": channel.spendable_sats,
                    "balance": channel.balance_sats,
                })
            });
            let error =
                error.detail("needed", needed_sats).detail("channels", details.collect::<Value>());
            error.hint(remedy(needed_sats, &channels))
        }
        _ => error.hint("Nothing was paid. Check each node with get_node_info."),
    }
}

/// The channel that would close the gap. It is sized to carry the whole payment, since one sent in
/// parts pays more fees.
fn remedy(needed_sats: u64, channels: &[Shortfall]) -> String {
    let capacity = needed_sats + needed_sats / 50 + 5_000;
    let (from, to) =
        channels.first().map(|channel| (&*channel.from, &*channel.to)).unwrap_or_default();
    format!(
        "Pay less, or get past this point with a channel of {capacity} sats from {from} to {to}. \
         query_route then tells whether another hop is short too. Of its \
         balance a node keeps back a reserve of 1%, at least 1,000 sats, and if it opened the \
         channel about 1,400 more for closing."
    )
}
