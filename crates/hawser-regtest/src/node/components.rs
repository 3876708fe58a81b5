//! The components that LDK needs from its host, its settings, and aliases of its generic types.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use bitcoin::hashes::{Hash, sha256};
use bitcoin::secp256k1::{PublicKey, Secp256k1, rand};
use bitcoin::{Amount, ScriptBuf, Transaction};
use lightning::chain::chaininterface::{
    BroadcasterInterface, ConfirmationTarget, FEERATE_FLOOR_SATS_PER_KW, FeeEstimator,
};
use lightning::chain::chainmonitor::ChainMonitor;
use lightning::chain::channelmonitor::{ChannelMonitor, ChannelMonitorUpdate, MonitorEvent};
use lightning::chain::transaction::OutPoint;
use lightning::chain::{ChannelMonitorUpdateStatus as UpdateStatus, Filter, Watch};
use lightning::ln::channelmanager::ChannelManager;
use lightning::ln::peer_handler::{IgnoringMessageHandler, PeerManager};
use lightning::ln::script::ShutdownScript;
use lightning::ln::types::ChannelId;
use lightning::onion_message::messenger::OnionMessenger;
use lightning::sign::{ChannelSigner, InMemorySigner, KeysManager, SignerProvider};
use lightning::util::config::{MaxDustHTLCExposure, UserConfig};
use parking_lot::Mutex;

use super::monitor_log::MonitorLog;
use super::routers::Routers;
use crate::gossip::Gossip;
use crate::log::Log;
use crate::wallet::Wallet;
use crate::wire::Socket;

pub(super) type Monitor = ChannelMonitor<InMemorySigner>;
pub(super) type Monitors = ChainMonitor<
    InMemorySigner,
    Arc<dyn Filter + Send + Sync>,
    Arc<BroadcastQueue>,
    Arc<Fees>,
    Arc<Log>,
    Arc<MonitorLog>,
    Arc<KeysManager>,
>;
pub(super) type Manager = ChannelManager<
    Arc<Watcher>,
    Arc<BroadcastQueue>,
    Arc<KeysManager>,
    Arc<KeysManager>,
    Arc<ChannelKeys>,
    Arc<Fees>,
    Arc<Routers>,
    Arc<Routers>,
    Arc<Log>,
>;
pub(super) type Messenger = OnionMessenger<
    Arc<KeysManager>,
    Arc<KeysManager>,
    Arc<Log>,
    Arc<Manager>,
    Arc<Routers>,
    Arc<Manager>,
    IgnoringMessageHandler,
    IgnoringMessageHandler,
    IgnoringMessageHandler,
>;
pub(super) type Peers = PeerManager<
    Socket,
    Arc<Manager>,
    Arc<Gossip>,
    Arc<Messenger>,
    Arc<Log>,
    IgnoringMessageHandler,
    Arc<KeysManager>,
    IgnoringMessageHandler,
>;

/// For how many blocks a node has its peer lock its coins after a close by force: LDK's least.
pub(super) const TO_SELF_DELAY: u16 = 144;
/// How many HTLCs a node takes at once on a channel: room for many payments to be held.
pub(super) const MOST_HTLCS: u16 = 483;
/// The smallest output of a commitment, which LDK fixes.
pub(super) const DUST_LIMIT_SATS: u64 = 354;

pub(super) fn settings() -> UserConfig {
    let mut config = UserConfig {
        // LDK takes anchor channels only from a host that accepts each one.
        manually_accept_inbound_channels: true,
        accept_forwards_to_priv_channels: true,
        // For payments that a node is told to fail or stall.
        accept_intercept_htlcs: true,
        ..UserConfig::default()
    };
    let handshake = &mut config.channel_handshake_config;
    handshake.negotiate_anchors_zero_fee_htlc_tx = true;
    handshake.max_inbound_htlc_value_in_flight_percent_of_channel = 100;
    handshake.our_max_accepted_htlcs = MOST_HTLCS;
    handshake.our_to_self_delay = TO_SELF_DELAY;
    // Leaves the closer free to name an address when it closes.
    handshake.commit_upfront_shutdown_pubkey = false;
    config.channel_handshake_limits.force_announced_channel_preference = false;
    config.channel_handshake_limits.max_funding_satoshis = Amount::MAX_MONEY.to_sat();
    config.channel_config.max_dust_htlc_exposure = MaxDustHTLCExposure::FixedLimitMsat(500_000_000);
    config
}

