//! The `hawser` binary: its commands, its configuration and the MCP server.
//!
//! This library is internal to Hawser and has no stable API.

mod commands;
pub mod config;
#[cfg(feature = "lab")]
mod connection;
mod console;
mod doctor;
mod file_fault;
#[cfg(test)]
mod fixture;
mod install;
mod journal_json;
mod listing;
mod logging;
mod mcp;
mod platform;
mod response;
pub mod services;
mod terminal;
pub mod variables;
mod waiting;

pub use commands::run;
