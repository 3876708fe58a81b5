//! Many keysends at once. Those that cannot affect each other travel together, so that their nodes
//! work on every core, and each attempt ends as it would if they were sent one after another. A
//! payment's next attempt follows all those that travelled with its last.

use std::collections::{HashMap, HashSet, VecDeque};

use bitcoin::secp256k1::PublicKey;
use lightning::events::Event;
use lightning::routing::router::Route;

use super::checks::{CheckedPayment, no_route};
use super::routing::{RouteQuery, route_legs};
use super::sending::Departure;
use super::{Payment, PaymentRequest};
use crate::{Error, Network, parallel};

/// How many payments have their routes sought ahead of their turn.
const PLANNED_AHEAD: usize = 32;
/// How often a payer that knows only gossip sends a payment.
const MOST_ATTEMPTS: u32 = 10;
/// What such a payer spends on fees, besides a hundredth of the amount: LDK's default.
const FEE_ALLOWANCE_MSAT: u64 = 50_000;

/// What a payer knows when it chooses a route.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Knowledge {
    /// Every channel's balance, as in [`Network::pay`].
    #[default]
    Balances,
    /// Its own channels, gossip, and where earlier attempts at this payment failed.
    Gossip,
}

/// A keysend between two nodes of the network.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Transfer {
    pub payer: String,
    pub payee: String,
    pub amount_msat: u64,
}

/// What came of a [`Transfer`].
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Transferred {
    pub outcome: Result<Payment, Error>,
    /// How often it was sent. Each attempt is one of the network's payments.
    pub attempts: u32,
}

/// A transfer that has not ended.
struct Job<'a> {
    position: usize,
    payer: &'a str,
    request: PaymentRequest,
    attempts: u32,
    failed_channels: Vec<u64>,
    last_failure: Option<Error>,
    /// It holds until the payer is on another payment's route.
    plan: Option<Result<Plan, Error>>,
}

struct Plan {
    checked: CheckedPayment,
    /// The cheapest route by gossip.
    route: Option<Route>,
}

/// The payments that travel together, and the nodes and links that they pass.
#[derive(Default)]
struct Batch<'a> {
    jobs: Vec<Job<'a>>,
    departures: Vec<Departure>,
    nodes: HashSet<PublicKey>,
    links: HashSet<(PublicKey, PublicKey)>,
}

/// The ends of each leg. A node may forward over any of its channels with the next.
fn links_of(payer: PublicKey, route: &Route) -> impl Iterator<Item = (PublicKey, PublicKey)> {
    route_legs(payer, route)
        .map(|leg| (leg.sender.min(leg.hop.pubkey), leg.sender.max(leg.hop.pubkey)))
}

impl Network {
    /// Sends each transfer, and gives their outcomes in the same order.
    #[doc(hidden)]
    pub fn transfer_all(
        &mut self,
        transfers: &[Transfer],
        knowledge: Knowledge,
    ) -> Vec<Transferred> {
        let jobs = transfers.iter().enumerate().map(|(position, transfer)| Job {
            position,
            payer: &transfer.payer,
            request: PaymentRequest::keysend_msat(&transfer.payee, transfer.amount_msat),
            attempts: 0,
            failed_channels: Vec::new(),
            last_failure: None,
            plan: None,
        });
        let mut waiting: VecDeque<_> = jobs.collect();
        let mut ended = Vec::new();
        while !waiting.is_empty() {
            let unplanned = waiting.iter_mut().take(PLANNED_AHEAD).filter(|job| job.plan.is_none());
            parallel::map(unplanned.collect(), |job| job.plan = Some(self.plan(job, knowledge)));
            let batch = self.next_batch(&mut waiting, &mut ended, knowledge);
            for job in waiting.iter_mut().take(PLANNED_AHEAD) {
                job.plan.take_if(|plan| batch.has_payer_of(plan));
            }
            for (job, outcome, may_retry) in self.send_batch(batch).into_iter().rev() {
                if knowledge == Knowledge::Gossip && may_retry && job.attempts < MOST_ATTEMPTS {
                    waiting.push_front(Job { last_failure: outcome.err(), ..job });
                } else {
                    ended.push((job, outcome));
                }
            }
        }
        ended.sort_by_key(|(job, _)| job.position);
        ended
            .into_iter()
            .map(|(job, outcome)| Transferred { outcome, attempts: job.attempts })
            .collect()
    }

