//! A temporary home, a fake venue and shorthands for calling the tools.

use std::path::Path;
use std::time::Duration;

use hawser_core::guard::{ApprovalMode, Guard};
use hawser_core::http::{Http, HttpSettings};
use hawser_core::journal::Journal;
use hawser_core::{Call, CallError, Catalogue, ErrorCode, Naming, Selection, ToolError};
use hawser_hashlock::{Config, Settings};
use hawser_testkit::hashlock::{Fake, Seen};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

pub(crate) const ADDRESS: &str = "0x1111111111111111111111111111111111111111";
/// The public key of the secret key 1.
pub(crate) const BITCOIN_KEY: &str =
    "0279be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798";
pub(crate) const TX: &str = "0xaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
pub(crate) const SECRET: &str =
    "0x0101010101010101010101010101010101010101010101010101010101010101";
pub(crate) const HASHLOCK: &str =
    "0x72cd6e8422c407fb6d098690f1130b7ded7ec2f7f5e1d30bd9d521f015363793";
/// Claims `{"sub":"user-1","exp":1700000000}`.
pub(crate) const TOKEN: &str = "e30.eyJzdWIiOiJ1c2VyLTEiLCJleHAiOjE3MDAwMDAwMDB9.signature";
pub(crate) const LIVE_KEY: &str = "hk_live_0123456789";
pub(crate) const TEST_KEY: &str = "hk_test_0123456789";
pub(crate) const PAPER: &str = "paper";

pub(crate) fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

pub(crate) fn order(more: Value) -> Value {
    with(json!({"side": "SELL", "amount": "2", "baseToken": "ETH", "quoteToken": "USDC"}), more)
}

/// Bitcoin's lock is the long one, so its buyer funds second.
pub(crate) fn bitcoin_order() -> Value {
    order(json!({"side": "BUY", "amount": "0.1", "baseToken": "BTC"}))
}

pub(crate) fn in_minutes(minutes: i64) -> Timestamp {
    Timestamp::now() + SignedDuration::from_mins(minutes)
}

/// Changes each swap that `/v1` shows singly.
pub(crate) fn alter_swaps(harness: &Harness, change: Value) {
    harness.fake.rewrite(move |_, reply| {
        if let Some(swap) = reply.get_mut("swap") {
            *swap = with(swap.clone(), change.clone());
        }
    });
}

/// Changes each swap that `/v1` shows, singly or in a list.
#[cfg(unix)]
pub(crate) fn alter_all_swaps(harness: &Harness, change: Value) {
    harness.fake.rewrite(move |_, reply| {
        let alter = |swap: &mut Value| *swap = with(swap.clone(), change.clone());
        reply.get_mut("swap").into_iter().for_each(alter);
        reply.get_mut("swaps").and_then(Value::as_array_mut).into_iter().flatten().for_each(alter);
    });
}

/// A swap on `/v1` that is agreed and has its addresses.
pub(crate) async fn agreed_swap(order: Value) -> (Harness, Value) {
    let harness = Harness::new(LIVE_KEY);
    let id = harness.agree(order).await;
    harness.set_addresses().await;
    (harness, id)
}

pub(crate) fn url(fake: &Fake, credential: &str) -> String {
    if credential.starts_with("hk_") { fake.v1_url() } else { fake.graphql_url() }
}

pub(crate) fn settings(credential: &str, url: &str, section: Value) -> Settings {
    let variable = |name: &str| match (name, credential.starts_with("hk_")) {
        ("HASHLOCK_API_KEY", true) | ("HASHLOCK_ACCESS_TOKEN", false) => {
            Some(credential.to_owned())
        }
        ("HASHLOCK_V1_URL" | "HASHLOCK_ENDPOINT", _) => Some(url.to_owned()),
        _ => None,
    };
    let config = Config::from_section(section).unwrap();
    match credential {
        PAPER => Settings::paper(config),
        _ => Settings::new(variable, config),
    }
}

pub(crate) fn catalogue(settings: Settings, home: &Path, guard: Guard, timeout: u64) -> Catalogue {
    let http = Http::new(HttpSettings { timeout: Duration::from_secs(timeout), ca_file: None });
    let service = hawser_hashlock::service(settings, home, guard, http);
    Catalogue::new(vec![service], Naming::Bare, &Selection::default()).unwrap()
}

/// One account under test. Every call goes to a new server, as after a restart.
pub(crate) struct Harness {
    pub(crate) home: tempfile::TempDir,
    pub(crate) fake: Fake,
    pub(crate) journal: Journal,
    pub(crate) credential: &'static str,
    pub(crate) approval: ApprovalMode,
    pub(crate) limits: Value,
    /// The rest of `[hashlock]`.
    pub(crate) section: Value,
    pub(crate) timeout: u64,
}

impl Harness {
    pub(crate) fn new(credential: &'static str) -> Self {
        let (home, fake) = (tempfile::tempdir().unwrap(), Fake::start().unwrap());
        let journal = Journal::in_home(home.path()).with_clock(fake.clock());
        Self {
            home,
            fake,
            journal,
            credential,
            approval: ApprovalMode::Off,
            limits: json!({}),
            section: json!({}),
            timeout: 60,
        }
    }

