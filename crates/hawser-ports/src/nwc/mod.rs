//! A node's `nwc` port: a Nostr relay (NIP-01) with the node's wallet service behind it (NIP-47),
//! and the node's Lightning address.

mod envelope;
mod invoices;
mod keys;
mod messages;
mod notifications;
mod payments;
mod relay;
mod session;
mod subscription;
mod transactions;
mod wallet;

use std::sync::Arc;

use axum::extract::State;
use axum::extract::ws::WebSocketUpgrade;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use hawser_http::Connection;
use serde::Serialize;
use tokio_util::sync::DropGuard;

pub use self::keys::NwcKeys;
use self::relay::Relay;
use self::session::{MAX_FILTERS, MAX_MESSAGE_BYTES, MAX_SUBSCRIPTION_ID, MAX_SUBSCRIPTIONS};
use crate::http::{self, Cors, Reply};
use crate::{Handler, LightningNode, lnurl};

/// The handler of the port numbered `port`, on which `node` is the wallet with these `keys`.
pub fn handler(node: LightningNode, keys: NwcKeys, port: u16) -> Handler {
    let relay = Arc::new(Relay::new(node.clone(), keys, port));
    let _ends_requests = relay.closing().clone().drop_guard();
    let open_port = Arc::new(OpenPort { relay, _ends_requests });
    let router = Router::new().route("/", get(enter)).with_state(open_port);
    http::handler(router.merge(lnurl::router(node, port)), Cors::LocalPages)
}

/// The router's state, which is dropped when the port closes.
struct OpenPort {
    relay: Arc<Relay>,
    _ends_requests: DropGuard,
}

/// Opens a WebSocket, or describes the relay to a plain request.
async fn enter(
    State(port): State<Arc<OpenPort>>,
    Extension(connection): Extension<Connection>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Reply> {
    let relay = port.relay.clone();
    let Ok(upgrade) = upgrade else {
        return Ok(describe(relay.node().run(|_, name| name.to_owned()).await?));
    };
    relay.node().check_running()?;
    let hold = connection.hold();
    let upgrade = upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
    Ok(upgrade.on_upgrade(|socket| hold.run(session::serve(relay, socket))))
}

/// The relay information document of NIP-11.
#[derive(Serialize)]
struct Description {
    name: String,
    description: &'static str,
    supported_nips: &'static [u16],
    software: &'static str,
    version: &'static str,
    limitation: Limitation,
}

#[derive(Serialize)]
struct Limitation {
    max_message_length: usize,
    max_subscriptions: usize,
    max_filters: usize,
    max_subid_length: usize,
    restricted_writes: bool,
}

fn describe(name: String) -> Response {
    let description = Description {
        name,
        description: "Nostr Wallet Connect for one regtest node. It takes ephemeral events only.",
        supported_nips: &[1, 11, 40, 47],
        software: "hawser",
        version: env!("CARGO_PKG_VERSION"),
        limitation: Limitation {
            max_message_length: MAX_MESSAGE_BYTES,
            max_subscriptions: MAX_SUBSCRIPTIONS,
            max_filters: MAX_FILTERS,
            max_subid_length: MAX_SUBSCRIPTION_ID,
            restricted_writes: true,
        },
    };
    let body = serde_json::to_string(&description).unwrap_or_default();
    ([(CONTENT_TYPE, "application/nostr+json")], body).into_response()
}
