//! The stream of a node's channel events, found by comparing its channels after each change.

use std::collections::HashMap;

use bitcoin::{BlockHash, OutPoint};
use futures_util::{StreamExt, TryStreamExt};
use hawser_regtest::view::ChainView;
use hawser_regtest::{ChannelState, Network};

use super::lists::{channel_of, summary_of};
use super::opening::pending_update;
use crate::LightningNode;
use crate::lnd::messages::channels::{ChannelEvent, ChannelEventType, ChannelEventUpdate};
use crate::lnd::messages::info::Empty;
use crate::lnd::methods::Route::Get;
use crate::lnd::methods::{Methods, Stream};
use crate::lnd::permissions::OFFCHAIN_READ;
use crate::lnd::status::Status;

pub(super) fn register(methods: &mut Methods) {
    methods.stream(
        "lnrpc.Lightning/SubscribeChannelEvents",
        &[Get("/v1/channels/subscribe")],
        &[OFFCHAIN_READ],
        subscribe_channel_events,
    );
}

async fn subscribe_channel_events(
    node: LightningNode,
    _: Empty,
) -> Result<Stream<ChannelEventUpdate>, Status> {
    let watch = node.run(|engine, name| {
        let mut watch = Watch::default();
        watch.events(engine, name);
        watch
    });
    let mut watch = watch.await?;
    let events = node.subscribe(move |engine, name| watch.events(engine, name));
    Ok(events.map_ok(update_of).err_into().boxed())
}

/// What a subscriber has been told of one channel.
#[derive(Default)]
struct Told {
    is_funded: bool,
    is_open: bool,
    is_active: bool,
    is_closed: bool,
    is_resolved: bool,
}

/// Each channel's point, state and whether it is active.
type Outline = Vec<(String, ChannelState, bool)>;

#[derive(Default)]
struct Watch {
    /// The last block and the channels at the last look. Payments change neither, and so cost a
    /// subscription no more than this comparison.
    seen: Option<(BlockHash, Outline)>,
    told: HashMap<OutPoint, Told>,
}

impl Watch {
    /// What has happened since the last call.
    fn events(&mut self, engine: &Network, name: &str) -> Vec<ChannelEvent> {
        let channels = engine.channels(name).into_iter().flatten();
        let outline = channels.map(|it| (it.point, it.state, it.is_active)).collect();
        let seen = Some((ChainView::of(engine).tip().hash, outline));
        let mut events = Vec::new();
        if self.seen == seen {
            return events;
        }
        self.seen = seen;
        for channel in engine.open_channels(name).into_iter().flatten() {
            let point = channel.point;
            let told = self.told.entry(point).or_default();
            told.tell_funding(point, &mut events);
            if channel.state == ChannelState::Open && update(&mut told.is_open, true) {
                events.push(ChannelEvent::Open(channel_of(engine, &channel)));
            }
            told.tell_activity(point, channel.is_active, &mut events);
        }
        for channel in engine.closed_channels(name).into_iter().flatten() {
            let point = channel.point;
            let told = self.told.entry(point).or_default();
            told.tell_funding(point, &mut events);
            told.tell_activity(point, false, &mut events);
            let is_closed = channel.is_resolved || channel.closing_height.is_some();
            if is_closed && update(&mut told.is_closed, true) {
                events.push(ChannelEvent::Closed(summary_of(&channel)));
            }
            if channel.is_resolved && update(&mut told.is_resolved, true) {
                events.push(ChannelEvent::FullyResolved(point.into()));
            }
        }
        events
    }
}

impl Told {
    fn tell_funding(&mut self, point: OutPoint, events: &mut Vec<ChannelEvent>) {
        if update(&mut self.is_funded, true) {
            events.push(ChannelEvent::PendingOpen(pending_update(point)));
        }
    }

    fn tell_activity(&mut self, point: OutPoint, is_active: bool, events: &mut Vec<ChannelEvent>) {
        if update(&mut self.is_active, is_active) {
            let event = if is_active { ChannelEvent::Active } else { ChannelEvent::Inactive };
            events.push(event(point.into()));
        }
    }
}

/// Sets a flag, and says whether that changed it.
fn update(flag: &mut bool, value: bool) -> bool {
    std::mem::replace(flag, value) != value
}

fn update_of(event: ChannelEvent) -> ChannelEventUpdate {
    let r#type = match event {
        ChannelEvent::Open(_) => ChannelEventType::OpenChannel,
        ChannelEvent::Closed(_) => ChannelEventType::ClosedChannel,
        ChannelEvent::Active(_) => ChannelEventType::ActiveChannel,
        ChannelEvent::Inactive(_) => ChannelEventType::InactiveChannel,
        ChannelEvent::PendingOpen(_) => ChannelEventType::PendingOpenChannel,
        ChannelEvent::FullyResolved(_) => ChannelEventType::FullyResolvedChannel,
    };
    ChannelEventUpdate { r#type, channel: Some(event) }
}
