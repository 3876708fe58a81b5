//! Reading the kinds of argument that several of LND's requests have.

use bitcoin::secp256k1::PublicKey;

use crate::lnd::status::{Status, hex_error};

/// An amount that a request gives in either of two units, in millisatoshis. 0 is none.
pub(super) fn amount_msat(sats: i64, msat: i64) -> Result<u64, Status> {
    let amount = match (sats, msat) {
        (0, msat) => msat,
        (sats, 0) => sats.saturating_mul(1000),
        _ => return Err(Status::unknown("sat and msat arguments are mutually exclusive")),
    };
    u64::try_from(amount).map_err(|_| Status::unknown("amount cannot be negative"))
}

/// A hash or a preimage in hex. `what` names it in LND's error.
pub(super) fn hex_of_32(what: &str, bytes: &[u8]) -> Result<String, Status> {
    match bytes.len() {
        32 => Ok(hex::encode(bytes)),
        length => Err(Status::unknown(format!("invalid {what} length of {length}, want 32"))),
    }
}

/// A node's public key in hex.
pub(super) fn node_key(bytes: &[u8]) -> Result<String, Status> {
    match bytes.len() {
        33 => Ok(hex::encode(bytes)),
        length => Err(Status::unknown(format!("invalid vertex length of {length}, want 33"))),
    }
}

/// The bytes of a request's field that is in hex.
pub(super) fn from_hex(text: &str) -> Result<Vec<u8>, Status> {
    hex::decode(text).map_err(|_| hex_error(text.as_bytes()))
}

/// The bytes of a hash, a preimage or a secret that the engine keeps in hex.
pub(super) fn bytes_of(hex: Option<&str>) -> Vec<u8> {
    hex.and_then(|hex| hex::decode(hex).ok()).unwrap_or_default()
}

/// A peer's key from its bytes. Unlike a node of a route, a peer must be a point of the curve.
pub(super) fn parse_key(bytes: &[u8]) -> Result<PublicKey, Status> {
    PublicKey::from_slice(bytes).map_err(|_| {
        Status::unknown(match bytes.len() {
            33 => "invalid public key: it is not on the secp256k1 curve".to_owned(),
            length => format!("malformed public key: invalid length: {length}"),
        })
    })
}

/// A peer's key from its hex.
pub(super) fn parse_hex_key(text: &str) -> Result<PublicKey, Status> {
    parse_key(&from_hex(text)?)
}
