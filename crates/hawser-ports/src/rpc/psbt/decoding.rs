//! A PSBT as `decodepsbt` shows it.

use std::collections::BTreeMap;

use bitcoin::bip32::{DerivationPath, Fingerprint, KeySource};
use bitcoin::hex::DisplayHex;
use bitcoin::psbt::{Input, Output, raw};
use bitcoin::taproot::TapNodeHash;
use bitcoin::{Psbt, Script, ScriptBuf, SignedAmount, TapLeafHash, Witness, XOnlyPublicKey};
use serde::Serialize;

use super::{SIGHASH_NAMES, fee};
use crate::rpc::decoded::{Decoded, InputScript, OutputScript};
use crate::script::{asm, type_names};

/// A derivation path as Bitcoin Core writes it.
pub(in crate::rpc) fn key_path(path: &DerivationPath) -> String {
    path.into_iter().fold("m".to_owned(), |text, step| format!("{text}/{step:#}"))
}

#[derive(Serialize)]
pub(super) struct DecodedPsbt {
    tx: Decoded,
    global_xpubs: Vec<GlobalXpub>,
    psbt_version: u32,
    proprietary: Vec<Proprietary>,
    unknown: HexMap,
    inputs: Vec<DecodedInput>,
    outputs: Vec<DecodedOutput>,
    fee: Option<f64>,
}

impl DecodedPsbt {
    pub(super) fn new(psbt: &Psbt) -> Self {
        let xpubs = (psbt.xpub.iter()).map(|(xpub, source)| GlobalXpub {
            xpub: xpub.to_string(),
            origin: Origin::new(source),
        });
        Self {
            tx: Decoded::new(&psbt.unsigned_tx),
            global_xpubs: xpubs.collect(),
            psbt_version: psbt.version,
            proprietary: proprietary(&psbt.proprietary).unwrap_or_default(),
            unknown: unknown(&psbt.unknown).unwrap_or_default(),
            inputs: psbt.inputs.iter().map(DecodedInput::new).collect(),
            outputs: psbt.outputs.iter().map(DecodedOutput::new).collect(),
            fee: fee(psbt).map(|sats| SignedAmount::from_sat(sats).to_btc()),
        }
    }
}

#[derive(Serialize)]
struct DecodedInput {
    witness_utxo: Option<SpentOutput>,
    non_witness_utxo: Option<Decoded>,
    partial_signatures: Option<HexMap>,
    sighash: Option<&'static str>,
    redeem_script: Option<InnerScript>,
    witness_script: Option<InnerScript>,
    bip32_derivs: Option<Vec<KeyOrigin>>,
    #[serde(rename = "final_scriptSig")]
    final_script_sig: Option<InputScript>,
    final_scriptwitness: Option<Witness>,
    ripemd160_preimages: Option<HexMap>,
    sha256_preimages: Option<HexMap>,
    hash160_preimages: Option<HexMap>,
    hash256_preimages: Option<HexMap>,
    taproot_key_path_sig: Option<String>,
    taproot_script_path_sigs: Option<Vec<LeafSignature>>,
    taproot_scripts: Option<Vec<LeafScript>>,
    taproot_bip32_derivs: Option<Vec<KeyOrigin>>,
    taproot_internal_key: Option<XOnlyPublicKey>,
    taproot_merkle_root: Option<TapNodeHash>,
    proprietary: Option<Vec<Proprietary>>,
    unknown: Option<HexMap>,
}

impl DecodedInput {
    fn new(input: &Input) -> Self {
        let signatures = input.partial_sigs.iter().map(|(key, it)| (key.to_bytes(), it.to_vec()));
        let leaf_signatures = input.tap_script_sigs.iter().map(|((key, leaf), signature)| {
            LeafSignature { pubkey: *key, leaf_hash: *leaf, sig: hex(signature.to_vec()) }
        });
        Self {
            witness_utxo: input.witness_utxo.as_ref().map(|output| SpentOutput {
                amount: output.value.to_btc(),
                script: OutputScript::new(&output.script_pubkey),
            }),
            non_witness_utxo: input.non_witness_utxo.as_ref().map(Decoded::new),
            partial_signatures: hex_map(signatures),
            sighash: input.sighash_type.map(|sighash| sighash_name(sighash.to_u32())),
            redeem_script: input.redeem_script.as_deref().map(InnerScript::new),
            witness_script: input.witness_script.as_deref().map(InnerScript::new),
            bip32_derivs: key_origins(&input.bip32_derivation),
            final_script_sig: input.final_script_sig.as_deref().map(InputScript::new),
            final_scriptwitness: input.final_script_witness.clone(),
            ripemd160_preimages: hex_map(&input.ripemd160_preimages),
            sha256_preimages: hex_map(&input.sha256_preimages),
            hash160_preimages: hex_map(&input.hash160_preimages),
            hash256_preimages: hex_map(&input.hash256_preimages),
            taproot_key_path_sig: input.tap_key_sig.map(|signature| hex(signature.to_vec())),
            taproot_script_path_sigs: unless_empty(leaf_signatures),
            taproot_scripts: leaf_scripts(input),
            taproot_bip32_derivs: taproot_key_origins(&input.tap_key_origins),
            taproot_internal_key: input.tap_internal_key,
            taproot_merkle_root: input.tap_merkle_root,
            proprietary: proprietary(&input.proprietary),
            unknown: unknown(&input.unknown),
        }
    }
}

