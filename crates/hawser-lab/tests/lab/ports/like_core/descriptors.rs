//! Descriptors: their forms, their addresses, and the coins that they find.

use ::bitcoin::bip32::{Xpriv, Xpub};
use ::bitcoin::secp256k1::Secp256k1;
use ::bitcoin::{Address, NetworkKind};

use super::*;

/// The private key of [`KEY`].
const WIF: &str = "cMahea7zqjxrtgAbB7LSGbcQUr1uX1ojuat9jZodMN87JcbXMTcA";

fn extended_keys(network: NetworkKind) -> (Xpriv, Xpub) {
    let private = Xpriv::new_master(network, &[1; 32]).unwrap();
    (private, Xpub::from_priv(&Secp256k1::new(), &private))
}

impl Pair {
    async fn with_checksum(&mut self, descriptor: &str) -> String {
        let info = self.same("getdescriptorinfo", json!([descriptor])).await;
        format!("{descriptor}#{}", info["checksum"].as_str().unwrap())
    }
}

#[tokio::test]
async fn every_form_gives_its_addresses() {
    let mut pair = Pair::new().await;
    let (private, public) = extended_keys(NetworkKind::Test);
    for (descriptor, range, count) in [
        (format!("wpkh({WIF})"), None, 1),
        (format!("tr({WIF})"), None, 1),
        (format!("rawtr({})", &KEY[2..]), None, 1),
        (format!("addr({ADDRESS})"), None, 1),
        ("raw(51024e73)".into(), None, 1),
        (format!("combo({KEY})"), None, 3),
        (format!("pkh([d34db33f/44h/1h]{public}/0/*)"), Some(json!(2)), 3),
        (format!("sh(wpkh({private}/49'/1'/*))"), Some(json!([4, 5])), 2),
        (format!("wsh(sortedmulti(1,{KEY},{public}/*))"), Some(json!(0)), 1),
        (format!("wsh(and_v(v:pk({KEY}),older(144)))"), None, 1),
        (format!("tr({public}/0/*,pk({public}/1/*))"), Some(json!(1)), 2),
        (format!("wpkh({private}/84h/<0;1>/*)"), Some(json!(4)), 2),
    ] {
        let mut params = vec![json!(pair.with_checksum(&descriptor).await)];
        params.extend(range);
        assert_eq!(
            pair.same("deriveaddresses", params.into()).await.as_array().unwrap().len(),
            count
        );
    }
    let info = pair.same("getdescriptorinfo", json!([format!("wpkh({WIF})")])).await;
    assert_eq!((&info["hasprivatekeys"], &info["isrange"]), (&json!(true), &json!(false)));
    assert!(info["descriptor"].as_str().unwrap().starts_with(&format!("wpkh({KEY})#")));
    assert_eq!(pair.same("deriveaddresses", json!([info["descriptor"]])).await, json!([ADDRESS]));

    let ranged = pair.with_checksum(&format!("wpkh({public}/*)")).await;
    let hardened = pair.with_checksum(&format!("wpkh({public}/1h/*)")).await;
    let bare = pair.with_checksum(&format!("pk({KEY})")).await;
    for (params, code, text) in [
        (json!([format!("wpkh({KEY})")]), -5, "Missing checksum"),
        (json!([format!("wpkh({KEY})#qqqqqqqq")]), -5, "does not match computed checksum"),
        (json!([ranged]), -8, "Range must be specified"),
        (json!([info["descriptor"], 1]), -8, "Range should not be specified"),
        (json!([ranged, [2, 1]]), -8, "begin after end"),
        (json!([ranged, [-1, 1]]), -8, "greater or equal than 0"),
        (json!([ranged, 2_000_000]), -8, "Range is too large"),
        (json!([hardened, 1]), -5, "Cannot derive script without private keys"),
        (json!([bare]), -5, "does not have a corresponding address"),
    ] {
        pair.refused("deriveaddresses", params, code, text).await;
    }
    let mainnet = format!("wpkh({}/*)", extended_keys(NetworkKind::Main).1);
    for wrong in [&mainnet, "wpkh()", "nothing", "addr(x)", "wpkh(é)", "wpkh(<0;1)"] {
        pair.refused("getdescriptorinfo", json!([wrong]), -5, "").await;
    }
    pair.refused("generatetodescriptor", json!([1, ranged]), -8, "Ranged descriptor").await;
}

#[tokio::test]
async fn a_scan_finds_confirmed_coins() {
    let mut pair = Pair::new().await;
    let ranged = format!("wpkh({}/84h/0/*)", extended_keys(NetworkKind::Test).0);
    let checked = pair.with_checksum(&ranged).await;
    let derived = pair.same("deriveaddresses", json!([checked, [7, 7]])).await;
    let script_of =
        |address: &str| address.parse::<Address<_>>().unwrap().assume_checked().script_pubkey();
    let dropping = script("7551").to_p2wsh();
    let [_, spent] = pair.fund([script_of(derived[0].as_str().unwrap()), dropping.clone()]).await;
    let mut tx = spend(&[spent], &[COIN - 1_000]);
    tx.input[0].witness = Witness::from_slice(&[&[7][..], &[0x75, 0x51]]);
    pair.accepts(&tx).await;

    let mut scan =
        async |objects: Value| pair.same("scantxoutset", json!(["start", objects])).await;
    let found = scan(json!([ranged, ranged])).await;
    assert_eq!(found["total_amount"], 0.01);
    assert!(found["unspents"][0]["desc"].as_str().unwrap().contains("/84h/0/7]0"), "{found}");
    assert_eq!(scan(json!([{"desc": ranged, "range": 6}])).await["unspents"], json!([]));
    assert_eq!(scan(json!([format!("raw({dropping:x})")])).await["unspents"][0]["vout"], 1);
    assert_eq!(scan(json!([format!("combo({KEY})")])).await["unspents"][0]["coinbase"], true);
    assert_eq!(pair.same("scantxoutset", json!(["status"])).await, Value::Null);
    assert_eq!(pair.same("scantxoutset", json!(["abort"])).await, false);
    pair.refused("scantxoutset", json!(["start"]), -1, "scanobjects").await;
    pair.refused("scantxoutset", json!(["begin"]), -8, "Invalid action").await;
}
