//! A lab network as paper uses it. Escrows are read and transactions sent through its Esplora
//! port. Its own tools supply what a public chain has by itself: coins, blocks and time.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use bitcoin::consensus::encode::{deserialize_hex, serialize_hex};
use bitcoin::{Address, Amount, Transaction, Txid};
use hawser_core::http::{Http, Method, Request, StatusCode, Url};
use hawser_core::{Call, CallError, Catalogue, ErrorCode, ToolError, suggest};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::Result;
use crate::model::single;

/// The tools of the `lab` service, under their bare names.
#[derive(Clone)]
pub(crate) struct LabTools(pub(crate) Arc<Catalogue>);

impl fmt::Debug for LabTools {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("LabTools")
    }
}

#[derive(Deserialize)]
struct Networks {
    networks: Vec<Network>,
    omitted: Option<String>,
}

#[derive(Deserialize)]
struct Network {
    id: u32,
    name: String,
    nodes: Nodes,
}

#[derive(Deserialize)]
struct Nodes {
    bitcoin: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    name: String,
    status: String,
    ports: Ports,
}

#[derive(Deserialize)]
struct Ports {
    esplora: Option<u16>,
}

#[derive(Deserialize)]
struct OpenedPorts {
    node: Node,
}

#[derive(Deserialize)]
struct Moved {
    time: i64,
}

#[derive(Deserialize)]
struct Reference {
    txid: Txid,
}

#[derive(Deserialize)]
struct HistoryEntry {
    txid: Txid,
    status: Confirmation,
}

#[derive(Deserialize)]
struct Confirmation {
    block_height: Option<u64>,
}

/// The newest block.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct Tip {
    pub(super) height: u64,
    /// In Unix seconds.
    pub(super) timestamp: i64,
}

/// A transaction that pays or spends an address.
pub(super) struct Seen {
    pub(super) transaction: Transaction,
    /// `None` while it is in the mempool.
    pub(super) height: Option<u64>,
}

impl LabTools {
    async fn call<T: DeserializeOwned>(&self, tool: &str, arguments: Value) -> Result<T> {
        let output = match self.0.call(tool, arguments, Call::default()).await {
            Ok(output) => output.structured().unwrap_or_default(),
            Err(CallError::Failed(error)) => return Err(error),
            Err(unknown) => return Err(ToolError::internal(unknown.to_string())),
        };
        serde_json::from_value(output.into()).map_err(unreadable)
    }

    /// The one network that has `name` as its name, or else as its id.
    async fn find(&self, name: &str) -> Result<Network> {
        let mut all = Vec::new();
        loop {
            let page: Networks = self.call("list_networks", json!({"offset": all.len()})).await?;
            let is_last = page.omitted.is_none() || page.networks.is_empty();
            all.extend(page.networks);
            if is_last {
                break;
            }
        }
        let has_name = all.iter().any(|network| network.name == name);
        let unknown = suggest::unknown("lab network", name, all.iter().map(|it| it.name.as_str()));
        all.retain(|it| if has_name { it.name == name } else { it.id.to_string() == name });
        single(all).ok_or_else(|| {
            let problem =
                if has_name { format!("Several lab networks are named {name}.") } else { unknown };
            ToolError::invalid_state(format!("[hashlock.paper] lab cannot be used. {problem}"))
                .hint("Set `lab` in config.toml to a network's id, or create that network.")
        })
    }
}

/// One running network.
pub(in crate::paper) struct LabChain {
    tools: LabTools,
    http: Http,
    id: u32,
    /// The bitcoin node that pays, mines and serves Esplora.
    node: String,
    pub(in crate::paper) esplora: Url,
}

impl LabChain {
    /// Finds the network, and opens the ports of its first running bitcoin node if they are shut.
    pub(in crate::paper) async fn connect(
        tools: &LabTools,
        http: &Http,
        name: &str,
    ) -> Result<Self> {
        let Network { id, nodes, .. } = tools.find(name).await?;
        let Some(mut node) = nodes.bitcoin.into_iter().find(|node| node.status == "Started") else {
            let message = format!("The lab network {name}, on which paper runs, is not started.");
            let hint = format!("Call the lab's start_network with networkId {id}.");
            return Err(ToolError::invalid_state(message).hint(hint));
        };
        if node.ports.esplora.is_none() {
            let arguments = json!({"networkId": id, "nodeName": node.name});
            node = tools.call::<OpenedPorts>("open_ports", arguments).await?.node;
        }
        let port = node.ports.esplora.ok_or_else(|| unreadable("there is no Esplora port"))?;
        let esplora = Url::parse(&format!("http://127.0.0.1:{port}")).map_err(unreadable)?;
        Ok(Self { tools: tools.clone(), http: http.clone(), id, node: node.name, esplora })
    }

