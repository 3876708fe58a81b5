//! One-line set-up, for tests that care about what comes after it.

use std::collections::HashMap;

use bitcoin::Amount;

use super::Network;
use crate::wallet::{Recipients, SpendOptions};
use crate::{ChannelRequest, Error};

/// Left in the opener's wallet, for the funding's fee and for paying its way out of a forced close.
const SPARE_SATS: u64 = 100_000;
/// Limits on unconfirmed channels. LDK takes four from one peer, and from fewer than fifty peers.
const MOST_FROM_ONE_PEER: usize = 4;
const MOST_TO_ONE_NODE: usize = 48;
/// The size of a batch: few enough for one transaction to fund, and for one block to hold.
const MOST_AT_ONCE: usize = 1_000;

type Link<'a> = (&'a str, &'a str, ChannelRequest);

impl Network {
    /// The name of the mining wallet that [`with_nodes`](Self::with_nodes) adds.
    pub const MINER: &str = "miner";

    /// A network of running nodes and a miner, [`MINER`](Self::MINER), with coins to spend.
    pub fn with_nodes<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Self, Error> {
        let mut network = Self::new();
        network.add_miner(Self::MINER)?;
        network.mine(Self::MINER, 101)?;
        names.into_iter().try_for_each(|name| network.add_node(name))?;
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

    /// As [`link_all`](Self::link_all), telling `go_on` each time how many more are funded. Once
    /// that answers no, this returns the points so far, and leaves the last unconfirmed.
    #[doc(hidden)]
    pub fn link_while(
        &mut self,
        miner: &str,
        channels: &[(&str, &str, ChannelRequest)],
        mut go_on: impl FnMut(usize) -> bool,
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

        let mut points = Vec::new();
        while points.len() < channels.len() {
            if !points.is_empty() {
                self.mine(miner, 1)?;
            }
            let batch = next_batch(&channels[points.len()..]);
            let mut outputs = Vec::new();
            for ((from, ..), sats) in batch.iter().zip(&deposits[points.len()..]) {
                let script = self.wallet(from)?.0.new_address().script_pubkey();
                outputs.push((script, Amount::from_sat(*sats)));
            }
            self.spend(miner, Recipients::Amounts(outputs), &SpendOptions::default())?;
            for (from, to, request) in batch {
                points.push(self.open_channel(from, to, *request)?);
                if !go_on(1) {
                    return Ok(points);
                }
            }
        }
        self.mine(miner, 6)?;
        Ok(points)
    }
}

/// The first of `channels` that can wait for a block together: at least one, if there is any.
fn next_batch<'a>(channels: &'a [Link<'a>]) -> &'a [Link<'a>] {
    let mut openers: HashMap<&str, Vec<&str>> = HashMap::new();
    let fitting = channels.iter().take(MOST_AT_ONCE).take_while(|(from, to, _)| {
        let openers = openers.entry(to).or_default();
        openers.push(from);
        openers.len() <= MOST_TO_ONE_NODE
            && openers.iter().filter(|opener| *opener == from).count() <= MOST_FROM_ONE_PEER
    });
    &channels[..fitting.count()]
}
