//! Mines a block at a steady pace for as long as a network's spec asks for it.

use std::sync::{Arc, Weak};
use std::time::Duration;

use hawser_core::Call;
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use crate::executor::NetworkHandle;
use crate::network::{SavedNetwork, Summary};

/// Mines for `network`, whenever its spec asks for that, until it is dropped.
pub(super) fn follow(network: &Arc<SavedNetwork>) {
    tokio::spawn(run(Arc::downgrade(network), network.watch_spec()));
}

fn period_of(summary: &Summary) -> Option<Duration> {
    Some(Duration::from_secs(summary.as_ref().ok()?.auto_mine_period()?.into()))
}

async fn run(network: Weak<SavedNetwork>, mut summary: Receiver<Summary>) {
    loop {
        let period = period_of(&summary.borrow_and_update());
        let changed = async { summary.wait_for(|new| period_of(new) != period).await.is_ok() };
        tokio::select! {
            is_alive = changed => if !is_alive { return },
            () = mine_every(period, &network) => {}
        }
    }
}

async fn mine_every(period: Option<Duration>, network: &Weak<SavedNetwork>) {
    let Some(period) = period else { return std::future::pending().await };
    let mut ticks = interval_at(Instant::now() + period, period);
    // A machine that slept should not wake to a burst of blocks.
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        let Some(network) = network.upgrade() else { return std::future::pending().await };
        let id = network.id;
        let mined = async {
            NetworkHandle::step_by_step(network, Call::default())?.chain(None)?.mine(1).await
        };
        if let Err(error) = mined.await {
            tracing::warn!(network = id, "an automatic block was not mined: {error}");
        }
    }
}
