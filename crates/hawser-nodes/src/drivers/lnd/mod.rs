//! LND, on its own or within litd, over its REST gateway.

mod assets;
mod channels;
mod forwards;
mod graph;
mod holds;
mod invoices;
mod limits;
pub(super) mod payments;
mod peers;
pub(super) mod reports;
mod routes;

use std::path::PathBuf;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::http::Method;
use hawser_core::{ErrorCode, ToolError};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::delivery::Delivery;
use super::fields::{Count, hex_argument, txid_of};
use super::rest::{Credential, Intent, Rest, has_a_line};
use crate::launcher::Deployment;
use crate::node::{
    Balance, Capability, Channel, ChannelTerms, Forward, GraphChannel, Invoice, InvoicePage,
    InvoiceQuery, InvoiceState, InvoiceTerms, Keysend, LockedCoins, Node, NodeInfo, Payment,
    PaymentFailure, PaymentOptions, PaymentTarget, PolicyChange, Route, SettledInvoice,
};
use crate::spec::{File, Implementation, LauncherKind, NodeSpec, Protocol, is_older};

/// gRPC's code for something that does not exist.
const NOT_FOUND: i64 = 5;

/// The driver of an LND, or of the one within a litd.
pub struct Lnd {
    rest: Rest,
    spec: NodeSpec,
    launcher: LauncherKind,
    /// The node's own folder.
    folder: PathBuf,
}

#[derive(Deserialize)]
struct Info {
    identity_pubkey: String,
    alias: String,
    synced_to_chain: bool,
    block_height: u32,
}

#[derive(Deserialize)]
struct WalletState {
    state: String,
}

#[derive(Deserialize)]
struct Wallet {
    confirmed_balance: Count,
    unconfirmed_balance: Count,
}

#[derive(Deserialize)]
struct Address {
    address: String,
}

#[derive(Deserialize)]
struct Sent {
    txid: String,
}

#[derive(Deserialize)]
struct Peers {
    peers: Vec<Peer>,
}

#[derive(Deserialize)]
struct Peer {
    pub_key: String,
}

#[derive(Deserialize)]
struct Funding {
    funding_txid_bytes: String,
    output_index: u32,
}

#[derive(Deserialize)]
pub(super) struct NewInvoice {
    pub(super) payment_request: String,
}

impl Lnd {
    /// The driver of `node`. Making one sends nothing.
    pub fn new(deployment: &Deployment, node: &NodeSpec) -> Result<Self, ToolError> {
        let certificate = node.file(&deployment.folder, File::TlsCert)?;
        let macaroon = Credential::Macaroon(node.file(&deployment.folder, File::AdminMacaroon)?);
        let rest = Rest::new(&node.name, node.port(Protocol::Rest)?, Some(certificate), macaroon);
        Ok(Self {
            rest,
            spec: node.clone(),
            launcher: deployment.spec.launcher,
            folder: node.folder(&deployment.folder),
        })
    }
}

/// A public key in hex, as the gateway takes it in a body.
fn key_in_base64(key: &str) -> Result<String, ToolError> {
    Ok(STANDARD.encode(hex_argument("A public key", key, 33)?))
}

#[async_trait]
impl Node for Lnd {
    fn name(&self) -> &str {
        &self.rest.node
    }

    fn implementation(&self) -> Implementation {
        self.spec.implementation
    }

    fn supports(&self, capability: Capability) -> bool {
        // It accepts a zero-conf channel only through an app that answers its channel acceptor.
        !matches!(
            capability,
            Capability::Offers
                | Capability::AcceptZeroConf
                | Capability::PaymentFaults
                | Capability::Breach
        )
    }

    async fn check_ready(&self) -> Result<(), ToolError> {
        match self.rest.get::<WalletState>("/v1/state").await?.state.as_str() {
            "SERVER_ACTIVE" => Ok(()),
            // Before 0.14 it has no later state.
            "RPC_ACTIVE" if is_older(self.spec.version(), "0.14") => Ok(()),
            state => Err(ToolError::invalid_state(format!("Its state is {state}."))),
        }
    }

    async fn info(&self) -> Result<NodeInfo, ToolError> {
        let Info { identity_pubkey, alias, synced_to_chain, block_height } =
            self.rest.get("/v1/getinfo").await?;
        Ok(NodeInfo {
            pubkey: identity_pubkey,
            alias,
            is_synced: synced_to_chain,
            height: block_height,
        })
    }

    async fn balance(&self) -> Result<Balance, ToolError> {
        let wallet: Wallet = self.rest.get("/v1/balance/blockchain").await?;
        Ok(Balance {
            confirmed: wallet.confirmed_balance.0,
            unconfirmed: wallet.unconfirmed_balance.0,
        })
    }

    async fn new_address(&self) -> Result<String, ToolError> {
        Ok(self.rest.get::<Address>("/v1/newaddress").await?.address)
    }

    async fn send_coins(
        &self,
        address: &str,
        sats: u64,
        feerate: u64,
    ) -> Result<String, ToolError> {
        let body = json!({
            "addr": address,
            "amount": sats.to_string(),
            "sat_per_vbyte": feerate.to_string(),
            "spend_unconfirmed": true,
        });
        Ok(self.rest.post::<Sent>(Intent::Write, "/v1/transactions", &body).await?.txid)
    }

