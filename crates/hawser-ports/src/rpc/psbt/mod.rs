//! The methods that make, update, merge and finalize PSBTs without a wallet.

mod analysis;
mod decoding;

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bitcoin::absolute::LockTime;
use bitcoin::consensus::encode::serialize_hex;
use bitcoin::transaction::Version;
use bitcoin::{Psbt, ScriptBuf, TapSighashType, Transaction, Txid, Weight};
use hawser_regtest::detail::wallets::{self, KeyRing, Processing, SighashMismatch};
use serde::Serialize;
use serde_json::Value;

pub(super) use self::decoding::key_path;
use super::codes::{DESERIALIZATION_ERROR, INVALID_PARAMETER};
use super::wallet::{OmitNone, key_ring};
use super::{Arguments, Call, Methods, raw};
use crate::encoding::decode_draft;
use crate::json_rpc::RpcError;

/// The indexes of a ranged descriptor that are derived unless the call gives others.
const DEFAULT_RANGE: std::ops::Range<u32> = 0..1001;

/// The heaviest transaction that is signed, which is the heaviest that the mempool takes. The time
/// to check one grows with the square of its size.
const MOST_WEIGHT: Weight = Weight::from_wu(400_000);
/// The most bytes of previous transactions that one call adds to a PSBT.
const MOST_ADDED_BYTES: usize = 16 << 20;

/// The flag of a sighash type that leaves the other inputs unsigned.
const ANYONE_CAN_PAY: u32 = 0x80;
const SIGHASH_NAMES: [(TapSighashType, &str); 7] = [
    (TapSighashType::Default, "DEFAULT"),
    (TapSighashType::All, "ALL"),
    (TapSighashType::None, "NONE"),
    (TapSighashType::Single, "SINGLE"),
    (TapSighashType::AllPlusAnyoneCanPay, "ALL|ANYONECANPAY"),
    (TapSighashType::NonePlusAnyoneCanPay, "NONE|ANYONECANPAY"),
    (TapSighashType::SinglePlusAnyoneCanPay, "SINGLE|ANYONECANPAY"),
];

pub(super) fn register(methods: &mut Methods) {
    methods.add("createpsbt", &["inputs", "outputs", "locktime", "replaceable", "version"], create);
    methods.add("converttopsbt", &["hexstring", "permitsigdata", "iswitness"], convert);
    methods.add("utxoupdatepsbt", &["psbt", "descriptors"], |call| {
        Ok(encode(&process_with_descriptors(&call, Processing::UPDATE)?))
    });
    let parameters = &["psbt", "descriptors", "sighashtype", "bip32derivs", "finalize"];
    methods.add("descriptorprocesspsbt", parameters, |call| {
        call.arguments.required::<Vec<Value>>("descriptors")?;
        Ok(Processed::of(&process_with_descriptors(&call, processing(call.arguments)?)?))
    });
    methods.add("combinepsbt", &["txs"], combine);
    methods.add("joinpsbts", &["txs"], join);
    methods.add("finalizepsbt", &["psbt", "extract"], finalize);
    methods.add("decodepsbt", &["psbt"], |call| {
        Ok(OmitNone(decoding::DecodedPsbt::new(&decode(call.arguments.required("psbt")?)?)))
    });
    methods.add("analyzepsbt", &["psbt"], |call| {
        Ok(OmitNone(analysis::analyze(decode(call.arguments.required("psbt")?)?)))
    });
}

pub(super) fn undecodable(message: impl ToString) -> RpcError {
    RpcError::new(DESERIALIZATION_ERROR, message)
}

impl From<SighashMismatch> for RpcError {
    fn from(_: SighashMismatch) -> Self {
        undecodable("Specified sighash value does not match value stored in PSBT")
    }
}

/// A PSBT from its Base64, in which each previous transaction is the one that its input names.
pub(super) fn decode(text: &str) -> Result<Psbt, RpcError> {
    let fault = |cause: &str| undecodable(format!("TX decode failed {cause:.200}"));
    let bytes = STANDARD.decode(text.trim()).map_err(|_| fault("invalid base64"))?;
    let mut rest = bytes.as_slice();
    let psbt =
        Psbt::deserialize_from_reader(&mut rest).map_err(|cause| fault(&cause.to_string()))?;
    if !rest.is_empty() {
        return Err(fault("extra data after PSBT"));
    }
    for (input, txin) in psbt.inputs.iter().zip(&psbt.unsigned_tx.input) {
        let Some(parent) = &input.non_witness_utxo else { continue };
        if parent.compute_txid() != txin.previous_output.txid {
            return Err(fault("Non-witness UTXO does not match outpoint hash"));
        } else if txin.previous_output.vout as usize >= parent.output.len() {
            return Err(fault("Input specifies output index that does not exist"));
        }
    }
    check_weight(&wallets::extract(&psbt))?;
    Ok(psbt)
}

