//! Daemons as processes: the launcher with a stand-in program, and opt-in runs of the real ones.

mod assets;
mod bitcoind;
mod core_lightning;
mod eclair;
mod invoices;
mod launcher;
mod lnd;
mod lnd_wallet;
mod mixed;
mod polar_zip;
mod suite;

use std::path::Path;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::hawser;

/// A lab process of its own, which is stopped with its daemons when this is dropped.
struct Lab(TempDir);

impl Lab {
    /// `programs` are names under `[lab.programs]`, each with its path.
    fn with_programs(programs: &[(&str, &Path)]) -> Self {
        let lab = Self(tempdir().unwrap());
        let lines = programs.iter().map(|(name, path)| format!("{name} = '{}'\n", path.display()));
        let config = format!("[lab.programs]\n{}", lines.collect::<String>());
        std::fs::write(lab.0.path().join("config.toml"), config).unwrap();
        lab
    }

    /// Each program is where its variable says: `lnd` at `HAWSER_TEST_LND`.
    fn with_real(programs: &[&str]) -> Self {
        let path = |name: &str| std::env::var(format!("HAWSER_TEST_{}", name.to_uppercase()));
        let paths: Vec<_> = programs.iter().map(|name| path(name).unwrap()).collect();
        let named = programs.iter().zip(&paths).map(|(name, path)| (*name, Path::new(path)));
        Self::with_programs(&named.collect::<Vec<_>>())
    }

    /// Network 1, stopped, with a bitcoind and so many of each implementation.
    fn create(&self, nodes: &[(&str, u32)]) -> Value {
        let group = |(kind, count): &(&str, u32)| json!({"implementation": kind, "count": count});
        let nodes: Value = nodes.iter().chain(&[("bitcoind", 1)]).map(group).collect();
        let arguments = json!({"name": "test", "launcher": "process", "nodes": nodes});
        self.ok("create_network", arguments)["network"].take()
    }

    /// As [`create`](Self::create), on so many real bitcoinds.
    fn create_on_bitcoind(&self, backends: u32, implementations: &[&str]) -> Value {
        let real = json!({"implementation": "bitcoind", "version": "installed", "count": backends});
        let others = implementations.iter().map(|it| json!({"implementation": it}));
        let nodes: Value = others.chain([real]).collect();
        self.ok("create_network", json!({"name": "test", "nodes": nodes}))["network"].take()
    }

    /// Calls on network 1, unless the arguments say otherwise. An error is what is under `error`.
    fn call(&self, tool: &str, mut arguments: Value) -> Result<Value, Value> {
        if !["create_network", "import_network_from_zip", "run_scenario"].contains(&tool)
            && arguments["networkId"].is_null()
        {
            arguments["networkId"] = 1.into();
        }
        let words = ["call", "lab", tool, &arguments.to_string(), "--json"];
        let output = hawser(&self.0, &words).output().unwrap();
        let mut answer: Value = serde_json::from_slice(&output.stdout).expect("JSON on stdout");
        if output.status.success() { Ok(answer) } else { Err(answer["error"].take()) }
    }

    #[track_caller]
    fn ok(&self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).unwrap_or_else(|error| panic!("{tool}: {error}"))
    }

    #[track_caller]
    fn refused(&self, tool: &str, arguments: Value, words: &str) -> Value {
        let error = self.call(tool, arguments).unwrap_err();
        assert!(error["message"].as_str().unwrap().contains(words), "{tool}: {error}");
        error
    }

    fn on_node(&self, tool: &str, node: &str) -> Value {
        self.ok(tool, json!({"nodeName": node}))
    }

    fn node(&self, name: &str) -> Value {
        let nodes = self.ok("list_networks", json!({}))["networks"][0]["nodes"].take();
        let mut all = nodes.as_object().unwrap().values().flat_map(|it| it.as_array().unwrap());
        all.find(|node| node["name"] == name).unwrap().clone()
    }

    fn open(&self, from: &str, to: &str, sats: u64) -> Value {
        let mut opened =
            self.ok("open_channel", json!({"fromNode": from, "toNode": to, "sats": sats}));
        assert!(opened["pending"].is_null(), "{opened}");
        opened["channelPoint"].take()
    }

    fn invoice(&self, node: &str, sats: u64) -> Value {
        self.ok("create_invoice", json!({"nodeName": node, "amount": sats}))["invoice"].take()
    }

    fn pay(&self, from: &str, to: &str, sats: u64) -> Value {
        let paid =
            self.ok("pay_invoice", json!({"fromNode": from, "invoice": self.invoice(to, sats)}));
        assert_eq!(paid["status"], "succeeded");
        paid
    }

    fn channels(&self, node: &str) -> Value {
        self.on_node("list_channels", node)["channels"].take()
    }

    fn close(&self, node: &str, point: &Value) {
        self.ok("close_channel", json!({"nodeName": node, "channelPoint": point}));
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        hawser(&self.0, &["lab", "stop"]).output().ok();
    }
}

/// One field of every item in a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
