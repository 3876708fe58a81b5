//! Opt-in: a real LND under the checks that a built-in node passes, so that they are LND's rules.

use std::os::unix::fs::PermissionsExt;

use hawser_lab::{ProgramPaths, Programs};

use super::*;

/// Stands in for `hawser lab keep PID PROGRAM -- FLAGS`, since these tests have no binary.
const WATCHDOG: &str = "#!/bin/sh\nprogram=$4\nshift 5\nexec \"$program\" \"$@\"\n";

#[tokio::test]
#[ignore = "needs HAWSER_TEST_LND"]
async fn lnd_has_the_same_permissions_macaroon_errors_and_rest_forms() {
    let home = tempfile::tempdir().unwrap();
    let watchdog = home.path().join("watchdog");
    std::fs::write(&watchdog, WATCHDOG).unwrap();
    std::fs::set_permissions(&watchdog, std::fs::Permissions::from_mode(0o755)).unwrap();
    let lnd = Some(std::env::var("HAWSER_TEST_LND").unwrap());
    let paths = ProgramPaths { lnd, ..ProgramPaths::default() };
    let lab = Lab::with_programs(home.path(), Programs::new(watchdog, move || Ok(paths.clone())));
    let bench = Bench::around(lab.unwrap(), home);
    let nodes = ["bitcoind", "LND", "LND"].map(|it| json!({"implementation": it}));
    bench
        .ok("create_network", json!({"name": "real", "launcher": "process", "nodes": nodes}))
        .await;
    let nodes = bench.ok("start_network", json!({})).await["network"]["nodes"]["lightning"].take();
    let alice = App::of(nodes[0].clone()).await;
    let bob = App::of(nodes[1].clone()).await;

    let listed = alice.get("/v1/macaroon/permissions").await["method_permissions"].take();
    for mut method in hawser_ports::lnd_methods().unwrap() {
        let theirs = listed[format!("/{}", method.name)]["permissions"].as_array();
        let named = |it: &Value| format!("{}:{}", it["entity"], it["action"]).replace('"', "");
        let mut theirs: Vec<_> = theirs.into_iter().flatten().map(named).collect();
        theirs.sort();
        method.permissions.sort();
        assert_eq!(method.permissions, theirs, "{}", method.name);
    }
    credentials::check_macaroons(&alice, &bob).await;
    rest_forms::check_forms(&alice).await;
    bench.lab.close().await;
}
