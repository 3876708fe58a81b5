//! The process launcher, with a shell script in place of LND.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use super::Lab;
use crate::{hawser, json_of};

/// A lab whose `lnd` is version 0.19.9, and runs `script` in its node's folder.
fn with_stand_in(script: &str) -> (Lab, TempDir) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("lnd");
    let version = "[ \"$1\" = --version ] && echo 'lnd version 0.19.9-beta commit=' && exit";
    std::fs::write(&path, format!("#!/bin/sh\n{version}\n{script}\n")).unwrap();
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    (Lab::with_programs(&[("lnd", &path)]), folder)
}

fn file_of_alice(lab: &Lab, name: &str) -> PathBuf {
    lab.0.path().join("networks/1/volumes/lnd/alice").join(name)
}

pub(super) fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let since = Instant::now();
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(since.elapsed() < Duration::from_secs(60), "it never happened"),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Begins a start that cannot end, and gives its caller and the daemon.
fn begin_start(lab: &Lab) -> (std::process::Child, Pid) {
    std::fs::remove_file(file_of_alice(lab, "pid")).ok();
    let mut caller = hawser(&lab.0, &["call", "lab", "start_network", "networkId=1"]);
    let caller = caller.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let read = || std::fs::read_to_string(file_of_alice(lab, "pid")).ok()?.trim().parse().ok();
    (caller, Pid::from_raw(eventually(read)).unwrap())
}

/// An orphan that nobody has reaped is dead too.
pub(super) fn is_dead(pid: Pid) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{}/status", pid.as_raw_nonzero()));
    test_kill_process(pid).is_err() || status.is_ok_and(|status| status.contains("zombie"))
}

#[test]
fn a_daemon_that_exits_is_an_error_with_the_end_of_its_log() {
    let (lab, _folder) = with_stand_in("echo starting; echo 'the wallet is damaged' >&2; exit 3");
    assert_eq!(lab.create(&[("LND", 1)])["nodes"]["lightning"][0]["version"], "0.19.9-beta");
    let error = lab.refused("start_network", json!({}), "starting\nthe wallet is damaged");
    assert_eq!(error["details"]["failedNodes"], json!(["alice"]));
    let log = hawser(&lab.0, &["lab", "logs", "1", "alice"]).output().unwrap().stdout;
    assert_eq!(String::from_utf8(log).unwrap(), "starting\nthe wallet is damaged\n");
    assert_eq!(
        [&lab.node("alice")["status"], &lab.node("backend1")["status"]],
        ["Error", "Started"]
    );
    lab.refused("get_node_info", json!({"nodeName": "alice"}), "the wallet is damaged");
    assert_eq!(lab.on_node("get_node_events", "alice")["log"][0], "the wallet is damaged");

    lab.on_node("remove_node", "alice");
    assert!(!file_of_alice(&lab, "").exists());
}