    pub(super) async fn mine(&self, blocks: u32) -> Result<()> {
        let arguments = json!({"networkId": self.id, "nodeName": self.node, "blocks": blocks});
        self.tools.call::<IgnoredAny>("mine_blocks", arguments).await.map(drop)
    }

    /// Moves the network's clock, and gives its time in Unix seconds.
    pub(super) async fn advance(&self, seconds: i64) -> Result<i64> {
        let arguments = json!({"networkId": self.id, "seconds": seconds});
        Ok(self.tools.call::<Moved>("advance_time", arguments).await?.time)
    }

    /// Has the node's wallet pay `address`, and gives the transaction.
    pub(super) async fn pay(&self, address: &Address, amount: Amount) -> Result<Transaction> {
        let arguments = json!({
            "networkId": self.id,
            "fromNode": self.node,
            "toAddress": address,
            "amount": amount.display_in(bitcoin::Denomination::Bitcoin).to_string(),
        });
        self.transaction(self.tools.call::<Reference>("send_bitcoin", arguments).await?.txid).await
    }

    /// The body of an answer from Esplora. A transaction that it refuses is a validation error.
    async fn send(&self, method: Method, path: &str, body: String) -> Result<String> {
        let url = self.esplora.join(path).map_err(unreadable)?;
        let response = self.http.once(&Request::new(method, url).body(body)).await;
        let response = response.map_err(|failure| failure.of_read())?;
        let text = String::from_utf8_lossy(&response.body).into_owned();
        let code = match response.status {
            status if status.is_success() => return Ok(text),
            StatusCode::BAD_REQUEST => ErrorCode::ValidationError,
            _ => ErrorCode::UpstreamRpcError,
        };
        Err(ToolError::new(code, format!("The lab's chain answered {}: {text}", response.status)))
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let text = self.send(Method::GET, path, String::new()).await?;
        serde_json::from_str(&text).map_err(unreadable)
    }

    async fn transaction(&self, txid: Txid) -> Result<Transaction> {
        let text = self.send(Method::GET, &format!("tx/{txid}/hex"), String::new()).await?;
        deserialize_hex(&text).map_err(unreadable)
    }

    pub(super) async fn broadcast(&self, transaction: &Transaction) -> Result<Txid> {
        let txid = transaction.compute_txid();
        match self.send(Method::POST, "tx", serialize_hex(transaction)).await {
            // The chain refuses a transaction that it has already.
            Err(error) if self.transaction(txid).await.is_err() => Err(error),
            _ => Ok(txid),
        }
    }

    pub(super) async fn tip(&self) -> Result<Tip> {
        let newest: Vec<Tip> = self.get("blocks").await?;
        newest.first().copied().ok_or_else(|| unreadable("there is no block"))
    }

    /// The rate for the next block, in satoshis for a virtual byte.
    pub(super) async fn fee_rate(&self) -> Result<u64> {
        let rates: BTreeMap<String, f64> = self.get("fee-estimates").await?;
        Ok(rates.get("1").map_or(1, |rate| rate.ceil() as u64))
    }

    /// The newest transactions that pay or spend `address`, oldest first.
    pub(super) async fn history(&self, address: &str) -> Result<Vec<Seen>> {
        let entries: Vec<HistoryEntry> = self.get(&format!("address/{address}/txs")).await?;
        let mut seen = Vec::new();
        for entry in entries.iter().rev() {
            let transaction = self.transaction(entry.txid).await?;
            seen.push(Seen { transaction, height: entry.status.block_height });
        }
        Ok(seen)
    }
}

fn unreadable(cause: impl fmt::Display) -> ToolError {
    ToolError::internal(format!("The lab's answer cannot be read: {cause}."))
}
