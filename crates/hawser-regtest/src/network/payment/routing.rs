//! Choosing a route before anything is sent.
//!
//! A real payer learns balances by failing. Here they are known, so a payment that can be made is
//! made at the first try, and one that cannot be leaves no trace. Only the balances of outside
//! nodes that nobody reports on are taken on trust.

use std::collections::{HashMap, HashSet};

use bitcoin::OutPoint;
use bitcoin::constants::ChainHash;
use bitcoin::secp256k1::PublicKey;
use lightning::ln::channelmanager::MIN_FINAL_CLTV_EXPIRY_DELTA;
use lightning::ln::msgs::UnsignedChannelUpdate;
use lightning::routing::gossip::NodeId;
use lightning::routing::router::{
    Path, Payee, PaymentParameters, Route, RouteHop, RouteParameters, find_route,
};

use lightning::types::features::{ChannelFeatures, NodeFeatures};
use lightning_invoice::{RouteHint, RouteHintHop};

use super::checks::no_route;
use super::diagnosis::Blockage;
use super::request::ChosenPath;
use super::scoring::Scorer;
use super::topology::{Availability, Direction};
use crate::gossip::{DISABLED_FLAG, Graph, empty_graph};
use crate::{Error, Network, clock};

/// The most hops that an onion holds.
pub(super) const LONGEST_ROUTE: usize = 19;
/// The longest time lock of a route, which is just inside what a forwarding node accepts. LDK's
/// default would stop a route at 13 hops.
pub(super) const LONGEST_LOCK_BLOCKS: u32 = 2_000;
const MOST_PARTS: u8 = 16;
/// From this many channels on, listing every balance costs more than searching again.
const LARGE_GRAPH_CHANNELS: usize = 5_000;
/// How many routes are tried on paper in such a graph.
const MOST_SEARCHES: usize = 20;

/// What a route is sought for.
#[derive(Clone)]
pub(super) struct RouteQuery {
    pub(super) payer: PublicKey,
    pub(super) payee: PublicKey,
    pub(super) amount_msat: u64,
    pub(super) hints: Vec<RouteHint>,
    /// Whether the payer knows all of the payee's private channels, even without hints.
    pub(super) knows_payee_channels: bool,
    /// For how many blocks the payee wants the payment locked.
    pub(super) final_lock_blocks: u32,
    pub(super) most_parts: u8,
    pub(super) most_lock_blocks: u32,
    pub(super) fee_limit_msat: Option<u64>,
    pub(super) exclusions: Exclusions,
    /// The channels that have been found to lack funds, by their short ids.
    pub(super) failed_channels: Vec<u64>,
    /// Whether a route is chosen by its odds of having the funds, and not by its fees alone.
    pub(super) weighs_odds: bool,
}

/// What the caller has ruled out for a route.
#[derive(Clone, Default)]
pub(super) struct Exclusions {
    /// Unless it is empty, all but these are ruled out as the first channel.
    pub(super) first_channels: Vec<u64>,
    /// All but this one are ruled out as the node before the payee.
    pub(super) last_node: Option<PublicKey>,
    pub(super) nodes: HashSet<PublicKey>,
    pub(super) pairs: HashSet<(PublicKey, PublicKey)>,
}

impl RouteQuery {
    pub(super) fn new(payer: PublicKey, payee: PublicKey, amount_msat: u64) -> Self {
        Self {
            payer,
            payee,
            amount_msat,
            hints: Vec::new(),
            knows_payee_channels: false,
            final_lock_blocks: MIN_FINAL_CLTV_EXPIRY_DELTA.into(),
            most_parts: MOST_PARTS,
            most_lock_blocks: LONGEST_LOCK_BLOCKS,
            fee_limit_msat: None,
            exclusions: Exclusions::default(),
            failed_channels: Vec::new(),
            weighs_odds: false,
        }
    }

    /// Whether the caller has ruled out this channel, in this direction.
    pub(super) fn excludes(&self, from: PublicKey, to: PublicKey, short_id: Option<u64>) -> bool {
        let Exclusions { first_channels, last_node, nodes, pairs } = &self.exclusions;
        let may_be_first =
            first_channels.is_empty() || short_id.is_some_and(|id| first_channels.contains(&id));
        (from == self.payer && !may_be_first)
            || (to == self.payee && last_node.is_some_and(|node| node != from))
            || (from != self.payer && nodes.contains(&from))
            || pairs.contains(&(from, to))
    }

