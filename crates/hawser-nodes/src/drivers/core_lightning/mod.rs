//! Core Lightning, over its REST plugin with a rune.

mod channels;
mod forwards;
mod graph;
mod invoices;
mod offers;
mod onion;
mod payments;
mod reports;
mod routes;

use std::collections::HashMap;
use std::io::Write;

use async_trait::async_trait;
use hawser_core::{ErrorCode, ToolError, environment, random};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::delivery::Delivery;
use super::rest::{Credential, Intent, Rest, daemon_code};
use super::short_id;
use crate::launcher::{Deployment, Launcher};
use crate::node::{
    Balance, Capability, Channel, ChannelTerms, Forward, GraphChannel, Invoice, InvoicePage,
    InvoiceQuery, InvoiceTerms, Keysend, Node, NodeInfo, Payment, PaymentFailure, PaymentOptions,
    PaymentTarget, PolicyChange, Route,
};
use crate::spec::{File, Implementation, NodeSpec, Protocol, is_older};

/// The codes for a call that a plugin's death or the node's shutdown cut off.
const CUT_OFF: [i64; 2] = [-4, -5];
/// The feature bits for a static remote key, anchors and zero-conf.
const ZERO_CONF_CHANNEL_TYPE: [u16; 3] = [12, 22, 50];

/// The driver of a Core Lightning.
pub struct CoreLightning {
    rest: Rest,
    /// Whether its version has offers without an experimental flag.
    has_offers: bool,
}

#[derive(Deserialize)]
struct Info {
    id: String,
    alias: String,
    blockheight: u32,
    warning_bitcoind_sync: Option<IgnoredAny>,
    warning_lightningd_sync: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Funds {
    outputs: Vec<Output>,
}

#[derive(Deserialize)]
struct Output {
    amount_msat: u64,
    status: String,
    /// For a transaction that spends it and has not confirmed.
    reserved: bool,
}

#[derive(Deserialize)]
struct Address {
    p2tr: String,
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
    connected: bool,
}

#[derive(Deserialize)]
struct Funding {
    txid: String,
    outnum: u32,
}

#[derive(Deserialize)]
struct Directions {
    channels: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Settings {
    configs: HashMap<String, Setting>,
}

#[derive(Deserialize)]
struct Setting {
    value_int: u64,
}

impl CoreLightning {
    /// The driver of `node`. Making one sends nothing.
    pub fn new(deployment: &Deployment, node: &NodeSpec) -> Result<Self, ToolError> {
        let rune = Credential::Rune(node.file(&deployment.folder, File::Rune)?);
        let rest = Rest::new(&node.name, node.port(Protocol::Rest)?, None, rune);
        Ok(Self { rest, has_offers: !is_older(node.version(), "24.11") })
    }

    /// Gets the node a rune, if it has none.
    pub async fn set_up(
        deployment: &Deployment,
        node: &NodeSpec,
        launcher: &dyn Launcher,
    ) -> Result<(), ToolError> {
        let path = node.file(&deployment.folder, File::Rune)?;
        if path.metadata().is_ok_and(|file| file.len() > 0) {
            return Ok(());
        }
        let rune = launcher.issue_rune(deployment, node).await?;
        let file = environment::private_file().create(true).truncate(true).open(&path);
        file.and_then(|mut file| file.write_all(rune.as_bytes()))
            .map_err(|cause| ToolError::file(&path, cause))
    }

    /// The value that one of its numeric flags has now.
    async fn setting(&self, name: &str) -> Result<u64, ToolError> {
        let Settings { configs } = self.read("listconfigs", json!({"config": name})).await?;
        let missing = || self.rest.misread(Intent::Read, format!("it lacks {name}"));
        Ok(configs.get(name).ok_or_else(missing)?.value_int)
    }

    async fn read<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T, ToolError> {
        self.call(Intent::Read, method, params).await
    }

    async fn write<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<T, ToolError> {
        self.call(Intent::Write, method, params).await
    }

