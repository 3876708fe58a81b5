//! The escrows of `/v1`, and what a wallet signs to fund, claim or refund one. Nothing here does
//! I/O.
//!
//! Hawser builds each transaction from an escrow's terms, and compares the venue's with it. A
//! problem is reported as a phrase that completes a sentence, such as "its value is 3, not 2".

pub(crate) mod address;
pub(crate) mod bitcoin;
pub(crate) mod evm;
pub(crate) mod material;
pub(crate) mod pins;
pub(crate) mod signed;
pub(crate) mod spend;
pub(crate) mod terms;
#[cfg(test)]
mod tests;

use std::fmt::Display;

use sha2::{Digest, Sha256};

/// The 32 bytes of a hashlock or a secret, from hex with or without `0x`.
pub(crate) fn bytes32(text: &str) -> Option<[u8; 32]> {
    hex::decode(text.strip_prefix("0x").unwrap_or(text)).ok()?.try_into().ok()
}

/// The secret of `hashlock`, if it is anywhere in `bytes`. A claim that went through a smart wallet
/// or a batch has it at no fixed place.
pub(crate) fn find_secret(bytes: &[u8], hashlock: &[u8; 32]) -> Option<[u8; 32]> {
    bytes.windows(32).find(|window| Sha256::digest(window)[..] == hashlock[..])?.try_into().ok()
}

/// The ways in which something differs from what Hawser expects.
#[derive(Debug, Default)]
pub(crate) struct Differences(Vec<String>);

impl Differences {
    /// Adds `problem` unless `is_fine`.
    pub(crate) fn require(&mut self, is_fine: bool, problem: impl Display) {
        if !is_fine {
            self.0.push(problem.to_string());
        }
    }

    /// Adds "`subject` is `found`, not `expected`" if the two differ.
    pub(crate) fn compare<T: PartialEq + Display>(&mut self, subject: &str, found: T, expected: T) {
        self.require(found == expected, format_args!("{subject} is {found}, not {expected}"));
    }

    /// As [`Self::compare`], for a value that may be missing or unreadable.
    pub(crate) fn compare_read<T: PartialEq + Display>(
        &mut self,
        subject: &str,
        found: Option<T>,
        expected: T,
    ) {
        match found {
            Some(found) => self.compare(subject, found, expected),
            None => self.0.push(format!("{subject} is missing or unreadable")),
        }
    }

    pub(crate) fn into_result(self) -> Result<(), Vec<String>> {
        if self.0.is_empty() { Ok(()) } else { Err(self.0) }
    }
}
