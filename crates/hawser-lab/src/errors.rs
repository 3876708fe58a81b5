//! Gives the engine's errors their codes and their next steps.

use std::fmt::Display;
use std::path::Path;

use hawser_core::{ErrorCode, ToolError};
use hawser_nodes::START_IT;
use hawser_regtest::detail::FailureSite;
use hawser_regtest::{Error, Network, PaymentFailure, Shortfall};
use serde::Serialize;
use serde_json::json;

/// The detail of a failed payment's error that names its kind, such as `no_route`.
const REASON: &str = "reason";
/// The details of a failed payment's error that name the node and the channel at fault.
const NODE: &str = "node";
const CHANNEL_POINT: &str = "channelPoint";
/// The detail of a failed payment's error that says that `list_payments` has it.
const IS_LISTED: &str = "isListed";
const MOST_SHORTFALLS: usize = 20;
/// SQLite's 512 bytes, less the suffix of a journal.
const LONGEST_PATH: usize = 504;

/// The error of a step on a network. It lets `?` take both a tool's errors and the engine's.
pub(crate) struct StepError(pub(crate) ToolError);

impl From<ToolError> for StepError {
    fn from(error: ToolError) -> Self {
        Self(error)
    }
}

impl From<Error> for StepError {
    fn from(error: Error) -> Self {
        Self(engine_error(error))
    }
}

impl From<StepError> for ToolError {
    fn from(error: StepError) -> Self {
        error.0
    }
}

/// The error that a caller gets for one of the engine's.
pub(crate) fn engine_error(error: Error) -> ToolError {
    let message = error.to_string();
    let state = |hint: &str| ToolError::invalid_state(&message).hint(hint);
    match error {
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
    }
}

/// The error for a file of the lab's own that cannot be read or written. That is the fault of the
/// machine, and not of the lab.
pub(crate) fn file_error(path: &Path, cause: impl Display) -> ToolError {
    path_too_long(path).unwrap_or_else(|| {
        let message = format!("Could not use {}: {cause}.", path.display());
        ToolError::new(ErrorCode::Unavailable, message).hint(
            "Check the disk's free space, the folder's permissions, and any limit on the size of \
             files (ulimit -f) that the lab was started under.",
        )
    })
}

/// The error for a path at which SQLite opens no file.
pub(crate) fn path_too_long(path: &Path) -> Option<ToolError> {
    let length = path.as_os_str().len();
    (cfg!(unix) && length > LONGEST_PATH).then(|| {
        ToolError::invalid_state(format!(
            "The path {} is too long: it has {length} bytes, and SQLite takes {LONGEST_PATH}.",
            path.display()
        ))
        .hint("Set HAWSER_HOME to a folder with a shorter path.")
    })
}

/// The error of a call that was cancelled before it changed anything.
pub(crate) fn cancelled() -> ToolError {
    ToolError::new(ErrorCode::Cancelled, "The call was cancelled, and changed nothing.")
}

/// The kind of a payment's failure, if `error` came from [`payment_error`].
pub(crate) fn payment_failure_reason(error: &ToolError) -> Option<&str> {
    error.details.get(REASON)?.as_str()
}

/// Adds where a payment failed to its error, if that is known.
pub(crate) fn with_failure_site(
    error: ToolError,
    engine: &Network,
    site: Option<&FailureSite>,
) -> ToolError {
    let Some(FailureSite { pubkey, point }) = site else { return error };
    with_place(error, engine.name_of_key(pubkey).unwrap_or(pubkey), point.as_deref())
}

fn with_place(error: ToolError, node: &str, point: Option<&str>) -> ToolError {
    let point = point.into_iter().filter(|point| !point.is_empty());
    point.fold(error.detail(NODE, node), |error, point| error.detail(CHANNEL_POINT, point))
}

/// The name of the node, and the channel, that a failed payment's error blames.
pub(crate) fn blamed_place(error: &ToolError) -> Option<(&str, Option<&str>)> {
    let detail = |name: &str| error.details.get(name)?.as_str();
    Some((detail(NODE)?, detail(CHANNEL_POINT)))
}

/// Marks the error of a payment that is among the network's payments, although it failed.
pub(crate) fn as_listed_payment(error: ToolError) -> ToolError {
    error.detail(IS_LISTED, true)
}

/// Whether `error` came from [`as_listed_payment`].
pub(crate) fn is_listed_payment(error: &ToolError) -> bool {
    error.details.contains_key(IS_LISTED)
}

/// The error for a payment that was not made, whichever node was to make it.
pub(crate) fn payment_error(failure: PaymentFailure) -> ToolError {
    let error = ToolError::invalid_state(failure.to_string()).detail(REASON, failure.reason());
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
            let shown: Vec<_> =
                channels.iter().take(MOST_SHORTFALLS).map(ShortfallView::from).collect();
            let error = match channels.first() {
                Some(fullest) => with_place(error, &fullest.from, Some(&fullest.point)),
                None => error,
            };
            error
                .detail("needed", needed_sats)
                .detail("channels", json!(shown))
                .hint(remedy(needed_sats, &channels))
        }
        _ => error.hint("Nothing was paid. Check each node with get_node_info."),
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ShortfallView<'a> {
    from_node: &'a str,
    to_node: &'a str,
    channel_point: &'a str,
    spendable: u64,
    balance: u64,
}

impl<'a> From<&'a Shortfall> for ShortfallView<'a> {
    fn from(channel: &'a Shortfall) -> Self {
        Self {
            from_node: &channel.from,
            to_node: &channel.to,
            channel_point: &channel.point,
            spendable: channel.spendable_sats,
            balance: channel.balance_sats,
        }
    }
}

/// Suggests the channel that would close the gap. It is sized to carry the whole payment, since
/// one sent in parts pays more fees.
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
