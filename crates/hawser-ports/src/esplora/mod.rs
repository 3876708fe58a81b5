//! The Esplora API.

mod routes;
mod types;

use axum::Router;
use axum::extract::{Request, State};

use crate::http::{self, Cors, Reply};
use crate::{Backend, Handler};

/// Serves the Esplora API, at `/` and at `/api`. A wallet in a local web page may read it too.
pub fn handler<B: Backend>(backend: B) -> Handler {
    http::handler(Router::new().fallback(serve::<B>).with_state(backend), Cors::LocalPages)
}

async fn serve<B: Backend>(State(backend): State<B>, request: Request) -> Result<Reply, Reply> {
    let (head, body) = request.into_parts();
    let body = http::read_body(body).await?;
    backend.run(move |network, _| routes::route(network, &head.method, &head.uri, &body)).await?
}