    async fn call<T: DeserializeOwned>(
        &self,
        intent: Intent,
        method: &str,
        params: Value,
    ) -> Result<T, ToolError> {
        self.rest.post(intent, &format!("/v1/{method}"), &params).await.map_err(|error| {
            // An error without a code is the plugin's own: it lost touch with the node.
            let is_cut_off = daemon_code(&error).is_none_or(|code| CUT_OFF.contains(&code));
            match error.code {
                ErrorCode::InvalidState if is_cut_off => intent.cut_off(error),
                _ => error,
            }
        })
    }
}

/// A feerate in satoshis per virtual byte, as its commands take one.
fn per_kb(feerate: u64) -> String {
    format!("{}perkb", feerate.saturating_mul(1000))
}

/// A label that no other invoice or payment has.
fn new_label() -> Result<String, ToolError> {
    Ok(format!("hawser-{}", random::hex::<8>()?))
}

#[async_trait]
impl Node for CoreLightning {
    fn name(&self) -> &str {
        &self.rest.node
    }

    fn implementation(&self) -> Implementation {
        Implementation::CoreLightning
    }

    fn supports(&self, capability: Capability) -> bool {
        match capability {
            Capability::Offers => self.has_offers,
            // Holding takes a plugin, and it dials again any peer with which it has a channel.
            Capability::HoldInvoices | Capability::StayDisconnected | Capability::Breach => false,
            // It can only delete an invoice, hashes only a description that it is given, and has
            // no place for records in `pay`.
            Capability::CancelInvoices
            | Capability::DescriptionHash
            | Capability::InvoiceRecords
            | Capability::PaymentFaults => false,
            // Accepting one takes a plugin.
            Capability::AcceptZeroConf => false,
            Capability::Keysend
            | Capability::InvoiceList
            | Capability::ChoosePreimage
            | Capability::FeeLimit
            | Capability::ChooseRoute
            | Capability::QueryRoute
            | Capability::FeePolicy
            | Capability::Graph
            | Capability::ForwardList
            | Capability::OnChainSend
            | Capability::OpenZeroConf
            | Capability::PaymentList => true,
        }
    }

    async fn info(&self) -> Result<NodeInfo, ToolError> {
        let info: Info = self.read("getinfo", json!({})).await?;
        Ok(NodeInfo {
            pubkey: info.id,
            alias: info.alias,
            is_synced: info.warning_bitcoind_sync.or(info.warning_lightningd_sync).is_none(),
            height: info.blockheight,
        })
    }

    async fn balance(&self) -> Result<Balance, ToolError> {
        let Funds { outputs } = self.read("listfunds", json!({})).await?;
        let total = |statuses: &[&str]| {
            let free = outputs.iter().filter(|it| !it.reserved && statuses.contains(&&*it.status));
            free.fold(0, |sum: u64, output| sum.saturating_add(output.amount_msat / 1000))
        };
        Ok(Balance {
            confirmed: total(&["confirmed"]),
            unconfirmed: total(&["unconfirmed", "immature"]),
        })
    }

    async fn new_address(&self) -> Result<String, ToolError> {
        // Version 25.12 cannot spend from its other kind of address.
        Ok(self.read::<Address>("newaddr", json!({"addresstype": "p2tr"})).await?.p2tr)
    }

    async fn send_coins(
        &self,
        address: &str,
        sats: u64,
        feerate: u64,
    ) -> Result<String, ToolError> {
        let params = json!({"destination": address, "satoshi": sats, "feerate": per_kb(feerate), "minconf": 0});
        Ok(self.write::<Sent>("withdraw", params).await?.txid)
    }

    async fn is_connected(&self, peer: &str) -> Result<bool, ToolError> {
        let Peers { peers } = self.read("listpeers", json!({"id": peer})).await?;
        Ok(peers.iter().any(|peer| peer.connected))
    }

    async fn connect(&self, peer: &str, address: &str) -> Result<(), ToolError> {
        let params = json!({"id": format!("{peer}@{address}")});
        self.write::<IgnoredAny>("connect", params).await.map(drop)
    }

