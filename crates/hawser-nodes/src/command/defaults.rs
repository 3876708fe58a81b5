//! The commands that Polar starts its images with.

use crate::CONFIRMATIONS;
use crate::spec::{Implementation, NodeSpec, is_older};

const BITCOIND: &str = "\
    -server=1 -regtest=1 -rpcauth={{rpcUser}}:{{rpcAuth}} -debug=1
    -zmqpubrawblock=tcp://0.0.0.0:28334 -zmqpubrawtx=tcp://0.0.0.0:28335
    -zmqpubhashblock=tcp://0.0.0.0:28336 -txindex=1 -dnsseed=0 -rpcbind=0.0.0.0
    -rpcallowip=0.0.0.0/0 -rpcport=18443 -rest -listen=1 -listenonion=0 -fallbackfee=0.0002
    -blockfilterindex=1 -peerblockfilters=1";

/// What an LND is given on its own and, each flag after `lnd.`, within litd.
const LND_NODE: &str = "\
    --alias={{name}} --externalip={{name}} --tlsextradomain={{name}}
    --tlsextradomain={{containerName}} --tlsextradomain=host.docker.internal
    --listen=0.0.0.0:9735 --rpclisten=0.0.0.0:10009 --restlisten=0.0.0.0:8080 --bitcoin.active
    --bitcoin.regtest --bitcoin.node=bitcoind --bitcoind.rpchost={{backendName}}
    --bitcoind.rpcuser={{rpcUser}} --bitcoind.rpcpass={{rpcPass}}
    --bitcoind.zmqpubrawblock=tcp://{{backendName}}:28334
    --bitcoind.zmqpubrawtx=tcp://{{backendName}}:28335";

const CORE_LIGHTNING: &str = "\
    --alias={{name}} --addr={{name}} --addr=0.0.0.0:9735 --network=regtest
    --bitcoin-rpcuser={{rpcUser}} --bitcoin-rpcpassword={{rpcPass}}
    --bitcoin-rpcconnect={{backendName}} --bitcoin-rpcport=18443 --log-level=debug
    --dev-bitcoind-poll=2 --dev-fast-gossip --grpc-host=0.0.0.0 --grpc-port=11001 --log-file=-
    --log-file=/home/clightning/.lightning/debug.log --clnrest-port=8080 --clnrest-protocol=http
    --clnrest-host=0.0.0.0 --clnrest-cors-origins=* --developer";

const ECLAIR: &str = "\
    --node-alias={{name}} --server.public-ips.0={{name}} --server.port=9735 --api.enabled=true
    --api.binding-ip=0.0.0.0 --api.port=8080 --api.password={{eclairPass}} --chain=regtest
    --bitcoind.host={{backendName}} --bitcoind.rpcport=18443 --bitcoind.rpcuser={{rpcUser}}
    --bitcoind.rpcpassword={{rpcPass}} --bitcoind.zmqblock=tcp://{{backendName}}:28336
    --bitcoind.zmqtx=tcp://{{backendName}}:28335 --datadir=/home/eclair/.eclair
    --printToConsole=true --on-chain-fees.feerate-tolerance.ratio-low=0.00001
    --on-chain-fees.feerate-tolerance.ratio-high=10000.0
    --channel.max-htlc-value-in-flight-percent=100
    --channel.max-htlc-value-in-flight-msat=5000000000000 --features.keysend=optional
    --channel.min-final-expiry-delta-blocks=22 --channel.fulfill-safety-before-timeout-blocks=20";

const TAPD: &str = "\
    --network=regtest --debuglevel=debug --tlsextradomain={{name}}
    --tlsextradomain={{containerName}} --rpclisten=0.0.0.0:10029 --restlisten=0.0.0.0:8089
    --lnd.host={{lndName}}:10009
    --lnd.macaroonpath=/home/tap/.lnd/data/chain/bitcoin/regtest/admin.macaroon
    --lnd.tlspath=/home/tap/.lnd/tls.cert --allow-public-uni-proof-courier --allow-public-stats";