    /// The query as LDK takes it, without its hints.
    pub(super) fn parameters(&self) -> RouteParameters {
        let can_split = self.most_parts > 1;
        RouteParameters {
            payment_params: PaymentParameters::for_keysend(
                self.payee,
                self.final_lock_blocks,
                can_split,
            )
            .with_max_total_cltv_expiry_delta(self.most_lock_blocks)
            .with_max_path_count(self.most_parts)
            .with_max_channel_saturation_power_of_half(0),
            final_value_msat: self.amount_msat,
            max_total_routing_fee_msat: self.fee_limit_msat,
        }
    }

    /// Each hop of each hint, with the node that it reaches.
    pub(super) fn hinted_hops(&self) -> impl Iterator<Item = (&RouteHintHop, PublicKey)> {
        self.hints.iter().flat_map(|RouteHint(hops)| {
            let receivers = hops.iter().skip(1).map(|hop| hop.src_node_id).chain([self.payee]);
            hops.iter().zip(receivers)
        })
    }
}

/// One hop of a path, with the node that sends it and the amount that it carries.
pub(super) struct Leg<'a> {
    pub(super) sender: PublicKey,
    pub(super) hop: &'a RouteHop,
    pub(super) amount_msat: u64,
}

pub(super) fn legs(payer: PublicKey, path: &Path) -> impl Iterator<Item = Leg<'_>> {
    let mut sender = payer;
    let mut amount_msat = path.final_value_msat() + path.fee_msat();
    path.hops.iter().map(move |hop| {
        let leg = Leg { sender, hop, amount_msat };
        sender = hop.pubkey;
        amount_msat = amount_msat.saturating_sub(hop.fee_msat);
        leg
    })
}

/// The legs of all the paths of a route.
pub(super) fn route_legs(payer: PublicKey, route: &Route) -> impl Iterator<Item = Leg<'_>> {
    route.paths.iter().flat_map(move |path| legs(payer, path))
}

/// For how many blocks the first channel of a path locks the payment.
pub(super) fn total_lock_blocks(path: &Path) -> u32 {
    path.hops.iter().map(|hop| hop.cltv_expiry_delta).fold(0, u32::saturating_add)
}

/// Takes as much of LDK's padding off a path's time lock as the query's limit requires.
fn fit_lock(path: &mut Path, query: &RouteQuery) -> Result<(), Error> {
    // The limit counts from the present height, and LDK from the next.
    let lock = total_lock_blocks(path).saturating_add(1);
    let limit = query.most_lock_blocks;
    let Some(last) = path.hops.last_mut() else { return Ok(()) };
    let padding = last.cltv_expiry_delta.saturating_sub(query.final_lock_blocks);
    if lock - padding > limit {
        let least = lock - padding;
        return Err(no_route(format!(
            "its time lock would be {least} blocks, and the limit is {limit}"
        )));
    }
    last.cltv_expiry_delta -= lock.saturating_sub(limit);
    Ok(())
}

impl Network {
    /// The route that the caller has chosen, or else the cheapest.
    pub(super) fn plan_route(
        &self,
        query: &RouteQuery,
        path: Option<&ChosenPath>,
    ) -> Result<Route, Error> {
        let mut route = match path {
            Some(ChosenPath::Via(nodes)) => self.route_through(query, nodes)?,
            Some(ChosenPath::Exact(steps)) => self.exact_route(query, steps)?,
            None if query.payer == query.payee => self.circular_route(query)?,
            None if query.fee_limit_msat.is_none()
                && query.most_lock_blocks == LONGEST_LOCK_BLOCKS =>
            {
                self.cheapest_route(query)?
            }
            // A search without the caller's limits shows whether they are what is in the way.
            None => self.cheapest_route(query).or_else(|_| {
                let most_lock_blocks = LONGEST_LOCK_BLOCKS;
                self.cheapest_route(&RouteQuery {
                    fee_limit_msat: None,
                    most_lock_blocks,
                    ..query.clone()
                })
            })?,
        };
        let fee_msat = route.get_total_fees();
        if let Some(limit) = query.fee_limit_msat.filter(|limit| fee_msat > *limit) {
            return Err(no_route(format!(
                "its fee would be {fee_msat} msat, and the limit is {limit}"
            )));
        }
        if path.is_none() && query.most_lock_blocks < LONGEST_LOCK_BLOCKS {
            route.paths.iter_mut().try_for_each(|path| fit_lock(path, query))?;
        }
        Ok(route)
    }

