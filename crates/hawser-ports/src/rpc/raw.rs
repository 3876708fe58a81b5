//! Building a transaction from a call's parameters.

use std::collections::HashSet;

use bitcoin::hex::FromHex;
use bitcoin::script::PushBytesBuf;
use bitcoin::{
    Amount, OutPoint, ScriptBuf, Sequence, Transaction, TxIn, TxOut, absolute, transaction,
};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Arguments;
use super::arguments::{parse_amount, parse_hash, read};
use super::codes::{INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER};
use crate::json_rpc::RpcError;
use crate::script::script_of;

fn invalid(cause: &str) -> RpcError {
    RpcError::new(INVALID_PARAMETER, format!("Invalid parameter, {cause}"))
}

/// The unsigned transaction that the parameters `inputs`, `outputs`, `locktime`, `replaceable` and
/// `version` describe.
pub(super) fn build_transaction(arguments: Arguments<'_>) -> Result<Transaction, RpcError> {
    let inputs: Option<Vec<NewInput<'_>>> = arguments.required("inputs")?;
    let outputs: Value = arguments.required("outputs")?;
    let lock_time = arguments.optional::<i64>("locktime")?.unwrap_or(0);
    let lock_time = u32::try_from(lock_time).map_err(|_| invalid("locktime out of range"))?;
    let version = arguments.optional("version")?.unwrap_or(2);
    if !(1..=3).contains(&version) {
        return Err(invalid("version out of range(1~3)"));
    }
    let is_replaceable = arguments.optional("replaceable")?;
    let sequence = match is_replaceable {
        None | Some(true) => Sequence::ENABLE_RBF_NO_LOCKTIME,
        Some(false) if lock_time > 0 => Sequence::ENABLE_LOCKTIME_NO_RBF,
        Some(false) => Sequence::MAX,
    };
    let tx = Transaction {
        version: transaction::Version(version),
        lock_time: absolute::LockTime::from_consensus(lock_time),
        input: inputs.iter().flatten().map(|it| it.parse(sequence)).collect::<Result<_, _>>()?,
        output: parse_outputs(&outputs)?,
    };
    if is_replaceable == Some(true) && !tx.input.is_empty() && !tx.is_explicitly_rbf() {
        let message =
            "Invalid parameter combination: Sequence number(s) contradict replaceable option";
        return Err(RpcError::new(INVALID_PARAMETER, message));
    }
    Ok(tx)
}

/// An item of `inputs`. Scripts pass whole items of `listunspent`, so other fields are allowed.
#[derive(Deserialize)]
pub(super) struct NewInput<'a> {
    txid: &'a str,
    vout: Option<i32>,
    sequence: Option<i64>,
}

impl NewInput<'_> {
    pub(super) fn parse(&self, default_sequence: Sequence) -> Result<TxIn, RpcError> {
        let txid = parse_hash(self.txid, "txid")?;
        let vout = self.vout.ok_or_else(|| invalid("missing vout key"))?;
        let vout = u32::try_from(vout).map_err(|_| invalid("vout cannot be negative"))?;
        let sequence = self.sequence.map(u32::try_from).transpose();
        let sequence = sequence.map_err(|_| invalid("sequence number is out of range"))?;
        let sequence = sequence.map_or(default_sequence, Sequence);
        Ok(TxIn { previous_output: OutPoint { txid, vout }, sequence, ..TxIn::default() })
    }
}

/// `outputs` is an object, or a list of objects with one key each. A key is an address or `data`.
pub(super) fn parse_outputs(outputs: &Value) -> Result<Vec<TxOut>, RpcError> {
    let pairs: Vec<_> = match outputs {
        Value::Null => return Err(invalid("output argument must be non-null")),
        Value::Object(pairs) => pairs.iter().collect(),
        Value::Array(items) => items.iter().map(only_pair).collect::<Result<_, _>>()?,
        other => return read::<Map<_, _>>(other, "outputs").map(|_| Vec::new()),
    };
    let mut has_data = false;
    let mut scripts = HashSet::new();
    let output = |(key, value): (&String, &Value)| {
        if key == "data" {
            if std::mem::replace(&mut has_data, true) {
                return Err(invalid("duplicate key: data"));
            }
            let data = PushBytesBuf::try_from(parse_hex(read(value, "data")?, "Data")?);
            let data = data.map_err(|_| invalid("data is too long"))?;
            return Ok(TxOut {
                value: Amount::ZERO,
                script_pubkey: ScriptBuf::new_op_return(data),
            });
        }
        let value = parse_amount(value)?;
        let script_pubkey = script_of(key).ok_or_else(|| {
            RpcError::new(INVALID_ADDRESS_OR_KEY, format!("Invalid Bitcoin address: {key:.128}"))
        })?;
        if !scripts.insert(script_pubkey.clone()) {
            return Err(invalid(&format!("duplicated address: {key}")));
        }
        Ok(TxOut { value, script_pubkey })
    };
    pairs.into_iter().map(output).collect()
}

fn only_pair(item: &Value) -> Result<(&String, &Value), RpcError> {
    let pairs =
        item.as_object().ok_or_else(|| invalid("key-value pair not an object as expected"))?;
    let only = pairs.iter().next().filter(|_| pairs.len() == 1);
    only.ok_or_else(|| invalid("key-value pair must contain exactly one key"))
}

pub(super) fn parse_hex(text: &str, name: &str) -> Result<Vec<u8>, RpcError> {
    Vec::from_hex(text).map_err(|_| {
        RpcError::new(
            INVALID_PARAMETER,
            format!("{name} must be hexadecimal string (not '{text:.128}')"),
        )
    })
}
