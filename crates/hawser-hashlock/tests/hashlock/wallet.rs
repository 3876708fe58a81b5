//! A wallet that signs what the tools give, for the key that `Harness::set_addresses` sets.

use alloy_primitives::U256;
use alloy_rlp::{Encodable, Header};
use bitcoin::consensus::encode::serialize_hex;
use bitcoin::hashes::Hash;
use bitcoin::secp256k1::{Message, Secp256k1, SecretKey, constants};
use bitcoin::{Address, Amount, OutPoint, Transaction, TxIn, TxOut, Txid, absolute, transaction};
use serde_json::{Value, json};

/// The arguments of `broadcast_tx` for the last transaction of `material`.
pub(crate) fn sign(material: &Value) -> Value {
    match material["sign"].as_str().unwrap() {
        "evm-tx" => json!({"chain": "evm", "signed": evm_transactions(material, 0).last()}),
        "btc-payment" => json!({"chain": "bitcoin", "signed": payment(material, 1, 0)}),
        _ => {
            let mut signed = signatures(material);
            signed["preimageHex"] = material["preimageHex"].clone();
            json!({"chain": "bitcoin", "signed": signed})
        }
    }
}

/// The PSBT of a Bitcoin spend, with a signature of each sighash.
pub(crate) fn signatures(material: &Value) -> Value {
    let key = SecretKey::from_slice(&constants::ONE).unwrap();
    let sign = |hash: &Value| {
        let hash = Message::from_digest_slice(&hex::decode(hash.as_str().unwrap()).unwrap());
        hex::encode(Secp256k1::new().sign_ecdsa(&hash.unwrap(), &key).serialize_compact())
    };
    let signatures: Vec<_> =
        material["sighashHexes"].as_array().unwrap().iter().map(sign).collect();
    json!({"psbtBase64": material["psbtBase64"], "signaturesHex": signatures})
}

/// A payment of `material` from the wallet's coin number `coin`. `version` tells apart two that
/// spend the same coin.
pub(crate) fn payment(material: &Value, coin: u8, version: u32) -> String {
    let output = |(to, sats): (&str, &str)| {
        let address: Address<_> = material[to].as_str()?.parse().unwrap();
        let value = Amount::from_sat(material[sats].as_str()?.parse().unwrap());
        Some(TxOut { value, script_pubkey: address.assume_checked().script_pubkey() })
    };
    let outputs = [("payTo", "amountSats"), ("feePayTo", "feeAmountSats")];
    let previous_output = OutPoint::new(Txid::from_byte_array([coin; 32]), 0);
    serialize_hex(&Transaction {
        version: transaction::Version::TWO,
        lock_time: absolute::LockTime::from_consensus(version),
        input: vec![TxIn { previous_output, ..TxIn::default() }],
        output: outputs.into_iter().filter_map(output).collect(),
    })
}

/// Each of the transactions of `material`, from the wallet's `nonce` on.
pub(crate) fn evm_transactions(material: &Value, nonce: u64) -> Vec<String> {
    let calls = material["txs"].as_array().unwrap().iter().zip(nonce..);
    calls.map(|(call, nonce)| evm_transaction(material, call, nonce)).collect()
}

/// A transaction of type 2. The fake chain checks no signature, so it has none.
fn evm_transaction(material: &Value, call: &Value, nonce: u64) -> String {
    let bytes = |key: &str| hex::decode(&call[key].as_str().unwrap()[2..]).unwrap();
    let value: U256 = call["value"].as_str().unwrap().parse().unwrap();
    let mut fields = Vec::new();
    for number in [material["chainId"].as_u64().unwrap(), nonce, 1, 1, 300_000] {
        number.encode(&mut fields);
    }
    for field in [bytes("to"), value.to_be_bytes_trimmed_vec(), bytes("data")] {
        field[..].encode(&mut fields);
    }
    fields.extend([0xc0, 0x80, 1, 1]);
    let mut raw = vec![2];
    Header { list: true, payload_length: fields.len() }.encode(&mut raw);
    format!("0x{}{}", hex::encode(raw), hex::encode(fields))
}
