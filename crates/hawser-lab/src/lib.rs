//! The Lightning lab: saved networks, the tools that work on them, and the background process
//! that all clients of one home share.
//!
//! This crate is internal to Hawser and has no stable API.

mod archive;
mod bridge;
mod daemons;
mod errors;
mod lab;
mod picture;
mod ports;
mod process;
mod scenario;
mod seeded;
mod store;
mod tools;
mod view;

pub use bridge::Bridge;
pub use hawser_nodes::launcher::{Availability, ProgramPaths, Programs, bitcoin_cli, keep};
pub use lab::Lab;
pub use process::{LabClient, LabStatus, LabWatch, host};
pub use scenario::json_schema as scenario_schema;
pub use tools::{Backend, service};
