//! One-line set-up, for tests that care about what comes after it.

use std::collections::{BTreeSet, HashMap};

use bitcoin::{Amount, OutPoint};

use super::Network;
use super::funding::NewChannel;
use crate::records::Slot;
use crate::wallet::{Recipients, SpendOptions};
use crate::{ChannelRequest, Error};

/// Left in the opener's wallet, for the funding's fee and for paying its way out of a forced close.
const SPARE_SATS: u64 = 100_000;
/// Limits on unconfirmed channels. LDK takes four from one peer, and from fewer than fifty peers.
const MOST_FROM_ONE_PEER: usize = 4;
const MOST_TO_ONE_NODE: usize = 48;
/// The size of a batch: few enough for one transaction to fund, and for one block to hold.
const MOST_AT_ONCE: usize = 1_000;

/// How many nodes are shown the last blocks between two reports.
const NODES_PER_REPORT: usize = 1_000;
const CONFIRMATIONS: usize = 6;

/// How far [`Network::link_while`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linked {
    /// This many more channels are funded.
    Funded(usize),
    /// About this many more are open. Their sum is exact.
    Opened(usize),
}

type Link<'a> = (&'a str, &'a str, ChannelRequest);

impl Network {
    /// The name of the mining wallet that [`with_nodes`](Self::with_nodes) adds.
    pub const MINER: &str = "miner";

    /// A network of running nodes and a miner, [`MINER`](Self::MINER), with coins to spend.
    pub fn with_nodes<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Self, Error> {
        let mut network = Self::new();
        network.add_miner(Self::MINER)?;
        network.mine(Self::MINER, 101)?;
        network.add_nodes(&Vec::from_iter(names))?;
        Ok(network)
    }

    /// Funds, opens and confirms a channel, at the first miner's expense. Returns its point.
    pub fn link(
        &mut self,
        from: &str,
        to: &str,
        request: impl Into<ChannelRequest>,
    ) -> Result<String, Error> {
        let miner = self.miner_names().next().unwrap_or(Self::MINER).to_owned();
        let mut points = self.link_all(&miner, &[(from, to, request.into())])?;
        Ok(points.pop().unwrap_or_default())
    }

    /// Funds and opens many channels at `miner`'s expense, and confirms them together, which is
    /// far quicker than one by one. Returns their points.
    pub fn link_all(
        &mut self,
        miner: &str,
        channels: &[(&str, &str, ChannelRequest)],
    ) -> Result<Vec<String>, Error> {
        self.link_while(miner, channels, |_| true)
    }

    /// As [`link_all`](Self::link_all), telling `go_on` how far it has come. Once that answers no,
    /// this returns the points so far, and the network is fit only to be dropped.
    #[doc(hidden)]
    pub fn link_while(
        &mut self,
        miner: &str,
        channels: &[(&str, &str, ChannelRequest)],
        mut go_on: impl FnMut(Linked) -> bool,
    ) -> Result<Vec<String>, Error> {
        channels
            .iter()
            .try_for_each(|(from, to, request)| self.check_channel(from, to, *request))?;
        let deposit = |request: &ChannelRequest| {
            request.capacity_sats().saturating_add(SPARE_SATS.max(self.chain.feerate() * 2_000))
        };
        let deposits: Vec<_> = channels.iter().map(|(_, _, request)| deposit(request)).collect();
        let total = deposits.iter().fold(0, |sum: u64, sats| sum.saturating_add(*sats));
        let fees = self.chain.feerate() * 300 * channels.len() as u64;
        let blocks = self.blocks_to_afford(miner, total.saturating_add(fees))?;
        self.mine(miner, blocks)?;

        // Each block costs a node that is shown it as much as it has channels. So until the end
        // the blocks go only to those that have a use for them.
        let reward_to = self.reward_script(miner)?;
        let mut watching = self.waiting_nodes(self.slots_in_memory());
        for (from, to, _) in channels.iter().filter(|(.., request)| request.is_zero_conf) {
            watching.extend([self.member(from)?.slot(), self.member(to)?.slot()]);
        }
        let mut unseen = Unconfirmed::default();
        let mut points = Vec::new();
        while points.len() < channels.len() {
            let batch = next_batch(&channels[points.len()..]);
            let crowded = unseen.add_after_block(batch);
            if !points.is_empty() {
                self.mine_unseen(&reward_to)?;
                let crowded = crowded.into_iter().map(|name| Ok(self.member(name)?.slot()));
                let crowded = crowded.collect::<Result<BTreeSet<Slot>, Error>>()?;
                self.catch_up(watching.iter().copied().chain(crowded).collect::<BTreeSet<_>>());
            }
            let funded = self.fund_openers(miner, batch, &deposits[points.len()..])?;
            points.extend(self.fund_channels(&funded)?.iter().map(OutPoint::to_string));
            if !go_on(Linked::Funded(batch.len())) {
                return Ok(points);
            }
        }
        for _ in 0..CONFIRMATIONS {
            self.mine_unseen(&reward_to)?;
            self.catch_up(watching.iter().copied().collect::<BTreeSet<_>>());
        }
        let slots = self.slots_in_memory();
        let (mut shown, mut reported) = (0, 0);
        for some in slots.chunks(NODES_PER_REPORT) {
            self.catch_up(some.iter().copied());
            shown += some.len();
            let opened = points.len() * shown / slots.len();
            if opened > reported
                && !go_on(Linked::Opened(opened - std::mem::replace(&mut reported, opened)))
            {
                break;
            }
        }
        Ok(points)
    }

