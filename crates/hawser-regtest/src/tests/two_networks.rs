//! A network with true outside peers: the nodes of a second network, on the same chain.

use super::*;
use crate::{Connection, Opening, Outgoing, OutsideChannel, OutsideNode};

pub(super) const CAPACITY_SATS: u64 = 10_000_000;

pub(super) struct TwoNetworks {
    /// Has alice and carol, and mines the chain.
    pub(super) lab: Network,
    /// Has hub and erin.
    pub(super) outside: Network,
    pub(super) clock: ManualClock,
    /// Each connection's end in `lab`, and its end in `outside`.
    connections: Vec<(Connection, Connection)>,
    pub(super) hang_ups: usize,
}

impl TwoNetworks {
    /// No channels, and no connections.
    pub(super) fn unconnected() -> Self {
        let clock = stopped_clock();
        let lab = network_with(NetworkOptions::default().clock(clock.clone()), &["alice", "carol"]);
        let mut outside = Network::with_options(NetworkOptions::default().clock(clock.clone()));
        outside.chain.follow(&lab.chain);
        outside.add_miner(MINER).unwrap();
        outside.add_node("hub").unwrap();
        outside.add_node("erin").unwrap();
        Self { lab, outside, clock, connections: Vec::new(), hang_ups: 0 }
    }

    /// alice and carol each have a channel with hub, half of it pushed. `lab` has been told
    /// nothing.
    pub(super) fn around_unnamed_hub() -> Self {
        let mut both = Self::unconnected();
        for node in ["alice", "carol"] {
            both.connect(node, "hub");
            both.open_to(node, "hub", ChannelRequest::new(CAPACITY_SATS).push(CAPACITY_SATS / 2));
        }
        both
    }

    pub(super) fn around_hub() -> Self {
        let mut both = Self::around_unnamed_hub();
        both.report();
        both
    }

    pub(super) fn key(&self, outside_node: &str) -> String {
        self.outside.pubkey(outside_node).unwrap()
    }

    pub(super) fn connect(&mut self, node: &str, outside_node: &str) {
        let near = self.lab.attach(node, Some(&self.key(outside_node))).unwrap();
        self.connections.push((near, self.outside.attach(outside_node, None).unwrap()));
        self.exchange();
    }

    pub(super) fn connect_from_outside(&mut self, outside_node: &str, node: &str) {
        let far = self.outside.attach(outside_node, Some(&self.lab.pubkey(node).unwrap())).unwrap();
        self.connections.push((self.lab.attach(node, None).unwrap(), far));
        self.exchange();
    }

    pub(super) fn open_to(
        &mut self,
        node: &str,
        outside_node: &str,
        request: ChannelRequest,
    ) -> String {
        let address = self.lab.new_address(node).unwrap();
        self.lab.send(MINER, &address, 2 * CAPACITY_SATS).unwrap();
        self.mine(1);
        let number = self.lab.propose_channel(node, &self.key(outside_node), request).unwrap();
        self.exchange();
        let Some(Opening::Funded(point)) = self.lab.opening(number).cloned() else {
            panic!("the channel was not funded: {:?}", self.lab.opening(number))
        };
        self.mine(6);
        point
    }

    /// Opens a channel from hub to erin.
    pub(super) fn open_outside(&mut self, request: ChannelRequest) -> String {
        let address = self.outside.new_address("hub").unwrap();
        self.lab.send(MINER, &address, 2 * CAPACITY_SATS).unwrap();
        self.mine(1);
        let point = self.outside.open_channel("hub", "erin", request).unwrap();
        self.mine(6);
        point
    }

    pub(super) fn mine(&mut self, blocks: u32) {
        self.outside.chain.relay_to(&mut self.lab.chain);
        self.lab.mine(MINER, blocks).unwrap();
        self.outside.chain.follow(&self.lab.chain);
        // Mining nothing shows its nodes the new blocks.
        self.outside.mine(MINER, 0).unwrap();
        self.exchange();
    }

    /// Carries bytes both ways until there are none.
    pub(super) fn exchange(&mut self) {
        loop {
            let outward = self.lab.take_outgoing();
            let inward = self.outside.take_outgoing();
            if outward.is_empty() && inward.is_empty() {
                return;
            }
            for (end, outgoing) in outward.into_iter().chain(inward) {
                let ends = self.connections.iter().find(|(near, far)| [*near, *far].contains(&end));
                let (network, other_end) = match *ends.unwrap() {
                    (near, far) if near == end => (&mut self.outside, far),
                    (near, _) => (&mut self.lab, near),
                };
                match outgoing {
                    Outgoing::Bytes(bytes) => network.receive(other_end, &bytes),
                    Outgoing::HangUp => {
                        self.hang_ups += 1;
                        network.detach(other_end);
                    }
                }
            }
        }
    }

    /// Tells `lab` the names of the outside nodes, and the channels of those that run.
    pub(super) fn report(&mut self) {
        let nodes = self.outside.node_names().map(|name| OutsideNode {
            name: name.into(),
            pubkey: self.key(name),
            is_running: self.outside.is_running(name).unwrap(),
        });
        self.lab.set_outside_nodes(nodes.collect()).unwrap();
        for name in self.outside.node_names() {
            let Ok(channels) = self.outside.channels(name) else { continue };
            let channels = channels.into_iter().map(|channel| OutsideChannel {
                point: channel.point,
                short_id: channel.short_id,
                peer_pubkey: channel.peer_pubkey,
                capacity_sats: channel.capacity_sats,
                balance_msat: channel.local_msat,
                spendable_msat: channel.spendable_msat,
                is_active: channel.is_active,
                is_private: channel.is_private,
            });
            self.lab.set_outside_channels(&self.key(name), channels.collect()).unwrap();
        }
    }

    /// Has a node of `lab` pay, and returns the payment once all bytes have been carried.
    pub(super) fn pay(&mut self, from: &str, request: impl Into<PaymentRequest>) -> Payment {
        self.lab.pay(from, request).unwrap();
        self.exchange();
        self.lab.payments().last().unwrap().clone()
    }

    /// Lets minutes pass in `lab`, one at a time, and carries no bytes.
    pub(super) fn wait_minutes(&mut self, minutes: u32) {
        for _ in 0..minutes {
            self.clock.advance(60);
            self.lab.run_timers();
        }
    }
}
