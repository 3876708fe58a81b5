//! One-line set-up, for tests that care about what comes after it.

use super::Network;
use crate::{ChannelRequest, Error};

/// Left in the opener's wallet, for the funding's fee and for paying its way out of a forced close.
const SPARE_SATS: u64 = 100_000;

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
        /// LDK accepts four unconfirmed channels from one peer, and them from fifty peers.
        const MOST_PENDING: usize = 4;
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

        let (mut points, mut pending) = (Vec::new(), Vec::new());
        for ((from, to, request), sats) in channels.iter().zip(deposits) {
            if pending.iter().filter(|peer| **peer == to).count() == MOST_PENDING {
                self.mine(miner, 1)?;
                pending.clear();
            }
            let address = self.new_address(from)?;
            self.send(miner, &address, sats)?;
            points.push(self.open_channel(from, to, *request)?);
            pending.push(to);
        }
        self.mine(miner, 6)?;
        Ok(points)
    }
}
