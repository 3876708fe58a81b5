//! A node that runs inside Hawser, behind the interface that daemons have.

use std::sync::Arc;

use async_trait::async_trait;
use hawser_core::{Call, ToolError};
use hawser_regtest::{
    ChannelRequest, ChannelState, Error, InvoiceRequest, Network, Opening, PaymentRequest,
    PaymentStatus,
};

use super::{
    Balance, Bill, Channel, ChannelStatus, ChannelTerms, Hop, InvoiceTerms, LightningNode,
    NodeInfo, Receipt, short_id,
};
use crate::daemons::{Patience, unfinished};
use crate::errors::Failure;
use crate::lab::SavedNetwork;
use crate::model::Node;

const PAYMENT_SECONDS: u64 = 30;

pub(crate) struct Ldk {
    network: Arc<SavedNetwork>,
    name: String,
}

impl Ldk {
    pub(crate) fn new(network: &Arc<SavedNetwork>, node: &Node) -> Self {
        Self { network: network.clone(), name: node.name.clone() }
    }

    /// Even a failure is committed: undoing it would cut the connections to the daemons.
    async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Network, &str) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, ToolError> {
        let (network, name) = (self.network.clone(), self.name.clone());
        let turn =
            network.transact(Call::default(), move |turn| Ok(work(&mut turn.state.engine, &name)));
        turn.await?.map_err(|error| Failure::from(error).into())
    }
}

impl From<&hawser_regtest::Channel> for Channel {
    fn from(channel: &hawser_regtest::Channel) -> Self {
        Self {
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
            ..Self::default()
        }
    }
}

impl From<hawser_regtest::NodeInfo> for NodeInfo {
    fn from(info: hawser_regtest::NodeInfo) -> Self {
        Self {
            pubkey: info.pubkey,
            alias: info.alias,
            is_synced: info.is_synced,
            height: info.height,
        }
    }
}

impl From<hawser_regtest::Balance> for Balance {
    fn from(balance: hawser_regtest::Balance) -> Self {
        let confirmed = balance.confirmed_sats;
        Self { confirmed, unconfirmed: balance.spendable_sats() - confirmed }
    }
}

#[async_trait]
impl LightningNode for Ldk {
    async fn info(&self) -> Result<NodeInfo, ToolError> {
        self.ask(|engine, name| engine.node_info(name).map(NodeInfo::from)).await
    }

    async fn balance(&self) -> Result<Balance, ToolError> {
        self.ask(|engine, name| engine.balance(name).map(Balance::from)).await
    }

    async fn new_address(&self) -> Result<String, ToolError> {
        self.ask(|engine, name| engine.new_address(name)).await
    }

    async fn is_connected(&self, peer: &str) -> Result<bool, ToolError> {
        let peer = peer.to_owned();
        self.ask(move |engine, name| engine.is_connected(name, &peer)).await
    }

    async fn connect(&self, _: &str, _: &str) -> Result<(), ToolError> {
        Err(ToolError::internal("An ldk node dials the peers that the layout gives it."))
    }

    async fn channels(&self) -> Result<Vec<Channel>, ToolError> {
        let listed = self.ask(|engine, name| {
            let graph = engine.graph();
            let with_id = |channel: &hawser_regtest::Channel| {
                let public = graph.iter().find(|it| it.point == channel.point);
                Channel {
                    short_id: public.and_then(|it| short_id::parse(&it.short_id).ok()),
                    ..channel.into()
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
        let (number, patience) = match begun.await? {
            Ok(point) => return Ok(point),
            Err(number) => (number, Patience::default()),
        };
        loop {
            let cause = match self.ask(move |engine, _| Ok(engine.opening(number).cloned())).await?
            {
                Some(Opening::Funded(point)) => return Ok(point),
                Some(Opening::Failed(cause)) => cause,
                None => "The proposal was dropped.".to_owned(),
                Some(Opening::Proposed) => {
                    let paused = patience.pause("the peer has not answered").await;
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
        let request = request.memo(&terms.memo).expiry_seconds(terms.expiry_seconds);
        self.ask(|engine, name| engine.create_invoice(name, request)).await
    }

    async fn pay(&self, bill: &Bill) -> Result<Receipt, ToolError> {
        let request = PaymentRequest::new(&bill.text);
        let request = if bill.is_open { request.sats(bill.amount_msat / 1000) } else { request };
        let sent =
            self.ask(|engine, name| Ok((engine.payments().len(), engine.pay(name, request)?)));
        let ((index, mut payment), patience) = (sent.await?, Patience::seconds(PAYMENT_SECONDS));
        while payment.status == PaymentStatus::Pending && patience.lasts().await {
            let latest = self.ask(move |engine, _| Ok(engine.payments().get(index).cloned()));
            payment = latest.await?.unwrap_or(payment);
        }
        if payment.status == PaymentStatus::Failed {
            return Err(ToolError::invalid_state(
                "The payment came back from a daemon on its way.",
            )
            .hint("Nothing was paid. list_channels shows what each node can pass on."));
        }
        let parts = payment.parts.iter().map(|part| part.iter().map(Hop::from).collect()).collect();
        Ok(Receipt { preimage: payment.preimage, fee_msat: Some(payment.fee_msat), parts })
    }
}
