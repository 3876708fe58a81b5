//! Opening, closing and listing channels.

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError, suggest};
use hawser_regtest::{ChannelRequest, ChannelState, Error, Network, NodeEvent};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{LIGHTNING, NetworkTool, Registry, beside_daemons, count, outside, page, success};
use crate::daemons::{Fleet, fee_margin};
use crate::errors::Failure;
use crate::lab::NetworkTxn;
use hawser_nodes::node::{Channel, ChannelStatus, ChannelTerms};

const CHANNELS_PER_PAGE: usize = 100;

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<OpenChannel>();
    tools.on_network::<CloseChannel>();
    tools.on_network::<ListChannels>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OpenChannel {
    /// The Lightning node that funds the channel.
    from_node: Id,
    /// The Lightning node at its other end, or a connected outside node's pubkey.
    to_node: Id,
    /// The capacity in satoshis, at least 5,000.
    #[schemars(range(min = 1))]
    sats: u64,
    /// How much of that toNode starts with.
    push_sats: Option<u64>,
    /// Keep it out of gossip.
    #[serde(default)]
    is_private: bool,
    /// If fromNode has too little, first deposit twice the capacity.
    #[serde(default = "default_auto_fund")]
    auto_fund: bool,
}

fn default_auto_fund() -> bool {
    true
}

impl NetworkTool for OpenChannel {
    const ABOUT: About = About {
        name: "open_channel",
        toolset: LIGHTNING,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Opens a channel and mines six blocks. On return it is active and, unless \
            private, known to every node. Its funds start on fromNode's side.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let (state, sats) = (&mut *txn.state, self.sats);
        let (from, to) = (state.lightning_node(&self.from_node)?, &*self.to_node);
        let request =
            ChannelRequest::new(sats).private(self.is_private).push(self.push_sats.unwrap_or(0));
        if outside::is_pubkey(to) {
            state.engine.check_proposal(from, to, request)?;
        } else {
            state.engine.check_channel(from, state.lightning_node(to)?, request)?;
        }
        if self.auto_fund && !state.engine.can_afford(from, sats)? {
            let feerate = state.engine.chain_info().feerate;
            let enough = sats.saturating_add(fee_margin(feerate));
            let ample = if feerate > 1 {
                enough.max(sats.saturating_mul(2))
            } else {
                sats.saturating_mul(2)
            };
            let deposit = if state.sponsor(ample).is_ok() { ample } else { enough };
            state.deposit(from, deposit, &mut txn.tracker)?;
        }
        let mut fields = self.fields(txn.network.id);
        if outside::is_pubkey(to) {
            let number = state.engine.propose_channel(from, to, request)?;
            outside::await_opening(txn, from.to_owned(), number);
            fields["pending"] = true.into();
            return Ok(success("Proposed. The peer has not answered; see list_channels.", fields));
        }
        fields["channelPoint"] = state.engine.open_channel(from, to, request)?.into();
        state.confirm_for(from, &mut txn.tracker)?;
        Ok(self.opened(fields))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        if outside::is_pubkey(&self.to_node)
            && !fleet.with_chain_access(&self.from_node)?.is_daemon()
        {
            return beside_daemons(self, fleet).await;
        }
        let (capacity, push) = (self.sats, self.push_sats.unwrap_or(0));
        let terms =
            ChannelTerms { capacity, push, is_private: self.is_private, ..Default::default() };
        let opened = fleet.open_channel(&self.from_node, &self.to_node, terms, self.auto_fund);
        let ((point, delay), mut fields) = (opened.await?, self.fields(fleet.deployment.id));
        fields["channelPoint"] = point.into();
        Ok(match delay {
            Some(delay) => still_opening(&delay, fields),
            None => self.opened(fields),
        })
    }
}

impl OpenChannel {
    fn fields(&self, id: u32) -> Value {
        json!({"networkId": id, "fromNode": self.from_node, "toNode": self.to_node, "capacity": self.sats})
    }

    fn opened(&self, fields: Value) -> Value {
        let Self { from_node: from, to_node: to, sats, .. } = self;
        success(format!("Opened a channel of {sats} sats from {from} to {to}."), fields)
    }
}

