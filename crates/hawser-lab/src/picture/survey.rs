//! Reads the picture off a network.

use std::collections::{HashMap, HashSet};

use hawser_regtest as engine;
use serde::Serialize;
use serde_json::json;

use super::{Channel, ChannelState, End, Node, Payment, Picture};
use crate::lab::{NetworkTxn, State};
use crate::view;

const LATEST_PAYMENTS: usize = 30;

/// The network as it stands, running or not. Its nodes have no places yet.
pub(crate) fn survey(txn: &NetworkTxn<'_>) -> Picture {
    let (network_id, State { spec, engine, .. }) = (txn.network.id, &*txn.state);
    let nodes = spec.nodes.iter().map(|node| {
        let record = view::node(network_id, &txn.network.folder, spec, node);
        let recorded_key = record["pubkey"].as_str().map(str::to_owned);
        Node {
            name: node.name.clone(),
            kind: word(node.kind()),
            implementation: word(node.implementation),
            status: word(node.status),
            pubkey: recorded_key.or_else(|| engine.pubkey(&node.name).ok()),
            record,
            ..Node::default()
        }
    });
    let sightings = engine.node_names().flat_map(|name| {
        let channels = engine.last_known_channels(name).unwrap_or_default();
        channels.into_iter().map(move |channel| seen_from(name, channel))
    });
    let payments = engine.payments().iter().enumerate().rev().take(LATEST_PAYMENTS);
    let mut picture = Picture {
        network_id,
        name: spec.name.clone(),
        description: spec.description.clone(),
        status: word(spec.status),
        height: engine.chain_info().height,
        nodes: nodes.collect(),
        channels: Vec::new(),
        payments: payments.map(|(number, it)| payment(number, it)).collect(),
    };
    picture.add_channels(sightings);
    picture
}

impl Picture {
    /// Takes channels as single nodes see them, with that node as the first end and its peer
    /// by name or by key. Two sightings of one channel become one, and a peer that is no node of
    /// the network is added as an outsider.
    pub(crate) fn add_channels(&mut self, sightings: impl IntoIterator<Item = Channel>) {
        let points = self.channels.iter().map(|channel| channel.point.clone());
        let mut known: HashMap<_, _> = points.zip(0..).collect();
        for mut sighting in sightings {
            let peer = &mut sighting.ends[1].node;
            if let Some(node) = self.nodes.iter().find(|it| it.pubkey.as_ref() == Some(peer)) {
                peer.clone_from(&node.name);
            }
            let index = *known.entry(sighting.point.clone()).or_insert(self.channels.len());
            let Some(channel) = self.channels.get_mut(index) else {
                self.channels.push(sighting);
                continue;
            };
            // Once a channel is closed, each end knows only its own share.
            let [own, _] = sighting.ends;
            let side = usize::from(channel.ends[0].node != own.node);
            channel.ends[side] = own;
            channel.state = channel.state.max(sighting.state);
        }
        self.nodes.retain(|node| node.kind != "outside");
        let mut names: HashSet<_> = self.nodes.iter().map(|node| node.name.clone()).collect();
        for End { node: key, .. } in self.channels.iter().flat_map(|channel| &channel.ends) {
            if names.insert(key.clone()) {
                let (name, pubkey) = (key.clone(), Some(key.clone()));
                self.nodes.push(Node { name, kind: "outside".into(), pubkey, ..Node::default() });
            }
        }
    }
}

fn seen_from(name: &str, channel: engine::Channel) -> Channel {
    let end = |node, msat: u64| End { node, sats: msat / 1000 };
    Channel {
        point: channel.point,
        ends: [
            end(name.to_owned(), channel.local_msat),
            end(channel.peer.unwrap_or(channel.peer_pubkey), channel.remote_msat),
        ],
        capacity: channel.capacity_sats,
        pending: channel.pending_msat / 1000,
        state: match channel.state {
            engine::ChannelState::Open if channel.is_active => ChannelState::Active,
            engine::ChannelState::Open => ChannelState::Inactive,
            engine::ChannelState::Opening => ChannelState::Opening,
            engine::ChannelState::ForceClosing => ChannelState::ForceClosing,
            _ => ChannelState::Closing,
        },
        is_private: channel.is_private,
    }
}

fn payment(number: usize, payment: &engine::Payment) -> Payment {
    let points = |part: &Vec<engine::Hop>| part.iter().map(|hop| hop.point.clone()).collect();
    let nodes = |part: &Vec<engine::Hop>| part.iter().map(|hop| hop.node.clone()).collect();
    Payment {
        number,
        status: word(payment.status),
        from: payment.payer.clone(),
        to: payment.payee.clone(),
        amount_msat: payment.amount_msat,
        fee_msat: payment.fee_msat,
        sent_at: payment.sent_at,
        route: payment.parts.iter().map(points).collect(),
        stops: payment.parts.iter().map(nodes).collect(),
    }
}

/// A variant as results spell it.
fn word(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}
