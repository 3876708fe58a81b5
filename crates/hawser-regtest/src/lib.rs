//! A validating regtest chain and real [LDK](https://lightningdevkit.org) nodes in one process.
//!
//! There are no sockets or sleeps, and nothing runs between calls: each returns when its effect is
//! visible to the next. Where four or more nodes have work at once, they do it on every core.
//!
//! ```
//! use hawser_regtest::{InvoiceRequest, Network};
//!
//! let mut network = Network::with_nodes(["alice", "bob", "carol"])?;
//! network.link("alice", "bob", 100_000)?;
//! network.link("bob", "carol", 100_000)?;
//!
//! let invoice = network.create_invoice("carol", InvoiceRequest::new(2_500))?;
//! let payment = network.pay("alice", &invoice)?;
//!
//! assert_eq!(payment.fee_msat, 1_000);
//! assert_eq!(network.channels("carol")?[0].local_msat, 2_500_000);
//! # Ok::<(), hawser_regtest::Error>(())
//! ```
//!
//! Everything is a method of [`Network`], and takes and gives plain strings and numbers:
//!
//! | To | Use |
//! |---|---|
//! | Set up step by step | [`add_node`](Network::add_node), [`mine`](Network::mine), [`send`](Network::send), [`open_channel`](Network::open_channel) |
//! | Pay | [`pay`](Network::pay) with a [`PaymentRequest`], [`create_offer`](Network::create_offer), [`settle_invoice`](Network::settle_invoice) |
//! | Break things | [`stop_node`](Network::stop_node), [`set_link`](Network::set_link), [`set_payment_fault`](Network::set_payment_fault), [`reorg`](Network::reorg), [`set_feerate`](Network::set_feerate), [`force_close_channel`](Network::force_close_channel), [`broadcast_revoked_state`](Network::broadcast_revoked_state) |
//! | Control time | [`advance_time`](Network::advance_time), [`run_timers`](Network::run_timers), [`now`](Network::now) |
//! | Look | [`channels`](Network::channels), [`invoices`](Network::invoices), [`payments`](Network::payments), [`payment_failure`](Network::payment_failure), [`transaction`](Network::transaction), [`events`](Network::events) |
//!
//! # Time and keys
//!
//! Each network has one clock, the system's unless it is given a [`Clock`]. It dates blocks,
//! invoices, payments and events. Nothing runs in the background, so LDK's timers fire only in
//! [`run_timers`](Network::run_timers) and [`advance_time`](Network::advance_time). With a seed,
//! a node of a given name has the same key and addresses in every run.
//!
//! ```
//! use hawser_regtest::{InvoiceRequest, ManualClock, Network, NetworkOptions};
//!
//! let options = NetworkOptions::default().seed(7).clock(ManualClock::new(1_800_000_000));
//! let mut network = Network::with_options(options);
//! network.add_node("alice")?;
//! network.add_node("bob")?;
//!
//! let invoice = network.create_invoice("bob", InvoiceRequest::new(1).expiry_seconds(60))?;
//! network.advance_time(90)?;
//!
//! let refusal = network.pay("alice", &invoice).unwrap_err();
//! assert_eq!(refusal.to_string(), "The invoice expired 30 seconds ago.");
//! # Ok::<(), hawser_regtest::Error>(())
//! ```
//!
//! LDK forgets finished payments, and announces that a channel is back, only by its timer. For
//! those two jobs a node's timer is run ahead of the clock, where that can time out no peer and no
//! payment. After some dozens of payments, gossip may therefore show a payer's inactive channel as
//! disabled before its 11 minutes are up.
//!
//! # Saving
//!
//! A network lives in memory. To keep one, store what [`Network::take_changes`] returns and give
//! it to [`Network::restore`].
//!
//! # Stability
//!
//! What is documented here is stable. The hidden items, which connect a network to software
//! outside it, serve Hawser's lab and may change in any version.

mod chain;
mod clock;
mod error;
mod failure;
mod gossip;
mod log;
mod network;
mod node;
mod parallel;
mod records;
mod seed;
#[cfg(test)]
mod tests;
mod wallet;
mod wire;

pub use clock::{Clock, ManualClock, SystemClock};
pub use error::Error;
pub use failure::{PaymentFailure, Shortfall};
pub use network::{
    ChainInfo, ChannelRequest, Decoded, Hop, InvoiceRequest, Network, NetworkOptions, NodeInfo,
    OfferPrice, OutputInfo, Payment, PaymentRequest, PaymentStatus, Policy, PolicyChange,
    PublicChannel, Purpose, RouteHintHop, SMALLEST_CHANNEL_SATS, TransactionInfo,
};
// For Hawser's own ports, and no part of the stable interface.
#[doc(hidden)]
pub use network::{
    Connection, FailedHop, HopFailure, Opening, Outgoing, OutsideChannel, OutsideNode, RouteLimits,
    RouteStep, detail, view,
};
pub use node::{
    Channel, ChannelState, CustomRecords, EventKind, Invoice, InvoiceKind, InvoiceState, NodeEvent,
    PaymentFault, ReceivedHtlc, ReceivedPayment,
};
pub use records::{Change, Records};
pub use wallet::Balance;
