//! The methods that sign with a wallet's keys.

use std::collections::HashMap;

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::psbt::Input;
use bitcoin::{OutPoint, Psbt, ScriptBuf, Transaction, TxIn, TxOut, Txid, Witness};
use hawser_regtest::detail::wallets::{self, OpenWallet, Processing};
use serde::Serialize;

use super::fields::{Fields, items};
use super::funding::unspent_output;
use super::{OmitNone, invalid_parameter, open};
use crate::encoding::decode_draft;
use crate::json_rpc::RpcError;
use crate::rpc::codes::WRONG_TYPE;
use crate::rpc::psbt::{self, Processed, undecodable};
use crate::rpc::{Arguments, Call, Methods};

pub(super) fn register(methods: &mut Methods) {
    let parameters = &["hexstring", "prevtxs", "sighashtype"];
    methods.add("signrawtransactionwithwallet", parameters, sign_raw);
    let parameters = &["psbt", "sign", "sighashtype", "bip32derivs", "finalize"];
    methods.add("walletprocesspsbt", parameters, |call| {
        let (wallet, arguments) = open(call)?;
        let mut given = psbt::decode(arguments.required("psbt")?)?;
        let signs = arguments.optional("sign")?.unwrap_or(true);
        process(&wallet, &mut given, Processing { signs, ..psbt::processing(arguments)? })?;
        Ok(Processed::of(&given))
    });
}

/// Adds to a PSBT what the wallet knows, starting with the transactions that its inputs spend.
pub(super) fn process(
    wallet: &OpenWallet<'_>,
    given: &mut Psbt,
    processing: Processing,
) -> Result<(), RpcError> {
    psbt::process(given, wallet.keys(), processing, |txid| wallet.transaction(txid))
}

/// `None` unless the wallet can sign every input.
pub(super) fn sign(
    wallet: &OpenWallet<'_>,
    tx: Transaction,
) -> Result<Option<Transaction>, RpcError> {
    let mut unsigned = psbt::from_transaction(tx)?;
    for (input, txin) in unsigned.inputs.iter_mut().zip(&unsigned.unsigned_tx.input) {
        input.witness_utxo = wallet.own_output(&txin.previous_output).cloned();
    }
    wallet.keys().process(&mut unsigned, Processing::SIGN)?;
    Ok(unsigned.inputs.iter().all(wallets::is_final).then(|| wallets::extract(&unsigned)))
}

#[derive(Serialize)]
struct Signed {
    hex: String,
    complete: bool,
    errors: Option<Vec<UnsignedInput>>,
}

#[derive(Serialize)]
struct UnsignedInput {
    txid: Txid,
    vout: u32,
    witness: Witness,
    #[serde(rename = "scriptSig")]
    script_sig: ScriptBuf,
    sequence: u32,
    error: &'static str,
}

fn sign_raw(call: Call<'_>) -> Result<OmitNone<Signed>, RpcError> {
    let (wallet, arguments) = open(call)?;
    let mut tx = decode_draft(arguments.required("hexstring")?, None)?;
    let described = described_outputs(&wallet, arguments)?;
    let spent = tx.input.iter().map(|input| {
        let point = &input.previous_output;
        described.get(point).or(unspent_output(wallet.chain(), point)).cloned()
    });
    let spent: Vec<_> = spent.collect();
    let mut signed = psbt::from_transaction(tx.clone())?;
    let was_valid = wallets::valid_inputs(&tx, &spent);
    for (input, output) in signed.inputs.iter_mut().zip(&spent) {
        input.witness_utxo.clone_from(output);
    }
    let processing = Processing { sighash: psbt::sighash(arguments)?, ..Processing::SIGN };
    wallet.keys().process(&mut signed, processing)?;

    let mut errors = Vec::new();
    for ((txin, input), was_valid) in tx.input.iter_mut().zip(signed.inputs).zip(was_valid) {
        if was_valid {
            continue;
        } else if wallets::is_final(&input) {
            txin.script_sig = input.final_script_sig.unwrap_or_default();
            txin.witness = input.final_script_witness.unwrap_or_default();
        } else {
            errors.push(UnsignedInput::new(txin, &input));
        }
    }
    let complete = errors.is_empty();
    Ok(OmitNone(Signed {
        hex: serialize_hex(&tx),
        complete,
        errors: (!complete).then_some(errors),
    }))
}

impl UnsignedInput {
    fn new(txin: &TxIn, input: &Input) -> Self {
        let error = match input.witness_utxo.as_ref().map(|output| &output.script_pubkey) {
            None => "Input not found or already spent",
            Some(_) if !input.partial_sigs.is_empty() || !input.tap_script_sigs.is_empty() => {
                "The wallet's signatures do not complete it. To collect more, use walletprocesspsbt"
            }
            Some(script) if script.is_p2wpkh() => "Witness program hash mismatch",
            Some(script) if script.is_witness_program() => {
                "Witness program was passed an empty witness"
            }
            Some(_) => "Unable to sign input, invalid stack size (possibly missing key)",
        };
        Self {
            txid: txin.previous_output.txid,
            vout: txin.previous_output.vout,
            witness: txin.witness.clone(),
            script_sig: txin.script_sig.clone(),
            sequence: txin.sequence.0,
            error,
        }
    }
}

/// The outputs in the parameter `prevtxs`. As in Bitcoin Core, a wallet takes the scripts that they
/// hash from its own descriptors.
fn described_outputs(
    wallet: &OpenWallet<'_>,
    arguments: Arguments<'_>,
) -> Result<HashMap<OutPoint, TxOut>, RpcError> {
    let described = items(arguments.get("prevtxs"))?.iter().map(|item| {
        let fields = Fields::with_any(Some(item))?;
        let point = fields.outpoint()?;
        let script_pubkey = ScriptBuf::from_hex(fields.required("scriptPubKey")?)
            .map_err(|_| invalid_parameter("scriptPubKey must be hexadecimal string"))?;
        let known = unspent_output(wallet.chain(), &point);
        if known.is_some_and(|known| known.script_pubkey != script_pubkey) {
            return Err(undecodable("Previous output scriptPubKey mismatch"));
        }
        let value = match fields.amount("amount")?.or(known.map(|known| known.value)) {
            Some(value) => value,
            // Its signature does not cover the amount.
            None if script_pubkey.is_p2pkh() => bitcoin::Amount::ZERO,
            None => return Err(RpcError::new(WRONG_TYPE, format!("Missing amount for {point}"))),
        };
        Ok((point, TxOut { value, script_pubkey }))
    });
    described.collect()
}