/// For a channel that is funded and mined, but not yet of use.
pub(super) fn still_opening(delay: &str, mut fields: Value) -> Value {
    fields["pending"] = true.into();
    success(format!("The channel is funded and mined. {delay}"), fields)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct CloseChannel {
    /// Either end of the channel.
    pub(super) node_name: Id,
    /// As open_channel and list_channels give it.
    pub(super) channel_point: Id,
    /// Close without the peer. nodeName's coins then stay locked for 144 blocks or more.
    #[serde(default)]
    pub(super) force: bool,
}

impl NetworkTool for CloseChannel {
    const ABOUT: About = About {
        name: "close_channel",
        toolset: LIGHTNING,
        effect: Effect::Destructive,
        reach: Reach::NONE,
        idempotent: true,
        description: "Closes a channel by agreement and mines six blocks, after which each side's \
            share is in its on-chain wallet.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let (state, point) = (&mut *txn.state, &*self.channel_point);
        let name = state.lightning_node(&self.node_name)?;
        let closed = match self.force {
            true => state.engine.force_close_channel(name, point),
            false => state.engine.close_channel(name, point),
        };
        closed.or_else(|error| Err(explain(error, &state.engine.channels(name)?)))?;
        let mut fields =
            json!({"networkId": txn.network.id, "nodeName": name, "channelPoint": point});
        if !state.engine.is_funding_spent(point) {
            outside::await_closing(txn, name.to_owned(), point.to_owned());
            fields["pending"] = true.into();
            return Ok(success("Asked to close. The peer has not agreed yet.", fields));
        }
        state.confirm_for(name, &mut txn.tracker)?;
        Ok(success(describe_close(&state.engine, name, point, self.force)?, fields))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        let Self { node_name: name, channel_point: point, force } = self;
        fleet.close_channel(&name, &point, force).await?;
        let message = match force {
            true => {
                format!("Closed by force. {name}'s coins are free once enough blocks are mined.")
            }
            false => "Closed the channel.".to_owned(),
        };
        Ok(success(
            message,
            json!({"networkId": fleet.deployment.id, "nodeName": name, "channelPoint": point}),
        ))
    }
}

/// A peer that hears of a close by force broadcasts its own commitment, and in a fee spike the one
/// that pays more wins.
fn describe_close(engine: &Network, name: &str, point: &str, force: bool) -> Result<String, Error> {
    let closing = engine.transaction(&engine.spender_of(point).unwrap_or_default())?;
    let is_own = |event: &NodeEvent| event.kind == "broadcast" && event.text == closing.txid;
    Ok(match (closing.height, force) {
        (None, _) => "The closing transaction pays too little to be mined at this feerate.".into(),
        (_, false) => "Closed the channel.".into(),
        _ if engine.events(name)?.iter().any(is_own) => {
            format!("Closed by force. Mine 140 more blocks to free {name}'s coins.")
        }
        _ => "Closed by force. The peer's commitment paid more and won, so its coins are the \
              ones locked for 140 more blocks."
            .into(),
    })
}

fn explain(error: Error, channels: &[hawser_regtest::Channel]) -> Failure {
    match error {
        Error::UnknownChannel { .. } => {
            let open = channels.iter().filter(|channel| channel.state == ChannelState::Open);
            let known = suggest::list(&open.map(|channel| &channel.point).collect::<Vec<_>>());
            ToolError::new(ErrorCode::NotFound, format!("{error} Open: {known}.")).into()
        }
        Error::NodeStopped(peer) => {
            ToolError::invalid_state(format!("The peer {peer} is stopped, so it cannot agree."))
                .hint("Start it with start_node, or set force to true.")
                .into()
        }
        other => other.into(),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListChannels {
    /// A Lightning node.
    node_name: Id,
    /// How many channels to skip.
    offset: Option<usize>,
}

impl NetworkTool for ListChannels {
    const ABOUT: About = About {
        name: "list_channels",
        toolset: LIGHTNING,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Lists a Lightning node's channels, oldest first. Balances are in satoshis, \
            from its side. `spendable` is what it can send now.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = txn.state.lightning_node(&self.node_name)?;
        let channels = txn.state.engine.channels(name)?;
        let named = channels
            .into_iter()
            .map(|channel| (crate::daemons::ldk::channel_of(&channel), channel.peer));
        Ok(self.result(txn.network.id, &named.collect::<Vec<_>>()))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        let channels = fleet.lightning(&self.node_name)?.channels().await?;
        let names = fleet.names_by_key().await?;
        let named = channels.into_iter().map(|it| (names.get(&it.peer).cloned(), it));
        Ok(self
            .result(fleet.deployment.id, &named.map(|(name, it)| (it, name)).collect::<Vec<_>>()))
    }
}

impl ListChannels {
    /// Each channel comes with its peer's name.
    fn result(&self, id: u32, channels: &[(Channel, Option<String>)]) -> Value {
        let (shown, omitted) = page(channels, self.offset, CHANNELS_PER_PAGE, "channel");
        let (name, shown) = (&self.node_name, shown.iter().map(view).collect::<Value>());
        success(
            format!("{name} has {}.", count(channels.len(), "channel")),
            json!({"networkId": id, "nodeName": name, "channels": shown, "omitted": omitted}),
        )
    }
}

fn view((channel, peer_name): &(Channel, Option<String>)) -> Value {
    json!({
        "pending": channel.status != ChannelStatus::Open,
        // The last twelve characters of the funding transaction's id.
        "uniqueId": channel.point.get(52..64),
        "channelPoint": channel.point,
        "pubkey": channel.peer,
        "capacity": channel.capacity.to_string(),
        "localBalance": channel.local.to_string(),
        "remoteBalance": channel.remote.to_string(),
        "spendable": channel.spendable.map(|sats| sats.to_string()),
        "status": channel.status,
        "isPrivate": channel.is_private,
        "isActive": channel.is_active,
        "peerName": peer_name,
        "pendingBalance": (channel.pending_sats > 0).then(|| channel.pending_sats.to_string()),
        "channelId": channel.id,
        "assets": channel.assets,
    })
}
