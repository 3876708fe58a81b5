//! Asking the daemons for their channels, which nobody else knows in full.

use std::collections::HashMap;

use futures_util::future::join_all;
use hawser_core::ToolError;
use hawser_nodes::node::{Channel, ChannelStatus};
use hawser_nodes::spec::NodeSpec;
use hawser_regtest::OutsideChannel;

use super::members;
use crate::executor::NetworkHandle;

/// What the running Lightning daemons said of their channels at one moment.
#[derive(Default)]
pub(crate) struct Survey {
    /// Each daemon with its channels, or `None` if it did not answer.
    pub(crate) daemons: Vec<(NodeSpec, Option<Vec<Channel>>)>,
}

impl Survey {
    /// Asks each daemon, and tells the engine, so that it plans routes and explains failures by
    /// the daemons' true balances as it does by its own nodes'.
    pub(crate) async fn take(network: &NetworkHandle) -> Result<Self, ToolError> {
        let spec = network.spec();
        let nodes: Vec<_> = members::running_daemons(&spec).cloned().collect();
        if nodes.is_empty() {
            return Ok(Self::default());
        }
        let asking: Vec<_> = nodes.iter().map(|node| channels_of(network, node)).collect();
        let answers = join_all(asking).await;
        let survey = Self { daemons: nodes.into_iter().zip(answers).collect() };
        let known = survey.daemons.iter().filter_map(|(node, channels)| {
            let channels: Vec<_> = channels.as_ref()?.iter().map(outside_channel).collect();
            Some((node.pubkey()?.to_owned(), channels))
        });
        let known: Vec<_> = known.collect();
        let told = network.engine(move |engine| {
            known.into_iter().try_for_each(|(key, it)| engine.set_outside_channels(&key, it))
        });
        told.await?;
        Ok(survey)
    }

    /// Every channel of every daemon. One between two daemons comes twice.
    pub(crate) fn channels(&self) -> impl Iterator<Item = &Channel> {
        self.daemons.iter().flat_map(|(_, channels)| channels.iter().flatten())
    }

    /// The channel points of the daemons' channels, by short id.
    pub(super) fn points(&self) -> HashMap<u64, String> {
        self.channels().filter_map(|it| Some((it.short_id?, it.point.clone()))).collect()
    }

    /// What is locked in payments on the daemons' channels.
    pub(super) fn pending_sats(&self) -> u64 {
        self.channels().map(|channel| channel.pending_sats).sum()
    }
}

async fn channels_of(network: &NetworkHandle, node: &NodeSpec) -> Option<Vec<Channel>> {
    network.driver(node).ok()?.channels().await.ok()
}

fn outside_channel(channel: &Channel) -> OutsideChannel {
    OutsideChannel {
        point: channel.point.clone(),
        short_id: channel.short_id,
        peer_pubkey: channel.peer.clone(),
        capacity_sats: channel.capacity,
        balance_msat: channel.local.saturating_mul(1000),
        spendable_msat: channel.spendable.unwrap_or(channel.local).saturating_mul(1000),
        is_active: channel.is_active && channel.status == ChannelStatus::Open,
        is_private: channel.is_private,
    }
}