    /// The height from which a payer counts the time locks of a payment that it sends now.
    pub(super) fn lock_start(&self, payer: &PublicKey) -> u32 {
        self.node_with_key(payer).map_or(self.chain.height(), |(_, node)| node.height()) + 1
    }

    /// The cheapest route by gossip if it has the funds, else the cheapest that does. The first
    /// search is much the quicker, as it needs no list of every channel's balance.
    fn cheapest_route(&self, query: &RouteQuery) -> Result<Route, Error> {
        if let Some(route) = self.funded_route_by_gossip(query) {
            return Ok(route);
        }
        let directions = self.reachable_directions(query);
        let balances = empty_graph();
        for direction in directions.iter().filter(|it| self.blockage(query, it).is_none()) {
            add_direction(&balances, direction);
        }
        let route = self.search(query, &balances, &[]);
        route.ok_or_else(|| self.explain_no_route(query, &directions).into())
    }

    /// The cheapest route by gossip, if it has the funds. In a large graph a few more are tried,
    /// each without the channels that fell short.
    fn funded_route_by_gossip(&self, query: &RouteQuery) -> Option<Route> {
        let channels = self.shared.gossip.graph.read_only().channels().len();
        let mut query = query.clone();
        for _ in 0..if channels < LARGE_GRAPH_CHANNELS { 1 } else { MOST_SEARCHES } {
            let route = self.route_by_gossip(&query)?;
            let short = self.short_channels(&query, &route);
            if short.is_empty() {
                return Some(route);
            }
            query.failed_channels.extend(short);
        }
        None
    }

    /// The best route by the payer's own channels, gossip and the hints. Its nodes are read.
    pub(super) fn route_by_gossip(&self, query: &RouteQuery) -> Option<Route> {
        let route = self.search(query, &self.shared.gossip.graph, &query.hints)?;
        self.read_nodes_with(route_legs(query.payer, &route).map(|leg| &leg.hop.pubkey));
        Some(route)
    }

    /// The cheapest route from the payer back to itself, through any of its peers as the last.
    fn circular_route(&self, query: &RouteQuery) -> Result<Route, Error> {
        let back_through = |peer: PublicKey| {
            let mut outward = RouteQuery { payee: peer, most_parts: 1, ..query.clone() };
            outward.exclusions.last_node = None;
            outward.exclusions.pairs.insert((query.payer, peer));
            let long_way = self.cheapest_route(&outward).and_then(|route| {
                let between = route.paths.iter().flat_map(|path| &path.hops).map(|hop| hop.pubkey);
                let nodes: Vec<_> =
                    [query.payer].into_iter().chain(between).chain([query.payer]).collect();
                self.route_along(query, &nodes, None)
            });
            long_way.or_else(|_| self.route_through(query, &[peer.to_string()])).ok()
        };
        let peers: HashSet<_> =
            self.directions(query, &query.payer, None).iter().map(|it| it.to).collect();
        let routes = peers.into_iter().filter_map(|peer| Some((back_through(peer)?, peer)));
        let cheapest = routes.min_by_key(|(route, peer)| (route.get_total_fees(), *peer));
        let payer = self.name_of(&query.payer);
        let found = cheapest.map(|(route, _)| route);
        found.ok_or_else(|| no_route(format!("no channels that can carry it lead back to {payer}")))
    }

    /// The channel point of a leg, unless it is known only by an alias.
    pub(super) fn point_of(&self, query: &RouteQuery, leg: &Leg<'_>) -> Option<OutPoint> {
        let short_id = leg.hop.short_channel_id;
        self.funding_at(short_id)
            .or_else(|| self.direction(query, &leg.sender, &leg.hop.pubkey, short_id)?.point)
    }

