//! A node that runs inside Hawser, behind the interface that daemons have.

use std::sync::Arc;

use async_trait::async_trait;
use hawser_core::{Call, ToolError};
use hawser_regtest::{
    ChannelRequest, ChannelState, Error, InvoiceRequest, Network, Opening, PaymentRequest,
    PaymentStatus,
};

use crate::daemons::{Poller, unfinished};
use crate::errors::Failure;
use crate::lab::SavedNetwork;
use hawser_nodes::drivers::short_id;
use hawser_nodes::node::{
    Balance, Capability, Channel, ChannelStatus, ChannelTerms, Hop, InvoiceTerms, Node, NodeInfo,
    Payment, PaymentTarget,
};
use hawser_nodes::spec::{Implementation, NodeSpec};

const PAYMENT_SECONDS: u64 = 30;

pub(crate) struct Ldk {
    network: Arc<SavedNetwork>,
    name: String,
}

impl Ldk {
    pub(crate) fn new(network: &Arc<SavedNetwork>, node: &NodeSpec) -> Self {
        Self { network: network.clone(), name: node.name.clone() }
    }

    /// Even a failure is committed: undoing it would cut the connections to the daemons.
    async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Network, &str) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, ToolError> {
        let (network, name) = (self.network.clone(), self.name.clone());
        let txn =
            network.transact(Call::default(), move |txn| Ok(work(&mut txn.state.engine, &name)));
        txn.await?.map_err(|error| Failure::from(error).into())
    }
}

pub(crate) fn hop_of(hop: &hawser_regtest::Hop) -> Hop {
    Hop {
        node: hop.node.clone(),
        channel_point: Some(hop.point.clone()).filter(|point| !point.is_empty()),
        short_id: None,
        amount_msat: Some(hop.amount_msat),
        fee_msat: Some(hop.fee_msat),
    }
}

pub(crate) fn channel_of(channel: &hawser_regtest::Channel) -> Channel {
    Channel {
        point: channel.point.clone(),
        peer: channel.peer_pubkey.clone(),
        status: match channel.state {
            ChannelState::Opening => ChannelStatus::Opening,
            ChannelState::Open => ChannelStatus::Open,
            ChannelState::WaitingToClose => ChannelStatus::WaitingToClose,
            ChannelState::ForceClosing => ChannelStatus::ForceClosing,
            _ => ChannelStatus::Closing,
        },
        is_active: channel.is_active,
        is_private: channel.is_private,
        capacity: channel.capacity_sats,
        local: channel.local_msat / 1000,
        remote: channel.remote_msat / 1000,
        spendable: Some(channel.spendable_msat / 1000),
        pending_sats: channel.pending_msat.div_ceil(1000),
        ..Channel::default()
    }
}

pub(crate) fn info_of(info: hawser_regtest::NodeInfo) -> NodeInfo {
    NodeInfo {
        pubkey: info.pubkey,
        alias: info.alias,
        is_synced: info.is_synced,
        height: info.height,
    }
}

pub(crate) fn balance_of(balance: hawser_regtest::Balance) -> Balance {
    let confirmed = balance.confirmed_sats;
    Balance { confirmed, unconfirmed: balance.spendable_sats() - confirmed }
}

#[async_trait]
impl Node for Ldk {
    fn name(&self) -> &str {
        &self.name
    }

    fn implementation(&self) -> Implementation {
        Implementation::Ldk
    }

    fn supports(&self, _: Capability) -> bool {
        false
    }

    async fn payment(&self, payment_hash: &str) -> Result<Option<Payment>, ToolError> {
        Err(ToolError::internal(format!("{payment_hash} is looked up in a transaction.")))
    }

    async fn info(&self) -> Result<NodeInfo, ToolError> {
        self.ask(|engine, name| engine.node_info(name).map(info_of)).await
    }

    async fn balance(&self) -> Result<Balance, ToolError> {
        self.ask(|engine, name| engine.balance(name).map(balance_of)).await
    }

    async fn new_address(&self) -> Result<String, ToolError> {
        self.ask(|engine, name| engine.new_address(name)).await
    }

    async fn is_connected(&self, peer: &str) -> Result<bool, ToolError> {
        let peer = peer.to_owned();
        self.ask(move |engine, name| engine.is_connected(name, &peer)).await
    }

    async fn connect(&self, _: &str, _: &str) -> Result<(), ToolError> {
        Err(ToolError::internal("An ldk node dials the peers that the spec gives it."))
    }

