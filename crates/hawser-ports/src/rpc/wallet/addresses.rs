//! The methods that give out, describe and label addresses.

use std::collections::{BTreeMap, BTreeSet};

use bitcoin::bip32::Fingerprint;
use bitcoin::hex::DisplayHex;
use bitcoin::{PublicKey, Script, ScriptBuf};
use hawser_regtest::detail::wallets::{AddressType, OpenWallet, Solution};
use serde::Serialize;

use super::{OmitNone, invalid_parameter, open, wallet_error};
use crate::json_rpc::RpcError;
use crate::rpc::codes::INVALID_ADDRESS_OR_KEY;
use crate::rpc::psbt::key_path;
use crate::rpc::{Arguments, Call, Methods};
use crate::script::{address_of, type_names};

const INVALID_LABEL: i32 = -11;
const NO_ADDRESSES_LEFT: i32 = -12;

const ADDRESS_TYPES: [(AddressType, &str); 4] = [
    (AddressType::Legacy, "legacy"),
    (AddressType::P2shSegwit, "p2sh-segwit"),
    (AddressType::Bech32, "bech32"),
    (AddressType::Bech32m, "bech32m"),
];

pub(super) fn register(methods: &mut Methods) {
    methods.add("getnewaddress", &["label", "address_type"], new_address);
    methods.add("getrawchangeaddress", &["address_type"], |call| {
        let (mut wallet, arguments) = open(call)?;
        Ok(address_of(&take_script(&mut wallet, arguments, true)?))
    });
    methods.add("getaddressinfo", &["address"], address_info);
    methods.add("setlabel", &["address", "label"], |call| {
        let (mut wallet, arguments) = open(call)?;
        wallet.set_label(arguments.address("address")?, label(arguments.required("label")?)?);
        Ok(())
    });
    methods.add("getaddressesbylabel", &["label"], addresses_by_label);
    methods.add("listlabels", &["purpose"], list_labels);
}

pub(super) fn parse_address_type(name: &str) -> Option<AddressType> {
    ADDRESS_TYPES.iter().find(|(_, it)| *it == name).map(|(address_type, _)| *address_type)
}

/// Bitcoin Core's words for a wallet with no active descriptor of this type.
pub(super) fn no_addresses(address_type: AddressType) -> String {
    let name = ADDRESS_TYPES.iter().find(|(it, _)| *it == address_type).map_or("", |(_, it)| it);
    format!("Error: No {name} addresses available.")
}

/// A label, unless it is the one that stands for all.
pub(super) fn label(text: &str) -> Result<&str, RpcError> {
    match text {
        "*" => Err(RpcError::new(INVALID_LABEL, "Invalid label name")),
        _ => Ok(text),
    }
}

fn new_address(call: Call<'_>) -> Result<Option<String>, RpcError> {
    let (mut wallet, arguments) = open(call)?;
    let label = label(arguments.optional("label")?.unwrap_or_default())?;
    let script = take_script(&mut wallet, arguments, false)?;
    let address = address_of(&script);
    wallet.set_label(script, label);
    Ok(address)
}

/// A new script of the type in the parameter `address_type`.
fn take_script(
    wallet: &mut OpenWallet<'_>,
    arguments: Arguments<'_>,
    is_change: bool,
) -> Result<ScriptBuf, RpcError> {
    if !wallet.keys().keychains().iter().any(|it| it.is_active && it.is_internal == is_change) {
        return Err(wallet_error("Error: This wallet has no available keys"));
    }
    let name = arguments.optional("address_type")?.unwrap_or("bech32");
    let address_type = parse_address_type(name).ok_or_else(|| {
        RpcError::new(INVALID_ADDRESS_OR_KEY, format!("Unknown address type '{name:.64}'"))
    })?;
    (wallet.take_script(address_type, is_change))
        .ok_or_else(|| RpcError::new(NO_ADDRESSES_LEFT, no_addresses(address_type)))
}

#[derive(Serialize)]
struct AddressInfo {
    address: Option<String>,
    #[serde(rename = "scriptPubKey")]
    script: ScriptBuf,
    ismine: bool,
    solvable: bool,
    desc: Option<String>,
    parent_desc: Option<String>,
    iswatchonly: bool,
    #[serde(flatten)]
    contents: Contents,
    ischange: bool,
    #[serde(flatten)]
    key: Option<KeyInfo>,
    labels: Vec<String>,
}

#[derive(Serialize)]
struct KeyInfo {
    timestamp: u64,
    hdkeypath: String,
    /// Only wallets without descriptors had one, so it is all zeros.
    hdseedid: String,
    hdmasterfingerprint: Fingerprint,
}

