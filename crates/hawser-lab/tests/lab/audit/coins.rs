//! Counting every satoshi of a chain, through the tools alone.

use std::collections::BTreeMap;

use rust_decimal::Decimal;

use super::*;

/// Longer than the longest time lock of a route, with the waits for a claim and a sweep after it.
const MOST_BLOCKS: u32 = 2_700;
const BLOCKS_AT_ONCE: u32 = 150;
/// The anchors of eight forced closes. They wait for a miner, and no channel's record has them.
const MOST_IN_ANCHORS_SATS: u64 = 8 * 660;

/// Where the coins are, as far as the tools say.
#[derive(Debug, Default)]
struct Count {
    issued: u64,
    in_wallets: u64,
    mempool_fees: u64,
    /// The capacity of each channel whose funding is unspent, by its point.
    open: BTreeMap<String, u64>,
    /// The channels that an end lists as closing.
    closing: BTreeMap<String, Value>,
    unsettled: Vec<Value>,
}

fn sats(text: &Value) -> u64 {
    text.as_str().unwrap().parse().unwrap()
}

fn sats_of_btc(btc: &Value) -> u64 {
    let text = btc.to_string();
    let btc = text.parse().or_else(|_| Decimal::from_scientific(&text)).unwrap();
    (btc * Decimal::from(100_000_000)).try_into().unwrap()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

async fn count(bench: &Bench) -> Count {
    let height = bench.height().await.as_u64().unwrap();
    let issued = (1..=height).map(|block| 5_000_000_000_u64.unbounded_shr((block / 150) as u32));
    let mut count = Count { issued: issued.sum(), ..Count::default() };
    for backend in BACKENDS {
        let wallet = &bench.on_node("get_bitcoin_wallet_info", backend).await["walletInfo"];
        let parts = ["balance", "unconfirmed_balance", "immature_balance"];
        count.in_wallets += parts.iter().map(|part| sats_of_btc(&wallet[part])).sum::<u64>();
    }
    let mempool = bench.ok("get_mempool", json!({})).await;
    count.mempool_fees =
        items(&mempool["transactions"]).map(|it| it["fee"].as_u64().unwrap()).sum();
    count.unsettled.extend(items(&mempool["transactions"]).cloned());
    for node in NODES {
        count.in_wallets +=
            sats(&bench.on_node("get_wallet_balance", node).await["balance"]["total"]);
        for channel in items(&bench.channels(node).await) {
            count.add_channel(bench, channel).await;
        }
    }
    let mut offset = 0;
    loop {
        let page = bench.ok("list_payments", json!({"offset": offset})).await;
        let pending = items(&page["payments"]).filter(|payment| payment["status"] == "pending");
        count.unsettled.extend(pending.cloned());
        offset += items(&page["payments"]).count();
        if page["omitted"].is_null() {
            return count;
        }
    }
}

impl Count {
    async fn add_channel(&mut self, bench: &Bench, channel: &Value) {
        let point = channel["channelPoint"].as_str().unwrap();
        let (txid, index) = point.split_once(':').unwrap();
        let funding = bench.call("get_transaction", json!({"txid": txid}), Call::default()).await;
        let funding = funding.unwrap_or_else(|_| panic!("its funding is gone: {channel}"));
        if funding["outputs"][index.parse::<usize>().unwrap()]["spentBy"].is_null() {
            self.open.insert(point.to_owned(), sats(&channel["capacity"]));
        } else {
            self.closing.insert(point.to_owned(), channel.clone());
        }
        if channel["status"] == "Force Closing" {
            assert!(channel["waitingFor"].is_string(), "{channel}");
        }
        if channel["isActive"] != true || !channel["pendingBalance"].is_null() {
            self.unsettled.push(channel.clone());
        }
    }

    /// What is in no wallet, no open channel and no fee.
    fn elsewhere(&self) -> u64 {
        let found = self.in_wallets + self.mempool_fees + self.open.values().sum::<u64>();
        self.issued.checked_sub(found).unwrap_or_else(|| panic!("coins were made: {self:?}"))
    }
}

/// Starts every node and checks that the tools show where the coins are. Then lets the fees fall,
/// mines until nothing is under way, and checks that every satoshi has arrived.
pub(super) async fn audit(bench: &Bench) {
    for node in BACKENDS.iter().chain(&NODES) {
        bench.call("start_node", json!({"nodeName": node}), Call::default()).await.ok();
    }
    for (at, one) in NODES.iter().enumerate() {
        for other in &NODES[..at] {
            bench.ok("set_link", json!({"nodeName": one, "peerName": other, "online": true})).await;
        }
    }
    let mut now = count(bench).await;
    let shown: u64 = now.closing.values().map(|channel| sats(&channel["capacity"])).sum();
    assert!(
        now.elsewhere() <= shown + MOST_IN_ANCHORS_SATS,
        "no tool shows {} sats: {now:?}",
        now.elsewhere()
    );

    bench.ok("set_feerate", json!({"satsPerVbyte": 1})).await;
    for _ in 0..MOST_BLOCKS / BLOCKS_AT_ONCE {
        bench.ok("mine_blocks", json!({"blocks": BLOCKS_AT_ONCE})).await;
        // LDK gives back the parts of an incomplete payment by the clock.
        bench.ok("advance_time", json!({"seconds": 300})).await;
        now = count(bench).await;
        if now.unsettled.is_empty() {
            break;
        }
    }
    assert!(now.unsettled.is_empty(), "still under way: {}", json!(now.unsettled));
    assert_eq!(now.elsewhere(), 0, "stranded: {now:?}");
}
