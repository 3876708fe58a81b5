//! corepc's client for Bitcoin Core 30. Its types require every field that Core always gives, and
//! `into_model` parses each into the `bitcoin` crate's types.

use std::slice;

use anyhow::{Result, ensure};
use corepc_regtest_client::Auth;
use corepc_regtest_client::bitcoin::{Amount, Network};
use corepc_regtest_client::types::v30::FundRawTransaction;
use corepc_regtest_client::v30::{AddressType, Client, Input, Output};

use crate::{Bitcoind, Coin, DEPOSIT, FEE};

pub(crate) fn check(bitcoind: &Bitcoind, url: &str, auth: Auth) -> Result<()> {
    let client = Client::new_with_auth(url, auth.clone())?;
    client.check_expected_server_version()?;
    check_state(&client)?;
    check_transactions(&client, bitcoind)?;
    check_blocks(&client, bitcoind)?;
    ensure!(client.create_wallet("corepc")?.name == "corepc");
    check_wallet(
        &Client::new_with_auth(&format!("{url}/wallet/corepc"), auth)?,
        &client,
        bitcoind,
    )?;
    client.unload_wallet("corepc")?;
    ensure!(client.list_wallet_dir()?.wallets.len() == client.list_wallets()?.0.len() + 1);
    ensure!(client.load_wallet("corepc")?.name == "corepc");
    Ok(())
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
    ensure!(
        client.get_tx_out(point.txid, point.vout.into())?.into_model()?.tx_out.value == DEPOSIT
    );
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

/// `wallet` is new, and `miner` has coins.
fn check_wallet(wallet: &Client, miner: &Client, bitcoind: &Bitcoind) -> Result<()> {
    use AddressType::{Bech32, Bech32m, Legacy, P2shSegwit};
    for address_type in [Legacy, P2shSegwit, Bech32, Bech32m] {
        let address = wallet.new_address_with_type(address_type)?;
        ensure!(wallet.get_address_info(&address)?.into_model()?.is_mine);
        let txid = miner.send_to_address(&address, DEPOSIT)?.txid()?;
        bitcoind.mine(1)?;
        ensure!(wallet.get_transaction(txid)?.into_model()?.confirmations == 1);
        ensure!(wallet.get_received_by_address(&address)?.into_model()?.0 == DEPOSIT);
    }
    ensure!(wallet.get_wallet_info()?.into_model()?.tx_count == 4);
    ensure!(wallet.get_balances()?.into_model()?.mine.trusted == DEPOSIT * 4);
    ensure!(wallet.list_unspent()?.into_model()?.0.len() == 4);
    ensure!(wallet.list_transactions()?.into_model()?.0.len() == 4);
    ensure!(wallet.list_descriptors()?.descriptors.len() == 8);

    let output = Output::new(bitcoind.own.clone(), DEPOSIT * 3);
    let draft = wallet.create_raw_transaction(&[], &[output])?.0;
    let funded: FundRawTransaction = wallet.call("fundrawtransaction", &[draft.into()])?;
    let signed = wallet.sign_raw_transaction_with_wallet(&funded.transaction()?)?.into_model()?;
    let txid = wallet.send_raw_transaction(&signed.tx)?.txid()?;
    let bumped = wallet.bump_fee(txid)?.into_model()?;
    ensure!(bumped.fee > bumped.original_fee);
    bitcoind.mine(1)?;

    let outputs = vec![[(bitcoind.own.clone(), FEE)].into()];
    let psbt = wallet.wallet_create_funded_psbt(Vec::new(), outputs)?.into_model()?.psbt;
    let psbt = wallet.wallet_process_psbt(&psbt)?.into_model()?.psbt;
    ensure!(
        wallet.decode_psbt(&psbt.to_string())?.into_model()?.psbt.unsigned_tx == psbt.unsigned_tx
    );
    ensure!(wallet.finalize_psbt(&psbt)?.complete);
    Ok(())
}
