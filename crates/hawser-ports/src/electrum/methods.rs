//! The methods about the server, blocks, fees and transactions.

use bitcoin::consensus::encode::serialize_hex;
use hawser_regtest::Network;
use hawser_regtest::view::{BlockView, ChainView, RELAY_FEE};
use serde_json::{Value, json};

use super::arguments::{Arguments, DAEMON_ERROR, bad_request, unknown_method};
use crate::json_rpc::RpcError;
use crate::lookup;
use crate::rpc::{NO_TRANSACTION, VerboseTransaction};
use crate::submit::{Limits, broadcast};

const SERVER: &str = concat!("Hawser ", env!("CARGO_PKG_VERSION"));
const PROTOCOL: &str = "1.4";
const MAX_HEADERS: u32 = 2_016;

pub(super) fn call(
    network: &mut Network,
    method: &str,
    arguments: Arguments<'_>,
) -> Result<Value, RpcError> {
    let chain = ChainView::of(network);
    let txid = || arguments.hash("tx_hash", "transaction");
    Ok(match method {
        "server.version" => json!([SERVER, PROTOCOL]),
        "server.banner" => json!("A Hawser regtest chain. Its coins are worthless."),
        "server.donation_address" => json!(""),
        "server.peers.subscribe" => json!([]),
        "server.ping" => Value::Null,
        "server.features" => json!({
            "genesis_hash": block_at(chain, 0)?.hash,
            "hosts": {},
            "protocol_min": PROTOCOL,
            "protocol_max": PROTOCOL,
            "pruning": null,
            "server_version": SERVER,
            "hash_function": "sha256",
        }),
        "blockchain.block.header" => {
            refuse_checkpoint(arguments, 1)?;
            json!(serialize_hex(block_at(chain, arguments.required(0, "height")?)?.header))
        }
        "blockchain.block.headers" => {
            refuse_checkpoint(arguments, 2)?;
            let start: u32 = arguments.required(0, "start_height")?;
            let end = start.saturating_add(MAX_HEADERS.min(arguments.required(1, "count")?));
            let blocks = (start..end).map_while(|height| chain.block(height));
            let headers: Vec<_> = blocks.map(|block| serialize_hex(block.header)).collect();
            json!({"count": headers.len(), "hex": headers.concat(), "max": MAX_HEADERS})
        }
        "blockchain.estimatefee" => json!(lookup::fee_estimate(chain).to_btc()),
        "blockchain.relayfee" => json!(RELAY_FEE.to_btc()),
        "mempool.get_fee_histogram" => json!(lookup::fee_histogram(chain)),
        "blockchain.transaction.broadcast" => {
            let sent = broadcast(network, arguments.required(0, "raw_tx")?, Limits::default());
            json!(sent.map_err(|error| bad_request(error.message))?)
        }
        "blockchain.transaction.get" => {
            let found = chain.transaction(&txid()?);
            let found = found.ok_or_else(|| RpcError::new(DAEMON_ERROR, NO_TRANSACTION))?;
            match arguments.optional(1, "verbose")? {
                Some(true) => json!(VerboseTransaction::new(chain, found)),
                _ => json!(serialize_hex(found.tx)),
            }
        }
        "blockchain.transaction.get_merkle" => {
            let block = block_at(chain, arguments.required(1, "height")?)?;
            let proof = lookup::merkle_proof(chain, &txid()?);
            json!(proof.filter(|it| it.block_height == block.height).ok_or_else(not_in_block)?)
        }
        "blockchain.transaction.id_from_pos" => {
            let block = block_at(chain, arguments.required(0, "height")?)?;
            let index: usize = arguments.required(1, "tx_pos")?;
            let txid = block.transactions().nth(index).ok_or_else(not_in_block)?.txid;
            match arguments.optional(2, "merkle")? {
                Some(true) => {
                    json!({"tx_hash": txid, "merkle": lookup::merkle_branch(block, index)})
                }
                _ => json!(txid),
            }
        }
        _ => return Err(unknown_method()),
    })
}

fn block_at(chain: ChainView<'_>, height: u32) -> Result<BlockView<'_>, RpcError> {
    chain.block(height).ok_or_else(|| bad_request(format!("height {height} out of range")))
}

/// Refuses a `cp_height` other than 0, which asks for a proof that this server does not build.
fn refuse_checkpoint(arguments: Arguments<'_>, index: usize) -> Result<(), RpcError> {
    match arguments.optional::<u32>(index, "cp_height")? {
        Some(1..) => Err(bad_request("cp_height is not supported")),
        _ => Ok(()),
    }
}

fn not_in_block() -> RpcError {
    bad_request("that transaction is not in that block")
}
