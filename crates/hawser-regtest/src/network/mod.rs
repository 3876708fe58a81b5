//! The [`Network`]: its nodes and wallets, and starting and stopping them.

mod channel_request;
mod channels;
mod closing;
mod coins;
#[doc(hidden)]
pub mod detail;
mod event_loop;
mod failures;
mod graph;
mod history;
mod inspection;
mod leftovers;
mod lookup;
mod options;
mod outside;
mod payment;
mod saving;
mod shortcuts;
mod timers;
#[doc(hidden)]
pub mod view;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use bitcoin::OutPoint;
use bitcoin::secp256k1::PublicKey;

pub use self::channel_request::{ChannelRequest, SMALLEST_CHANNEL_SATS};
use self::channels::ChannelTerms;
pub use self::coins::ChainInfo;
use self::detail::Peerings;
use self::failures::Faults;
pub use self::graph::{Policy, PolicyChange, PublicChannel};
pub use self::inspection::{OutputInfo, Purpose, TransactionInfo};
pub use self::options::NetworkOptions;
use self::outside::Outside;
pub use self::outside::{Connection, Opening, Outgoing, OutsideChannel, OutsideNode};
use self::payment::Ledger;
pub use self::payment::{
    Decoded, FailedHop, Hop, HopFailure, InvoiceRequest, OfferPrice, Payment, PaymentRequest,
    PaymentStatus, RouteHintHop, RouteLimits, RouteStep,
};
use crate::Error;
use crate::chain::Chain;
use crate::clock::NetworkClock;
use crate::gossip::Gossip;
use crate::node::{Node, Shared};
use crate::records::{Change, Slot};
use crate::seed::WalletSecrets;
use crate::wallet::Wallet;
use crate::wire::Wire;

/// What a running node says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeInfo {
    /// Its public key, in hex.
    pub pubkey: String,
    /// The name it announces.
    pub alias: String,
    /// The last block it has seen.
    pub height: u32,
    /// Whether it can reach the chain, and so is at its tip.
    pub is_synced: bool,
    /// How many peers it is connected to.
    #[doc(hidden)]
    pub peer_count: usize,
    /// The feature bits that it announces, little-endian.
    #[doc(hidden)]
    pub feature_flags: Vec<u8>,
}

/// A chain, the wallets that mine on it, and Lightning nodes. Nodes and mining wallets are
/// addressed by name, and no two share one.
///
/// Every method returns once nothing more can happen without a new block or a new call.
pub struct Network {
    pub(crate) chain: Chain,
    pub(crate) shared: Shared,
    nodes: BTreeMap<Slot, Node>,
    ledger: Ledger,
    faults: Faults,
    peerings: Peerings,
    miners: BTreeMap<Slot, Wallet>,
    secrets: WalletSecrets,
    slots_by_key: HashMap<PublicKey, Slot>,
    slots_by_name: HashMap<String, Slot>,
    /// When the timers last fired, in Unix seconds of the network's time.
    last_tick_at: u64,
    /// Every channel ever funded.
    terms: HashMap<OutPoint, ChannelTerms>,
    /// The fundings of channels that were closed by force, until their anchors are swept.
    unswept_anchors: BTreeSet<OutPoint>,
    wire: Wire,
    outside: Outside,
    /// The format of its records: the lowest that describes it, so that older versions open what
    /// they can.
    format: u32,
    /// Changes that no part of the network keeps track of itself.
    unsaved: Vec<Change>,
}

impl Default for Network {
    fn default() -> Self {
        Self::new()
    }
}

impl Network {
    /// A chain with only its genesis block, and nothing on it.
    pub fn new() -> Self {
        Self::with_options(NetworkOptions::default())
    }

    /// As [`new`](Self::new), with a clock or a seed.
    pub fn with_options(options: NetworkOptions) -> Self {
        let clock = NetworkClock::new(options.clock, 0);
        let secrets = WalletSecrets::new(options.seed);
        let mut network = Self::assemble(Chain::new(clock.clone()), Gossip::new(), clock, secrets);
        network.save_format();
        if options.seed.is_some() {
            network.require_latest_format();
        }
        network
    }

    /// The seed that it was made with.
    pub fn seed(&self) -> Option<u64> {
        self.secrets.seed()
    }

    fn assemble(
        chain: Chain,
        gossip: Gossip,
        clock: Arc<NetworkClock>,
        secrets: WalletSecrets,
    ) -> Self {
        Self {
            chain,
            last_tick_at: clock.now().as_secs(),
            shared: Shared { gossip: Arc::new(gossip), fees: Arc::default(), clock },
            nodes: BTreeMap::new(),
            ledger: Ledger::default(),
            faults: Faults::default(),
            peerings: Peerings::default(),
            miners: BTreeMap::new(),
            secrets,
            slots_by_key: HashMap::new(),
            slots_by_name: HashMap::new(),
            terms: HashMap::new(),
            unswept_anchors: BTreeSet::new(),
            wire: Wire::new(),
            outside: Outside::default(),
            format: saving::FIRST_FORMAT,
            unsaved: Vec::new(),
        }
    }

