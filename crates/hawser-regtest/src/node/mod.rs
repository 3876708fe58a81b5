//! One LDK node with its wallet.

mod channels;
mod events;
mod history;
mod monitor_log;
mod on_chain;
mod parts;
mod routers;
mod saving;
mod watchlist;

use std::collections::HashMap;
use std::sync::Arc;

use bitcoin::Network;
use bitcoin::secp256k1::PublicKey;
use lightning::chain::BestBlock;
use lightning::ln::channel_state::ChannelDetails;
use lightning::ln::channelmanager::ChainParameters;
use lightning::ln::peer_handler::{IgnoringMessageHandler, MessageHandler};
use lightning::ln::types::ChannelId;
use lightning::routing::router::Route;
use lightning::sign::{EntropySource, KeysManager, NodeSigner, SpendableOutputDescriptor};

pub(crate) use self::channels::shares;
pub use self::channels::{Channel, ChannelState};
use self::history::History;
pub(crate) use self::history::Log;
pub use self::history::NodeEvent;
use self::monitor_log::MonitorLog;
pub(crate) use self::on_chain::is_commitment;
pub(crate) use self::parts::Fees;
use self::parts::{ChannelKeys, Manager, Messenger, Monitors, Outbox, Peers};
use self::routers::Routers;
use self::watchlist::Watchlist;
use crate::chain::Chain;
use crate::clock;
use crate::gossip::Gossip;
use crate::wallet::Wallet;

/// A node's or wallet's number in its network, which outlasts a rename.
pub(crate) type Slot = u32;

/// What all nodes of a network have in common.
pub(crate) struct Shared {
    pub(crate) gossip: Arc<Gossip>,
    pub(crate) fees: Arc<Fees>,
}

/// What a node's channel manager is built on, whether it is new or read back.
struct Base {
    keys: Arc<ChannelKeys>,
    log: Arc<Log>,
    fees: Arc<Fees>,
    outbox: Arc<Outbox>,
    monitor_log: Arc<MonitorLog>,
    monitors: Arc<Monitors>,
    routers: Arc<Routers>,
    watchlist: Arc<Watchlist>,
}

impl Base {
    fn new(wallet: &Wallet, shared: &Shared) -> Self {
        let keys = Arc::new(ChannelKeys::derive(wallet));
        let (log, fees) = (Log::named(&wallet.owner), shared.fees.clone());
        let (outbox, monitor_log) = (Arc::<Outbox>::default(), Arc::<MonitorLog>::default());
        let watchlist = Arc::<Watchlist>::default();
        let monitors = Arc::new(Monitors::new(
            Some(watchlist.clone()),
            outbox.clone(),
            log.clone(),
            fees.clone(),
            monitor_log.clone(),
            keys.manager.clone(),
            keys.manager.get_peer_storage_key(),
        ));
        let routers = Arc::new(Routers::new(keys.manager.clone()));
        Self { keys, log, fees, outbox, monitor_log, monitors, routers, watchlist }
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
    base: Base,
    /// Outputs of closed channels that are ours and not yet on their way to the wallet.
    unswept: Vec<SpendableOutputDescriptor>,
    /// Whether it has done anything since it was last saved.
    has_run: bool,
    /// How many more bytes of updates each saved monitor may gather before it is rewritten.
    update_allowance: HashMap<ChannelId, usize>,
}

impl Node {
    /// A stopped node with no channels, at the tip of `chain`.
    pub(crate) fn new(wallet: Wallet, chain: &Chain, shared: &Shared) -> Self {
        let base = Base::new(&wallet, shared);
        let best_block = BestBlock::new(chain.tip().hash, chain.height());
        let manager = Manager::new(
            base.fees.clone(),
            base.monitors.clone(),
            base.outbox.clone(),
            base.routers.clone(),
            base.routers.clone(),
            base.log.clone(),
            base.keys.manager.clone(),
            base.keys.manager.clone(),
            base.keys.clone(),
            parts::settings(),
            ChainParameters { network: Network::Regtest, best_block },
            clock::timestamp(),
        );
        Self { has_run: true, ..Self::assemble(wallet, base, manager, shared) }
    }

    fn assemble(wallet: Wallet, base: Base, manager: Manager, shared: &Shared) -> Self {
        let manager = Arc::new(manager);
        let keys = base.keys.manager.clone();
        let messenger = Messenger::new(
            keys.clone(),
            keys.clone(),
            base.log.clone(),
            manager.clone(),
            base.routers.clone(),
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
        Self {
            id: manager.get_our_node_id(),
            wallet,
            manager,
            peers: Peers::new(handlers, clock::timestamp(), &entropy, base.log.clone(), keys),
            is_running: false,
            has_chain_access: true,
            history: History::default(),
            base,
            unswept: Vec::new(),
            has_run: false,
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
        &self.base.keys.manager
    }

    pub(crate) fn watchlist(&self) -> &Watchlist {
        &self.base.watchlist
    }

    pub(crate) fn log(&self) -> Arc<Log> {
        self.base.log.clone()
    }

    pub(crate) fn follows_chain(&self) -> bool {
        self.is_running && self.has_chain_access
    }

    /// The height of the last block it has seen.
    pub(crate) fn height(&self) -> u32 {
        self.manager.current_best_block().height
    }

    pub(crate) fn note(&mut self, kind: &str, text: String) {
        self.history.add(self.height(), kind, text);
    }

    pub(crate) fn channel_with_short_id(&self, short_id: u64) -> Option<ChannelDetails> {
        let mut channels = self.manager.list_channels().into_iter();
        channels.find(|channel| channel.short_channel_id == Some(short_id))
    }

    /// Sets the route of its next payment.
    pub(crate) fn plan(&self, route: Route) {
        self.base.routers.plan(route);
    }

    pub(crate) fn announce(&self) {
        let mut alias = [0; 32];
        alias.iter_mut().zip(self.alias().bytes()).for_each(|(slot, byte)| *slot = byte);
        self.peers.broadcast_node_announcement([0x33, 0x99, 0xff], alias, Vec::new());
    }

    /// Moves LDK's timers on. They count calls, so no real time need pass.
    pub(crate) fn tick(&self, times: u8) {
        (0..times).for_each(|_| self.manager.timer_tick_occurred());
    }
}
