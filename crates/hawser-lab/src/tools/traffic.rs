//! Random payments.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hawser_core::{About, Effect, Reach, ToolError};
use hawser_regtest::{Error, PaymentRequest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{NetworkTool, PAYMENTS, Registry, success};
use crate::errors::Failure;
use crate::lab::NetworkTxn;
use crate::seeded::Seeded;
use crate::view::NODES_PER_PAGE;
use hawser_nodes::limits;
use hawser_nodes::spec::Kind;

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<SimulateTraffic>();
}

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

impl NetworkTool for SimulateTraffic {
    const ABOUT: About = About {
        name: "simulate_traffic",
        toolset: PAYMENTS,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Sends random keysend payments between running nodes. Gives the success \
            rate, the fees that each node earned, and the reasons for failures.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        limits::PAYMENTS_PER_CALL.check(self.payments)?;
        let spread = (self.max_amount.checked_sub(self.min_amount))
            .ok_or_else(|| ToolError::validation("maxAmount is below minAmount."))?;
        let running = txn.state.spec.embedded(Kind::Lightning).filter(|node| node.is_running());
        let nodes: Vec<_> = running.map(|node| node.name.clone()).collect();
        if nodes.len() < 2 {
            return Err(ToolError::invalid_state("Traffic needs two running ldk nodes.").into());
        }
        let (mut random, mut tally) = (Seeded(self.seed), Tally::default());
        txn.tracker.add_steps(self.payments.into());
        for _ in 0..self.payments {
            let from = random.index(nodes.len());
            let to = (from + 1 + random.index(nodes.len() - 1)) % nodes.len();
            let sats = self.min_amount + random.below(spread + 1);
            match txn.state.engine.pay(&nodes[from], PaymentRequest::keysend(&nodes[to], sats)) {
                Ok(payment) => {
                    (tally.succeeded, tally.sats) = (tally.succeeded + 1, tally.sats + sats);
                    for hop in payment.parts.into_iter().flatten().filter(|hop| hop.fee_msat > 0) {
                        *tally.fees_msat.entry(hop.node).or_default() += hop.fee_msat;
                    }
                }
                Err(Error::Payment(failure)) => {
                    let entry = tally.failures.entry(failure.reason());
                    entry.or_insert_with(|| (0, failure.to_string())).0 += 1;
                }
                Err(other) => return Err(other.into()),
            }
            txn.tracker.advance(1, "Paying")?;
        }
        Ok(tally.report(self.payments))
    }
}

#[derive(Default)]
struct Tally {
    succeeded: u32,
    sats: u64,
    fees_msat: BTreeMap<String, u64>,
    /// By reason: how many, and the first one's message.
    failures: BTreeMap<&'static str, (u32, String)>,
}

impl Tally {
    fn report(self, tried: u32) -> Value {
        let mut earners: Vec<_> = self.fees_msat.into_iter().collect();
        earners.sort_by_key(|(_, fee)| Reverse(*fee));
        let rest = earners.len().saturating_sub(NODES_PER_PAGE);
        let failures = self.failures.into_iter().map(|(reason, (count, example))| {
            json!({"reason": reason, "count": count, "example": example})
        });
        let fields = json!({
            "succeeded": self.succeeded,
            "failed": tried - self.succeeded,
            "successRate": f64::from(self.succeeded) / f64::from(tried),
            "satsDelivered": self.sats,
            "feesEarnedMsat": earners.into_iter().take(NODES_PER_PAGE).collect::<Value>(),
            "failures": failures.collect::<Value>(),
            "omitted": (rest > 0).then(|| format!("{rest} nodes that earned less: see list_payments.")),
        });
        success(format!("{} of {tried} payments succeeded.", self.succeeded), fields)
    }
}
