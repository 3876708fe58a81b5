//! Values as the daemons' APIs write them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::ToolError;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A transaction's id, from its hash in the order of the wire.
pub(super) fn txid_of(hash_hex: &str) -> String {
    hash_hex.as_bytes().rchunks(2).map(String::from_utf8_lossy).collect()
}

/// Decodes an argument that must be `bytes` bytes of hex.
pub(super) fn hex_argument(what: &str, text: &str, bytes: usize) -> Result<Vec<u8>, ToolError> {
    let decoded = hex::decode(text.trim()).ok().filter(|decoded| decoded.len() == bytes);
    decoded.ok_or_else(|| ToolError::validation(format!("{what} is {} hex digits.", bytes * 2)))
}

/// A whole number, which gRPC's gateway writes as a string once it has 64 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Count(pub(super) u64);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let number = value.as_u64().or_else(|| value.as_str()?.parse().ok());
        number.map(Self).ok_or_else(|| serde::de::Error::custom(format!("{value} is not a count")))
    }
}

/// Bytes, which gRPC's gateway writes in base64.
pub(super) struct Bytes(pub(super) Vec<u8>);

impl Bytes {
    /// In hex, unless there are none.
    pub(super) fn into_hex(self) -> Option<String> {
        (!self.0.is_empty()).then(|| hex::encode(self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        STANDARD.decode(text).map(Self).map_err(serde::de::Error::custom)
    }
}
