//! Fits a command that was written for a container to a process: its own ports on loopback, its
//! own folder, and its backend.

use hawser_core::ToolError;

use super::bitcoind::{self, Feeds};
use super::{core_lightning, eclair};
use crate::command::{self, Flag, is_managed};
use crate::launcher::Deployment;
use crate::spec::daemon::LITD_PASSWORD;
use crate::spec::{File, Implementation, LauncherKind, NodeSpec, Protocol, RPC_USER, RpcLogin};

/// Settings for a small local network, where LND's defaults suit a public one. A command's own
/// value replaces any of these.
const LND_TUNING: &[&str] = &[
    "debuglevel=info",
    "trickledelay=10",
    "gossip.sub-batch-delay=5ms",
    // It would drop a channel's updates after ten, and then take one a minute.
    "gossip.max-channel-update-burst=1000",
    "gossip.channel-update-interval=10ms",
    "db.batch-commit-interval=10ms",
    "caches.rpc-graph-cache-duration=0",
    "channel-commit-interval=5ms",
    // Every peer relays gossip, so that a new channel is known everywhere at once.
    "numgraphsyncpeers=100",
    "maxpendingchannels=10",
    // It would refuse a channel of more than 16,777,215 sats, which an ldk node takes.
    "protocol.wumbo-channels",
    // It would wait ever longer, up to an hour, before it dials a lost peer again.
    "maxbackoff=1s",
    "nobootstrap",
    // It would exit while its bitcoin node is stopped.
    "healthcheck.chainbackend.attempts=0",
];

/// Settings that have tapd deliver proofs at once, and keep trying.
const TAPD_TUNING: &[&str] = &[
    "custodianproofretrievaldelay=100ms",
    "universerpccourier.skipinitdelay",
    "universerpccourier.backoffresetwait=1s",
    "universerpccourier.numtries=200",
    "universerpccourier.initialbackoff=100ms",
    "universerpccourier.maxbackoff=1s",
];

/// The arguments of a daemon's program: its command's flags, with the lab's in place of those that
/// the lab manages or tunes.
pub(super) fn of(deployment: &Deployment, node: &NodeSpec) -> Result<Vec<String>, ToolError> {
    let flags = command::flags(LauncherKind::Process, node)?;
    let defaults = command::default_flags(node)?;
    let mut own = lab_flags(deployment, node)?;
    let name_of = |flag: &str| flag.split('=').next().unwrap_or_default().to_owned();
    own.retain(|own| !flags.iter().any(|it| it.name == name_of(own) && !defaults.contains(it)));
    let is_replaced = |flag: &Flag| {
        is_managed(node.implementation, flag) || own.iter().any(|it| name_of(it) == flag.name)
    };
    let value_of = |placeholder: &str| match placeholder {
        "name" | "containerName" => node.name.clone(),
        "litdPass" => LITD_PASSWORD.to_owned(),
        "rpcUser" => RPC_USER.to_owned(),
        _ => "127.0.0.1".to_owned(),
    };
    let kept = flags.iter().filter(|flag| !is_replaced(flag)).map(|flag| flag.filled(value_of));
    let all = kept.map(|flag| flag.trim_start_matches('-').to_owned()).chain(own.iter().cloned());
    Ok(match node.implementation {
        Implementation::Bitcoind => all.map(|flag| format!("-{flag}")).collect(),
        Implementation::Eclair => eclair::arguments(&node.folder(&deployment.folder), all),
        _ => all.map(|flag| format!("--{flag}")).collect(),
    })
}

pub(super) fn on_loopback(node: &NodeSpec, protocol: Protocol) -> Result<String, ToolError> {
    Ok(format!("127.0.0.1:{}", node.port(protocol)?))
}

