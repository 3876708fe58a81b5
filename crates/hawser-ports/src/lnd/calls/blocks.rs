//! The last block that a node has seen, and each new one.

use bitcoin::BlockHash;
use bitcoin::hashes::Hash;
use futures_util::{StreamExt, TryStreamExt};
use hawser_regtest::Network;
use hawser_regtest::view::{BlockView, ChainView};

use crate::LightningNode;
use crate::lnd::messages::info::Empty;
use crate::lnd::messages::wallet::{BlockEpoch, GetBestBlockResponse};
use crate::lnd::methods::Route::{Get, Post};
use crate::lnd::methods::{Methods, Stream};
use crate::lnd::permissions::ONCHAIN_READ;
use crate::lnd::status::Status;

/// How many blocks a subscription reads under one hold of the network's lock.
const BLOCKS_PER_LOOK: usize = 500;

pub(super) fn register(methods: &mut Methods) {
    methods.unary(
        "chainrpc.ChainKit/GetBestBlock",
        &[Get("/v2/chainkit/bestblock")],
        &[ONCHAIN_READ],
        get_best_block,
    );
    methods.stream(
        "chainrpc.ChainNotifier/RegisterBlockEpochNtfn",
        &[Post("/v2/chainnotifier/register/blocks")],
        &[ONCHAIN_READ],
        subscribe_blocks,
    );
}

/// A block's place in a chain.
#[derive(Clone, Copy)]
struct Cursor {
    height: u32,
    hash: BlockHash,
}

impl Cursor {
    fn at(block: BlockView<'_>) -> Self {
        Self { height: block.height, hash: block.hash }
    }

    fn epoch(self) -> BlockEpoch {
        BlockEpoch { hash: self.hash.to_byte_array().into(), height: self.height }
    }

    /// The height of its last ancestor that is in the best chain. If the replaced blocks are no
    /// longer known, that of the one before it.
    fn fork_height(mut self, chain: ChainView<'_>) -> u32 {
        while chain.block(self.height).is_none_or(|block| block.hash != self.hash) {
            let height = self.height.saturating_sub(1);
            let Some(stale) = chain.stale_block(&self.hash) else { return height };
            self = Self { height, hash: stale.header.prev_blockhash };
        }
        self.height
    }
}

fn last_seen(engine: &mut Network, name: &str) -> Result<Cursor, Status> {
    let chain = ChainView::of(engine);
    Ok(Cursor::at(chain.block(engine.node_info(name)?.height).unwrap_or_else(|| chain.tip())))
}

async fn get_best_block(node: LightningNode, _: Empty) -> Result<GetBestBlockResponse, Status> {
    let BlockEpoch { hash, height } = node.run(last_seen).await??.epoch();
    Ok(GetBestBlockResponse { block_hash: hash, block_height: height as i32 })
}

/// Gives the blocks after the one in the request, or without one the last block and all later.
async fn subscribe_blocks(
    node: LightningNode,
    request: BlockEpoch,
) -> Result<Stream<BlockEpoch>, Status> {
    let (mut cursor, mut unsent) = match BlockHash::from_slice(&request.hash) {
        Ok(hash) if request.height > 0 => (Cursor { height: request.height, hash }, None),
        _ => node.run(last_seen).await?.map(|last| (last, Some(last.epoch())))?,
    };
    let blocks = node.subscribe(move |engine, name| {
        let seen = last_seen(engine, name).map_or(0, |last| last.height);
        let chain = ChainView::of(engine);
        let heights = (cursor.fork_height(chain).saturating_add(1)..=seen).take(BLOCKS_PER_LOOK);
        let new = heights.filter_map(|height| chain.block(height)).map(|block| {
            cursor = Cursor::at(block);
            cursor.epoch()
        });
        unsent.take().into_iter().chain(new).collect()
    });
    Ok(blocks.err_into().boxed())
}
