//! Questions about the chain that all three protocols ask.

use std::collections::BTreeSet;

use bitcoin::address::NetworkUnchecked;
use bitcoin::consensus::encode::deserialize_hex;
use bitcoin::constants::genesis_block;
use bitcoin::hashes::{Hash, sha256, sha256d};
use bitcoin::{Address, Amount, Block, BlockHash, Network, Script, ScriptBuf, Transaction, Txid};

use super::Fault;
use crate::chain::{Chain, KnownTx, Rejection, StoredBlock};

/// Bitcoin Core's `RPC_VERIFY_ERROR`, `RPC_VERIFY_REJECTED` and `RPC_VERIFY_ALREADY_IN_CHAIN`.
const UNVERIFIABLE: i32 = -25;
const REJECTED: i32 = -26;
const ALREADY_CONFIRMED: i32 = -27;
const UNDECODABLE: i32 = -22;

impl Chain {
    pub(super) fn block_with_hash(&self, hash: &BlockHash) -> Option<&StoredBlock> {
        let mut newest_first = (0..=self.height()).rev().filter_map(|height| self.block(height));
        newest_first.find(|block| block.hash == *hash)
    }

    pub(super) fn stale_block(&self, hash: &BlockHash) -> Option<&StoredBlock> {
        self.stale.iter().find(|block| block.hash == *hash)
    }

    pub(super) fn block_of(&self, txid: &Txid) -> Option<&StoredBlock> {
        self.block(self.place(txid)?.0)
    }

    pub(super) fn depth(&self, block: &StoredBlock) -> u32 {
        self.height() - block.height + 1
    }

    /// Nothing for a coinbase.
    pub(super) fn fee(&self, tx: &Transaction) -> Amount {
        let spent = tx.input.iter().filter_map(|input| self.output(&input.previous_output));
        let paid = tx.output.iter().map(|output| output.value).sum();
        spent.map(|output| output.value).sum::<Amount>().checked_sub(paid).unwrap_or_default()
    }

    pub(super) fn unconfirmed_parents(&self, known: &KnownTx) -> BTreeSet<Txid> {
        let parents = known.spent_points().map(|point| point.txid);
        parents.filter(|txid| self.place(txid).is_none()).collect()
    }

    /// What pays or spends from a script: in chain order, then the mempool.
    pub(super) fn history(&self, script: sha256::Hash) -> Vec<&KnownTx> {
        let txids =
            self.outputs_to(script).flat_map(|point| [Some(point.txid), self.spender(&point)]);
        let ordered: BTreeSet<_> = txids
            .flatten()
            .map(|txid| (self.place(&txid).unwrap_or((u32::MAX, 0)), txid))
            .collect();
        ordered.iter().filter_map(|(_, txid)| self.transaction(txid)).collect()
    }

    /// Feerates in the mempool, highest first, each with the virtual size that pays it.
    pub(super) fn fee_histogram(&self) -> Vec<(u64, usize)> {
        let mut sizes = std::collections::BTreeMap::new();
        for KnownTx { tx, .. } in self.unconfirmed() {
            *sizes.entry(self.fee(tx).to_sat() / tx.vsize() as u64).or_default() += tx.vsize();
        }
        sizes.into_iter().rev().collect()
    }

    /// As Bitcoin Core does it: a transaction that is in the mempool already is no error.
    pub(super) fn broadcast(&mut self, hex: &str) -> Result<Txid, Fault> {
        let tx = decode_transaction(hex)?;
        let txid = tx.compute_txid();
        match self.submit(tx) {
            Err(Rejection::Duplicate) if self.place(&txid).is_none() => Ok(txid),
            outcome => outcome.map_err(|rejection| rejection_fault(&rejection)),
        }
    }
}

impl StoredBlock {
    /// With the genesis reward, which the chain does not keep.
    pub(super) fn whole(&self) -> Block {
        if self.height == 0 {
            return genesis_block(Network::Regtest);
        }
        let txdata = self.txs.iter().map(|known| Transaction::clone(&known.tx)).collect();
        Block { header: self.header, txdata }
    }

    /// The hashes that lead from the transaction at `index` to the merkle root.
    pub(super) fn merkle_branch(&self, mut index: usize) -> Vec<String> {
        let mut level: Vec<_> = self.txs.iter().map(|known| known.txid.to_raw_hash()).collect();
        let mut branch = Vec::new();
        while level.len() > 1 {
            if level.len() % 2 == 1 {
                level.extend_from_within(level.len() - 1..);
            }
            branch.extend(level.get(index ^ 1).map(ToString::to_string));
            let join = |pair: &[sha256d::Hash]| {
                sha256d::Hash::hash(&[pair[0].to_byte_array(), pair[1].to_byte_array()].concat())
            };
            (level, index) = (level.chunks_exact(2).map(join).collect(), index / 2);
        }
        branch
    }
}

pub(super) fn decode_transaction(hex: &str) -> Result<Transaction, Fault> {
    deserialize_hex(hex.trim()).map_err(|_| Fault::new(UNDECODABLE, "TX decode failed"))
}

/// In Bitcoin Core's words, which clients match on.
pub(super) fn rejection_fault(rejection: &Rejection) -> Fault {
    let (code, reason) = match rejection {
        Rejection::Duplicate => (ALREADY_CONFIRMED, "Transaction outputs already in utxo set"),
        Rejection::MissingInput(_) => (UNVERIFIABLE, "bad-txns-inputs-missingorspent"),
        Rejection::Overspends => (REJECTED, "bad-txns-in-belowout"),
        Rejection::NotFinal => (REJECTED, "non-final"),
        Rejection::SequenceLocked(_) => (REJECTED, "non-BIP68-final"),
        Rejection::ImmatureCoinbase(_) => (REJECTED, "bad-txns-premature-spend-of-coinbase"),
        Rejection::ScriptFails(_) => (REJECTED, "mempool-script-verify-flag-failed"),
        Rejection::TooLarge => (REJECTED, "tx-size"),
        Rejection::FeeTooLow => (REJECTED, "min relay fee not met"),
        Rejection::ReplacementTooCheap => (REJECTED, "insufficient fee"),
        Rejection::SpendsReplaced => (REJECTED, "bad-txns-spends-conflicting-tx"),
        other => return Fault::new(REJECTED, other),
    };
    Fault::new(code, reason)
}

pub(super) fn address_of(script: &Script) -> Option<String> {
    Address::from_script(script, Network::Regtest).ok().map(|address| address.to_string())
}

pub(super) fn script_of(address: &str) -> Option<ScriptBuf> {
    let address: Address<NetworkUnchecked> = address.parse().ok()?;
    Some(address.require_network(Network::Regtest).ok()?.script_pubkey())
}

/// What Bitcoin Core calls a script's kind, and what Esplora does.
pub(super) fn script_kind(script: &Script) -> (&'static str, &'static str) {
    let kinds = [
        (script.is_p2wpkh(), ("witness_v0_keyhash", "v0_p2wpkh")),
        (script.is_p2wsh(), ("witness_v0_scripthash", "v0_p2wsh")),
        (script.is_p2tr(), ("witness_v1_taproot", "v1_p2tr")),
        (script.is_p2pkh(), ("pubkeyhash", "p2pkh")),
        (script.is_p2sh(), ("scripthash", "p2sh")),
        (script.is_p2pk(), ("pubkey", "p2pk")),
        (script.is_op_return(), ("nulldata", "op_return")),
    ];
    kinds.into_iter().find(|(is_it, _)| *is_it).map_or(("nonstandard", "unknown"), |(_, kind)| kind)
}
