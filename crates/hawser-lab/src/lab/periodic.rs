//! Work that a network does at a steady pace, for as long as its spec asks for it.

use std::sync::Arc;
use std::time::Duration;

use hawser_core::ToolError;
use hawser_nodes::spec::NetworkSpec;
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use crate::network::{SavedNetwork, Summary};

/// A setting in a spec, and the work that it asks for.
pub(super) trait Periodic: Clone + PartialEq + Send + Sync + 'static {
    /// What the log says when a round fails.
    const FAILURE: &str;

    /// The setting, unless it is off.
    fn of(spec: &NetworkSpec) -> Option<Self>;

    fn period(&self) -> Duration;

    /// Does one period's work. Rounds count from 0 since the setting last changed.
    fn work(
        self,
        network: Arc<SavedNetwork>,
        round: u64,
    ) -> impl Future<Output = Result<(), ToolError>> + Send;
}

/// Does the work of `Setting` for `network`, until that is dropped.
pub(super) fn follow<Setting: Periodic>(network: &Arc<SavedNetwork>) {
    let setting_of = |summary: &Summary| Setting::of(summary.as_ref().ok()?);
    let (mut summary, network) = (network.watch_spec(), Arc::downgrade(network));
    tokio::spawn(async move {
        loop {
            let setting = setting_of(&summary.borrow_and_update());
            let changed =
                async { summary.wait_for(|new| setting_of(new) != setting).await.is_ok() };
            let working = async {
                let setting = setting.as_ref()?;
                let mut ticks = interval_at(Instant::now() + setting.period(), setting.period());
                // A machine that slept should not wake to a burst of work.
                ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
                for round in 0.. {
                    ticks.tick().await;
                    let network = network.upgrade()?;
                    let id = network.id;
                    // A task of its own, so that a change of the setting lets the round end.
                    if let Ok(Err(error)) = tokio::spawn(setting.clone().work(network, round)).await
                    {
                        tracing::warn!(network = id, "{}: {error}", Setting::FAILURE);
                    }
                }
                Some(())
            };
            tokio::select! {
                is_alive = changed => if !is_alive { return },
                Some(()) = working => {}
            }
        }
    });
}
