//! The HTTP layer under every Hawser listener: MCP, the console, the bridge and the nodes' ports.
//!
//! A listener supplies an axum `Router`, a [`Policy`] for `Host` and `Origin`, its [`Options`], and
//! [`Hooks`] that put refusals into its own format. [`Server`] then guarantees that:
//!
//! - no request reaches the router before it has passed the policy;
//! - a client whose request is refused can finish sending its body, and so gets to read the
//!   refusal, whether the server or a handler refused it;
//! - a connection past the limit is answered and closed, and never left waiting;
//! - at shutdown, the tasks spawned through [`Shutdown`] finish and their answers are sent.

mod body;
mod connection;
mod headers;
mod json;
mod policy;
mod server;
mod shutdown;

pub use body::{BodyError, BodyLimits, read_body};
pub use connection::{Connection, UpgradeHold};
pub use headers::{credentials, has_media_type, is_json};
pub use json::has_more_values;
pub use policy::{Hosts, Origins, Policy, PublicOrigin};
pub use server::{Hooks, Options, Rejection, Server, Transport};
pub use shutdown::Shutdown;
