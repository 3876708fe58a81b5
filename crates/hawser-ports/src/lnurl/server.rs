//! The LNURL-pay endpoint behind a built-in node's Lightning address.

use axum::Router;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use hawser_core::ToolError;
use hawser_nodes::node::{InvoiceState, InvoiceTerms};
use serde::{Deserialize, Serialize};

use super::{InvoiceReply, PAY_REQUEST_TAG, PayRequest, Refusal, lightning_address};
use crate::http::Reply;
use crate::{LightningNode, Unavailable};

const MIN_MSAT: u64 = 1;
/// 1,000 BTC. JavaScript reads a number of this size exactly.
const MAX_MSAT: u64 = 100_000_000_000_000;
/// A comment is kept as the invoice's memo, and this many characters of any script fit in one.
const MAX_COMMENT_CHARACTERS: usize = 150;

#[derive(Clone)]
struct Endpoint {
    node: LightningNode,
    port: u16,
}

/// The routes of the endpoint of `node`, which is served on `port`.
pub(crate) fn router(node: LightningNode, port: u16) -> Router {
    Router::new()
        .route("/.well-known/lnurlp/{name}", get(pay_request))
        .route("/lnurlp/{name}/callback", get(callback))
        .route("/lnurlp/{name}/verify/{payment_hash}", get(verify))
        .with_state(Endpoint { node, port })
}

impl Endpoint {
    /// The terms on which the node is paid, if `name` is its name.
    async fn terms_for(&self, name: &str) -> Result<PayRequest, Refused> {
        let own = self.node.run(|_, name| name.to_lowercase()).await?;
        if own != name.to_lowercase() {
            return Err(Refused(StatusCode::NOT_FOUND, format!("The only name here is {own}.")));
        }
        let metadata = [
            ["text/plain", &format!("Payment to {own}")],
            ["text/identifier", &lightning_address(&own, self.port)],
        ];
        Ok(PayRequest {
            tag: PAY_REQUEST_TAG.to_owned(),
            callback: self.url(&own, "callback"),
            min_sendable: MIN_MSAT,
            max_sendable: MAX_MSAT,
            metadata: serde_json::to_string(&metadata).unwrap_or_default(),
            comment_allowed: Some(MAX_COMMENT_CHARACTERS),
        })
    }

    fn url(&self, name: &str, path: &str) -> String {
        format!("http://127.0.0.1:{}/lnurlp/{name}/{path}", self.port)
    }
}

async fn pay_request(
    State(endpoint): State<Endpoint>,
    Path(name): Path<String>,
) -> Result<Reply, Refused> {
    Ok(json(StatusCode::OK, &endpoint.terms_for(&name).await?))
}

#[derive(Deserialize)]
struct Order {
    /// In millisatoshis.
    amount: u64,
    #[serde(default)]
    comment: String,
}

async fn callback(
    State(endpoint): State<Endpoint>,
    Path(name): Path<String>,
    order: Result<Query<Order>, QueryRejection>,
) -> Result<Reply, Refused> {
    let terms = endpoint.terms_for(&name).await?;
    let invalid = |reason| Refused(StatusCode::BAD_REQUEST, reason);
    let Some(Query(order)) = order.ok().filter(|it| (MIN_MSAT..=MAX_MSAT).contains(&it.amount))
    else {
        return Err(invalid(format!("Give one amount, of {MIN_MSAT} to {MAX_MSAT} msat.")));
    };
    if order.comment.chars().count() > MAX_COMMENT_CHARACTERS {
        return Err(invalid(format!("A comment has at most {MAX_COMMENT_CHARACTERS} characters.")));
    }
    let terms = InvoiceTerms {
        amount_msat: Some(order.amount),
        memo: order.comment,
        description_hash: Some(terms.description_hash()),
        ..InvoiceTerms::default()
    };
    let invoice = endpoint.node.driver()?.create_invoice(&terms).await?;
    let text = invoice.clone();
    let hash = endpoint.node.run(move |engine, _| engine.decode(&text).ok()?.payment_hash).await?;
    let verify = hash.map(|hash| endpoint.url(&name, &format!("verify/{hash}")));
    Ok(json(StatusCode::OK, &InvoiceReply { pr: invoice, routes: [], verify }))
}

#[derive(Serialize)]
struct Verified {
    status: &'static str,
    settled: bool,
    preimage: Option<String>,
    pr: String,
}

async fn verify(
    State(endpoint): State<Endpoint>,
    Path((name, payment_hash)): Path<(String, String)>,
) -> Result<Reply, Refused> {
    let description_hash = Some(endpoint.terms_for(&name).await?.description_hash());
    let found = endpoint.node.driver()?.invoice(&payment_hash).await?;
    // The node's other invoices are not for this endpoint to show.
    let invoice = found.filter(|it| it.description_hash == description_hash).ok_or_else(|| {
        Refused(StatusCode::NOT_FOUND, "This address gave no invoice with that hash.".into())
    })?;
    let verified = Verified {
        status: "OK",
        settled: invoice.state == InvoiceState::Settled,
        preimage: invoice.preimage,
        pr: invoice.text.unwrap_or_default(),
    };
    Ok(json(StatusCode::OK, &verified))
}

fn json(status: StatusCode, body: &impl Serialize) -> Reply {
    Reply::json(status, serde_json::to_string(body).unwrap_or_default())
}

/// A refusal, with its HTTP status and its reason.
struct Refused(StatusCode, String);

impl From<Unavailable> for Refused {
    fn from(cause: Unavailable) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, cause.to_string())
    }
}

impl From<ToolError> for Refused {
    fn from(error: ToolError) -> Self {
        Self(StatusCode::BAD_REQUEST, error.message)
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        json(self.0, &Refusal::Error { reason: self.1 }).into_response()
    }
}
