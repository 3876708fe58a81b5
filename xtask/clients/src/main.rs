//! Takes the lab's JSON-RPC, Esplora and Electrum port numbers, then the RPC user and password.
//! Each client reads the chain, broadcasts a transaction and sees it confirm.

mod corepc;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bitcoincore_rpc::bitcoin::{
    Address, Amount, Network, OutPoint, ScriptBuf, Transaction, TxIn, TxOut, Witness, absolute,
    transaction,
};
use bitcoincore_rpc::{Auth, RpcApi};
use electrum_client::ElectrumApi;
use electrum_client::raw_client::RawClient;

const DEPOSIT: Amount = Amount::from_sat(100_000);
const FEE: Amount = Amount::from_sat(1_000);

/// The JSON-RPC client, which also mines and pays for the others.
struct Bitcoind {
    client: bitcoincore_rpc::Client,
    own: Address,
}

/// A confirmed coin that needs no signature, and a transaction that spends it.
struct Coin {
    address: Address,
    point: OutPoint,
    spend: Transaction,
}

impl Bitcoind {
    fn mine(&self, blocks: u64) -> Result<u64> {
        ensure!(self.client.generate_to_address(blocks, &self.own)?.len() as u64 == blocks);
        Ok(self.client.get_block_count()?)
    }

