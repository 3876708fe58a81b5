//! Whole networks at work.

mod closing;
mod conservation;
mod details;
mod failures;
mod invoices;
mod large;
mod outside_nodes;
mod outside_payments;
mod payment_kinds;
mod payment_options;
mod payments;
mod pending_channels;
mod restarts;
mod seeds;
mod stranding;
mod time;
mod traffic;
mod two_networks;
mod unread;

use crate::{
    Channel, ChannelRequest, Clock, Error, InvoiceRequest, ManualClock, Network, NetworkOptions,
    Payment, PaymentRequest, PaymentStatus, Records, SystemClock,
};

const MINER: &str = Network::MINER;

fn network(nodes: &[&str]) -> Network {
    Network::with_nodes(nodes.iter().copied()).unwrap()
}

fn network_with(options: NetworkOptions, nodes: &[&str]) -> Network {
    let mut network = Network::with_options(options);
    network.add_miner(MINER).unwrap();
    network.mine(MINER, 101).unwrap();
    nodes.iter().for_each(|name| network.add_node(name).unwrap());
    network
}

/// A clock that stands at the system's present time.
fn stopped_clock() -> ManualClock {
    ManualClock::new(SystemClock.now().as_secs())
}

/// alice → bob → carol, 100,000 sats each way forward.
fn line() -> Network {
    line_with(NetworkOptions::default())
}

fn line_with(options: NetworkOptions) -> Network {
    let mut network = network_with(options, &["alice", "bob", "carol"]);
    open(&mut network, "alice", "bob", 100_000);
    open(&mut network, "bob", "carol", 100_000);
    network
}

/// Gives a node a confirmed coin.
fn fund(network: &mut Network, node: &str, sats: u64) {
    let address = network.new_address(node).unwrap();
    network.send(MINER, &address, sats).unwrap();
    network.mine(MINER, 1).unwrap();
}

/// Takes the chain back to `height`, as bitcoind's `invalidateblock` does.
fn shorten(network: &mut Network, height: u32) {
    let hash = network.chain.block(height + 1).unwrap().hash;
    crate::view::invalidate_block(network, height + 1, hash).unwrap();
}

fn open(network: &mut Network, from: &str, to: &str, sats: u64) -> String {
    open_as(network, from, to, sats, false)
}

fn open_as(network: &mut Network, from: &str, to: &str, sats: u64, is_private: bool) -> String {
    network.link(from, to, ChannelRequest::new(sats).private(is_private)).unwrap()
}

fn pay(network: &mut Network, from: &str, to: &str, sats: u64) -> Result<Payment, Error> {
    let invoice = network.create_invoice(to, InvoiceRequest::new(sats))?;
    network.pay(from, &invoice)
}

/// Pays a new hold invoice, and returns its hash.
fn hold(network: &mut Network, from: &str, to: &str, sats: u64) -> Result<String, Error> {
    let invoice = network.create_invoice(to, InvoiceRequest::new(sats).hold())?;
    let payment = network.pay(from, &invoice)?;
    assert_eq!(payment.status, PaymentStatus::Pending);
    Ok(payment.payment_hash.unwrap())
}

fn last_status(network: &Network) -> PaymentStatus {
    network.payments().last().unwrap().status
}

fn in_channels_msat(network: &Network, node: &str) -> u64 {
    network.channels(node).unwrap().iter().map(|channel| channel.local_msat).sum()
}

fn on_chain(network: &mut Network, owner: &str) -> u64 {
    let balance = network.balance(owner).unwrap();
    balance.spendable_sats() + balance.immature_sats
}

fn all_channels(network: &Network) -> Vec<Vec<Channel>> {
    network.node_names().filter_map(|name| network.channels(name).ok()).collect()
}

fn save(network: &mut Network, records: &mut Records) {
    network.take_changes().into_iter().for_each(|change| change.apply(records));
}

/// Saves the network, and replaces it with what was saved, the same nodes running.
fn reopen(network: &mut Network, records: &mut Records) {
    save(network, records);
    let mut restored = Network::restore(records).unwrap();
    for name in network.node_names().filter(|name| network.is_running(name).unwrap()) {
        restored.start_node(name).unwrap();
    }
    *network = restored;
}
