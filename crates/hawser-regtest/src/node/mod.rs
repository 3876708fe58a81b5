//! One LDK node with its wallet.

mod channel_records;
mod channels;
mod claims;
mod closing;
mod components;
mod direction_terms;
mod events;
mod faults;
mod forwards;
mod history;
mod invoices;
mod monitor_log;
mod on_chain;
mod receiving;
mod routers;
mod saved_map;
mod saving;
mod short_ids;
mod summary;
mod watchlist;

use std::collections::HashMap;
use std::sync::Arc;

use bitcoin::secp256k1::PublicKey;
use bitcoin::{Network, OutPoint, Txid};
use lightning::chain::BestBlock;
use lightning::ln::channelmanager::ChainParameters;
use lightning::ln::onion_utils::LocalHTLCFailureReason;
use lightning::ln::peer_handler::{IgnoringMessageHandler, MessageHandler};
use lightning::ln::types::ChannelId;
use lightning::routing::router::Route;
use lightning::sign::{
    EntropySource, InMemorySigner, KeysManager, NodeSigner, SpendableOutputDescriptor,
};
use lightning::types::features::InitFeatures;

pub use self::channel_records::Party;
pub(crate) use self::channel_records::{ChannelRecord, Handshake, Proposal};
pub use self::channels::{Channel, ChannelState};
pub(crate) use self::channels::{FundedChannel, balances_msat, has_anchors, opener_cost_sats};
pub(crate) use self::components::Fees;
use self::components::{BroadcastQueue, ChannelKeys, Manager, Messenger, Monitors, Peers, Watcher};
pub use self::direction_terms::DirectionTerms;
pub(crate) use self::direction_terms::end_settings;
pub(crate) use self::faults::Faults;
pub use self::faults::PaymentFault;
pub use self::forwards::Forward;
use self::forwards::Forwards;
use self::history::History;
pub use self::history::{EventKind, NodeEvent};
use self::invoices::Invoices;
pub use self::invoices::{
    CustomRecords, Invoice, InvoiceKind, InvoiceState, ReceivedHtlc, ReceivedPayment,
};
use self::monitor_log::MonitorLog;
pub(crate) use self::receiving::held_too_long;
use self::routers::Routers;
use self::saved_map::SavedMap;
pub(crate) use self::short_ids::confirmed_short_id;
pub(crate) use self::summary::Summary;
use self::watchlist::Watchlist;
use crate::chain::Chain;
use crate::clock::NetworkClock;
use crate::gossip::Gossip;
use crate::log::Log;
use crate::wallet::Wallet;

/// How many ticks after a node's last activity all of LDK's timers have run out. The longest
/// announces a channel as disabled.
pub(crate) const TICKS_UNTIL_IDLE: u8 = 12;

/// The colour that every node announces.
pub(crate) const COLOR: [u8; 3] = [0x33, 0x99, 0xff];

/// The last HTLC that a node failed for a reason of its own.
#[derive(Clone, Copy)]
pub(crate) struct RejectedHtlc {
    pub(crate) reason: LocalHTLCFailureReason,
    /// How many payments the network had sent by then.
    pub(crate) payments_sent: usize,
}

/// What all nodes of a network have in common.
#[derive(Clone)]
pub(crate) struct Shared {
    pub(crate) gossip: Arc<Gossip>,
    pub(crate) fees: Arc<Fees>,
    pub(crate) clock: Arc<NetworkClock>,
}

/// What a node's channel manager is built on, whether it is new or read back.
struct Components {
    keys: Arc<ChannelKeys>,
    log: Arc<Log>,
    fees: Arc<Fees>,
    broadcasts: Arc<BroadcastQueue>,
    monitor_log: Arc<MonitorLog>,
    monitors: Arc<Monitors>,
    routers: Arc<Routers>,
    watchlist: Arc<Watchlist>,
}

