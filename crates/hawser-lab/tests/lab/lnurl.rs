//! A node's Lightning address, and paying an LNURL-pay endpoint with `pay_invoice`.

use std::collections::HashMap;

use ::bitcoin::bech32::{self, Bech32, Hrp};
use ::bitcoin::hashes::{Hash, sha256};
use axum::Router;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use hawser_core::Grant;
use hawser_core::http::{Http, Method, Request};
use parking_lot::Mutex;

use super::*;

const METADATA: &str = r#"[["text/plain","tea"]]"#;

async fn get(url: &str) -> (u16, Value) {
    let request = Request::new(Method::GET, url.parse().unwrap());
    let answer = Http::default().once(&request).await.unwrap();
    (answer.status.as_u16(), serde_json::from_slice(&answer.body).unwrap())
}

fn hash_of(text: &str) -> String {
    sha256::Hash::hash(text.as_bytes()).to_string()
}

#[tokio::test]
async fn a_nodes_address_gives_invoices_that_can_be_verified() {
    let bench = Bench::line().await;
    let node = bench.opened("carol").await;
    let host = format!("127.0.0.1:{}", node["ports"]["nwc"]);
    assert_eq!(node["lightningAddress"], format!("carol@{host}"));
    let (_, terms) = get(&format!("http://{host}/.well-known/lnurlp/carol")).await;
    let callback = terms["callback"].as_str().unwrap();
    let (_, reply) = get(&format!("{callback}?amount=1500&comment=th%C3%A9+%26+cake")).await;
    assert_eq!(reply["routes"], json!([]));
    let decoded = bench.ok("decode_invoice", json!({"invoice": reply["pr"]})).await;
    assert_eq!(decoded["descriptionHash"], hash_of(terms["metadata"].as_str().unwrap()));
    assert_eq!((&decoded["amountMsat"], &decoded["memo"]), (&json!(1_500), &json!("")));

    let verify = reply["verify"].as_str().unwrap();
    let unpaid = json!({"status": "OK", "settled": false, "preimage": null, "pr": reply["pr"]});
    assert_eq!(get(verify).await.1, unpaid);
    let paid = bench.ok("pay_invoice", json!({"fromNode": "alice", "invoice": reply["pr"]})).await;
    let (_, verified) = get(verify).await;
    assert_eq!((&verified["settled"], &verified["preimage"]), (&json!(true), &paid["preimage"]));
    assert_eq!(bench.on_node("list_invoices", "carol").await["invoices"][0]["memo"], "thé & cake");

    let other = bench.pay("alice", "carol", 1).await["paymentHash"].take();
    for (url, status, words) in [
        (format!("http://{host}/.well-known/lnurlp/bob"), 404, "only name here is carol"),
        (format!("http://{host}/lnurlp/carol/verify/{}", other.as_str().unwrap()), 404, "gave no"),
        (callback.to_owned(), 400, "one amount"),
        (format!("{callback}?amount=0"), 400, "one amount"),
        (format!("{callback}?amount=1.5"), 400, "one amount"),
        (format!("{callback}?amount=1&comment={}", "x".repeat(151)), 400, "150 characters"),
    ] {
        let (got, body) = get(&url).await;
        let is_explained = body["reason"].as_str().unwrap().contains(words);
        assert!(got == status && body["status"] == "ERROR" && is_explained, "{url}: {got} {body}");
    }
}

#[tokio::test]
async fn an_address_is_paid_however_it_is_written() {
    let bench = Bench::line().await;
    let port = bench.opened("carol").await["ports"]["nwc"].take();
    let url = format!("http://127.0.0.1:{port}/.well-known/lnurlp/carol");
    let lnurl = bech32::encode::<Bech32>(Hrp::parse("lnurl").unwrap(), url.as_bytes()).unwrap();
    for target in [
        format!("carol@127.0.0.1:{port}"),
        format!(" lightning:Carol@LocalHost:{port}\n"),
        format!("LIGHTNING:{}", lnurl.to_uppercase()),
        lnurl,
        url.replace("http:", "lnurlp:"),
        url,
    ] {
        let order =
            json!({"fromNode": "alice", "invoice": target, "amountMsat": 1_500, "comment": "a&b"});
        let paid = bench.ok("pay_invoice", order).await;
        assert_eq!(paid["message"], "Paid 1500 msat: alice → bob → carol.");
        let newest = bench.on_node("list_invoices", "carol").await["invoices"][0].take();
        assert_eq!((&newest["invoice"], &newest["memo"]), (&paid["invoice"], &json!("a&b")));
    }
}

