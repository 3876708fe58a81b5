//! The Model Context Protocol. No other module knows the SDK.

mod approval;
mod calls;
mod decode;
mod handler;
pub(crate) mod http;
mod listing;
mod prompts;
mod resources;
mod stdio;
#[cfg(test)]
mod tests;
mod trace;

use rmcp::model::ProtocolVersion;

pub(crate) use listing::describe;
pub(crate) use stdio::serve as serve_lines;

/// Whether each request of this revision stands alone, with no handshake before it.
fn is_stateless(revision: &ProtocolVersion) -> bool {
    // Revisions are dates, and sort as text.
    revision.as_str() >= ProtocolVersion::V_2026_07_28.as_str()
}
