//! Reading BOLT 12 offers that other software wrote.

use ::bitcoin::bech32::{self, Hrp, NoChecksum};

use super::*;

/// An offer of these fields, each a type and its bytes, followed by a description and a key.
fn offer(fields: &[(u8, &[u8])]) -> String {
    let key = hex::decode("0279be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798");
    let key = key.unwrap();
    let all = fields.iter().copied().chain([(10, &b"tea"[..]), (22, &key)]);
    let bytes: Vec<u8> =
        all.flat_map(|(kind, value)| [&[kind, value.len() as u8], value].concat()).collect();
    bech32::encode::<NoChecksum>(Hrp::parse("lno").unwrap(), &bytes).unwrap()
}

#[tokio::test]
async fn an_offer_in_dollars_shows_its_price_however_it_is_wrapped() {
    let bench = Bench::started(1, 1).await;
    let plain = offer(&[(6, b"USD"), (8, &1050_u16.to_be_bytes())]);
    let wrapped = format!("{}+\n  {}", &plain[..2], &plain[2..]);
    for text in [plain.to_uppercase(), format!("Lightning:{plain}"), wrapped, plain] {
        let decoded = bench.ok("decode_invoice", json!({"invoice": text})).await;
        assert_eq!(decoded["price"], json!({"amount": "10.50", "currency": "USD"}));
        assert_eq!(decoded.get("amountMsat"), None);
    }
}

#[tokio::test]
async fn paying_an_offer_in_dollars_is_refused_for_its_currency() {
    let bench = Bench::started(1, 1).await;
    let regtest = ::bitcoin::constants::ChainHash::REGTEST.to_bytes();
    let text = offer(&[(2, &regtest), (6, b"USD"), (8, &1050_u16.to_be_bytes())]);
    let arguments = json!({"fromNode": "alice", "invoice": text});
    bench.refused("pay_invoice", arguments, ErrorCode::ValidationError, "priced in USD").await;
}

#[tokio::test]
async fn an_offer_that_breaks_a_rule_is_refused_with_that_rule() {
    let bench = Bench::started(1, 1).await;
    for (text, cause) in [
        (offer(&[]).replacen("lno", "LNO", 1), "mixes capital and small letters"),
        (offer(&[]) + "+", "a + must join"),
        (offer(&[]) + "q", "padding"),
        (offer(&[(2, &[])]), "list of chains is empty"),
        (offer(&[(10, b"twice")]), "malformed"),
    ] {
        let arguments = json!({"invoice": text});
        bench.refused("decode_invoice", arguments, ErrorCode::ValidationError, cause).await;
    }
}

#[tokio::test]
#[ignore = "needs HAWSER_SHARED_DATA: run `cargo xtask interop bolt12`"]
async fn bolt12_vectors_are_read_or_refused_as_marked() {
    let folder = PathBuf::from(std::env::var_os("HAWSER_SHARED_DATA").unwrap()).join("bolts");
    let bench = Bench::started(1, 1).await;
    for (file, field, count) in
        [("offers-test.json", "bolt12", 53), ("format-string-test.json", "string", 12)]
    {
        let vectors = std::fs::read(folder.join(file)).unwrap();
        let vectors: Vec<Value> = serde_json::from_slice(&vectors).unwrap();
        assert_eq!(vectors.len(), count);
        for vector in vectors {
            let arguments = json!({"invoice": vector[field]});
            let outcome = bench.call("decode_invoice", arguments, Call::default()).await;
            assert_eq!(vector["valid"], outcome.is_ok(), "{vector}: {outcome:?}");
        }
    }
}
