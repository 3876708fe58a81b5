//! A built-in node's ports for apps, used as an app would use them.

mod client;
mod credentials;
mod declarations;
mod invoices;
mod lifecycle;
mod lncli;
mod payments;
#[cfg(unix)]
mod real_lnd;
mod rest_forms;
mod transport;

pub(crate) use self::client::App;
use super::*;
