//! The Model Context Protocol. No other module knows the SDK.

mod approval;
mod handler;
mod listing;
mod stdio;
#[cfg(test)]
mod tests;

pub(crate) use listing::describe;
pub(crate) use stdio::serve as serve_lines;
