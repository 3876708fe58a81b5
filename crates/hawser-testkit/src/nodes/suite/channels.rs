//! A node's identity, coins, connections and channels.

use hawser_nodes::node::{Capability, Channel, ChannelStatus, LockedCoins};
use hawser_nodes::spec::Implementation;

use super::{CAPACITY, Line, Member, Peer, eventually, payments, until};

const DEPOSIT: u64 = 5 * CAPACITY;

pub(super) async fn info(Member { node, address }: Member) -> Peer {
    node.check_ready().await.unwrap();
    let info = node.info().await.unwrap();
    assert_eq!(info.alias, node.name());
    assert_eq!(hex::decode(&info.pubkey).unwrap().len(), 33);
    assert_eq!(node.channels().await.unwrap(), []);
    Peer { node, address, key: info.pubkey }
}

pub(super) async fn funding(line: &Line<'_>) {
    for peer in line.peers() {
        assert_eq!(peer.node.balance().await.unwrap().confirmed, 0);
        line.chain.send(&peer.node.new_address().await.unwrap(), DEPOSIT).await.unwrap();
    }
    line.confirm().await;
    for peer in line.peers() {
        until("a deposit is confirmed", async || {
            peer.node.balance().await.unwrap().confirmed == DEPOSIT
        })
        .await;
    }
}

pub(super) async fn opening(line: &Line<'_>) {
    let Line { subject, hub, far, .. } = line;
    let near = line.open(subject, hub, false).await;
    assert!(subject.node.is_connected(&hub.key).await.unwrap());
    assert_eq!(
        (near.status, near.capacity, near.remote),
        (ChannelStatus::Open, CAPACITY, CAPACITY / 5)
    );
    // An implementation may leave the commitment's fee out of the opener's balance.
    assert!((790_000..=800_000).contains(&near.local), "{near:?}");
    assert!(!line.chain.is_spent(&near.point).await.unwrap());
    let beyond = line.open(hub, far, false).await;
    for peer in line.peers() {
        for short_id in [&near, &beyond].map(|channel| channel.short_id.unwrap()) {
            until("a channel is in every graph", async || {
                peer.node.can_route_over(short_id).await.unwrap()
            })
            .await;
        }
    }
    assert!(!subject.node.can_route_over(1 << 40).await.unwrap());
}

pub(super) async fn disconnecting(line: &Line<'_>) {
    let Line { subject, hub, .. } = line;
    let outcome = subject.node.disconnect(&hub.key).await;
    if subject.if_able(Capability::StayDisconnected, outcome).is_none() {
        return;
    }
    // A hub that cannot stay away dials again, so only the way back can be checked with one.
    if hub.if_able(Capability::StayDisconnected, hub.node.disconnect(&subject.key).await).is_some()
    {
        until("the channel is inactive", async || {
            !subject.channel_to(hub).await.unwrap().is_active
        })
        .await;
        // Long enough for a daemon that meant to dial again to have done so.
        let pause = hawser_nodes::Poller::seconds(2);
        while pause.tick().await {
            assert!(!subject.node.is_connected(&hub.key).await.unwrap(), "it connected again");
        }
    }
    until("they are connected again", async || {
        subject.node.connect(&hub.key, &hub.address).await.ok();
        subject.node.is_connected(&hub.key).await.unwrap()
    })
    .await;
    subject.idle_channel_to(hub).await;
    hub.idle_channel_to(subject).await;
    payments::pay(subject, hub, 100).await;
}

pub(super) async fn sending(line: &Line<'_>) {
    let Line { subject, far, chain, .. } = line;
    let confirmed = async |peer: &Peer| peer.node.balance().await.unwrap().confirmed;
    let before = (confirmed(subject).await, confirmed(far).await);
    let address = far.node.new_address().await.unwrap();
    let feerate = chain.tip().await.unwrap().feerate;
    let outcome = subject.node.send_coins(&address, 70_000, feerate).await;
    let Some(txid) = subject.if_able(Capability::OnChainSend, outcome) else { return };
    until("the coins are sent", async || chain.has_transaction(&txid).await.unwrap()).await;
    line.confirm().await;
    until("the coins have arrived", async || confirmed(far).await == before.1 + 70_000).await;
    let has_paid = async || (70_000..80_000).contains(&(before.0 - confirmed(subject).await));
    until("the sender has its change", has_paid).await;
    subject.node.send_coins(&address, DEPOSIT, feerate).await.unwrap_err();
}

pub(super) async fn closing(line: &Line<'_>) {
    let Line { subject, hub, far, .. } = line;
    let private = line.open(subject, far, true).await;
    if let Some(graph) = subject.if_able(Capability::Graph, subject.node.graph().await) {
        assert_eq!(graph.len(), 2, "a private channel is in {graph:?}");
    }

    let before = subject.node.balance().await.unwrap().confirmed;
    let agreed = subject.idle_channel_to(hub).await;
    close(line, &agreed, false).await;
    until("the closed channel is gone", async || subject.channel_to(hub).await.is_none()).await;
    let gained = async || subject.node.balance().await.unwrap().confirmed - before;
    until("its coins are back", async || gained().await.abs_diff(agreed.local) < 20_000).await;

    close(line, &private, true).await;
    let is_locked = |channel: &Channel| channel.status == ChannelStatus::ForceClosing;
    eventually("the close by force shows", async || {
        subject.channel_to(far).await.filter(is_locked)
    })
    .await;
    let locked = subject.node.locked_coins(&private.point).await.unwrap();
    let can_tell = match (subject.node.implementation(), far.node.implementation()) {
        // A built-in node does not know the delay that a daemon chose for it.
        (Implementation::Ldk, peer) => peer == Implementation::Ldk,
        // On regtest this peer asks for six blocks, which have been mined.
        (_, Implementation::CoreLightning) => false,
        (own, _) => own.is_lnd(),
    };
    match locked {
        LockedCoins::Own { blocks } => assert!((1..=2_016).contains(&blocks), "{locked:?}"),
        LockedCoins::Unknown if !can_tell => {}
        _ => panic!("its own commitment confirmed, and it says {locked:?}"),
    }
}

async fn close(line: &Line<'_>, channel: &Channel, force: bool) {
    line.subject.node.close_channel(channel, force).await.unwrap();
    until("the close is broadcast", async || line.chain.is_spent(&channel.point).await.unwrap())
        .await;
    line.confirm().await;
}
