//! A network's clock.

use hawser_core::{About, Effect, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::results::{Success, count, success};
use super::{FAILURES, Tools};
use crate::executor::NetworkHandle;

pub(super) fn register(tools: &mut Tools) {
    tools.add(ADVANCE_TIME, advance_time);
}

const ADVANCE_TIME: About = About {
    name: "advance_time",
    toolset: FAILURES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Moves a network's clock forward, so that invoices expire and nodes' timers \
        fire. It mines nothing. Not with daemons, which keep the system's time.",
};

#[derive(Deserialize, JsonSchema)]
struct AdvanceTime {
    /// How far.
    #[schemars(range(min = 1))]
    seconds: u64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Clock {
    network_id: u32,
    /// The network's time now, in Unix seconds.
    time: u64,
}

async fn advance_time(
    network: NetworkHandle,
    AdvanceTime { seconds }: AdvanceTime,
) -> Result<Success<Clock>, ToolError> {
    let spec = network.spec();
    if spec.needs_drivers() {
        let daemons: Vec<_> = spec.daemons().map(|node| &node.name).collect();
        return Err(ToolError::invalid_state(format!(
            "The network's clock cannot move, since its daemons keep the system's time: {}.",
            suggest::list(&daemons)
        ))
        .hint("Use a network of built-in nodes, or give the invoice a short expiry and wait."));
    }
    let time = network.engine(move |it| it.advance_time(seconds).map(|()| it.now())).await?;
    let moved = count(usize::try_from(seconds).unwrap_or(usize::MAX), "second");
    Ok(success(format!("Moved the clock by {moved}."), Clock { network_id: network.id(), time }))
}
