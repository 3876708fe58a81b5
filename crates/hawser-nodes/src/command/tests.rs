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
        (Bitcoind, "-noconf=0"),
        (Bitcoind, "-noconf=true"),
        (Bitcoind, "-noregtest=2"),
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
        (with(Bitcoind, "-nosigner=0"), "shell command"),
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
        (Bitcoind, "-rpcbind=192.0.2.1"),
        (Bitcoind, "-regtest.addnode=elsewhere"),
        (Bitcoind, "-dnsseed=1"),
        (Bitcoind, "-nolisten"),
        (Bitcoind, "--datadir=/elsewhere"),
        (Bitcoind, "-zmqpubsequence=tcp://0.0.0.0:1"),
        (Bitcoind, "-daemon"),
        (Eclair, "--server.binding-ip=0.0.0.0"),
        (Eclair, "--blockchain-watchdog.sources.0=mempool.space"),
        (Eclair, "--file-backup.notify-script=/bin/date"),
        (Eclair, "--tor.enabled=true"),
    ] {
        let node = with(implementation, extra);
        assert!(refusal(LauncherKind::Process, &node).contains("on this machine"), "{extra}");
        flags(LauncherKind::Docker, &node).unwrap();
    }
}

#[test]
fn a_process_takes_flags_that_only_change_its_policy() {
    for (implementation, extra) in [
        (Bitcoind, "-minrelaytxfee=0.00002 -acceptnonstdtxn -zmqpubrawtxhwm=10 -walletrbf=0"),
        (Bitcoind, "-noconf -notestnet=1 -nowalletrbf=0"),
        (Eclair, "--relay.fees.public-channels.fee-base-msat=7"),
    ] {
        let taken = flags(LauncherKind::Process, &with(implementation, extra)).unwrap();
        assert!(extra.ends_with(&taken.last().unwrap().to_string()));
    }
}

#[test]
fn a_channel_needs_more_blocks_by_a_flag_or_by_its_size_at_an_older_eclair() {
    let needed = |node: &NodeSpec, sats| confirmations(LauncherKind::Process, node, sats);
    for (implementation, extra, blocks) in [
        (Lnd, "", 6),
        (Lnd, "--bitcoin.defaultchanconfs=1", 6),
        (Lnd, "--bitcoin.defaultchanconfs=10", 10),
        (Litd, "--lnd.bitcoin.defaultchanconfs=11", 11),
        (CoreLightning, "--funding-confirms=12", 12),
        (Eclair, "", 6),
        (Eclair, "--channel.min-depth-blocks=8", 8),
    ] {
        assert_eq!(needed(&with(implementation, extra), 500_000_000), blocks, "{extra}");
    }
    for (version, largest_at_six, at_five_btc) in
        [("0.12.0", 156_250_000, 17), ("0.11.0", 208_333_333, 13), ("0.9.0", 208_333_333, 13)]
    {
        let eclair = NodeSpec { daemon: Some(Daemon::of_version(version)), ..node(Eclair, "") };
        let sizes = [largest_at_six, largest_at_six + 1, 500_000_000];
        assert_eq!(sizes.map(|sats| needed(&eclair, sats)), [6, 7, at_five_btc]);
    }
}
