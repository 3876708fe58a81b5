//! A Lightning node that runs inside Hawser, behind the interface that daemons have.

mod channels;
mod invoices;
mod payments;
mod peers;

use async_trait::async_trait;
use hawser_core::ToolError;
use hawser_nodes::node::{
    Balance, Capability, Channel, ChannelTerms, Forward, GraphChannel, Invoice, InvoicePage,
    InvoiceQuery, InvoiceState, InvoiceTerms, Keysend, LockedCoins, Node, NodeInfo, Payment,
    PaymentFailure, PaymentOptions, PaymentTarget, PolicyChange, Route, SettledInvoice,
    unknown_invoice,
};
use hawser_nodes::spec::Implementation;
use hawser_regtest::detail::{Recipients, SpendOptions, parse_address};
use hawser_regtest::{Error, Network};

use super::NetworkHandle;
use super::conversions::{balance_of, channel_of, info_of};

pub(super) struct BuiltInNode {
    network: NetworkHandle,
    name: String,
}

impl BuiltInNode {
    pub(super) fn new(network: NetworkHandle, name: &str) -> Self {
        Self { network, name: name.to_owned() }
    }

    /// Runs `work` on the engine, with this node's name.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Network, &str) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, ToolError> {
        let name = self.name.clone();
        self.network.engine(move |engine| work(engine, &name)).await
    }
}

/// The engine's word for the node with this key: its name, or the key itself for a stranger.
fn name_or_key(engine: &Network, key: &str) -> String {
    engine.name_of_key(key).unwrap_or(key).to_owned()
}

/// Whether `name` is one of the engine's own nodes, and not a daemon's name or a stranger's key.
fn is_built_in(engine: &Network, name: &str) -> bool {
    engine.is_running(name).is_ok()
}

#[async_trait]
impl Node for BuiltInNode {
    fn name(&self) -> &str {
        &self.name
    }

    fn implementation(&self) -> Implementation {
        Implementation::Ldk
    }

    fn supports(&self, _: Capability) -> bool {
        true
    }

    async fn info(&self) -> Result<NodeInfo, ToolError> {
        self.run(|engine, name| engine.node_info(name).map(info_of)).await
    }

    async fn balance(&self) -> Result<Balance, ToolError> {
        self.run(|engine, name| engine.balance(name).map(balance_of)).await
    }

    async fn new_address(&self) -> Result<String, ToolError> {
        self.run(Network::new_address).await
    }

    async fn send_coins(
        &self,
        address: &str,
        sats: u64,
        feerate: u64,
    ) -> Result<String, ToolError> {
        let address = address.to_owned();
        let options = SpendOptions { sats_per_vbyte: Some(feerate), ..SpendOptions::default() };
        self.run(move |engine, name| {
            let recipient = Recipients::one(parse_address(&address)?.script_pubkey(), sats);
            Ok(engine.spend(name, recipient, &options)?.to_string())
        })
        .await
    }

    async fn is_connected(&self, peer: &str) -> Result<bool, ToolError> {
        let peer = peer.to_owned();
        self.run(move |engine, name| engine.is_connected(name, &peer)).await
    }

    async fn connect(&self, peer: &str, address: &str) -> Result<(), ToolError> {
        peers::connect(self, peer, address).await
    }

    async fn disconnect(&self, peer: &str) -> Result<(), ToolError> {
        let peer = peer.to_owned();
        self.run(move |engine, name| engine.set_link(name, &name_or_key(engine, &peer), false))
            .await
    }

    async fn channels(&self) -> Result<Vec<Channel>, ToolError> {
        let channels = self.run(|engine, name| engine.channels(name)).await?;
        Ok(channels.into_iter().map(channel_of).collect())
    }

    async fn check_open(&self, terms: &ChannelTerms) -> Result<(), ToolError> {
        channels::check_open(self, terms).await
    }

    async fn can_afford(&self, terms: &ChannelTerms) -> Result<bool, ToolError> {
        let capacity = terms.capacity;
        self.run(move |engine, name| engine.can_afford(name, capacity)).await
    }

