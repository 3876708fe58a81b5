//! Fits a command that was written for a container to a process: its own ports on loopback, its
//! own folder, and the embedded chain.

use hawser_core::ToolError;

use super::core_lightning;
use crate::command::{self, Flag};
use crate::launcher::Deployment;
use crate::spec::daemon::LITD_PASSWORD;
use crate::spec::{File, Implementation, LauncherKind, NodeSpec, Protocol, RPC_USER};

/// LND's own pace suits a public network. A command's own value replaces any of these.
const LND_PACE: [&str; 12] = [
    "debuglevel=info",
    "trickledelay=10",
    "gossip.sub-batch-delay=5ms",
    "db.batch-commit-interval=10ms",
    "caches.rpc-graph-cache-duration=0",
    "bitcoind.blockpollinginterval=100ms",
    "bitcoind.txpollinginterval=250ms",
    "channel-commit-interval=5ms",
    // Every peer relays gossip, so that a new channel is known everywhere at once.
    "numgraphsyncpeers=100",
    "maxpendingchannels=10",
    "nobootstrap",
    // It would exit while its bitcoin node is stopped.
    "healthcheck.chainbackend.attempts=0",
];

const TAPD_PACE: [&str; 6] = [
    "custodianproofretrievaldelay=100ms",
    "universerpccourier.skipinitdelay",
    "universerpccourier.backoffresetwait=1s",
    "universerpccourier.numtries=200",
    "universerpccourier.initialbackoff=100ms",
    "universerpccourier.maxbackoff=1s",
];

/// Whether a flag says where a daemon listens, what files or programs it uses, or where its
/// backend is.
fn is_wiring(flag: &Flag) -> bool {
    let name = flag.own_name();
    let is_pace = name.ends_with("pollinginterval");
    ["listen", "profile", "plugin", "subdaemon", "letsencrypt"].iter().any(|it| name.contains(it))
        || ["dir", "path", "file", "-port", "-host"].iter().any(|it| name.ends_with(it))
        || ["bitcoind.", "bitcoin-", "neutrino.", "btcd.", "tor."]
            .iter()
            .any(|it| name.starts_with(it) && !is_pace)
        || ["bitcoin.node", "externalip", "host", "nat", "addr", "bind-addr", "wallet"]
            .contains(&name)
        || core_lightning::is_wiring(name)
}

/// Whether a flag opens a port of its own, moves part of the daemon elsewhere, or shuts the API
/// that the lab uses.
fn escapes(flag: &Flag) -> bool {
    let name = flag.own_name();
    let groups = ["watchtower.active", "prometheus.", "db.etcd.", "db.postgres.", "postgres."];
    groups.iter().chain(&["remote.", "remotesigner."]).any(|it| name.starts_with(it))
        || ["norest", "no-rest-tls", "no-macaroons"].contains(&name)
        || name.ends_with("-mode")
}

/// Refuses wiring other than the default's, which [`arguments`] replaces.
pub fn check_flags(flags: &[Flag], defaults: &[Flag]) -> Result<(), ToolError> {
    let is_refused = |flag: &&Flag| (is_wiring(flag) || escapes(flag)) && !defaults.contains(flag);
    let Some(flag) = flags.iter().find(is_refused) else {
        return Ok(());
    };
    Err(ToolError::validation(format!(
        "The flag {} cannot be changed: the lab chooses the ports, files and programs of a \
         daemon that runs on this machine.",
        flag.name
    ))
    .hint("Leave it out, or as the default command has it. The node's record has its ports."))
}

pub(super) fn arguments(
    deployment: &Deployment,
    node: &NodeSpec,
) -> Result<Vec<String>, ToolError> {
    let flags = command::flags(LauncherKind::Process, node)?;
    let (defaults, mut own) = (command::default_flags(node)?, own_flags(deployment, node)?);
    let name_of = |flag: &str| flag.split('=').next().unwrap_or_default().to_owned();
    own.retain(|own| !flags.iter().any(|it| it.name == name_of(own) && !defaults.contains(it)));
    let is_replaced =
        |flag: &Flag| is_wiring(flag) || own.iter().any(|it| name_of(it) == flag.name);
    let meaning = |placeholder: &str| match placeholder {
        "name" | "containerName" => node.name.clone(),
        "litdPass" => LITD_PASSWORD.to_owned(),
        "rpcUser" => RPC_USER.to_owned(),
        _ => "127.0.0.1".to_owned(),
    };
    let kept = flags.iter().filter(|flag| !is_replaced(flag)).map(|flag| flag.filled(meaning));
    Ok(kept.chain(own.iter().map(|flag| format!("--{flag}"))).collect())
}

pub(super) fn on_loopback(node: &NodeSpec, protocol: Protocol) -> Result<String, ToolError> {
    Ok(format!("127.0.0.1:{}", node.port(protocol)?))
}

/// Without their dashes.
fn own_flags(deployment: &Deployment, node: &NodeSpec) -> Result<Vec<String>, ToolError> {
    let (folder, backend) = (node.folder(&deployment.folder), deployment.spec.backend_of(node)?);
    let host = if deployment.spec.is_exposed { "0.0.0.0" } else { "127.0.0.1" };
    let listen = |flag: &str, protocol| {
        Ok::<_, ToolError>(format!("{flag}={host}:{}", node.port(protocol)?))
    };
    let lnd = |folder: &std::path::Path| {
        let wiring = [
            format!("lnddir={}", folder.display()),
            listen("listen", Protocol::P2p)?,
            listen("rpclisten", Protocol::Grpc)?,
            listen("restlisten", Protocol::Rest)?,
            format!("externalip={}", on_loopback(node, Protocol::P2p)?),
            "bitcoin.node=bitcoind".to_owned(),
            "bitcoind.rpcpolling".to_owned(),
            format!("bitcoind.rpchost={}", on_loopback(backend, Protocol::DaemonRpc)?),
            format!("bitcoind.rpcuser={RPC_USER}"),
            format!("bitcoind.rpcpass={}", backend.ports.rpc_password.as_deref().unwrap_or("")),
        ];
        Ok::<_, ToolError>(wiring.into_iter().chain(LND_PACE.map(str::to_owned)))
    };
    // tapd's default proof courier is on the internet.
    let tapd = |folder: &std::path::Path, courier: String| {
        let wiring = [
            format!("tapddir={}", folder.display()),
            format!("proofcourieraddr=universerpc://{courier}"),
        ];
        wiring.into_iter().chain(TAPD_PACE.map(str::to_owned))
    };
    Ok(match node.implementation {
        Implementation::Lnd => lnd(&folder)?.collect(),
        Implementation::Tapd => {
            let of_lnd = |file| backend.file(&deployment.folder, file);
            let wiring = [
                listen("rpclisten", Protocol::Grpc)?,
                listen("restlisten", Protocol::Rest)?,
                format!("lnd.host={}", on_loopback(backend, Protocol::Grpc)?),
                format!("lnd.macaroonpath={}", of_lnd(File::AdminMacaroon)?.display()),
                format!("lnd.tlspath={}", of_lnd(File::TlsCert)?.display()),
                "debuglevel=info".to_owned(),
            ];
            tapd(&folder, on_loopback(node, Protocol::Grpc)?).chain(wiring).collect()
        }
        Implementation::Litd => {
            let wiring = [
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
            lnd.chain(tapd.map(|flag| format!("taproot-assets.{flag}"))).chain(wiring).collect()
        }
        Implementation::CoreLightning => core_lightning::flags(deployment, node, host)?,
        other => return Err(ToolError::invalid_state(format!("{other} runs only in Docker."))),
    })
}