    /// Each `number` gives another address.
    fn coin(&self, number: i64) -> Result<Coin> {
        let script = ScriptBuf::builder().push_int(number).into_script();
        let address = Address::p2wsh(&script, Network::Regtest);
        let txid =
            self.client.send_to_address(&address, DEPOSIT, None, None, None, None, None, None)?;
        self.mine(1)?;
        let outputs = self.client.get_raw_transaction(&txid, None)?.output;
        let index = outputs.iter().position(|it| it.script_pubkey == address.script_pubkey());
        let point = OutPoint::new(txid, index.context("the deposit has no output")?.try_into()?);
        let witness = Witness::from_slice(&[script.as_bytes()]);
        let spend = Transaction {
            version: transaction::Version::TWO,
            lock_time: absolute::LockTime::ZERO,
            input: vec![TxIn { previous_output: point, witness, ..TxIn::default() }],
            output: vec![TxOut { value: DEPOSIT - FEE, script_pubkey: self.own.script_pubkey() }],
        };
        Ok(Coin { address, point, spend })
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [rpc, esplora, electrum, user, password] = &arguments[..] else {
        bail!("usage: chain-clients RPC ESPLORA ELECTRUM USER PASSWORD");
    };
    let auth = Auth::UserPass(user.clone(), password.clone());
    let client = bitcoincore_rpc::Client::new(&format!("http://127.0.0.1:{rpc}"), auth)?;
    let own = client.get_new_address(None, None)?.require_network(Network::Regtest)?;
    let bitcoind = Bitcoind { client, own };
    bitcoind.mine(101)?;
    check_rpc(&bitcoind).context("bitcoincore-rpc")?;
    let auth = corepc_regtest_client::Auth::UserPass(user.clone(), password.clone());
    corepc::check(&bitcoind, &format!("http://127.0.0.1:{rpc}"), auth)
        .context("corepc-regtest-client")?;
    check_esplora(&bitcoind, esplora).context("esplora-client")?;
    check_electrum(&bitcoind, electrum).context("electrum-client")?;
    println!(
        "bitcoincore-rpc, corepc-regtest-client, esplora-client and electrum-client read and broadcast."
    );
    Ok(())
}

fn check_rpc(bitcoind: &Bitcoind) -> Result<()> {
    let (client, Coin { point, spend, .. }) = (&bitcoind.client, bitcoind.coin(1)?);
    ensure!(client.get_blockchain_info()?.chain == Network::Regtest);
    ensure!(client.get_network_info()?.relay_fee == Amount::from_sat(100));
    ensure!(client.get_block(&client.get_block_hash(0)?)?.check_merkle_root());
    ensure!(client.estimate_smart_fee(6, None)?.fee_rate == Some(Amount::from_sat(1_000)));
    ensure!(client.get_balance(None, None)? == client.get_balances()?.mine.trusted);
    ensure!(!client.list_unspent(None, None, None, None, None)?.is_empty());
    ensure!(
        client.get_tx_out(&point.txid, point.vout, None)?.is_some_and(|it| it.value == DEPOSIT)
    );
    ensure!(client.test_mempool_accept(&[&spend])?[0].allowed);

    let txid = client.send_raw_transaction(&spend)?;
    ensure!(client.get_raw_mempool()? == [txid]);
    ensure!(client.get_mempool_entry(&txid)?.fees.base == FEE);
    ensure!(client.get_tx_out(&point.txid, point.vout, None)?.is_none());
    let height = bitcoind.mine(1)?;
    let tip = client.get_best_block_hash()?;
    ensure!(client.get_raw_transaction_info(&txid, None)?.blockhash == Some(tip));
    ensure!(client.get_block_info(&tip)?.tx.contains(&txid));
    ensure!(client.get_block_header_info(&tip)?.height as u64 == height);
    ensure!(client.send_raw_transaction(&spend).is_err_and(|it| it.to_string().contains("-27")));
    Ok(())
}

fn check_esplora(bitcoind: &Bitcoind, port: &str) -> Result<()> {
    let client = esplora_client::Builder::new(&format!("http://127.0.0.1:{port}")).build_blocking();
    let Coin { address, point, spend } = bitcoind.coin(2)?;
    let txid = spend.compute_txid();
    ensure!(client.get_tx(&txid)?.is_none());
    ensure!(client.get_fee_estimates()?.get(&6) == Some(&1.0));

    client.broadcast(&spend)?;
    ensure!(!client.get_tx_status(&txid)?.confirmed);
    ensure!(client.get_address_stats(&address)?.mempool_stats.spent_txo_sum == DEPOSIT.to_sat());
    let height = bitcoind.mine(1)?;
    let tip = client.get_tip_hash()?;
    ensure!(u64::from(client.get_height()?) == height);
    let history = client.scripthash_txs(&address.script_pubkey(), None)?;
    ensure!(history.len() == 2 && history[0].to_tx() == spend && history[0].fee() == FEE);
    let spent = client.get_output_status(&point.txid, point.vout.into())?;
    ensure!(spent.is_some_and(|it| it.txid == Some(txid)));
    ensure!(client.get_block_by_hash(&tip)?.is_some_and(|it| it.txdata.contains(&spend)));
    let proof = client.get_merkle_block(&txid)?.context("no merkle block")?;
    let mut matches = Vec::new();
    proof.extract_matches(&mut matches, &mut Vec::new())?;
    ensure!(matches == [txid] && proof.header == client.get_header_by_hash(&tip)?);

    let package = client.submit_package(&[bitcoind.coin(5)?.spend], Some(0.01), None)?;
    ensure!(package.package_msg == "success" && package.tx_results.len() == 1);
    Ok(())
}

fn check_electrum(bitcoind: &Bitcoind, port: &str) -> Result<()> {
    let client = RawClient::new(format!("127.0.0.1:{port}"), None)?;
    let Coin { address, spend, .. } = bitcoind.coin(3)?;
    let script = address.script_pubkey();
    client.server_features()?;
    ensure!(client.script_get_balance(&script)?.confirmed == DEPOSIT.to_sat());
    ensure!(client.script_list_unspent(&script)?.len() == 1);
    let before = client.block_headers_subscribe()?.height;
    ensure!(client.block_headers(0, 2_016)?.headers.len() == before + 1);
    let status = client.script_subscribe(&script)?.context("no status")?;

    let txid = client.transaction_broadcast(&spend)?;
    ensure!(notification(&client, || client.script_pop(&script))? != status);
    bitcoind.mine(1)?;
    let tip = notification(&client, || client.block_headers_pop())?;
    ensure!(tip.height == before + 1);
    ensure!(client.batch_transaction_get([&txid])? == [spend]);
    ensure!(client.script_get_history(&script)?.last().is_some_and(|it| it.tx_hash == txid));
    let proof = client.transaction_get_merkle(&txid, tip.height)?;
    ensure!(electrum_client::utils::validate_merkle_proof(&txid, &tip.header.merkle_root, &proof));
    Ok(())
}

/// The client reads its socket only during a call.
fn notification<T>(
    client: &impl ElectrumApi,
    pop: impl Fn() -> Result<Option<T>, electrum_client::Error>,
) -> Result<T> {
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(60) {
        client.ping()?;
        if let Some(news) = pop()? {
            return Ok(news);
        }
    }
    bail!("no notification came")
}
