//! Why there is no route: finds the path with the fewest obstacles, and names the first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use bitcoin::secp256k1::PublicKey;

use super::bottleneck;
use super::routing::{LONGEST_LOCK_BLOCKS, LONGEST_ROUTE, RouteQuery};
use super::topology::{Availability, Direction};
use crate::{Network, PaymentFailure, Shortfall};

/// What LDK's router keeps free of the longest lock, for its padding.
const LOCK_ALLOWANCE_BLOCKS: u32 = 80;
/// The numbers that payer and payee have among the ends of [`Edge`]s.
const PAYER: usize = 0;
const PAYEE: usize = 1;

/// What stops any amount from passing through one direction of a channel.
#[derive(Clone, Copy)]
pub(super) enum Blockage {
    SenderStopped,
    ReceiverStopped,
    Opening,
    Inactive,
    /// A transaction spends its funding, though its ends may not have seen that.
    Closing,
    /// It has as many HTLCs as its receiver takes.
    Full,
    Private,
    UnknownPolicy,
    Excluded,
}

/// A direction whose ends are numbered, for the graph searches.
pub(super) struct Edge<'a> {
    from: usize,
    to: usize,
    pub(super) direction: &'a Direction,
    pub(super) blockage: Option<Blockage>,
}

impl Network {
    pub(super) fn blockage(&self, query: &RouteQuery, direction: &Direction) -> Option<Blockage> {
        match direction.availability {
            _ if self.is_stopped(&direction.from) => Some(Blockage::SenderStopped),
            _ if self.is_stopped(&direction.to) => Some(Blockage::ReceiverStopped),
            _ if query.excludes(direction.from, direction.to, direction.short_id) => {
                Some(Blockage::Excluded)
            }
            Availability::Opening => Some(Blockage::Opening),
            Availability::Inactive => Some(Blockage::Inactive),
            _ if direction.point.is_some_and(|point| self.chain.spender(&point).is_some()) => {
                Some(Blockage::Closing)
            }
            _ if self.is_full(direction) => Some(Blockage::Full),
            _ if direction.is_hidden => Some(Blockage::Private),
            // An outside payer has gossip of its own.
            _ if direction.policy.is_none() && self.is_own(&query.payer) => {
                Some(Blockage::UnknownPolicy)
            }
            Availability::Active => None,
        }
    }

    fn is_full(&self, direction: &Direction) -> bool {
        let Some(point) = direction.point.filter(|_| direction.pending_htlcs > 0) else {
            return false;
        };
        let record = |key| self.node_with_key(key)?.1.channel_records.get(&point);
        let receivers =
            record(&direction.to).map(|it| it.own).or_else(|| record(&direction.from)?.peer);
        direction.pending_htlcs >= receivers.unwrap_or_default().most_htlcs.into()
    }

    /// Why LDK's router found no route over `directions`.
    pub(super) fn explain_no_route(
        &self,
        query: &RouteQuery,
        directions: &[Direction],
    ) -> PaymentFailure {
        let obstacle = self.find_obstacle(query, directions);
        obstacle.or_else(|| self.find_high_minimum(query, directions)).unwrap_or_else(|| {
            let limit = match query.most_parts {
                1 => "one part, as the payee or the payer requires".to_owned(),
                most => format!("at most {most} parts that each pay their fees"),
            };
            PaymentFailure::NoRoute(format!(
                "the channels from {} to {} hold the amount, but not in {limit}",
                self.name_of(&query.payer),
                self.name_of(&query.payee)
            ))
        })
    }

    /// What keeps the amount from passing over `directions`, however it is split.
    pub(super) fn find_obstacle(
        &self,
        query: &RouteQuery,
        directions: &[Direction],
    ) -> Option<PaymentFailure> {
        if query.payer == query.payee {
            return None;
        }
        let edges = self.edges_to_blame(query, directions);
        let Some(path) = likeliest_path(&edges, query.amount_msat) else {
            return Some(PaymentFailure::NoRoute(self.describe_disconnection(query)));
        };
        let blocked =
            path.iter().find_map(|it| Some(self.describe_blockage(it.blockage?, it.direction)));
        match blocked.or_else(|| self.describe_excess_length(query, &path)) {
            Some(cause) => Some(PaymentFailure::NoRoute(cause)),
            None => self.find_shortfall(query, &edges, &path),
        }
    }