    async fn channels(&self) -> Result<Vec<Channel>, ToolError> {
        let listed = self.ask(|engine, name| {
            let graph = engine.graph();
            let with_id = |channel: &hawser_regtest::Channel| {
                let public = graph.iter().find(|it| it.point == channel.point);
                Channel {
                    short_id: public.and_then(|it| short_id::parse(&it.short_id).ok()),
                    ..channel_of(channel)
                }
            };
            Ok(engine.channels(name)?.iter().map(with_id).collect())
        });
        listed.await
    }

    async fn open_channel(&self, terms: &ChannelTerms) -> Result<String, ToolError> {
        let request =
            ChannelRequest::new(terms.capacity).push(terms.push).private(terms.is_private);
        let peer = terms.peer.clone();
        let begun = self.ask(move |engine, name| {
            let is_peer = |other: &&str| engine.pubkey(other).is_ok_and(|key| key == peer);
            let inside = engine.node_names().find(is_peer).map(str::to_owned);
            Ok(match inside {
                Some(other) => Ok(engine.open_channel(name, &other, request)?),
                None => Err(engine.propose_channel(name, &peer, request)?),
            })
        });
        let (number, poller) = match begun.await? {
            Ok(point) => return Ok(point),
            Err(number) => (number, Poller::default()),
        };
        loop {
            let cause = match self.ask(move |engine, _| Ok(engine.opening(number).cloned())).await?
            {
                Some(Opening::Funded(point)) => return Ok(point),
                Some(Opening::Failed(cause)) => cause,
                None => "The proposal was dropped.".to_owned(),
                Some(Opening::Proposed) => {
                    let paused = poller.tick_or_timeout("the peer has not answered").await;
                    paused.map_err(unfinished("The channel was proposed"))?;
                    continue;
                }
            };
            return Err(ToolError::invalid_state(format!("The channel was not opened. {cause}")));
        }
    }

    async fn close_channel(&self, channel: &Channel, force: bool) -> Result<(), ToolError> {
        let point = channel.point.clone();
        let close = if force { Network::force_close_channel } else { Network::close_channel };
        self.ask(move |engine, name| close(engine, name, &point)).await
    }

    async fn can_route_over(&self, wanted: u64) -> Result<bool, ToolError> {
        let graph = self.ask(|engine, _| Ok(engine.graph())).await?;
        Ok(graph
            .iter()
            .any(|it| short_id::parse(&it.short_id) == Ok(wanted) && it.policies.len() == 2))
    }

    async fn create_invoice(&self, terms: &InvoiceTerms) -> Result<String, ToolError> {
        let request = terms.sats.map_or_else(InvoiceRequest::any_amount, InvoiceRequest::new);
        let request = request.memo(&terms.memo).expiry_seconds(terms.invoice_expiry());
        self.ask(|engine, name| engine.create_invoice(name, request)).await
    }

    async fn pay(&self, target: &PaymentTarget, via: &[String]) -> Result<Payment, ToolError> {
        let PaymentTarget::Invoice(bill) = target else {
            return Err(self.lacks(target.capability().unwrap_or(Capability::Keysend)));
        };
        if !via.is_empty() {
            return Err(self.lacks(Capability::ChooseRoute));
        }

        let request = PaymentRequest::new(&bill.text);
        let request = if bill.is_open { request.sats(bill.amount_msat / 1000) } else { request };
        let sent =
            self.ask(|engine, name| Ok((engine.payments().len(), engine.pay(name, request)?)));
        let ((index, mut payment), poller) = (sent.await?, Poller::seconds(PAYMENT_SECONDS));
        while payment.status == PaymentStatus::Pending && poller.tick().await {
            let latest = self.ask(move |engine, _| Ok(engine.payments().get(index).cloned()));
            payment = latest.await?.unwrap_or(payment);
        }
        if payment.status == PaymentStatus::Failed {
            return Err(ToolError::invalid_state(
                "The payment came back from a daemon on its way.",
            )
            .hint("Nothing was paid. list_channels shows what each node can pass on."));
        }
        let parts = payment.parts.iter().map(|part| part.iter().map(hop_of).collect()).collect();
        let status = match payment.preimage {
            Some(preimage) => hawser_nodes::node::PaymentStatus::Succeeded { preimage },
            None => hawser_nodes::node::PaymentStatus::Pending,
        };
        Ok(Payment {
            fee_msat: payment.fee_msat,
            route: parts,
            ..Payment::of_invoice(bill, status)
        })
    }
}
