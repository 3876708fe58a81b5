//! What a transaction is for, in one sentence with the names of the network's nodes.

use std::collections::HashMap;

use bitcoin::secp256k1::PublicKey;
use bitcoin::{Address, OutPoint, ScriptBuf, TxIn, TxOut, Txid};
use lightning::ln::chan_utils::HTLCClaim;

use crate::chain::{KnownTx, is_commitment, is_revocation};
use crate::{Network, Purpose};

/// A transaction in brief.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Described {
    pub txid: String,
    pub purpose: Purpose,
    pub fee_sats: u64,
    /// Its main amount: what it pays to others, puts in channels, or takes out of them.
    pub sats: u64,
    /// What it is for, without a full stop.
    pub description: String,
}

/// Describes a network's transactions. Making one reads every wallet, but no idle node.
pub struct Describer<'a> {
    network: &'a Network,
    /// The name of the node or miner whose wallet has each script.
    owners: HashMap<ScriptBuf, &'a str>,
    /// The known ends of each channel that there has been, by its funding.
    ends: HashMap<OutPoint, Vec<PublicKey>>,
}

/// A transaction's main amount, and its sentence.
type Gist = (u64, String);

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

fn total<'a>(outputs: impl IntoIterator<Item = &'a TxOut>) -> u64 {
    outputs.into_iter().map(|output| output.value.to_sat()).sum()
}

impl<'a> Describer<'a> {
    pub fn new(network: &'a Network) -> Self {
        let owners = network
            .nodes
            .wallets()
            .flat_map(|wallet| wallet.scripts().map(move |script| (script, wallet.owner.as_str())));
        let mut ends: HashMap<OutPoint, Vec<PublicKey>> = HashMap::new();
        let mut add = |funding: OutPoint, end: PublicKey| {
            let known = ends.entry(funding).or_default();
            if !known.contains(&end) {
                known.push(end);
            }
        };
        for member in network.nodes.members() {
            if let Some(fundings) = member.unread().and_then(|summary| summary.fundings()) {
                fundings.iter().for_each(|funding| add(*funding, member.id));
            } else if let Ok(node) = network.nodes.read(member, &network.chain) {
                for channel in node.funded_channels() {
                    add(channel.point, member.id);
                    add(channel.point, channel.peer);
                }
            }
        }
        for (key, channels) in &network.outside.nodes.channels {
            for channel in channels {
                add(channel.point, *key);
                add(channel.point, channel.peer);
            }
        }
        Self { network, owners: owners.collect(), ends }
    }

    /// `None` unless the transaction is in the chain or the mempool.
    pub fn describe(&self, txid: &Txid) -> Option<Described> {
        let known = self.network.chain.transaction(txid)?;
        let purpose = self.network.purpose(known);
        let (sats, description) = match purpose {
            Purpose::Coinbase => self.reward(known),
            Purpose::Funding => self.opening(known),
            Purpose::CooperativeClose | Purpose::Commitment => self.close(known)?,
            // What spends a claim's output is a transfer by its purpose, and still about a channel.
            _ => self.claim(known).unwrap_or_else(|| self.transfer(known)),
        };
        let fee_sats = total(self.spent(known)).saturating_sub(total(&known.tx.output));
        Some(Described { txid: txid.to_string(), purpose, fee_sats, sats, description })
    }

    fn reward(&self, known: &KnownTx) -> Gist {
        let sats = total(&known.tx.output);
        let miner = self.receiver(known).unwrap_or("Another wallet");
        (sats, format!("{miner} earns {} sats for the block", grouped(sats)))
    }

    fn opening(&self, known: &KnownTx) -> Gist {
        let fundings: Vec<_> =
            known.outputs().filter(|(point, _)| self.network.is_funding(point)).collect();
        let sats = total(fundings.iter().map(|(_, output)| *output));
        let funder = self.payer(known);
        let amount = grouped(sats);
        let text = match (&fundings[..], funder) {
            ([(point, _)], Some(funder)) => {
                let peer = self.peer_of(point, funder);
                format!("Opens a channel of {amount} sats from {funder} to {peer}")
            }
            ([(point, _)], None) => {
                format!("Opens a channel of {amount} sats{}", self.between(point))
            }
            (many, funder) => {
                let from = funder.map(|name| format!(" from {name}")).unwrap_or_default();
                format!("Opens {} channels of {amount} sats in all{from}", many.len())
            }
        };
        (sats, text)
    }

