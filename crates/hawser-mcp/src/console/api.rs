//! What the page asks for: `POST api/ACTION` with JSON, answered by `{result}` or `{error}`.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::Response;
use hawser_core::journal::{Filter, Outcome};
use hawser_core::{Call, CallError, ErrorCode, ToolError, suggest};
use hawser_http::{BodyLimits, read_body};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Server;
use crate::{journal_json, response};

const BODY_LIMITS: BodyLimits = BodyLimits { max_bytes: 1 << 20, timeout: Duration::from_secs(60) };
const MAX_WRITES: u32 = 2_000;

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
struct Withdraw {
    id: String,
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

pub(super) async fn respond(server: Arc<Server>, action: String, body: Body) -> Response {
    let answer = match read_and_run(server, action, body).await {
        Ok(result) => json!({ "result": result }),
        Err(error) => error.envelope(),
    };
    response::json(StatusCode::OK, &answer)
}

async fn read_and_run(server: Arc<Server>, action: String, body: Body) -> Result<Value, ToolError> {
    let body = read_body(body, BODY_LIMITS)
        .await
        .map_err(|cause| ToolError::validation(format!("The body cannot be read. {cause}")))?;
    let shutdown = server.shutdown.clone();
    // In a task of its own, an action runs to its end whatever becomes of the page.
    let running = shutdown.spawn(async move { server.run_action(&action, &body).await });
    running.await.map_err(|cause| ToolError::internal(cause.to_string()))?
}

impl Server {
    async fn run_action(&self, action: &str, body: &[u8]) -> Result<Value, ToolError> {
        let journal = self.config.guard().journal();
        match action {
            "call" => {
                let CallTool { tool, arguments } = parse(body)?;
                match self.catalogue.call(&tool, arguments, Call::default()).await {
                    Ok(output) => Ok(output.structured().into()),
                    Err(CallError::Failed(error)) => Err(error),
                    Err(CallError::UnknownTool(problem)) => Err(not_found(problem)),
                }
            }
            "waiting" => {
                let deals = journal.open_approvals().await?;
                let writes = journal.unknown_outcomes().await?;
                let standing = journal.standing_approvals().await?;
                let standing: Value = standing.iter().map(journal_json::standing).collect();
                Ok(json!({
                    "approvals": deals.iter().map(journal_json::approval).collect::<Value>(),
                    "unknown_outcomes": writes.iter().map(journal_json::write).collect::<Value>(),
                    "standing_approvals": standing,
                }))
            }
            "decide" => {
                let Decide { id, approved } = parse(body)?;
                Ok(journal_json::approval(&journal.decide(&id, approved).await?))
            }
            "withdraw" => {
                let Withdraw { id } = parse(body)?;
                Ok(journal_json::standing(&journal.withdraw_standing(&id).await?))
            }
            "settle" => {
                let Settle { id, happened } = parse(body)?;
                Ok(journal_json::write(&journal.settle(&id, happened).await?))
            }
            "tools" => Ok(json!({ "tools": journal.tools().await? })),
            "log" => {
                let Log { service, tool, outcome, limit } = parse(body)?;
                let outcomes = Vec::from_iter(outcome);
                let page_size = limit.min(MAX_WRITES);
                let limit = Some(page_size + 1);
                let records = journal
                    .log(Filter { service, tool, outcomes, limit, ..Filter::default() })
                    .await?;
                let writes = records.iter().take(page_size as usize).map(journal_json::write);
                Ok(json!({
                    "writes": writes.collect::<Value>(),
                    "has_more": records.len() > page_size as usize,
                }))
            }
            _ => Err(not_found(format!("Unknown action '{}'.", suggest::excerpt(action)))),
        }
    }
}

fn parse<Input: DeserializeOwned>(body: &[u8]) -> Result<Input, ToolError> {
    serde_json::from_slice(body)
        .map_err(|cause| ToolError::validation(format!("The request is malformed: {cause}.")))
}

fn not_found(problem: String) -> ToolError {
    ToolError::new(ErrorCode::NotFound, problem)
}
