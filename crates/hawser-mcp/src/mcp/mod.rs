//! The Model Context Protocol. No other module knows the SDK.

mod approval;
mod calls;
mod client;
mod decode;
mod handler;
pub(crate) mod http;
mod prompts;
mod resources;
mod stdio;
#[cfg(test)]
mod tests;
mod tools;
mod trace;

use rmcp::model::ProtocolVersion;

pub(crate) use stdio::serve as serve_stdio;
pub(crate) use tools::describe;

/// Whether each request of this revision stands alone, with no handshake before it.
fn is_stateless(revision: &ProtocolVersion) -> bool {
    // Revisions are dates, and sort as text.
    revision.as_str() >= ProtocolVersion::V_2026_07_28.as_str()
}
