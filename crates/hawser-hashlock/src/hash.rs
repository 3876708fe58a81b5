//! Hashlocks, preimages and transaction ids. No message here repeats a value, which may be secret.

use hawser_core::ToolError;
use sha2::{Digest, Sha256};

use crate::Result;

/// Lower case, without `0x`.
pub(crate) fn bare(text: &str) -> String {
    let text = text.trim().to_ascii_lowercase();
    text.strip_prefix("0x").unwrap_or(&text).to_owned()
}

/// The bare hex of an argument that must be `bytes` long.
pub(crate) fn hex_of(name: &str, text: &str, bytes: usize) -> Result<String> {
    let digits = bare(text);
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

pub(crate) fn optional(name: &str, text: Option<&str>) -> Result<Option<String>> {
    text.map(|text| hex_of(name, text, 32)).transpose()
}

pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// SHA-256 of the raw bytes of a bare hex secret.
pub(crate) fn lock_of(secret: &str) -> String {
    digest(hex::decode(secret).unwrap_or_default())
}

pub(crate) fn check_opens(secret: &str, hashlock: &str) -> Result<()> {
    if lock_of(secret) == bare(hashlock) {
        return Ok(());
    }
    Err(ToolError::validation(format!(
        "The preimage does not open the hashlock 0x{}: its SHA-256 differs. Nothing was sent.",
        crate::fields::plain(&bare(hashlock))
    )))
}

/// Transaction ids are 32 bytes of hex, except on Sui and Solana, where they are base58.
pub(crate) fn check_transaction(id: &str, family: Option<&str>) -> Result<()> {
    let is_base58 = (43..=44).contains(&id.len()) || (86..=88).contains(&id.len());
    let is_base58 =
        is_base58 && id.chars().all(|c| c.is_ascii_alphanumeric() && !"0OIl".contains(c));
    if is_base58 && matches!(family, None | Some("sui" | "solana")) {
        return Ok(());
    }
    hex_of("txHash", id, 32).map(drop)
}

/// Hex ignores letter case and base58 does not.
pub(crate) fn same(a: &str, b: &str) -> bool {
    a == b || bare(a) == bare(b) && bare(a).bytes().all(|byte| byte.is_ascii_hexdigit())
}
