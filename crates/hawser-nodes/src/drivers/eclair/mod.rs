//! Eclair 0.9 to 0.13, over its API of forms. It tells of many refusals in a successful answer.

mod channels;
mod forwarding;
mod invoices;
mod payments;

use async_trait::async_trait;
use hawser_core::http::{Method, Url};
use hawser_core::{ErrorCode, ToolError};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::rest::{Credential, Intent, Rest};
use super::{Bitcoind, short_id};
use crate::chain::Chain;
use crate::command;
use crate::launcher::Deployment;
use crate::node::{
    Balance, Capability, Channel, ChannelTerms, Forward, Invoice, InvoicePage, InvoiceQuery,
    InvoiceTerms, Node, NodeInfo, Payment, PaymentOptions, PaymentTarget, PolicyChange,
};
use crate::spec::daemon::ECLAIR_PASSWORD;
use crate::spec::{Implementation, LauncherKind, NodeSpec, Protocol};

type Form<'a> = [(&'a str, String)];

pub(super) struct Eclair {
    rest: Rest,
    /// Eclair does not say whether it has caught up, so its height is held against this.
    backend: Bitcoind,
    spec: NodeSpec,
    launcher: LauncherKind,
}

#[derive(Clone, Copy, Deserialize)]
struct Timestamp {
    unix: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Info {
    node_id: String,
    alias: String,
    block_height: u32,
}

#[derive(Deserialize)]
struct Wallet {
    confirmed: u64,
    unconfirmed: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Peer {
    node_id: String,
    state: String,
}

/// A channel's announcement, or an update of one of its ends.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Gossip {
    short_channel_id: String,
}

impl Eclair {
    pub(super) fn new(deployment: &Deployment, node: &NodeSpec) -> Result<Self, ToolError> {
        let backend = Bitcoind::new(deployment.spec.backend_of(node)?)?;
        let credential = Credential::Basic("", ECLAIR_PASSWORD.to_owned());
        Ok(Self {
            rest: Rest::new(&node.name, node.port(Protocol::Rest)?, None, credential),
            backend,
            spec: node.clone(),
            launcher: deployment.spec.launcher,
        })
    }

    /// Reads a list of past events, whole. Unless it is given a period, Eclair lists the last day
    /// and leaves out the current second.
    async fn history<T: DeserializeOwned>(&self, method: &str) -> Result<T, ToolError> {
        const END_OF_YEAR_9999: u64 = 253_402_300_799;
        let period = [("from", "0".to_owned()), ("to", END_OF_YEAR_9999.to_string())];
        self.call(Intent::Read, method, &period).await
    }

    async fn call<T: DeserializeOwned>(
        &self,
        intent: Intent,
        method: &str,
        form: &Form<'_>,
    ) -> Result<T, ToolError> {
        // A form is encoded as a query is.
        let encoded = Url::parse_with_params("form:", form)
            .map_err(|cause| ToolError::internal(format!("The form is malformed: {cause}.")))?;
        let request = (self.rest.request(Method::POST, &format!("/{method}"))?)
            .header("content-type", "application/x-www-form-urlencoded")?
            .body(encoded.query().unwrap_or_default().to_owned());
        self.rest.send(intent, request).await.map_err(|error| unless_timed_out(intent, error))
    }

    /// The number that its command gives a setting, if any.
    fn setting(&self, name: &str) -> Result<Option<u64>, ToolError> {
        let flags = command::flags(self.launcher, &self.spec)?;
        let flag = flags.iter().rfind(|flag| flag.name == name);
        Ok(flag.and_then(|flag| flag.value.as_ref()?.parse().ok()))
    }

    /// For a write that was refused in the `words` of a successful answer.
    fn refusal(&self, words: &str) -> ToolError {
        let message = format!("{} answered: {:.600}.", self.rest.node, words.trim_end_matches('.'));
        unless_timed_out(Intent::Write, ToolError::invalid_state(message))
    }
}

/// When its API gives up waiting, the node carries on with the work.
fn unless_timed_out(intent: Intent, error: ToolError) -> ToolError {
    let says = |words: &&str| error.message.contains(*words);
    match error.code {
        ErrorCode::InvalidState if ["Ask timed out", "request timed out"].iter().any(says) => {
            intent.cut_off(error)
        }
        _ => error,
    }
}

#[async_trait]
impl Node for Eclair {
    fn name(&self) -> &str {
        &self.rest.node
    }

    fn implementation(&self) -> Implementation {
        Implementation::Eclair
    }