    /// The failure for a path that has the funds, but takes no payment this small.
    fn find_high_minimum(
        &self,
        query: &RouteQuery,
        directions: &[Direction],
    ) -> Option<PaymentFailure> {
        let mut edges = self.edges(query, directions);
        edges.retain(|edge| edge.blockage.is_none());
        let path = likeliest_path(&edges, query.amount_msat)?;
        let edge = path.iter().find(|edge| edge.direction.minimum_msat > query.amount_msat)?;
        Some(PaymentFailure::NoRoute(self.describe_minimum(edge.direction)))
    }

    pub(super) fn describe_minimum(&self, direction: &Direction) -> String {
        let channel = self.name_channel(direction);
        format!("{channel} takes no payment under {} msat", direction.minimum_msat)
    }

    /// The failure for channels that together can send less than `needed_msat`.
    pub(super) fn explain_shortfall(
        &self,
        mut directions: Vec<&Direction>,
        needed_msat: u64,
    ) -> PaymentFailure {
        directions.sort_by_key(|direction| Reverse(direction.spendable_msat));
        let needed_sats = needed_msat.div_ceil(1000);
        let mut channels = Vec::new();
        for direction in directions {
            let spendable_sats = direction.spendable_msat / 1000;
            let Some(balance_msat) = direction.balance_msat else {
                return PaymentFailure::NoRoute(format!(
                    "{needed_sats} sats must pass, but {} carries at most {spendable_sats}",
                    self.name_channel(direction)
                ));
            };
            channels.push(Shortfall {
                from: self.name_of(&direction.from),
                to: self.name_of(&direction.to),
                point: direction.point.map(|point| point.to_string()).unwrap_or_default(),
                spendable_sats,
                balance_sats: balance_msat / 1000,
            });
        }
        PaymentFailure::NotEnoughOutbound { needed_sats, channels }
    }

    pub(super) fn describe_stopped(&self, node: &PublicKey) -> String {
        format!("{} is stopped, and the way leads through it", self.name_of(node))
    }

    pub(super) fn describe_unknown_policy(&self, direction: &Direction) -> String {
        format!("gossip has not brought the fees of {} yet", self.name_channel(direction))
    }

