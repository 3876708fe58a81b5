//! What Eclair needs to run as a process. Its script takes settings as Java properties, and
//! replaces itself with the JVM, so signals reach that as they do any other daemon.

use std::path::Path;

use hawser_core::ToolError;

use super::bitcoind::Feeds;
use super::installed;
use crate::command;
use crate::launcher::Deployment;
use crate::spec::daemon::ECLAIR_PASSWORD;
use crate::spec::{NodeSpec, Protocol, RpcLogin};

/// Options for a JVM that starts often and has little to do.
const JVM_OPTIONS: [&str; 3] = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"];

const TUNING: &[&str] = &[
    "printToConsole=true",
    // It would refuse to start after being killed while it funded a channel.
    "bitcoind.startup-locked-utxos-behavior=unlock",
    "bitcoind.batch-watcher-requests=false",
    // It would wait ever longer, up to an hour, before it dials a lost peer again.
    "initial-random-reconnect-delay=1s",
    "max-reconnect-interval=2s",
    // It spreads the work after a start or a block over as much as a minute.
    "channel.max-restart-watch-delay=1s",
    "channel.max-block-processing-delay=1s",
    "channel.max-tx-publish-retry-delay=1s",
    "router.watch-spent-window=1s",
    // It would take only 30 payments at once on a channel, where the others take this many.
    "channel.max-accepted-htlcs=483",
    // It would take the old fees for ten minutes after a change.
    "relay.fees.enforcement-delay=0s",
    // It would shun a channel for a minute after one payment failed there.
    "router.channel-exclude-duration=1s",
];

/// The settings that the lab gives Eclair, without their prefix. `host` is where it listens.
pub(super) fn flags(
    deployment: &Deployment,
    node: &NodeSpec,
    host: &str,
) -> Result<Vec<String>, ToolError> {
    let backend = deployment.spec.backend_of(node)?;
    let RpcLogin { port, user, password } = backend.rpc_login()?;
    let feeds = Feeds::of(backend)?;
    let managed = [
        format!("datadir={}", node.folder(&deployment.folder).display()),
        format!("server.binding-ip={host}"),
        format!("server.port={}", node.port(Protocol::P2p)?),
        "server.public-ips.0=127.0.0.1".to_owned(),
        "api.enabled=true".to_owned(),
        format!("api.binding-ip={host}"),
        format!("api.port={}", node.port(Protocol::Rest)?),
        format!("api.password={ECLAIR_PASSWORD}"),
        "bitcoind.host=127.0.0.1".to_owned(),
        format!("bitcoind.rpcport={port}"),
        format!("bitcoind.rpcuser={user}"),
        format!("bitcoind.rpcpassword={password}"),
        format!("bitcoind.zmqblock={}", feeds.blocks),
        format!("bitcoind.zmqtx={}", feeds.transactions),
    ];
    let shared = command::eclair_settings(node).into_iter();
    let shared = shared.map(|(name, value)| format!("{name}={value}"));
    Ok(managed.into_iter().chain(shared).chain(TUNING.iter().map(ToString::to_string)).collect())
}

/// The script's arguments for these settings, each of which is `name=value`.
pub(super) fn arguments(folder: &Path, settings: impl Iterator<Item = String>) -> Vec<String> {
    // Java does not take the home folder from the environment.
    let home = format!("-Duser.home={}", folder.display());
    let properties = settings.map(|setting| format!("-Declair.{setting}"));
    JVM_OPTIONS.map(str::to_owned).into_iter().chain([home]).chain(properties).collect()
}

/// Eclair has no flag for its version. These arguments have its script print Java's command line,
/// which names the jar, and have Java exit at once. Should a wrapper start the node after all, that
/// is on regtest and in `scratch`.
pub(super) fn version_arguments(scratch: &Path) -> Vec<String> {
    let settings = ["chain=regtest".to_owned(), format!("datadir={}", scratch.display())];
    [vec!["-v".to_owned(), "-J-version".to_owned()], arguments(scratch, settings.into_iter())]
        .concat()
}

/// The version in the name of its jar, as in `eclair-node_2.13-0.13.1.jar`.
pub(super) fn version_in(printed: &str) -> Option<String> {
    let (_, jar) = printed.rsplit_once("eclair-node_")?;
    let (_scala, version) = jar.split_once(".jar")?.0.split_once('-')?;
    installed::version_in(version)
}

#[cfg(test)]
mod tests {
    use super::version_in;

    #[test]
    fn the_version_is_that_of_the_jar_on_the_class_path() {
        let printed = "java\n-version\n-cp\n/opt/eclair-node_old/lib:\
            /opt/eclair-node_old/lib/eclair-node_2.13-0.13.1.jar\nfr.acinq.eclair.Boot\n";
        assert_eq!(version_in(printed).unwrap(), "0.13.1");
        assert_eq!(version_in("java\n-cp\n/opt/lib:/opt/lib/\n"), None);
    }
}
