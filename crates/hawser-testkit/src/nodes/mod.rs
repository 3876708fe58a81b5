//! The suite that every node driver passes, and fakes of the daemons' APIs.
//!
//! | Fake | Stands in for | Can run |
//! |---|---|---|
//! | [`FakeNetwork`] | LND, Core Lightning and Eclair, over a model of channels and payments | The whole [`suite`] |
//! | [`FakeBitcoinds`] | bitcoind, over a model of blocks and wallets | [`suite::check_chain`] |
//! | [`ScriptedApi`] | Any daemon, with the answers that a test gives it | No part of the suite |
//!
//! tapd and litd's own API have only the scripted fake. Every server listens on loopback.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a fault here should fail the test")]

mod bitcoind;
mod daemon;
mod scripted;
mod server;
mod simulated;
pub mod suite;

pub use self::bitcoind::{BitcoindNode, BitcoindState, FakeBitcoinds};
pub use self::daemon::FakeDeployment;
pub use self::scripted::ScriptedApi;
pub use self::server::{Answer, Server};
pub use self::simulated::FakeNetwork;
