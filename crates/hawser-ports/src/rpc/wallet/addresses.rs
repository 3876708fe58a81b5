//! The methods that give out, describe and label addresses.

use std::collections::{BTreeMap, BTreeSet};

use bitcoin::bip32::Fingerprint;
use bitcoin::hex::DisplayHex;
use bitcoin::{PublicKey, Script, ScriptBuf};
use hawser_regtest::detail::wallets::{AddressType, OpenWallet, Solution};
use hawser_regtest::view::ScriptType;
use serde::Serialize;

use super::{OmitNone, invalid_parameter, open, wallet_error};
use crate::json_rpc::RpcError;
use crate::rpc::addresses::AddressDetails;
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
    #[serde(flatten)]
    contents: Contents,
    ismine: bool,
    solvable: bool,
    desc: Option<String>,
    parent_desc: Option<String>,
    iswatchonly: bool,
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
        ismine: keychain.is_some(),
        solvable: solution.is_some(),
        desc: solution.as_ref().and_then(Solution::text),
        parent_desc: keychain.map(|it| it.descriptor.public_text().to_owned()),
        iswatchonly: false,
        contents,
        ischange: wallet.is_change(&script),
        key,
        labels: wallet.label(&script).map(str::to_owned).into_iter().collect(),
    }))
}

/// What an address's script is, and what it hashes as far as the wallet knows.
#[derive(Serialize)]
struct Contents {
    #[serde(flatten)]
    address: AddressDetails,
    #[serde(flatten)]
    hashed: Option<HashedScript>,
    pubkey: Option<PublicKey>,
    iscompressed: Option<bool>,
}

impl Contents {
    /// `inner` has the scripts that `script` wraps, outermost first.
    fn of(script: &Script, inner: &[ScriptBuf], key: Option<PublicKey>) -> Self {
        let innermost = inner.last().map_or(script, ScriptBuf::as_script);
        Self {
            address: AddressDetails::new(script),
            hashed: inner
                .split_first()
                .map(|(hashed, inner)| HashedScript::new(hashed, inner, key)),
            pubkey: key.filter(|_| innermost.is_p2pkh() || innermost.is_p2wpkh()),
            iscompressed: key.filter(|_| script.is_p2pkh()).map(|key| key.compressed),
        }
    }
}

#[derive(Serialize)]
struct HashedScript {
    /// Its type.
    script: &'static str,
    hex: ScriptBuf,
    sigsrequired: Option<usize>,
    pubkeys: Option<Vec<String>>,
    /// If it has an address itself.
    embedded: Option<Box<Contents>>,
}

impl HashedScript {
    fn new(script: &Script, inner: &[ScriptBuf], key: Option<PublicKey>) -> Self {
        let (sigsrequired, pubkeys) = match ScriptType::of(script) {
            ScriptType::Multisig { required, keys } => {
                (Some(required), Some(keys.iter().map(|it| it.to_lower_hex_string()).collect()))
            }
            _ => (None, None),
        };
        Self {
            script: type_names(script).bitcoind,
            hex: script.to_owned(),
            sigsrequired,
            pubkeys,
            embedded: address_of(script).map(|_| Box::new(Contents::of(script, inner, key))),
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
