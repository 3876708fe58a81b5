//! Macaroons: what each allows, and the errors for those that allow nothing.

use ::bitcoin::hashes::{Hash, HashEngine, Hmac, HmacEngine, sha256};

use super::client::Failure;
use super::*;

/// Adds a first-party caveat as a client does, without the root key.
fn with_caveat(macaroon: &str, condition: &str) -> String {
    let bytes = hex::decode(macaroon).unwrap();
    let (front, signature) = bytes.split_at(bytes.len() - 32);
    let mut engine = HmacEngine::<sha256::Hash>::new(signature);
    engine.input(condition.as_bytes());
    // The end of the caveats, and the signature's type and length.
    let (sections, end) = front.split_at(front.len() - 3);
    let caveat = [&[2, condition.len() as u8], condition.as_bytes(), &[0]].concat();
    hex::encode([sections, &caveat, end, Hmac::from_engine(engine).as_byte_array()].concat())
}

/// Tries good and bad macaroons on `app`, whose peer `other` has its own. A real LND passes too.
pub(super) async fn check_macaroons(app: &App, other: &App) {
    const MISMATCH: &str = "verification failed: signature mismatch after caveat verification";
    const EXPIRED: &str =
        "caveat \"time-before 2020-01-01T00:00:00Z\" not satisfied: macaroon has expired";
    let admin = app.macaroon.clone().unwrap();
    let limited = |condition| Some(with_caveat(&admin, condition));
    let expired = with_caveat(&admin, "time-before 2020-01-01T00:00:00Z");
    let cases = [
        (Some(admin.clone()), None),
        (Some(admin.to_uppercase()), None),
        (app.with_macaroon("readonlyMacaroon").macaroon, None),
        (limited("time-before 2999-01-01T00:00:00.123456789Z"), None),
        (limited("ipaddr 127.0.0.1"), None),
        (limited("iprange 127.0.0.0/8"), None),
        (app.with_macaroon("invoiceMacaroon").macaroon, Some("permission denied")),
        (Some(expired.clone()), Some(EXPIRED)),
        (Some(with_caveat(&expired, "time-before 2999-01-01T00:00:00Z")), Some(EXPIRED)),
        (limited("time-before soon"), Some("not satisfied: parsing time")),
        (
            limited("ipaddr 192.0.2.1"),
            Some("not satisfied: macaroon locked to different IP address"),
        ),
        (
            limited("iprange 192.0.2.0/24"),
            Some("not satisfied: macaroon locked to different IP range"),
        ),
        (limited("weekday monday"), Some("not satisfied: caveat not recognized")),
        (Some(expired.replace(&hex::encode("2020"), &hex::encode("2999"))), Some(MISMATCH)),
        (other.macaroon.clone(), Some(MISMATCH)),
        (None, Some("expected 1 macaroon, got 0")),
        (Some(String::new()), Some("empty macaroon data")),
        (Some("zz".into()), Some("encoding/hex: invalid byte: U+007A 'z'")),
        (Some("abc".into()), Some("encoding/hex: odd length hex string")),
        (Some("abcd".into()), Some("cannot determine data format of binary-encoded macaroon")),
        (Some(admin[..60].into()), Some("unmarshal v2: field data extends past end of buffer")),
        (Some("02".into()), Some("unmarshal v2: section extends past end of buffer")),
    ];
    let mut wrong = Vec::new();
    for (index, (macaroon, expected)) in cases.into_iter().enumerate() {
        let mut app = app.clone();
        app.macaroon = macaroon;
        let over_grpc = app.grpc("lnrpc.Lightning/GetInfo", json!({})).await.err();
        let over_rest = app.rest("GET", "/v1/getinfo", Value::Null).await.err();
        let is_expected = match (&over_grpc, expected) {
            (Some(Failure { code: 2, message }), Some(words)) => message.contains(words),
            (failure, words) => failure.is_none() && words.is_none(),
        };
        if !is_expected || over_rest != over_grpc {
            wrong.push(format!("case {index}: {over_grpc:?} and {over_rest:?}, not {expected:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
async fn a_macaroon_is_checked_with_lnds_errors() {
    let bench = Bench::started(2, 1).await;
    check_macaroons(&App::open(&bench, "alice").await, &App::open(&bench, "bob").await).await;
}

#[tokio::test]
async fn no_shortened_or_altered_macaroon_is_accepted() {
    let bench = Bench::started(1, 1).await;
    let mut alice = App::open(&bench, "alice").await.with_macaroon("readonlyMacaroon");
    let bytes = hex::decode(alice.macaroon.take().unwrap()).unwrap();
    // The three bytes of the location, which is a hint and not signed.
    let location = 3..6;
    for index in (0..bytes.len()).filter(|index| !location.contains(index)) {
        let mut altered = bytes.clone();
        altered[index] ^= 0x81;
        for macaroon in [&bytes[..index], &altered] {
            alice.macaroon = Some(hex::encode(macaroon));
            let failure = alice.rest("GET", "/v1/getinfo", Value::Null).await.unwrap_err();
            assert_eq!(failure.code, 2, "at byte {index}: {failure:?}");
        }
    }
}

#[tokio::test]
async fn every_call_but_the_state_needs_its_permissions() {
    let bench = Bench::started(1, 1).await;
    let readonly = App::open(&bench, "alice").await.with_macaroon("readonlyMacaroon");
    let mut anonymous = readonly.clone();
    anonymous.macaroon = None;
    for method in hawser_ports::lnd_methods().unwrap() {
        let first = async |app: &App| app.grpc(method.name, json!({})).await;
        if method.name.starts_with("lnrpc.State/") {
            assert_eq!(first(&anonymous).await.unwrap()["state"], "SERVER_ACTIVE");
            continue;
        }
        first(&anonymous).await.unwrap_err().assert_is(2, "expected 1 macaroon, got 0");
        if method.permissions.iter().any(|permission| !permission.ends_with(":read")) {
            first(&readonly).await.unwrap_err().assert_is(2, "permission denied");
        }
    }
}
