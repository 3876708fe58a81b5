//! Updating, signing and finalizing a PSBT.

use bdk_wallet::miniscript::psbt::{PsbtExt, PsbtInputExt, PsbtInputSatisfier, PsbtOutputExt};
use bitcoin::consensus::serialize;
use bitcoin::key::{Keypair, Parity, TapTweak};
use bitcoin::psbt::{Input, PsbtSighashType};
use bitcoin::secp256k1::Message;
use bitcoin::sighash::{Prevouts, SighashCache};
use bitcoin::{
    PrivateKey, Psbt, PublicKey, Script, ScriptBuf, TapSighashType, Transaction, TxOut, Witness,
    ecdsa, taproot,
};

use super::descriptor::SECP;
use super::key_ring::KeyRing;
use super::solving::SolvingData;

/// What [`KeyRing::process`] does besides filling in scripts.
#[derive(Clone, Copy)]
pub struct Processing {
    pub signs: bool,
    /// Without one, signatures cover the whole transaction.
    pub sighash: Option<TapSighashType>,
    pub adds_key_origins: bool,
    pub finalizes: bool,
}

impl Processing {
    /// Adds what a signer needs.
    pub const UPDATE: Self =
        Self { signs: false, sighash: None, adds_key_origins: true, finalizes: false };
    /// Completes each input that can be completed.
    pub const SIGN: Self = Self { signs: true, finalizes: true, ..Self::UPDATE };
}

/// An input asks for another sighash type than the caller does.
#[derive(Debug)]
pub struct SighashMismatch;

impl KeyRing {
    /// Adds what its descriptors know to a PSBT. An input without the output that it spends is
    /// left as it is.
    pub fn process(&self, psbt: &mut Psbt, processing: Processing) -> Result<(), SighashMismatch> {
        let spent = spent_outputs(psbt);
        let all_spent: Option<Vec<TxOut>> = spent.iter().cloned().collect();
        let mut cache = SighashCache::new(psbt.unsigned_tx.clone());
        let mut origins = Vec::new();
        for (index, output) in spent.iter().enumerate() {
            let input = &mut psbt.inputs[index];
            let Some(output) = output.as_ref().filter(|_| !is_final(input)) else { continue };
            let script = &output.script_pubkey;
            origins.push((index, input.bip32_derivation.clone(), input.tap_key_origins.clone()));
            set_sighash(input, script, processing.sighash)?;
            self.update_input(input, output);
            let keys = if processing.signs { self.signing_keys(input, script) } else { Vec::new() };
            for key in keys {
                match (script.is_p2tr(), &all_spent) {
                    (false, _) => sign_ecdsa(psbt, index, &key, &mut cache),
                    (true, Some(all)) => sign_taproot(psbt, index, &key, all, &mut cache),
                    (true, None) => None,
                };
            }
        }
        if processing.finalizes {
            finalize(psbt);
        }
        for (index, of_ecdsa, of_taproot) in origins {
            let input = &mut psbt.inputs[index];
            if !processing.adds_key_origins && !is_final(input) {
                (input.bip32_derivation, input.tap_key_origins) = (of_ecdsa, of_taproot);
            }
        }
        self.update_outputs(psbt, processing.adds_key_origins);
        Ok(())
    }

    fn update_input(&self, input: &mut Input, spent: &TxOut) {
        let script = &spent.script_pubkey;
        if let Some(solution) = self.solution(script) {
            // A key ring holds no descriptor whose keys cannot be derived.
            input.update_with_descriptor_unchecked(&solution.0).ok();
        }
        let program = input.redeem_script.as_ref().unwrap_or(script);
        if program.is_p2wpkh() || program.is_p2tr() || input.witness_script.is_some() {
            input.witness_utxo = Some(spent.clone());
        }
    }

    fn update_outputs(&self, psbt: &mut Psbt, adds_key_origins: bool) {
        for (output, paid) in psbt.outputs.iter_mut().zip(&psbt.unsigned_tx.output) {
            let Some(solution) = self.solution(&paid.script_pubkey) else { continue };
            let origins = (output.bip32_derivation.clone(), output.tap_key_origins.clone());
            output.update_with_descriptor_unchecked(&solution.0).ok();
            if !adds_key_origins {
                (output.bip32_derivation, output.tap_key_origins) = origins;
            }
        }
    }

