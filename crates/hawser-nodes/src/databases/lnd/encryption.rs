//! The keys that encrypt what is in LND's wallet.

use hawser_core::ToolError;
use poly1305::Poly1305;
use poly1305::universal_hash::KeyInit;
use salsa20::XSalsa20;
use salsa20::cipher::{KeyIvInit, StreamCipher};
use sha2::{Digest, Sha256};

/// scrypt's cost N is 2 to this power. LND would choose 18, but reads the cost from the wallet.
const LOG_COST: u8 = 4;
const BLOCK_SIZE: u32 = 8;
const PARALLELISM: u32 = 1;

pub(super) fn random_bytes<const COUNT: usize>() -> Result<[u8; COUNT], ToolError> {
    let mut bytes = [0; COUNT];
    getrandom::fill(&mut bytes)
        .map_err(|cause| ToolError::internal(format!("The system gave no randomness: {cause}.")))?;
    Ok(bytes)
}

/// A key for NaCl's secretbox.
pub(super) struct Key(pub(super) [u8; 32]);

impl Key {
    /// The key that `passphrase` gives under `salt`, and the record from which LND derives it
    /// again: the salt, the key's hash, and scrypt's parameters.
    pub(super) fn derive(passphrase: &str, salt: [u8; 32]) -> Result<(Self, Vec<u8>), ToolError> {
        let failed = |cause: String| ToolError::internal(format!("scrypt failed: {cause}."));
        let parameters = scrypt::Params::new(LOG_COST, BLOCK_SIZE, PARALLELISM)
            .map_err(|cause| failed(cause.to_string()))?;
        let mut key = [0; 32];
        scrypt::scrypt(passphrase.as_bytes(), &salt, &parameters, &mut key)
            .map_err(|cause| failed(cause.to_string()))?;
        let numbers = [1 << LOG_COST, BLOCK_SIZE.into(), PARALLELISM.into()].map(u64::to_le_bytes);
        let record = [&salt[..], &Sha256::digest(key), &numbers.concat()].concat();
        Ok((Self(key), record))
    }

    /// A new nonce, followed by the secretbox of `plain` under it.
    pub(super) fn encrypt(&self, plain: impl AsRef<[u8]>) -> Result<Vec<u8>, ToolError> {
        Ok(self.encrypt_with(random_bytes()?, plain.as_ref()))
    }

    fn encrypt_with(&self, nonce: [u8; 24], plain: &[u8]) -> Vec<u8> {
        let mut cipher = XSalsa20::new(&self.0.into(), &nonce.into());
        let mut tag_key = [0; 32];
        cipher.apply_keystream(&mut tag_key);
        let mut text = plain.to_vec();
        cipher.apply_keystream(&mut text);
        let tag = Poly1305::new(&tag_key.into()).compute_unpadded(&text);
        [&nonce[..], &tag, &text].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those of Go's `x/crypto`, which LND uses.
    #[test]
    fn a_key_is_derived_and_encrypts_as_in_go() {
        let (key, record) = Key::derive("hello", [1; 32]).unwrap();
        assert_eq!(
            hex::encode(key.0),
            "8a550225e0b1e8b0b4b390c35a5562e8d292d75007bcaa385bb66a8fd87e3ad6"
        );
        assert_eq!(hex::encode(&record[64..]), "100000000000000008000000000000000100000000000000");
        let sealed = key.encrypt_with([2; 24], b"a wallet's key");
        assert_eq!(sealed[..24], [2; 24]);
        assert_eq!(
            hex::encode(&sealed[24..]),
            "4dae976d3187a98c1329b50fe70e77552be11763baec3db95707693d8986"
        );
    }
}
