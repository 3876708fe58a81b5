//! The model's nodes, coins and channels. A node is its place in the list.

use std::collections::BTreeSet;

use bitcoin::hashes::{Hash, sha256};
use bitcoin::secp256k1::{Secp256k1, SecretKey};
use parking_lot::{Condvar, Mutex};

use super::payments::{Invoice, Offer, Payment};

/// The blocks for which a node's own commitment locks its coins.
pub(super) const TO_SELF_DELAY: u32 = 144;

/// The model, and a signal for those who wait for a held payment to end.
pub(super) struct Shared {
    pub(super) model: Mutex<Model>,
    pub(super) changed: Condvar,
}

#[derive(Default)]
pub(super) struct Model {
    pub(super) height: u32,
    pub(super) nodes: Vec<Node>,
    pub(super) transactions: Vec<Transaction>,
    pub(super) channels: Vec<Channel>,
    pub(super) invoices: Vec<Invoice>,
    pub(super) offers: Vec<Offer>,
    pub(super) payments: Vec<Payment>,
    /// Each connection, with the lower node first.
    connections: BTreeSet<(usize, usize)>,
    drawn: u64,
}

pub(super) struct Node {
    pub(super) name: String,
    pub(super) secret: SecretKey,
    pub(super) key: String,
    /// What it has sent, or put into channels.
    spent: u64,
}

pub(super) struct Transaction {
    pub(super) txid: String,
    pub(super) height: Option<u32>,
    /// The node that it pays, and how much.
    pub(super) credit: Option<(usize, u64)>,
}

#[derive(Clone, Copy)]
pub(super) struct Policy {
    pub(super) base_msat: u64,
    pub(super) ppm: u64,
    pub(super) cltv_delta: u64,
}

pub(super) struct End {
    pub(super) node: usize,
    pub(super) balance_msat: u64,
    pub(super) policy: Policy,
}

pub(super) struct Channel {
    pub(super) txid: String,
    pub(super) capacity: u64,
    pub(super) is_private: bool,
    /// The opener's first.
    pub(super) ends: [End; 2],
    pub(super) short_id: Option<u64>,
    pub(super) state: State,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Opening,
    Open,
    /// The closing transaction is in the mempool.
    Closing {
        forced_by: Option<usize>,
    },
    Closed {
        forced_by: Option<usize>,
        height: u32,
    },
}

impl Channel {
    pub(super) fn point(&self) -> String {
        format!("{}:0", self.txid)
    }

    /// The end of `node` and then the other, if it is one of them.
    pub(super) fn seen_from(&self, node: usize) -> Option<(&End, &End)> {
        let [first, second] = &self.ends;
        [(first, second), (second, first)].into_iter().find(|(own, _)| own.node == node)
    }

    pub(super) fn end_mut(&mut self, node: usize) -> &mut End {
        self.ends.iter_mut().find(|end| end.node == node).unwrap()
    }
}

impl Shared {
    pub(super) fn new(names: &[&str]) -> Self {
        let node = |name: &&str| {
            let secret =
                SecretKey::from_slice(sha256::Hash::hash(name.as_bytes()).as_ref()).unwrap();
            let key = secret.public_key(&Secp256k1::signing_only()).to_string();
            Node { name: (*name).to_owned(), secret, key, spent: 0 }
        };
        let model = Model { nodes: names.iter().map(node).collect(), ..Model::default() };
        Self { model: Mutex::new(model), changed: Condvar::new() }
    }
}

impl Model {
    /// 32 bytes in hex that no earlier call gave.
    pub(super) fn draw(&mut self) -> String {
        self.drawn += 1;
        sha256::Hash::hash(&self.drawn.to_be_bytes()).to_string()
    }

