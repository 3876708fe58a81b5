//! The forms in which REST takes requests and gives responses.

use axum::body::Body;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use futures_util::SinkExt;
use http_body_util::BodyExt;
use tokio_tungstenite::tungstenite::Message;

use super::transport::{next_json, websocket};
use super::*;

/// The status and the JSON that a request gets, with `body` sent as it is.
async fn exchange(app: &App, verb: &str, target: &str, body: &str) -> (u16, Value) {
    let request = app.rest_request(verb, target, &Value::Null).map(|_| Body::from(body.to_owned()));
    let response = app.send_rest(request).await;
    let status = response.status().as_u16();
    (status, serde_json::from_slice(&response.collect().await.unwrap().to_bytes()).unwrap())
}

/// Checks a node that has no invoices yet. A real LND passes too.
pub(super) async fn check_forms(app: &App) {
    check_bodies(app).await;
    check_parameters(app).await;
    check_errors(app).await;
    check_websocket_body(app).await;
}

async fn check_bodies(app: &App) {
    // Bytes that the two alphabets of base64 write differently.
    let preimage = |last: u8| [[0xfb; 31].as_slice(), &[last]].concat();
    for (index, body) in [
        json!({"value_msat": "1500", "r_preimage": STANDARD.encode(preimage(1))}),
        json!({"valueMsat": 1500, "rPreimage": URL_SAFE.encode(preimage(2)), "memo": null}),
        json!({"value_msat": 1.5e3, "r_preimage": STANDARD.encode(preimage(3)).replace('=', "")}),
        json!({"value_msat": 1500, "r_preimage": STANDARD.encode(preimage(4)), "is_amp": false}),
    ]
    .into_iter()
    .enumerate()
    {
        let added = app.post("/v1/invoices", body).await;
        assert_eq!(added["add_index"], (index + 1).to_string());
        let hash = hex::encode(STANDARD.decode(added["r_hash"].as_str().unwrap()).unwrap());
        let invoice = app.get(&format!("/v1/invoice/{hash}")).await;
        assert_eq!(invoice["r_preimage"], STANDARD.encode(preimage(index as u8 + 1)));
        let forms = ["value_msat", "memo", "state", "settled", "htlcs", "amp_invoice_state"];
        assert_eq!(
            json!(forms.map(|name| &invoice[name])),
            json!(["1500", "", "OPEN", false, [], {}])
        );
        assert_eq!(invoice.get("blinded_path_config"), Some(&Value::Null));
    }
    assert_eq!(exchange(app, "POST", "/v1/invoices", "").await.1["add_index"], "5");
}

async fn check_parameters(app: &App) {
    for (query, indexes) in [
        ("num_max_invoices=2", json!(["1", "2"])),
        ("numMaxInvoices=2&reversed=true", json!(["4", "5"])),
        ("num_max_invoices=1&reversed=True&pending_only=1", json!(["5"])),
        ("index_offset=%34&reversed=false", json!(["5"])),
    ] {
        let listed = app.get(&format!("/v1/invoices?{query}")).await;
        assert_eq!(column(&listed["invoices"], "add_index"), indexes, "{query}");
    }
    let invoice = app.get("/v1/invoices").await["invoices"][0].take();
    let hash = STANDARD.decode(invoice["r_hash"].as_str().unwrap()).unwrap();
    let escaped =
        STANDARD.encode(&hash).replace('+', "%2B").replace('/', "%2F").replace('=', "%3D");
    for query in [
        format!("payment_hash={escaped}"),
        format!("payment_hash={}&lookup_modifier=DEFAULT", URL_SAFE.encode(&hash)),
        format!("paymentHash={escaped}&lookup_modifier=0"),
    ] {
        assert_eq!(app.get(&format!("/v2/invoices/lookup?{query}")).await, invoice, "{query}");
    }
    let target = format!("/v2/invoices/subscribe/{}", URL_SAFE.encode(&hash));
    assert_eq!(app.rest_stream("GET", &target, Value::Null).await.ok().await["add_index"], "1");
}