    fn close(&self, known: &KnownTx) -> Option<Gist> {
        let funding = known.spent_points().find(|point| self.network.is_funding(point))?;
        let sats = self.network.chain.output(&funding)?.value.to_sat();
        let channel = format!("the channel of {} sats", grouped(sats));
        if !is_commitment(&known.tx) {
            return Some((
                sats,
                format!("Closes {channel}{} by agreement", self.between(&funding)),
            ));
        }
        let text = match self.closer(funding, known.txid) {
            Some((closer, is_revoked)) => {
                let peer = self.peer_of(&funding, closer);
                let how = if is_revoked { "using a revoked state" } else { "by force" };
                format!("{closer} closes {channel} with {peer} {how}")
            }
            None => format!("Closes {channel}{} by force", self.between(&funding)),
        };
        Some((sats, text))
    }

    /// The name of the node whose commitment this is, and whether it had revoked it.
    fn closer(&self, funding: OutPoint, txid: Txid) -> Option<(&'a str, bool)> {
        let network = self.network;
        let ends = self.ends.get(&funding)?;
        let is_latest_of = |key: &&PublicKey| {
            let latest = network.node_with_key(key).and_then(|(_, node)| {
                let channel = node.funded_channels().into_iter().find(|it| it.point == funding)?;
                node.signed_commitment(channel.id)
            });
            latest.is_some_and(|commitment| commitment.compute_txid() == txid)
        };
        let (closer, is_revoked) = if let Some(key) = ends.iter().find(is_latest_of) {
            (key, false)
        } else if let Some(key) = ends.iter().find(|it| network.is_kept_state(funding, it, txid)) {
            (key, true)
        } else {
            // It is no commitment of a built-in end, so it is the other end's.
            ends.iter().find(|key| network.is_own(key))?;
            (ends.iter().find(|key| !network.is_own(key))?, false)
        };
        Some((network.known_name(closer)?, is_revoked))
    }

    /// `None` unless it spends what a forced close has left.
    fn claim(&self, known: &KnownTx) -> Option<Gist> {
        let claims: Vec<_> =
            known.tx.input.iter().filter_map(|it| Some((it, self.channel_behind(it)?))).collect();
        let (_, funding) = claims.first()?;
        let claimed = claims.iter().map(|(input, _)| &input.previous_output);
        let sats = total(claimed.filter_map(|point| self.network.chain.output(point)));
        let amount = grouped(sats);
        let taker = self.receiver(known);
        let channel = match taker {
            _ if claims.iter().any(|(_, other)| other != funding) => "closed channels".to_owned(),
            Some(taker) => format!("the closed channel with {}", self.peer_of(funding, taker)),
            None => format!("the closed channel{}", self.between(funding)),
        };
        let name = taker.unwrap_or("A node");
        let htlc = claims.iter().find_map(|(input, _)| HTLCClaim::from_witness(&input.witness));
        let is_penalty = htlc == Some(HTLCClaim::Revocation)
            || claims.iter().any(|(input, _)| is_revocation(&input.witness));
        let text = match htlc {
            _ if is_penalty => match taker {
                Some(taker) => format!(
                    "{taker} takes the penalty for {}'s revoked state",
                    self.peer_of(funding, taker)
                ),
                None => format!("A node takes the penalty for a revoked state of {channel}"),
            },
            Some(HTLCClaim::OfferedTimeout | HTLCClaim::AcceptedTimeout) => {
                format!("{name} takes back {amount} sats of timed-out payments in {channel}")
            }
            Some(_) => format!("{name} claims {amount} sats of payments in {channel}"),
            None if known.tx.output.iter().all(|it| it.script_pubkey.is_op_return()) => {
                format!("The miner takes the unused anchors of {channel}")
            }
            None if self.network.chain.is_replaceable(known) => {
                format!("{name} adds a fee to the commitment of {channel}")
            }
            None => format!("{name} sweeps {amount} sats from {channel}"),
        };
        Some((sats, text))
    }

