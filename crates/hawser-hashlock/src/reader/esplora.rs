//! Reads Bitcoin through an Esplora server.

use std::collections::BTreeMap;

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::constants::genesis_block;
use bitcoin::{Address, Amount, Network, OutPoint, ScriptBuf, Transaction, Txid};
use hawser_core::http::{Http, Method, Request, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Endpoint, Observed};
use crate::Result;
use crate::escrow::bitcoin::{BitcoinEscrow, Coin, SMALLEST_LEG, total};
use crate::escrow::find_secret;
use crate::model::swap::LockState;
use crate::model::text::redact;

const NETWORKS: [Network; 5] =
    [Network::Bitcoin, Network::Signet, Network::Regtest, Network::Testnet, Network::Testnet4];

/// An Esplora server that has shown the right genesis block.
pub(crate) struct Esplora {
    http: Http,
    endpoint: Endpoint,
}

#[derive(Deserialize)]
struct Status {
    block_height: Option<u64>,
}

#[derive(Deserialize)]
struct Unspent {
    txid: Txid,
    vout: u32,
    value: u64,
    status: Status,
}

#[derive(Deserialize)]
struct Listed {
    vin: Vec<Input>,
    vout: Vec<Output>,
    status: Status,
}

#[derive(Deserialize)]
struct Input {
    txid: Txid,
    vout: u32,
    prevout: Option<Output>,
    #[serde(default)]
    witness: Vec<String>,
}

#[derive(Deserialize)]
struct Output {
    scriptpubkey: ScriptBuf,
    value: u64,
}

fn coin(txid: Txid, vout: u32, value: u64) -> Coin {
    Coin { outpoint: OutPoint { txid, vout }, value: Amount::from_sat(value) }
}

impl Esplora {
    pub(crate) async fn connect(http: Http, endpoint: Endpoint, network: Network) -> Result<Self> {
        let reader = Self { http, endpoint };
        let hash = reader.get("block-height/0").await?.body;
        let has_genesis = |network: &Network| {
            genesis_block(network).block_hash().to_string().as_bytes() == hash.trim_ascii()
        };
        if has_genesis(&network) {
            return Ok(reader);
        }
        let found = NETWORKS.into_iter().find(has_genesis);
        let found = found.map_or("an unknown chain".to_owned(), |found| found.to_string());
        Err(reader.endpoint.wrong_network(format!("it serves {found}"), network))
    }

    /// Reads the escrow's address. It is funded if coins with `depth` confirmations make up the
    /// amount.
    pub(crate) async fn observe(&self, escrow: &BitcoinEscrow, depth: u64) -> Result<Observed> {
        let address = escrow.address();
        let unspent: Vec<Unspent> = self.json(&format!("address/{address}/utxo")).await?;
        let tip: u64 = self.json("blocks/tip/height").await?;
        let coins_with = |confirmations: u64| -> Vec<Coin> {
            let is_deep = |output: &&Unspent| {
                let blocks = |height| tip.saturating_add(1).saturating_sub(height);
                output.status.block_height.map_or(0, blocks) >= confirmations
            };
            unspent.iter().filter(is_deep).map(|it| coin(it.txid, it.vout, it.value)).collect()
        };
        let mut observed = Observed::new(LockState::Unfunded, Some(address.to_string()));
        observed.coins = coins_with(0);
        observed.lock = match total(&observed.coins) {
            _ if total(&coins_with(depth)) >= escrow.amount => LockState::Funded,
            held if held >= escrow.amount => LockState::Unconfirmed,
            _ => return self.observe_spends(escrow, observed).await,
        };
        Ok(observed)
    }

