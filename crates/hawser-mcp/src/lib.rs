//! The `hawser` binary: its commands, its configuration and the MCP server.
//!
//! This library is internal to Hawser and has no stable API.

mod commands;
pub mod config;
#[cfg(test)]
mod fixture;
mod logging;
mod mcp;
mod menu;
mod platform;
pub mod services;
mod terminal;

pub use commands::run;
