//! The REST API `/v1`, over HTTP or answered by the paper market.

mod assets;
mod read;
mod send;

use std::sync::{Arc, Mutex};

pub(crate) use assets::{Asset, assets, resolve};
use hawser_core::http::{Method, Request, Response};
use hawser_core::{ErrorCode, ToolError};
pub(crate) use read::{
    book, offer, read_rfq, read_swap, rfq, rfq_view, swap, swaps, thread_view, total_of,
};
pub(crate) use send::{build, write};
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::desk::Desk;
use crate::fields::{Fields, plain};
use crate::market::not_found;
use crate::write::status_error;
use crate::{Result, Venue, paper};

const MOST_PAGES: usize = 100;

/// What seldom or never changes for one credential.
#[derive(Default)]
pub(crate) struct Cache {
    pub(crate) user_id: OnceCell<String>,
    assets: Mutex<Option<(Instant, Arc<[Asset]>)>>,
}

/// An id that is safe to put in a path.
pub(crate) fn segment(id: &str) -> Result<&str> {
    if id.len() <= 120 && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Ok(id);
    }
    Err(ToolError::validation(format!(
        "'{}' is no id: ids have only letters, digits, - and _.",
        plain(id)
    )))
}

/// `target` is a method and a path. The body of a GET is its query.
fn request(desk: &Desk, target: &str, body: &Value) -> Result<Request> {
    let (method, path) = target.split_once(' ').unwrap_or(("GET", target));
    let method = Method::from_bytes(method.as_bytes())
        .map_err(|cause| ToolError::internal(cause.to_string()))?;
    let mut url = desk.settings.url.clone()?;
    url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
    if method == Method::POST {
        return desk.authorised(Request::new(method, url).json(body));
    }
    for (name, value) in
        body.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
    {
        url.query_pairs_mut().append_pair(name, value.as_str().unwrap_or(&value.to_string()));
    }
    desk.authorised(Request::new(method, url).header("accept", "application/json")?)
}

fn answer(desk: &Desk, response: &Response) -> Result<Value> {
    let error = match desk.body(response) {
        Some(body) if response.status.is_success() => return Ok(body),
        body => status_error(response, body.unwrap_or_default().maybe("error")),
    };
    Err(match response.status.as_u16() {
        401 => error.hint("HASHLOCK_API_KEY is wrong, revoked, older than 90 days, or for the other network. Keys are made at https://hashlock.markets/developers."),
        403 => error.hint("The key may lack a scope: opening requests needs `taker`, and quoting needs `maker`."),
        _ => error,
    })
}

/// Sends a request that is harmless to repeat.
async fn ask(desk: &Desk, target: &str, body: Value, key: Option<String>) -> Result<Value> {
    if desk.venue() == Venue::Paper {
        return answer(desk, &paper::exchange(desk, target, body, None).await?);
    }
    let mut request = request(desk, target, &body)?;
    if let Some(key) = key {
        request = request.header("idempotency-key", &key)?;
    }
    let response = desk.http.read(&request).await;
    answer(
        desk,
        &response
            .map_err(|failure| ToolError::new(ErrorCode::UpstreamRpcError, failure.to_string()))?,
    )
}

pub(crate) async fn get(desk: &Desk, path: &str, query: Value) -> Result<Value> {
    ask(desk, &format!("GET {path}"), query, None).await
}

/// Reads `/rfqs/{id}` and its like. The API answers an unknown id with 400 as well as 404.
pub(crate) async fn get_one(desk: &Desk, kind: &str, id: &str) -> Result<Value> {
    get(desk, &format!("/{kind}s/{}", segment(id)?), Value::Null).await.map_err(|error| match error
        .code
    {
        ErrorCode::ValidationError | ErrorCode::TradeNotFound
            if error.details.contains_key("status") =>
        {
            not_found(kind, id).detail("cause", error.message)
        }
        _ => error,
    })
}

/// Follows cursors until there are more than `enough` items, or no more.
pub(crate) async fn pages(desk: &Desk, path: &str, key: &str, enough: usize) -> Result<Vec<Value>> {
    let (mut items, mut cursor) = (Vec::new(), None::<String>);
    for _ in 0..MOST_PAGES {
        let page = get(desk, path, serde_json::json!({"limit": 100, "cursor": cursor})).await?;
        items.extend_from_slice(page.list(key)?);
        cursor = page.maybe("nextCursor").map(str::to_owned);
        if cursor.is_none() || items.len() > enough {
            return Ok(items);
        }
    }
    Err(ToolError::invalid_state(format!(
        "Hashlock's list of {key} goes on for more than {MOST_PAGES} pages."
    )))
}

pub(crate) async fn user_id(desk: &Desk) -> Result<String> {
    let read = || async { Ok(get(desk, "/me", Value::Null).await?.text("userId")?.to_owned()) };
    desk.cache.user_id.get_or_try_init(read).await.cloned()
}