fn check_weight(tx: &Transaction) -> Result<(), RpcError> {
    let message = "Transaction too large: it may weigh at most 400000";
    (tx.weight() <= MOST_WEIGHT)
        .then_some(())
        .ok_or_else(|| RpcError::new(INVALID_PARAMETER, message))
}

pub(super) fn encode(psbt: &Psbt) -> String {
    STANDARD.encode(psbt.serialize())
}

/// The PSBT of a transaction, without any signatures that it has.
pub(super) fn from_transaction(mut tx: Transaction) -> Result<Psbt, RpcError> {
    check_weight(&tx)?;
    for input in &mut tx.input {
        input.script_sig = ScriptBuf::new();
        input.witness.clear();
    }
    Psbt::from_unsigned_tx(tx).map_err(undecodable)
}

/// A PSBT's transaction, if every input is final and valid.
pub(super) fn completed(psbt: &Psbt) -> Option<Transaction> {
    let tx = wallets::extract(psbt);
    (!wallets::valid_inputs(&tx, &wallets::spent_outputs(psbt)).contains(&false)).then_some(tx)
}

/// The parameter `sighashtype`.
pub(super) fn sighash(arguments: Arguments<'_>) -> Result<Option<TapSighashType>, RpcError> {
    let parsed = arguments.optional::<&str>("sighashtype")?.map(|name| {
        let found = SIGHASH_NAMES.iter().find(|(_, it)| *it == name).map(|(sighash, _)| *sighash);
        let message = || format!("'{name:.64}' is not a valid sighash parameter.");
        found.ok_or_else(|| RpcError::new(INVALID_PARAMETER, message()))
    });
    parsed.transpose()
}

/// Signing, as the parameters `sighashtype`, `bip32derivs` and `finalize` ask.
pub(super) fn processing(arguments: Arguments<'_>) -> Result<Processing, RpcError> {
    Ok(Processing {
        signs: true,
        sighash: sighash(arguments)?,
        adds_key_origins: arguments.optional("bip32derivs")?.unwrap_or(true),
        finalizes: arguments.optional("finalize")?.unwrap_or(true),
    })
}

/// Adds to a PSBT the previous transactions that `find` has, and then what `keys` know.
pub(super) fn process<'a>(
    psbt: &mut Psbt,
    keys: &KeyRing,
    processing: Processing,
    find: impl Fn(&Txid) -> Option<&'a Transaction>,
) -> Result<(), RpcError> {
    let mut added_bytes = 0;
    for (input, txin) in psbt.inputs.iter_mut().zip(&psbt.unsigned_tx.input) {
        let point = txin.previous_output;
        let parent = find(&point.txid).filter(|parent| (point.vout as usize) < parent.output.len());
        if let Some(parent) = parent.filter(|_| input.non_witness_utxo.is_none()) {
            added_bytes += parent.total_size();
            if added_bytes > MOST_ADDED_BYTES {
                let message = "The transactions that the inputs spend have over 16 MiB together";
                return Err(RpcError::new(INVALID_PARAMETER, message));
            }
            let mut parent = parent.clone();
            parent.input.iter_mut().for_each(|input| input.witness.clear());
            input.non_witness_utxo = Some(parent);
        }
    }
    keys.process(psbt, processing)?;
    // A usual taproot signature covers the amounts of all inputs, so no signer needs them proved.
    let covers_all_amounts = psbt.inputs.iter().all(|input| {
        let sighash = input.sighash_type.or(processing.sighash.map(Into::into));
        input.witness_utxo.as_ref().is_some_and(|output| output.script_pubkey.is_p2tr())
            && sighash.is_none_or(|sighash| sighash.to_u32() & ANYONE_CAN_PAY == 0)
    });
    if covers_all_amounts {
        psbt.inputs.iter_mut().for_each(|input| input.non_witness_utxo = None);
    }
    Ok(())
}

fn process_with_descriptors(call: &Call<'_>, processing: Processing) -> Result<Psbt, RpcError> {
    let mut psbt = decode(call.arguments.required("psbt")?)?;
    let keys = key_ring(call.arguments.get("descriptors"), DEFAULT_RANGE)?;
    let chain = call.chain();
    process(&mut psbt, &keys, processing, |txid| Some(chain.transaction(txid)?.tx))?;
    Ok(psbt)
}

/// A PSBT after a step, and its transaction if that is complete.
#[derive(Serialize)]
pub(super) struct Processed {
    psbt: Option<String>,
    complete: bool,
    hex: Option<String>,
}

impl Processed {
    pub(super) fn of(psbt: &Psbt) -> OmitNone<Self> {
        let hex = completed(psbt).as_ref().map(serialize_hex);
        OmitNone(Self { psbt: Some(encode(psbt)), complete: hex.is_some(), hex })
    }
}

fn create(call: Call<'_>) -> Result<String, RpcError> {
    Ok(encode(&from_transaction(raw::build_transaction(call.arguments)?)?))
}

