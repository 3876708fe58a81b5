//! Adds to a picture what only the daemons know.

use futures_util::future::join_all;
use hawser_core::ToolError;

use super::{Channel, ChannelState, End, Picture};
use crate::daemons::Fleet;
use hawser_nodes::node;
use hawser_nodes::node::ChannelStatus;
use hawser_nodes::spec::NodeSpec;

impl Picture {
    /// A channel between two stopped daemons is known to nobody, and so is not drawn.
    pub(crate) async fn ask_daemons(&mut self, fleet: &Fleet) {
        let daemons: Vec<_> = fleet.running_lightning().filter(|node| node.is_daemon()).collect();
        let asking: Vec<_> = daemons.iter().map(|node| channels_of(fleet, node)).collect();
        for (NodeSpec { name, .. }, answer) in daemons.into_iter().zip(join_all(asking).await) {
            match answer {
                Ok(channels) => {
                    self.add_channels(channels.into_iter().map(|it| seen_from(name, it)))
                }
                Err(_) => (self.nodes.iter_mut().filter(|node| node.name == *name))
                    .for_each(|node| node.status = "Unreachable".into()),
            }
        }
        if let Ok(tip) = async { fleet.chain(None)?.tip().await }.await {
            self.height = tip.height;
        }
        self.fill_in_routes();
    }

    /// Daemons name the nodes of a route, but not its channels.
    fn fill_in_routes(&mut self) {
        for payment in &mut self.payments {
            for (points, stops) in payment.route.iter_mut().zip(&payment.stops) {
                let senders = std::iter::once(&payment.from).chain(stops);
                for (point, hop) in points.iter_mut().zip(senders.zip(stops)) {
                    let joins = |channel: &&Channel| {
                        let [one, other] = channel.ends.each_ref().map(|end| &end.node);
                        hop == (one, other) || hop == (other, one)
                    };
                    if let Some(channel) =
                        self.channels.iter().find(joins).filter(|_| point.is_empty())
                    {
                        point.clone_from(&channel.point);
                    }
                }
            }
        }
    }
}

async fn channels_of(fleet: &Fleet, node: &NodeSpec) -> Result<Vec<node::Channel>, ToolError> {
    fleet.driver(node)?.channels().await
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
