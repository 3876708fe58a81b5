//! A built-in node's ports for apps, used as an app would use them.

mod channels;
mod client;
mod credentials;
mod declarations;
#[cfg(unix)]
mod differential;
mod graph;
mod invoices;
mod lifecycle;
mod lncli;
mod payments;
#[cfg(unix)]
mod real_lnd;
mod rest_forms;
mod transport;
mod wallet;

pub(crate) use self::client::App;
use super::*;
