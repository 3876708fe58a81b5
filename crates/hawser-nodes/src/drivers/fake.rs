//! A stand-in for a daemon's HTTP API, which answers each path as a test has told it to.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::Value;
use tokio::net::TcpListener;

use crate::node::{ChannelTerms, CheckedInvoice, PaymentTarget};

#[derive(Clone)]
pub(super) enum Answer {
    Ok(Value),
    Refused(u16, Value),
    /// The request arrives, and the connection then ends.
    Lost,
}

#[derive(Clone)]
pub(super) struct Heard {
    pub(super) method: String,
    pub(super) headers: HeaderMap,
    pub(super) body: String,
}

pub(super) struct FakeApi {
    pub(super) port: u16,
    answers: Mutex<HashMap<String, VecDeque<Answer>>>,
    heard: Mutex<Vec<Heard>>,
}

impl FakeApi {
    /// It takes `POST {prefix}/{method}`.
    pub(super) async fn start(prefix: &str) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let api = Arc::new(Self { port, answers: Mutex::default(), heard: Mutex::default() });
        let routes = Router::new()
            .route(&format!("{prefix}/{{method}}"), axum::routing::post(serve))
            .route("/wallet/", axum::routing::post(serve));
        tokio::spawn(axum::serve(listener, routes.with_state(api.clone())).into_future());
        api
    }

    pub(super) fn answer(&self, method: &str, answer: Value) {
        self.answer_in_turn(method, [Answer::Ok(answer)]);
    }

    /// The last is repeated.
    pub(super) fn answer_in_turn<const N: usize>(&self, method: &str, answers: [Answer; N]) {
        self.answers.lock().unwrap().insert(method.to_owned(), answers.into());
    }

    pub(super) fn heard(&self, method: &str) -> Vec<Heard> {
        self.heard.lock().unwrap().iter().filter(|it| it.method == method).cloned().collect()
    }
}

async fn serve(
    State(api): State<Arc<FakeApi>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, String) {
    let method = uri.path().rsplit('/').next().unwrap().to_owned();
    let answer = api.answers.lock().unwrap().get_mut(&method).and_then(|answers| {
        if answers.len() > 1 { answers.pop_front() } else { answers.front().cloned() }
    });
    api.heard.lock().unwrap().push(Heard { method, headers, body });
    match answer {
        Some(Answer::Ok(body)) => (StatusCode::OK, body.to_string()),
        Some(Answer::Refused(status, body)) => (status.try_into().unwrap(), body.to_string()),
        // Unwinding ends the connection's task, and so the connection.
        Some(Answer::Lost) => std::panic::resume_unwind(Box::new(())),
        None => (StatusCode::NOT_FOUND, "the test gave no answer for this".to_owned()),
    }
}

pub(super) fn bill(is_open: bool) -> PaymentTarget {
    PaymentTarget::Invoice(CheckedInvoice {
        text: "lnbcrt1".into(),
        payment_hash: "aa".into(),
        destination: "02bb".into(),
        amount_msat: 7_000,
        is_open,
    })
}

pub(super) fn private_terms() -> ChannelTerms {
    ChannelTerms { peer: "02bb".into(), capacity: 50_000, push: 9, is_private: true, feerate: 2 }
}
