//! Gives the engine's errors their codes and their next steps.

use std::fmt::Display;
use std::path::Path;

use hawser_core::{ErrorCode, ToolError};
use hawser_regtest::{Error, PaymentFailure};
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

pub(crate) const START_IT: &str = "Start it with start_node, or every node with start_network.";

fn payment_error(failure: PaymentFailure) -> ToolError {
    let error = ToolError::invalid_state(failure.to_string());
    let because = |reason: &str, hint: &str| error.clone().detail("reason", reason).hint(hint);
    match failure {
        PaymentFailure::Expired { .. } => because("expired", "Create a new invoice."),
        PaymentFailure::AlreadyPaid { preimage, .. } => {
            because("already_paid", "Nothing more was sent. To pay again, create a new invoice.")
                .detail("preimage", preimage)
        }
        PaymentFailure::NoRoute(_) => {
            because("no_route", "Clear what is in the way, or add a path with open_channel.")
        }
        PaymentFailure::NotEnoughOutbound { needed_sats, channels, .. } => {
            let channels = channels.iter().take(20).map(|channel| {
                json!({
                    "fromNode": channel.from,
                    "toNode": channel.to,
                    "channelPoint": channel.point,
                    "spendable": channel.spendable_sats,
                "balance": channel.balance_sats,
                })
            });
            because(
                "not_enough_outbound",
                "Pay less, or open a channel from the node that is short. A new channel's funds \
                 are all on its opener's side. Each side keeps a reserve of 1%, at least 1,000 \
                 sats, and the opener about 1,400 more for closing.",
            )
            .detail("needed", needed_sats)
            .detail("channels", channels.collect::<Value>())
        }
        _ => because("turned_back", "Nothing was paid. Check each node with get_node_info."),
    }
}

/// A file of the lab's own could not be read or written.
pub(crate) fn file_error(path: &Path, cause: impl Display) -> ToolError {
    ToolError::internal(format!("Could not use {}: {cause}.", path.display()))
        .hint("Check the disk's free space and the folder's permissions.")
}
