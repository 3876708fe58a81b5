//! Why there is no route: finds the path with the fewest obstacles, and names the first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use lightning::ln::channel_state::ChannelDetails;

use super::routing::{LONGEST_LOCK_BLOCKS, LONGEST_ROUTE, MOST_PARTS};
use super::{Order, PaymentFailure, Shortfall, bottleneck};
use crate::node::{Node, Slot, shares};
use crate::{Error, Network};

/// What LDK's router keeps free of the longest lock, for its padding.
const LOCK_ALLOWANCE_BLOCKS: u32 = 80;

/// One direction of a channel.
pub(super) struct Step<'a> {
    from: &'a Node,
    to: &'a Node,
    ends: (Slot, Slot),
    pub(super) channel: ChannelDetails,
}

impl Step<'_> {
    fn point(&self) -> String {
        let funding = self.channel.funding_txo;
        funding.map(|txo| txo.into_bitcoin_outpoint().to_string()).unwrap_or_default()
    }

    fn spendable_msat(&self) -> u64 {
        self.channel.next_outbound_htlc_limit_msat
    }

    /// What stops any amount from passing.
    fn obstacle(&self, order: &Order<'_>) -> Option<String> {
        let (from, to) = (self.from.name(), self.to.name());
        let state = if let Some(node) = [self.from, self.to].iter().find(|end| !end.is_running) {
            return Some(format!("the way leads through {}, which is stopped", node.name()));
        } else if !self.channel.is_channel_ready {
            "is not open yet"
        } else if !self.channel.is_usable {
            "is not active, as their link is down"
        } else if !order.knows_of(self.from, &self.channel) {
            "is private, and the invoice does not name it"
        } else {
            return None;
        };
        Some(format!("the channel {} from {from} to {to} {state}", self.point()))
    }

    pub(super) fn fee_msat(&self, amount_msat: u64) -> u64 {
        self.channel.config.map_or(0, |policy| {
            let rate = u64::from(policy.forwarding_fee_proportional_millionths);
            u64::from(policy.forwarding_fee_base_msat)
                + amount_msat.saturating_mul(rate) / 1_000_000
        })
    }
}

impl Network {
    pub(super) fn explain_no_route(&self, order: &Order<'_>) -> PaymentFailure {
        let (payer, payee) = (order.payer.name(), order.payee.name());
        let steps = self.steps();
        let Some(path) = likeliest_path(&steps, order) else {
            let has_channels = |node: &Node| steps.iter().any(|step| step.from.id == node.id);
            let alone = [order.payer, order.payee].into_iter().find(|node| !has_channels(node));
            return PaymentFailure::NoRoute(match alone {
                Some(node) => {
                    format!("{} has no channel to another node of the network", node.name())
                }
                None => format!("no channels connect {payer} and {payee}"),
            });
        };
        if let Some(obstacle) = path.iter().find_map(|step| step.obstacle(order)) {
            return PaymentFailure::NoRoute(obstacle);
        }
        if path.len() > LONGEST_ROUTE {
            return PaymentFailure::NoRoute(format!(
                "{payee} is {} hops from {payer}, and a payment takes at most {LONGEST_ROUTE}",
                path.len()
            ));
        }

        let deltas = path.iter().skip(1).filter_map(|step| step.channel.config);
        let lock =
            deltas.map(|it| u32::from(it.cltv_expiry_delta)).sum::<u32>() + order.final_lock_blocks;
        if lock + LOCK_ALLOWANCE_BLOCKS > LONGEST_LOCK_BLOCKS {
            return PaymentFailure::NoRoute(format!(
                "the CLTV deltas from {payer} to {payee} add up to {lock} blocks, and a route has \
                 room for {}",
                LONGEST_LOCK_BLOCKS - LOCK_ALLOWANCE_BLOCKS
            ));
        }

        let mut loads = vec![order.amount_msat; path.len()];
        for index in (1..path.len()).rev() {
            loads[index - 1] = loads[index].saturating_add(path[index].fee_msat(loads[index]));
        }
        let usable = || steps.iter().filter(|step| step.obstacle(order).is_none());
        let capacities = usable().map(|step| (step.ends, step.spendable_msat()));
        let ends = (order.payer_slot, order.payee_slot);
        // Fees alone can be what is too much, and the first hop carries them all.
        for wanted in [order.amount_msat, loads[0]] {
            let Some(near) = bottleneck::near_side(capacities.clone(), ends, wanted) else {
                continue;
            };
            let crosses =
                |step: &Step<'_>| near.contains(&step.ends.0) && !near.contains(&step.ends.1);
            let Some(place) = path.iter().position(|step| crosses(step)) else { continue };
            // An empty channel off the path may lead nowhere.
            let matters =
                |step: &Step<'_>| step.spendable_msat() > 0 || step.ends == path[place].ends;
            let cut: Vec<_> = usable().filter(|step| crosses(step) && matters(step)).collect();
            if cut.iter().map(|step| step.spendable_msat()).sum::<u64>() < loads[place] {
                return not_enough(cut, loads[place]);
            }
        }
        PaymentFailure::NoRoute(format!(
            "the channels from {payer} to {payee} hold the amount, but not in at most \
             {MOST_PARTS} parts that each pay their fees"
        ))
    }