async fn check_errors(app: &App) {
    let deep = format!("{{\"memo\": {}", "[".repeat(100_000));
    let unknown_hash = format!("/v1/invoice/{}", "00".repeat(32));
    let mut wrong = Vec::new();
    for (verb, target, body, expected) in [
        ("POST", "/v1/invoices", "{", (400, 3)),
        ("POST", "/v1/invoices", "[]", (400, 3)),
        ("POST", "/v1/invoices", &deep, (400, 3)),
        ("POST", "/v1/invoices", r#"{"value": "ten"}"#, (400, 3)),
        ("POST", "/v1/invoices", r#"{"value": 1.5}"#, (400, 3)),
        ("POST", "/v1/invoices", r#"{"value": "9223372036854775808"}"#, (400, 3)),
        ("POST", "/v1/invoices", r#"{"value": 1e30}"#, (400, 3)),
        ("POST", "/v1/invoices", r#"{"memo": 5}"#, (400, 3)),
        ("POST", "/v1/invoices", r#"{"private": "yes"}"#, (400, 3)),
        ("POST", "/v1/invoices", r#"{"r_preimage": "not base64"}"#, (400, 3)),
        ("POST", "/v1/invoices", r#"{"value_msat": 1000, "valueMsat": 2000}"#, (400, 3)),
        ("GET", "/v1/invoices?reversed=maybe", "", (400, 3)),
        ("GET", "/v1/invoices?index_offset=-1", "", (400, 3)),
        ("GET", "/v1/invoices?index_offset=1&index_offset=2", "", (400, 3)),
        ("GET", "/v1/invoices?index_offset.part=1", "", (400, 3)),
        ("GET", "/v2/invoices/lookup?payment_hash=AA==&payment_addr=AA==", "", (400, 3)),
        ("GET", &unknown_hash, "", (404, 5)),
    ] {
        let (status, error) = exchange(app, verb, target, body).await;
        if (status, &error["code"], keys(&error))
            != (expected.0, &json!(expected.1), "code message details".into())
        {
            wrong.push(format!("{verb} {target} {body:.40}: {status} {error}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");

    // A stream wraps the error of its call, but not that of a request which cannot be read.
    let untracked = format!("/v2/router/track/{}", URL_SAFE.encode([0; 32]));
    let (status, answer) = exchange(app, "GET", &untracked, "").await;
    assert_eq!((status, &answer["error"]["code"]), (404, &json!(5)), "{answer}");
    let (status, answer) = exchange(app, "POST", "/v2/router/send", "{").await;
    assert_eq!((status, &answer["code"]), (400, &json!(3)), "{answer}");
}

async fn check_websocket_body(app: &App) {
    let mut socket = websocket(app, "/v1/invoices?method=POST").await;
    socket.send(Message::text(r#"{"value": 5}"#)).await.unwrap();
    assert_eq!(next_json(&mut socket).await["add_index"], "6");
    let mut socket = websocket(app, "/v1/invoices/subscribe?method=GET&add_index=5").await;
    assert_eq!(next_json(&mut socket).await["result"]["value"], "5");
}

#[tokio::test]
async fn requests_and_responses_have_lnds_forms() {
    check_forms(&App::open(&Bench::started(1, 1).await, "alice").await).await;
}

#[tokio::test]
async fn nested_repeated_and_map_parameters_reach_the_handler() {
    let bench = Bench::line().await;
    let alice = App::open(&bench, "alice").await;
    let carol = App::open(&bench, "carol").await.node["pubkey"].take();
    let route = async |query: &str| {
        let target = format!("/v1/graph/routes/{}/1000?{query}", carol.as_str().unwrap());
        Ok::<_, client::Failure>(alice.rest("GET", &target, Value::Null).await?["routes"][0].take())
    };
    let found = route("fee_limit.fixed=100&dest_custom_records%5B65537%5D=AQI%3D").await.unwrap();
    assert_eq!(found["hops"][1]["custom_records"], json!({"65537": "AQI="}));
    assert!(route("feeLimit.fixedMsat=1").await.is_err());
    let first = found["hops"][0]["chan_id"].as_str().unwrap();
    assert!(route(&format!("outgoing_chan_ids={first}&outgoing_chan_ids=1")).await.is_ok());
    assert!(route("outgoing_chan_ids=1").await.is_err());
    route("fee_limit.tip=1").await.unwrap_err().assert_is(12, "the field tip of FeeLimit");
}

#[tokio::test]
async fn an_option_that_is_not_declared_is_refused_and_nothing_is_done() {
    let bench = Bench::started(1, 1).await;
    let alice = App::open(&bench, "alice").await;
    let amp = alice.rest("POST", "/v1/invoices", json!({"value": 1, "is_amp": true})).await;
    amp.unwrap_err().assert_is(12, "the field is_amp of AddInvoiceRequest. Use a real LND");
    for (value, named) in
        [("HTLC_SET_ONLY", "HTLC_SET_ONLY of LookupModifier"), ("1", "value 1 of")]
    {
        let target = format!("/v2/invoices/lookup?lookup_modifier={value}");
        alice.rest("GET", &target, Value::Null).await.unwrap_err().assert_is(12, named);
    }
    let oversized = alice.rest("POST", "/v1/invoices", json!({"memo": "m".repeat(5 << 20)})).await;
    oversized.unwrap_err().assert_is(8, "4194304 bytes at most");
    assert_eq!(alice.get("/v1/invoices").await["invoices"], json!([]));
}