    fn plan(&self, job: &Job<'_>, knowledge: Knowledge) -> Result<Plan, Error> {
        let mut checked = self.check_request(job.payer, &job.request)?;
        self.check_deliverable(&checked)?;
        let query = &mut checked.query;
        if knowledge == Knowledge::Gossip {
            query.weighs_odds = true;
            query.fee_limit_msat = Some(query.amount_msat / 100 + FEE_ALLOWANCE_MSAT);
            query.failed_channels.clone_from(&job.failed_channels);
        }
        Ok(Plan { route: self.route_by_gossip(query), checked })
    }

    /// Takes jobs until one depends on the outcome of those before it. One that cannot be sent ends.
    fn next_batch<'a>(
        &self,
        waiting: &mut VecDeque<Job<'a>>,
        ended: &mut Vec<(Job<'a>, Result<Payment, Error>)>,
        knowledge: Knowledge,
    ) -> Batch<'a> {
        let mut batch = Batch::default();
        while waiting.front().is_some_and(|job| self.can_join(job, &batch, knowledge))
            && let Some(mut job) = waiting.pop_front()
            && let Some(plan) = job.plan.take()
        {
            let routed = plan.and_then(|Plan { checked, route }| {
                let query = &checked.query;
                let route = match (knowledge, route) {
                    (Knowledge::Gossip, route) => route.ok_or_else(|| {
                        job.last_failure.take().unwrap_or_else(|| self.gossip_has_no_route(query))
                    })?,
                    (_, Some(route)) if !batch.jobs.is_empty() || self.can_carry(query, &route) => {
                        route
                    }
                    _ => self.plan_route(query, None)?,
                };
                Ok((checked, route))
            });
            match routed {
                Ok((checked, route)) => {
                    for (one, other) in links_of(checked.query.payer, &route) {
                        batch.nodes.extend([one, other]);
                        batch.links.insert((one, other));
                    }
                    batch.departures.push(self.departure(checked, &job.request, route));
                    batch.jobs.push(job);
                }
                Err(error) => ended.push((job, Err(error))),
            }
        }
        batch
    }

    /// Whether a job's route is the same before `batch` has been sent as after.
    fn can_join(&self, job: &Job<'_>, batch: &Batch<'_>, knowledge: Knowledge) -> bool {
        match &job.plan {
            None => false,
            Some(_) if batch.jobs.is_empty() => true,
            Some(plan) if batch.has_payer_of(plan) => false,
            Some(Ok(Plan { checked, route: Some(route) })) => {
                // A payee's fault applies to the payments that reach it first.
                let payee = self.node_with_key(&checked.query.payee);
                payee.is_some_and(|(_, payee)| payee.faults.next().is_none())
                    && !links_of(checked.query.payer, route).any(|link| batch.links.contains(&link))
                    && (knowledge == Knowledge::Gossip || self.can_carry(&checked.query, route))
            }
            Some(Ok(_)) => knowledge == Knowledge::Gossip,
            Some(Err(_)) => true,
        }
    }

    /// Gives each job with its attempt's outcome, and whether that showed a channel to avoid.
    fn send_batch<'a>(&mut self, batch: Batch<'a>) -> Vec<(Job<'a>, Result<Payment, Error>, bool)> {
        let (indexes, events) = self.send_together(batch.departures);
        let mut failed_channels: HashMap<usize, Vec<u64>> = HashMap::new();
        for event in events {
            if let Event::PaymentPathFailed {
                payment_id: Some(id),
                short_channel_id: Some(channel),
                ..
            } = event
                && let Some(index) = self.ledger.index_of(id)
            {
                failed_channels.entry(index).or_default().push(channel);
            }
        }
        let concluded = batch.jobs.into_iter().zip(indexes).map(|(mut job, index)| {
            let (outcome, failed) = (self.outcome_of(index), failed_channels.remove(&index));
            let may_retry = outcome.is_err() && failed.is_some();
            job.attempts += 1;
            job.failed_channels.extend(failed.into_iter().flatten());
            (job, outcome, may_retry)
        });
        concluded.collect()
    }

    fn gossip_has_no_route(&self, query: &RouteQuery) -> Error {
        no_route(format!(
            "by its own channels and gossip, {} finds no way to bring {} msat to {} for at most {} \
             msat in fees",
            self.name_of(&query.payer),
            query.amount_msat,
            self.name_of(&query.payee),
            query.fee_limit_msat.unwrap_or_default(),
        ))
    }
}

impl Batch<'_> {
    fn has_payer_of(&self, plan: &Result<Plan, Error>) -> bool {
        plan.as_ref().is_ok_and(|plan| self.nodes.contains(&plan.checked.query.payer))
    }
}