    /// The channel of whose commitment `input` spends an output, at first or second hand.
    fn channel_behind(&self, input: &TxIn) -> Option<OutPoint> {
        let chain = &self.network.chain;
        let closed_by = |known: &KnownTx| {
            let mut spent = known.spent_points().filter(|_| is_commitment(&known.tx));
            spent.find(|point| self.network.is_funding(point))
        };
        let parent = chain.transaction(&input.previous_output.txid)?;
        closed_by(parent).or_else(|| {
            // An HTLC's second stage pays a script. Its change pays a wallet.
            chain.output(&input.previous_output).filter(|it| it.script_pubkey.is_p2wsh())?;
            parent.spent_points().filter_map(|it| chain.transaction(&it.txid)).find_map(closed_by)
        })
    }

    fn transfer(&self, known: &KnownTx) -> Gist {
        let payer = self.payer(known);
        // This leaves out a known payer's change, and all but the known payees of an unknown one.
        let paid: Vec<_> = known.tx.output.iter().filter(|it| self.owner(it) != payer).collect();
        let Some(first) = paid.first() else {
            let sats = total(&known.tx.output);
            let amount = grouped(sats);
            let text = match payer {
                Some(payer) => format!("{payer} moves {amount} sats within its wallet"),
                None => format!("Moves {amount} sats between other wallets"),
            };
            return (sats, text);
        };
        let address = Address::from_script(&first.script_pubkey, bitcoin::Network::Regtest);
        let payee = match (self.owner(first), address) {
            (Some(name), _) if paid.iter().all(|it| self.owner(it) == Some(name)) => {
                name.to_owned()
            }
            _ if paid.len() > 1 => format!("{} addresses", paid.len()),
            (_, Ok(address)) => address.to_string(),
            _ => "a script".to_owned(),
        };
        let sats = total(paid);
        let payer = payer.unwrap_or("Another wallet");
        (sats, format!("{payer} pays {} sats to {payee}", grouped(sats)))
    }

    fn spent(&self, known: &KnownTx) -> Vec<&'a TxOut> {
        known.spent_points().filter_map(|point| self.network.chain.output(&point)).collect()
    }

    fn owner(&self, output: &TxOut) -> Option<&'a str> {
        let script = &output.script_pubkey;
        self.owners.get(script).copied().or_else(|| {
            let miner = self.network.miners.values().find(|wallet| wallet.owns(script))?;
            Some(miner.owner.as_str())
        })
    }

    /// The owner of the first input that has a known one.
    fn payer(&self, known: &KnownTx) -> Option<&'a str> {
        self.spent(known).into_iter().find_map(|output| self.owner(output))
    }

    /// The owner of the first output that has a known one.
    fn receiver(&self, known: &KnownTx) -> Option<&'a str> {
        known.tx.output.iter().find_map(|output| self.owner(output))
    }

    fn end_names(&self, funding: &OutPoint) -> impl Iterator<Item = &'a str> {
        let network = self.network;
        self.ends.get(funding).into_iter().flatten().filter_map(move |key| network.known_name(key))
    }

    /// What to call the other end of the channel of the node called `name`.
    fn peer_of(&self, funding: &OutPoint, name: &str) -> &'a str {
        self.end_names(funding).find(|end| *end != name).unwrap_or("another node")
    }

    /// " between alice and bob", or as much of that as is known.
    fn between(&self, funding: &OutPoint) -> String {
        match self.end_names(funding).collect::<Vec<_>>()[..] {
            [one, other] => format!(" between {one} and {other}"),
            [one] => format!(" between {one} and another node"),
            _ => String::new(),
        }
    }
}
