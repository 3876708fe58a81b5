//! Core Lightning's REST plugin over the model. A channel's id is its funding txid.

mod payments;

use hawser_nodes::drivers::short_id;
use parking_lot::MutexGuard;
use serde_json::{Value, json};

use super::model::{Channel, Model, Shared, State};
use crate::nodes::FakeDeployment;
use crate::nodes::server::{Answer, Request};

/// One request to one node.
struct Call<'a> {
    shared: &'a Shared,
    model: MutexGuard<'a, Model>,
    node: usize,
    params: Value,
}

impl Call<'_> {
    fn text(&self, name: &str) -> &str {
        self.params[name].as_str().unwrap()
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.params[name].as_u64()
    }

    /// The node whose key starts the parameter `name`.
    fn node_in(&self, name: &str) -> Option<usize> {
        self.model.with_key(self.text(name).split('@').next()?)
    }
}

pub(super) fn answer(shared: &Shared, node: usize, request: &Request) -> Answer {
    if request.headers["rune"] != FakeDeployment::RUNE {
        return Answer::Refusal(1501, "Not authorized: Not derived from master");
    }
    let call = &mut Call { shared, model: shared.model.lock(), node, params: request.body() };
    match request.line().trim_start_matches("POST /v1/") {
        "getinfo" => {
            let own = &call.model.nodes[node];
            json!({"id": own.key, "alias": own.name, "blockheight": call.model.height}).into()
        }
        "listconfigs" => {
            let value = if call.text("config") == "cltv-delta" { 80 } else { 10_000 };
            json!({"configs": {call.text("config"): {"value_int": value, "source": "default"}}})
                .into()
        }
        "listfunds" => {
            let outputs =
                [(true, "confirmed"), (false, "unconfirmed")].map(|(is_confirmed, status)| {
                    let amount_msat = call.model.coins(node, is_confirmed) * 1000;
                    json!({"amount_msat": amount_msat, "status": status, "reserved": false})
                });
            json!({"outputs": outputs}).into()
        }
        "newaddr" => json!({"p2tr": Model::address(node)}).into(),
        "withdraw" => withdraw(call),
        "listforwards" => forwards(call),
        "listpeers" => {
            let peer = call.node_in("id").filter(|peer| call.model.is_connected(node, *peer));
            json!({"peers": Value::from_iter(peer.map(|_| json!({"connected": true})))}).into()
        }
        "connect" => {
            let peer = call.node_in("id").unwrap();
            call.model.set_connected(node, peer, true);
            json!({"direction": "out"}).into()
        }
        "listpeerchannels" => {
            let own = call.model.channels.iter().filter_map(|it| peer_channel(call, it));
            json!({"channels": Value::from_iter(own)}).into()
        }
        "fundchannel" => open(call),
        "close" => {
            let txid = call.text("id").to_owned();
            call.model.funded_by(&txid).state = State::Closing { forced_by: None };
            json!({"type": "mutual"}).into()
        }
        "dev-fail" => {
            let peer = call.node_in("id");
            let is_shared =
                |it: &&mut Channel| it.seen_from(node).map(|(_, other)| other.node) == peer;
            call.model.channels.iter_mut().find(is_shared).unwrap().state =
                State::Closing { forced_by: Some(node) };
            json!({}).into()
        }
        "setchannel" => set_policy(call),
        "listchannels" => directions(call),
        method => payments::answer(call, method),
    }
}

fn peer_channel(call: &Call<'_>, channel: &Channel) -> Option<Value> {
    let (own, other) = channel.seen_from(call.node)?;
    let (state, status) = match channel.state {
        State::Opening => ("CHANNELD_AWAITING_LOCKIN", "Funding needs more confirmations"),
        State::Open => ("CHANNELD_NORMAL", "Channel ready for use."),
        State::Closing { forced_by: None } => ("CLOSINGD_COMPLETE", "We agreed on a closing fee"),
        State::Closing { .. } => ("AWAITING_UNILATERAL", "Failing due to dev-fail command"),
        State::Closed { forced_by, .. } if forced_by == Some(call.node) => {
            ("ONCHAIN", "1 outputs unresolved")
        }
        State::Closed { .. } => ("ONCHAIN", "All outputs resolved"),
    };
    Some(json!({
        "peer_id": call.model.key(other.node),
        "peer_connected": call.model.is_connected(call.node, other.node),
        "state": state,
        "status": [format!("{state}:{status}")],
        "channel_id": channel.txid,
        "short_channel_id": channel.short_id.map(short_id::text),
        "funding_txid": channel.txid,
        "funding_outnum": 0,
        "private": channel.is_private,
        "total_msat": channel.capacity * 1000,
        "to_us_msat": own.balance_msat,
        "spendable_msat": own.balance_msat,
    }))
}

fn open(call: &mut Call<'_>) -> Answer {
    let ends = [call.node, call.node_in("id").unwrap()];
    let capacity = call.number("amount").unwrap();
    let push = call.number("push_msat").unwrap_or(0) / 1000;
    match call.model.open(ends, capacity, push, call.params["announce"] == false) {
        Some(txid) => json!({"txid": txid, "outnum": 0}).into(),
        None => Answer::Refusal(301, "Could not afford that using all available UTXOs"),
    }
}

fn withdraw(call: &mut Call<'_>) -> Answer {
    let address = call.text("destination").to_owned();
    let sats = call.number("satoshi").unwrap();
    match call.model.send_coins(call.node, &address, sats) {
        Some(txid) => json!({"txid": txid}).into(),
        None => Answer::Refusal(301, "Could not afford that using all available UTXOs"),
    }
}

fn forwards(call: &Call<'_>) -> Answer {
    let all = call.model.forwards(call.node).into_iter();
    let entries = all.map(|(time, [incoming, outgoing], amount_msat, fee_msat)| {
        json!({
            "in_channel": short_id::text(incoming), "out_channel": short_id::text(outgoing),
            "out_msat": amount_msat, "fee_msat": fee_msat, "status": "settled",
            "resolved_time": time as f64 + 0.25,
        })
    });
    json!({"forwards": Value::from_iter(entries)}).into()
}

fn set_policy(call: &mut Call<'_>) -> Answer {
    let params = &call.params;
    let policy =
        &mut call.model.funded_by(params["id"].as_str().unwrap()).end_mut(call.node).policy;
    policy.base_msat = params["feebase"].as_u64().unwrap_or(policy.base_msat);
    policy.ppm = params["feeppm"].as_u64().unwrap_or(policy.ppm);
    json!({"channels": []}).into()
}

fn directions(call: &Call<'_>) -> Answer {
    let model = &call.model;
    let both = model.announced().flat_map(|channel| {
        channel.ends.iter().map(move |end| {
            json!({
                "source": model.key(end.node),
                "destination": model.key(channel.seen_from(end.node).unwrap().1.node),
                "short_channel_id": channel.short_id.map(short_id::text),
                "public": true,
                "active": model.is_active(channel),
                "amount_msat": channel.capacity * 1000,
                "base_fee_millisatoshi": end.policy.base_msat,
                "fee_per_millionth": end.policy.ppm,
                "delay": end.policy.cltv_delta,
                "htlc_minimum_msat": 0,
                "htlc_maximum_msat": channel.capacity * 990,
            })
        })
    });
    let filter = call.params.as_object().unwrap();
    let matching =
        both.filter(|direction| filter.iter().all(|(name, value)| direction[name] == *value));
    json!({"channels": Value::from_iter(matching)}).into()
}
