//! LNURL-pay (LUD-06), with comments (LUD-12), Lightning addresses (LUD-16) and the check of an
//! invoice (LUD-21): its messages, its addresses, and a built-in node's endpoint.

mod address;
mod messages;
mod server;

pub use self::address::{endpoint_of, lightning_address};
pub use self::messages::{InvoiceReply, PAY_REQUEST_TAG, PayRequest, Refusal};
pub(crate) use self::server::router;
