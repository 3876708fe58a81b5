//! What a PSBT still lacks, and whose turn it is.

use bitcoin::hex::DisplayHex;
use bitcoin::psbt::Input;
use bitcoin::{Psbt, SignedAmount, TxIn, TxOut};
use hawser_regtest::detail::wallets::{self, InputSize, Missing, Signer, SolvingData};
use serde::Serialize;

use super::{fee, total};
use crate::rpc::wallet::signed_vsize;

/// A taproot input that has one signature, with the default sighash type.
const KEY_PATH_INPUT: InputSize =
    InputSize { weight: wallets::EMPTY_INPUT_WEIGHT + 65, has_witness: true };

/// The roles of BIP 174, in their order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    #[default]
    Creator,
    Updater,
    Signer,
    Finalizer,
    Extractor,
}

#[derive(Default, Serialize)]
pub(super) struct Analysis {
    inputs: Option<Vec<InputAnalysis>>,
    estimated_vsize: Option<u64>,
    /// In BTC for 1,000 virtual bytes.
    estimated_feerate: Option<f64>,
    fee: Option<f64>,
    next: Role,
    error: Option<String>,
}

#[derive(Serialize)]
struct InputAnalysis {
    has_utxo: bool,
    is_final: bool,
    next: Role,
    missing: Option<MissingData>,
}

/// Each by its hash.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum MissingData {
    Pubkeys([String; 1]),
    RedeemScript(String),
    WitnessScript(String),
    Signatures(Vec<String>),
}

pub(super) fn analyze(psbt: Psbt) -> Analysis {
    let spent = wallets::spent_outputs(&psbt);
    if let Some(fault) = fault(&psbt, &spent) {
        return Analysis {
            error: Some(format!("PSBT is not valid. {fault}")),
            ..Analysis::default()
        };
    }
    let was_valid = wallets::valid_inputs(&wallets::extract(&psbt), &spent);
    let mut finalized = psbt.clone();
    wallets::finalize(&mut finalized);
    let tx = wallets::extract(&finalized);
    let is_valid = wallets::valid_inputs(&tx, &spent);

    let mut inputs = Vec::new();
    let mut sizes = Vec::new();
    for (index, (input, output)) in psbt.inputs.iter().zip(&spent).enumerate() {
        let (next, missing) = match output {
            None => (Role::Updater, None),
            Some(_) if was_valid[index] => (Role::Extractor, None),
            Some(_) if is_valid[index] => (Role::Finalizer, None),
            Some(output) => what_is_missing(input, output),
        };
        let has_utxo = output.is_some();
        inputs.push(InputAnalysis { has_utxo, is_final: was_valid[index], next, missing });
        sizes.push(match is_valid[index] {
            true => Some(actual_size(&tx.input[index])),
            false => output.as_ref().and_then(|output| estimated_size(input, output)),
        });
    }
    let fee = fee(&psbt);
    let sizes: Option<Vec<_>> = sizes.into_iter().collect();
    let vsize = sizes.map(|sizes| signed_vsize(&tx, sizes.into_iter()));
    let btc = |sats: i64| SignedAmount::from_sat(sats).to_btc();
    Analysis {
        next: inputs.iter().map(|input| input.next).min().unwrap_or(Role::Extractor),
        inputs: Some(inputs).filter(|inputs| !inputs.is_empty()),
        estimated_vsize: vsize,
        estimated_feerate: fee.zip(vsize).map(|(fee, size)| btc(fee * 1000 / size.cast_signed())),
        fee: fee.map(btc),
        error: None,
    }
}

fn fault(psbt: &Psbt, spent: &[Option<TxOut>]) -> Option<String> {
    let mut sum = 0;
    for (index, output) in spent.iter().enumerate() {
        let Some(output) = output else { continue };
        sum = output.value.to_sat().saturating_add(sum);
        if sum > bitcoin::Amount::MAX_MONEY.to_sat() {
            return Some(format!("Input {index} has invalid value"));
        } else if output.script_pubkey.is_op_return() {
            return Some(format!("Input {index} spends unspendable output"));
        }
    }
    total(&psbt.unsigned_tx.output).is_none().then(|| "Output amount invalid".into())
}

fn what_is_missing(input: &Input, spent: &TxOut) -> (Role, Option<MissingData>) {
    let hex = |hash: Vec<u8>| hash.to_lower_hex_string();
    let missing = match SolvingData::of(input).signing_keys(&spent.script_pubkey) {
        Ok(keys) => {
            let unsigned = keys.iter().filter(|key| !input.partial_sigs.contains_key(key));
            let hashes = unsigned.map(|key| key.pubkey_hash().to_string()).collect();
            return (Role::Signer, Some(MissingData::Signatures(hashes)));
        }
        Err(Missing::PublicKey(hash)) => Some(MissingData::Pubkeys([hex(hash)])),
        Err(Missing::RedeemScript(hash)) => Some(MissingData::RedeemScript(hex(hash))),
        Err(Missing::WitnessScript(hash)) => Some(MissingData::WitnessScript(hex(hash))),
        // Bitcoin Core does not look into a taproot input either.
        Err(Missing::Template) => None,
    };
    (Role::Updater, missing)
}

fn actual_size(input: &TxIn) -> InputSize {
    InputSize { weight: input.segwit_weight().to_wu(), has_witness: !input.witness.is_empty() }
}

fn estimated_size(input: &Input, spent: &TxOut) -> Option<InputSize> {
    match spent.script_pubkey.is_p2tr() {
        true => Some(KEY_PATH_INPUT),
        false => SolvingData::of(input).input_size(&spent.script_pubkey, Signer::Own),
    }
}
