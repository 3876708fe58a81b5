//! Eclair's API over the model. A channel's id is its funding txid.

mod payments;

use std::collections::HashMap;

use hawser_core::http::Url;
use hawser_nodes::drivers::short_id;
use parking_lot::MutexGuard;
use serde_json::{Value, json};

use super::model::{Channel, Model, Shared, State};
use crate::nodes::server::{Answer, Request};

/// No user, and Polar's password.
const AUTHORIZATION: &str = "Basic OmVjbGFpcnB3";

/// One request to one node.
struct Call<'a> {
    model: MutexGuard<'a, Model>,
    node: usize,
    form: HashMap<String, String>,
}

impl Call<'_> {
    fn text(&self, name: &str) -> String {
        self.form[name].clone()
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.form.get(name).map(|text| text.parse().unwrap())
    }

    /// The seconds that a list covers: by default the last day, without the current second.
    fn period(&self) -> std::ops::Range<u64> {
        let now = super::payments::now();
        self.number("from").unwrap_or(now - 86_400)..self.number("to").unwrap_or(now)
    }

    /// The node whose key starts the field `name`.
    fn node_in(&self, name: &str) -> Option<usize> {
        self.model.with_key(self.form[name].split('@').next()?)
    }
}

fn refusal(status: u16, words: &str) -> Answer {
    Answer::Status(status, json!({"error": words}))
}

fn timestamp(unix: u64) -> Value {
    json!({"unix": unix})
}

/// The answer of its bitcoind to `getblockchaininfo`, which is all that the driver asks there.
pub(super) fn height_of_backend(shared: &Shared) -> Answer {
    json!({"result": {"blocks": shared.model.lock().height, "mediantime": 0}}).into()
}

pub(super) fn answer(shared: &Shared, node: usize, request: &Request) -> Answer {
    if request.headers["authorization"] != AUTHORIZATION {
        return refusal(401, "The supplied authentication is invalid");
    }
    let form = Url::parse(&format!("form:?{}", request.text)).unwrap();
    let form = form.query_pairs().into_owned().collect();
    let call = &mut Call { model: shared.model.lock(), node, form };
    match request.line().trim_start_matches("POST /") {
        "getinfo" => {
            let own = &call.model.nodes[node];
            json!({"nodeId": own.key, "alias": own.name, "blockHeight": call.model.height}).into()
        }
        "onchainbalance" => {
            let [confirmed, unconfirmed] = [true, false].map(|it| call.model.coins(node, it));
            json!({"confirmed": confirmed, "unconfirmed": unconfirmed}).into()
        }
        "getnewaddress" => json!(Model::address(node)).into(),
        "sendonchain" => {
            let (address, sats) = (call.text("address"), call.number("amountSatoshis").unwrap());
            match call.model.send_coins(node, &address, sats) {
                Some(txid) => json!(txid).into(),
                None => refusal(500, "Insufficient funds (code: -4)"),
            }
        }
        "peers" => {
            let peers = (0..call.model.nodes.len()).filter(|it| call.model.is_connected(node, *it));
            let entry = |peer| json!({"nodeId": call.model.key(peer), "state": "CONNECTED"});
            Value::from_iter(peers.map(entry)).into()
        }
        "connect" => {
            let peer = call.node_in("uri").unwrap();
            let is_new = call.model.set_connected(node, peer, true);
            json!(if is_new { "connected" } else { "already connected" }).into()
        }
        "channels" => {
            Value::from_iter(call.model.channels.iter().filter_map(|it| entry(call, it))).into()
        }
        "open" => open(call),
        "close" => close(call, None),
        "forceclose" => close(call, Some(node)),
        "allupdates" => {
            let update = |it: &Channel| json!({"shortChannelId": it.short_id.map(short_id::text)});
            Value::from_iter(call.model.announced().flat_map(|it| [update(it), update(it)])).into()
        }
        "allchannels" => {
            let entry = |it: &Channel| json!({"shortChannelId": it.short_id.map(short_id::text)});
            Value::from_iter(call.model.announced().map(entry)).into()
        }
        "updaterelayfee" => set_fees(call),
        "audit" => audit(call),
        method => payments::answer(call, method),
    }
}