    async fn open_channel(&self, terms: &ChannelTerms) -> Result<String, ToolError> {
        channels::open(self, terms).await
    }

    async fn close_channel(&self, channel: &Channel, force: bool) -> Result<(), ToolError> {
        let point = channel.point.clone();
        let close = if force { Network::force_close_channel } else { Network::close_channel };
        self.run(move |engine, name| close(engine, name, &point)).await
    }

    async fn locked_coins(&self, point: &str) -> Result<LockedCoins, ToolError> {
        let point = point.to_owned();
        self.run(move |engine, name| channels::locked_coins(engine, name, &point)).await
    }

    async fn set_policy(
        &self,
        channels: &[Channel],
        change: PolicyChange,
    ) -> Result<(), ToolError> {
        let points: Vec<_> = channels.iter().map(|channel| channel.point.clone()).collect();
        self.run(move |engine, name| channels::set_policy(engine, name, &points, change)).await
    }

    async fn forwards(&self) -> Result<Vec<Forward>, ToolError> {
        self.run(|engine, name| channels::forwards(engine, name)).await
    }

    async fn graph(&self) -> Result<Vec<GraphChannel>, ToolError> {
        self.network.step(|txn| Ok(channels::graph(&txn.state))).await
    }

    async fn can_route_over(&self, short_id: u64) -> Result<bool, ToolError> {
        self.run(move |engine, _| Ok(engine.has_both_policies(short_id))).await
    }

    async fn create_invoice(&self, terms: &InvoiceTerms) -> Result<String, ToolError> {
        let request = invoices::request(terms);
        self.run(|engine, name| engine.create_invoice(name, request)).await
    }

    async fn create_offer(&self, terms: &InvoiceTerms) -> Result<String, ToolError> {
        let request = invoices::request(terms);
        self.run(|engine, name| engine.create_offer(name, request)).await
    }

    async fn invoice(&self, payment_hash: &str) -> Result<Option<Invoice>, ToolError> {
        let hash = payment_hash.to_owned();
        self.run(move |engine, name| invoices::find(engine, name, &hash)).await
    }

    async fn invoices(&self, query: InvoiceQuery) -> Result<InvoicePage, ToolError> {
        self.run(move |engine, name| invoices::list(engine, name, query)).await
    }

    async fn hold_state(&self, payment_hash: &str) -> Result<Option<InvoiceState>, ToolError> {
        let hash = payment_hash.to_owned();
        self.run(move |engine, name| invoices::hold_state(engine, name, &hash)).await
    }

    async fn settle_invoice(
        &self,
        payment_hash: &str,
        preimage: Option<&str>,
    ) -> Result<SettledInvoice, ToolError> {
        let hash = payment_hash.to_owned();
        if self.hold_state(payment_hash).await?.is_none() {
            return Err(unknown_invoice("hold invoice", &hash));
        }
        let preimage = preimage.map(str::to_owned);
        self.run(move |engine, name| invoices::settle(engine, name, &hash, preimage.as_deref()))
            .await
    }

    async fn cancel_invoice(&self, payment_hash: &str) -> Result<(), ToolError> {
        let hash = payment_hash.to_owned();
        self.run(move |engine, name| engine.cancel_invoice(name, &hash)).await
    }

    async fn pay(
        &self,
        target: &PaymentTarget,
        options: &PaymentOptions,
    ) -> Result<Payment, ToolError> {
        payments::pay(self, target, options).await
    }

    async fn find_route(
        &self,
        keysend: &Keysend,
        via: &[String],
    ) -> Result<Result<Route, PaymentFailure>, ToolError> {
        payments::find_route(self, keysend, via).await.map(Ok)
    }

    async fn payment(&self, payment_hash: &str) -> Result<Option<Payment>, ToolError> {
        let hash = payment_hash.to_owned();
        self.run(move |engine, name| payments::latest_for(engine, name, &hash)).await
    }

    async fn payments(&self) -> Result<Vec<Payment>, ToolError> {
        self.run(|engine, name| payments::sent_by(engine, name)).await
    }
}