    pub(crate) fn asking(credential: &'static str) -> Self {
        Self { approval: ApprovalMode::Ask, ..Self::new(credential) }
    }

    pub(crate) fn settings(&self) -> Settings {
        let section = with(self.section.clone(), json!({"limits": self.limits}));
        settings(self.credential, &url(&self.fake, self.credential), section)
    }

    pub(crate) fn guard(&self) -> Guard {
        Guard::new(self.home.path(), self.approval).with_journal(self.journal.clone())
    }

    pub(crate) fn catalogue(&self) -> Catalogue {
        catalogue(self.settings(), self.home.path(), self.guard(), self.timeout)
    }

    pub(crate) async fn call_as(
        &self,
        call: Call,
        tool: &str,
        arguments: Value,
    ) -> Result<Value, ToolError> {
        match self.catalogue().call(tool, arguments, call).await {
            Ok(output) => Ok(serde_json::from_str(&output.text()).unwrap()),
            Err(CallError::Failed(error)) => Err(error),
            Err(unknown) => panic!("{unknown}"),
        }
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Result<Value, ToolError> {
        self.call_as(Call::default(), tool, arguments).await
    }

    pub(crate) async fn ok(&self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).await.unwrap_or_else(|error| panic!("{tool}: {error:?}"))
    }

    pub(crate) async fn refused(
        &self,
        tool: &str,
        arguments: Value,
        code: ErrorCode,
        words: &str,
    ) -> ToolError {
        let error = self.call(tool, arguments).await.expect_err(words);
        assert!(error.code == code && error.message.contains(words), "wanted '{words}': {error:?}");
        error
    }

    pub(crate) fn writes(&self) -> Vec<Seen> {
        self.fake.seen().into_iter().filter(|seen| seen.is_write).collect()
    }

    /// Opens the request and accepts its best bid. Gives the swap's id.
    pub(crate) async fn agree(&self, order: Value) -> Value {
        let asked = self.ok("swap_quote", order).await;
        let choice =
            json!({"swap_handle": asked["swap_handle"], "quote_id": asked["best_bid"]["quote_id"]});
        self.ok("swap_execute", choice).await["trade_id"].clone()
    }

    /// The simulated taker's open request to sell 2 ETH.
    pub(crate) async fn open_eth_request(&self) -> Value {
        self.ok("list_open_rfqs", json!({"baseToken": "ETH"})).await["rfqs"][0].clone()
    }

    pub(crate) async fn swap(&self) -> Value {
        self.ok("list_swaps", json!({})).await["swaps"][0].clone()
    }

    /// The swap `id` as `/v1` gives it.
    pub(crate) fn swap_at_venue(&self, id: &Value) -> Value {
        let route = format!("GET /swaps/{}", id.as_str().unwrap());
        self.fake.act_in_browser(&route, json!({}))["swap"].take()
    }

    pub(crate) async fn set_addresses(&self) {
        let swap = self.swap().await;
        for leg in [&swap["give"], &swap["get"]] {
            self.ok(
                "set_swap_address",
                json!({
                    "id": swap["id"],
                    "chain": leg["chain"],
                    "leg": leg["leg"],
                    "address": if leg["token"] == "BTC" { BITCOIN_KEY } else { ADDRESS },
                }),
            )
            .await;
        }
    }

    /// Builds, "signs" and broadcasts. Gives the transaction's id.
    pub(crate) async fn send(&self, builder: &str, id: &Value) -> Value {
        let built = self.ok(builder, json!({"id": id})).await;
        self.ok("broadcast_tx", json!({"chain": "evm", "signed": built["signed"]})).await["txid"]
            .clone()
    }

    /// The bytes of the journal's files.
    pub(crate) fn journal_text(&self) -> String {
        let files = ["journal.sqlite", "journal.sqlite-wal"]
            .map(|name| std::fs::read(self.home.path().join(name)).unwrap());
        String::from_utf8_lossy(&files.concat()).into_owned()
    }

    /// The one secret that Hawser has drawn.
    pub(crate) fn drawn_secret(&self) -> String {
        let venue = if self.credential == PAPER { "hashlock-paper" } else { "hashlock" };
        let folder = self.home.path().join(venue).join("local/secrets").read_dir().unwrap();
        let path = folder
            .map(|entry| entry.unwrap().path())
            .find(|path| path.extension().is_some())
            .unwrap();
        #[cfg(unix)]
        for private in [
            &path,
            &self.home.path().join("journal.sqlite"),
            &self.home.path().join("journal.sqlite-wal"),
        ] {
            assert_eq!(
                std::os::unix::fs::PermissionsExt::mode(&private.metadata().unwrap().permissions())
                    & 0o077,
                0
            );
        }
        let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        file["content"]["secret"].as_str().unwrap().to_owned()
    }
}