    fn signing_keys(&self, input: &Input, script: &Script) -> Vec<PrivateKey> {
        let own = self.private_keys(script);
        if !own.is_empty() {
            return own;
        }
        let of_taproot = (input.tap_key_origins.keys())
            .flat_map(|key| [key.public_key(Parity::Even), key.public_key(Parity::Odd)]);
        let named = input.bip32_derivation.keys().copied().chain(of_taproot);
        named.filter_map(|key| self.private_key_of(PublicKey::new(key))).collect()
    }
}

/// Notes the sighash type in an input, unless it is the usual one for its script.
fn set_sighash(
    input: &mut Input,
    script: &Script,
    asked: Option<TapSighashType>,
) -> Result<(), SighashMismatch> {
    let usual = if script.is_p2tr() { TapSighashType::Default } else { TapSighashType::All };
    let sighash = asked.filter(|it| *it != TapSighashType::Default).unwrap_or(usual);
    if input.sighash_type.is_some_and(|it| it != PsbtSighashType::from(sighash)) {
        return Err(SighashMismatch);
    }
    if sighash != usual {
        input.sighash_type = Some(sighash.into());
    }
    Ok(())
}

/// `None` if the input lacks a script that the signature covers.
fn sign_ecdsa(
    psbt: &mut Psbt,
    index: usize,
    key: &PrivateKey,
    cache: &mut SighashCache<Transaction>,
) -> Option<()> {
    let (message, sighash_type) = psbt.sighash_ecdsa(index, cache).ok()?;
    let signature = SECP.sign_ecdsa_low_r(&message, &key.inner);
    let signatures = &mut psbt.inputs[index].partial_sigs;
    signatures.insert(key.public_key(&SECP), ecdsa::Signature { signature, sighash_type });
    Some(())
}

/// Signs for the key path and for each leaf that `key` is in. `None` if the sighash type does not
/// fit the input.
fn sign_taproot(
    psbt: &mut Psbt,
    index: usize,
    key: &PrivateKey,
    spent: &[TxOut],
    cache: &mut SighashCache<Transaction>,
) -> Option<()> {
    let input = &mut psbt.inputs[index];
    let sighash_type = input.taproot_hash_ty().ok()?;
    let spent = Prevouts::All(spent);
    let sign = |message: Message, pair: &Keypair| taproot::Signature {
        signature: SECP.sign_schnorr_no_aux_rand(&message, pair),
        sighash_type,
    };
    let pair = Keypair::from_secret_key(&SECP, &key.inner);
    let x_only = pair.x_only_public_key().0;
    if input.tap_internal_key == Some(x_only) {
        let hash = cache.taproot_key_spend_signature_hash(index, &spent, sighash_type).ok()?;
        let tweaked = pair.tap_tweak(&SECP, input.tap_merkle_root).to_keypair();
        input.tap_key_sig = Some(sign(hash.into(), &tweaked));
    }
    for leaf in input.tap_key_origins.get(&x_only).into_iter().flat_map(|(leaves, _)| leaves) {
        let hash = cache.taproot_script_spend_signature_hash(index, &spent, *leaf, sighash_type);
        input.tap_script_sigs.insert((x_only, *leaf), sign(hash.ok()?.into(), &pair));
    }
    Some(())
}

/// The output that each input spends, where the PSBT has it.
pub fn spent_outputs(psbt: &Psbt) -> Vec<Option<TxOut>> {
    let inputs = psbt.inputs.iter().zip(&psbt.unsigned_tx.input);
    let spent = inputs.map(|(input, txin)| match &input.non_witness_utxo {
        Some(parent) => parent.output.get(txin.previous_output.vout as usize).cloned(),
        None => input.witness_utxo.clone(),
    });
    spent.collect()
}

/// Whether an input has its final script or witness, valid or not.
pub fn is_final(input: &Input) -> bool {
    input.final_script_sig.is_some() || input.final_script_witness.is_some()
}

