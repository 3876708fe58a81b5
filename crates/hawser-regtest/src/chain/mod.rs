//! A regtest chain held in memory: real blocks, the coins they leave, and a mempool.

mod blocks;
mod bolt3;
mod index;
mod mempool;
mod policy;
mod rejection;
mod reorg;
mod rules;
mod script_type;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::num::NonZeroU16;
use std::sync::Arc;

use bitcoin::block::Header;
use bitcoin::consensus::{deserialize, serialize};
use bitcoin::constants::genesis_block;
use bitcoin::{Block, BlockHash, Network, OutPoint, Transaction, TxOut, Txid};

pub(crate) use self::bolt3::{is_commitment, is_contested, is_revocation};
use self::index::ScriptIndex;
pub(crate) use self::index::script_hash;
use self::mempool::Mempool;
pub use self::mempool::MempoolEntry;
pub(crate) use self::policy::takes_ordinary_child;
pub use self::policy::{Acceptance, MOST_DATA_BYTES, PackageVerdict, RELAY_FEE, Verdict, fee_at};
pub use self::rejection::Rejection;
use self::reorg::Forks;
use self::rules::Coin;
pub(crate) use self::rules::{COINBASE_MATURITY, subsidy};
pub use self::script_type::{ScriptType, is_unspendable};
use crate::Error;
use crate::clock::NetworkClock;
use crate::records::{Change, Record, Records};

/// The highest feerate that a network or a spend may have.
pub(crate) const HIGHEST_SATS_PER_VBYTE: u32 = 10_000;

/// A feerate in satoshis per 1,000 weight units. It is a little over the rate given, so that no
/// rounding leaves a transaction below that.
pub(crate) fn per_1000_weight(sats_per_vbyte: u32) -> u32 {
    sats_per_vbyte * 253
}

fn block_key(height: u32) -> String {
    format!("block/{height:010}")
}

/// Whether the scripts of saved blocks are run again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scripts {
    /// For records that may come from someone else.
    Verify,
    /// For records that are known to be as they were saved.
    Trust,
}

/// A transaction with its id worked out once.
#[derive(Clone)]
pub(crate) struct KnownTx {
    pub(crate) txid: Txid,
    pub(crate) tx: Arc<Transaction>,
}

impl KnownTx {
    fn new(tx: Arc<Transaction>) -> Self {
        Self { txid: tx.compute_txid(), tx }
    }

    pub(crate) fn spent_points(&self) -> impl Iterator<Item = OutPoint> {
        self.tx.input.iter().map(|input| input.previous_output)
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = (OutPoint, &TxOut)> {
        (0..).map(|vout| OutPoint::new(self.txid, vout)).zip(&self.tx.output)
    }
}

pub(crate) struct StoredBlock {
    pub(crate) height: u32,
    pub(crate) hash: BlockHash,
    pub(crate) header: Header,
    /// The coinbase first.
    pub(crate) txs: Vec<KnownTx>,
    /// Orders blocks by when they were first seen, which decides between branches of one length.
    pub(crate) arrival: u64,
}

impl StoredBlock {
    /// Whether it holds more than its coinbase.
    pub(crate) fn has_transfers(&self) -> bool {
        self.txs.len() > 1
    }

    fn to_block(&self) -> Block {
        let txdata = self.txs.iter().map(|known| Transaction::clone(&known.tx)).collect();
        Block { header: self.header, txdata }
    }
}

pub(crate) struct Chain {
    /// Indexed by height, so never empty.
    blocks: Vec<StoredBlock>,
    forks: Forks,
    /// The [`arrival`](StoredBlock::arrival) of the newest block.
    last_arrival: u64,
    coins: HashMap<OutPoint, Coin>,
    /// The height and index of every confirmed transaction.
    places: HashMap<Txid, (u32, usize)>,
    /// The confirmed transaction that spent each spent output.
    spenders: HashMap<OutPoint, Txid>,
    scripts: ScriptIndex,
    mempool: Mempool,
    clock: Arc<NetworkClock>,
    /// The going rate, in satoshis per virtual byte.
    feerate: u32,
    is_unsaved: bool,
    saved_height: u32,
}

impl Chain {
    pub(crate) fn new(clock: Arc<NetworkClock>) -> Self {
        let header = genesis_block(Network::Regtest).header;
        // The genesis reward is unspendable, so its transaction is left out.
        let genesis = StoredBlock {
            height: 0,
            hash: header.block_hash(),
            header,
            txs: Vec::new(),
            arrival: 0,
        };
        Self {
            blocks: vec![genesis],
            forks: Forks::default(),
            last_arrival: 0,
            coins: HashMap::new(),
            places: HashMap::new(),
            spenders: HashMap::new(),
            scripts: ScriptIndex::default(),
            mempool: Mempool::default(),
            clock,
            feerate: 1,
            is_unsaved: true,
            saved_height: 0,
        }
    }

