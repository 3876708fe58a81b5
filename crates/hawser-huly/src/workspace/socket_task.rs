//! The task that owns a socket: it numbers requests, routes replies and sends pings.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, MissedTickBehavior};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

/// How often to ping. The server closes a socket that has been silent for a minute.
const PING_INTERVAL: Duration = Duration::from_secs(10);
const MAX_UNANSWERED_PINGS: u32 = 4;
/// How long an unused socket stays open. While it is, its user shows as online and every change in
/// the workspace is sent to it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15 * 60);

pub(super) type Stream = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub(super) struct Outgoing {
    pub(super) request: Value,
    pub(super) answer: oneshot::Sender<Value>,
}

struct Waiting {
    answer: oneshot::Sender<Value>,
    /// The parts of the reply so far. Servers before 0.7 split a long list over several messages.
    chunks: BTreeMap<u64, Vec<Value>>,
}

/// Runs until either side is done. Requests that still wait then lose their reply.
pub(super) async fn run(
    mut stream: Stream,
    queue: mpsc::UnboundedReceiver<Outgoing>,
    on_broadcast: impl Fn(&Value),
) {
    let mut waiting = HashMap::new();
    // Dropped before `waiting`, so that a caller who loses a reply finds the socket closed.
    let mut queue = queue;
    let mut pings = tokio::time::interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
    pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut last_id = 0_u64;
    let mut last_used = Instant::now();
    let mut unanswered = 0;
    loop {
        let text = tokio::select! {
            outgoing = queue.recv() => {
                let Some(Outgoing { mut request, answer }) = outgoing else { break };
                last_id += 1;
                last_used = Instant::now();
                request["id"] = last_id.into();
                waiting.insert(last_id, Waiting { answer, chunks: BTreeMap::new() });
                request.to_string()
            }
            incoming = stream.next() => {
                let Some(Ok(message)) = incoming else { break };
                unanswered = 0;
                let reply = decode(message);
                if reply["terminate"] == true {
                    break;
                } else if reply["result"] != "ping" {
                    route(reply, &mut waiting, &on_broadcast);
                    continue;
                }
                "ping".to_owned()
            }
            _ = pings.tick() => {
                unanswered += 1;
                if unanswered > MAX_UNANSWERED_PINGS || last_used.elapsed() > IDLE_TIMEOUT {
                    break;
                }
                "ping".to_owned()
            }
        };
        if stream.send(Message::text(text)).await.is_err() {
            break;
        }
    }
}

/// The JSON object in a text or binary frame. Anything else reads as null.
pub(super) fn decode(message: Message) -> Value {
    serde_json::from_slice(&message.into_data()).ok().filter(Value::is_object).unwrap_or_default()
}

fn route(mut reply: Value, waiting: &mut HashMap<u64, Waiting>, on_broadcast: &impl Fn(&Value)) {
    let Some(id) = reply["id"].as_u64() else {
        return reply["result"].as_array().into_iter().flatten().for_each(on_broadcast);
    };
    let Some(mut call) = waiting.remove(&id) else { return };
    let is_final = reply["chunk"]["final"] == true;
    if let Some(index) = reply["chunk"]["index"].as_u64()
        && let Some(rows) = rows_in(&mut reply["result"])
    {
        call.chunks.insert(index, std::mem::take(rows));
        if !is_final {
            waiting.insert(id, call);
            return;
        }
        rows.extend(call.chunks.into_values().flatten());
    }
    // The caller may have gone.
    call.answer.send(reply).ok();
}

/// The list in a result, which is bare or wrapped with its total.
pub(super) fn rows_in(result: &mut Value) -> Option<&mut Vec<Value>> {
    match result {
        Value::Array(rows) => Some(rows),
        wrapped => wrapped.get_mut("value")?.as_array_mut(),
    }
}