const LITD_OWN: &str = "\
    --httpslisten=0.0.0.0:8443 --enablerest --uipassword={{litdPass}} --network=regtest
    --lnd-mode=integrated --pool-mode=disable --loop-mode=disable --autopilot.disable
    --lnd.noseedbackup --lnd.debuglevel=debug";

/// The flags of the tapd within litd, each of which goes after `taproot-assets.`.
const LITD_ASSETS: &str = "\
    --allow-public-uni-proof-courier --universe.public-access=rw --universe.sync-all-assets
    --allow-public-stats --proofcourieraddr=universerpc://{{proofCourier}}:8443
    --universerpccourier.skipinitdelay --universerpccourier.backoffresetwait=1s
    --universerpccourier.numtries=5 --universerpccourier.initialbackoff=300ms
    --universerpccourier.maxbackoff=600ms
    --experimental.rfq.priceoracleaddress=use_mock_price_oracle_service_promise_to_not_use_on_mainnet
    --experimental.rfq.mockoracleassetsperbtc=100000000";

/// The flags for asset channels of the LND within litd, each of which goes after `lnd.`.
const LITD_CHANNELS: &str = "\
    --trickledelay=50 --gossip.sub-batch-delay=5ms --caches.rpc-graph-cache-duration=100ms
    --default-remote-max-htlcs=483 --dust-threshold=5000000 --protocol.option-scid-alias
    --protocol.zero-conf --protocol.simple-taproot-chans --protocol.simple-taproot-overlay-chans
    --protocol.wumbo-channels --accept-keysend --protocol.custom-message=17";

/// Polar's command for a version, one word to a line and with its placeholders unfilled.
pub fn default_command(implementation: Implementation, version: &str) -> String {
    let under = |group: &str, flags: &str| flags.replace("--", &format!("--{group}."));
    let flags = match implementation {
        Implementation::Ldk | Implementation::Btcd => String::new(),
        Implementation::Bitcoind => BITCOIND.to_owned(),
        Implementation::Lnd => format!(
            "--noseedbackup --debuglevel=debug --trickledelay=5000 {LND_NODE} --accept-keysend \
             --accept-amp"
        ),
        Implementation::CoreLightning if is_older(version, "24.11") => {
            CORE_LIGHTNING.replace("--grpc-host=0.0.0.0", "")
        }
        Implementation::CoreLightning => CORE_LIGHTNING.to_owned(),
        Implementation::Eclair => ECLAIR.to_owned(),
        Implementation::Tapd if is_older(version, "0.4") => {
            format!("{TAPD} --universe.public-access")
        }
        Implementation::Tapd => {
            format!("{TAPD} --universe.public-access=rw --universe.sync-all-assets")
        }
        Implementation::Litd => format!(
            "{LITD_OWN} {} {} {}",
            under("lnd", LND_NODE),
            under("taproot-assets", LITD_ASSETS),
            under("lnd", LITD_CHANNELS)
        ),
    };
    let words = [implementation.program()].into_iter().chain(flags.split_whitespace());
    words.collect::<Vec<_>>().join("\n  ")
}

/// The settings that the lab relies on in an Eclair, beyond Polar's command. Other nodes get none.
pub(crate) fn eclair_settings(node: &NodeSpec) -> Vec<(&'static str, String)> {
    let Some(wallet) = node.eclair_wallet() else { return Vec::new() };
    // Left alone it gossips once a minute, and from 0.13 waits for more blocks than are mined.
    let mut settings = vec![
        ("bitcoind.wallet", wallet),
        ("router.broadcast-interval", "1s".into()),
        // A list of one unknown name, in place of the public hosts that it asks for block headers.
        ("blockchain-watchdog.sources.0", "none".into()),
        // It would announce a largest payment that follows its balance only once an hour, so a
        // channel that a peer opened would carry nothing back. No balance is under this threshold.
        ("channel.channel-update.balance-thresholds.0.available-sat", "-1".into()),
        ("channel.channel-update.balance-thresholds.0.max-htlc-sat", "0".into()),
    ];
    if !is_older(node.version(), "0.13") {
        settings.push(("channel.min-depth-blocks", CONFIRMATIONS.to_string()));
    }
    settings
}
