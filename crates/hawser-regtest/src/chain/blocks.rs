//! Building blocks, and the consensus rules for a whole block.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bitcoin::block::{Header, Version};
use bitcoin::hashes::Hash;
use bitcoin::script::Builder;
use bitcoin::secp256k1::rand;
use bitcoin::{
    Amount, Block, OutPoint, ScriptBuf, Transaction, TxIn, TxMerkleNode, TxOut, Weight, Witness,
    absolute, transaction,
};

use super::mempool::Waiting;
use super::rules::{self, Coin};
use super::{Chain, KnownTx, Rejection, Scripts, StoredBlock};

const HIGHEST_SIGNATURE_COST: usize = 80_000;
/// Room left for the header and the coinbase.
const RESERVED_WEIGHT: Weight = Weight::from_wu(4_000);
const RESERVED_SIGNATURE_COST: usize = 400;
const FURTHEST_AHEAD_SECONDS: u32 = 2 * 60 * 60;
const WITNESS_NONCE: [u8; 32] = [0; 32];
/// `OP_RETURN`, a push of 36 bytes, and the tag of BIP 141.
const WITNESS_COMMITMENT_PREFIX: [u8; 6] = [0x6a, 0x24, 0xaa, 0x21, 0xa9, 0xed];

impl Chain {
    /// Mines the mempool into a block that pays `reward_to`.
    pub(crate) fn mine(&mut self, reward_to: ScriptBuf) -> Result<(), Rejection> {
        let block = self.assemble(reward_to);
        self.check_time(&block)?;
        self.connect(seal(block))
    }

    /// A valid next block with just these transactions. As in Bitcoin Core, it claims no fees.
    pub(crate) fn block_of(
        &self,
        reward_to: ScriptBuf,
        txs: Vec<Transaction>,
    ) -> Result<Block, Rejection> {
        let block = seal(self.frame(reward_to, Amount::ZERO, txs));
        self.check_time(&block)?;
        self.check_frame(&block)?;
        let txs: Vec<_> = block.txdata.iter().cloned().map(Arc::new).map(KnownTx::new).collect();
        self.check_transactions(&txs, Scripts::Verify)?;
        Ok(block)
    }

    /// Not part of `connect`: saved blocks must still load after the clock is set back.
    fn check_time(&self, block: &Block) -> Result<(), Rejection> {
        let latest = self.clock.timestamp().saturating_add(FURTHEST_AHEAD_SECONDS);
        let is_waiting_enough =
            self.clock.mock_time().is_none() && block.header.time <= latest.saturating_add(1);
        let otherwise = if is_waiting_enough {
            "its time would be over two hours ahead of the clock; each six blocks take a second \
             of chain time, so wait before mining more"
        } else {
            "its time would be over two hours ahead of the clock, which has been stopped or set \
             back; move the clock forwards"
        };
        require(block.header.time <= latest, otherwise)
    }

    /// The next block, before [`seal`].
    pub(super) fn assemble(&self, reward_to: ScriptBuf) -> Block {
        let mut weight = RESERVED_WEIGHT;
        let mut signature_cost = RESERVED_SIGNATURE_COST;
        let floor = if self.is_calm() { 0 } else { self.feerate() };
        let fitting = self.mempool.paying(floor).take_while(|waiting| {
            weight += waiting.known.tx.weight();
            signature_cost += waiting.signature_cost;
            weight <= Weight::MAX_BLOCK && signature_cost <= HIGHEST_SIGNATURE_COST
        });
        let chosen: Vec<_> = fitting.collect();
        let fees = chosen.iter().map(|waiting| waiting.fee).sum();
        let txs = chosen.iter().map(|waiting| Transaction::clone(&waiting.known.tx));
        self.frame(reward_to, fees, txs.collect())
    }

    /// Puts a header and a coinbase before `txs`.
    fn frame(&self, reward_to: ScriptBuf, fees: Amount, txs: Vec<Transaction>) -> Block {
        let height = self.height() + 1;
        let coinbase = Transaction {
            version: transaction::Version::TWO,
            lock_time: absolute::LockTime::ZERO,
            input: vec![TxIn {
                // Random, so that a block mined after a reorg differs from the one it replaces.
                script_sig: height_push(height).push_slice(rand::random::<[u8; 8]>()).into_script(),
                witness: Witness::from_slice(&[WITNESS_NONCE]),
                ..TxIn::default()
            }],
            output: vec![TxOut { value: rules::subsidy(height) + fees, script_pubkey: reward_to }],
        };
        let header = Header {
            version: Version::NO_SOFT_FORK_SIGNALLING,
            prev_blockhash: self.tip().hash,
            merkle_root: TxMerkleNode::all_zeros(),
            time: self.clock.timestamp().max(self.median_time(self.height()).saturating_add(1)),
            bits: self.tip().header.bits,
            nonce: 0,
        };
        Block { header, txdata: [coinbase].into_iter().chain(txs).collect() }
    }

    /// Validates `block` and makes it the tip. A rejected block changes nothing.
    pub(crate) fn connect(&mut self, block: Block) -> Result<(), Rejection> {
        self.connect_with(block, Scripts::Verify)
    }