impl Components {
    fn new(wallet: &Wallet, shared: &Shared) -> Self {
        let keys = Arc::new(ChannelKeys::derive(wallet));
        let log = Log::named(&wallet.owner);
        let fees = shared.fees.clone();
        let broadcasts = Arc::<BroadcastQueue>::default();
        let monitor_log = Arc::<MonitorLog>::default();
        let watchlist = Arc::<Watchlist>::default();
        let monitors = Arc::new(Monitors::new(
            Some(watchlist.clone()),
            broadcasts.clone(),
            log.clone(),
            fees.clone(),
            monitor_log.clone(),
            keys.manager.clone(),
            keys.manager.get_peer_storage_key(),
        ));
        let routers = Arc::new(Routers::new(keys.manager.clone()));
        Self { keys, log, fees, broadcasts, monitor_log, monitors, routers, watchlist }
    }

    /// A peer manager for `manager`, with no connections.
    fn peers(&self, manager: &Arc<Manager>, shared: &Shared) -> Peers {
        let keys = self.keys.manager.clone();
        let messenger = Messenger::new(
            keys.clone(),
            keys.clone(),
            self.log.clone(),
            manager.clone(),
            self.routers.clone(),
            manager.clone(),
            IgnoringMessageHandler {},
            IgnoringMessageHandler {},
            IgnoringMessageHandler {},
        );
        let handlers = MessageHandler {
            chan_handler: manager.clone(),
            route_handler: shared.gossip.clone(),
            onion_message_handler: Arc::new(messenger),
            custom_message_handler: IgnoringMessageHandler {},
            send_only_message_handler: IgnoringMessageHandler {},
        };
        let entropy = keys.get_secure_random_bytes();
        Peers::new(handlers, shared.clock.timestamp(), &entropy, self.log.clone(), keys)
    }
}

pub(crate) struct Node {
    pub(crate) id: PublicKey,
    pub(crate) wallet: Wallet,
    pub(crate) manager: Arc<Manager>,
    pub(crate) peers: Peers,
    pub(crate) is_running: bool,
    pub(crate) has_chain_access: bool,
    pub(crate) history: History,
    pub(crate) invoices: Invoices,
    pub(crate) faults: Faults,
    pub(crate) forwards: Forwards,
    pub(crate) channel_records: SavedMap<OutPoint, ChannelRecord>,
    /// Its channels that are not funded yet, by their temporary ids. LDK drops those at a restart.
    pub(crate) proposals: HashMap<ChannelId, Proposal>,
    /// The labels that an app has given its transactions.
    pub(crate) labels: SavedMap<Txid, String>,
    pub(crate) last_rejected_htlc: Option<RejectedHtlc>,
    /// Whether it was [quiet](Self::is_quiet) when last saved, and has done nothing since.
    pub(crate) was_quiet: bool,
    components: Components,
    clock: Arc<NetworkClock>,
    /// Whether its manager was read from records, and not made new.
    was_read: bool,
    /// Whether it may have seen blocks that its records do not show.
    is_ahead_of_records: bool,
    /// How many more ticks could still make LDK do something.
    ticks_left: u8,
    /// Outputs of closed channels that are ours and not yet on their way to the wallet.
    unswept: Vec<SpendableOutputDescriptor>,
    /// Whether it has had an event or taken a note since it was last saved.
    is_unsaved: bool,
    /// Whether it has been called on or sent anything since then, which may have changed it too.
    was_woken: bool,
    /// How many more bytes of updates each saved monitor may gather before it is rewritten.
    update_allowance: HashMap<ChannelId, usize>,
}

impl Node {
    /// A stopped node with no channels, at the tip of `chain`.
    pub(crate) fn new(wallet: Wallet, chain: &Chain, shared: &Shared) -> Self {
        let components = Components::new(&wallet, shared);
        let best_block = BestBlock::new(chain.tip().hash, chain.height());
        let manager = Manager::new(
            components.fees.clone(),
            Arc::new(Watcher(components.monitors.clone())),
            components.broadcasts.clone(),
            components.routers.clone(),
            components.routers.clone(),
            components.log.clone(),
            components.keys.manager.clone(),
            components.keys.manager.clone(),
            components.keys.clone(),
            components::settings(),
            ChainParameters { network: Network::Regtest, best_block },
            shared.clock.timestamp(),
        );
        Self { is_unsaved: true, ..Self::assemble(wallet, components, manager, shared) }
    }

