//! LNbits' regtest suite, unchanged, on built-in nodes alone.
//!
//! `HAWSER_TEST_LNBITS` is a checkout of commit 7d98c6b, with its packages and those of its tests
//! in `.venv`. `HAWSER_TEST_LNCLI` is a real `lncli`. The suite gives LNbits five seconds to start,
//! so it fails on a busy machine.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{Duration, Instant};

use super::{given, write_script};
use crate::lab::Home;

/// The suite's nodes. LNbits runs on lnd-3, and trades with lnd-1. It is no peer of lnd-2, and has
/// no route to lnd-4.
const NETWORK: &str = "nodes:
- {name: lnd-1, ports: true}
- {name: lnd-2, ports: true}
- {name: lnd-3, ports: true}
- {name: lnd-4, ports: true}
channels:
- {from: lnd-1, to: lnd-2, capacity: 24000000, push: 12000000}
- {from: lnd-1, to: lnd-3, capacity: 24000000, push: 12000000}";

/// The suite runs `docker exec CONTAINER lncli --network regtest --rpcserver=NODE ARGUMENT…`.
const DOCKER: &str = r#"[ "$3" = lncli ] || exit 1
node=${6#--rpcserver=}
shift 6
exec "$HAWSER" lab exec 1 "$node" -- "$LNCLI" "$@""#;

/// The settings that keep LNbits from dialling the hosts that it has by default.
const OFFLINE: [(&str, &str); 4] = [
    ("LNBITS_EXCHANGE_HISTORY_REFRESH_INTERVAL_SECONDS", "0"),
    ("LNBITS_EXCHANGE_RATE_PROVIDERS", "[]"),
    ("LNBITS_EXTENSIONS_DEFAULT_INSTALL", "[]"),
    ("LNBITS_EXTENSIONS_MANIFESTS", "[]"),
];

/// After a failed start LNbits leaves a thread behind, and never exits.
const TIMEOUT: Duration = Duration::from_secs(300);

/// Runs the suite with the settings that `wallet` makes of lnd-3's, and checks pytest's summary.
fn run_suite(
    wallet: impl Fn(&dyn Fn(&str) -> String) -> BTreeMap<&'static str, String>,
    summary: &str,
) {
    let (checkout, home) = (given("HAWSER_TEST_LNBITS"), Home::new().with_scenario(NETWORK));
    // The suite writes beside its own files, and would read the checkout's `.env`.
    let copy = tempfile::tempdir().unwrap();
    let mut cp = Command::new("cp");
    cp.args(["-R", "lnbits", "tests", "pyproject.toml"]).arg(copy.path()).current_dir(&checkout);
    assert!(cp.status().unwrap().success());
    write_script(&copy.path().join("docker"), DOCKER);

    let variables = home.variables();
    let report = tempfile::NamedTempFile::new().unwrap();
    let mut pytest = Command::new(checkout.join(".venv/bin/python"))
        .args(["-m", "pytest", "--override-ini=addopts=", "--tb=short", "-rfEs", "tests/regtest"])
        .current_dir(copy.path())
        .env_clear()
        .envs(OFFLINE)
        .envs(wallet(&|setting| variables[&format!("HAWSER_LND_3_{setting}")].clone()))
        .env("LNBITS_DATA_FOLDER", copy.path().join("data"))
        .env("PATH", copy.path())
        .env("HAWSER", env!("CARGO_BIN_EXE_hawser"))
        .env("HAWSER_HOME", home.0.path())
        .env("LNCLI", given("HAWSER_TEST_LNCLI"))
        .stdout(report.reopen().unwrap())
        .spawn()
        .unwrap();
    let start = Instant::now();
    while pytest.try_wait().unwrap().is_none() && start.elapsed() < TIMEOUT {
        std::thread::sleep(Duration::from_millis(100));
    }
    pytest.kill().unwrap();
    let report = std::fs::read_to_string(report.path()).unwrap();
    println!("{report}");
    assert!(pytest.wait().unwrap().success() && report.contains(&format!("= {summary}")));
}

#[test]
#[ignore = "needs HAWSER_TEST_LNBITS and HAWSER_TEST_LNCLI"]
fn the_suite_passes_over_rest() {
    let wallet = |node: &dyn Fn(&str) -> String| {
        BTreeMap::from([
            ("LNBITS_BACKEND_WALLET_CLASS", "LndRestWallet".to_owned()),
            ("LND_REST_ENDPOINT", node("REST_URL")),
            ("LND_REST_CERT", node("TLS_CERT")),
            ("LND_REST_MACAROON", node("ADMIN_MACAROON_HEX")),
        ])
    };
    run_suite(wallet, "27 passed, 2 skipped");
}

/// LNbits has no node manager for gRPC, so it skips that part's tests itself.
#[test]
#[ignore = "needs HAWSER_TEST_LNBITS and HAWSER_TEST_LNCLI"]
fn the_suite_passes_over_grpc() {
    let wallet = |node: &dyn Fn(&str) -> String| {
        BTreeMap::from([
            ("LNBITS_BACKEND_WALLET_CLASS", "LndWallet".to_owned()),
            ("LND_GRPC_ENDPOINT", "127.0.0.1".to_owned()),
            ("LND_GRPC_PORT", node("GRPC_PORT")),
            ("LND_GRPC_CERT", node("TLS_CERT")),
            ("LND_GRPC_MACAROON", node("ADMIN_MACAROON")),
        ])
    };
    run_suite(wallet, "17 passed, 12 skipped");
}
