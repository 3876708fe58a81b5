//! The REST API `/v1`, over HTTP or answered by the paper market.

pub(crate) mod assets;
mod pages;
mod rate_limit;
mod write;

use hawser_core::http::{Method, Request, Response, StatusCode};
use hawser_core::{ErrorCode, ToolError, random};
pub(crate) use pages::{PAGE_SIZE, Pages};
pub(crate) use rate_limit::Priority;
use serde_json::Value;
pub(crate) use write::{FailedTry, FailureKind, try_write};

use super::Client;
use super::errors::status_error;
use crate::Result;
use crate::model::VenueKind;
use crate::model::fields::Fields;
use crate::model::market::not_found;
use crate::model::swap::{LegName, Step};
use crate::model::text::sanitize;

/// Checks that an id is safe to put in a path.
pub(crate) fn segment(id: &str) -> Result<&str> {
    if id.len() <= 120 && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Ok(id);
    }
    Err(ToolError::validation(format!(
        "'{}' is no id: ids have only letters, digits, - and _.",
        sanitize(id)
    )))
}

pub(crate) async fn get(client: &Client, path: &str, query: Value) -> Result<Value> {
    send_repeatable(client, &format!("GET {path}"), query, None).await
}

/// Reads `/rfqs/{id}` and its like. The API answers an unknown id with 400 as well as 404.
pub(crate) async fn get_one(client: &Client, kind: &str, id: &str) -> Result<Value> {
    let found = get(client, &format!("/{kind}s/{}", segment(id)?), Value::Null).await;
    found.map_err(|error| match error.code {
        ErrorCode::ValidationError | ErrorCode::TradeNotFound
            if error.details.contains_key("status") =>
        {
            not_found(kind, id).detail("cause", error.message)
        }
        _ => error,
    })
}

/// The account's id, read once.
pub(crate) async fn user_id(client: &Client) -> Result<String> {
    let read = || async { Ok(get(client, "/me", Value::Null).await?.text("userId")?.to_owned()) };
    client.shared.user_id.get_or_try_init(read).await.cloned()
}

/// Asks for the unsigned transaction of one step on a leg, which changes nothing at the venue.
pub(crate) async fn build_transaction(
    client: &Client,
    swap: &str,
    leg: LegName,
    step: Step,
    body: Value,
) -> Result<Value> {
    let target = format!("POST /swaps/{}/legs/{leg}/{step}", segment(swap)?);
    send_repeatable(client, &target, body, Some(random::hex::<16>()?)).await
}

/// Sends a request that is harmless to repeat. `key` is its idempotency key.
async fn send_repeatable(
    client: &Client,
    target: &str,
    body: Value,
    key: Option<String>,
) -> Result<Value> {
    if client.venue() == VenueKind::Paper {
        return parse_response(client, &send_to_paper(client, target, body, None).await?);
    }
    let mut request = request(client, target, &body)?;
    if let Some(key) = key {
        request = request.header("idempotency-key", &key)?;
    }
    rate_limit::admit(client).await?;
    let response = client.read(&request).await?;
    rate_limit::observe(client, &response).await;
    parse_response(client, &response)
}

/// Has the caller's paper market answer a request.
async fn send_to_paper(
    client: &Client,
    target: &str,
    body: Value,
    key: Option<String>,
) -> Result<Response> {
    let reply = client.paper().serve(target, body, key).await?;
    let status = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    Ok(Response { status, headers: Default::default(), body: reply.body.to_string().into_bytes() })
}

/// Builds a request. `target` is a method and a path, and the body of a GET is its query.
fn request(client: &Client, target: &str, body: &Value) -> Result<Request> {
    let (method, path) = target.split_once(' ').unwrap_or(("GET", target));
    let method = Method::from_bytes(method.as_bytes())
        .map_err(|cause| ToolError::internal(cause.to_string()))?;
    let mut url = client.settings().url.clone()?;
    url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
    if method == Method::POST {
        return client.authorize(Request::new(method, url).json(body));
    }
    let query = body.as_object().into_iter().flatten();
    for (name, value) in query.filter(|(_, value)| !value.is_null()) {
        url.query_pairs_mut().append_pair(name, value.as_str().unwrap_or(&value.to_string()));
    }
    client.authorize(Request::new(method, url).header("accept", "application/json")?)
}

fn parse_response(client: &Client, response: &Response) -> Result<Value> {
    let error = match client.json_body(response) {
        Some(body) if response.status.is_success() => return Ok(body),
        body => status_error(response, body.unwrap_or_default().optional_text("error")),
    };
    Err(match response.status {
        StatusCode::UNAUTHORIZED => error.hint(
            "HASHLOCK_API_KEY is wrong, revoked, older than 90 days, or for the other network. \
             Keys are made at https://hashlock.markets/developers.",
        ),
        StatusCode::FORBIDDEN => error.hint(
            "The key may lack a scope: opening requests needs `taker`, and quoting needs `maker`.",
        ),
        _ => error,
    })
}