#[test]
fn a_daemon_gets_its_own_flags_and_listens_on_loopback_unless_asked() {
    let (lab, _folder) = with_stand_in(r#"printf '%s\n' "$@" > flags; exit 1"#);
    lab.create(&[("LND", 1)]);
    let command = "lnd --bitcoin.regtest --trickledelay=7 --alias='{{name}}; touch pwned'";
    lab.ok("update_node_command", json!({"nodeName": "alice", "command": command}));
    let flags = |arguments| {
        lab.refused("start_network", arguments, "did not start");
        std::fs::read_to_string(file_of_alice(&lab, "flags")).unwrap()
    };
    let usual = flags(json!({}));
    let rest = format!("--restlisten=127.0.0.1:{}\n", lab.node("alice")["ports"]["rest"]);
    assert!(usual.contains(&rest) && !usual.contains("0.0.0.0"), "{usual}");
    assert!(
        usual.contains("--alias=alice; touch pwned\n") && !file_of_alice(&lab, "pwned").exists()
    );
    assert!(usual.contains("--trickledelay=7\n") && usual.matches("trickledelay").count() == 1);
    assert!(usual.contains("zmqpubrawblock=tcp://127.0.0.1:") && !usual.contains("rpcpolling"));
    assert!(flags(json!({"exposePorts": true})).contains("--restlisten=0.0.0.0:"));
    lab.ok("stop_network", json!({}));
    assert!(!flags(json!({})).contains("0.0.0.0"));
}

#[test]
fn a_start_can_be_asked_about_and_stopped_and_no_daemon_outlives_the_lab() {
    let (lab, _folder) = with_stand_in("echo $$ > pid; exec sleep 600");
    lab.create(&[("LND", 1)]);
    let (mut caller, daemon) = begin_start(&lab);
    assert_eq!(lab.ok("list_networks", json!({}))["networks"][0]["status"], "Starting");
    lab.ok("stop_network", json!({}));
    assert!(is_dead(daemon) && !caller.wait().unwrap().success());

    let (mut caller, daemon) = begin_start(&lab);
    let pid = json_of(hawser(&lab.0, &["lab", "status", "--json"]), 0)["pid"].as_i64().unwrap();
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
    eventually(|| is_dead(daemon).then_some(()));
    assert!(!caller.wait().unwrap().success());
}

#[test]
fn each_call_hears_of_its_own_start_and_a_stop_of_the_lab_does_not_wait_for_one() {
    let script = "echo $$ > pid; while [ ! -e ../end ]; do sleep 0.05; done; exit 1";
    let (lab, _folder) = with_stand_in(script);
    lab.create(&[("LND", 1)]);
    let (mut first, daemon) = begin_start(&lab);
    assert!(hawser(&lab.0, &["lab", "stop"]).output().unwrap().status.success());
    assert!(is_dead(daemon) && !first.wait().unwrap().success());
    lab.ok("stop_network", json!({}));

    let (mut first, _) = begin_start(&lab);
    std::thread::scope(|scope| {
        scope.spawn(|| lab.refused("start_network", json!({}), "alice did not start"));
        scope.spawn(|| lab.ok("rename_network", json!({"name": "renamed"})));
        std::thread::sleep(Duration::from_millis(300));
        std::fs::write(file_of_alice(&lab, "../end"), "").unwrap();
    });
    assert!(!first.wait().unwrap().success());
}

#[test]
fn what_cannot_run_is_refused_with_what_to_install() {
    let (lab, folder) = with_stand_in("exit 1");
    let with = |node| json!({"name": "n", "nodes": [{"implementation": "bitcoind"}, {"implementation": "ldk"}, node]});
    let older = with(json!({"implementation": "LND", "version": "0.18.5-beta"}));
    lab.refused("create_network", older, "The installed lnd is 0.19.9-beta, not 0.18.5-beta");
    drop(lab);

    // With an empty PATH there is neither launcher.
    let lab = Lab(tempdir().unwrap());
    let run = |words: &[&str], code| {
        let mut command = hawser(&lab.0, words);
        command.env("PATH", folder.path().join("empty"));
        json_of(command, code).to_string()
    };
    let nodes = r#"nodes=[{"implementation":"bitcoind"},{"implementation":"LND"}]"#;
    let refusal = run(&["call", "lab", "create_network", "name=n", nodes, "--json"], 1);
    for said in [refusal, run(&["doctor", "lab", "--json"], 0)] {
        assert!(said.contains("Install lnd") && said.contains("Docker"), "{said}");
    }
}

#[test]
fn a_snapshot_and_a_fork_have_their_own_copies_of_a_daemons_folder() {
    let (lab, _folder) = with_stand_in("echo first > wallet; exit 1");
    lab.create(&[("LND", 1)]);
    lab.refused("start_network", json!({}), "did not start");
    lab.ok("stop_network", json!({}));
    let wallet = file_of_alice(&lab, "wallet");
    lab.ok("save_snapshot", json!({"snapshot": "before"}));
    std::fs::write(&wallet, "second\n").unwrap();
    std::fs::write(file_of_alice(&lab, "later"), "").unwrap();

    assert_eq!(lab.ok("fork_network", json!({"name": "copy"}))["network"]["id"], 2);
    lab.ok("restore_snapshot", json!({"snapshot": "before"}));
    let forked = lab.0.path().join("networks/2/volumes/lnd/alice/wallet");
    let contents = [wallet, forked].map(|path| std::fs::read_to_string(path).unwrap());
    assert_eq!(contents, ["first\n", "second\n"]);
    assert!(!file_of_alice(&lab, "later").exists());
}

#[test]
fn a_daemon_and_a_moved_clock_exclude_each_other() {
    let (lab, _folder) = with_stand_in("exit 1");
    lab.create(&[("ldk", 1)]);
    lab.ok("start_network", json!({}));
    lab.ok("advance_time", json!({"seconds": 60}));
    lab.refused("add_node", json!({"implementation": "LND"}), "60 seconds ahead");

    lab.create(&[("LND", 1)]);
    lab.refused("start_network", json!({"networkId": 2}), "did not start");
    lab.refused("advance_time", json!({"networkId": 2, "seconds": 60}), "system's time");
}

#[test]
fn a_scenario_gives_a_daemon_flags_and_a_fixed_port() {
    let (lab, folder) = with_stand_in(r#"printf '%s\n' "$@" > "$(dirname "$0")/flags"; exit 1"#);
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let file = folder.path().join("shop.yaml");
    let node = format!(
        "name: shop, implementation: LND, flags: [--maxpendingchannels=7], ports: {{ grpc: {port} }}"
    );
    std::fs::write(&file, format!("version: 1\nnodes:\n  - {{ {node} }}\n")).unwrap();
    let output = hawser(&lab.0, &["lab", "run", file.to_str().unwrap()]).output().unwrap();
    let flags = std::fs::read_to_string(folder.path().join("flags"));
    let flags = flags.unwrap_or_else(|_| panic!("{output:?}"));
    assert!(flags.contains("--maxpendingchannels=7\n"), "{flags}");
    assert!(flags.contains(&format!("--rpclisten=127.0.0.1:{port}\n")), "{flags}");
}
