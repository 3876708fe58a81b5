//! Honest material passes, and no change to it reaches a wallet.

use alloy_primitives::{Address, U256};
use bitcoin::absolute::LockTime;
use bitcoin::hashes::Hash;
use bitcoin::secp256k1::{Message, Secp256k1, SecretKey};
use bitcoin::sighash::SighashCache;
use bitcoin::{
    Amount, CompressedPublicKey, EcdsaSighashType, Network, OutPoint, Psbt, Sequence, TxOut, Txid,
};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::bitcoin::{BitcoinEscrow, Branch, Coin, Payment};
use super::evm::{Calls, EvmEscrow};
use super::material::Material;
use super::spend::{Sweep, finalize};

const SECRET: [u8; 32] = [7; 32];

fn private_key(seed: u8) -> SecretKey {
    SecretKey::from_slice(&[seed; 32]).unwrap()
}

fn key(seed: u8) -> CompressedPublicKey {
    CompressedPublicKey(private_key(seed).public_key(&Secp256k1::new()))
}

fn wallet(seed: u8) -> bitcoin::Address {
    bitcoin::Address::p2wpkh(&key(seed), Network::Bitcoin)
}

fn evm_escrow(token: Address, amount: u64) -> EvmEscrow {
    EvmEscrow {
        chain_id: 1,
        factory: Address::repeat_byte(0xfa),
        swap_id: "swap-1".to_owned(),
        hashlock: Sha256::digest(SECRET).into(),
        recipient: Address::repeat_byte(0xb0),
        token,
        amount: U256::from(amount),
        timelock: 1_800_000_000,
        funder: Address::repeat_byte(0xa1),
        fee: U256::from(amount * 8 / 10_000),
    }
}

fn bitcoin_escrow(sats: u64) -> BitcoinEscrow {
    BitcoinEscrow {
        network: Network::Bitcoin,
        hashlock: Sha256::digest(SECRET).into(),
        receiver: key(1),
        sender: key(2),
        timelock: LockTime::from_consensus(1_800_000_000),
        amount: Amount::from_sat(sats),
    }
}

fn coins(values: &[u64]) -> Vec<Coin> {
    let coin = |(vout, value): (u32, &u64)| Coin {
        outpoint: OutPoint { txid: Txid::from_byte_array([9; 32]), vout },
        value: Amount::from_sat(*value),
    };
    (0..).zip(values).map(coin).collect()
}

/// One step of a swap, as Hawser expects it.
enum Step {
    Evm(Calls),
    Pay(Payment),
    Spend(Sweep, Vec<Coin>),
}

const KINDS: usize = 8;

impl Step {
    fn new(kind: usize, amount: u64) -> Self {
        let contract = Address::repeat_byte(0xc1);
        let escrow = bitcoin_escrow(amount);
        let fee = Amount::from_sat(amount * 8 / 10_000);
        let held = coins(&[amount - amount / 3, amount / 3]);
        match kind {
            0 => Self::Evm(evm_escrow(Address::ZERO, amount).fund()),
            1 => Self::Evm(evm_escrow(Address::repeat_byte(0x70), amount).fund()),
            2 => Self::Evm(Calls::claim(1, contract, SECRET)),
            3 => Self::Evm(Calls::refund(1, contract)),
            4 => Self::Pay(escrow.payment(Amount::ZERO, fee, &wallet(3))),
            5 => Self::Pay(escrow.payment(Amount::from_sat(amount / 3), fee, &wallet(3))),
            6 => Self::Spend(Sweep::new(escrow, Branch::Claim), held),
            _ => Self::Spend(Sweep::new(escrow, Branch::Refund), held),
        }
    }

    fn secret(sweep: &Sweep) -> Option<[u8; 32]> {
        (sweep.branch == Branch::Claim).then_some(SECRET)
    }

    fn honest(&self) -> Value {
        json!(match self {
            Self::Evm(calls) => calls.material(),
            Self::Pay(payment) => payment.material(),
            Self::Spend(sweep, held) => sweep.build(held, 5).unwrap().material(Self::secret(sweep)),
        })
    }

    /// What a wallet would be given for the venue's `answer`.
    fn accept(&self, answer: &Value) -> Result<Value, Vec<String>> {
        let given = Material::read(answer)?;
        Ok(json!(match self {
            Self::Evm(calls) => calls.check(&given).map(|()| calls.material())?,
            Self::Pay(payment) => payment.check(&given).map(|()| payment.material())?,
            Self::Spend(sweep, held) => {
                let secret = Self::secret(sweep);
                sweep.check_material(&given, secret, held, 1)?.material(secret)
            }
        }))
    }
}

