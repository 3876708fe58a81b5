//! What the page asks for: `POST api/ACTION` with JSON, answered by `{result}` or `{error}`.

use std::sync::Arc;

use hawser_core::journal::{Filter, Outcome};
use hawser_core::{Call, CallError, ErrorCode, ToolError, suggest};
use http_body_util::{BodyExt, Limited};
use hyper::StatusCode;
use hyper::body::Incoming;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Server;
use crate::journal_json;
use crate::mcp::http::reply::{self, Reply};

const LARGEST_BODY: usize = 1 << 20;
const MOST_WRITES: u32 = 2_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallTool {
    tool: String,
    #[serde(default)]
    arguments: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Decide {
    id: String,
    approved: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settle {
    id: String,
    happened: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Log {
    service: Option<String>,
    tool: Option<String>,
    outcome: Option<Outcome>,
    limit: u32,
}

pub(super) async fn answer(server: Arc<Server>, action: String, body: Incoming) -> Reply {
    let calls = server.calls.clone();
    // In a task of its own, a call runs to its end whatever becomes of the page.
    let outcome = match Limited::new(body, LARGEST_BODY).collect().await {
        Ok(body) => calls.spawn(async move { server.act(&action, &body.to_bytes()).await }).await,
        Err(cause) => Ok(Err(ToolError::validation(format!("The body cannot be read: {cause}.")))),
    };
    let body = match outcome.unwrap_or_else(|cause| Err(ToolError::internal(cause.to_string()))) {
        Ok(result) => json!({ "result": result }),
        Err(error) => error.envelope(),
    };
    reply::json(StatusCode::OK, &body)
}

impl Server {
    async fn act(&self, action: &str, body: &[u8]) -> Result<Value, ToolError> {
        let journal = self.config.guard().journal();
        match action {
            "call" => {
                let CallTool { tool, arguments } = read(body)?;
                match self.catalogue.call(&tool, arguments, Call::default()).await {
                    Ok(output) => Ok(output.structured().into()),
                    Err(CallError::Failed(error)) => Err(error),
                    Err(CallError::UnknownTool(problem)) => Err(missing(problem)),
                }
            }
            "waiting" => {
                let (deals, writes) =
                    (journal.open_approvals().await?, journal.unknown_outcomes().await?);
                Ok(json!({
                    "approvals": deals.iter().map(journal_json::approval).collect::<Value>(),
                    "unknown_outcomes": writes.iter().map(journal_json::write).collect::<Value>(),
                }))
            }
            "decide" => {
                let Decide { id, approved } = read(body)?;
                Ok(journal_json::approval(&journal.decide(&id, approved).await?))
            }
            "settle" => {
                let Settle { id, happened } = read(body)?;
                Ok(journal_json::write(&journal.settle(&id, happened).await?))
            }
            "tools" => Ok(json!({ "tools": journal.tools().await? })),
            "log" => {
                let Log { service, tool, outcome, limit } = read(body)?;
                let (outcomes, most) = (Vec::from_iter(outcome), limit.min(MOST_WRITES));
                let limit = Some(most + 1);
                let records = journal
                    .log(Filter { service, tool, outcomes, limit, ..Filter::default() })
                    .await?;
                let writes = records.iter().take(most as usize).map(journal_json::write);
                Ok(json!({
                    "writes": writes.collect::<Value>(),
                    "has_more": records.len() > most as usize,
                }))
            }
            _ => Err(missing(format!("Unknown action '{}'.", suggest::excerpt(action)))),
        }
    }
}

fn read<Input: DeserializeOwned>(body: &[u8]) -> Result<Input, ToolError> {
    serde_json::from_slice(body)
        .map_err(|cause| ToolError::validation(format!("The request is malformed: {cause}.")))
}

fn missing(problem: String) -> ToolError {
    ToolError::new(ErrorCode::NotFound, problem)
}
