//! The methods that make blocks, take them back, or set the time that they get.

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::{Amount, BlockHash, Script, ScriptBuf, Transaction, Txid};
use hawser_regtest::Error;
use hawser_regtest::view::{self, ChainView, Rejection};
use serde::Serialize;

use super::blocks::{Difficulty, named_block};
use super::codes::{INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER, MISCELLANEOUS, VERIFY_ERROR};
use super::descriptor::{Checksum, Parsed};
use super::{Btc, Call, Methods};
use crate::encoding::decode_transaction;
use crate::json_rpc::RpcError;
use crate::lookup;
use crate::script::script_of;

const MAX_BLOCKS: u32 = 10_000;
/// The most bytes that one call's blocks have in the scripts of their rewards.
const MAX_REWARD_BYTES: usize = 4 << 20;
/// How many blocks `networkhashps` looks back over.
const HASH_RATE_BLOCKS: u32 = 120;

pub(super) fn register(methods: &mut Methods) {
    methods.add("generatetoaddress", &["nblocks", "address", "maxtries"], generate_to_address);
    methods.add(
        "generatetodescriptor",
        &["num_blocks", "descriptor", "maxtries"],
        generate_to_descriptor,
    );
    methods.add("generateblock", &["output", "transactions", "submit"], generate_block);
    methods.add("getmininginfo", &[], mining_info);
    methods.add("invalidateblock", &["blockhash"], |call| {
        let (height, hash) = named_block(&call).map(|block| (block.height, block.hash))?;
        view::invalidate_block(call.network, height, hash).map_err(refusal)
    });
    methods.add("reconsiderblock", &["blockhash"], |call| {
        let (height, hash) = named_block(&call).map(|block| (block.height, block.hash))?;
        view::reconsider_block(call.network, height, hash).map_err(refusal)
    });
    methods.add("setmocktime", &["timestamp"], set_mock_time);
}

fn refusal(error: Error) -> RpcError {
    let code =
        if matches!(error, Error::InvalidInput(_)) { INVALID_PARAMETER } else { MISCELLANEOUS };
    RpcError::new(code, error)
}

fn generate_to_address(call: Call<'_>) -> Result<Vec<BlockHash>, RpcError> {
    let count = call.arguments.required("nblocks")?;
    let script = script_of(call.arguments.required("address")?);
    let script =
        script.ok_or_else(|| RpcError::new(INVALID_ADDRESS_OR_KEY, "Error: Invalid address"))?;
    generate(call, count, &script)
}

fn generate_to_descriptor(call: Call<'_>) -> Result<Vec<BlockHash>, RpcError> {
    let count = call.arguments.required("num_blocks")?;
    let script =
        reward_script(Parsed::new(call.arguments.required("descriptor")?, Checksum::Optional)?)?;
    generate(call, count, &script)
}

fn generate(call: Call<'_>, count: u32, reward_to: &Script) -> Result<Vec<BlockHash>, RpcError> {
    let invalid = |message: String| Err(RpcError::new(INVALID_PARAMETER, message));
    if count > MAX_BLOCKS {
        return invalid(format!("One call mines at most {MAX_BLOCKS} blocks"));
    } else if reward_to.len() * count as usize > MAX_REWARD_BYTES {
        return invalid("One call's rewards have at most 4 MiB of scripts".into());
    }
    // Mining never gives up here. A block fails one try on average, so it would not at this many.
    let enough_tries = 2 * u64::from(count) + 64;
    if call.arguments.optional::<u64>("maxtries")?.is_some_and(|tries| tries < enough_tries) {
        return invalid(format!(
            "A maxtries that could stop the mining is not supported: give {enough_tries} or more"
        ));
    }
    let first = call.chain().height() + 1;
    view::mine_to(call.network, reward_to, count).map_err(refusal)?;
    Ok((first..).map_while(|height| call.chain().block(height)).map(|it| it.hash).collect())
}

/// The one script of a descriptor. For a `combo` it is the native segwit one, if its key allows.
fn reward_script(Parsed { paths, .. }: Parsed) -> Result<ScriptBuf, RpcError> {
    let invalid = |message| RpcError::new(INVALID_PARAMETER, message);
    let [descriptor] = &paths[..] else { return Err(invalid("Multipath descriptor not accepted")) };
    if descriptor.is_ranged() {
        return Err(invalid(
            "Ranged descriptor not accepted. Maybe pass through deriveaddresses first?",
        ));
    }
    Ok(descriptor.scripts_at(0)?.into_iter().take(3).next_back().unwrap_or_default())
}