    /// The active channel from one node to another that can send most, if it can send enough.
    /// `except` is the short id of one to leave out.
    pub(super) fn fullest_step<'a>(
        &self,
        from: &'a Node,
        to: &'a Node,
        amount_msat: u64,
        except: Option<u64>,
    ) -> Result<Step<'a>, Error> {
        let channels = from.manager.list_channels_with_counterparty(&to.id).into_iter();
        let channels = channels.filter(|it| except.is_none() || it.short_channel_id != except);
        let fullest =
            channels.filter(|it| it.is_usable).max_by_key(|it| it.next_outbound_htlc_limit_msat);
        let channel = fullest.ok_or_else(|| {
            PaymentFailure::NoRoute(format!(
                "{} has no {}active channel to {}",
                from.name(),
                if except.is_some() { "second " } else { "" },
                to.name()
            ))
        })?;
        let step =
            Step { from, to, ends: (self.node(from.name())?.0, self.node(to.name())?.0), channel };
        if step.spendable_msat() < amount_msat {
            return Err(not_enough(vec![&step], amount_msat).into());
        }
        Ok(step)
    }

    fn steps(&self) -> Vec<Step<'_>> {
        let of_node = |(&slot, from): (&Slot, _)| {
            let from: &Node = from;
            from.manager.list_channels().into_iter().filter_map(move |channel| {
                let (peer, to) = self.node_with_key(&channel.counterparty.node_id)?;
                Some(Step { from, to, ends: (slot, peer), channel })
            })
        };
        self.nodes.iter().flat_map(of_node).collect()
    }
}

fn not_enough(mut group: Vec<&Step<'_>>, needed_msat: u64) -> PaymentFailure {
    group.sort_by_key(|step| Reverse(step.spendable_msat()));
    let channels = group.iter().map(|step| Shortfall {
        from: step.from.name().to_owned(),
        to: step.to.name().to_owned(),
        point: step.point(),
        spendable_sats: step.spendable_msat() / 1000,
        balance_sats: shares(&step.channel).0 / 1000,
    });
    PaymentFailure::NotEnoughOutbound {
        needed_sats: needed_msat.div_ceil(1000),
        channels: channels.collect(),
    }
}

/// Dijkstra's search, by the number of steps that fail, then by length.
fn likeliest_path<'s, 'a>(steps: &'s [Step<'a>], order: &Order<'_>) -> Option<Vec<&'s Step<'a>>> {
    let mut leaving: HashMap<Slot, Vec<usize>> = HashMap::new();
    for (index, step) in steps.iter().enumerate() {
        leaving.entry(step.ends.0).or_default().push(index);
    }
    let mut reached_by: HashMap<Slot, Option<usize>> = HashMap::new();
    let mut frontier = BinaryHeap::from([Reverse(((0, 0), order.payer_slot, None))]);
    while let Some(Reverse(((faults, length), slot, via))) = frontier.pop() {
        if reached_by.contains_key(&slot) {
            continue;
        }
        reached_by.insert(slot, via);
        for &index in leaving.get(&slot).into_iter().flatten() {
            let step = &steps[index];
            let new_faults = usize::from(step.obstacle(order).is_some())
                + usize::from(step.spendable_msat() < order.amount_msat);
            frontier.push(Reverse(((faults + new_faults, length + 1), step.ends.1, Some(index))));
        }
    }
    let mut path = Vec::new();
    let mut slot = order.payee_slot;
    while let Some(index) = *reached_by.get(&slot)? {
        path.push(&steps[index]);
        slot = steps[index].ends.0;
    }
    path.reverse();
    Some(path)
}
