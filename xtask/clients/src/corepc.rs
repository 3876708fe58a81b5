//! `corepc-client` for Bitcoin Core 30. Its types require every field that Core always gives, and
//! `into_model` parses each into the `bitcoin` crate's types.

use std::slice;

use anyhow::{Result, ensure};
use corepc_client::bitcoin::{Amount, Network};
use corepc_client::client_sync::Auth;
use corepc_client::client_sync::v30::{Client, Input, Output};

use crate::{Bitcoind, Coin, DEPOSIT, FEE};

pub(crate) fn check(bitcoind: &Bitcoind, url: &str, auth: Auth) -> Result<()> {
    let client = Client::new_with_auth(url, auth)?;
    client.check_expected_server_version()?;
    check_state(&client)?;
    check_transactions(&client, bitcoind)?;
    check_blocks(&client, bitcoind)
}

fn check_state(client: &Client) -> Result<()> {
    let chain = client.get_blockchain_info()?.into_model()?;
    ensure!(chain.chain == Network::Regtest && chain.best_block_hash == client.best_block_hash()?);
    ensure!(client.get_network_info()?.into_model()?.network_active);
    ensure!(client.get_mining_info()?.into_model()?.blocks == u64::from(chain.blocks));
    ensure!(client.get_deployment_info_tip()?.into_model()?.deployments["taproot"].active);
    ensure!(client.get_index_info()?.0["txindex"].synced);
    ensure!(client.get_zmq_notifications()?.len() == 4);
    ensure!(client.estimate_smart_fee(6)?.into_model()?.fee_rate.is_some());
    Ok(())
}

fn check_transactions(client: &Client, bitcoind: &Bitcoind) -> Result<()> {
    let Coin { address, point, spend } = bitcoind.coin(4)?;
    let txid = spend.compute_txid();
    ensure!(client.validate_address(&address)?.into_model()?.is_witness);
    ensure!(client.get_tx_out(point.txid, point.vout.into())?.into_model()?.tx_out.value == DEPOSIT);
    let descriptor = client.get_descriptor_info(&format!("addr({address})"))?.descriptor;
    ensure!(client.derive_addresses(&descriptor)?.0 == [address.to_string()]);
    ensure!(client.scan_tx_out_set_start(&[&descriptor])?.into_model()?.total_amount == DEPOSIT);
    ensure!(client.decode_script("54")?.into_model()?.p2sh.is_some());

    let input = Input { txid: point.txid, vout: point.vout.into(), sequence: None };
    let output = Output::new(address, Amount::from_sat(5_000));
    let draft = client.create_raw_transaction(&[input], &[output])?.transaction()?;
    ensure!(client.decode_raw_transaction(&draft)?.into_model()?.0 == draft);

    let package = slice::from_ref(&spend);
    ensure!(client.test_mempool_accept(package)?.into_model()?.results[0].allowed);
    ensure!(client.submit_package(package, None, None)?.into_model()?.package_msg == "success");
    ensure!(client.send_raw_transaction(&spend)?.txid()? == txid);
    ensure!(client.get_mempool_info()?.into_model()?.size == 1);
    ensure!(client.get_raw_mempool_sequence()?.into_model()?.txids == [txid]);
    ensure!(client.get_mempool_entry(txid)?.into_model()?.0.fees.base == FEE);
    ensure!(client.get_mempool_ancestors(txid)?.0.is_empty());
    let spenders = client.get_tx_spending_prevout(&[point])?.into_model()?.0;
    ensure!(spenders[0].spending_txid == Some(txid));
    bitcoind.mine(1)?;
    ensure!(client.get_raw_transaction_verbose(txid)?.into_model()?.transaction == spend);
    Ok(())
}

/// The tip has a transaction besides its coinbase.
fn check_blocks(client: &Client, bitcoind: &Bitcoind) -> Result<()> {
    let tip = client.best_block_hash()?;
    ensure!(client.get_block_header_verbose(&tip)?.into_model()?.hash == tip);
    ensure!(client.get_block_verbose_one(tip)?.into_model()?.tx.len() == 2);
    ensure!(client.get_block_verbose_two(tip)?.into_model()?.tx[1].fee == Some(FEE));
    client.invalidate_block(tip)?;
    ensure!(client.get_chain_tips()?.into_model()?.0.len() == 2);
    client.reconsider_block(tip)?;
    ensure!(client.best_block_hash()? == tip);
    let generated = client.generate_block(&bitcoind.own.to_string(), &[], true)?.into_model()?;
    ensure!(client.best_block_hash()? == generated.hash);
    ensure!(client.generate_to_descriptor(2, "raw(51)")?.0.len() == 2);
    Ok(())
}
