//! LND's forwarding history.

use hawser_core::ToolError;
use serde::Deserialize;
use serde_json::json;

use crate::drivers::fields::Count;
use crate::drivers::rest::{Intent, Rest};
use crate::node::Forward;

const EVENTS_PER_REQUEST: usize = 5_000;

#[derive(Deserialize)]
struct History {
    forwarding_events: Vec<Event>,
}

#[derive(Deserialize)]
struct Event {
    timestamp_ns: Count,
    chan_id_in: Count,
    chan_id_out: Count,
    amt_out_msat: Count,
    fee_msat: Count,
}

pub(super) async fn list(rest: &Rest) -> Result<Vec<Forward>, ToolError> {
    let short_ids = super::channels::short_ids(rest).await?;
    let short_id = |Count(id)| Some(short_ids.get(&id).copied().unwrap_or(id));
    let mut forwards = Vec::new();
    loop {
        let body = json!({"index_offset": forwards.len(), "num_max_events": EVENTS_PER_REQUEST});
        let page: History = rest.post(Intent::Read, "/v1/switch", &body).await?;
        let is_last = page.forwarding_events.len() < EVENTS_PER_REQUEST;
        forwards.extend(page.forwarding_events.into_iter().map(|event| Forward {
            settled_at: event.timestamp_ns.0 / 1_000_000_000,
            incoming: short_id(event.chan_id_in),
            outgoing: short_id(event.chan_id_out),
            amount_msat: event.amt_out_msat.0,
            fee_msat: event.fee_msat.0,
        }));
        if is_last {
            return Ok(forwards);
        }
    }
}
