//! The controls of the paper market.

use hawser_core::Effect;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::List;
use crate::desk::Desk;
use crate::{Result, paper};

pub(super) fn tools(list: &mut List) {
    list.add("advance_clock", Effect::Write, advance_clock,
        "Moves the paper market's clock forward, so that requests expire and timelocks pass. It can also silence the other side, to rehearse a refund.");
}

#[derive(Deserialize, JsonSchema)]
struct AdvanceClock {
    /// How far. 0 only reads the clock.
    #[schemars(range(max = 31_536_000))]
    seconds: u32,
    /// While true, the simulated traders neither quote, accept, fund nor claim. Stays as set.
    silent: Option<bool>,
}

async fn advance_clock(desk: Desk, input: AdvanceClock) -> Result<Value> {
    paper::with(&desk, move |market| {
        market.is_silent = input.silent.unwrap_or(market.is_silent);
        market.advance(input.seconds.into());
        Ok(json!({"now": market.now, "unixSeconds": market.now.as_second(), "silent": market.is_silent}))
    }).await
}
