//! Opt-in: LND's own command line, unchanged, on built-in nodes.

use std::process::Stdio;
use std::time::Duration;

use ::bitcoin::hashes::{Hash, sha256};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use tokio::process::Command;

use super::*;

/// `lncli`, pointed at one node.
struct Lncli {
    node: Value,
    /// Its home folder, so that it finds no profile of the user's.
    home: PathBuf,
}

impl Lncli {
    async fn of(bench: &Bench, name: &str) -> Self {
        Self { node: App::open(bench, name).await.node, home: bench.home.path().to_owned() }
    }

    fn pubkey(&self) -> &str {
        text(&self.node["pubkey"])
    }

    /// Runs a command, and gives the last JSON that it prints, or else its error.
    async fn run(&self, command: &str) -> Result<Value, String> {
        let paths = &self.node["paths"];
        let output = Command::new(std::env::var("HAWSER_TEST_LNCLI").unwrap())
            .env_clear()
            .env("HOME", &self.home)
            .arg(format!("--rpcserver=127.0.0.1:{}", self.node["ports"]["grpc"]))
            .args(["--network=regtest", "--tlscertpath", text(&paths["tlsCert"])])
            .args(["--macaroonpath", text(&paths["adminMacaroon"])])
            .args(command.split(' '))
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output();
        let output = tokio::time::timeout(Duration::from_secs(60), output).await;
        let output = output.unwrap_or_else(|_| panic!("{command} did not end")).unwrap();
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into_owned());
        }
        let json = output.stdout.iter().position(|byte| *byte == b'{').unwrap_or(0);
        let printed = serde_json::Deserializer::from_slice(&output.stdout[json..]).into_iter();
        Ok(printed.map_while(Result::ok).last().unwrap_or_default())
    }

    async fn ok(&self, command: &str) -> Value {
        self.run(command).await.unwrap_or_else(|error| panic!("{command}: {error}"))
    }

    /// Runs a command, and checks the value at a JSON `pointer` in what it prints.
    async fn shows(&self, command: &str, pointer: &str, expected: impl Into<Value>) -> Value {
        let printed = self.ok(command).await;
        assert_eq!(printed.pointer(pointer), Some(&expected.into()), "{command}: {printed:#}");
        printed
    }

    async fn refuses(&self, command: &str, words: &str) {
        let error = self.run(command).await.unwrap_err();
        assert!(error.contains(words), "{command}: {error}");
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

async fn mine(bench: &Bench) {
    bench.ok("mine_blocks", json!({"blocks": 6})).await;
}

/// alice → bob → carol, with a client for each.
async fn line() -> (Bench, [Lncli; 3]) {
    let bench = Bench::line().await;
    let alice = Lncli::of(&bench, "alice").await;
    let bob = Lncli::of(&bench, "bob").await;
    let carol = Lncli::of(&bench, "carol").await;
    (bench, [alice, bob, carol])
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_LNCLI"]
async fn lncli_reads_the_node_and_its_macaroons() {
    let (_bench, [alice, bob, _]) = line().await;
    alice.shows("getinfo", "/alias", "alice").await;
    alice.shows("version", "/lnd/app_minor", 20).await;
    alice.shows("--macaroonip=127.0.0.1 getinfo", "/num_active_channels", 1).await;
    alice.refuses("--macaroonip=192.0.2.1 getinfo", "locked to different IP address").await;
    alice.refuses("--macaroontimeout=-5 getinfo", "macaroon has expired").await;
    let file = text(&alice.node["paths"]["invoiceMacaroon"]);
    let allowed =
        ["address:read", "address:write", "invoices:read", "invoices:write", "onchain:read"];
    let print = format!("printmacaroon {}", hex::encode(std::fs::read(file).unwrap()));
    alice.shows(&print, "/permissions", allowed).await;
    alice.refuses("bakemacaroon info:read", "Use a real LND").await;

    let signed = alice.ok("signmessage hello").await;
    let verify = format!("verifymessage hello {}", text(&signed["signature"]));
    bob.shows(&verify, "/pubkey", alice.pubkey()).await;
    let graph = alice.ok("describegraph").await;
    let edge = format!("getchaninfo {}", text(&graph["edges"][0]["channel_id"]));
    alice.shows(&edge, "/capacity", "100000").await;
    alice.shows(&format!("getnodeinfo {}", bob.pubkey()), "/num_channels", 2).await;
    alice.shows("getnetworkinfo", "/num_nodes", 3).await;
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_LNCLI"]
async fn lncli_invoices_and_pays() {
    let (_bench, [alice, bob, carol]) = line().await;
    let added = carol.ok("addinvoice --amt=1000 --memo=tea").await;
    let (invoice, hash) = (text(&added["payment_request"]), text(&added["r_hash"]));
    alice.shows(&format!("decodepayreq {invoice}"), "/description", "tea").await;
    let pay = format!("payinvoice --force --json {invoice}");
    alice.shows(&pay, "/status", "SUCCEEDED").await;
    alice.refuses(&pay, "invoice is already paid").await;
    alice.shows(&format!("trackpayment --json {hash}"), "/value_sat", "1000").await;
    alice.shows("listpayments", "/payments/0/payment_hash", hash).await;
    carol.shows(&format!("lookupinvoice {hash}"), "/state", "SETTLED").await;
    carol.shows("listinvoices", "/invoices/0/amt_paid_sat", "1000").await;
    // By default it ends the range at the start of this second, which the forward may be after.
    bob.shows("fwdinghistory --end_time=4000000000", "/forwarding_events/0/amt_out", "1000").await;

    // Without --json, it draws a table, for which it looks up each hop's alias.
    alice
        .ok(&format!("sendpayment --keysend --amt=20 --data=65537=ab --dest={}", carol.pubkey()))
        .await;
    carol.shows("listinvoices", "/invoices/1/htlcs/0/custom_records/65537", "ab").await;
    carol.refuses("addinvoice --amp", "Use a real LND").await;
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_LNCLI"]
async fn lncli_holds_and_chooses_routes() {
    let (_bench, [alice, bob, carol]) = line().await;
    let hash = sha256::Hash::hash(&[7; 32]);
    let held = carol.ok(&format!("addholdinvoice --amt=500 {hash}")).await;
    let target = format!("/v2/invoices/subscribe/{}", URL_SAFE.encode(hash));
    let mut states =
        App::of(carol.node.clone()).await.rest_stream("GET", &target, Value::Null).await;
    let pay = format!("payinvoice --force --json {}", text(&held["payment_request"]));
    tokio::join!(alice.shows(&pay, "/status", "SUCCEEDED"), async {
        while states.ok().await["state"] != "ACCEPTED" {}
        carol.ok(&format!("settleinvoice {}", hex::encode([7; 32]))).await
    });
    let unwanted = carol.ok("addinvoice --amt=5").await["r_hash"].take();
    carol.ok(&format!("cancelinvoice {}", text(&unwanted))).await;
    carol.shows(&format!("lookupinvoice {}", text(&unwanted)), "/state", "CANCELED").await;

    let query = format!("queryroutes --amt=300 --dest={}", carol.pubkey());
    let found = alice.shows(&query, "/routes/0/hops/1/pub_key", carol.pubkey()).await;
    let estimate = format!("estimateroutefee --amt=300 --dest={}", carol.pubkey());
    alice
        .shows(&estimate, "/routing_fee_msat", found["routes"][0]["total_fees_msat"].clone())
        .await;
    let added = carol.ok("addinvoice --amt=300").await;
    let (hops, secret) = ([bob.pubkey(), carol.pubkey()].join(","), text(&added["payment_addr"]));
    let route =
        alice.ok(&format!("buildroute --amt=300 --hops={hops} --payment_addr={secret}")).await;
    let send = format!("sendtoroute --payment_hash={} --routes={route}", text(&added["r_hash"]));
    alice.shows(&send, "/status", "SUCCEEDED").await;
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_LNCLI"]
async fn lncli_sends_coins() {
    let bench = Bench::started(2, 1).await;
    let (alice, bob) = (Lncli::of(&bench, "alice").await, Lncli::of(&bench, "bob").await);
    bench.ok("deposit_funds", json!({"nodeName": "alice", "sats": 1_000_000})).await;
    alice.shows("walletbalance", "/confirmed_balance", "1000000").await;
    alice.shows("listunspent", "/utxos/0/amount_sat", 1_000_000).await;
    let address = bob.ok("newaddress p2wkh").await["address"].take();
    let outputs = json!({text(&address): 20_000});
    assert_ne!(alice.ok(&format!("estimatefee --conf_target=6 {outputs}")).await["fee_sat"], "0");
    let sent = alice.ok(&format!("sendcoins --force --amt=30000 --addr={}", text(&address))).await;
    mine(&bench).await;
    bob.shows("listchaintxns", "/transactions/0/tx_hash", sent["txid"].clone()).await;
    alice.ok(&format!("sendmany --sat_per_vbyte=3 {outputs}")).await;
    bob.shows("walletbalance", "/total_balance", "50000").await;
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_LNCLI"]
async fn lncli_opens_and_closes_a_channel() {
    let bench = Bench::started(2, 1).await;
    let (alice, bob) = (Lncli::of(&bench, "alice").await, Lncli::of(&bench, "bob").await);
    bench.ok("deposit_funds", json!({"nodeName": "alice", "sats": 1_000_000})).await;
    let uri = bob.ok("getinfo").await["uris"][0].take();
    alice.ok(&format!("connect {}", text(&uri))).await;
    alice.ok(&format!("disconnect {}", bob.pubkey())).await;
    alice.shows("listpeers", "/peers", json!([])).await;
    alice.ok(&format!("connect {}", text(&uri))).await;
    alice.shows("listpeers", "/peers/0/pub_key", bob.pubkey()).await;

    let opened = alice.ok(&format!("openchannel {} 200000 50000", bob.pubkey())).await;
    alice.shows("pendingchannels", "/pending_open_channels/0/channel/capacity", "200000").await;
    mine(&bench).await;
    let listed = alice.shows("listchannels", "/channels/0/active", true).await;
    let point = text(&listed["channels"][0]["channel_point"]);
    assert!(point.starts_with(text(&opened["funding_txid"])));
    bob.shows("channelbalance", "/local_balance/sat", "50000").await;
    alice.ok("updatechanpolicy --base_fee_msat=7 --fee_rate_ppm=90 --time_lock_delta=80").await;
    alice.shows("feereport", "/channel_fees/0/fee_per_mil", "90").await;

    let closed = alice.ok(&format!("closechannel --chan_point={point}")).await;
    mine(&bench).await;
    alice
        .shows("closedchannels", "/channels/0/closing_tx_hash", closed["closing_txid"].clone())
        .await;
}