/// The flags that the lab gives a daemon, without their dashes.
fn lab_flags(deployment: &Deployment, node: &NodeSpec) -> Result<Vec<String>, ToolError> {
    let folder = node.folder(&deployment.folder);
    let host = if deployment.spec.is_exposed { "0.0.0.0" } else { "127.0.0.1" };
    let listen = |flag: &str, protocol| {
        Ok::<_, ToolError>(format!("{flag}={host}:{}", node.port(protocol)?))
    };
    let lnd = |folder: &std::path::Path| {
        let managed = [
            format!("lnddir={}", folder.display()),
            listen("listen", Protocol::P2p)?,
            listen("rpclisten", Protocol::Grpc)?,
            listen("restlisten", Protocol::Rest)?,
            format!("externalip={}", on_loopback(node, Protocol::P2p)?),
        ];
        let backend = lnd_backend_flags(deployment.spec.backend_of(node)?)?;
        let tuning = LND_TUNING.iter().map(ToString::to_string);
        Ok::<_, ToolError>(managed.into_iter().chain(backend).chain(tuning))
    };
    // tapd's default proof courier is on the internet.
    let tapd = |folder: &std::path::Path, courier: String| {
        let managed = [
            format!("tapddir={}", folder.display()),
            format!("proofcourieraddr=universerpc://{courier}"),
        ];
        managed.into_iter().chain(TAPD_TUNING.iter().map(ToString::to_string))
    };
    Ok(match node.implementation {
        Implementation::Lnd => lnd(&folder)?.collect(),
        Implementation::Tapd => {
            let backend = deployment.spec.backend_of(node)?;
            let of_lnd = |file| backend.file(&deployment.folder, file);
            let managed = [
                listen("rpclisten", Protocol::Grpc)?,
                listen("restlisten", Protocol::Rest)?,
                format!("lnd.host={}", on_loopback(backend, Protocol::Grpc)?),
                format!("lnd.macaroonpath={}", of_lnd(File::AdminMacaroon)?.display()),
                format!("lnd.tlspath={}", of_lnd(File::TlsCert)?.display()),
                "debuglevel=info".to_owned(),
            ];
            tapd(&folder, on_loopback(node, Protocol::Grpc)?).chain(managed).collect()
        }
        Implementation::Litd => {
            let managed = [
                format!("lit-dir={}", folder.join("lit").display()),
                listen("httpslisten", Protocol::Web)?,
                "faraday-mode=disable".to_owned(),
            ];
            let lnd = lnd(&folder.join("lnd"))?.map(|flag| format!("lnd.{flag}"));
            // The two ends of an asset channel cannot close it unless they share a courier.
            let first =
                deployment.spec.daemons().find(|it| it.implementation == Implementation::Litd);
            let tapd =
                tapd(&folder.join("tapd"), on_loopback(first.unwrap_or(node), Protocol::Web)?);
            lnd.chain(tapd.map(|flag| format!("taproot-assets.{flag}"))).chain(managed).collect()
        }
        Implementation::CoreLightning => core_lightning::flags(deployment, node, host)?,
        Implementation::Eclair => eclair::flags(deployment, node, host)?,
        Implementation::Bitcoind => bitcoind::flags(deployment, node, host)?,
        Implementation::Ldk | Implementation::Btcd => {
            return Err(ToolError::internal(format!("{} is no daemon.", node.name)));
        }
    })
}

/// The flags through which an LND reaches its bitcoin node.
fn lnd_backend_flags(backend: &NodeSpec) -> Result<[String; 6], ToolError> {
    let RpcLogin { port, user, password } = backend.rpc_login()?;
    let feeds = Feeds::of(backend)?;
    Ok([
        "bitcoin.node=bitcoind".to_owned(),
        format!("bitcoind.rpchost=127.0.0.1:{port}"),
        format!("bitcoind.rpcuser={user}"),
        format!("bitcoind.rpcpass={password}"),
        format!("bitcoind.zmqpubrawblock={}", feeds.blocks),
        format!("bitcoind.zmqpubrawtx={}", feeds.transactions),
    ])
}