    fn assemble(wallet: Wallet, components: Components, manager: Manager, shared: &Shared) -> Self {
        let manager = Arc::new(manager);
        Self {
            id: manager.get_our_node_id(),
            wallet,
            peers: components.peers(&manager, shared),
            manager,
            is_running: false,
            has_chain_access: true,
            history: History::default(),
            invoices: Invoices::default(),
            faults: Faults::default(),
            forwards: Forwards::default(),
            channel_records: SavedMap::default(),
            proposals: HashMap::new(),
            labels: SavedMap::default(),
            last_rejected_htlc: None,
            was_quiet: false,
            was_read: false,
            is_ahead_of_records: false,
            components,
            clock: shared.clock.clone(),
            ticks_left: 0,
            unswept: Vec::new(),
            is_unsaved: false,
            was_woken: false,
            update_allowance: HashMap::new(),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.wallet.owner
    }

    /// The name, cut to the 32 bytes that an announcement holds.
    pub(crate) fn alias(&self) -> &str {
        let name = self.name();
        (0..=name.len().min(32)).rev().find_map(|end| name.get(..end)).unwrap_or_default()
    }

    pub(crate) fn keys(&self) -> &KeysManager {
        &self.components.keys.manager
    }

    /// Its signer for the channel that is funded to these keys.
    pub(crate) fn signer_for(&self, funding_keys: &[PublicKey]) -> Option<InMemorySigner> {
        self.components.keys.signer_for(funding_keys)
    }

    pub(crate) fn watchlist(&self) -> &Watchlist {
        &self.components.watchlist
    }

    pub(crate) fn log(&self) -> Arc<Log> {
        self.components.log.clone()
    }

    pub(crate) fn follows_chain(&self) -> bool {
        self.is_running && self.has_chain_access
    }

    /// The height of the last block it has seen.
    pub(crate) fn height(&self) -> u32 {
        self.manager.current_best_block().height
    }

    pub(crate) fn record_event(&mut self, kind: EventKind, text: String) {
        self.history.add(self.clock.now().as_secs(), self.height(), kind, text);
        self.is_unsaved = true;
        self.mark_active();
    }

    pub(crate) fn set_label(&mut self, txid: Txid, label: String) {
        *self.labels.edit(txid) = label;
        self.is_unsaved = true;
    }

    /// Notes that it may have changed, and so needs saving and may have started a timer.
    pub(crate) fn mark_active(&mut self) {
        self.was_woken = true;
        self.was_quiet = false;
        self.ticks_left = TICKS_UNTIL_IDLE;
    }

    /// Sets the route of its next payment. LDK takes it before the call that pays returns.
    pub(crate) fn plan(&self, route: Route) {
        self.components.routers.plan(route);
    }

    pub(crate) fn announce(&self) {
        let mut alias = [0; 32];
        alias.iter_mut().zip(self.alias().bytes()).for_each(|(slot, byte)| *slot = byte);
        self.peers.broadcast_node_announcement(COLOR, alias, Vec::new());
    }

    /// The features that it offers a peer of its own network.
    pub(crate) fn greeting_features(&self) -> InitFeatures {
        let mut features = self.manager.init_features();
        features.set_onion_messages_optional();
        features
    }

    pub(crate) fn has_running_timers(&self) -> bool {
        self.ticks_left > 0
    }

    /// Lets its timers run, though it has not changed.
    pub(crate) fn start_timers(&mut self) {
        self.ticks_left = TICKS_UNTIL_IDLE;
    }

    pub(crate) fn stop_timers(&mut self) {
        self.ticks_left = 0;
    }

    /// Moves LDK's timers on by one minute.
    pub(crate) fn tick(&mut self) {
        self.ticks_left = self.ticks_left.saturating_sub(1);
        self.manager.timer_tick_occurred();
    }
}