/// A PSBT's transaction, with the scripts and witnesses of the inputs that are final.
pub fn extract(psbt: &Psbt) -> Transaction {
    let mut tx = psbt.unsigned_tx.clone();
    for (txin, input) in tx.input.iter_mut().zip(&psbt.inputs) {
        txin.script_sig = input.final_script_sig.clone().unwrap_or_default();
        txin.witness = input.final_script_witness.clone().unwrap_or_default();
    }
    tx
}

/// Whether each input of `tx` satisfies the output that it spends, by the consensus rules.
pub fn valid_inputs(tx: &Transaction, spent: &[Option<TxOut>]) -> Vec<bool> {
    let utxo = |output: &TxOut| bitcoinconsensus::Utxo {
        script_pubkey: output.script_pubkey.as_bytes().as_ptr(),
        script_pubkey_len: output.script_pubkey.len() as u32,
        value: output.value.to_sat() as i64,
    };
    let all: Option<Vec<_>> = spent.iter().map(|output| output.as_ref().map(utxo)).collect();
    let bytes = serialize(tx);
    let is_valid = |index: usize, TxOut { script_pubkey, value }: &TxOut| {
        // Without all the spent outputs, the library would take any witness for taproot.
        let all = all.as_deref().filter(|_| script_pubkey.is_p2tr());
        let script = script_pubkey.as_bytes();
        (all.is_some() || !script_pubkey.is_p2tr())
            && bitcoinconsensus::verify(script, value.to_sat(), &bytes, all, index).is_ok()
    };
    let outputs = spent.iter().enumerate();
    outputs.map(|(index, output)| output.as_ref().is_some_and(|it| is_valid(index, it))).collect()
}

/// Gives its final script and witness to each input whose signatures make valid ones.
///
/// Miniscript's finalizer is used for taproot's script path alone: it needs the spent output of
/// every input, and takes time quadratic in their number.
pub fn finalize(psbt: &mut Psbt) {
    let spent = spent_outputs(psbt);
    let mut tx = extract(psbt);
    let mut satisfied = Vec::new();
    for (index, output) in spent.iter().enumerate() {
        let input = &psbt.inputs[index];
        let Some(output) = output.as_ref().filter(|_| !is_final(input)) else { continue };
        if let Some((witness, script_sig)) = satisfaction(psbt, index, &output.script_pubkey) {
            (tx.input[index].witness, tx.input[index].script_sig) = (witness, script_sig);
            satisfied.push(index);
        } else if !input.tap_scripts.is_empty() && spent.iter().all(Option::is_some) {
            // An error means that it lacks a signature, and stays as it is.
            psbt.finalize_inp_mut(&SECP, index).ok();
        }
    }
    if satisfied.is_empty() {
        return;
    }
    let is_valid = valid_inputs(&tx, &spent);
    for index in satisfied.into_iter().filter(|index| is_valid[*index]) {
        let old = std::mem::take(&mut psbt.inputs[index]);
        let txin = &tx.input[index];
        psbt.inputs[index] = Input {
            non_witness_utxo: old.non_witness_utxo,
            witness_utxo: old.witness_utxo,
            final_script_sig: Some(txin.script_sig.clone()).filter(|it| !it.is_empty()),
            final_script_witness: Some(txin.witness.clone()).filter(|it| !it.is_empty()),
            proprietary: old.proprietary,
            unknown: old.unknown,
            ..Input::default()
        };
    }
}

fn satisfaction(psbt: &Psbt, index: usize, script: &Script) -> Option<(Witness, ScriptBuf)> {
    let input = &psbt.inputs[index];
    if script.is_p2tr() {
        return Some((Witness::p2tr_key_spend(&input.tap_key_sig?), ScriptBuf::new()));
    }
    let descriptor = SolvingData::of(input).solve(script).ok()?;
    let (items, script_sig) =
        descriptor.get_satisfaction(PsbtInputSatisfier::new(psbt, index)).ok()?;
    Some((Witness::from_slice(&items), script_sig))
}
