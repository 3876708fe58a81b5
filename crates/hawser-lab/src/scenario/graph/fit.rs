//! Making a scenario of a graph, within what LDK and the lab accept.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use hawser_core::{ToolError, suggest};
use hawser_nodes::limits;
use hawser_nodes::spec::Implementation;
use hawser_regtest::SMALLEST_CHANNEL_SATS;
use hawser_regtest::detail::{DirectionTerms, most_pushed_sats};

use super::adjustments::{Adjustments, Kind, NamedNode};
use super::names::{self, Unnamed};
use super::source::Place;
use super::{Edge, Graph, Policy};
use crate::scenario::file::{Channel, FixedPorts, Member, Scenario, USUAL_BACKEND};
use crate::scenario::yaml::Lines;

/// All that a regtest chain ever issues.
const SUPPLY_SATS: u64 = 15_000 * 100_000_000;

pub(super) fn fit(
    mut graph: Graph,
    adjustments: &mut Adjustments,
) -> Result<(Scenario, Lines), ToolError> {
    if graph.backends.is_empty() {
        graph.backends.push((Place { line: 1, path: String::new() }, USUAL_BACKEND.into()));
    }
    limits::NODES.check(graph.backends.len() + graph.nodes.len())?;
    limits::GRAPH_CHANNELS.check(graph.edges.len())?;
    let mut scenario = Scenario::named(graph.name.clone().unwrap_or_else(|| "graph".into()));
    let mut lines = Lines::default();
    for (place, member) in members(&graph, adjustments) {
        lines.insert(format!("nodes[{}]", scenario.nodes.len()), place.line);
        scenario.nodes.push(member);
    }

    let lightning = &scenario.nodes[graph.backends.len()..];
    // For each pair of nodes, whether all its channels are disabled at both ends.
    let mut pairs: BTreeMap<[usize; 2], bool> = BTreeMap::new();
    for edge in &graph.edges {
        let [first, second] = edge.ends;
        if first == second {
            return Err(edge.place.refusal("both its ends are the same node"));
        }
        let names = edge.ends.map(|end| lightning[end].name.as_str());
        let pair = [first.min(second), first.max(second)];
        if pairs.contains_key(&pair) {
            adjustments.note(Kind::ParallelChannel, &edge.place, names.join(" and "));
        }
        *pairs.entry(pair).or_insert(true) &= disabled_ends(edge) == [true; 2];
        lines.insert(format!("channels[{}]", scenario.channels.len()), edge.place.line);
        scenario.channels.push(channel(edge, names, adjustments)?);
    }
    let cut = pairs.into_iter().filter(|(_, is_disabled)| *is_disabled);
    scenario.cut_links = cut.map(|(ends, _)| ends.map(|end| lightning[end].name.clone())).collect();
    Ok((scenario, lines))
}

/// The bitcoin nodes and then the Lightning nodes, each under a valid name.
fn members<'a>(graph: &'a Graph, adjustments: &mut Adjustments) -> Vec<(&'a Place, Member)> {
    let backends = graph.backends.iter().map(|(place, alias)| {
        (place, Unnamed { alias, key: None }, Implementation::Bitcoind, None)
    });
    let lightning = graph.nodes.iter().map(|node| {
        let unnamed = Unnamed { alias: &node.alias, key: node.key.as_deref() };
        (&node.place, unnamed, Implementation::Ldk, node.backend)
    });
    let all: Vec<_> = backends.chain(lightning).collect();
    let names = names::assign(&all.iter().map(|(_, unnamed, ..)| *unnamed).collect::<Vec<_>>());
    let mut members = Vec::new();
    for ((place, Unnamed { alias, key }, implementation, backend), name) in
        all.into_iter().zip(&names)
    {
        if alias != name {
            let alias = suggest::excerpt(alias);
            adjustments.note(Kind::Renamed, place, format!("'{alias}' is {name}"));
        }
        let (alias, pubkey) = (alias.to_owned(), key.map(str::to_owned));
        adjustments.nodes.push(NamedNode { name: name.clone(), alias, pubkey });
        let member = Member {
            name: name.clone(),
            implementation: Some(implementation),
            backend: backend.map(|index| names[index].clone()),
            ports: graph.has_ports.then(FixedPorts::default),
            ..Member::default()
        };
        members.push((place, member));
    }
    members
}

fn disabled_ends(edge: &Edge) -> [bool; 2] {
    edge.policies.map(|policy| policy.is_some_and(|policy| policy.is_disabled))
}

