//! The [`Network`]: its nodes and wallets, and starting and stopping them.

mod channel_request;
mod channels;
mod closing;
mod coins;
#[doc(hidden)]
pub mod detail;
mod event_loop;
mod failures;
mod funding;
mod graph;
mod history;
mod inspection;
mod leftovers;
mod links;
mod lookup;
mod nodes;
mod options;
mod outside;
mod payment;
mod reorgs;
mod reverting;
mod saving;
mod shortcuts;
mod starting;
mod timers;
#[doc(hidden)]
pub mod view;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use bitcoin::OutPoint;

pub use self::channel_request::{ChannelRequest, SMALLEST_CHANNEL_SATS};
use self::channels::ChannelTerms;
pub use self::coins::ChainInfo;
use self::detail::Peerings;
use self::failures::Faults;
pub use self::graph::{Policy, PolicyChange, PublicChannel};
pub use self::inspection::{OutputInfo, Purpose, TransactionInfo};
use self::nodes::{Member, Nodes};
pub use self::options::NetworkOptions;
use self::outside::Outside;
pub use self::outside::{Connection, Opening, Outgoing, OutsideChannel, OutsideNode};
use self::payment::Ledger;
pub use self::payment::{
    Decoded, FailedHop, Hop, HopFailure, InvoiceRequest, OfferPrice, Payment, PaymentRequest,
    PaymentStatus, RouteHintHop, RouteLimits, RouteStep,
};
use crate::chain::Chain;
use crate::clock::NetworkClock;
use crate::gossip::Gossip;
use crate::node::{Node, Shared};
use crate::records::{Change, Slot};
use crate::seed::WalletSecrets;
use crate::wallet::Wallet;
use crate::wire::Wire;
use crate::{Error, parallel};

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
    nodes: Nodes,
    /// Whether any node has been started with its links deferred.
    has_deferred_links: bool,
    ledger: Ledger,
    faults: Faults,
    peerings: Peerings,
    miners: BTreeMap<Slot, Wallet>,
    secrets: WalletSecrets,
    /// When the timers last fired, in Unix seconds of the network's time.
    last_tick_at: u64,
    /// Every channel ever funded.
    terms: HashMap<OutPoint, ChannelTerms>,
    /// Whether any of those has an outside node at one end.
    has_had_outside_channel: bool,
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
        let shared = Shared { gossip: Arc::new(gossip), fees: Arc::default(), clock };
        Self {
            chain,
            last_tick_at: shared.clock.now().as_secs(),
            nodes: Nodes::new(shared.clone()),
            has_deferred_links: false,
            shared,
            ledger: Ledger::default(),
            faults: Faults::default(),
            peerings: Peerings::default(),
            miners: BTreeMap::new(),
            secrets,
            terms: HashMap::new(),
            has_had_outside_channel: false,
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
        self.add_nodes(&[name])
    }

    /// As [`add_node`](Self::add_node) for each name, on every core. An error adds none.
    #[doc(hidden)]
    pub fn add_nodes(&mut self, names: &[&str]) -> Result<(), Error> {
        let mut seen = BTreeSet::new();
        for name in names {
            self.require_unused(name)?;
            if !seen.insert(name) {
                return Err(Error::NameTaken((*name).to_owned()));
            }
        }
        let secrets = names.iter().map(|name| (*name, self.secrets.next(name))).collect();
        let nodes = parallel::map(secrets, |(name, secret)| {
            let mut node = Node::new(Wallet::new(name, secret)?, &self.chain, &self.shared);
            node.is_running = true;
            Ok(node)
        });
        for node in nodes.into_iter().collect::<Result<Vec<_>, Error>>()? {
            self.nodes.insert(Member::new(self.nodes.next_slot(), node));
        }
        Ok(())
    }

    /// The names of the mining wallets, oldest first.
    pub fn miner_names(&self) -> impl Iterator<Item = &str> {
        self.miners.values().map(|wallet| wallet.owner.as_str())
    }

    /// The names of the Lightning nodes, oldest first.
    pub fn node_names(&self) -> impl Iterator<Item = &str> {
        self.nodes.members().map(|member| member.name.as_str())
    }

    /// Removes a node or a mining wallet with its keys, and so its coins. A node's peers keep
    /// their channels with it, inactive, until they close them by force.
    pub fn remove(&mut self, name: &str) -> Result<(), Error> {
        let prefix = if let Some(slot) = self.miner_slot(name) {
            self.miners.remove(&slot);
            saving::miner_prefix(slot)
        } else {
            let slot = self.member(name)?.slot();
            self.stop_node(name)?;
            self.nodes.remove(slot);
            Node::key_prefix(slot)
        };
        self.unsaved.push(Change::RemovePrefix(prefix));
        Ok(())
    }

    /// Renames a node or a mining wallet.
    pub fn rename(&mut self, name: &str, new_name: &str) -> Result<(), Error> {
        self.require_unused(new_name)?;
        self.wallet(name)?.0.owner = new_name.to_owned();
        let slot = self.nodes.named(name).map(Member::slot);
        if let Some(mut member) = slot.and_then(|slot| self.nodes.remove(slot)) {
            new_name.clone_into(&mut member.name);
            self.nodes.insert(member);
        }
        if let Ok((slot, node)) = self.running_node(new_name) {
            node.announce();
            self.run_until_idle([slot]);
        }
        Ok(())
    }

    /// A node's public key, in hex, whether or not it is running.
    pub fn pubkey(&self, name: &str) -> Result<String, Error> {
        Ok(self.member(name)?.id.to_string())
    }

    /// Whether a node is running.
    pub fn is_running(&self, name: &str) -> Result<bool, Error> {
        Ok(self.member(name)?.status().is_running)
    }

    /// A running node's identity and its view of the chain.
    pub fn node_info(&self, name: &str) -> Result<NodeInfo, Error> {
        let (_, node) = self.running_node(name)?;
        Ok(NodeInfo {
            pubkey: node.id.to_string(),
            alias: node.alias().to_owned(),
            height: node.height(),
            is_synced: node.follows_chain(),
            peer_count: node.peers.list_peers().len() + self.deferred_links(node).len(),
            feature_flags: node.manager.node_features().le_flags().to_vec(),
        })
    }
}

fn next_slot<T>(taken: &BTreeMap<Slot, T>) -> Slot {
    taken.last_key_value().map_or(0, |(slot, _)| slot + 1)
}