    async fn is_connected(&self, peer: &str) -> Result<bool, ToolError> {
        Ok(self.rest.get::<Peers>("/v1/peers").await?.peers.iter().any(|it| it.pub_key == peer))
    }

    async fn connect(&self, peer: &str, address: &str) -> Result<(), ToolError> {
        let body = json!({"addr": {"pubkey": peer, "host": address}, "timeout": "10"});
        self.rest.post::<IgnoredAny>(Intent::Write, "/v1/peers", &body).await.map(drop)
    }

    async fn disconnect(&self, peer: &str) -> Result<(), ToolError> {
        peers::disconnect(self, peer).await
    }

    async fn channels(&self) -> Result<Vec<Channel>, ToolError> {
        channels::list(&self.rest).await
    }

    async fn check_open(&self, terms: &ChannelTerms) -> Result<(), ToolError> {
        limits::check_open(self, terms).await
    }

    async fn check_accept(&self, capacity: u64) -> Result<(), ToolError> {
        limits::check_accept(self, capacity).await
    }

    async fn open_channel(&self, terms: &ChannelTerms) -> Result<String, ToolError> {
        let mut body = json!({
            "node_pubkey": key_in_base64(&terms.peer)?,
            "local_funding_amount": terms.capacity.to_string(),
            "push_sat": terms.push.to_string(),
            "private": terms.is_private,
            "sat_per_vbyte": terms.feerate.to_string(),
        });
        if terms.is_zero_conf {
            body["zero_conf"] = true.into();
            body["commitment_type"] = "ANCHORS".into();
        }
        let funding: Funding = self.rest.post(Intent::Write, "/v1/channels", &body).await?;
        let hash = self.rest.base64_to_hex(Intent::Write, &funding.funding_txid_bytes)?;
        Ok(format!("{}:{}", txid_of(&hash), funding.output_index))
    }

    async fn close_channel(&self, channel: &Channel, force: bool) -> Result<(), ToolError> {
        let path = format!("/v1/channels/{}?force={force}", channel.point.replace(':', "/"));
        // The stream would go on until the close is confirmed.
        let request = self.rest.request(Method::DELETE, &path)?.until(has_a_line);
        self.rest.stream::<IgnoredAny>(Intent::Write, request).await.map(drop)
    }

    async fn locked_coins(&self, point: &str) -> Result<LockedCoins, ToolError> {
        channels::locked_coins(&self.rest, point).await
    }

    async fn set_policy(
        &self,
        channels: &[Channel],
        change: PolicyChange,
    ) -> Result<(), ToolError> {
        graph::set_policy(&self.rest, channels, change).await
    }

    async fn forwards(&self) -> Result<Vec<Forward>, ToolError> {
        forwards::list(&self.rest).await
    }

    async fn graph(&self) -> Result<Vec<GraphChannel>, ToolError> {
        graph::list(&self.rest).await
    }

    async fn can_route_over(&self, short_id: u64) -> Result<bool, ToolError> {
        match graph::channel(&self.rest, short_id).await {
            Ok(channel) => Ok(channel.policies.len() == 2),
            Err(unknown) if unknown.code == ErrorCode::InvalidState => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn create_invoice(&self, terms: &InvoiceTerms) -> Result<String, ToolError> {
        invoices::create(self, terms).await
    }

    async fn invoice(&self, payment_hash: &str) -> Result<Option<Invoice>, ToolError> {
        Ok(invoices::find(self, payment_hash).await?.map(Invoice::from))
    }

    async fn invoices(&self, query: InvoiceQuery) -> Result<InvoicePage, ToolError> {
        invoices::list(self, query).await
    }

    async fn hold_state(&self, payment_hash: &str) -> Result<Option<InvoiceState>, ToolError> {
        Ok(holds::find(self, payment_hash).await?.map(|invoice| invoice.state))
    }

    async fn settle_invoice(
        &self,
        payment_hash: &str,
        preimage: Option<&str>,
    ) -> Result<SettledInvoice, ToolError> {
        holds::settle(self, payment_hash, preimage).await
    }

    async fn cancel_invoice(&self, payment_hash: &str) -> Result<(), ToolError> {
        invoices::cancel(self, payment_hash).await
    }

    async fn pay(
        &self,
        target: &PaymentTarget,
        options: &PaymentOptions,
    ) -> Result<Payment, ToolError> {
        match (target, &options.via[..]) {
            (PaymentTarget::Offer { .. }, _) => Err(self.lacks(Capability::Offers)),
            (PaymentTarget::Invoice(invoice), []) => {
                payments::pay_invoice(self, invoice, options).await
            }
            (PaymentTarget::Keysend(keysend), []) => {
                payments::keysend(self, keysend, options).await
            }
            (PaymentTarget::Invoice(invoice), _) => {
                routes::pay_via(self, &Delivery::of_invoice(invoice)?, options).await
            }
            (PaymentTarget::Keysend(keysend), _) => {
                routes::pay_via(self, &Delivery::of_keysend(keysend)?, options).await
            }
        }
    }

    async fn find_route(
        &self,
        keysend: &Keysend,
        via: &[String],
    ) -> Result<Result<Route, PaymentFailure>, ToolError> {
        routes::find(self, keysend, via).await
    }

    async fn payment(&self, payment_hash: &str) -> Result<Option<Payment>, ToolError> {
        reports::latest(&self.rest, payment_hash).await
    }

    async fn payments(&self) -> Result<Vec<Payment>, ToolError> {
        reports::list(&self.rest).await
    }
}