    pub(super) fn connect_with(&mut self, block: Block, scripts: Scripts) -> Result<(), Rejection> {
        self.check_frame(&block)?;
        let txs: Vec<_> = block.txdata.into_iter().map(Arc::new).map(KnownTx::new).collect();
        for (point, coin) in self.check_transactions(&txs, scripts)? {
            match coin {
                Some(coin) => self.coins.insert(point, coin),
                None => self.coins.remove(&point),
            };
        }
        let height = self.height() + 1;
        let places = txs.iter().enumerate().map(|(index, known)| (known.txid, (height, index)));
        self.places.extend(places);
        for known in &txs {
            self.scripts.add(known);
            let spent = known.spent_points().filter(|point| !point.is_null());
            self.spenders.extend(spent.map(|point| (point, known.txid)));
        }
        self.mempool.remove_for_block(&txs);
        let header = block.header;
        let hash = block.header.block_hash();
        self.last_arrival += 1;
        self.blocks.push(StoredBlock { height, hash, header, txs, arrival: self.last_arrival });
        self.readmit_or_postpone(Vec::new());
        self.is_unsaved = true;
        Ok(())
    }

    /// The header, and how the transactions are tied to it.
    fn check_frame(&self, block: &Block) -> Result<(), Rejection> {
        let header = &block.header;
        let tip = self.tip();
        require(header.prev_blockhash == tip.hash, "it does not follow the tip")?;
        require(header.version.to_consensus() >= 4, "its version is obsolete")?;
        require(header.validate_pow(tip.header.target()).is_ok(), "its proof of work fails")?;
        require(header.time > self.median_time(tip.height), "its time is too early")?;
        require(block.weight() <= Weight::MAX_BLOCK, "it is too heavy")?;
        require(block.check_merkle_root(), "its merkle root is wrong")?;
        let coinbase = block.coinbase().filter(|tx| tx.is_coinbase() && !tx.output.is_empty());
        let script = coinbase.and_then(|tx| tx.input.first()).map(|input| &input.script_sig);
        let names_height = script.is_some_and(|script| {
            (2..=100).contains(&script.len())
                && script.as_bytes().starts_with(height_push(tip.height + 1).as_bytes())
        });
        require(names_height, "it does not start with a coinbase that names its height")?;
        require(block.check_witness_commitment(), "its witness commitment is wrong")
    }

    /// The coins that `txs` would create, and as `None` those they would spend.
    fn check_transactions(
        &self,
        txs: &[KnownTx],
        scripts: Scripts,
    ) -> Result<HashMap<OutPoint, Option<Coin>>, Rejection> {
        let height = self.height() + 1;
        let mut touched: HashMap<OutPoint, Option<Coin>> = HashMap::new();
        let mut seen = HashSet::new();
        let mut fees = Amount::ZERO;
        let mut reward = Amount::ZERO;
        let mut signature_cost = 0;
        for (index, known @ KnownTx { txid, tx }) in txs.iter().enumerate() {
            if self.places.contains_key(txid) || !seen.insert(txid) {
                return Err(Rejection::Duplicate);
            }
            let is_coinbase = index == 0;
            if is_coinbase {
                require(rules::is_final(self, tx), "its coinbase is not final")?;
                reward = rules::total_value(&tx.output)?;
                signature_cost += tx.total_sigop_cost(|_| None);
            } else {
                let checked = rules::check(self, tx, |point| match touched.get(point) {
                    Some(coin) => coin.clone(),
                    None => self.coins.get(point).cloned(),
                })?;
                let was_verified = self.mempool.get(txid).is_some_and(|old| old.known.tx == *tx);
                if scripts == Scripts::Verify && !was_verified {
                    checked.verify_scripts(tx)?;
                }
                fees += checked.fee;
                signature_cost += checked.signature_cost;
                touched.extend(known.spent_points().map(|point| (point, None)));
            }
            let spendable = known.outputs().filter(|(_, out)| !out.script_pubkey.is_op_return());
            touched.extend(spendable.map(|(point, output)| {
                (point, Some(Coin { output: output.clone(), height, is_coinbase }))
            }));
        }
        require(signature_cost <= HIGHEST_SIGNATURE_COST, "it has too many signature checks")?;
        require(reward <= rules::subsidy(height) + fees, "its coinbase pays too much")?;
        Ok(touched)
    }
}

/// Refuses a transaction that no block mined here has room for, since it would hold up the mempool.
pub(super) fn require_room(waiting: &Waiting) -> Result<(), Rejection> {
    let fits = waiting.known.tx.weight() + RESERVED_WEIGHT <= Weight::MAX_BLOCK
        && waiting.signature_cost + RESERVED_SIGNATURE_COST <= HIGHEST_SIGNATURE_COST;
    if fits { Ok(()) } else { Err(Rejection::TooLarge) }
}

/// Commits to the transactions and finds the proof of work.
pub(super) fn seal(mut block: Block) -> Block {
    if let Some(root) = block.witness_root()
        && let Some(coinbase) = block.txdata.first_mut()
    {
        let commitment = Block::compute_witness_commitment(&root, &WITNESS_NONCE);
        let script = [&WITNESS_COMMITMENT_PREFIX[..], commitment.as_byte_array()].concat();
        coinbase.output.push(TxOut { value: Amount::ZERO, script_pubkey: script.into() });
    }
    block.header.merkle_root = block.compute_merkle_root().unwrap_or(block.header.merkle_root);
    while !block.header.target().is_met_by(block.header.block_hash()) {
        block.header.nonce += 1;
    }
    block
}

/// How a coinbase must begin (BIP 34).
fn height_push(height: u32) -> Builder {
    Builder::new().push_int(height.into())
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), Rejection> {
    if holds { Ok(()) } else { Err(Rejection::BadBlock(otherwise)) }
}
