//! Hashlocks, preimages, transaction ids and addresses. No message here repeats a value, which
//! may be secret.

use hawser_core::ToolError;
use sha2::{Digest, Sha256};

use super::chain::Family;
use super::text::sanitize;
use crate::Result;

/// Hex in lower case, without `0x`.
pub(crate) fn normalize(text: &str) -> String {
    let text = text.trim().to_ascii_lowercase();
    text.strip_prefix("0x").unwrap_or(&text).to_owned()
}

/// Checks that the argument `name` is `bytes` bytes of hex, and normalizes it.
pub(crate) fn parse_hex(name: &str, text: &str, bytes: usize) -> Result<String> {
    let digits = normalize(text);
    let problem = match digits.len() {
        _ if !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            "it has other characters".to_owned()
        }
        length if length != bytes * 2 => format!("it has {length}"),
        _ => return Ok(digits),
    };
    Err(ToolError::validation(format!(
        "'{name}' must be {bytes} bytes, as {} hex digits: {problem}.",
        bytes * 2
    )))
}

/// As [`parse_hex`], for an optional hashlock or secret.
pub(crate) fn parse_optional(name: &str, text: Option<&str>) -> Result<Option<String>> {
    text.map(|text| parse_hex(name, text, 32)).transpose()
}

/// SHA-256, in hex.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// SHA-256 of the raw bytes of a normalized secret.
pub(crate) fn hashlock_of(secret: &str) -> String {
    digest(hex::decode(secret).unwrap_or_default())
}

pub(crate) fn check_preimage(secret: &str, hashlock: &str) -> Result<()> {
    if hashlock_of(secret) == normalize(hashlock) {
        return Ok(());
    }
    Err(ToolError::validation(format!(
        "The preimage does not open the hashlock 0x{}: its SHA-256 differs. Nothing was sent.",
        sanitize(&normalize(hashlock))
    )))
}

/// Checks a transaction id: 32 bytes of hex, or on Sui and Solana also base58.
pub(crate) fn check_transaction(id: &str, family: Option<Family>) -> Result<()> {
    let is_base58 = (43..=44).contains(&id.len()) || (86..=88).contains(&id.len());
    let is_base58 =
        is_base58 && id.chars().all(|c| c.is_ascii_alphanumeric() && !"0OIl".contains(c));
    if is_base58 && matches!(family, None | Some(Family::Sui | Family::Solana)) {
        return Ok(());
    }
    parse_hex("txHash", id, 32).map(drop)
}

/// Checks that an address has only letters and digits, so that it cannot add a line to a text that
/// gets signed.
pub(crate) fn check_address(name: &str, address: &str) -> Result<()> {
    if (20..=120).contains(&address.len())
        && address.bytes().all(|byte| byte.is_ascii_alphanumeric())
    {
        return Ok(());
    }
    Err(ToolError::validation(format!(
        "'{name}' must be an address of 20 to 120 letters and digits."
    )))
}

/// Normalized hex with `0x` before it.
pub(crate) fn prefixed(hex: &str) -> String {
    format!("0x{hex}")
}

/// Whether two ids or addresses are equal. Hex ignores letter case and base58 does not.
pub(crate) fn is_same(a: &str, b: &str) -> bool {
    a == b
        || normalize(a) == normalize(b) && normalize(a).bytes().all(|byte| byte.is_ascii_hexdigit())
}
