//! Addresses and keys, checked by their checksums. An error completes "it must be …".

use std::str::FromStr;

use alloy_primitives::Address;
use bitcoin::{CompressedPublicKey, Network, base58};

use crate::model::chain::Family;

/// The first byte of every TRON address.
const TRON_PREFIX: u8 = 0x41;

/// Checks what a swap takes as a payout or refund address on a chain of `family`.
pub(crate) fn check(family: Family, text: &str) -> Result<(), &'static str> {
    match family {
        Family::Evm => evm(text).map(drop),
        Family::Bitcoin => bitcoin_key(text).map(drop),
        Family::Tron => match base58::decode_check(text).as_deref() {
            Ok([TRON_PREFIX, rest @ ..]) if rest.len() == 20 => Ok(()),
            _ => Err("a TRON address, which starts with T and has a valid checksum"),
        },
        Family::Solana => match base58::decode(text) {
            Ok(key) if key.len() == 32 && key != [0; 32] => Ok(()),
            _ => Err("a Solana address, which is 32 bytes in base58"),
        },
        Family::Sui => match text.strip_prefix("0x").and_then(super::bytes32) {
            Some(_) => Ok(()),
            None => Err("a Sui address, which is 0x and 64 hex digits"),
        },
    }
}

/// An EVM address. One in mixed letter case must have the checksum of EIP-55.
pub(crate) fn evm(text: &str) -> Result<Address, &'static str> {
    const FORM: &str = "an EVM address, which is 0x and 40 hex digits";
    let digits = text.strip_prefix("0x").ok_or(FORM)?;
    let address = Address::from_str(text).map_err(|_| FORM)?;
    let is_mixed_case = digits.contains(char::is_lowercase) && digits.contains(char::is_uppercase);
    if address.is_zero() {
        Err("an address other than zero, from which nothing can be recovered")
    } else if is_mixed_case && address.to_checksum(None) != text {
        Err("an address with a valid checksum: a character of this one is mistyped")
    } else {
        Ok(address)
    }
}

/// The compressed public key that stands for a party in a Bitcoin escrow.
pub(crate) fn bitcoin_key(text: &str) -> Result<CompressedPublicKey, &'static str> {
    if bitcoin::Address::from_str(text).is_ok() {
        return Err("the wallet's compressed public key (66 hex digits), not its address: the \
                    escrow's script is built from the key");
    } else if text.len() != 66 {
        return Err("a compressed public key, which is 66 hex digits that start with 02 or 03");
    }
    text.parse().map_err(|_| "a compressed public key: these 66 characters are no valid key")
}

/// A Bitcoin address on `network`.
pub(crate) fn bitcoin(text: &str, network: Network) -> Result<bitcoin::Address, &'static str> {
    let address = bitcoin::Address::from_str(text);
    let address = address.map_err(|_| "a Bitcoin address with a valid checksum")?;
    address.require_network(network).map_err(|_| "an address on this chain's network")
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "0279be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798";

    #[test]
    fn each_family_takes_its_own_addresses_alone() {
        let valid = [
            (Family::Evm, "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"),
            (Family::Evm, "0x5aaeb6053f3e94c9b9a09f33669435e7ef1beaed"),
            (Family::Evm, "0x5AAEB6053F3E94C9B9A09F33669435E7EF1BEAED"),
            (Family::Bitcoin, KEY),
            (Family::Tron, "TR7NHqjeKQxGTCi8q8ZY4pL8otSzgjLj6t"),
            (Family::Solana, "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v"),
        ];
        for (own, address) in valid {
            for family in [Family::Evm, Family::Bitcoin, Family::Tron, Family::Solana] {
                assert_eq!(check(family, address).is_ok(), family == own, "{family:?} {address}");
            }
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (family, address, cause) in [
            (Family::Evm, "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAee", "checksum"),
            (Family::Evm, "5aaeb6053f3e94c9b9a09f33669435e7ef1beaed", "0x and 40"),
            (Family::Evm, "0x0x5aaeb6053f3e94c9b9a09f33669435e7ef1beaed", "0x and 40"),
            (Family::Evm, "0x0000000000000000000000000000000000000000", "zero"),
            (Family::Bitcoin, "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4", "not its address"),
            (Family::Bitcoin, &KEY[2..], "66 hex digits"),
            (Family::Bitcoin, &format!("02{}", "f".repeat(64)), "no valid key"),
            (Family::Tron, "TR7NHqjeKQxGTCi8q8ZY4pL8otSzgjLj6u", "checksum"),
            (Family::Solana, "11111111111111111111111111111111", "32 bytes"),
        ] {
            assert!(check(family, address).unwrap_err().contains(cause), "{address}");
        }
    }
}
