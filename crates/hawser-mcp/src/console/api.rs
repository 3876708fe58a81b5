//! What the page asks for: `POST api/ACTION` with JSON, answered by `{result}` or `{error}`.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::Response;
use hawser_core::{ErrorCode, ToolError, suggest};
use hawser_http::{BodyLimits, read_body};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Server, qr};
use crate::response;

pub(super) const JSON_LIMITS: BodyLimits =
    BodyLimits { max_bytes: 1 << 20, timeout: Duration::from_secs(60) };

pub(super) async fn respond(server: Arc<Server>, action: String, body: Body) -> Response {
    let work = |server: Arc<Server>| async move {
        server.run_action(&action, &read(body, JSON_LIMITS).await?).await
    };
    answer(server.detached(work).await)
}

impl Server {
    async fn run_action(&self, action: &str, body: &[u8]) -> Result<Value, ToolError> {
        match action {
            "ping" => Ok(Value::Null),
            "call" => self.call(parse(body)?).await,
            "progress" => to_json(self.running.progress(&parse(body)?)),
            "cancel" => to_json(self.running.cancel(&parse(body)?)),
            #[cfg(feature = "lab")]
            "connection" => to_json(self.connection(parse(body)?).await?),
            "qr" => to_json(qr::encode(&parse(body)?)?),
            "waiting" => to_json(self.waiting().await?),
            "decide" => self.decide(parse(body)?).await,
            "withdraw" => self.withdraw(parse(body)?).await,
            "settle" => self.settle(parse(body)?).await,
            "tools" => self.tools().await,
            "log" => to_json(self.log(parse(body)?).await?),
            #[cfg(feature = "hashlock")]
            "swaps" => to_json(self.venues.read(parse(body)?).await),
            #[cfg(feature = "huly")]
            "changes" => to_json(self.changes(parse(body)?).await?),
            #[cfg(feature = "huly")]
            "undo" => to_json(self.undo(parse(body)?).await?),
            _ => {
                let problem = format!("Unknown action '{}'.", suggest::excerpt(action));
                Err(ToolError::new(ErrorCode::NotFound, problem))
            }
        }
    }

    /// Runs `work` in a task of its own, so that it ends whatever becomes of the page.
    pub(super) async fn detached<Work, Output>(
        self: Arc<Self>,
        work: impl FnOnce(Arc<Self>) -> Work,
    ) -> Result<Output, ToolError>
    where
        Work: Future<Output = Result<Output, ToolError>> + Send + 'static,
        Output: Send + 'static,
    {
        let running = self.shutdown.clone().spawn(work(self));
        running.await.map_err(|cause| ToolError::internal(cause.to_string()))?
    }
}

/// The response that carries an action's result or error.
pub(super) fn answer(outcome: Result<Value, ToolError>) -> Response {
    let answer = match outcome {
        Ok(result) => json!({ "result": result }),
        Err(error) => error.envelope(),
    };
    response::json(StatusCode::OK, &answer)
}

pub(super) async fn read(body: Body, limits: BodyLimits) -> Result<Bytes, ToolError> {
    read_body(body, limits)
        .await
        .map_err(|cause| ToolError::validation(format!("The body cannot be read. {cause}")))
}

pub(super) fn parse<Input: DeserializeOwned>(body: &[u8]) -> Result<Input, ToolError> {
    serde_json::from_slice(body)
        .map_err(|cause| ToolError::validation(format!("The request is malformed: {cause}.")))
}

fn to_json(result: impl Serialize) -> Result<Value, ToolError> {
    serde_json::to_value(result).map_err(|cause| ToolError::internal(cause.to_string()))
}
