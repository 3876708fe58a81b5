//! The chain's rules, one by one. Each test shows a rule refusing, and then just allowing.

mod blocks;
mod mempool;
mod transactions;

use std::sync::Arc;

use bitcoin::opcodes::OP_TRUE;
use bitcoin::script::Builder;
use bitcoin::{
    Amount, OutPoint, ScriptBuf, Sequence, Transaction, TxIn, TxOut, Witness, absolute, transaction,
};

use super::{Chain, Rejection};
use crate::ManualClock;
use crate::clock::NetworkClock;

const START_TIME: u64 = 1_700_000_000;
const REWARD: u64 = 50 * 100_000_000;

fn always_true() -> ScriptBuf {
    Builder::new().push_opcode(OP_TRUE).into_script()
}

fn anyone() -> ScriptBuf {
    always_true().to_p2wsh()
}

fn mine(chain: &mut Chain, blocks: u32) {
    (0..blocks).for_each(|_| chain.mine(anyone()).unwrap());
}

fn new_chain() -> Chain {
    Chain::new(NetworkClock::new(Arc::new(ManualClock::new(START_TIME)), 0))
}

/// A chain whose first rewards can be spent by anyone.
fn mature_chain() -> Chain {
    mature_chain_on(&ManualClock::new(START_TIME))
}

fn mature_chain_on(clock: &ManualClock) -> Chain {
    let mut chain = Chain::new(NetworkClock::new(Arc::new(clock.clone()), 0));
    mine(&mut chain, 110);
    chain
}

fn reward(chain: &Chain, height: u32) -> OutPoint {
    OutPoint::new(chain.block(height).unwrap().txs[0].txid, 0)
}

fn output(tx: &Transaction, index: u32) -> OutPoint {
    OutPoint::new(tx.compute_txid(), index)
}

fn spend(inputs: &[OutPoint], outputs: &[u64]) -> Transaction {
    let input = inputs.iter().map(|point| TxIn {
        previous_output: *point,
        sequence: Sequence::ENABLE_RBF_NO_LOCKTIME,
        witness: Witness::from_slice(&[always_true()]),
        ..TxIn::default()
    });
    let output = outputs
        .iter()
        .map(|sats| TxOut { value: Amount::from_sat(*sats), script_pubkey: anyone() });
    Transaction {
        version: transaction::Version::TWO,
        lock_time: absolute::LockTime::ZERO,
        input: input.collect(),
        output: output.collect(),
    }
}

fn submit(chain: &mut Chain, tx: &Transaction) -> Result<(), Rejection> {
    chain.submit(tx.clone()).map(drop)
}

fn mempool(chain: &Chain) -> Vec<Transaction> {
    chain.unconfirmed().map(|known| (*known.tx).clone()).collect()
}

impl Chain {
    /// Hands this chain's mempool to `other`.
    pub(crate) fn relay_to(&self, other: &mut Chain) {
        for known in self.unconfirmed() {
            other.submit((*known.tx).clone()).ok();
        }
    }

    /// Connects the blocks that `other` has beyond this chain's tip.
    pub(crate) fn follow(&mut self, other: &Chain) {
        for block in other.blocks_after(self.height()) {
            self.connect(block.to_block()).unwrap();
        }
    }

    /// The value of every confirmed coin.
    pub(crate) fn coin_values(&self) -> Vec<u64> {
        self.coins.values().map(|coin| coin.output.value.to_sat()).collect()
    }
}
