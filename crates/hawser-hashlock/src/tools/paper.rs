//! The controls of the paper market.

use hawser_core::{About, Effect, Reach};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::session::WriteSession;

pub(super) const ADVANCE_CLOCK: About = About {
    name: "advance_clock",
    toolset: "paper",
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Moves the paper market's clock forward, so that requests expire, fundings \
                  confirm and timelocks pass. The clock of a lab network that paper runs on moves \
                  with it. It can also silence the other side, to rehearse a refund.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct AdvanceClock {
    /// How far. 0 only reads the clock.
    #[schemars(range(max = 31_536_000))]
    seconds: u32,
    /// While true, the simulated traders neither quote, accept, fund nor claim. Stays as set.
    silent: Option<bool>,
}

/// The paper market's clock.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Clock {
    /// Its time. RFC 3339.
    #[schemars(with = "String")]
    now: Timestamp,
    /// The same in Unix seconds.
    unix_seconds: i64,
    /// Whether the simulated traders have stopped acting.
    silent: bool,
}

pub(super) async fn advance_clock(session: WriteSession, input: AdvanceClock) -> Result<Clock> {
    let clock = session.paper().advance(input.seconds, input.silent).await?;
    Ok(Clock { now: clock.now, unix_seconds: clock.now.as_second(), silent: clock.is_silent })
}