    /// Completes `observed` for an escrow whose unspent coins are under its amount.
    async fn observe_spends(
        &self,
        escrow: &BitcoinEscrow,
        mut observed: Observed,
    ) -> Result<Observed> {
        let script = escrow.address().script_pubkey();
        let mut is_spent = false;
        let mut being_spent = Vec::new();
        for transaction in self.history(&escrow.address()).await? {
            for Input { txid, vout, prevout, witness } in transaction.vin {
                let Some(spent) = prevout.filter(|spent| spent.scriptpubkey == script) else {
                    continue;
                };
                let mut items = witness.iter().filter_map(|item| hex::decode(item).ok());
                let secret = items.find_map(|item| find_secret(&item, &escrow.hashlock));
                observed.secret = observed.secret.or(secret);
                match transaction.status.block_height {
                    Some(_) => is_spent = true,
                    None => being_spent.push(coin(txid, vout, spent.value)),
                }
            }
        }
        // Anyone can pay the address a little after it was spent.
        let is_emptied = is_spent && total(&observed.coins) < SMALLEST_LEG;
        observed.lock = match () {
            () if !being_spent.is_empty() => LockState::Unconfirmed,
            () if is_emptied && observed.secret.is_some() => LockState::Claimed,
            () if is_emptied => LockState::Refunded,
            () if observed.coins.is_empty() => LockState::Unfunded,
            () => LockState::Short,
        };
        observed.coins.extend(being_spent);
        Ok(observed)
    }

    /// What the transactions that paid `escrow` also paid to `treasury`.
    pub(crate) async fn fee_paid(&self, escrow: &Address, treasury: &Address) -> Result<Amount> {
        let outputs = self.history(escrow).await?.into_iter().flat_map(|listed| listed.vout);
        let fees = outputs.filter(|output| treasury.matches_script_pubkey(&output.scriptpubkey));
        Ok(Amount::from_sat(fees.fold(0, |sum: u64, output| sum.saturating_add(output.value))))
    }

    /// The satoshis for a virtual byte that confirm within two blocks, if the server can tell.
    pub(crate) async fn fee_rate(&self) -> Result<Option<u64>> {
        let estimates: BTreeMap<String, f64> = self.json("fee-estimates").await?;
        Ok(estimates.get("2").or(estimates.get("1")).map(|rate| rate.ceil() as u64))
    }

    /// Sends a signed transaction. One that the chain has already is no failure.
    pub(crate) async fn broadcast(&self, transaction: &Transaction) -> Result<()> {
        let request = self.request(Method::POST, "tx").body(serialize_hex(transaction));
        let response = self.send(&request).await?;
        if response.status.is_success() || self.has(&transaction.compute_txid().to_string()).await?
        {
            return Ok(());
        }
        let cause = redact(&String::from_utf8_lossy(&response.body));
        Err(self.endpoint.failure(format!("it refused the transaction: {cause}")))
    }

    /// Whether the transaction is mined or waiting.
    async fn has(&self, txid: &str) -> Result<bool> {
        match self.send(&self.request(Method::GET, &format!("tx/{txid}/hex"))).await?.status {
            StatusCode::NOT_FOUND => Ok(false),
            status if status.is_success() => Ok(true),
            status => Err(self.endpoint.failure(format!("it answered {status}"))),
        }
    }

    /// The newest transactions that pay or spend from `address`.
    async fn history(&self, address: &Address) -> Result<Vec<Listed>> {
        self.json(&format!("address/{address}/txs")).await
    }

    async fn json<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        serde_json::from_slice(&self.get(path).await?.body)
            .map_err(|_| self.endpoint.failure(format!("its answer for /{path} cannot be read")))
    }

    async fn get(&self, path: &str) -> Result<Response> {
        let response = self.send(&self.request(Method::GET, path)).await?;
        if response.status.is_success() {
            return Ok(response);
        }
        Err(self.endpoint.failure(format!("it answered {} for /{path}", response.status)))
    }

    fn request(&self, method: Method, path: &str) -> Request {
        let mut url = self.endpoint.url.clone();
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        Request::new(method, url)
    }

    async fn send(&self, request: &Request) -> Result<Response> {
        self.http.read(request).await.map_err(|cause| self.endpoint.failure(cause))
    }
}