    fn supports(&self, capability: Capability) -> bool {
        matches!(
            capability,
            Capability::Keysend
                | Capability::InvoiceList
                | Capability::DescriptionHash
                | Capability::ChoosePreimage
                | Capability::FeePolicy
                | Capability::ForwardList
                | Capability::OnChainSend
        )
    }

    async fn info(&self) -> Result<NodeInfo, ToolError> {
        let tip = self.backend.tip().await;
        let Info { node_id, alias, block_height } = self.call(Intent::Read, "getinfo", &[]).await?;
        let is_synced = tip.is_ok_and(|tip| block_height >= tip.height);
        Ok(NodeInfo { pubkey: node_id, alias, is_synced, height: block_height })
    }

    async fn balance(&self) -> Result<Balance, ToolError> {
        let Wallet { confirmed, unconfirmed } =
            self.call(Intent::Read, "onchainbalance", &[]).await?;
        Ok(Balance { confirmed, unconfirmed })
    }

    async fn new_address(&self) -> Result<String, ToolError> {
        self.call(Intent::Read, "getnewaddress", &[]).await
    }

    async fn send_coins(
        &self,
        address: &str,
        sats: u64,
        feerate: u64,
    ) -> Result<String, ToolError> {
        let form = [
            ("address", address.to_owned()),
            ("amountSatoshis", sats.to_string()),
            ("feeRatePerByte", feerate.to_string()),
            // For the versions that take no feerate. The others pass over it.
            ("confirmationTarget", "1".to_owned()),
        ];
        self.call(Intent::Write, "sendonchain", &form).await
    }

    async fn is_connected(&self, peer: &str) -> Result<bool, ToolError> {
        let peers: Vec<Peer> = self.call(Intent::Read, "peers", &[]).await?;
        Ok(peers.iter().any(|it| it.node_id == peer && it.state == "CONNECTED"))
    }

    async fn connect(&self, peer: &str, address: &str) -> Result<(), ToolError> {
        let form = [("uri", format!("{peer}@{address}"))];
        match self.call::<String>(Intent::Write, "connect", &form).await?.as_str() {
            "connected" | "already connected" => Ok(()),
            words => Err(self.refusal(words)),
        }
    }

    async fn channels(&self) -> Result<Vec<Channel>, ToolError> {
        channels::list(self).await
    }

    /// Eclair asks only its channels' peers, and catches up when it gets its first.
    async fn asks_for_gossip(&self) -> Result<bool, ToolError> {
        Ok(self.channels().await?.iter().any(|channel| channel.is_active))
    }

    async fn check_accept(&self, capacity: u64) -> Result<(), ToolError> {
        channels::check_accept(self, capacity)
    }

    async fn open_channel(&self, terms: &ChannelTerms) -> Result<String, ToolError> {
        channels::open(self, terms).await
    }

    async fn close_channel(&self, channel: &Channel, force: bool) -> Result<(), ToolError> {
        channels::close(self, channel, force).await
    }

    async fn set_policy(
        &self,
        channels: &[Channel],
        change: PolicyChange,
    ) -> Result<(), ToolError> {
        forwarding::set_policy(self, channels, change).await
    }

    async fn forwards(&self) -> Result<Vec<Forward>, ToolError> {
        forwarding::list(self).await
    }

    async fn can_route_over(&self, short_id: u64) -> Result<bool, ToolError> {
        let updates: Vec<Gossip> = self.call(Intent::Read, "allupdates", &[]).await?;
        let wanted = short_id::text(short_id);
        if updates.iter().filter(|update| update.short_channel_id == wanted).count() >= 2 {
            return Ok(true);
        }
        // If its peer's announcement of a channel overtakes its own, the updates drop out of that
        // list, although it routes over the channel.
        let is_own = |channel: &Channel| channel.is_active && channel.short_id == Some(short_id);
        if !self.channels().await?.iter().any(is_own) {
            return Ok(false);
        }
        let announced: Vec<Gossip> = self.call(Intent::Read, "allchannels", &[]).await?;
        Ok(announced.iter().any(|channel| channel.short_channel_id == wanted))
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

    async fn pay(
        &self,
        target: &PaymentTarget,
        options: &PaymentOptions,
    ) -> Result<Payment, ToolError> {
        options.capabilities(target).try_for_each(|needed| self.require(needed))?;
        match target {
            PaymentTarget::Invoice(invoice) => payments::pay(self, invoice, options).await,
            PaymentTarget::Keysend(keysend) => payments::keysend(self, keysend, options).await,
            PaymentTarget::Offer { .. } => Err(self.lacks(Capability::Offers)),
        }
    }

    async fn payment(&self, payment_hash: &str) -> Result<Option<Payment>, ToolError> {
        payments::latest(self, payment_hash).await
    }
}
