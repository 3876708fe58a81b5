//! Random payments.

use std::cmp::Reverse;

use hawser_core::{About, Effect, Reach, ToolError};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::results::{Success, success};
use super::{PAYMENTS, Tools};
use crate::executor::NetworkHandle;
use crate::network::view::NODES_PER_PAGE;
use crate::operations::traffic::{self, Failures, TrafficPlan};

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
}

impl Default for SimulateTraffic {
    fn default() -> Self {
        Self { payments: 100, min_amount: 100, max_amount: 10_000, seed: 0 }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TrafficReport {
    succeeded: u32,
    failed: u32,
    /// How many were still under way when their payers stopped waiting, if any were.
    pending: Option<u32>,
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
    let SimulateTraffic { payments, min_amount, max_amount, seed } = input;
    let plan = TrafficPlan { payments, min_sats: min_amount, max_sats: max_amount, seed };
    let tally = traffic::simulate(&network, &plan).await?;
    let failed = tally.failed();
    let mut earners: Vec<_> = tally.fees_msat.into_iter().collect();
    earners.sort_by_key(|(_, fee)| Reverse(*fee));
    let rest = earners.len().saturating_sub(NODES_PER_PAGE);
    let failures = tally.failures.into_iter();
    let report = TrafficReport {
        succeeded: tally.succeeded,
        failed,
        pending: Some(tally.pending).filter(|count| *count > 0),
        success_rate: f64::from(tally.succeeded) / f64::from(payments),
        sats_delivered: tally.sats_delivered,
        fees_earned_msat: earners.into_iter().take(NODES_PER_PAGE).collect(),
        unattributed_fees_msat: Some(tally.unattributed_fees_msat).filter(|msat| *msat > 0),
        failures: failures
            .map(|(reason, Failures { count, example })| FailureCount { reason, count, example })
            .collect(),
        omitted: (rest > 0).then(|| format!("{rest} nodes that earned less: see list_payments.")),
    };
    Ok(success(format!("{} of {payments} payments succeeded.", report.succeeded), report))
}