    /// Adds a wallet that can mine and send coins.
    pub fn add_miner(&mut self, name: &str) -> Result<(), Error> {
        self.require_unused(name)?;
        let wallet = Wallet::new(name, self.secrets.next(name))?;
        self.miners.insert(next_slot(&self.miners), wallet);
        Ok(())
    }

    /// Adds a running Lightning node with an empty wallet.
    pub fn add_node(&mut self, name: &str) -> Result<(), Error> {
        self.require_unused(name)?;
        let wallet = Wallet::new(name, self.secrets.next(name))?;
        let mut node = Node::new(wallet, &self.chain, &self.shared);
        node.is_running = true;
        self.insert_node(next_slot(&self.nodes), node);
        Ok(())
    }

    /// The names of the mining wallets, oldest first.
    pub fn miner_names(&self) -> impl Iterator<Item = &str> {
        self.miners.values().map(|wallet| wallet.owner.as_str())
    }

    /// The names of the Lightning nodes, oldest first.
    pub fn node_names(&self) -> impl Iterator<Item = &str> {
        self.nodes.values().map(Node::name)
    }

    /// Removes a node or a mining wallet with its keys, and so its coins. A node's peers keep
    /// their channels with it, inactive, until they close them by force.
    pub fn remove(&mut self, name: &str) -> Result<(), Error> {
        let prefix = if let Some(slot) = self.miner_slot(name) {
            self.miners.remove(&slot);
            saving::miner_prefix(slot)
        } else {
            let (slot, id) = self.node(name).map(|(slot, node)| (slot, node.id))?;
            self.stop_node(name)?;
            self.nodes.remove(&slot);
            self.slots_by_key.remove(&id);
            self.slots_by_name.remove(name);
            Node::key_prefix(slot)
        };
        self.unsaved.push(Change::RemovePrefix(prefix));
        Ok(())
    }

    /// Renames a node or a mining wallet.
    pub fn rename(&mut self, name: &str, new_name: &str) -> Result<(), Error> {
        self.require_unused(new_name)?;
        self.wallet(name)?.0.owner = new_name.to_owned();
        if let Some(slot) = self.slots_by_name.remove(name) {
            self.slots_by_name.insert(new_name.to_owned(), slot);
        }
        if let Ok((slot, node)) = self.running_node(new_name) {
            node.announce();
            self.run_until_idle([slot]);
        }
        Ok(())
    }

    /// Starts a node: it catches up with the chain and reconnects to its running peers.
    pub fn start_node(&mut self, name: &str) -> Result<(), Error> {
        let (slot, node) = self.node_mut(name)?;
        node.is_running = true;
        self.catch_up(slot);
        self.reconnect(slot);
        Ok(())
    }

    /// Stops a node. It keeps its channels, and sees nothing until it is started.
    pub fn stop_node(&mut self, name: &str) -> Result<(), Error> {
        let (_, node) = self.node_mut(name)?;
        node.peers.disconnect_all_peers();
        node.is_running = false;
        self.run_until_idle([]);
        Ok(())
    }

    /// Cuts a node off from the chain, or lets it back, as when its backend stops or starts.
    /// Cut off, it still pays and forwards, but sees no blocks and cannot use its wallet.
    pub fn set_chain_access(&mut self, name: &str, has_access: bool) -> Result<(), Error> {
        let (slot, node) = self.node_mut(name)?;
        if std::mem::replace(&mut node.has_chain_access, has_access) != has_access {
            self.catch_up(slot);
        }
        Ok(())
    }

    /// A node's public key, in hex, whether or not it is running.
    pub fn pubkey(&self, name: &str) -> Result<String, Error> {
        Ok(self.node(name)?.1.id.to_string())
    }

    /// Whether a node is running.
    pub fn is_running(&self, name: &str) -> Result<bool, Error> {
        Ok(self.node(name)?.1.is_running)
    }

    /// A running node's identity and its view of the chain.
    pub fn node_info(&self, name: &str) -> Result<NodeInfo, Error> {
        let (_, node) = self.running_node(name)?;
        Ok(NodeInfo {
            pubkey: node.id.to_string(),
            alias: node.alias().to_owned(),
            height: node.height(),
            is_synced: node.follows_chain(),
            peer_count: node.peers.list_peers().len(),
            feature_flags: node.manager.node_features().le_flags().to_vec(),
        })
    }
}

fn next_slot<T>(taken: &BTreeMap<Slot, T>) -> Slot {
    taken.last_key_value().map_or(0, |(slot, _)| slot + 1)
}
