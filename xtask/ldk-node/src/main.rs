//! Takes the lab's JSON-RPC port, user and password, and a number of payments. Prints the seconds
//! from nothing to a first two-hop payment, and then the payments a second.

use std::net::TcpListener;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bitcoincore_rpc::{Auth, Client, RpcApi};
use ldk_node::bitcoin::{Amount, Network};
use ldk_node::lightning_invoice::{Bolt11InvoiceDescription, Description};
use ldk_node::{Builder, Event, Node};

/// As in Hawser's own benchmark.
const CAPACITY_SATS: u64 = 16_000_000;
const PAYMENT_MSAT: u64 = 1_000_000;
const TIMEOUT: Duration = Duration::from_secs(150);

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [port, user, password, payments] = &arguments[..] else {
        bail!("usage: ldk-node-payments PORT USER PASSWORD PAYMENTS");
    };
    let (port, payments): (u16, u32) = (port.parse()?, payments.parse()?);
    let auth = Auth::UserPass(user.clone(), password.clone());
    let bitcoind = Client::new(&format!("http://127.0.0.1:{port}"), auth)?;
    let miner = bitcoind.get_new_address(None, None)?.require_network(Network::Regtest)?;
    bitcoind.generate_to_address(102, &miner)?;
    let folder = tempfile::tempdir()?;

    let start = Instant::now();
    let launch = |name| launch(name, folder.path(), port, user, password);
    let nodes @ [alice, bob, carol] = &[launch("alice")?, launch("bob")?, launch("carol")?];
    let confirm = || -> Result<()> {
        bitcoind.generate_to_address(6, &miner)?;
        Ok(nodes.iter().try_for_each(Node::sync_wallets)?)
    };
    // carol too, since a node takes an anchor channel only with coins in reserve.
    for node in nodes {
        let (address, sats) =
            (node.onchain_payment().new_address()?, Amount::from_sat(2 * CAPACITY_SATS));
        bitcoind.send_to_address(&address, sats, None, None, None, None, None, None)?;
    }
    confirm()?;
    for (from, to) in [(alice, bob), (bob, carol)] {
        let address =
            to.listening_addresses().into_iter().flatten().next().context("no address")?;
        from.open_announced_channel(to.node_id(), address, CAPACITY_SATS, None, None)?;
    }
    until("both fundings", || Ok(bitcoind.get_raw_mempool()?.len() == 2))?;
    confirm()?;
    // Gossip comes when it comes, so the first payment is tried until it finds its route.
    until("a route", || Ok(pay(alice, carol).is_ok()))?;
    let first = start.elapsed();

    let start = Instant::now();
    (0..payments).try_for_each(|_| pay(alice, carol))?;
    let rate = f64::from(payments) / start.elapsed().as_secs_f64();
    let paid_sats = u64::from(payments + 1) * PAYMENT_MSAT / 1000;
    until("carol's balance", || {
        Ok(carol.list_balances().total_lightning_balance_sats == paid_sats)
    })?;
    nodes.iter().try_for_each(Node::stop)?;
    println!("{} {rate}", first.as_secs_f64());
    Ok(())
}

fn launch(name: &str, folder: &Path, port: u16, user: &str, password: &str) -> Result<Node> {
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let mut builder = Builder::new();
    // Left alone, ldk-node would use mainnet and a public server.
    builder.set_network(Network::Regtest);
    builder.set_chain_source_bitcoind_rpc("127.0.0.1".into(), port, user.into(), password.into());
    builder.set_gossip_source_p2p();
    builder.set_storage_dir_path(folder.join(name).display().to_string());
    builder.set_node_alias(name.into())?.set_listening_addresses(vec![address.into()])?;
    let node = builder.build()?;
    node.start()?;
    Ok(node)
}

fn pay(payer: &Node, payee: &Node) -> Result<()> {
    let description = Bolt11InvoiceDescription::Direct(Description::empty());
    let invoice = payee.bolt11_payment().receive(PAYMENT_MSAT, &description, 3_600)?;
    let id = Some(payer.bolt11_payment().send(&invoice, None)?);
    loop {
        let event = payer.wait_next_event();
        payer.event_handled()?;
        match event {
            Event::PaymentSuccessful { payment_id, .. } if payment_id == id => return Ok(()),
            Event::PaymentFailed { payment_id, reason, .. } if payment_id == id => {
                bail!("the payment failed: {reason:?}")
            }
            _ => {}
        }
    }
}

fn until(what: &str, mut has_happened: impl FnMut() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !has_happened()? {
        ensure!(start.elapsed() < TIMEOUT, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}
