//! What Bitcoin Core needs to run as a process, and how other daemons reach a bitcoin node's feeds.

use hawser_core::ToolError;

use super::arguments::on_loopback;
use crate::launcher::Deployment;
use crate::spec::{NodeSpec, Protocol, RpcLogin};

/// The file that it has while it runs, and removes when it stops in good order.
const PID_FILE: &str = "regtest/bitcoind.pid";

/// Settings with which it dials only the peers that the lab adds.
const ISOLATION: [&str; 8] = [
    "connect=0",
    "dns=0",
    "dnsseed=0",
    "fixedseeds=0",
    "discover=0",
    "listenonion=0",
    "natpmp=0",
    // Its settings.json can hold any flag, and may have come in a zip.
    "nosettings",
];

const TUNING: [&str; 4] = [
    "debug=0",
    // Deriving its usual 8,000 keys is most of the time that a new wallet takes.
    "keypool=50",
    // It would hold a transaction back from its peers for some seconds.
    "whitelist=noban@127.0.0.1",
    // Before version 29 it refuses calls once 16 are waiting.
    "rpcworkqueue=128",
];

/// The flags that the lab gives bitcoind, without their dashes. `host` is where it listens.
pub(super) fn flags(
    deployment: &Deployment,
    node: &NodeSpec,
    host: &str,
) -> Result<Vec<String>, ToolError> {
    let RpcLogin { port, user, password } = node.rpc_login()?;
    let clients = if deployment.spec.is_exposed { "0.0.0.0/0" } else { "127.0.0.1" };
    let blocks = node.port(Protocol::ZmqBlock)?;
    let folder = node.folder(&deployment.folder);
    let managed = [
        format!("datadir={}", folder.display()),
        "server=1".to_owned(),
        "listen=1".to_owned(),
        format!("bind={host}:{}", node.port(Protocol::P2p)?),
        format!("rpcbind={host}"),
        format!("rpcport={port}"),
        format!("rpcallowip={clients}"),
        format!("rpcuser={user}"),
        format!("rpcpassword={password}"),
        // LND subscribes to the first of these two topics, and Eclair to the second.
        format!("zmqpubrawblock=tcp://{host}:{blocks}"),
        format!("zmqpubhashblock=tcp://{host}:{blocks}"),
        format!("zmqpubrawtx=tcp://{host}:{}", node.port(Protocol::ZmqTx)?),
    ];
    // It saves each block at once, but its index of them only hourly and as it stops. After a kill
    // it would lose the newer blocks, which on regtest no peer may have.
    let recovery = folder.join(PID_FILE).exists().then_some("reindex");
    let fixed = ISOLATION.into_iter().chain(TUNING).chain(recovery);
    Ok(managed.into_iter().chain(fixed.map(str::to_owned)).collect())
}

/// The URLs of a bitcoin node's ZMQ feeds.
pub(super) struct Feeds {
    pub(super) blocks: String,
    pub(super) transactions: String,
}

impl Feeds {
    pub(super) fn of(backend: &NodeSpec) -> Result<Self, ToolError> {
        let url = |protocol| on_loopback(backend, protocol).map(|it| format!("tcp://{it}"));
        let (blocks, transactions) = match backend.is_daemon() {
            true => (Protocol::ZmqBlock, Protocol::ZmqTx),
            false => (Protocol::DaemonZmqBlock, Protocol::DaemonZmqTx),
        };
        Ok(Self { blocks: url(blocks)?, transactions: url(transactions)? })
    }
}