    fn edges<'a>(&self, query: &RouteQuery, directions: &'a [Direction]) -> Vec<Edge<'a>> {
        let mut numbers = HashMap::from([(query.payer, PAYER), (query.payee, PAYEE)]);
        let mut number = |key| {
            let next = numbers.len();
            *numbers.entry(key).or_insert(next)
        };
        let edge = |direction: &'a Direction| Edge {
            from: number(direction.from),
            to: number(direction.to),
            direction,
            blockage: self.blockage(query, direction),
        };
        directions.iter().map(edge).collect()
    }

    /// All edges, but without the blocked ones where the others hold enough.
    pub(super) fn edges_to_blame<'a>(
        &self,
        query: &RouteQuery,
        directions: &'a [Direction],
    ) -> Vec<Edge<'a>> {
        let mut edges = self.edges(query, directions);
        if near_side(&edges, query.amount_msat).is_none() {
            edges.retain(|edge| edge.blockage.is_none());
        }
        edges
    }

    /// The narrowest place between payer and payee, if too little can pass there.
    fn find_shortfall(
        &self,
        query: &RouteQuery,
        edges: &[Edge<'_>],
        path: &[&Edge<'_>],
    ) -> Option<PaymentFailure> {
        let mut loads = vec![query.amount_msat; path.len()];
        for index in (1..path.len()).rev() {
            let fee_msat = path[index].direction.fee_msat(loads[index]);
            loads[index - 1] = loads[index].saturating_add(fee_msat);
        }
        // Fees alone can be what is too much, and the first hop carries them all.
        [query.amount_msat, *loads.first()?].into_iter().find_map(|wanted_msat| {
            let near = near_side(edges, wanted_msat)?;
            let crosses = |edge: &Edge<'_>| near.contains(&edge.from) && !near.contains(&edge.to);
            let (on_path, load_msat) = path.iter().zip(&loads).find(|(edge, _)| crosses(edge))?;
            // An empty channel off the path may lead nowhere.
            let matters = |edge: &Edge<'_>| {
                edge.direction.spendable_msat > 0
                    || (edge.from == on_path.from && edge.to == on_path.to)
            };
            let cut = edges.iter().filter(|it| it.blockage.is_none() && crosses(it) && matters(it));
            let cut: Vec<_> = cut.map(|edge| edge.direction).collect();
            let room_msat = cut.iter().map(|it| it.spendable_msat).fold(0, u64::saturating_add);
            (room_msat < *load_msat).then(|| self.explain_shortfall(cut, *load_msat))
        })
    }

    pub(super) fn describe_blockage(&self, blockage: Blockage, direction: &Direction) -> String {
        let state = match blockage {
            Blockage::SenderStopped => return self.describe_stopped(&direction.from),
            Blockage::ReceiverStopped => return self.describe_stopped(&direction.to),
            Blockage::UnknownPolicy => return self.describe_unknown_policy(direction),
            Blockage::Excluded => "was ruled out",
            Blockage::Opening => "is not open yet",
            Blockage::Inactive => "is not active, as their link is down",
            Blockage::Closing => "is closing: a transaction spends its funding",
            Blockage::Full => &format!(
                "has {} payments pending, which is as many as it takes",
                direction.pending_htlcs
            ),
            Blockage::Private => "is private, and no invoice names it",
        };
        format!("{} {state}", self.name_channel(direction))
    }

    fn describe_disconnection(&self, query: &RouteQuery) -> String {
        // Of an unnamed node, not every channel is known.
        let is_alone = |key: &PublicKey| {
            self.known_name(key).is_some() && self.directions(query, key, None).is_empty()
        };
        match [query.payer, query.payee].into_iter().find(is_alone) {
            Some(key) => {
                format!("{} has no channel to another node of the network", self.name_of(&key))
            }
            None => format!(
                "no channels connect {} and {}",
                self.name_of(&query.payer),
                self.name_of(&query.payee)
            ),
        }
    }

    /// Says so if the path has too many hops, or locks the payment for too many blocks.
    fn describe_excess_length(&self, query: &RouteQuery, path: &[&Edge<'_>]) -> Option<String> {
        let payer = self.name_of(&query.payer);
        let payee = self.name_of(&query.payee);
        if path.len() > LONGEST_ROUTE {
            return Some(format!(
                "{payee} is {} hops from {payer}, and a payment takes at most {LONGEST_ROUTE}",
                path.len()
            ));
        }
        let deltas = path.iter().skip(1).map(|edge| edge.direction.cltv_delta());
        let lock = deltas.fold(query.final_lock_blocks, u32::saturating_add);
        let room = LONGEST_LOCK_BLOCKS - LOCK_ALLOWANCE_BLOCKS;
        (lock > room).then(|| {
            format!(
                "the CLTV deltas from {payer} to {payee} add up to {lock} blocks, and a route has \
                 room for {room}"
            )
        })
    }

    fn name_channel(&self, direction: &Direction) -> String {
        format!(
            "the channel {}from {} to {}",
            direction.point.map(|point| format!("{point} ")).unwrap_or_default(),
            self.name_of(&direction.from),
            self.name_of(&direction.to)
        )
    }
}

/// The payer's side of the narrowest place, if the unblocked edges carry less than `wanted_msat`.
fn near_side(edges: &[Edge<'_>], wanted_msat: u64) -> Option<bottleneck::Nodes> {
    let usable = edges.iter().filter(|edge| edge.blockage.is_none());
    let capacities = usable.map(|edge| (edge.from, edge.to, edge.direction.spendable_msat));
    bottleneck::source_side(capacities, PAYER, PAYEE, wanted_msat)
}

/// Dijkstra's search, by the number of edges that fail, then by length.
pub(super) fn likeliest_path<'e, 'a>(
    edges: &'e [Edge<'a>],
    amount_msat: u64,
) -> Option<Vec<&'e Edge<'a>>> {
    let mut leaving: HashMap<usize, Vec<usize>> = HashMap::new();
    for (index, edge) in edges.iter().enumerate() {
        leaving.entry(edge.from).or_default().push(index);
    }
    let mut reached_by: HashMap<usize, Option<usize>> = HashMap::new();
    let mut frontier = BinaryHeap::from([Reverse(((0, 0), PAYER, None))]);
    while let Some(Reverse(((faults, length), node, via))) = frontier.pop() {
        if reached_by.contains_key(&node) {
            continue;
        }
        reached_by.insert(node, via);
        for &index in leaving.get(&node).into_iter().flatten() {
            let edge = &edges[index];
            let new_faults = usize::from(edge.blockage.is_some())
                + usize::from(edge.direction.spendable_msat < amount_msat);
            frontier.push(Reverse(((faults + new_faults, length + 1), edge.to, Some(index))));
        }
    }
    let mut path = Vec::new();
    let mut node = PAYEE;
    while let Some(index) = *reached_by.get(&node)? {
        path.push(&edges[index]);
        node = edges[index].from;
    }
    path.reverse();
    Some(path)
}