/// The JSON pointer of every value inside `value`.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => (0..).map(|index: u32| index.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let below = |(key, child): (String, &Value)| {
        let pointer = format!("{at}/{key}");
        pointers(child, &pointer).into_iter().chain([pointer])
    };
    children.into_iter().flat_map(below).collect()
}

/// Gives `value` another meaning.
fn change(value: &mut Value, place: Index, digit: u32) {
    match value {
        Value::String(text) => {
            let index = place.index(text.len());
            let old = text.remove(index).to_digit(16);
            let new = old.map_or(digit, |old| (old + digit) % 16);
            text.insert(index, char::from_digit(new, 16).unwrap());
        }
        Value::Number(number) => *value = json!(number.as_u64().unwrap() + u64::from(digit)),
        Value::Bool(flag) => *flag = !*flag,
        Value::Array(items) if digit.is_multiple_of(2) => items.push(items[0].clone()),
        Value::Array(items) => drop(items.remove(place.index(items.len()))),
        _ => *value = json!({}),
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 256,
        rng_seed: RngSeed::Fixed(14),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_change_to_any_field_is_refused(
        kind in 0..KINDS,
        amount in 1_000_000..2_000_000_000_u64,
        place: Index,
        digit in 1..16_u32,
    ) {
        let step = Step::new(kind, amount);
        let honest = step.honest();
        prop_assert_eq!(step.accept(&honest), Ok(honest.clone()));
        for pointer in pointers(&honest, "") {
            let mut answer = honest.clone();
            change(answer.pointer_mut(&pointer).unwrap(), place, digit);
            // A PSBT also has bytes that no signature covers. Hawser's own PSBT replaces those.
            if let Ok(given) = step.accept(&answer) {
                prop_assert_eq!(pointer, "/psbtBase64");
                prop_assert_eq!(given, honest.clone());
            }
        }
    }

    #[test]
    fn a_missing_mistyped_or_added_field_never_reaches_the_wallet(
        kind in 0..KINDS,
        amount in 1_000_000..2_000_000_000_u64,
        stranger in prop::sample::select(vec![
            json!(null), json!(""), json!("0x"), json!(-1), json!([]), json!(true), json!("é"),
        ]),
    ) {
        let step = Step::new(kind, amount);
        let honest = step.honest();
        for pointer in pointers(&honest, "").into_iter().chain([String::new()]) {
            let mut answer = honest.clone();
            match answer.pointer_mut(&pointer).unwrap() {
                Value::Object(fields) => drop(fields.insert("gasPrice".into(), stranger.clone())),
                field => *field = stranger.clone(),
            }
            prop_assert_eq!(step.accept(&answer).unwrap_or(honest.clone()), honest.clone());
        }
    }
}

#[test]
fn a_forged_spend_with_matching_sighashes_is_refused() {
    type Forge = fn(&mut Psbt);
    let forgeries: [(Forge, &str); 11] = [
        (|psbt| psbt.unsigned_tx.output[0].script_pubkey = wallet(9).into(), "address that it"),
        (|psbt| psbt.unsigned_tx.output[0].value -= Amount::from_sat(100_000), "miner's fee"),
        (|psbt| psbt.unsigned_tx.output[0].value += Amount::from_sat(1_269), "miner's fee is 1 "),
        (|psbt| psbt.unsigned_tx.lock_time = LockTime::from_consensus(1_900_000_000), "locktime"),
        (|psbt| psbt.unsigned_tx.input[0].sequence = Sequence::from_height(900), "sequence"),
        (|psbt| psbt.unsigned_tx.input[1].sequence = Sequence::MAX, "sequence"),
        (|psbt| psbt.unsigned_tx.input[1].previous_output.vout = 7, "does not hold"),
        (|psbt| psbt.inputs[0].sighash_type = Some(EcdsaSighashType::None.into()), "SIGHASH_ALL"),
        (
            |psbt| psbt.inputs[0].witness_script = wallet(2).script_pubkey().p2wpkh_script_code(),
            "other than the swap's escrow",
        ),
        (
            |psbt| {
                let value = Amount::from_sat(600);
                psbt.unsigned_tx.output.push(TxOut { value, script_pubkey: wallet(9).into() });
                psbt.outputs.push(Default::default());
            },
            "number of outputs",
        ),
        (
            |psbt| {
                psbt.unsigned_tx.input.pop();
                let dropped = psbt.inputs.pop().unwrap().witness_utxo.unwrap();
                psbt.unsigned_tx.output[0].value -= dropped.value;
            },
            "leaves a part",
        ),
    ];
    let sweep = Sweep::new(bitcoin_escrow(3_000_000), Branch::Refund);
    let held = coins(&[2_000_000, 1_000_000]);
    for (forge, cause) in forgeries {
        let mut psbt = sweep.build(&held, 5).unwrap().psbt;
        forge(&mut psbt);
        let mut cache = SighashCache::new(&psbt.unsigned_tx);
        let sighash = |(index, input): (usize, &bitcoin::psbt::Input)| {
            let script = input.witness_script.as_ref().unwrap();
            let value = input.witness_utxo.as_ref().unwrap().value;
            let hash = cache.p2wsh_signature_hash(index, script, value, EcdsaSighashType::All);
            hex::encode(hash.unwrap().to_byte_array())
        };
        let sighashes: Vec<_> = psbt.inputs.iter().enumerate().map(sighash).collect();
        let problems = sweep.check(&psbt.to_string(), &sighashes, &held, 1).unwrap_err();
        assert!(problems.join("; ").contains(cause), "wanted '{cause}': {problems:?}");
    }
}

#[test]
fn a_difference_is_named_and_a_secret_is_not_shown() {
    let expected = evm_escrow(Address::repeat_byte(0x70), 5_000_000);
    let forged = EvmEscrow { recipient: Address::repeat_byte(0x66), ..expected.clone() };
    assert_eq!(
        expected.fund().check(&forged.fund().material()).unwrap_err(),
        [format!(
            "the recipient in createSwap is {}, not {}",
            forged.recipient, expected.recipient
        )]
    );
    let claim = |secret| Calls::claim(1, Address::repeat_byte(0xc1), secret);
    assert_eq!(
        claim(SECRET).check(&claim([8; 32]).material()).unwrap_err(),
        ["the secret in claim is another"]
    );
}

#[test]
fn the_script_and_the_calls_have_their_published_form() {
    let escrow = bitcoin_escrow(1_000);
    let expected = format!(
        "6382012088a820{}8821{}ac670400d2496bb17521{}ac68",
        hex::encode(escrow.hashlock),
        key(1),
        key(2)
    );
    assert_eq!(escrow.script().to_hex_string(), expected);
    let token = evm_escrow(Address::repeat_byte(0x70), 1);
    let contract = Address::ZERO;
    let calls = [token.fund(), Calls::claim(1, contract, SECRET), Calls::refund(1, contract)];
    let data = calls.into_iter().flat_map(|step| step.calls).map(|call| call.data);
    let heads: Vec<_> = data
        .chain([token.compute_address()])
        .map(|data| (hex::encode(&data[..4]), data.len()))
        .collect();
    let published =
        [("095ea7b3", 68), ("8d1e69c8", 260), ("bd66528a", 36), ("590e1ae3", 4), ("3ed38b21", 260)];
    assert_eq!(heads, published.map(|(selector, length)| (selector.to_owned(), length)));
}

#[test]
fn a_spend_leaves_dust_alone_and_keeps_its_fee_in_bounds() {
    let sweep = |sats| Sweep::new(bitcoin_escrow(sats), Branch::Claim);
    let spend = sweep(5_000_000).build(&coins(&[330, 5_000_000, 330]), 10).unwrap();
    assert_eq!((spend.sighashes.len(), spend.fee.to_sat()), (1, 1_540));
    let fee = |sats, rate| sweep(sats).build(&coins(&[sats]), rate).map(|spend| spend.fee.to_sat());
    assert_eq!(fee(5_000_000, u64::MAX), Ok(100_000));
    assert_eq!(fee(1_000, 10), Ok(454));
    assert!(fee(600, 10).is_err() && sweep(1_000).build(&[], 10).is_err());
}

#[test]
fn only_the_key_of_the_branch_completes_a_spend() {
    for (branch, signer, secret, items) in
        [(Branch::Claim, 1, Some(SECRET), 4), (Branch::Refund, 2, None, 3)]
    {
        let spend = Sweep::new(bitcoin_escrow(9_000), branch).build(&coins(&[9_000]), 1).unwrap();
        let complete = |seed| {
            let hash = Message::from_digest(spend.sighashes[0]);
            let signature = Secp256k1::new().sign_ecdsa(&hash, &private_key(seed));
            finalize(&spend.psbt.to_string(), &[hex::encode(signature.serialize_compact())], secret)
        };
        let transaction = complete(signer).unwrap();
        assert_eq!(transaction.input[0].witness.len(), items);
        assert!((transaction.vsize() as u64) <= spend.fee.to_sat());
        assert!(complete(3 - signer).unwrap_err().contains("is not one of its sighash"));
    }
}
