//! Working out how a script is spent, and how large that makes an input.

use std::collections::BTreeMap;

use bdk_wallet::miniscript::policy::Liftable;
use bdk_wallet::miniscript::psbt::PsbtInputExt;
use bdk_wallet::miniscript::{
    Descriptor, ExtParams, ForEachKey, Miniscript, MiniscriptKey, ScriptContext,
};
use bitcoin::hashes::{Hash, hash160};
use bitcoin::{PublicKey, Script, ScriptBuf, WitnessVersion, psbt};

use super::descriptor::Solution;

/// The weight of an input with no script, and with the one byte that counts no witness items.
pub const EMPTY_INPUT_WEIGHT: u64 = 165;

/// The most that an input weighs once it is signed.
#[derive(Clone, Copy)]
pub struct InputSize {
    /// In a transaction that has witnesses. In another it is one less.
    pub weight: u64,
    pub has_witness: bool,
}

impl InputSize {
    fn of<Key: MiniscriptKey>(descriptor: &Descriptor<Key>, signer: Signer) -> Option<Self> {
        let version = descriptor.desc_type().segwit_version();
        let signatures = || descriptor.lift().ok()?.minimum_n_keys();
        let saved = match (signer, version) {
            (Signer::Own, None) => 4 * signatures().unwrap_or(0),
            (Signer::Own, Some(WitnessVersion::V0)) => signatures().unwrap_or(0),
            _ => 0,
        };
        let longest = descriptor.max_weight_to_satisfy().ok()?.to_wu();
        Some(Self {
            weight: EMPTY_INPUT_WEIGHT + longest - saved as u64,
            has_witness: version.is_some(),
        })
    }
}

/// Who will sign an input. A wallet's own ECDSA signatures are a byte shorter than the longest.
#[derive(Clone, Copy)]
pub enum Signer {
    Own,
    Other,
}

impl Solution {
    pub fn input_size(&self, signer: Signer) -> Option<InputSize> {
        InputSize::of(&self.0, signer)
    }

    /// A PSBT's input with its scripts and keys filled in.
    pub fn psbt_input(&self) -> psbt::Input {
        let mut input = psbt::Input::default();
        // A wallet holds no descriptor whose keys cannot be derived.
        input.update_with_descriptor_unchecked(&self.0).ok();
        input
    }
}

/// What must be known of a script before it can be signed for, each by the hash in the script.
pub enum Missing {
    PublicKey(Vec<u8>),
    RedeemScript(Vec<u8>),
    WitnessScript(Vec<u8>),
    /// The script is of no kind that can be worked out.
    Template,
}

/// Public keys and scripts that an output's script may commit to.
#[derive(Default)]
pub struct SolvingData {
    pub keys: Vec<PublicKey>,
    pub scripts: Vec<ScriptBuf>,
}

impl SolvingData {
    pub fn of(input: &psbt::Input) -> Self {
        let derived = input.bip32_derivation.keys().copied().map(PublicKey::new);
        Self {
            keys: input.partial_sigs.keys().copied().chain(derived).collect(),
            scripts: input.redeem_script.iter().chain(&input.witness_script).cloned().collect(),
        }
    }

    pub fn input_size(&self, script: &Script, signer: Signer) -> Option<InputSize> {
        InputSize::of(&self.solve(script).ok()?, signer)
    }

    /// The keys that can sign for a script that is not taproot's.
    pub fn signing_keys(&self, script: &Script) -> Result<Vec<PublicKey>, Missing> {
        let mut keys = Vec::new();
        self.solve(script)?.for_each_key(|key| {
            keys.push(*key);
            true
        });
        Ok(keys)
    }

    /// The descriptor of a script that is not taproot's.
    pub(super) fn solve(&self, script: &Script) -> Result<Descriptor<PublicKey>, Missing> {
        let bytes = script.as_bytes();
        let descriptor = if script.is_p2pkh() {
            Descriptor::new_pkh(self.key(&bytes[3..23])?)
        } else if script.is_p2wpkh() {
            Descriptor::new_wpkh(self.key(&bytes[2..])?)
        } else if script.is_p2wsh() {
            let inner = self.scripts.iter().find(|it| it.to_p2wsh().as_script() == script);
            let inner = inner.ok_or_else(|| Missing::WitnessScript(bytes[2..].to_vec()))?;
            Descriptor::new_wsh(self.miniscript(inner)?)
        } else if script.is_p2sh() {
            return self.solve_p2sh(script);
        } else {
            Descriptor::new_bare(self.miniscript(script)?)
        };
        descriptor.map_err(|_| Missing::Template)
    }

    fn solve_p2sh(&self, script: &Script) -> Result<Descriptor<PublicKey>, Missing> {
        let key_hashes = self.keys.iter().filter_map(|key| key.wpubkey_hash().ok());
        let of_keys = key_hashes.map(|hash| ScriptBuf::new_p2wpkh(&hash));
        let mut candidates = self.scripts.iter().cloned().chain(of_keys);
        let inner = (candidates.find(|it| it.to_p2sh().as_script() == script))
            .ok_or_else(|| Missing::RedeemScript(script.as_bytes()[2..22].to_vec()))?;
        if !inner.is_witness_program() {
            return Descriptor::new_sh(self.miniscript(&inner)?).map_err(|_| Missing::Template);
        }
        match self.solve(&inner)? {
            Descriptor::Wpkh(wpkh) => Ok(Descriptor::new_sh_with_wpkh(wpkh)),
            Descriptor::Wsh(wsh) => Ok(Descriptor::new_sh_with_wsh(wsh)),
            _ => Err(Missing::Template),
        }
    }

    fn key(&self, hash: &[u8]) -> Result<PublicKey, Missing> {
        let found = self.keys.iter().find(|key| key.pubkey_hash().as_byte_array() == hash);
        found.copied().ok_or_else(|| Missing::PublicKey(hash.to_vec()))
    }

    fn miniscript<Context: ScriptContext<Key = PublicKey>>(
        &self,
        script: &Script,
    ) -> Result<Miniscript<PublicKey, Context>, Missing> {
        let by_hash: BTreeMap<hash160::Hash, PublicKey> =
            self.keys.iter().map(|key| (key.pubkey_hash().to_raw_hash(), *key)).collect();
        Miniscript::<PublicKey, Context>::parse_with_ext(script, &ExtParams::allow_all())
            .map(|parsed| parsed.substitute_raw_pkh(&by_hash))
            .map_err(|_| Missing::Template)
    }
}
