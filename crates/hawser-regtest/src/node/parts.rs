//! The small pieces that LDK asks its host for, its settings, and the types they add up to.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bitcoin::hashes::{Hash, sha256};
use bitcoin::{Amount, ScriptBuf, Transaction};
use lightning::chain::Filter;
use lightning::chain::chaininterface::{
    BroadcasterInterface, ConfirmationTarget, FEERATE_FLOOR_SATS_PER_KW, FeeEstimator,
};
use lightning::chain::chainmonitor::ChainMonitor;
use lightning::chain::channelmonitor::ChannelMonitor;
use lightning::ln::channelmanager::ChannelManager;
use lightning::ln::peer_handler::{IgnoringMessageHandler, PeerManager};
use lightning::ln::script::ShutdownScript;
use lightning::onion_message::messenger::NullMessageRouter;
use lightning::routing::router::DefaultRouter;
use lightning::routing::scoring::FixedPenaltyScorer;
use lightning::sign::{InMemorySigner, KeysManager, SignerProvider};
use lightning::util::config::{MaxDustHTLCExposure, UserConfig};
use lightning::util::logger::{Level, Logger, Record};

use super::monitor_log::MonitorLog;
use crate::clock;
use crate::gossip::{Gossip, Graph};
use crate::wallet::Wallet;
use crate::wire::Socket;

pub(super) type Monitor = ChannelMonitor<InMemorySigner>;
pub(super) type Monitors = ChainMonitor<
    InMemorySigner,
    Arc<dyn Filter + Send + Sync>,
    Arc<Outbox>,
    Arc<Fees>,
    Arc<Log>,
    Arc<MonitorLog>,
    Arc<KeysManager>,
>;
pub(super) type Router = DefaultRouter<
    Arc<Graph>,
    Arc<Log>,
    Arc<KeysManager>,
    Arc<Mutex<FixedPenaltyScorer>>,
    (),
    FixedPenaltyScorer,
>;
pub(super) type Manager = ChannelManager<
    Arc<Monitors>,
    Arc<Outbox>,
    Arc<KeysManager>,
    Arc<KeysManager>,
    Arc<ChannelKeys>,
    Arc<Fees>,
    Arc<Router>,
    Arc<NullMessageRouter>,
    Arc<Log>,
>;
pub(super) type Peers = PeerManager<
    Socket,
    Arc<Manager>,
    Arc<Gossip>,
    IgnoringMessageHandler,
    Arc<Log>,
    IgnoringMessageHandler,
    Arc<KeysManager>,
    IgnoringMessageHandler,
>;

pub(super) fn settings() -> UserConfig {
    let mut config = UserConfig {
        // LDK takes anchor channels only from a host that accepts each one.
        manually_accept_inbound_channels: true,
        accept_forwards_to_priv_channels: true,
        ..UserConfig::default()
    };
    let handshake = &mut config.channel_handshake_config;
    handshake.negotiate_anchors_zero_fee_htlc_tx = true;
    handshake.max_inbound_htlc_value_in_flight_percent_of_channel = 100;
    config.channel_handshake_limits.force_announced_channel_preference = false;
    config.channel_handshake_limits.max_funding_satoshis = Amount::MAX_MONEY.to_sat();
    config.channel_config.max_dust_htlc_exposure = MaxDustHTLCExposure::FixedLimitMsat(500_000_000);
    config
}

/// Prefers the shorter of two equally cheap routes.
pub(crate) fn scorer() -> FixedPenaltyScorer {
    FixedPenaltyScorer::with_penalty(1_000)
}

/// Nothing here is left half-changed by a panic, so a poisoned lock is still good.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Passes LDK's log to `tracing`, quietly: it calls ordinary events here errors.
pub(crate) struct Log(String);

impl Log {
    pub(crate) fn named(name: &str) -> Arc<Self> {
        Arc::new(Self(name.to_owned()))
    }
}

impl Logger for Log {
    fn log(&self, record: Record<'_>) {
        if record.level >= Level::Info {
            tracing::debug!(target: "ldk", node = self.0, "{}", record.args);
        } else {
            tracing::trace!(target: "ldk", node = self.0, "{}", record.args);
        }
    }
}

/// Packages that a node wants broadcast, held until it can reach the chain.
#[derive(Default)]
pub(crate) struct Outbox(Mutex<Vec<Vec<Transaction>>>);

impl Outbox {
    pub(super) fn take(&self) -> Vec<Vec<Transaction>> {
        std::mem::take(&mut lock(&self.0))
    }
}

impl BroadcasterInterface for Outbox {
    fn broadcast_transactions(&self, txs: &[&Transaction]) {
        lock(&self.0).push(txs.iter().copied().cloned().collect());
    }
}

/// Feerates in satoshis per 1,000 weight units.
pub(crate) struct Fees {
    /// What it takes to confirm soon.
    pub(crate) urgent: AtomicU32,
}

impl Default for Fees {
    fn default() -> Self {
        Self { urgent: FEERATE_FLOOR_SATS_PER_KW.into() }
    }
}

impl FeeEstimator for Fees {
    fn get_est_sat_per_1000_weight(&self, target: ConfirmationTarget) -> u32 {
        match target {
            // Clear of the floor, so that a node with an empty wallet can close by force.
            ConfirmationTarget::AnchorChannelFee => 2 * FEERATE_FLOOR_SATS_PER_KW,
            ConfirmationTarget::UrgentOnChainSweep
            | ConfirmationTarget::OutputSpendingFee
            | ConfirmationTarget::MaximumFeeEstimate => self.urgent.load(Ordering::Relaxed),
            _ => FEERATE_FLOOR_SATS_PER_KW,
        }
    }
}

/// LDK's keys, except that closes and claims pay straight into the node's wallet.
pub(crate) struct ChannelKeys {
    pub(super) manager: Arc<KeysManager>,
    wallet_script: ScriptBuf,
}

impl ChannelKeys {
    pub(super) fn derive(wallet: &Wallet) -> Self {
        let seed = sha256::Hash::hash(&[b"lightning", &wallet.seed()[..]].concat());
        let now = clock::now();
        let manager =
            KeysManager::new(seed.as_byte_array(), now.as_secs(), now.subsec_nanos(), true);
        Self { manager: Arc::new(manager), wallet_script: wallet.fixed_script() }
    }
}

impl SignerProvider for ChannelKeys {
    type EcdsaSigner = InMemorySigner;

    fn generate_channel_keys_id(&self, inbound: bool, user_channel_id: u128) -> [u8; 32] {
        self.manager.generate_channel_keys_id(inbound, user_channel_id)
    }

    fn derive_channel_signer(&self, channel_keys_id: [u8; 32]) -> InMemorySigner {
        self.manager.derive_channel_signer(channel_keys_id)
    }

    fn get_destination_script(&self, _: [u8; 32]) -> Result<ScriptBuf, ()> {
        Ok(self.wallet_script.clone())
    }

    fn get_shutdown_scriptpubkey(&self) -> Result<ShutdownScript, ()> {
        self.wallet_script.clone().try_into().map_err(drop)
    }
}