/// A user's own endpoint. It answers each path as it is told, and notes what it was asked.
#[derive(Clone, Default)]
struct Endpoint {
    port: u16,
    /// A string is a redirect, and a number a status.
    answers: Arc<Mutex<HashMap<&'static str, Value>>>,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Endpoint {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = Self { port: listener.local_addr().unwrap().port(), ..Self::default() };
        let serving = endpoint.clone();
        let router = Router::new().fallback(async move |uri: Uri| serving.answer(&uri));
        tokio::spawn(axum::serve(listener, router).into_future());
        endpoint
    }

    fn answer(&self, uri: &Uri) -> Response {
        self.asked.lock().push(uri.to_string());
        match &self.answers.lock()[uri.path()] {
            Value::String(location) => Redirect::temporary(location).into_response(),
            Value::Number(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
            body => body.to_string().into_response(),
        }
    }

    /// A first answer that is in order, but for `changes`.
    fn terms(&self, changes: Value) -> Value {
        let mut terms = json!({
            "tag": "payRequest", "callback": format!("http://localhost:{}/pay?shop=1", self.port),
            "minSendable": 1_000, "maxSendable": 9_000, "metadata": METADATA,
        });
        terms.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        terms
    }

    /// Sets the two answers, and gives the arguments that pay 2 sats here.
    fn order(&self, first: Value, second: Value) -> Value {
        self.answers.lock().extend([("/.well-known/lnurlp/shop", first), ("/pay", second)]);
        json!({"fromNode": "alice", "invoice": format!("shop@localhost:{}", self.port), "amount": 2})
    }
}

async fn reply(bench: &Bench, sats: u64, description_hash: Option<String>) -> Value {
    let terms = json!({"nodeName": "bob", "amount": sats, "descriptionHash": description_hash});
    json!({"pr": bench.ok("create_invoice", terms).await["invoice"], "routes": []})
}

#[tokio::test]
async fn an_endpoint_that_breaks_the_protocol_is_told_how_and_not_paid() {
    use ErrorCode::{InvalidState, Unavailable, ValidationError};
    let bench = Bench::line().await;
    let endpoint = Endpoint::start().await;
    let good = reply(&bench, 2, Some(hash_of(METADATA))).await;
    let terms = |changes| endpoint.terms(changes);
    // A name under .invalid leads nowhere, should the check ever let it through.
    let elsewhere = "http://shop.invalid/pay";
    for (first, code, words) in [
        (json!(500), InvalidState, "The endpoint answered 500"),
        (
            json!({"status": "ERROR", "reason": "Closed."}),
            InvalidState,
            "endpoint refused: Closed.",
        ),
        (json!({"tag": "withdrawRequest"}), InvalidState, "tag is 'withdrawRequest'"),
        (json!({"tag": "payRequest"}), InvalidState, "missing field `callback`"),
        (terms(json!({"metadata": "[]"})), InvalidState, "text/plain"),
        (terms(json!({"minSendable": 3_000})), ValidationError, "3000 to 9000 msat, not 2000"),
        (terms(json!({"minSendable": 10_000})), InvalidState, "above its maxSendable"),
        (terms(json!({"callback": "pay"})), InvalidState, "callback is not a URL"),
        (terms(json!({"callback": elsewhere})), ValidationError, "callback leads to http://shop."),
        (json!(elsewhere), ValidationError, "endpoint's redirect leads to http://shop.invalid"),
        (json!("/.well-known/lnurlp/shop"), InvalidState, "redirects more than 3 times"),
        (terms(json!({"padding": "x".repeat(300_000)})), Unavailable, "more than 262144 bytes"),
    ] {
        bench.refused("pay_invoice", endpoint.order(first, good.clone()), code, words).await;
    }
    for (second, code, words) in [
        (json!(elsewhere), ValidationError, "callback's redirect leads to"),
        (json!({"pr": "lnbcrt1"}), InvalidState, "pr cannot be read"),
        (reply(&bench, 3, Some(hash_of(METADATA))).await, InvalidState, "3000 msat, not the 2000"),
        (reply(&bench, 2, Some(hash_of("tea"))).await, InvalidState, "has the description hash"),
        (reply(&bench, 2, None).await, InvalidState, "has no description hash"),
    ] {
        bench.refused("pay_invoice", endpoint.order(terms(json!({})), second), code, words).await;
    }
    for (argument, value, words) in [
        ("comment", json!("hello"), "takes no comment"),
        ("amount", Value::Null, "so give an amount"),
        ("invoice", json!("shop@shop.invalid"), "endpoint leads to https://shop.invalid"),
        ("invoice", json!("shop@localhost@shop.invalid"), "a name, an @ and a host"),
        ("invoice", json!("lnurl1qqqq"), "mistyped or cut short"),
    ] {
        let mut order = endpoint.order(terms(json!({})), good.clone());
        order[argument] = value;
        bench.refused("pay_invoice", order, ValidationError, words).await;
    }
    assert_eq!(bench.ok("list_payments", json!({})).await["total"], 0);

    endpoint.answers.lock().insert("/moved", terms(json!({})));
    bench.ok("pay_invoice", endpoint.order(json!("/moved"), good)).await;
    assert_eq!(endpoint.asked.lock().last().unwrap(), "/pay?shop=1&amount=2000");
}

#[tokio::test]
async fn a_caller_that_may_not_dial_pays_only_the_networks_own_addresses() {
    let bench = Bench::line().await;
    let endpoint = Endpoint::start().await;
    let call = || Call::default().with_grant(Grant::over_http(None));
    let mut order = endpoint.order(endpoint.terms(json!({})), Value::Null);
    let error = bench.call("pay_invoice", order.clone(), call()).await.unwrap_err();
    assert!(error.message.ends_with("is off over HTTP, since it dials from the server's machine."));
    assert!(endpoint.asked.lock().is_empty());

    order["invoice"] = bench.opened("bob").await["lightningAddress"].take();
    assert_eq!(bench.call("pay_invoice", order, call()).await.unwrap()["status"], "succeeded");
}
