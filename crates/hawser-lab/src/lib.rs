//! The Lightning lab: saved networks, the tools that work on them, and the background process
//! that all clients of one home share.
//!
//! Each module uses only those before it in this list: `store`, `network`, `executor`,
//! `operations`, `picture`, `lab`, `archive` and `scenario`, `tools`, `host`.
//!
//! This crate is internal to Hawser and has no stable API.

mod archive;
mod blocking;
mod bridge;
mod errors;
mod executor;
mod host;
mod lab;
mod network;
mod operations;
mod picture;
mod process;
mod progress;
mod scenario;
mod seeded;
mod store;
mod tools;

pub use bridge::Bridge;
pub use hawser_nodes::launcher::{Availability, ProgramPaths, Programs, bitcoin_cli, keep};
pub use hawser_nodes::spec::Implementation;
pub use host::host;
pub use lab::{Drivers, Lab};
pub use process::{LabClient, LabStatus, LabWatch};
pub use scenario::json_schema as scenario_schema;
pub use tools::{Backend, CONSOLE_TOOLSET, service};
