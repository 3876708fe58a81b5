//! Reads the picture off a network.

use std::collections::{HashMap, HashSet};

use hawser_core::ToolError;
use hawser_nodes::node::{self, ChannelStatus};
use hawser_regtest as engine;

use super::{Channel, ChannelState, End, Node, Payment, Picture};
use crate::executor::{NetworkHandle, channel_of};
use crate::network::view::NodeView;
use crate::network::{NetworkTxn, State};
use crate::operations::survey::Survey;

const LATEST_PAYMENTS: usize = 30;

/// The network as it stands, running or not. Its nodes have no places yet. A channel between two
/// stopped daemons is known to nobody, and so is not drawn.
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
    }
    picture.fill_in_routes();
    Ok(picture)
}

/// What the spec and the engine know.
fn of_engine(txn: &NetworkTxn) -> Picture {
    let State { spec, engine, .. } = &txn.state;
    let nodes = spec.nodes.iter().map(|node| Node {
        name: node.name.clone(),
        kind: node.kind().to_string(),
        implementation: node.implementation.to_string(),
        status: node.status.to_string(),
        pubkey: txn.state.pubkey_of(node),
        record: Some(NodeView::new(txn.network.id, &txn.network.folder, spec, node)),
        ..Node::default()
    });
    let sightings = engine.node_names().flat_map(|name| {
        let channels = engine.last_known_channels(name).unwrap_or_default();
        channels.into_iter().map(move |channel| seen_from(name, channel_of(channel)))
    });
    let payments = engine.payments().iter().enumerate().rev().take(LATEST_PAYMENTS);
    let mut picture = Picture {
        network_id: txn.network.id,
        name: spec.name.clone(),
        description: spec.description.clone(),
        status: spec.status.to_string(),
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

    /// Finds the channels of the routes of which a daemon has named only the nodes.
    fn fill_in_routes(&mut self) {
        for payment in &mut self.payments {
            for (points, stops) in payment.route.iter_mut().zip(&payment.stops) {
                let senders = std::iter::once(&payment.from).chain(stops);
                for (point, hop) in points.iter_mut().zip(senders.zip(stops)) {
                    let joins = |channel: &&Channel| {
                        let [one, other] = channel.ends.each_ref().map(|end| &end.node);
                        hop == (one, other) || hop == (other, one)
                    };
                    if point.is_empty()
                        && let Some(channel) = self.channels.iter().find(joins)
                    {
                        point.clone_from(&channel.point);
                    }
                }
            }
        }
    }
}

fn seen_from(name: &str, channel: node::Channel) -> Channel {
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
    }
}

fn payment(number: usize, payment: &engine::Payment) -> Payment {
    let points = |part: &Vec<engine::Hop>| part.iter().map(|hop| hop.point.clone()).collect();
    let nodes = |part: &Vec<engine::Hop>| part.iter().map(|hop| hop.node.clone()).collect();
    Payment {
        number,
        status: match payment.status {
            engine::PaymentStatus::Succeeded => "succeeded",
            engine::PaymentStatus::Failed => "failed",
            _ => "pending",
        }
        .into(),
        from: payment.payer.clone(),
        to: payment.payee.clone(),
        amount_msat: payment.amount_msat,
        fee_msat: payment.fee_msat,
        sent_at: payment.sent_at,
        route: payment.parts.iter().map(points).collect(),
        stops: payment.parts.iter().map(nodes).collect(),
    }
}