    /// Has `miner` send the opener of each channel a coin of its deposit, to fund that one from.
    fn fund_openers(
        &mut self,
        miner: &str,
        batch: &[Link<'_>],
        deposits: &[u64],
    ) -> Result<Vec<NewChannel>, Error> {
        let channels = batch.iter().map(|(from, to, request)| self.new_channel(from, to, *request));
        let mut channels = channels.collect::<Result<Vec<_>, _>>()?;
        let openers = channels.iter().zip(deposits).map(|(it, sats)| (it.opener(), *sats));
        let outputs = self.nodes.each(openers, |node, sats| {
            (node.wallet.new_address().script_pubkey(), Amount::from_sat(sats))
        });
        let outputs: Vec<_> = outputs.into_iter().map(|(_, output)| output).collect();
        let txid =
            self.spend(miner, Recipients::Amounts(outputs.clone()), &SpendOptions::default())?;
        let coins = self.chain.transaction(&txid).into_iter().flat_map(|known| known.outputs());
        let coins: HashMap<_, _> = coins.map(|(point, it)| (&it.script_pubkey, point)).collect();
        for (channel, (script, _)) in channels.iter_mut().zip(&outputs) {
            channel.coin = coins.get(script).copied();
        }
        Ok(channels)
    }
}

/// By node, the openers of the channels to it that it has not seen in a block.
#[derive(Default)]
struct Unconfirmed<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Unconfirmed<'a> {
    /// Adds a channel, and says whether its peer would still take it.
    fn add(&mut self, (from, to, _): &Link<'a>) -> bool {
        let openers = self.0.entry(to).or_default();
        openers.push(from);
        openers.len() <= MOST_TO_ONE_NODE
            && openers.iter().filter(|opener| *opener == from).count() <= MOST_FROM_ONE_PEER
    }

    /// Adds a batch, and gives the nodes that will take it only once they have seen the earlier ones
    /// confirmed.
    fn add_after_block(&mut self, batch: &[Link<'a>]) -> BTreeSet<&'a str> {
        let crowded: BTreeSet<_> = batch.iter().filter(|it| !self.add(it)).map(|it| it.1).collect();
        self.0.retain(|to, _| !crowded.contains(to));
        for link in batch.iter().filter(|(_, to, _)| crowded.contains(to)) {
            self.add(link);
        }
        crowded
    }
}

/// The first of `channels` that can wait for a block together: at least one, if there is any.
fn next_batch<'a, 'b>(channels: &'a [Link<'b>]) -> &'a [Link<'b>] {
    let mut unconfirmed = Unconfirmed::default();
    &channels[..channels.iter().take(MOST_AT_ONCE).take_while(|it| unconfirmed.add(it)).count()]
}
