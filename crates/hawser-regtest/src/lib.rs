//! A validating regtest chain and real [LDK](https://lightningdevkit.org) nodes in one process.
//!
//! There are no threads, sockets or sleeps: each call returns when its effect is visible to the
//! next.
//!
//! ```
//! use hawser_regtest::{ChannelRequest, InvoiceRequest, Network};
//!
//! let mut network = Network::new();
//! network.add_miner("miner")?;
//! network.add_node("alice")?;
//! network.add_node("bob")?;
//! network.mine("miner", 101)?;
//!
//! let address = network.new_address("alice")?;
//! network.send("miner", &address, 500_000)?;
//! network.open_channel("alice", "bob", ChannelRequest::new(250_000))?;
//! network.mine("miner", 6)?;
//!
//! let invoice = network.create_invoice("bob", InvoiceRequest::new(1_000))?;
//! network.pay("alice", &invoice, None)?;
//! assert_eq!(network.channels("bob")?[0].local_msat, 1_000_000);
//! # Ok::<(), hawser_regtest::Error>(())
//! ```
//!
//! A network lives in memory. To keep one, store what [`Network::take_changes`] returns and give
//! it to [`Network::restore`].

mod chain;
mod clock;
mod error;
mod gossip;
mod network;
mod node;
mod payment;
mod records;
#[cfg(test)]
mod tests;
mod wallet;
mod wire;

pub use error::Error;
pub use network::{ChainInfo, ChannelRequest, Network, NodeInfo, SMALLEST_CHANNEL_SATS};
pub use node::{Channel, ChannelState};
pub use payment::{InvoiceRequest, Payment, PaymentFailure, Shortfall};
pub use records::{Change, Records};
pub use wallet::Balance;