fn channel(
    edge: &Edge,
    mut names: [&str; 2],
    adjustments: &mut Adjustments,
) -> Result<Channel, ToolError> {
    let place = &edge.place;
    if edge.capacity_sats > SUPPLY_SATS {
        let sats = edge.capacity_sats;
        return Err(place.refusal(format!("{sats} sats are more than a regtest chain issues")));
    }
    let capacity = edge.capacity_sats.max(SMALLEST_CHANNEL_SATS);
    if capacity != edge.capacity_sats {
        adjustments.note(Kind::SmallCapacity, place, format!("it was {} sats", edge.capacity_sats));
    }
    let mut directions = [0, 1].map(|end| {
        let direction = format!("{} to {}", names[end], names[1 - end]);
        let mut note = |kind, case| adjustments.note(kind, place, format!("{direction}: {case}"));
        edge.policies[end].map(|policy| terms(policy, capacity, &mut note)).unwrap_or_default()
    });

    let disabled = disabled_ends(edge);
    if disabled == [true, false] {
        // Only the end that does not open the channel can start with nothing.
        names.reverse();
        directions.reverse();
    }
    let [from, to] = names;
    if disabled == [true; 2] {
        adjustments.note(Kind::DisabledChannel, place, format!("{from} and {to}"));
    }
    let wanted_push = match edge.second_balance_sats {
        _ if disabled[0] != disabled[1] => {
            adjustments.note(Kind::DisabledDirection, place, format!("{to} to {from}"));
            0
        }
        // The same share, should the capacity have been raised.
        Some(sats) if capacity != edge.capacity_sats => sats * capacity / edge.capacity_sats.max(1),
        Some(sats) => sats,
        None => {
            adjustments.note(Kind::UnknownBalance, place, format!("{from} and {to}"));
            capacity / 2
        }
    };
    let push = wanted_push.min(most_pushed_sats(capacity));
    if push != wanted_push {
        let case = format!("{to} has {push} sats, not {wanted_push}");
        adjustments.note(Kind::OpenersReserve, place, case);
    }
    Ok(Channel {
        from: from.to_owned(),
        to: to.to_owned(),
        capacity,
        push: Some(push),
        private: Some(edge.is_private),
        directions,
        ..Channel::default()
    })
}

/// The nearest to `policy` that LDK can keep on a channel of `capacity_sats`.
fn terms(
    policy: Policy,
    capacity_sats: u64,
    note: &mut impl FnMut(Kind, String),
) -> DirectionTerms {
    let mut within = |kind, value: u64, range: RangeInclusive<u64>| {
        let fitted = value.clamp(*range.start(), *range.end());
        if fitted != value {
            note(kind, format!("{value} is {fitted}"));
        }
        fitted
    };
    let any_fee = 0..=u32::MAX.into();
    let deltas = DirectionTerms::LEAST_CLTV_DELTA.into()..=u16::MAX.into();
    let minimums = 0..=most_pushed_sats(capacity_sats) * 1000;
    let counts = 1..=DirectionTerms::MOST_HTLCS.into();
    let mut terms = DirectionTerms {
        base_fee_msat: within(Kind::LargeFee, policy.base_fee_msat, any_fee.clone())
            .try_into()
            .ok(),
        fee_rate_ppm: within(Kind::LargeFee, policy.fee_rate_ppm, any_fee).try_into().ok(),
        cltv_delta: within(Kind::CltvDelta, policy.cltv_delta, deltas).try_into().ok(),
        htlc_minimum_msat: Some(within(Kind::HtlcMinimum, policy.htlc_minimum_msat, minimums)),
        most_htlcs: (policy.most_htlcs)
            .and_then(|count| within(Kind::HtlcCount, count, counts).try_into().ok()),
        in_flight_percent: None,
    };

    let percent_msat = capacity_sats * 10;
    let limit_msat = policy.htlc_maximum_msat.into_iter().chain(policy.most_in_flight_msat).min();
    // The receiver's reserve keeps the last percent from being sent in any case.
    if let Some(limit_msat) = limit_msat.filter(|msat| *msat < 99 * percent_msat) {
        let percent = limit_msat.div_ceil(percent_msat).max(1);
        terms.in_flight_percent = percent.try_into().ok();
        if policy.most_in_flight_msat != Some(percent * percent_msat) {
            note(
                Kind::HtlcMaximum,
                format!("{limit_msat} msat is {} in all", percent * percent_msat),
            );
        }
    }
    terms
}
