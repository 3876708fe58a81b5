//! Reads the picture off a network.

use std::collections::{HashMap, HashSet};

use hawser_core::ToolError;
use hawser_nodes::node::{self, ChannelStatus, InvoiceState};
use hawser_nodes::spec::{Kind, NodeSpec};

use super::geometry::Point;
use super::payments::Payment;
use super::{Channel, ChannelState, Conditions, End, Fault, Node, Picture, Wait};
use crate::executor::{NetworkHandle, channel_of};
use crate::network::view::NodeView;
use crate::network::{NetworkTxn, State};
use crate::operations::survey::Survey;

/// The network as it stands, running or not. Only the nodes that a person has placed have places
/// yet. A channel between two stopped daemons is known to nobody, and so is not drawn.
pub(crate) async fn take(network: NetworkHandle) -> Result<Picture, ToolError> {
    let mut picture = network.step(|txn| Ok(of_engine(txn))).await?;
    for (daemon, channels) in Survey::take(&network).await?.daemons {
        match channels {
            Some(channels) => {
                picture.add_channels(channels.into_iter().map(|it| seen_from(&daemon.name, it)));
            }
            None => (picture.nodes.iter_mut().filter(|node| node.name == daemon.name))
                .for_each(|node| node.status = "Unreachable".into()),
        }
    }
    if let Ok(tip) = async { network.chain(None)?.tip().await }.await {
        picture.height = tip.height;
        picture.conditions.sats_per_vbyte = tip.feerate;
    }
    let spec = network.spec();
    for node in &mut picture.nodes {
        if let Some(place) = spec.places.get(&node.name) {
            node.place = Point { x: place.x.into(), y: place.y.into() };
            node.is_placed = true;
        }
    }
    for payment in &mut picture.payments {
        payment.fill_in_route(&picture.channels);
        if payment.waits_at.is_none() && is_held_by_daemon(&network, payment).await {
            payment.waits_at = Some(payment.to.clone());
        }
    }
    Ok(picture)
}

/// Whether a payment is pending, and its payee is a daemon that says that it holds it.
async fn is_held_by_daemon(network: &NetworkHandle, payment: &Payment) -> bool {
    let Some(hash) = &payment.payment_hash else { return false };
    if !network.spec().daemons().any(|daemon| daemon.name == payment.to) {
        return false;
    }
    let state = async { network.node(&payment.to)?.hold_state(hash).await };
    matches!(state.await, Ok(Some(InvoiceState::Held)))
}

/// What the spec and the engine know.
fn of_engine(txn: &NetworkTxn) -> Picture {
    let State { spec, engine, .. } = &txn.state;
    let nodes = spec.nodes.iter().map(|node| node_of(txn, node));
    let sightings = engine.node_names().flat_map(|name| {
        let channels = engine.channel_balances(name).unwrap_or_default();
        channels.into_iter().map(move |channel| seen_from(name, channel_of(channel)))
    });
    let refusals = txn.network.refusals.lock();
    let mut picture = Picture {
        network_id: txn.network.id,
        name: spec.name.clone(),
        description: spec.description.clone(),
        status: spec.status.to_string(),
        height: engine.chain_info().height,
        nodes: nodes.collect(),
        channels: Vec::new(),
        payments: Payment::latest(engine),
        refused_payments: refusals.latest().map(|it| Payment::refused(engine, it)).collect(),
        conditions: conditions_of(txn),
    };
    picture.add_channels(sightings);
    picture
}

fn node_of(txn: &NetworkTxn, node: &NodeSpec) -> Node {
    // Only a built-in Lightning node has any.
    let faults = txn.state.engine.payment_faults(&node.name).unwrap_or_default();
    Node {
        name: node.name.clone(),
        kind: node.kind().to_string(),
        implementation: node.implementation.to_string(),
        status: node.status.to_string(),
        pubkey: txn.state.pubkey_of(node),
        record: Some(NodeView::new(txn.network.id, &txn.network.folder, &txn.state.spec, node)),
        fault: faults.armed.map(|(kind, count)| Fault { kind, count }),
        stalled: Some(faults.stalled.len()).filter(|payments| *payments > 0),
        ..Node::default()
    }
}

fn conditions_of(txn: &NetworkTxn) -> Conditions {
    let State { spec, engine, .. } = &txn.state;
    let name = |id: u32| Some(spec.with_key((Kind::Lightning, id))?.name.clone());
    let between_daemons =
        spec.cut_links.iter().filter_map(|[one, other]| Some([name(*one)?, name(*other)?]));
    let mut cut_links: Vec<_> = engine.cut_links().into_iter().chain(between_daemons).collect();
    cut_links.iter_mut().for_each(|ends| ends.sort());
    cut_links.sort();
    Conditions {
        time: engine.now(),
        sats_per_vbyte: engine.chain_info().feerate,
        cut_links,
        auto_mine_mode: spec.auto_mine_seconds,
        traffic_per_minute: spec.traffic.as_ref().map(|traffic| traffic.per_minute.get()),
        blocked_ports: Some(txn.network.servers.blocked()).filter(|ports| !ports.is_empty()),
        launcher: spec.launcher,
    }
}

impl Picture {
    /// Takes channels as single nodes see them, with that node as the first end and its peer
    /// by key. Two sightings of one channel become one, and a peer that is no node of
    /// the network is added as an outsider.
    fn add_channels(&mut self, sightings: impl IntoIterator<Item = Channel>) {
        let points = self.channels.iter().map(|channel| channel.point.clone());
        let mut known: HashMap<_, _> = points.zip(0..).collect();
        let keyed = self.nodes.iter().filter_map(|it| Some((it.pubkey.as_ref()?, &it.name)));
        let names_by_key: HashMap<_, _> = keyed.collect();
        for mut sighting in sightings {
            let peer = &mut sighting.ends[1].node;
            if let Some(name) = names_by_key.get(peer) {
                peer.clone_from(name);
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
            if sighting.wait.length() > channel.wait.length() {
                channel.wait = sighting.wait;
            }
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

impl Wait {
    /// A key that sorts waits from none, through those of unknown length, to the longest.
    fn length(&self) -> impl Ord + use<> {
        (self.blocks_left, self.waiting_node.is_some())
    }
}

fn seen_from(name: &str, channel: node::Channel) -> Channel {
    let is_waiting = channel.waiting_for.is_some() || channel.blocks_left.is_some();
    Channel {
        point: channel.point,
        ends: [
            End { node: name.to_owned(), sats: channel.local },
            End { node: channel.peer, sats: channel.remote },
        ],
        capacity: channel.capacity,
        pending: channel.pending_sats,
        state: match channel.status {
            ChannelStatus::Open if channel.is_active => ChannelState::Active,
            ChannelStatus::Open | ChannelStatus::Error => ChannelState::Inactive,
            ChannelStatus::Opening => ChannelState::Opening,
            ChannelStatus::Closing | ChannelStatus::WaitingToClose => ChannelState::Closing,
            ChannelStatus::ForceClosing => ChannelState::ForceClosing,
        },
        is_private: channel.is_private,
        wait: Wait {
            waiting_node: is_waiting.then(|| name.to_owned()),
            waiting_for: channel.waiting_for,
            blocks_left: channel.blocks_left,
        },
        assets: channel.assets.filter(|assets| !assets.is_empty()),
    }
}
