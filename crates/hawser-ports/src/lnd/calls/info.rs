//! A node's identity, version and state.

use futures_util::{StreamExt, TryStreamExt};
use hawser_regtest::view::ChainView;
use hawser_regtest::{ChannelState, Network};

use crate::LightningNode;
use crate::lnd::messages::features::features_of;
use crate::lnd::messages::info::{
    Chain, Empty, GetInfoResponse, StateResponse, Version, WalletState,
};
use crate::lnd::methods::Route::Get;
use crate::lnd::methods::{Methods, Stream};
use crate::lnd::permissions::INFO_READ;
use crate::lnd::status::Status;

/// The colour that every built-in node announces.
pub(super) const COLOR: &str = "#3399ff";

pub(super) fn register(methods: &mut Methods) {
    methods.unary("lnrpc.Lightning/GetInfo", &[Get("/v1/getinfo")], &[INFO_READ], get_info);
    methods.unary(
        "verrpc.Versioner/GetVersion",
        &[Get("/v2/versioner/version")],
        &[INFO_READ],
        get_version,
    );
    methods.unary("lnrpc.State/GetState", &[Get("/v1/state")], &[], get_state);
    methods.stream(
        "lnrpc.State/SubscribeState",
        &[Get("/v1/state/subscribe")],
        &[],
        subscribe_state,
    );
}

async fn get_info(node: LightningNode, _: Empty) -> Result<GetInfoResponse, Status> {
    let mut info = node.run(info_of).await??;
    let uri = node.peer_address().map(|address| format!("{}@{address}", info.identity_pubkey));
    info.uris.extend(uri);
    Ok(info)
}

fn info_of(engine: &mut Network, name: &str) -> Result<GetInfoResponse, Status> {
    let node = engine.node_info(name)?;
    let channels = engine.channels(name)?;
    let in_state = |state| channels.iter().filter(move |channel| channel.state == state);
    let active = in_state(ChannelState::Open).filter(|channel| channel.is_active).count();
    let chain = ChainView::of(engine);
    let block = chain.block(node.height).unwrap_or_else(|| chain.tip());
    let Version { version, commit, commit_hash, .. } = version();
    Ok(GetInfoResponse {
        version: format!("{version} commit={commit}"),
        commit_hash,
        identity_pubkey: node.pubkey,
        alias: node.alias,
        color: COLOR.to_owned(),
        num_pending_channels: in_state(ChannelState::Opening).count() as u32,
        num_active_channels: active as u32,
        num_inactive_channels: (in_state(ChannelState::Open).count() - active) as u32,
        num_peers: node.peer_count as u32,
        block_height: block.height,
        block_hash: block.hash.to_string(),
        best_header_timestamp: block.header.time.into(),
        synced_to_chain: node.is_synced,
        // The network's nodes share one graph.
        synced_to_graph: true,
        chains: vec![Chain { chain: "bitcoin".into(), network: "regtest".into() }],
        features: features_of(&node.feature_flags),
        ..GetInfoResponse::default()
    })
}

/// The version of LND whose API this is, with Hawser's own in place of the commit.
fn version() -> Version {
    Version {
        commit: concat!("hawser-v", env!("CARGO_PKG_VERSION")).into(),
        // Clients check that this is 20 bytes in hex.
        commit_hash: hex::encode(b"hawser built-in node"),
        version: "0.20.0-beta".into(),
        app_major: 0,
        app_minor: 20,
        app_patch: 0,
        app_pre_release: "beta".into(),
        // Clients look here for the optional services before they call them.
        build_tags: ["chainrpc", "invoicesrpc", "routerrpc", "walletrpc"].map(String::from).into(),
        go_version: String::new(),
    }
}

async fn get_version(_: LightningNode, _: Empty) -> Result<Version, Status> {
    Ok(version())
}

/// A built-in node has no wallet to unlock: it is active whenever it answers.
const ACTIVE: StateResponse = StateResponse { state: WalletState::ServerActive };

async fn get_state(_: LightningNode, _: Empty) -> Result<StateResponse, Status> {
    Ok(ACTIVE)
}

async fn subscribe_state(node: LightningNode, _: Empty) -> Result<Stream<StateResponse>, Status> {
    let mut unsent = Some(ACTIVE);
    Ok(node.subscribe(move |_, _| Vec::from_iter(unsent.take())).err_into().boxed())
}
