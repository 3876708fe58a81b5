//! The loopback ports that outside software speaks to: bitcoind's JSON-RPC and ZMQ, Esplora and
//! Electrum for the chain, and LND's API, Nostr Wallet Connect and LNURL for a Lightning node.
//!
//! A [`Listener`] owns a socket and gives each connection to a [`Handler`]. The handlers reach a
//! network only through [`Backend`] and [`LightningBackend`], so this crate does not know how
//! networks are stored.

mod backend;
mod electrum;
mod encoding;
mod esplora;
mod hmac;
mod http;
mod json_rpc;
mod lightning;
mod listener;
mod lnd;
pub mod lnurl;
mod lookup;
pub mod nwc;
mod rpc;
mod script;
mod submit;
mod zmq;

pub use backend::{Backend, Login, Unavailable};
pub use electrum::handler as electrum;
pub use esplora::handler as esplora;
pub use lightning::{EngineWork, LightningBackend, LightningNode};
pub use listener::{Handler, Listener, bind};
pub use lnd::{LndCredentials, LndMethod, LndRoute, lnd_grpc, lnd_methods, lnd_rest};
pub use rpc::handler as bitcoind_rpc;
pub use zmq::{Feed as ZmqFeed, handler as zmq};
