//! The objects in a call's parameters and in its result.

use bitcoin::{Amount, OutPoint};
use serde::ser::Error;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::invalid_parameter;
use crate::json_rpc::RpcError;
use crate::rpc::arguments::{parse_amount, parse_hash, read};
use crate::rpc::codes::WRONG_TYPE;

/// An object among a call's parameters, which may have been left out.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(Option<&'a Map<String, Value>>);

impl<'a> Fields<'a> {
    /// Refuses a field that is not `known`.
    pub(super) fn new(value: Option<&'a Value>, known: &[&str]) -> Result<Self, RpcError> {
        let fields = Self::with_any(value)?;
        let mut names = fields.0.into_iter().flat_map(Map::keys);
        match names.find(|name| !known.contains(&name.as_str())) {
            Some(name) => Err(RpcError::new(WRONG_TYPE, format!("Unexpected key {name:.64}"))),
            None => Ok(fields),
        }
    }

    /// For an object that describes something, such as a row of `listunspent` given as an input.
    pub(super) fn with_any(value: Option<&'a Value>) -> Result<Self, RpcError> {
        let wrong_type = || RpcError::new(WRONG_TYPE, "JSON value is not of expected type object");
        value.map(|value| value.as_object().ok_or_else(wrong_type)).transpose().map(Self)
    }

    /// A field, unless it is absent or null. One with two names is written `new|old`.
    pub(super) fn get(self, names: &str) -> Option<&'a Value> {
        names.split('|').find_map(|name| self.0?.get(name).filter(|value| !value.is_null()))
    }

    pub(super) fn optional<T: Deserialize<'a>>(self, names: &str) -> Result<Option<T>, RpcError> {
        self.get(names).map(|value| read(value, names)).transpose()
    }

    pub(super) fn required<T: Deserialize<'a>>(self, name: &str) -> Result<T, RpcError> {
        self.optional(name)?.ok_or_else(|| RpcError::new(WRONG_TYPE, format!("Missing {name}")))
    }

    pub(super) fn amount(self, name: &str) -> Result<Option<Amount>, RpcError> {
        self.get(name).map(parse_amount).transpose()
    }

    /// The fields `txid` and `vout`.
    pub(super) fn outpoint(self) -> Result<OutPoint, RpcError> {
        let txid = parse_hash(self.required("txid")?, "txid")?;
        let vout = u32::try_from(self.required::<i32>("vout")?)
            .map_err(|_| invalid_parameter("Invalid parameter, vout cannot be negative"))?;
        Ok(OutPoint { txid, vout })
    }
}

/// The items of a list, which are none if it was left out.
pub(super) fn items(list: Option<&Value>) -> Result<&[Value], RpcError> {
    let wrong_type = || RpcError::new(WRONG_TYPE, "JSON value is not of expected type array");
    list.map_or(Ok(&[]), |list| list.as_array().map(Vec::as_slice).ok_or_else(wrong_type))
}

/// A result whose fields that are `None` are left out, at any depth, as Bitcoin Core has no nulls.
pub(in crate::rpc) struct OmitNone<T>(pub(in crate::rpc) T);

impl<T: Serialize> Serialize for OmitNone<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut value = serde_json::to_value(&self.0).map_err(S::Error::custom)?;
        remove_nulls(&mut value);
        value.serialize(serializer)
    }
}

fn remove_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(remove_nulls);
        }
        _ => {}
    }
}
