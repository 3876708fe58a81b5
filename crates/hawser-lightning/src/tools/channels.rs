//! Opening, closing and listing channels.

use hawser_core::{About, Effect, ErrorCode, Id, ToolError, suggest};
use hawser_regtest::{Channel, ChannelRequest, ChannelState, Error};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{LIGHTNING, NetworkTool, Registry, count, success};
use crate::errors::Failure;
use crate::lab::Turn;

const CHANNELS_PER_PAGE: usize = 100;
const FEE_MARGIN_SATS: u64 = 100_000;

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
    /// The Lightning node at its other end.
    to_node: Id,
    /// The capacity in satoshis, at least 5,000.
    #[schemars(range(min = 1))]
    sats: u64,
    /// Keep it out of gossip, so that others cannot route through it.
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
        idempotent: false,
        description: "Opens a channel and mines six blocks. On return it is active and, unless \
            private, known to every node. All of its funds start on fromNode's side.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let (state, sats) = (&mut *turn.state, self.sats);
        let (from, to) =
            (state.lightning_node(&self.from_node)?, state.lightning_node(&self.to_node)?);
        let request = ChannelRequest::new(sats).private(self.is_private);
        state.engine.check_channel(from, to, request)?;
        if self.auto_fund && !state.engine.can_afford(from, sats)? {
            let (ample, enough) = (sats.saturating_mul(2), sats.saturating_add(FEE_MARGIN_SATS));
            let deposit = if state.sponsor(ample).is_ok() { ample } else { enough };
            state.deposit(from, deposit, &mut turn.pace)?;
        }
        let point = state.engine.open_channel(from, to, request)?;
        state.confirm_for(from, &mut turn.pace)?;
        let fields = json!({
            "networkId": turn.network.id,
            "fromNode": from,
            "toNode": to,
            "capacity": sats,
            "channelPoint": point,
        });
        Ok(success(format!("Opened a channel of {sats} sats from {from} to {to}."), fields))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CloseChannel {
    /// Either end of the channel.
    node_name: Id,
    /// As open_channel and list_channels give it.
    channel_point: Id,
    /// Close without the peer. nodeName's coins then stay locked for 144 blocks.
    #[serde(default)]
    force: bool,
}

impl NetworkTool for CloseChannel {
    const ABOUT: About = About {
        name: "close_channel",
        toolset: LIGHTNING,
        effect: Effect::Destructive,
        idempotent: true,
        description: "Closes a channel by agreement and mines six blocks, after which each \
            side's share is in its on-chain wallet. The peer must be running, unless `force` is set.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let (state, point) = (&mut *turn.state, &*self.channel_point);
        let name = state.lightning_node(&self.node_name)?;
        let (closed, message) = if self.force {
            let message = format!("Closed by force. Mine 140 more blocks to free {name}'s coins.");
            (state.engine.force_close_channel(name, point), message)
        } else {
            (state.engine.close_channel(name, point), "Closed the channel.".to_owned())
        };
        closed.or_else(|error| Err(explain(error, &state.engine.channels(name)?)))?;
        state.confirm_for(name, &mut turn.pace)?;
        let fields = json!({"networkId": turn.network.id, "nodeName": name, "channelPoint": point});
        Ok(success(message, fields))
    }
}

fn explain(error: Error, channels: &[Channel]) -> Failure {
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
        idempotent: true,
        description: "Lists a Lightning node's channels, whichever side opened them, oldest first \
            and 100 at a time. Balances are in satoshis, from this node's side. `spendable` is \
            what it can send now: its balance less the reserve and the cost of closing.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let name = turn.state.lightning_node(&self.node_name)?;
        let (channels, offset) = (turn.state.engine.channels(name)?, self.offset.unwrap_or(0));
        let next = offset.saturating_add(CHANNELS_PER_PAGE);
        let omitted = (next < channels.len()).then(|| {
            format!(
                "{}: call again with offset {next}.",
                count(channels.len() - next, "more channel")
            )
        });
        let page: Value = channels.iter().take(next).skip(offset).map(view).collect();
        Ok(success(
            format!("{name} has {}.", count(channels.len(), "channel")),
            json!({"networkId": turn.network.id, "nodeName": name, "channels": page, "omitted": omitted}),
        ))
    }
}

fn view(channel: &Channel) -> Value {
    let status = match channel.state {
        ChannelState::Opening => "Opening",
        ChannelState::Open => "Open",
        ChannelState::WaitingToClose => "Waiting to Close",
        ChannelState::ForceClosing => "Force Closing",
        _ => "Closing",
    };
    let sats = |msat: u64| (msat / 1000).to_string();
    let mut view = json!({
        "pending": channel.state != ChannelState::Open,
        // The last twelve characters of the funding transaction's id.
        "uniqueId": channel.point.get(52..64),
        "channelPoint": channel.point,
        "pubkey": channel.peer_pubkey,
        "capacity": channel.capacity_sats.to_string(),
        "localBalance": sats(channel.local_msat),
        "remoteBalance": sats(channel.remote_msat),
        "spendable": sats(channel.spendable_msat),
        "status": status,
        "isPrivate": channel.is_private,
        "isActive": channel.is_active,
    });
    if let Some(peer) = &channel.peer {
        view["peerName"] = peer.as_str().into();
    }
    view
}