fn address_info(call: Call<'_>) -> Result<OmitNone<AddressInfo>, RpcError> {
    let (wallet, arguments) = open(call)?;
    let script = arguments.address("address")?;
    let keychain = wallet.keys().keychain_of(&script);
    let solution = wallet.keys().solution(&script);
    let only_key = solution.as_ref().and_then(Solution::only_key);
    let input = solution.as_ref().map(Solution::psbt_input).unwrap_or_default();
    let inner: Vec<_> = input.redeem_script.into_iter().chain(input.witness_script).collect();
    let contents = Contents::of(&script, &inner, only_key.as_ref().map(|(key, _)| *key));
    let key = keychain.zip(only_key).map(|(keychain, (_, (fingerprint, path)))| KeyInfo {
        timestamp: keychain.timestamp,
        hdkeypath: key_path(&path),
        hdseedid: "0".repeat(40),
        hdmasterfingerprint: fingerprint,
    });
    Ok(OmitNone(AddressInfo {
        address: address_of(&script),
        ismine: keychain.is_some(),
        solvable: solution.is_some(),
        desc: solution.as_ref().and_then(Solution::text),
        parent_desc: keychain.map(|it| it.descriptor.public_text().to_owned()),
        iswatchonly: false,
        contents,
        ischange: wallet.is_change(&script),
        key,
        labels: wallet.label(&script).map(str::to_owned).into_iter().collect(),
        script,
    }))
}

/// What an address's script is, and what it hashes as far as the wallet knows.
#[derive(Default, Serialize)]
struct Contents {
    isscript: Option<bool>,
    iswitness: bool,
    witness_version: Option<u8>,
    witness_program: Option<String>,
    /// The type of the hashed script.
    script: Option<&'static str>,
    hex: Option<ScriptBuf>,
    sigsrequired: Option<u8>,
    pubkeys: Option<Vec<String>>,
    pubkey: Option<PublicKey>,
    embedded: Option<Box<Embedded>>,
    iscompressed: Option<bool>,
}

/// A hashed script that has an address itself.
#[derive(Serialize)]
struct Embedded {
    #[serde(flatten)]
    contents: Contents,
    address: String,
    #[serde(rename = "scriptPubKey")]
    script: ScriptBuf,
}

impl Contents {
    /// `inner` has the scripts that `script` wraps, outermost first.
    fn of(script: &Script, inner: &[ScriptBuf], key: Option<PublicKey>) -> Self {
        let is_key_hash = script.is_p2pkh() || script.is_p2wpkh();
        let is_script = script.is_p2sh() || script.is_p2wsh() || script.is_p2tr();
        let version = script.witness_version();
        let mut contents = Self {
            isscript: (is_key_hash || is_script).then_some(is_script),
            iswitness: version.is_some(),
            witness_version: version.map(|version| version.to_num()),
            witness_program: version.map(|_| script.as_bytes()[2..].to_lower_hex_string()),
            pubkey: key.filter(|_| is_key_hash),
            iscompressed: key.filter(|_| script.is_p2pkh()).map(|key| key.compressed),
            ..Self::default()
        };
        if let Some((hashed, inner)) = inner.split_first() {
            contents.add_hashed_script(hashed, inner, key);
        }
        contents
    }

    fn add_hashed_script(&mut self, hashed: &Script, inner: &[ScriptBuf], key: Option<PublicKey>) {
        self.script = Some(type_names(hashed).bitcoind);
        self.hex = Some(hashed.to_owned());
        if let Some(address) = address_of(hashed) {
            let contents = Self::of(hashed, inner, key);
            self.pubkey = contents.pubkey;
            self.embedded = Some(Box::new(Embedded { contents, address, script: hashed.into() }));
        } else if hashed.is_multisig() {
            // It starts with one of `OP_1` to `OP_16`, and its only pushes are keys.
            let op_1 = bitcoin::opcodes::all::OP_PUSHNUM_1.to_u8();
            self.sigsrequired = hashed.first_opcode().map(|it| it.to_u8().saturating_sub(op_1) + 1);
            let pushes = hashed.instructions().flatten();
            let keys =
                pushes.filter_map(|it| Some(it.push_bytes()?.as_bytes().to_lower_hex_string()));
            self.pubkeys = Some(keys.collect());
        }
    }
}

/// Whether a labelled address is the wallet's own, or one that it pays.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "purpose", rename_all = "lowercase")]
enum Purpose {
    Receive,
    Send,
}

impl Purpose {
    fn of(wallet: &OpenWallet<'_>, script: &Script) -> Self {
        if wallet.is_own(script) { Self::Receive } else { Self::Send }
    }
}

fn addresses_by_label(call: Call<'_>) -> Result<BTreeMap<String, Purpose>, RpcError> {
    let (wallet, arguments) = open(call)?;
    let wanted = label(arguments.required("label")?)?;
    let labelled = wallet.labels().into_iter().filter(|(_, label)| *label == wanted);
    let addresses: BTreeMap<_, _> = labelled
        .filter_map(|(script, _)| Some((address_of(script)?, Purpose::of(&wallet, script))))
        .collect();
    if addresses.is_empty() {
        return Err(RpcError::new(INVALID_LABEL, format!("No addresses with label {wanted}")));
    }
    Ok(addresses)
}

fn list_labels(call: Call<'_>) -> Result<BTreeSet<String>, RpcError> {
    let (wallet, arguments) = open(call)?;
    let purpose = match arguments.optional("purpose")? {
        None | Some("") => None,
        Some("receive") => Some(Purpose::Receive),
        Some("send") => Some(Purpose::Send),
        Some(_) => {
            return Err(invalid_parameter(
                "Invalid 'purpose' argument, must be a known purpose string, typically 'send', or \
                 'receive'.",
            ));
        }
    };
    let labels = (wallet.labels().into_iter())
        .filter(|(script, _)| purpose.is_none_or(|it| it == Purpose::of(&wallet, script)));
    Ok(labels.map(|(_, label)| label.to_owned()).collect())
}
