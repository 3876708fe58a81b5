//! Generated networks.

use hawser_regtest::SMALLEST_CHANNEL_SATS;
use schemars::JsonSchema;
use serde::Deserialize;

use super::file::{Channel, Member};
use crate::seeded::Seeded;
use hawser_nodes::spec::{Implementation, lightning_name};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Shape {
    /// How the nodes are joined. In a star, alice is the hub.
    kind: Kind,
    /// How many nodes.
    #[schemars(range(min = 2, max = 24_999))]
    nodes: u32,
    /// Of every node. Default: ldk.
    implementation: Option<Implementation>,
    /// Of each channel, in satoshis. Default: 1,000,000.
    #[schemars(range(min = 5_000))]
    capacity: Option<u64>,
    /// How much of that the far end starts with. Default: half.
    push: Option<u64>,
    /// For scale-free: the same seed gives the same network.
    seed: Option<u64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Line,
    Ring,
    Star,
    ScaleFree,
}

impl Shape {
    pub(super) fn members(&self) -> impl Iterator<Item = Member> {
        let implementation = self.implementation;
        (0..self.nodes as usize).map(move |id| Member {
            name: lightning_name(id),
            implementation,
            ..Member::default()
        })
    }

    pub(super) fn channels(&self) -> impl Iterator<Item = Channel> {
        let (count, capacity) = (self.nodes as usize, self.capacity.unwrap_or(1_000_000));
        let pairs: Vec<_> = match self.kind {
            Kind::Line => (1..count).map(|node| (node - 1, node)).collect(),
            Kind::Ring => (0..count).map(|node| (node, (node + 1) % count)).collect(),
            Kind::Star => (1..count).map(|node| (node, 0)).collect(),
            Kind::ScaleFree => scale_free(count, Seeded(self.seed.unwrap_or(0))),
        };
        // The opener must keep its reserve and the cost of closing.
        let push =
            self.push.or(Some((capacity / 2).min(capacity.saturating_sub(SMALLEST_CHANNEL_SATS))));
        pairs.into_iter().map(move |(from, to)| Channel {
            from: lightning_name(from),
            to: lightning_name(to),
            capacity,
            push,
            ..Channel::default()
        })
    }
}

/// Barabási and Albert's model: each new node joins two others, chosen by how many channels they
/// already have.
fn scale_free(count: usize, mut random: Seeded) -> Vec<(usize, usize)> {
    let mut pairs = vec![(1, 0)];
    for node in 2..count {
        let mut pick = || <[usize; 2]>::from(pairs[random.index(pairs.len())])[random.index(2)];
        let first = pick();
        let second = std::iter::repeat_with(pick).find(|other| *other != first).unwrap_or(first);
        pairs.extend([(node, first), (node, second)]);
    }
    pairs
}