    pub(super) fn with_key(&self, key: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.key == key)
    }

    pub(super) fn key(&self, node: usize) -> &str {
        &self.nodes[node].key
    }

    pub(super) fn address(node: usize) -> String {
        format!("bcrt1fake{node}")
    }

    pub(super) fn broadcast(&mut self, credit: Option<(usize, u64)>) -> String {
        let txid = self.draw();
        self.transactions.push(Transaction { txid: txid.clone(), height: None, credit });
        txid
    }

    /// Broadcasts a payment to `address`, which may be a node's.
    pub(super) fn pay_address(&mut self, address: &str, sats: u64) -> String {
        let payee = (0..self.nodes.len()).find(|node| Self::address(*node) == address);
        self.broadcast(payee.map(|payee| (payee, sats)))
    }

    /// Gives the txid, unless the sender lacks the coins.
    pub(super) fn send_coins(&mut self, sender: usize, address: &str, sats: u64) -> Option<String> {
        if self.coins(sender, true) < sats {
            return None;
        }
        self.nodes[sender].spent += sats;
        Some(self.pay_address(address, sats))
    }

    pub(super) fn mine(&mut self, blocks: u32) {
        let height = self.height + 1;
        self.height += blocks;
        let agreed =
            self.channels.iter().filter(|it| it.state == State::Closing { forced_by: None });
        let payouts: Vec<_> =
            agreed.flat_map(|it| &it.ends).map(|end| (end.node, end.balance_msat / 1000)).collect();
        for payout in payouts {
            self.broadcast(Some(payout));
        }
        self.transactions.iter_mut().for_each(|it| it.height = it.height.or(Some(height)));
        for (place, channel) in (1..).zip(&mut self.channels) {
            channel.short_id.get_or_insert((u64::from(height) << 40) | (place << 16));
            channel.state = match channel.state {
                State::Opening => State::Open,
                State::Closing { forced_by } => State::Closed { forced_by, height },
                other => other,
            };
        }
    }

    pub(super) fn coins(&self, node: usize, is_confirmed: bool) -> u64 {
        let counted = self.transactions.iter().filter(|it| it.height.is_some() == is_confirmed);
        let credits = counted.filter_map(|it| it.credit).filter(|(payee, _)| *payee == node);
        let spent = if is_confirmed { self.nodes[node].spent } else { 0 };
        credits.map(|(_, sats)| sats).sum::<u64>() - spent
    }

    pub(super) fn is_connected(&self, one: usize, other: usize) -> bool {
        self.connections.contains(&(one.min(other), one.max(other)))
    }

    /// Gives whether that changed anything.
    pub(super) fn set_connected(&mut self, one: usize, other: usize, is_connected: bool) -> bool {
        let pair = (one.min(other), one.max(other));
        if is_connected { self.connections.insert(pair) } else { self.connections.remove(&pair) }
    }

    /// Gives the funding txid, unless the opener lacks the coins or the connection.
    pub(super) fn open(
        &mut self,
        [opener, peer]: [usize; 2],
        capacity: u64,
        push: u64,
        is_private: bool,
    ) -> Option<String> {
        if self.coins(opener, true) < capacity || !self.is_connected(opener, peer) {
            return None;
        }
        self.nodes[opener].spent += capacity;
        let txid = self.broadcast(None);
        let policy = Policy { base_msat: 1_000, ppm: 1, cltv_delta: 80 };
        let end = |node, sats: u64| End { node, balance_msat: sats * 1000, policy };
        self.channels.push(Channel {
            txid: txid.clone(),
            capacity,
            is_private,
            ends: [end(opener, capacity - push), end(peer, push)],
            short_id: None,
            state: State::Opening,
        });
        Some(txid)
    }

    pub(super) fn funded_by(&mut self, txid: &str) -> &mut Channel {
        self.channels.iter_mut().find(|channel| channel.txid == txid).unwrap()
    }

    pub(super) fn is_active(&self, channel: &Channel) -> bool {
        channel.state == State::Open
            && self.is_connected(channel.ends[0].node, channel.ends[1].node)
    }

    /// The channels in every node's graph.
    pub(super) fn announced(&self) -> impl Iterator<Item = &Channel> {
        self.channels.iter().filter(|channel| channel.state == State::Open && !channel.is_private)
    }
}
