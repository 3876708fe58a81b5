//! The argument check: what it converts, and what it refuses.

use hawser_core::{ExactNumber, FilePath, Grant, Id, Rejection, Schema};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Input {
    #[schemars(range(min = 1))]
    sats: Option<u64>,
    blocks: Option<u32>,
    #[schemars(extend("exclusiveMinimum" = 0))]
    amount: Option<ExactNumber>,
    private: Option<bool>,
    node: Option<Id>,
    memo: Option<String>,
    path: Option<FilePath>,
    #[schemars(length(min = 1, max = 3))]
    nodes: Option<Vec<Group>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Group {
    kind: Kind,
    count: Option<u32>,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Kind {
    #[serde(rename = "LND")]
    Lnd,
    #[serde(rename = "ldk")]
    Ldk,
}

fn check(arguments: Value) -> Result<Value, Vec<String>> {
    let checked = Schema::of::<Input>().check_for(arguments, &Grant::default());
    let checked = checked.map_err(Rejection::into_faults);
    checked.map(Value::Object).map_err(|faults| faults.iter().map(ToString::to_string).collect())
}

#[test]
fn exact_conversions_are_made() {
    for (name, given, wanted) in [
        ("sats", json!("5"), json!(5)),
        ("sats", json!(" 5 "), json!(5)),
        ("sats", json!(5.0), json!(5)),
        ("sats", json!("10.0"), json!(10)),
        ("sats", json!("1000.000"), json!(1_000)),
        ("amount", json!("1.500"), json!(1.5)),
        ("sats", json!("1e6"), json!(1_000_000)),
        ("sats", json!(u64::MAX), json!(u64::MAX)),
        ("amount", json!("0.1"), json!(0.1)),
        ("amount", json!(1e-8), json!(1e-8)),
        ("amount", json!("2.50"), json!(2.5)),
        ("private", json!("True"), json!(true)),
        ("node", json!(" alice\n"), json!("alice")),
        ("memo", json!(" as typed "), json!(" as typed ")),
        ("memo", json!(""), json!("")),
        ("memo", json!(1e-7), json!("0.0000001")),
        ("nodes", json!(r#"[{"kind":"lnd","count":"2"}]"#), json!([{"kind": "LND", "count": 2}])),
    ] {
        assert_eq!(check(json!({name: given})), Ok(json!({name: wanted})), "{name}: {given}");
    }
}

#[test]
fn unset_arguments_are_absent() {
    assert_eq!(check(json!({"sats": null, "memo": null, "node": " "})), Ok(json!({})));
    assert_eq!(check(Value::Null), Ok(json!({})));
    assert_eq!(check(json!({"sats": "null", "memo": "null"})), Ok(json!({"memo": "null"})));
    let filler = json!({"sats": "", "private": "", "nodes": ""});
    assert_eq!(check(filler.clone()), Ok(json!({})));
    assert_eq!(
        Schema::of::<Input>().check(filler).unwrap_err().len(),
        3,
        "settings have no filler"
    );
}

#[test]
fn a_clients_bookkeeping_is_dropped_and_a_misspelling_is_not() {
    let gemini = json!({"sats": 1, "wait_for_previous": true, "_meta": {}});
    let n8n =
        json!({"sats": 1, "toolCallId": "c", "sessionId": "s", "action": "a", "chatInput": "hi"});
    assert_eq!([check(gemini), check(n8n)], [Ok(json!({"sats": 1})), Ok(json!({"sats": 1}))]);
    for slip in [
        json!({"_sats": 1}),
        json!({"_Sats_": 1}),
        json!({"action": "a"}),
        json!({"nodes": [{"kind": "ldk", "_x": 1}]}),
    ] {
        assert!(check(slip.clone()).unwrap_err()[0].contains("is not known"), "{slip}");
    }
}

#[test]
fn a_list_is_held_to_its_stated_length() {
    let of_length = |length| check(json!({"nodes": vec![json!({"kind": "ldk"}); length]}));
    assert!(of_length(1).is_ok() && of_length(3).is_ok());
    assert_eq!(of_length(0).unwrap_err(), ["'nodes' must have 1 or more items, not 0"]);
    assert_eq!(of_length(4).unwrap_err(), ["'nodes' must have at most 3 items, not 4"]);
}

#[test]
fn empty_text_for_all_the_arguments_is_none() {
    assert_eq!(check(json!("")), Ok(json!({})));
}

#[test]
fn what_a_provider_refuses_is_listed_in_words() {
    let schema = Schema::of::<Input>();
    assert_eq!(
        schema.listed()["properties"]["amount"],
        json!({"type": "number", "description": "Above 0."})
    );
    let signature = schema.signature();
    assert!(signature.starts_with("(sats?: integer, "), "{signature}");
    assert!(
        signature.ends_with(r#"nodes?: [{kind: "LND"|"ldk", count?: integer}])"#),
        "{signature}"
    );
}

#[test]
fn anything_inexact_is_refused_with_its_cause() {
    for (name, given, cause) in [
        ("sats", json!(1.5), "must be a whole number, not 1.5"),
        ("sats", json!(-1), "must be at least 1, not -1"),
        ("sats", json!("1,500"), "a comma is ambiguous"),
        ("sats", json!("1_000"), "must be a whole number"),
        ("sats", json!("0x10"), "must be a whole number"),
        ("sats", json!("10.000"), "a point between thousands is ambiguous"),
        ("sats", json!("1.000.000"), "a point between thousands is ambiguous"),
        ("sats", json!(true), "must be a whole number"),
        ("sats", json!(9_007_199_254_740_993.0), "read exactly"),
        ("sats", json!("18446744073709551616"), "too large"),
        ("blocks", json!(1_u64 << 32), "too large"),
        ("amount", json!("1,5"), "a comma is ambiguous"),
        ("amount", json!(0), "must be above 0"),
        ("amount", json!("NaN"), "must be a number"),
        ("amount", json!(1e-40), "read exactly"),
        ("amount", json!("0.10000000000000000001"), "more digits"),
        ("private", json!(1), "must be true or false"),
        ("memo", json!(1e30), "read exactly"),
        ("memo", json!(["a"]), "must be text"),
        ("nodes", json!("ldk"), "must be a list"),
    ] {
        let faults = check(json!({name: given})).unwrap_err();
        assert!(faults.len() == 1 && faults[0].contains(cause), "{name}: {given}: {faults:?}");
    }
}

#[test]
fn all_faults_come_together_with_their_places() {
    let faults = check(json!({"sat": 1, "blocks": "x", "nodes": [{"kind": "cln"}, {"count": 1}]}));
    assert_eq!(
        faults.unwrap_err(),
        [
            "'sat' is not known (did you mean 'sats'?)",
            r#"'blocks' must be a whole number, not "x""#,
            r#"'nodes[0].kind' must be one of "LND", "ldk", not "cln""#,
            "'nodes[1].kind' is required and must not be empty",
        ]
    );
}

#[test]
fn a_path_becomes_absolute() {
    let wanted = std::env::current_dir().unwrap().join("out.zip");
    assert_eq!(check(json!({"path": "out.zip"})), Ok(json!({"path": wanted})));
}

fn any_scalar() -> impl Strategy<Value = Value> {
    prop_oneof![
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "[-+0-9.eE, ]{0,35}".prop_map(Value::from),
        ".{0,8}".prop_map(Value::from),
    ]
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::with_cases(1000)
    })]

    #[test]
    fn what_passes_fits_the_type_and_passes_again_unchanged(
        name in prop::sample::select(vec!["sats", "blocks", "amount", "private", "node", "memo"]),
        value in any_scalar(),
    ) {
        if let Ok(checked) = check(json!({name: value})) {
            prop_assert!(serde_json::from_value::<Input>(checked.clone()).is_ok());
            prop_assert_eq!(check(checked.clone()), Ok(checked));
        }
    }

    #[test]
    fn every_amount_of_bitcoin_is_read_to_the_satoshi(sats in 1..=2_100_000_000_000_000_i64) {
        let exact = rust_decimal::Decimal::new(sats, 8);
        let wire = serde_json::from_str(&format!(r#"{{"amount": {exact}}}"#)).unwrap();
        let input: Input = serde_json::from_value(check(wire).unwrap()).unwrap();
        prop_assert_eq!(input.amount.unwrap().value(), exact);
    }
}
