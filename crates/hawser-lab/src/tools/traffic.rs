//! Random payments.

use std::cmp::Reverse;
use std::num::NonZeroU32;

use hawser_core::{About, Effect, Reach, ToolError};
use hawser_nodes::limits;
use hawser_nodes::spec::{RandomPayments, SteadyTraffic};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::results::{Success, success};
use super::{PAYMENTS, Tools};
use crate::executor::NetworkHandle;
use crate::network::tally::{Failures, Tally};
use crate::network::view::NODES_PER_PAGE;
use crate::operations::traffic;

pub(super) fn register(tools: &mut Tools) {
    tools.add(SIMULATE_TRAFFIC, simulate_traffic);
}

const SIMULATE_TRAFFIC: About = About {
    name: "simulate_traffic",
    toolset: PAYMENTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Sends random keysend payments between running nodes. Gives the success \
        rate, the fees that each node earned, and the reasons for failures.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct SimulateTraffic {
    /// How many to try, at most 10,000.
    #[schemars(range(min = 1))]
    payments: u32,
    /// The smallest amount, in satoshis.
    #[schemars(range(min = 1))]
    min_amount: u64,
    /// The largest amount, in satoshis.
    max_amount: u64,
    /// The same seed tries the same payments.
    seed: u64,
    /// With `gossip`, payers know no balances but their own, and try up to 10 routes, as real ones do. Default: `balances`.
    routing: Option<Routing>,
    /// Keep sending this many in the background, in place of `payments`. 0 stops. Reports on those sent so far.
    per_minute: Option<u32>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Routing {
    Balances,
    Gossip,
}

impl Default for SimulateTraffic {
    fn default() -> Self {
        Self {
            payments: 100,
            min_amount: 100,
            max_amount: 10_000,
            seed: 0,
            routing: None,
            per_minute: None,
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TrafficReport {
    succeeded: u32,
    failed: u32,
    /// How many were still under way when their payers stopped waiting, if any were.
    pending: Option<u32>,
    /// How many routes were tried, if payers routed by gossip.
    attempts: Option<u64>,
    /// From 0 to 1.
    success_rate: f64,
    sats_delivered: u64,
    /// By node, the highest first.
    fees_earned_msat: IndexMap<String, u64>,
    /// Fees paid by nodes that do not tell their routes, if there were any.
    unattributed_fees_msat: Option<u64>,
    failures: Vec<FailureCount>,
    /// How many nodes `feesEarnedMsat` leaves out.
    omitted: Option<String>,
}

/// The payments that failed for one reason.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FailureCount {
    /// As in a failed payment's `details.reason`.
    reason: String,
    count: u32,
    /// The first one's message.
    example: String,
}

async fn simulate_traffic(
    network: NetworkHandle,
    input: SimulateTraffic,
) -> Result<Success<TrafficReport>, ToolError> {
    let series = RandomPayments {
        min_sats: input.min_amount,
        max_sats: input.max_amount,
        seed: input.seed,
        by_gossip: input.routing == Some(Routing::Gossip),
    };
    let count =
        |tally: &Tally| format!("{} of {} payments succeeded", tally.succeeded, tally.tried());
    let Some(per_minute) = input.per_minute else {
        limits::PAYMENTS_PER_CALL.check(input.payments)?;
        let tally = traffic::simulate(&network, &series, 0..input.payments.into()).await?;
        return Ok(success(format!("{}.", count(&tally)), report(tally)));
    };
    let steady = NonZeroU32::new(per_minute)
        .map(|per_minute| SteadyTraffic { per_minute, payments: series });
    let tally = traffic::set_steady(&network, steady).await?;
    let state = match per_minute {
        0 => "No traffic runs in the background.".to_owned(),
        rate => format!("Traffic runs in the background, at {rate} a minute."),
    };
    let so_far = (tally.tried() > 0).then(|| format!(" So far {}.", count(&tally)));
    Ok(success(state + &so_far.unwrap_or_default(), report(tally)))
}

fn report(tally: Tally) -> TrafficReport {
    let (tried, failed) = (tally.tried(), tally.failed());
    let mut earners: Vec<_> = tally.fees_msat.into_iter().collect();
    earners.sort_by_key(|(_, fee)| Reverse(*fee));
    let rest = earners.len().saturating_sub(NODES_PER_PAGE);
    let failures = tally.failures.into_iter();
    TrafficReport {
        succeeded: tally.succeeded,
        failed,
        pending: Some(tally.pending).filter(|count| *count > 0),
        attempts: Some(tally.attempts).filter(|count| *count > 0),
        success_rate: f64::from(tally.succeeded) / f64::from(tried.max(1)),
        sats_delivered: tally.sats_delivered,
        fees_earned_msat: earners.into_iter().take(NODES_PER_PAGE).collect(),
        unattributed_fees_msat: Some(tally.unattributed_fees_msat).filter(|msat| *msat > 0),
        failures: failures
            .map(|(reason, Failures { count, example })| FailureCount { reason, count, example })
            .collect(),
        omitted: (rest > 0).then(|| format!("{rest} nodes that earned less: see list_payments.")),
    }
}
