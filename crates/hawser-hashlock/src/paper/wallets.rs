//! The wallets that paper gives the user and the traders, and the user's wallet proofs.
//!
//! The keys are public. They can hold nothing real, since paper's Bitcoin addresses are regtest's.

use bitcoin::hashes::{Hash, sha256};
use bitcoin::secp256k1::{Secp256k1, SecretKey};
use bitcoin::{CompressedPublicKey, base58};
use serde::Deserialize;
use serde_json::{Value, json};

use super::assets::Asset;
use super::error::{Result, not_found, refusal, require};
use super::market::Market;
use crate::model::chain::Family;

/// The user's id.
pub(super) const USER: &str = "you";
pub(super) const USERS_EVM_ADDRESS: &str = "0x00000000000000000000000000000000000a11ce";
const TRADERS_EVM_ADDRESS: &str = "0x0000000000000000000000000000000000000b0b";
const TRON_PREFIX: u8 = 0x41;

/// The body of `POST /wallets/{family}`. Paper checks no signature.
#[derive(Deserialize)]
pub(super) struct Proof {
    address: String,
    message: String,
    authorization: Option<Value>,
}

/// All the traders share one wallet.
fn seed(owner: &str) -> [u8; 32] {
    let name = if owner == USER { "user" } else { "traders" };
    sha256::Hash::hash(format!("paper key of the {name}").as_bytes()).to_byte_array()
}

/// The Bitcoin key that paper keeps for `owner`.
pub(super) fn bitcoin_key(owner: &str) -> Result<(SecretKey, CompressedPublicKey)> {
    let secret = SecretKey::from_slice(&seed(owner)).map_err(|cause| refusal(500, cause))?;
    Ok((secret, CompressedPublicKey(secret.public_key(&Secp256k1::signing_only()))))
}

/// The address of `owner` on a chain of `family`, as a swap takes it.
pub(super) fn address(owner: &str, family: Family) -> Result<String> {
    Ok(match family {
        Family::Evm if owner == USER => USERS_EVM_ADDRESS.to_owned(),
        Family::Evm => TRADERS_EVM_ADDRESS.to_owned(),
        Family::Bitcoin => bitcoin_key(owner)?.1.to_string(),
        Family::Tron => base58::encode_check(&[&[TRON_PREFIX], &seed(owner)[..20]].concat()),
        Family::Solana => base58::encode(&seed(owner)),
        Family::Sui => format!("0x{}", hex::encode(seed(owner))),
    })
}

impl Market {
    /// The answer to `GET /me`.
    pub(super) fn account(&self) -> Value {
        let wallets = ["evm", "tron", "bitcoin", "solana"].into_iter().map(|family| {
            let proofs = self.state.proven.iter().filter(|proof| proof.0 == family);
            let proven: Vec<_> = proofs.map(|proof| &proof.1).collect();
            let login = (family == "evm").then_some(USERS_EVM_ADDRESS);
            (family, json!({"login": login, "proven": proven}))
        });
        let scopes = ["read", "taker", "maker"];
        json!({"userId": USER, "scopes": scopes, "wallets": Value::from_iter(wallets)})
    }

    pub(super) fn prove(&mut self, family: &str, proof: Proof) -> Result<Value> {
        let Proof { address, message, authorization } = proof;
        let is_proof = message.contains("link this wallet") && message.contains(&address);
        require(is_proof, 400, "not the text of a proof for this address")?;
        let is_authorised = authorization.is_some();
        let is_usable = !self.options.strict || family == "evm" || is_authorised;
        require(is_usable, 400, "on /v1 this wallet counts only with `authorization`")?;
        self.state.proven.retain(|proof| proof.1 != address);
        self.state.proven.push((family.to_owned(), address.clone()));
        Ok(json!({
            "address": address,
            "family": family,
            "proven": true,
            "authorised": is_authorised,
        }))
    }

    pub(super) fn remove_proof(&mut self, address: &str) -> Result<Value> {
        let index = self.state.proven.iter().position(|proof| proof.1 == address);
        let (family, _) = self.state.proven.remove(index.ok_or_else(|| not_found("proof"))?);
        Ok(json!({"address": address, "family": family, "proven": false}))
    }

    /// Checks that the user has a wallet from which to give `asset`. The login is one on EVM.
    pub(super) fn require_wallet(&self, asset: Asset) -> Result<()> {
        let family = json!(asset.chain.family);
        let is_proven = self.state.proven.iter().any(|proof| family == proof.0);
        let reason = format!("giving {} needs a proven wallet on its chain", asset.symbol);
        require(is_proven || asset.chain.family == Family::Evm, 400, &reason)
    }
}
