use super::*;
use crate::spec::Implementation::{Bitcoind, CoreLightning, Eclair, Litd, Lnd, Tapd};
use crate::spec::{Daemon, Ports, Status};

fn node(implementation: Implementation, command: &str) -> NodeSpec {
    let version = implementation.image_version(None).unwrap();
    let daemon = Some(Daemon { command: command.into(), ..Daemon::of_version(version) });
    let (name, status, ports) = ("alice".into(), Status::Stopped, Ports::default());
    NodeSpec { id: 0, name, implementation, status, backend: None, ports, daemon }
}

fn with(implementation: Implementation, extra: &str) -> NodeSpec {
    let usual = default_command(implementation, implementation.image_version(None).unwrap());
    node(implementation, &format!("{usual} {extra}"))
}

fn refusal(launcher: LauncherKind, node: &NodeSpec) -> String {
    flags(launcher, node).unwrap_err().message
}

#[test]
fn every_default_command_passes_as_a_custom_one() {
    for implementation in [Bitcoind, Lnd, CoreLightning, Eclair, Litd, Tapd] {
        for launcher in [LauncherKind::Docker, LauncherKind::Process] {
            let (custom, usual) = (with(implementation, ""), node(implementation, " "));
            assert_eq!(flags(launcher, &custom), flags(launcher, &usual));
            assert!(flags(launcher, &custom).unwrap().len() > 10);
        }
    }
}

#[test]
fn quotes_and_spaced_values_make_one_argument() {
    let node = node(Lnd, "lnd --bitcoin.regtest \\\n --alias 'a {{name}}; b' --color=\"#ff0000\"");
    let filled = |flag: &Flag| flag.filled(|name| name.to_uppercase());
    let words: Vec<_> = flags(LauncherKind::Process, &node).unwrap().iter().map(filled).collect();
    assert_eq!(words, ["--bitcoin.regtest", "--alias=a NAME; b", "--color=#ff0000"]);
}

#[test]
fn no_flag_leaves_regtest() {
    for (implementation, extra) in [
        (Lnd, "--bitcoin.mainnet"),
        (Lnd, "--bitcoin.testnet4"),
        (Lnd, "--bitcoin.regtest=false"),
        (Lnd, "--configfile=other.conf"),
        (Litd, "--network mainnet"),
        (Litd, "--lnd.bitcoin.signet"),
        (Litd, "--lnd-mode=remote"),
        (Tapd, "--network=testnet"),
        (CoreLightning, "--mainnet"),
        (CoreLightning, "--network=bitcoin"),
        (Eclair, "--chain=mainnet"),
        (Bitcoind, "-regtest=0"),
        (Bitcoind, "-regtest=true"),
        (Lnd, "--color #ff0000 --bitcoin.mainnet"),
        (Bitcoind, "--noregtest"),
        (Bitcoind, "-chain=main"),
    ] {
        let message = refusal(LauncherKind::Docker, &with(implementation, extra));
        assert!(message.contains("regtest"), "{extra}: {message}");
    }
    assert!(refusal(LauncherKind::Docker, &node(Lnd, "lnd --alias=a")).contains("leaves regtest"));
}

#[test]
fn a_command_runs_only_the_nodes_own_program() {
    for (node, words) in [
        (node(Lnd, "sh -c lnd"), "must start with lnd"),
        (with(Lnd, "; touch x"), "is not a flag"),
        (with(Lnd, "-C other.conf"), "is not a flag"),
        (with(Lnd, "--alias='a"), "not closed"),
        (with(Lnd, "--alias={{nmae}}"), "'name'"),
        (with(Bitcoind, "-regtest.blocknotify=date"), "shell command"),
        (with(Eclair, "--node-alias='$(date)'"), "start script"),
    ] {
        let message = refusal(LauncherKind::Docker, &node);
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_process_keeps_the_ports_and_folders_that_the_lab_gives_it() {
    for (implementation, extra) in [
        (Lnd, "--restlisten=0.0.0.0:9000"),
        (Lnd, "--logdir=/elsewhere"),
        (Lnd, "--watchtower.active"),
        (Lnd, "--no-rest-tls"),
        (Litd, "--taproot-assets-mode=remote"),
        (Litd, "--lnd.bitcoind.rpchost=elsewhere"),
        (Tapd, "--lnd.host=elsewhere:1"),
        (CoreLightning, "--plugin=/bin/date"),
        (CoreLightning, "--daemon"),
        (CoreLightning, "--proxy=elsewhere:1"),
    ] {
        let node = with(implementation, extra);
        assert!(refusal(LauncherKind::Process, &node).contains("on this machine"), "{extra}");
        flags(LauncherKind::Docker, &node).unwrap();
    }
}