/// The monitors, as the channel manager sees them.
///
/// A monitor that has seen its channel close refuses an update that the manager made before it
/// heard of that, as when a node catches up on many blocks at once. LDK reports the refusal as a
/// write in progress, and panics because all earlier writes were complete. The manager closes the
/// channel before it reads from the peer again, so the write can be called complete here too.
pub(crate) struct Watcher(pub(super) Arc<Monitors>);

impl Watch<InMemorySigner> for Watcher {
    fn watch_channel(&self, id: ChannelId, monitor: Monitor) -> Result<UpdateStatus, ()> {
        self.0.watch_channel(id, monitor)
    }

    fn update_channel(&self, id: ChannelId, update: &ChannelMonitorUpdate) -> UpdateStatus {
        match self.0.update_channel(id, update) {
            UpdateStatus::InProgress => UpdateStatus::Completed,
            status => status,
        }
    }

    fn release_pending_monitor_events(
        &self,
    ) -> Vec<(OutPoint, ChannelId, Vec<MonitorEvent>, PublicKey)> {
        self.0.release_pending_monitor_events()
    }
}

/// Packages that a node wants broadcast, held until it can reach the chain.
#[derive(Default)]
pub(crate) struct BroadcastQueue(Mutex<Vec<Vec<Transaction>>>);

impl BroadcastQueue {
    pub(super) fn take(&self) -> Vec<Vec<Transaction>> {
        std::mem::take(&mut self.0.lock())
    }
}

impl BroadcasterInterface for BroadcastQueue {
    fn broadcast_transactions(&self, txs: &[&Transaction]) {
        self.0.lock().push(txs.iter().copied().cloned().collect());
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
            | ConfirmationTarget::ChannelCloseMinimum
            | ConfirmationTarget::NonAnchorChannelFee
            | ConfirmationTarget::MaximumFeeEstimate => self.urgent.load(Ordering::Relaxed),
            _ => FEERATE_FLOOR_SATS_PER_KW,
        }
    }
}

/// LDK's keys, except that closes and claims pay straight into the node's wallet.
pub(crate) struct ChannelKeys {
    pub(super) manager: Arc<KeysManager>,
    wallet_script: ScriptBuf,
    /// The id of each channel's keys, which LDK tells only by asking for its signer.
    key_ids: Mutex<HashSet<[u8; 32]>>,
}

impl ChannelKeys {
    pub(super) fn derive(wallet: &Wallet) -> Self {
        let seed = sha256::Hash::hash(&[b"lightning", &wallet.seed()[..]].concat());
        // LDK asks for the time only to make its nonces and preimages differ at each start. A clock
        // that stands still would repeat them, so it is given random numbers.
        let manager = KeysManager::new(seed.as_byte_array(), rand::random(), rand::random(), true);
        let wallet_script = wallet.fixed_script();
        Self { manager: Arc::new(manager), wallet_script, key_ids: Mutex::default() }
    }

    /// The signer of the channel that is funded to these keys.
    pub(super) fn signer_for(&self, funding_keys: &[PublicKey]) -> Option<InMemorySigner> {
        let (ids, secp) = (self.key_ids.lock(), Secp256k1::new());
        let mut signers = ids.iter().map(|id| self.manager.derive_channel_signer(*id));
        signers.find(|signer| funding_keys.contains(&signer.pubkeys(&secp).funding_pubkey))
    }
}

impl SignerProvider for ChannelKeys {
    type EcdsaSigner = InMemorySigner;

    fn generate_channel_keys_id(&self, inbound: bool, user_channel_id: u128) -> [u8; 32] {
        self.manager.generate_channel_keys_id(inbound, user_channel_id)
    }

    fn derive_channel_signer(&self, channel_keys_id: [u8; 32]) -> InMemorySigner {
        self.key_ids.lock().insert(channel_keys_id);
        self.manager.derive_channel_signer(channel_keys_id)
    }

    fn get_destination_script(&self, _: [u8; 32]) -> Result<ScriptBuf, ()> {
        Ok(self.wallet_script.clone())
    }

    fn get_shutdown_scriptpubkey(&self) -> Result<ShutdownScript, ()> {
        self.wallet_script.clone().try_into().map_err(drop)
    }
}
