//! Takes the lab's JSON-RPC port, user and password, and the tips of any branches that a reorg
//! replaced. Fails unless Bitcoin Core follows each of those branches, and then the lab's chain.

use anyhow::{Context, Result, bail, ensure};
use bitcoincore_rpc::bitcoin::consensus::serialize;
use bitcoincore_rpc::bitcoin::hashes::Hash;
use bitcoincore_rpc::bitcoin::{Block, BlockHash, Witness};
use bitcoincore_rpc::{Auth, Client, RpcApi};
use bitcoinkernel::prelude::*;
use bitcoinkernel::{ChainType, ChainstateManager, ContextBuilder};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [port, user, password, replaced @ ..] = &arguments[..] else {
        bail!("usage: kernel-check PORT USER PASSWORD [REPLACED_TIP...]");
    };
    let auth = Auth::UserPass(user.clone(), password.clone());
    let lab = Client::new(&format!("http://127.0.0.1:{}", port.parse::<u16>()?), auth)?;
    let mut tips: Vec<_> = replaced.iter().map(|tip| tip.parse()).collect::<Result<_, _>>()?;
    tips.push(lab.get_best_block_hash()?);

    bitcoinkernel::disable_logging();
    let folder = tempfile::tempdir()?;
    let path = folder.path().display();
    let context = ContextBuilder::new().chain_type(ChainType::Regtest).build()?;
    let core = ChainstateManager::new(&context, &path.to_string(), &format!("{path}/blocks"))?;
    core.import_blocks()?;
    for tip in tips {
        follow(&core, &unseen_blocks(&lab, &core, tip)?)?;
        ensure!(active_tip(&core) == tip, "Core stopped at {}, short of {tip}", active_tip(&core));
    }
    Ok(())
}

/// The branch that ends at `hash`, oldest first, from where Core does not know it.
fn unseen_blocks(
    lab: &Client,
    core: &ChainstateManager,
    mut hash: BlockHash,
) -> Result<Vec<Block>> {
    let mut blocks = Vec::new();
    while core.get_block_tree_entry(&hash.to_byte_array().into()).is_none() {
        let block = lab.get_block(&hash)?;
        hash = block.header.prev_blockhash;
        blocks.push(block);
    }
    blocks.reverse();
    Ok(blocks)
}

/// Before each block with transfers, Core must turn down a forged twin, which shows that it
/// checks signatures.
fn follow(core: &ChainstateManager, blocks: &[Block]) -> Result<()> {
    let mut forgeries = 0;
    for block in blocks {
        if block.txdata.len() > 1 && block.header.prev_blockhash == active_tip(core) {
            let forged = forge(block.clone())?;
            offer(core, &forged).context("the forgery is wrong in more than its signature")?;
            ensure!(active_tip(core) != forged.block_hash(), "Core took a forged signature");
            forgeries += 1;
        }
        offer(core, block)?;
    }
    let transfers: usize = blocks.iter().map(|block| block.txdata.len() - 1).sum();
    ensure!(forgeries > 0, "the branch has no transfer to check");
    println!(
        "  Core was given {} blocks with {transfers} transfers, and refused {forgeries} forgeries.",
        blocks.len()
    );
    Ok(())
}

/// Core stores a well-formed block at once, and judges its transactions on making it the tip.
fn offer(core: &ChainstateManager, block: &Block) -> Result<()> {
    let outcome = core.process_block(&bitcoinkernel::Block::new(&serialize(block))?);
    ensure!(outcome.is_new_block(), "block {} was answered with {outcome:?}", block.block_hash());
    Ok(())
}

fn active_tip(core: &ChainstateManager) -> BlockHash {
    BlockHash::from_byte_array(core.active_chain().tip().block_hash().to_bytes())
}

/// Changes one bit of a signature, and seals the block again.
fn forge(mut block: Block) -> Result<Block> {
    let input = block.txdata.last_mut().and_then(|tx| tx.input.first_mut()).context("no input")?;
    let mut items = input.witness.to_vec();
    let is_signature = |item: &&mut Vec<u8>| item.len() > 60 && item[0] == 0x30;
    items.iter_mut().find(is_signature).context("no signature")?[20] ^= 1;
    input.witness = Witness::from_slice(&items);

    let root = block.witness_root().context("no witness root")?;
    let coinbase = &mut block.txdata[0];
    let nonce = coinbase.input[0].witness.nth(0).context("no witness nonce")?;
    let commitment = Block::compute_witness_commitment(&root, nonce);
    let script = &mut coinbase.output.last_mut().context("no commitment")?.script_pubkey;
    script.as_mut_bytes()[6..].copy_from_slice(commitment.as_byte_array());
    block.header.merkle_root = block.compute_merkle_root().context("no merkle root")?;
    while !block.header.target().is_met_by(block.block_hash()) {
        block.header.nonce += 1;
    }
    Ok(block)
}