fn entry(call: &Call<'_>, channel: &Channel) -> Option<Value> {
    let (own, other) = channel.seen_from(call.node)?;
    let stage = match channel.state {
        State::Opening => "WAIT_FOR_DUAL_FUNDING_CONFIRMED",
        State::Open => "NORMAL",
        State::Closing { forced_by: None } => "NEGOTIATING_SIMPLE",
        State::Closed { forced_by: None, .. } => return None,
        State::Closing { .. } | State::Closed { .. } => "CLOSING",
    };
    let is_away = !call.model.is_connected(call.node, other.node) && stage != "CLOSING";
    let spec = json!({"htlcs": [], "toLocal": own.balance_msat, "toRemote": other.balance_msat});
    let mut data = json!({
        "type": format!("DATA_{stage}"),
        "commitments": {
            "channelParams": {"channelFlags": {"announceChannel": !channel.is_private}},
            "active": [{
                "fundingInput": channel.point(),
                "fundingAmount": channel.capacity,
                "localFunding": {"shortChannelId": channel.short_id.map(short_id::text)},
                "localCommit": {"spec": spec},
            }],
        },
    });
    if channel.state == State::Open {
        data["channelUpdate"] = json!({
            "feeBaseMsat": own.policy.base_msat,
            "feeProportionalMillionths": own.policy.ppm,
            "cltvExpiryDelta": own.policy.cltv_delta,
        });
    }
    let state = if is_away { "OFFLINE" } else { stage };
    let peer = call.model.key(other.node);
    Some(json!({"nodeId": peer, "channelId": channel.txid, "state": state, "data": data}))
}

fn open(call: &mut Call<'_>) -> Answer {
    let ends = [call.node, call.node_in("nodeId").unwrap()];
    let capacity = call.number("fundingSatoshis").unwrap();
    let push = call.number("pushMsat").unwrap_or(0) / 1000;
    let is_private = call.text("announceChannel") == "false";
    match call.model.open(ends, capacity, push, is_private) {
        Some(txid) => {
            json!(format!("created channel {txid} with fundingTxId={txid} and fees=0 sat"))
        }
        None => json!("channel funding error"),
    }
    .into()
}

fn close(call: &mut Call<'_>, forced_by: Option<usize>) -> Answer {
    let id = call.text("channelId");
    call.model.funded_by(&id).state = State::Closing { forced_by };
    json!({&id: format!("closed channel {id}")}).into()
}

fn set_fees(call: &mut Call<'_>) -> Answer {
    let (node, peer) = (call.node, call.node_in("nodeId"));
    let base_msat = call.number("feeBaseMsat").unwrap();
    let ppm = call.number("feeProportionalMillionths").unwrap();
    let is_shared = |it: &&mut Channel| it.seen_from(node).map(|(_, other)| other.node) == peer;
    let outcomes = call.model.channels.iter_mut().filter(is_shared).map(|channel| {
        let policy = &mut channel.end_mut(node).policy;
        policy.base_msat = base_msat;
        policy.ppm = ppm;
        (channel.txid.clone(), "ok")
    });
    Value::from_iter(outcomes).into()
}

fn audit(call: &Call<'_>) -> Answer {
    let id_of = |short_id| {
        &call.model.channels.iter().find(|channel| channel.short_id == Some(short_id)).unwrap().txid
    };
    let all = call.model.forwards(call.node).into_iter().filter(|it| call.period().contains(&it.0));
    let relayed = all.map(|(time, [incoming, outgoing], amount_msat, fee_msat)| {
        json!({
            "type": "payment-relayed",
            "amountIn": amount_msat + fee_msat, "amountOut": amount_msat,
            "fromChannelId": id_of(incoming), "toChannelId": id_of(outgoing),
            "settledAt": timestamp(time),
        })
    });
    json!({"relayed": Value::from_iter(relayed)}).into()
}
