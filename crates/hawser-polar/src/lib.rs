//! The `polar` service: a running Polar app, driven through its HTTP bridge.
//!
//! The listing is fixed: the tools of Polar 4.0, and two that reach whatever else the running app
//! offers. So it needs no app, and is the same on every connection and after any call.

mod answer;
mod app;
mod context;
mod discovery;
mod known;
mod output;
mod payment;
mod tool_lock;

use std::path::Path;
use std::sync::Arc;

use hawser_core::Service;
use hawser_core::guard::Guard;
use hawser_core::http::Http;

use self::app::App;
use self::context::{Polar, Registry};

/// The variable that names the app's port, for the app and its clients alike.
pub const PORT_VARIABLE: &str = "POLAR_MCP_PORT";

const INSTRUCTIONS: &str = "\
These tools drive the Polar desktop app, which must be open, with Docker running. Its networks \
are on regtest and its coins are worthless.
To make a payment: create_network, start_network, open_channel, create_invoice on the payee, \
pay_invoice from the payer. Amounts are in satoshis, except that send_bitcoin takes BTC and \
assets are counted in their base units.
Polar stops waiting for a call after 30 seconds but goes on with it, which is usual for \
start_network. The answer is then OUTCOME_UNKNOWN: read the state, and do not repeat the call. \
A write that is repeated with the same client_request_id is never sent twice.";

/// The `polar` service, for the app on `port`: the value of [`PORT_VARIABLE`], if it is set.
/// This opens nothing. Lock files are kept under `home`.
pub fn service(port: Option<&str>, home: &Path, guard: Guard, http: Http) -> Service {
    let mut registry = Registry::new(Arc::new(Polar { app: App::new(port, home, http), guard }));
    known::register(&mut registry);
    discovery::register(&mut registry);
    Service { name: "polar", instructions: INSTRUCTIONS, tools: registry.into_tools() }
}