    fn search(&self, query: &RouteQuery, graph: &Graph, hints: &[RouteHint]) -> Option<Route> {
        let (_, payer) = self.node_with_key(&query.payer)?;
        let channels = self.channels_of(payer);
        // LDK may call a channel usable whose outside peer has just stopped, or whose close it has
        // not seen yet.
        let first_hops = channels.iter().filter(|channel| {
            let direction = Direction { is_hidden: false, ..Direction::outbound(payer, channel) };
            self.blockage(query, &direction).is_none()
        });
        let first_hops: Vec<_> = first_hops.collect();
        let mut wanted = query.parameters();
        wanted.payment_params.previously_failed_channels.clone_from(&query.failed_channels);
        if let Payee::Clear { route_hints, .. } = &mut wanted.payment_params.payee {
            route_hints.extend_from_slice(hints);
        }
        // The seed of the padding of time locks is fixed, so a payment times out at a known height.
        let seed = [0; 32];
        let scorer = Scorer::new(graph, payer.log(), query.weighs_odds);
        find_route(&payer.id, &wanted, graph, Some(&first_hops), payer.log(), &scorer, &(), &seed)
            .ok()
    }

    pub(super) fn direction(
        &self,
        query: &RouteQuery,
        from: &PublicKey,
        to: &PublicKey,
        short_id: u64,
    ) -> Option<Direction> {
        self.directions(query, from, Some(to)).into_iter().find(|it| it.short_id == Some(short_id))
    }

    /// Whether each channel of the route is usable, and can carry all the parts that it is given.
    pub(super) fn can_carry(&self, query: &RouteQuery, route: &Route) -> bool {
        self.short_channels(query, route).is_empty()
    }

    /// The short ids of a route's channels that are not usable, or cannot carry their parts.
    fn short_channels(&self, query: &RouteQuery, route: &Route) -> Vec<u64> {
        let mut loads: HashMap<_, u64> = HashMap::new();
        for leg in route_legs(query.payer, route) {
            let channel = (leg.sender, leg.hop.pubkey, leg.hop.short_channel_id);
            *loads.entry(channel).or_default() += leg.amount_msat;
        }
        loads.retain(|(from, to, short_id), load_msat| {
            !self.direction(query, from, to, *short_id).is_some_and(|direction| {
                direction.spendable_msat >= *load_msat && self.blockage(query, &direction).is_none()
            })
        });
        loads.into_keys().map(|(.., short_id)| short_id).collect()
    }

    /// One part through the named nodes, on the fullest channel between each two.
    fn route_through(&self, query: &RouteQuery, via: &[String]) -> Result<Route, Error> {
        let mut nodes = vec![query.payer];
        for name in via {
            let key = self.key_of(name)?;
            if key == query.payee || nodes.contains(&key) {
                return Err(Error::InvalidInput(format!(
                    "{name} is on the route twice. Name only the nodes between payer and payee."
                )));
            }
            if self.is_stopped(&key) {
                return Err(no_route(self.describe_stopped(&key)));
            }
            nodes.push(key);
        }
        if nodes.len() > LONGEST_ROUTE {
            return Err(no_route(format!("a payment takes at most {LONGEST_ROUTE} hops")));
        }
        nodes.push(query.payee);
        match &nodes[..] {
            // There and back again takes two channels. The way out has first choice of them, and
            // failing that the way back.
            [payer, peer, payee] if payer == payee => {
                let way_out = self.fullest_direction(query, payer, peer, 0, None)?.short_id;
                self.route_along(query, &nodes, way_out)
                    .or_else(|error| self.route_along(query, &nodes, None).or(Err(error)))
            }
            _ => self.route_along(query, &nodes, None),
        }
    }

