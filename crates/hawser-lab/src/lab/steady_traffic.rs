//! Sends random payments at a steady rate for as long as a network's spec asks for it.

use std::sync::Arc;
use std::time::Duration;

use hawser_core::{Call, ToolError};
use hawser_nodes::spec::{NetworkSpec, SteadyTraffic};

use super::periodic::Periodic;
use crate::executor::execute;
use crate::network::SavedNetwork;
use crate::operations::traffic;

/// Above this rate a round sends several payments.
const MOST_ROUNDS_PER_MINUTE: u32 = 600;

fn rounds_per_minute(traffic: &SteadyTraffic) -> u32 {
    traffic.per_minute.get().min(MOST_ROUNDS_PER_MINUTE)
}

impl Periodic for SteadyTraffic {
    const FAILURE: &str = "steady traffic was not sent";

    fn of(spec: &NetworkSpec) -> Option<Self> {
        spec.steady_traffic().cloned()
    }

    fn period(&self) -> Duration {
        Duration::from_secs(60) / rounds_per_minute(self)
    }

    async fn work(self, network: Arc<SavedNetwork>, round: u64) -> Result<(), ToolError> {
        let sent_before = |round: u64| {
            round * u64::from(self.per_minute.get()) / u64::from(rounds_per_minute(&self))
        };
        let numbers = sent_before(round)..sent_before(round + 1);
        let sending = execute(network, Call::default(), move |network| async move {
            // A call may have ended it while this round waited for its turn.
            if network.spec().traffic.as_ref() == Some(&self) {
                let tally = traffic::simulate(&network, &self.payments, numbers).await?;
                network.saved().steady_traffic.lock().merge(tally);
            }
            Ok(())
        });
        sending.await
    }
}