#[derive(Serialize)]
struct DecodedOutput {
    redeem_script: Option<InnerScript>,
    witness_script: Option<InnerScript>,
    bip32_derivs: Option<Vec<KeyOrigin>>,
    taproot_internal_key: Option<XOnlyPublicKey>,
    taproot_tree: Option<Vec<Leaf>>,
    taproot_bip32_derivs: Option<Vec<KeyOrigin>>,
    proprietary: Option<Vec<Proprietary>>,
    unknown: Option<HexMap>,
}

impl DecodedOutput {
    fn new(output: &Output) -> Self {
        let leaves =
            output.tap_tree.iter().flat_map(|tree| tree.script_leaves()).map(|leaf| Leaf {
                depth: leaf.merkle_branch().len(),
                leaf_ver: leaf.version().to_consensus(),
                script: leaf.script().to_owned(),
            });
        Self {
            redeem_script: output.redeem_script.as_deref().map(InnerScript::new),
            witness_script: output.witness_script.as_deref().map(InnerScript::new),
            bip32_derivs: key_origins(&output.bip32_derivation),
            taproot_internal_key: output.tap_internal_key,
            taproot_tree: unless_empty(leaves),
            taproot_bip32_derivs: taproot_key_origins(&output.tap_key_origins),
            proprietary: proprietary(&output.proprietary),
            unknown: unknown(&output.unknown),
        }
    }
}

#[derive(Serialize)]
struct SpentOutput {
    amount: f64,
    #[serde(rename = "scriptPubKey")]
    script: OutputScript,
}

/// A script that another hashes.
#[derive(Serialize)]
struct InnerScript {
    asm: String,
    hex: ScriptBuf,
    r#type: &'static str,
}

impl InnerScript {
    fn new(script: &Script) -> Self {
        Self { asm: asm(script), hex: script.into(), r#type: type_names(script).bitcoind }
    }
}

/// "" for a type that has no name in a PSBT, as taproot's default has not.
fn sighash_name(sighash: u32) -> &'static str {
    let named = SIGHASH_NAMES.iter().find(|(it, _)| sighash != 0 && *it as u32 == sighash);
    named.map_or("", |(_, name)| name)
}

#[derive(Serialize)]
struct Origin {
    master_fingerprint: Fingerprint,
    path: String,
}

impl Origin {
    fn new((fingerprint, path): &KeySource) -> Self {
        Self { master_fingerprint: *fingerprint, path: key_path(path) }
    }
}

#[derive(Serialize)]
struct GlobalXpub {
    xpub: String,
    #[serde(flatten)]
    origin: Origin,
}

#[derive(Serialize)]
struct KeyOrigin {
    pubkey: String,
    #[serde(flatten)]
    origin: Origin,
    leaf_hashes: Option<Vec<TapLeafHash>>,
}

fn key_origins(
    origins: &BTreeMap<bitcoin::secp256k1::PublicKey, KeySource>,
) -> Option<Vec<KeyOrigin>> {
    unless_empty(origins.iter().map(|(key, source)| KeyOrigin {
        pubkey: key.to_string(),
        origin: Origin::new(source),
        leaf_hashes: None,
    }))
}

fn taproot_key_origins(
    origins: &BTreeMap<XOnlyPublicKey, (Vec<TapLeafHash>, KeySource)>,
) -> Option<Vec<KeyOrigin>> {
    unless_empty(origins.iter().map(|(key, (leaves, source))| KeyOrigin {
        pubkey: key.to_string(),
        origin: Origin::new(source),
        leaf_hashes: Some(leaves.clone()),
    }))
}

#[derive(Serialize)]
struct LeafSignature {
    pubkey: XOnlyPublicKey,
    leaf_hash: TapLeafHash,
    sig: String,
}

#[derive(Serialize)]
struct Leaf {
    depth: usize,
    leaf_ver: u8,
    script: ScriptBuf,
}

#[derive(Serialize)]
struct LeafScript {
    script: ScriptBuf,
    leaf_ver: u8,
    control_blocks: Vec<String>,
}

fn leaf_scripts(input: &Input) -> Option<Vec<LeafScript>> {
    let mut by_leaf: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for (control_block, leaf) in &input.tap_scripts {
        by_leaf.entry(leaf).or_default().push(hex(control_block.serialize()));
    }
    unless_empty(by_leaf.into_iter().map(|((script, version), control_blocks)| LeafScript {
        script: script.clone(),
        leaf_ver: version.to_consensus(),
        control_blocks,
    }))
}

#[derive(Serialize)]
struct Proprietary {
    identifier: String,
    subtype: u8,
    key: String,
    value: String,
}

fn proprietary(entries: &BTreeMap<raw::ProprietaryKey, Vec<u8>>) -> Option<Vec<Proprietary>> {
    unless_empty(entries.iter().map(|(key, value)| Proprietary {
        identifier: hex(&key.prefix),
        subtype: key.subtype,
        key: hex(whole_key(&key.to_key())),
        value: hex(value),
    }))
}

fn unknown(entries: &BTreeMap<raw::Key, Vec<u8>>) -> Option<HexMap> {
    hex_map(entries.iter().map(|(key, value)| (whole_key(key), value)))
}

/// A key with its type in front.
fn whole_key(key: &raw::Key) -> Vec<u8> {
    [&[key.type_value], key.key.as_slice()].concat()
}

/// Keys and values in hex.
type HexMap = BTreeMap<String, String>;

fn hex_map(
    entries: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>,
) -> Option<HexMap> {
    let map: HexMap = entries.into_iter().map(|(key, value)| (hex(key), hex(value))).collect();
    Some(map).filter(|map| !map.is_empty())
}

fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().to_lower_hex_string()
}

fn unless_empty<T>(items: impl Iterator<Item = T>) -> Option<Vec<T>> {
    Some(items.collect::<Vec<T>>()).filter(|items| !items.is_empty())
}