    /// Builds the route backwards, from the payee. No channel is used twice in a row, and the last
    /// hop does not use `reserved`.
    fn route_along(
        &self,
        query: &RouteQuery,
        nodes: &[PublicKey],
        mut reserved: Option<u64>,
    ) -> Result<Route, Error> {
        let mut hops = Vec::new();
        let mut amount_msat = query.amount_msat;
        let mut fee_msat = query.amount_msat;
        let mut cltv_expiry_delta = query.final_lock_blocks;
        for (from, to) in nodes.iter().zip(nodes.iter().skip(1)).rev() {
            let direction = self.fullest_direction(query, from, to, amount_msat, reserved)?;
            if direction.policy.is_none() {
                return Err(no_route(self.describe_unknown_policy(&direction)));
            }
            reserved = direction.short_id.filter(|_| *to == query.payer);
            hops.push(RouteHop {
                pubkey: *to,
                node_features: NodeFeatures::empty(),
                short_channel_id: direction.short_id.unwrap_or_default(),
                channel_features: ChannelFeatures::empty(),
                fee_msat,
                cltv_expiry_delta,
                maybe_announced_channel: !direction.is_hidden,
            });
            fee_msat = direction.fee_msat(amount_msat);
            amount_msat = amount_msat.saturating_add(fee_msat);
            cltv_expiry_delta = direction.cltv_delta();
        }
        hops.reverse();
        Ok(Route { paths: vec![Path { hops, blinded_tail: None }], route_params: None })
    }

    /// The active channel from one node to another that can send most, if it can send enough.
    /// `except` is the short id of one to leave out.
    pub(super) fn fullest_direction(
        &self,
        query: &RouteQuery,
        from: &PublicKey,
        to: &PublicKey,
        amount_msat: u64,
        except: Option<u64>,
    ) -> Result<Direction, Error> {
        let candidates = self.directions(query, from, Some(to)).into_iter().filter(|it| {
            it.availability == Availability::Active
                && !query.excludes(it.from, it.to, it.short_id)
                && (except.is_none() || it.short_id != except)
        });
        // An amount of 0 stands for one that is not known yet.
        let is_too_small = |it: &Direction| (1..it.minimum_msat).contains(&amount_msat);
        let blockage = |it: &Direction| {
            self.blockage(query, it).filter(|it| matches!(it, Blockage::Closing | Blockage::Full))
        };
        let fullest = candidates
            .max_by_key(|it| (blockage(it).is_none(), !is_too_small(it), it.spendable_msat));
        let fullest = fullest.ok_or_else(|| {
            no_route(format!(
                "{} has no {}active channel to {}",
                self.name_of(from),
                if except.is_some() { "second " } else { "" },
                self.name_of(to)
            ))
        })?;
        if let Some(blockage) = blockage(&fullest) {
            return Err(no_route(self.describe_blockage(blockage, &fullest)));
        }
        if is_too_small(&fullest) {
            return Err(no_route(self.describe_minimum(&fullest)));
        }
        if fullest.spendable_msat < amount_msat {
            return Err(self.explain_shortfall(vec![&fullest], amount_msat).into());
        }
        Ok(fullest)
    }
}

/// Adds a direction to a graph for LDK's router, limited to what it can carry now.
fn add_direction(graph: &Graph, direction: &Direction) -> Option<()> {
    let short_channel_id = direction.short_id?;
    let policy = direction.policy?;
    let from = NodeId::from_pubkey(&direction.from);
    let to = NodeId::from_pubkey(&direction.to);
    let update = UnsignedChannelUpdate {
        chain_hash: ChainHash::REGTEST,
        short_channel_id,
        timestamp: clock::system_timestamp(),
        message_flags: 1,
        channel_flags: u8::from(from > to),
        cltv_expiry_delta: policy.cltv_delta,
        htlc_minimum_msat: direction.minimum_msat,
        htlc_maximum_msat: direction.spendable_msat,
        fee_base_msat: policy.fees.base_msat,
        fee_proportional_millionths: policy.fees.proportional_millionths,
        excess_data: Vec::new(),
    };
    let features = ChannelFeatures::empty();
    let added = graph.add_channel_from_partial_announcement(
        short_channel_id,
        None,
        0,
        features,
        from.min(to),
        from.max(to),
    );
    if added.is_ok() {
        // The router ignores a channel that lacks either direction. So the other is entered as
        // disabled, with an older timestamp in case its true update follows.
        let reverse = UnsignedChannelUpdate {
            timestamp: update.timestamp.saturating_sub(1),
            channel_flags: u8::from(to > from) | DISABLED_FLAG,
            ..update.clone()
        };
        graph.update_channel_unsigned(&reverse).ok()?;
    }
    graph.update_channel_unsigned(&update).ok()
}