fn convert(call: Call<'_>) -> Result<String, RpcError> {
    let arguments = call.arguments;
    let tx = decode_draft(arguments.required("hexstring")?, arguments.optional("iswitness")?)?;
    let is_signed = tx.input.iter().any(|it| !it.script_sig.is_empty() || !it.witness.is_empty());
    if !arguments.optional("permitsigdata")?.unwrap_or(false) && is_signed {
        return Err(undecodable("Inputs must not have scriptSigs and scriptWitnesses"));
    }
    Ok(encode(&from_transaction(tx)?))
}

fn decode_all(arguments: Arguments<'_>) -> Result<Vec<Psbt>, RpcError> {
    arguments.required::<Vec<&str>>("txs")?.into_iter().map(decode).collect()
}

fn combine(call: Call<'_>) -> Result<String, RpcError> {
    let invalid = |message| RpcError::new(INVALID_PARAMETER, message);
    let mut psbts = decode_all(call.arguments)?.into_iter();
    let mut combined = psbts.next().ok_or_else(|| invalid("Parameter 'txs' cannot be empty"))?;
    for psbt in psbts {
        // The library drops a previous transaction when it takes over a spent output.
        let inputs = combined.inputs.iter().zip(&psbt.inputs);
        let parents = inputs.map(|(one, other)| {
            one.non_witness_utxo.as_ref().or(other.non_witness_utxo.as_ref()).cloned()
        });
        let parents: Vec<_> = parents.collect();
        combined
            .combine(psbt)
            .map_err(|_| invalid("PSBTs not compatible (different transactions)"))?;
        for (input, parent) in combined.inputs.iter_mut().zip(parents) {
            input.non_witness_utxo = parent;
        }
    }
    Ok(encode(&combined))
}

/// Bitcoin Core shuffles the inputs and the outputs. Here they keep their order.
fn join(call: Call<'_>) -> Result<String, RpcError> {
    let invalid = |message: &str| RpcError::new(INVALID_PARAMETER, message);
    let psbts = decode_all(call.arguments)?;
    if psbts.len() < 2 {
        return Err(invalid("At least two PSBTs are required to join PSBTs."));
    }
    let txs = psbts.iter().map(|psbt| &psbt.unsigned_tx);
    let earliest = txs.clone().map(|tx| tx.lock_time.to_consensus_u32()).min();
    let mut joined = from_transaction(Transaction {
        version: txs.map(|tx| tx.version).fold(Version::ONE, Version::max),
        lock_time: LockTime::from_consensus(earliest.unwrap_or_default()),
        input: Vec::new(),
        output: Vec::new(),
    })?;
    let mut spent = HashSet::new();
    for psbt in psbts {
        let mut points = psbt.unsigned_tx.input.iter().map(|input| input.previous_output);
        if let Some(point) = points.find(|point| !spent.insert(*point)) {
            return Err(invalid(&format!("Input {point} exists in multiple PSBTs")));
        }
        // Signatures were for another transaction.
        joined.inputs.extend(psbt.inputs.into_iter().map(|mut input| {
            input.partial_sigs.clear();
            input.tap_script_sigs.clear();
            (input.tap_key_sig, input.final_script_sig, input.final_script_witness) =
                (None, None, None);
            input
        }));
        joined.outputs.extend(psbt.outputs);
        joined.unsigned_tx.input.extend(psbt.unsigned_tx.input);
        joined.unsigned_tx.output.extend(psbt.unsigned_tx.output);
        joined.unknown.extend(psbt.unknown);
    }
    Ok(encode(&joined))
}

fn finalize(call: Call<'_>) -> Result<OmitNone<Processed>, RpcError> {
    let mut psbt = decode(call.arguments.required("psbt")?)?;
    let extracts = call.arguments.optional("extract")?.unwrap_or(true);
    wallets::finalize(&mut psbt);
    let OmitNone(result) = Processed::of(&psbt);
    Ok(OmitNone(match result.complete && extracts {
        true => Processed { psbt: None, ..result },
        false => Processed { hex: None, ..result },
    }))
}

/// What a PSBT's inputs have over its outputs, in satoshis, if it has every spent output and all
/// amounts are possible.
fn fee(psbt: &Psbt) -> Option<i64> {
    let spent: Vec<_> = wallets::spent_outputs(psbt).into_iter().collect::<Option<_>>()?;
    Some(total(&spent)? - total(&psbt.unsigned_tx.output)?)
}

/// The sum of `outputs` in satoshis, unless that is more than there can be.
fn total<'a>(outputs: impl IntoIterator<Item = &'a bitcoin::TxOut>) -> Option<i64> {
    let sum: u128 = outputs.into_iter().map(|output| u128::from(output.value.to_sat())).sum();
    (sum <= bitcoin::Amount::MAX_MONEY.to_sat().into()).then_some(sum as i64)
}