#[derive(Serialize)]
struct GeneratedBlock {
    hash: BlockHash,
    /// The block itself, if it was not submitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    hex: Option<String>,
}

fn generate_block(call: Call<'_>) -> Result<GeneratedBlock, RpcError> {
    let output = call.arguments.required("output")?;
    let reward_to = match Parsed::new(output, Checksum::Optional) {
        Ok(descriptor) => reward_script(descriptor)?,
        Err(_) => script_of(output).ok_or_else(|| {
            RpcError::new(INVALID_ADDRESS_OR_KEY, "Error: Invalid address or descriptor")
        })?,
    };
    let texts: Vec<&str> = call.arguments.required("transactions")?;
    let txs = texts
        .iter()
        .map(|text| chosen_transaction(call.chain(), text))
        .collect::<Result<_, _>>()?;
    let is_submitted = call.arguments.optional("submit")?.unwrap_or(true);
    let block = call.chain().block_of(&reward_to, txs).map_err(invalid_block)?;
    let generated = GeneratedBlock {
        hash: block.block_hash(),
        hex: (!is_submitted).then(|| serialize_hex(&block)),
    };
    if is_submitted {
        view::connect_block(call.network, block).map_err(invalid_block)?;
    }
    Ok(generated)
}

/// A transaction in hex, or the mempool's that has this id.
fn chosen_transaction(chain: ChainView<'_>, text: &str) -> Result<Transaction, RpcError> {
    let Ok(txid) = text.parse::<Txid>() else { return decode_transaction(text) };
    let waiting = chain.mempool_entry(&txid).and(chain.transaction(&txid));
    waiting.map(|it| it.tx.clone()).ok_or_else(|| {
        RpcError::new(INVALID_ADDRESS_OR_KEY, format!("Transaction {txid} not in mempool."))
    })
}

fn invalid_block(rejection: Rejection) -> RpcError {
    let reason = match rejection {
        Rejection::NotFinal | Rejection::SequenceLocked(_) => "bad-txns-nonfinal",
        Rejection::ScriptFails(_) => "block-script-verify-flag-failed",
        Rejection::Duplicate => "bad-txns-BIP30",
        _ => rejection.reason(),
    };
    RpcError::new(VERIFY_ERROR, format!("TestBlockValidity failed: {reason}"))
}

fn set_mock_time(call: Call<'_>) -> Result<(), RpcError> {
    let time: i64 = call.arguments.required("timestamp")?;
    let time = u64::try_from(time).map_err(|_| {
        RpcError::new(INVALID_PARAMETER, format!("Mocktime must be 0 or more, not {time}."))
    })?;
    call.network.set_mock_time(Some(time).filter(|time| *time > 0)).map_err(refusal)
}

#[derive(Serialize)]
struct MiningInfo {
    blocks: u32,
    #[serde(flatten)]
    difficulty: Difficulty,
    networkhashps: f64,
    pooledtx: usize,
    /// The least feerate that is mined. Without a fee spike the miners take anything.
    blockmintxfee: Btc,
    chain: &'static str,
    next: NextBlock,
    warnings: [&'static str; 0],
}

#[derive(Serialize)]
struct NextBlock {
    height: u32,
    #[serde(flatten)]
    difficulty: Difficulty,
}

fn mining_info(call: Call<'_>) -> Result<MiningInfo, RpcError> {
    let (chain, tip) = (call.chain(), call.chain().tip());
    let first = tip.height.saturating_sub(HASH_RATE_BLOCKS);
    let times = (first..=tip.height).filter_map(|height| Some(chain.block(height)?.header.time));
    let seconds = times.clone().max().unwrap_or(0) - times.min().unwrap_or(0);
    // Every regtest block stands for two hashes, and has the same target.
    let hashes = 2 * (tip.height - first);
    Ok(MiningInfo {
        blocks: tip.height,
        difficulty: Difficulty::of(tip),
        networkhashps: if seconds == 0 { 0.0 } else { f64::from(hashes) / f64::from(seconds) },
        pooledtx: chain.mempool().count(),
        blockmintxfee: Btc(if chain.feerate() > 1 {
            lookup::fee_estimate(chain)
        } else {
            Amount::ZERO
        }),
        chain: "regtest",
        next: NextBlock { height: tip.height + 1, difficulty: Difficulty::of(tip) },
        warnings: [],
    })
}