    pub(crate) fn tip(&self) -> &StoredBlock {
        &self.blocks[self.blocks.len() - 1]
    }

    pub(crate) fn height(&self) -> u32 {
        self.tip().height
    }

    pub(crate) fn block(&self, height: u32) -> Option<&StoredBlock> {
        self.blocks.get(height as usize)
    }

    pub(crate) fn blocks_after(&self, height: u32) -> &[StoredBlock] {
        self.blocks.get(height as usize + 1..).unwrap_or_default()
    }

    /// The median time of the eleven blocks that end at `height`.
    pub(crate) fn median_time(&self, height: u32) -> u32 {
        self.median_time_at(self.block(height).unwrap_or(self.tip()))
    }

    /// The median time of the eleven blocks that end with `last`, which may be stale.
    pub(crate) fn median_time_at<'a>(&'a self, last: &'a StoredBlock) -> u32 {
        let parent = |block: &&StoredBlock| {
            let hash = block.header.prev_blockhash;
            let best = self.block(block.height.checked_sub(1)?).filter(|it| it.hash == hash);
            best.or_else(|| self.stale_block(&hash))
        };
        let recent = std::iter::successors(Some(last), parent).take(11);
        let mut times: Vec<u32> = recent.map(|block| block.header.time).collect();
        times.sort_unstable();
        times[times.len() / 2]
    }

    pub(crate) fn unconfirmed(&self) -> impl Iterator<Item = &KnownTx> {
        self.mempool.iter().map(|waiting| &waiting.known)
    }

    /// A transaction in the chain or the mempool.
    pub(crate) fn transaction(&self, txid: &Txid) -> Option<&KnownTx> {
        match self.place(txid) {
            Some((height, index)) => self.block(height)?.txs.get(index),
            None => self.mempool.get(txid).map(|waiting| &waiting.known),
        }
    }

    /// The height and index of a confirmed transaction.
    pub(crate) fn place(&self, txid: &Txid) -> Option<(u32, usize)> {
        self.places.get(txid).copied()
    }

    /// Whether a confirmed output is still there to spend, the mempool considered.
    pub(crate) fn is_unspent(&self, point: &OutPoint) -> bool {
        self.coins.contains_key(point) && self.mempool.spender(point).is_none()
    }

    /// How many confirmed outputs are unspent, the mempool aside.
    pub(crate) fn coin_count(&self) -> usize {
        self.coins.len()
    }

    pub(crate) fn unconfirmed_spender(&self, point: &OutPoint) -> Option<&KnownTx> {
        self.transaction(&self.mempool.spender(point)?)
    }

    pub(crate) fn feerate(&self) -> u64 {
        self.feerate.into()
    }

    /// Whether there is no fee spike. Miners then take whatever the mempool has.
    pub(crate) fn is_calm(&self) -> bool {
        self.feerate == 1
    }

    pub(crate) fn sats_per_1000_weight(&self) -> u32 {
        per_1000_weight(self.feerate)
    }

    pub(crate) fn set_feerate(&mut self, sats_per_vbyte: u32) {
        self.feerate = sats_per_vbyte;
        self.is_unsaved = true;
    }

    pub(crate) fn save(&mut self, changes: &mut Vec<Change>) {
        if !self.is_unsaved {
            return;
        }
        changes.extend(
            self.blocks_after(self.saved_height)
                .iter()
                .map(|block| Change::Put(block_key(block.height), serialize(&block.to_block()))),
        );
        self.save_forks(changes);
        let unconfirmed: Vec<_> = self.unconfirmed().map(|known| (*known.tx).clone()).collect();
        changes.push(Change::Put("mempool".into(), serialize(&unconfirmed)));
        changes.push(Change::json("feerate".into(), &self.feerate));
        self.mark_saved();
    }

    /// Replays saved blocks under every rule, and with `scripts` as asked.
    pub(crate) fn restore(
        records: &Records,
        clock: Arc<NetworkClock>,
        scripts: Scripts,
    ) -> Result<Self, Error> {
        let mut chain = Self::new(clock);
        for (_, record) in Record::under(records, "block/") {
            let block = deserialize(record.bytes).map_err(|cause| record.damaged(cause))?;
            chain.connect_with(block, scripts).map_err(|cause| record.damaged(cause))?;
        }
        let record = Record::find(records, "mempool")?;
        let unconfirmed = deserialize(record.bytes).map_err(|cause| record.damaged(cause))?;
        chain.restore_mempool(unconfirmed).map_err(|cause| record.damaged(cause))?;
        chain.restore_forks(records)?;
        chain.feerate = Record::find(records, "feerate")?.json::<NonZeroU16>()?.get().into();
        chain.mark_saved();
        Ok(chain)
    }

    fn mark_saved(&mut self) {
        self.is_unsaved = false;
        self.saved_height = self.height();
    }
}
