//! The latest blocks and the mempool, with what each transaction is for.

use hawser_core::{About, Effect, Reach, ToolError};
use hawser_regtest::Purpose;
use hawser_regtest::detail::{Described, Describer};
use hawser_regtest::view::{ChainView, TxView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::NetworkReader;
use super::{CONSOLE_TOOLSET, Tools};
use crate::operations::survey::Survey;

const BLOCKS_PER_PAGE: usize = 12;
const MOST_PER_BLOCK: usize = 20;
const MOST_IN_MEMPOOL: usize = 30;
/// With this many transactions a page takes no more blocks, and so stays under 50 kB.
const TRANSACTIONS_PER_PAGE: usize = 100;

pub(super) fn register(tools: &mut Tools) {
    tools.add(LIST_BLOCKS, list_blocks);
}

const LIST_BLOCKS: About = About {
    name: "list_blocks",
    toolset: CONSOLE_TOOLSET,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the mempool and the latest blocks that are not empty, and says in a \
        sentence what each transaction is for.",
};

#[derive(Deserialize, JsonSchema)]
struct ListBlocks {
    /// List only the blocks below this height.
    before: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BlockList {
    /// The chain's.
    height: u32,
    /// Its oldest 30. get_mempool has the rest.
    mempool: Vec<DescribedTransaction>,
    mempool_total: usize,
    /// Those that have more than a coinbase, newest first.
    blocks: Vec<Block>,
    /// How to get older ones.
    omitted: Option<String>,
}

/// A block of the best chain.
#[derive(Serialize, JsonSchema)]
struct Block {
    height: u32,
    hash: String,
    /// In Unix seconds.
    time: u32,
    /// How many transactions it has besides its coinbase.
    total: usize,
    /// The first 20 of those.
    transactions: Vec<DescribedTransaction>,
}

/// A transaction, with what it is for.
#[derive(Serialize, JsonSchema)]
struct DescribedTransaction {
    txid: String,
    /// As in get_transaction.
    #[schemars(with = "String")]
    purpose: Purpose,
    /// In satoshis.
    fee: u64,
    /// What it pays to others, puts in channels or takes out of them.
    sats: u64,
    description: String,
}

impl From<Described> for DescribedTransaction {
    fn from(Described { txid, purpose, fee_sats, sats, description }: Described) -> Self {
        Self { txid, purpose, fee: fee_sats, sats, description }
    }
}

async fn list_blocks(network: NetworkReader, input: ListBlocks) -> Result<BlockList, ToolError> {
    network.require_built_in_chain(LIST_BLOCKS.name)?;
    // Only the daemons know which transactions fund their channels.
    Survey::take(&network).await?;
    let listed = network.engine(move |engine| {
        let chain = ChainView::of(engine);
        let describer = Describer::new(engine);
        let describe =
            |tx: TxView<'_>| describer.describe(&tx.txid).map(DescribedTransaction::from);
        let end = input.before.unwrap_or(u32::MAX).min(chain.height() + 1);
        let older = (0..end).rev().filter_map(|height| chain.block(height));
        let mut blocks: Vec<Block> = Vec::new();
        let mut omitted = None;
        for block in older.filter(|block| block.transactions().len() > 1) {
            let listed: usize = blocks.iter().map(|block| block.transactions.len()).sum();
            if blocks.len() == BLOCKS_PER_PAGE || listed >= TRANSACTIONS_PER_PAGE {
                let oldest = blocks.last().map(|block| block.height);
                omitted = oldest.map(|it| format!("Older blocks: call again with before {it}."));
                break;
            }
            let transactions = block.transactions().skip(1);
            blocks.push(Block {
                height: block.height,
                hash: block.hash.to_string(),
                time: block.header.time,
                total: transactions.len(),
                transactions: transactions.take(MOST_PER_BLOCK).filter_map(describe).collect(),
            });
        }
        Ok(BlockList {
            height: chain.height(),
            mempool: chain.mempool().take(MOST_IN_MEMPOOL).filter_map(describe).collect(),
            mempool_total: chain.mempool().count(),
            blocks,
            omitted,
        })
    });
    listed.await
}
