//! The connection as the SDK sees it. The SDK drops calls five seconds after its input ends, so
//! it is told of the end only when none is left.

use std::collections::HashSet;
use std::io;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, GetExtensions, GetMeta, JsonRpcError,
    JsonRpcMessage, JsonRpcRequest, JsonRpcResponse, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::lines::{Line, Lines, MAX_LINE_BYTES};
use crate::mcp::decode::{self, ErrorReply, error_reply};
use crate::platform::Reader;

pub(super) struct LineTransport {
    lines: Lines,
    has_input: bool,
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    stopping: CancellationToken,
    /// Cancelled at the end of the input, after which no question gets its answer.
    cancel_elicitation: CancellationToken,
    /// Counts requests until their handlers return, cancelled ones included.
    running: TaskTracker,
    unanswered: HashSet<RequestId>,
    is_initialized: bool,
}

impl LineTransport {
    pub(super) fn new(
        reader: Reader,
        outbox: mpsc::UnboundedSender<Vec<u8>>,
        stopping: CancellationToken,
        cancel_elicitation: CancellationToken,
    ) -> Self {
        let running = TaskTracker::new();
        // A closed tracker still counts, and `wait` resolves whenever the count is zero.
        running.close();
        Self {
            lines: Lines::new(reader),
            has_input: true,
            outbox,
            stopping,
            cancel_elicitation,
            running,
            unanswered: HashSet::new(),
            is_initialized: false,
        }
    }

    fn write(&self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        // The queue closes only with the output, which stops the server.
        drop(self.outbox.send(line));
        Ok(())
    }

    /// Tracks an incoming message, or refuses it.
    fn admit(
        &mut self,
        mut message: ClientJsonRpcMessage,
    ) -> Result<ClientJsonRpcMessage, ErrorReply> {
        match &mut message {
            JsonRpcMessage::Request(JsonRpcRequest { id, request, .. }) => {
                if let Some(error) = self.reason_to_refuse(id, request) {
                    return Err(error_reply(Some(id.clone()), error));
                }
                self.is_initialized |= matches!(request, ClientRequest::InitializeRequest(_));
                self.unanswered.insert(id.clone());
                // Extensions move into the handler's context, and are dropped with it.
                request.extensions_mut().insert(self.running.token());
            }
            JsonRpcMessage::Notification(posted) => {
                if let ClientNotification::CancelledNotification(cancelled) = &posted.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.unanswered.remove(id);
                }
            }
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => {}
        }
        Ok(message)
    }

    fn reason_to_refuse(&self, id: &RequestId, request: &ClientRequest) -> Option<ErrorData> {
        let needs_no_revision = matches!(request.method(), "initialize" | "ping");
        if self.stopping.is_cancelled() {
            let message = "The server is stopping, and did not run this request.";
            Some(ErrorData::internal_error(message, None))
        } else if self.unanswered.contains(id) {
            // The SDK would run both requests and answer one.
            let message = "A request with this id is still under way, so this one was not run.";
            Some(ErrorData::invalid_request(message, None))
        } else if self.is_initialized
            || needs_no_revision
            || request.get_meta().protocol_version().is_some()
        {
            None
        } else {
            let message = "Send 'initialize' first, or put io.modelcontextprotocol/protocolVersion \
                and io.modelcontextprotocol/clientCapabilities in the request's _meta.";
            Some(ErrorData::invalid_params(message, None))
        }
    }
}

fn decode(line: Line) -> Result<Option<ClientJsonRpcMessage>, ErrorReply> {
    let Line::Whole(line) = line else {
        let most = MAX_LINE_BYTES >> 20;
        return Err(decode::invalid(None, format!("A message may be {most} MiB at most.")));
    };
    decode::message(&line)
}

impl Transport<RoleServer> for LineTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if let JsonRpcMessage::Response(JsonRpcResponse { id, .. })
        | JsonRpcMessage::Error(JsonRpcError { id: Some(id), .. }) = &message
        {
            self.unanswered.remove(id);
        }
        std::future::ready(self.write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        // Reading goes on while the server stops, so that the last calls can still be cancelled.
        while self.has_input {
            let stopped = async {
                self.stopping.cancelled().await;
                self.running.wait().await;
            };
            let line = tokio::select! {
                biased;
                () = stopped => return None,
                line = self.lines.next() => line,
            };
            let line = line.inspect_err(|cause| tracing::warn!(%cause, "the input failed"));
            let Ok(Some(line)) = line else {
                self.has_input = false;
                self.cancel_elicitation.cancel();
                break;
            };
            match decode(line).and_then(|message| message.map(|m| self.admit(m)).transpose()) {
                Ok(Some(message)) => return Some(message),
                Ok(None) => {}
                Err(reply) => drop(self.write(&JsonRpcMessage::Error(*reply))),
            }
        }
        self.running.wait().await;
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