    async fn channels(&self) -> Result<Vec<Channel>, ToolError> {
        channels::list(self).await
    }

    async fn check_open(&self, terms: &ChannelTerms) -> Result<(), ToolError> {
        channels::check_size(self, terms.capacity).await
    }

    async fn check_accept(&self, capacity: u64) -> Result<(), ToolError> {
        channels::check_size(self, capacity).await
    }

    async fn open_channel(&self, terms: &ChannelTerms) -> Result<String, ToolError> {
        let mut params = json!({
            "id": terms.peer,
            "amount": terms.capacity,
            "push_msat": terms.push.saturating_mul(1000),
            "announce": !terms.is_private,
            "feerate": per_kb(terms.feerate),
        });
        if terms.is_zero_conf {
            params["mindepth"] = 0.into();
            params["channel_type"] = ZERO_CONF_CHANNEL_TYPE.into();
        }
        let Funding { txid, outnum } = self.write("fundchannel", params).await?;
        Ok(format!("{txid}:{outnum}"))
    }

    async fn close_channel(&self, channel: &Channel, force: bool) -> Result<(), ToolError> {
        if force {
            channels::close_by_force(self, channel).await
        } else {
            channels::close_by_agreement(self, channel).await
        }
    }

    async fn set_policy(
        &self,
        channels: &[Channel],
        change: PolicyChange,
    ) -> Result<(), ToolError> {
        graph::set_policy(self, channels, change).await
    }

    async fn forwards(&self) -> Result<Vec<Forward>, ToolError> {
        forwards::list(self).await
    }

    async fn graph(&self) -> Result<Vec<GraphChannel>, ToolError> {
        graph::list(self).await
    }

    async fn can_route_over(&self, short_id: u64) -> Result<bool, ToolError> {
        let params = json!({"short_channel_id": short_id::text(short_id)});
        Ok(self.read::<Directions>("listchannels", params).await?.channels.len() == 2)
    }

    async fn create_invoice(&self, terms: &InvoiceTerms) -> Result<String, ToolError> {
        terms.capabilities().try_for_each(|needed| self.require(needed))?;
        invoices::create(self, terms).await
    }

    async fn invoice(&self, payment_hash: &str) -> Result<Option<Invoice>, ToolError> {
        invoices::find(self, payment_hash).await
    }

    async fn invoices(&self, query: InvoiceQuery) -> Result<InvoicePage, ToolError> {
        invoices::list(self, query).await
    }

    async fn create_offer(&self, terms: &InvoiceTerms) -> Result<String, ToolError> {
        self.require(Capability::Offers)?;
        offers::create(self, terms).await
    }

    async fn pay(
        &self,
        target: &PaymentTarget,
        options: &PaymentOptions,
    ) -> Result<Payment, ToolError> {
        options.capabilities(target).try_for_each(|needed| self.require(needed))?;
        match (target, &options.via[..]) {
            (PaymentTarget::Invoice(invoice), []) => {
                payments::pay_invoice(self, invoice, options).await
            }
            (PaymentTarget::Keysend(keysend), []) => routes::keysend(self, keysend, options).await,
            (PaymentTarget::Offer { text, amount_msat }, []) => {
                offers::pay(self, text, *amount_msat, options).await
            }
            (PaymentTarget::Invoice(invoice), _) => {
                routes::pay_via(self, &Delivery::of_invoice(invoice)?, options).await
            }
            (PaymentTarget::Keysend(keysend), _) => {
                routes::pay_via(self, &Delivery::of_keysend(keysend)?, options).await
            }
            (PaymentTarget::Offer { .. }, _) => Err(ToolError::validation(
                "An offer cannot be paid along a chosen route: its payee chooses the last hops.",
            )),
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
        reports::latest(self, payment_hash).await
    }

    async fn payments(&self) -> Result<Vec<Payment>, ToolError> {
        reports::list(self).await
    }
}
