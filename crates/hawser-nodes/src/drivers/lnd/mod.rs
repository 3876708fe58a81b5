//! LND, on its own or within litd, over its REST gateway.

mod channels;
pub(super) mod payments;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use hawser_core::http::Method;
use hawser_core::{ErrorCode, ToolError};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use self::payments::Report;
use super::rest::{Count, Credential, Intent, Rest, has_a_line, hex_argument, txid_of};
use crate::launcher::Deployment;
use crate::node::{
    Balance, Capability, Channel, ChannelTerms, CheckedInvoice, InvoiceTerms, Node, NodeInfo,
    Payment, PaymentTarget,
};
use crate::spec::{File, Implementation, NodeSpec, Protocol};

/// The driver of an LND, or of the one within a litd.
pub struct Lnd {
    rest: Rest,
    implementation: Implementation,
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
struct Edge {
    node1_policy: Option<IgnoredAny>,
    node2_policy: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct Invoice {
    pub(super) payment_request: String,
}

impl Lnd {
    /// The driver of `node`. Making one sends nothing.
    pub fn new(deployment: &Deployment, node: &NodeSpec) -> Result<Self, ToolError> {
        let certificate = node.file(&deployment.folder, File::TlsCert)?;
        let macaroon = Credential::Macaroon(node.file(&deployment.folder, File::AdminMacaroon)?);
        let rest = Rest::new(&node.name, node.port(Protocol::Rest)?, Some(certificate), macaroon);
        Ok(Self { rest, implementation: node.implementation })
    }

    /// What became of a payment that was `sent`. If its answer was lost, the node is asked.
    pub(super) async fn conclude(
        &self,
        invoice: &CheckedInvoice,
        sent: Result<Report, ToolError>,
    ) -> Result<Payment, ToolError> {
        let payment = match sent {
            Err(lost) if lost.code == ErrorCode::OutcomeUnknown => {
                self.payment(&invoice.payment_hash).await.ok().flatten().ok_or(lost)?
            }
            sent => sent?.into_payment(),
        };
        if payment.failure().is_some() {
            // Or it would shun that route for an hour, even once the cause has been removed.
            self.rest
                .post::<IgnoredAny>(Intent::Write, "/v2/router/mc/reset", &json!({}))
                .await
                .ok();
        }
        Ok(Payment { destination: Some(invoice.destination.clone()), ..payment })
    }
}

#[async_trait]
impl Node for Lnd {
    fn name(&self) -> &str {
        &self.rest.node
    }

    fn implementation(&self) -> Implementation {
        self.implementation
    }

    fn supports(&self, _: Capability) -> bool {
        false
    }

    async fn check_ready(&self) -> Result<(), ToolError> {
        match self.rest.get::<WalletState>("/v1/state").await?.state.as_str() {
            "SERVER_ACTIVE" => Ok(()),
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

    async fn is_connected(&self, peer: &str) -> Result<bool, ToolError> {
        Ok(self.rest.get::<Peers>("/v1/peers").await?.peers.iter().any(|it| it.pub_key == peer))
    }

    async fn connect(&self, peer: &str, address: &str) -> Result<(), ToolError> {
        let body = json!({"addr": {"pubkey": peer, "host": address}, "timeout": "10"});
        self.rest.post::<IgnoredAny>(Intent::Write, "/v1/peers", &body).await.map(drop)
    }

    async fn channels(&self) -> Result<Vec<Channel>, ToolError> {
        channels::list(&self.rest).await
    }

    async fn open_channel(&self, terms: &ChannelTerms) -> Result<String, ToolError> {
        let body = json!({
            "node_pubkey": STANDARD.encode(hex_argument("A public key", &terms.peer, 33)?),
            "local_funding_amount": terms.capacity.to_string(),
            "push_sat": terms.push.to_string(),
            "private": terms.is_private,
            "sat_per_vbyte": terms.feerate.to_string(),
        });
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

    async fn can_route_over(&self, short_id: u64) -> Result<bool, ToolError> {
        match self.rest.get::<Edge>(&format!("/v1/graph/edge/{short_id}")).await {
            Ok(edge) => Ok(edge.node1_policy.is_some() && edge.node2_policy.is_some()),
            Err(unknown) if unknown.code == ErrorCode::InvalidState => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn create_invoice(&self, terms: &InvoiceTerms) -> Result<String, ToolError> {
        if terms.hold.is_some() {
            return Err(self.lacks(Capability::HoldInvoices));
        }
        let body = json!({
            "value": terms.sats.unwrap_or(0).to_string(),
            "memo": terms.memo,
            "expiry": terms.invoice_expiry().to_string(),
            // Adds hints for its private channels.
            "private": true,
        });
        Ok(self.rest.post::<Invoice>(Intent::Write, "/v1/invoices", &body).await?.payment_request)
    }

    async fn pay(&self, target: &PaymentTarget, via: &[String]) -> Result<Payment, ToolError> {
        let PaymentTarget::Invoice(invoice) = target else {
            return Err(self.lacks(target.capability().unwrap_or(Capability::Keysend)));
        };
        if !via.is_empty() {
            return Err(self.lacks(Capability::ChooseRoute));
        }
        let request =
            self.rest.request(Method::POST, "/v2/router/send")?.json(&payments::order(invoice));
        self.conclude(invoice, self.rest.stream(Intent::Write, request).await).await
    }

    async fn payment(&self, payment_hash: &str) -> Result<Option<Payment>, ToolError> {
        let hash = URL_SAFE.encode(hex_argument("A payment hash", payment_hash, 32)?);
        let track = self.rest.request(Method::GET, &format!("/v2/router/track/{hash}"))?;
        match self.rest.stream::<Report>(Intent::Read, track.until(has_a_line)).await {
            Ok(report) => Ok(Some(report.into_payment())),
            Err(error) if error.details.get("daemonCode") == Some(&json!(5)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
