//! The fake LND's channels and graph.

use serde_json::{Value, json};

use super::{Call, NOT_FOUND, UNKNOWN, base64, bytes, number};
use crate::nodes::server::Answer;
use crate::nodes::simulated::model::{Channel, End, Model, Policy, State, TO_SELF_DELAY};

/// The fields that open and pending channels share. They name the peer's key differently.
fn summary(call: &Call<'_>, channel: &Channel, peer_field: &str) -> Option<Value> {
    let (own, other) = channel.seen_from(call.node)?;
    Some(json!({
        "channel_point": channel.point(),
        peer_field: call.model.key(other.node),
        "capacity": channel.capacity.to_string(),
        "local_balance": (own.balance_msat / 1000).to_string(),
        "remote_balance": (other.balance_msat / 1000).to_string(),
        "private": channel.is_private,
    }))
}

pub(super) fn list(call: &mut Call<'_>) -> Answer {
    let describe = |channel: &Channel| {
        let mut entry = summary(call, channel, "remote_pubkey")?;
        let settled: u64 = channel.ends.iter().map(|end| end.balance_msat).sum();
        entry["active"] = call.model.is_active(channel).into();
        entry["chan_id"] = channel.short_id?.to_string().into();
        entry["unsettled_balance"] = (channel.capacity - settled / 1000).to_string().into();
        entry["local_constraints"] = json!({"chan_reserve_sat": "0"});
        Some(entry)
    };
    let open = call.model.channels.iter().filter(|channel| channel.state == State::Open);
    json!({"channels": Value::from_iter(open.filter_map(describe))}).into()
}

pub(super) fn pending(call: &mut Call<'_>) -> Answer {
    let mut lists = json!({
        "pending_open_channels": [], "waiting_close_channels": [], "pending_force_closing_channels": [],
    });
    for channel in &call.model.channels {
        let Some(summary) = summary(call, channel, "remote_node_pub") else { continue };
        let mut entry = json!({"channel": summary});
        let list = match channel.state {
            State::Opening => "pending_open_channels",
            State::Closing { .. } => "waiting_close_channels",
            State::Closed { forced_by, height } if forced_by == Some(call.node) => {
                let maturity = height + TO_SELF_DELAY;
                entry["maturity_height"] = maturity.into();
                entry["blocks_til_maturity"] =
                    (i64::from(maturity) - i64::from(call.model.height)).into();
                "pending_force_closing_channels"
            }
            State::Open | State::Closed { .. } => continue,
        };
        lists[list].as_array_mut().unwrap().push(entry);
    }
    lists.into()
}

pub(super) fn open(call: &mut Call<'_>) -> Answer {
    let body = &call.body;
    let peer = call.model.with_key(&bytes(&body["node_pubkey"]).unwrap()).unwrap();
    let capacity = number(&body["local_funding_amount"]);
    match call.model.open(
        [call.node, peer],
        capacity,
        number(&body["push_sat"]),
        body["private"] == true,
    ) {
        Some(txid) => {
            let wire_order: Vec<_> = hex::decode(txid).unwrap().into_iter().rev().collect();
            json!({"funding_txid_bytes": base64(&hex::encode(wire_order)), "output_index": 0})
                .into()
        }
        None => Answer::Refusal(UNKNOWN, "not enough witness outputs, or the peer is not online"),
    }
}

pub(super) fn close(call: &mut Call<'_>) -> Answer {
    let forced_by = (call.query == "force=true").then_some(call.node);
    call.model.funded_by(call.tail.trim_end_matches("/0")).state = State::Closing { forced_by };
    Answer::Stream(vec![json!({"close_pending": {"output_index": 0}})])
}

fn edge_of(model: &Model, channel: &Channel) -> Value {
    let policy = |end: &End| {
        json!({
            "time_lock_delta": end.policy.cltv_delta,
            "fee_base_msat": end.policy.base_msat.to_string(),
            "fee_rate_milli_msat": end.policy.ppm.to_string(),
            "disabled": false,
        })
    };
    let [first, second] = &channel.ends;
    json!({
        "channel_id": channel.short_id.unwrap().to_string(),
        "chan_point": channel.point(),
        "capacity": channel.capacity.to_string(),
        "node1_pub": model.key(first.node),
        "node2_pub": model.key(second.node),
        "node1_policy": policy(first),
        "node2_policy": policy(second),
    })
}

pub(super) fn graph(call: &mut Call<'_>) -> Answer {
    json!({"edges": Value::from_iter(call.model.announced().map(|it| edge_of(&call.model, it)))})
        .into()
}

pub(super) fn edge(call: &mut Call<'_>) -> Answer {
    let mut known =
        call.model.channels.iter().filter(|it| !it.is_private || it.seen_from(call.node).is_some());
    match known.find(|it| it.short_id == Some(call.tail.parse().unwrap())) {
        Some(channel) => edge_of(&call.model, channel).into(),
        None => Answer::Refusal(NOT_FOUND, "edge not found"),
    }
}

/// As LND does, it takes a missing field for 0.
pub(super) fn set_policy(call: &mut Call<'_>) -> Answer {
    let body = &call.body;
    let cltv_delta = body["time_lock_delta"].as_u64().unwrap_or(0);
    if cltv_delta < 18 {
        return Answer::Refusal(UNKNOWN, "time lock delta is too small, minimum supported is 18");
    }
    let channel = call.model.funded_by(body["chan_point"]["funding_txid_str"].as_str().unwrap());
    channel.end_mut(call.node).policy = Policy {
        base_msat: number(&body["base_fee_msat"]),
        ppm: body["fee_rate_ppm"].as_u64().unwrap_or(0),
        cltv_delta,
    };
    json!({"failed_updates": []}).into()
}

pub(super) fn forwards(call: &mut Call<'_>) -> Answer {
    let [skipped, most] =
        ["index_offset", "num_max_events"].map(|it| call.body[it].as_u64().unwrap());
    let page =
        call.model.forwards(call.node).into_iter().skip(skipped as usize).take(most as usize);
    let events = page.map(|(time, [incoming, outgoing], amount_msat, fee_msat)| {
        json!({
            "timestamp_ns": format!("{time}000000000"),
            "chan_id_in": incoming.to_string(), "chan_id_out": outgoing.to_string(),
            "amt_out_msat": amount_msat.to_string(), "fee_msat": fee_msat.to_string(),
        })
    });
    json!({"forwarding_events": Value::from_iter(events)}).into()
}
