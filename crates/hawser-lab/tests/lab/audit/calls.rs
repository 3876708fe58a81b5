//! Random calls, and what each must agree with.

use proptest::prelude::*;
use tokio_util::sync::CancellationToken;

use super::*;

type Name = &'static str;

#[derive(Clone, Debug)]
pub(super) enum Step {
    Open { from: Name, to: Name, sats: u64, push: u64, is_private: bool, mode: Opening },
    Pay { from: Name, to: Name, sats: u64 },
    Hold { from: Name, to: Name, sats: u64 },
    Resolve { is_settled: bool },
    Stall { from: Name, at: Name, to: Name },
    Release { node: Name, fail: bool },
    Close { node: Name, channel: usize, force: bool },
    Cheat { node: Name, channel: usize },
    Deposit(Name),
    Traffic { seed: u8, routing: Name },
    Fee { node: Name, msat: u32 },
    Link { one: Name, other: Name, online: bool },
    Mine(u32),
    Reorg(u32),
    Feerate(u32),
    Wait(u32),
    Stop(Name),
    Start(Name),
    Save,
    Restore,
    Restart,
    Cancel(Name),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Opening {
    Mined,
    Unconfirmed,
    ZeroConf,
}

pub(super) fn step() -> impl Strategy<Value = Step> {
    use prop::sample::select;
    let node = || select(&NODES[..]);
    let any_node = || prop_oneof![2 => node(), 1 => select(&BACKENDS[..])];
    let pair = || (0..4_usize, 1..4_usize).prop_map(|(at, by)| (NODES[at], NODES[(at + by) % 4]));
    // Dust, the smallest outputs that a commitment has, and ordinary amounts.
    let sats = || prop_oneof![1 => 1..354_u64, 1 => 353..359_u64, 3 => 1_000..30_000_u64];
    let mode =
        select(&[Opening::Mined, Opening::Mined, Opening::Unconfirmed, Opening::ZeroConf][..]);
    let cancellable =
        select(&["mine_blocks", "simulate_traffic", "reorg_chain", "restore_snapshot"][..]);
    prop_oneof![
        7 => (pair(), 20_000..400_000_u64, select(&[0, 360, 10_000][..]), prop::bool::weighted(0.2), mode)
            .prop_map(|((from, to), sats, push, is_private, mode)| {
                Step::Open { from, to, sats, push, is_private, mode }
            }),
        10 => (pair(), prop_oneof![sats(), 1..320_000_u64])
            .prop_map(|((from, to), sats)| Step::Pay { from, to, sats }),
        8 => (pair(), sats()).prop_map(|((from, to), sats)| Step::Hold { from, to, sats }),
        4 => any::<bool>().prop_map(|is_settled| Step::Resolve { is_settled }),
        2 => (pair(), node()).prop_map(|((from, to), at)| Step::Stall { from, at, to }),
        1 => (node(), any::<bool>()).prop_map(|(node, fail)| Step::Release { node, fail }),
        4 => (node(), 0..6_usize, prop::bool::weighted(0.7))
            .prop_map(|(node, channel, force)| Step::Close { node, channel, force }),
        2 => (node(), 0..6_usize).prop_map(|(node, channel)| Step::Cheat { node, channel }),
        1 => node().prop_map(Step::Deposit),
        1 => (any::<u8>(), select(&["balances", "gossip"][..]))
            .prop_map(|(seed, routing)| Step::Traffic { seed, routing }),
        1 => (node(), 0..3_000_u32).prop_map(|(node, msat)| Step::Fee { node, msat }),
        2 => (pair(), any::<bool>()).prop_map(|((one, other), online)| Step::Link { one, other, online }),
        6 => prop_oneof![3 => 1..10_u32, 2 => 100..300_u32].prop_map(Step::Mine),
        3 => prop_oneof![2 => 1..8_u32, 1 => 8..100_u32].prop_map(Step::Reorg),
        4 => select(&[1, 1, 1, 2, 10, 200, 2_000][..]).prop_map(Step::Feerate),
        1 => (1..1_000_u32).prop_map(Step::Wait),
        3 => any_node().prop_map(Step::Stop),
        7 => any_node().prop_map(Step::Start),
        1 => Just(Step::Save),
        1 => Just(Step::Restore),
        2 => Just(Step::Restart),
        1 => cancellable.prop_map(Step::Cancel),
    ]
}

impl Bench {
    /// Makes a call that the network's state may rule out, but that must not break.
    async fn attempt(&self, tool: &str, arguments: Value) -> Result<Value, ToolError> {
        let outcome = self.call(tool, arguments.clone(), Call::default()).await;
        if let Err(error) = &outcome {
            let is_refusal = matches!(error.code, ErrorCode::InvalidState | ErrorCode::NotFound);
            assert!(is_refusal, "{tool} {arguments}: {error:?}");
        }
        outcome
    }

    /// A node's channels, or none if it is stopped.
    async fn channels_if_running(&self, node: &str) -> Vec<Value> {
        let listed = self.attempt("list_channels", json!({"nodeName": node})).await;
        listed.map(|it| it["channels"].as_array().unwrap().clone()).unwrap_or_default()
    }

    async fn open_point(&self, node: &str, index: usize) -> Option<Value> {
        let mut open = self.channels_if_running(node).await;
        open.retain(|channel| channel["status"] == "Open");
        open.get(index % open.len().max(1)).map(|channel| channel["channelPoint"].clone())
    }

    /// The tip and every node's channels.
    async fn visible_state(&self) -> Value {
        let tip = self.attempt("get_blockchain_info", json!({})).await.ok();
        let mut state = vec![json!(tip.map(|it| it["bestblockhash"].clone()))];
        for node in NODES {
            state.push(self.channels_if_running(node).await.into());
        }
        state.into()
    }
}

impl Step {
    pub(super) async fn take(&self, bench: Bench) -> Bench {
        if let Self::Restart = self {
            return bench.reopened(drop).await;
        }
        if let Some((tool, arguments)) = self.next_call(&bench).await {
            bench.attempt(tool, arguments).await.ok();
        }
        bench
    }

    /// Takes a step that has something to check, or else gives the call that takes it.
    async fn next_call(&self, bench: &Bench) -> Option<(&'static str, Value)> {
        Some(match *self {
            Self::Open { from, to, sats, push, is_private, mode } => {
                let arguments = json!({
                    "fromNode": from, "toNode": to, "sats": sats, "pushSats": push,
                    "isPrivate": is_private, "autoMine": matches!(mode, Opening::Mined),
                    "zeroConf": matches!(mode, Opening::ZeroConf),
                });
                check_opened_is_open(bench, arguments, [from, to]).await;
                return None;
            }
            Self::Pay { from, to, sats } => {
                let arguments = json!({"fromNode": from, "toNode": to, "amount": sats});
                let route = bench.attempt("query_route", arguments.clone()).await;
                let paid = bench.attempt("send_keysend", arguments).await;
                let fee =
                    |outcome: &Result<Value, _>| Some(outcome.as_ref().ok()?["feeMsat"].clone());
                assert_eq!(fee(&route), fee(&paid), "{self:?}: {route:?}, then {paid:?}");
                return None;
            }
            Self::Hold { from, to, sats } => {
                let arguments = json!({"nodeName": to, "amount": sats, "hold": true});
                let invoice = bench.attempt("create_invoice", arguments).await.ok()?;
                ("pay_invoice", json!({"fromNode": from, "invoice": invoice["invoice"]}))
            }
            Self::Resolve { is_settled } => {
                let listed = bench.ok("list_payments", json!({})).await;
                let held =
                    listed["payments"].as_array()?.iter().rfind(|it| it["status"] == "pending")?;
                let tool = if is_settled { "settle_invoice" } else { "cancel_invoice" };
                (tool, json!({"nodeName": held["toNode"], "paymentHash": held["paymentHash"]}))
            }
            Self::Stall { from, at, to } => {
                let fault = |count: u32| json!({"nodeName": at, "fault": "stall", "count": count});
                bench.attempt("set_payment_fault", fault(1)).await.ok()?;
                let payment = json!({"fromNode": from, "toNode": to, "amount": 4_000});
                bench.attempt("send_keysend", payment).await.ok();
                ("set_payment_fault", fault(0))
            }
            Self::Release { node, fail } => {
                ("release_payments", json!({"nodeName": node, "fail": fail}))
            }
            Self::Close { node, channel, force } => {
                let point = bench.open_point(node, channel).await?;
                ("close_channel", json!({"nodeName": node, "channelPoint": point, "force": force}))
            }
            Self::Cheat { node, channel } => {
                let point = bench.open_point(node, channel).await?;
                ("broadcast_revoked_state", json!({"nodeName": node, "channelPoint": point}))
            }
            Self::Deposit(node) => ("deposit_funds", json!({"nodeName": node, "sats": 50_000})),
            Self::Traffic { seed, routing } => {
                ("simulate_traffic", json!({"payments": 3, "seed": seed, "routing": routing}))
            }
            Self::Fee { node, msat } => {
                ("set_channel_policy", json!({"nodeName": node, "baseFeeMsat": msat}))
            }
            Self::Link { one, other, online } => {
                ("set_link", json!({"nodeName": one, "peerName": other, "online": online}))
            }
            Self::Mine(blocks) => ("mine_blocks", json!({"blocks": blocks})),
            Self::Reorg(depth) => {
                let refusal = bench.attempt("reorg_chain", json!({"depth": depth})).await.err()?;
                let (_, advice) = refusal.message.split_once("A depth of at most ")?;
                let depth: u32 = advice.split(' ').next()?.parse().unwrap();
                bench.ok("reorg_chain", json!({"depth": depth})).await;
                return None;
            }
            Self::Feerate(rate) => ("set_feerate", json!({"satsPerVbyte": rate})),
            Self::Wait(seconds) => ("advance_time", json!({"seconds": seconds})),
            Self::Stop(node) => ("stop_node", json!({"nodeName": node})),
            Self::Start(node) => ("start_node", json!({"nodeName": node})),
            Self::Save => {
                bench.ok("delete_snapshot", json!({"snapshot": "saved"})).await;
                ("save_snapshot", json!({"snapshot": "saved"}))
            }
            Self::Restore => ("restore_snapshot", json!({"snapshot": "saved"})),
            Self::Cancel(tool) => {
                check_cancelled_changes_nothing(bench, tool).await;
                return None;
            }
            Self::Restart => return None,
        })
    }
}

async fn check_opened_is_open(bench: &Bench, arguments: Value, ends: [Name; 2]) {
    let Ok(opened) = bench.attempt("open_channel", arguments).await else { return };
    for end in ends.into_iter().filter(|_| opened["pending"].is_null()) {
        let channels = bench.channels_if_running(end).await;
        let channel = channels.iter().find(|it| it["channelPoint"] == opened["channelPoint"]);
        assert!(channel.is_some_and(|it| it["isActive"] == true), "{opened}: {channel:?}");
    }
}

async fn check_cancelled_changes_nothing(bench: &Bench, tool: &str) {
    let arguments = match tool {
        "mine_blocks" => json!({"blocks": 150}),
        "simulate_traffic" => json!({"payments": 3}),
        "reorg_chain" => json!({"depth": 3}),
        _ => json!({"snapshot": "saved"}),
    };
    let before = bench.visible_state().await;
    let cancellation = CancellationToken::new();
    let call = Call::new(cancellation.clone()).on_progress(move |_| cancellation.cancel());
    if bench.call(tool, arguments, call).await.is_err() {
        assert_eq!(bench.visible_state().await, before, "{tool}");
    }
}
