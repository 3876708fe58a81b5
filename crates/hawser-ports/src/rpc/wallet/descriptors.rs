//! The methods that import and list a wallet's descriptors.

use std::ops::Range;

use hawser_regtest::detail::wallets::{
    DescriptorError, KeyRing, Keychain, OpenWallet, OutputDescriptor,
};
use serde::Serialize;
use serde_json::Value;

use super::addresses::label;
use super::fields::{Fields, items};
use super::{OmitNone, invalid_parameter, open, wallet_error};
use crate::json_rpc::RpcError;
use crate::rpc::codes::{INVALID_ADDRESS_OR_KEY, WRONG_TYPE};
use crate::rpc::descriptor::{self, Checksum, MAX_DERIVATIONS, Parsed, expand_paths};
use crate::rpc::{Call, Methods};

/// How many unused addresses an imported descriptor watches: Bitcoin Core's default `-keypool`.
const LOOKAHEAD: u32 = 1000;

const REQUEST_FIELDS: &[&str] =
    &["desc", "active", "range", "next_index", "timestamp", "internal", "label"];

pub(super) fn register(methods: &mut Methods) {
    methods.add("importdescriptors", &["requests"], import_descriptors);
    methods.add("listdescriptors", &["private"], list_descriptors);
    methods.add("rescanblockchain", &["start_height", "stop_height"], rescan);
}

impl From<DescriptorError> for RpcError {
    fn from(error: DescriptorError) -> Self {
        match error {
            DescriptorError::Invalid(cause) => Self::new(INVALID_ADDRESS_OR_KEY, cause),
            DescriptorError::Hardened => wallet_error(format!("Cannot expand descriptor: {error}")),
        }
    }
}

/// A descriptor for each derivation path in `text`.
fn parse(text: &str, checksum: Checksum) -> Result<Vec<OutputDescriptor>, RpcError> {
    // That finds the faults, but keeps no private key.
    Parsed::new(text, checksum)?;
    let body = text.split_once('#').map_or(text, |(body, _)| body);
    expand_paths(body)?.iter().map(|path| Ok(OutputDescriptor::parse(path)?)).collect()
}

fn parse_range(range: &Value) -> Result<Range<u32>, RpcError> {
    let range = descriptor::parse_range(range)?;
    Ok(*range.start()..range.end() + 1)
}

/// Refuses a keychain that would bring `keys` over the limit. A wallet's are all derived again
/// whenever its network is opened.
fn check_size(keys: &KeyRing, added: &Keychain) -> Result<(), RpcError> {
    if keys.derived_keys_with(added) > MAX_DERIVATIONS {
        let message = format!("The descriptors' ranges may hold at most {MAX_DERIVATIONS} keys");
        return Err(invalid_parameter(message));
    }
    Ok(())
}

/// The scripts of a list of descriptors, each a text or an object with `desc` and `range`.
pub(in crate::rpc) fn key_ring(
    list: Option<&Value>,
    default_range: Range<u32>,
) -> Result<KeyRing, RpcError> {
    let mut keys = KeyRing::default();
    for item in items(list)? {
        let (text, range) = match item.as_str() {
            Some(text) => (text, None),
            None => {
                let fields = Fields::new(Some(item), &["desc", "range"])?;
                (fields.required("desc")?, fields.get("range").map(parse_range).transpose()?)
            }
        };
        for descriptor in parse(text, Checksum::Optional)? {
            let keychain =
                Keychain::new(descriptor, range.clone().unwrap_or(default_range.clone()));
            check_size(&keys, &keychain)?;
            keys.add(keychain);
        }
    }
    Ok(keys)
}

#[derive(Serialize)]
struct Imported {
    success: bool,
    error: Option<RpcError>,
    warnings: Option<Vec<&'static str>>,
}

fn import_descriptors(call: Call<'_>) -> Result<OmitNone<Vec<Imported>>, RpcError> {
    let (mut wallet, arguments) = open(call)?;
    let requests: Vec<Value> = arguments.required("requests")?;
    // A fault in any request's form fails the whole call, and so is found before the first import.
    let requests = requests.iter().map(|request| {
        let request = Fields::new(Some(request), REQUEST_FIELDS)?;
        Ok((request, timestamp(&wallet, request)?))
    });
    let requests = requests.collect::<Result<Vec<_>, RpcError>>()?;
    let results = requests.into_iter().map(|(request, timestamp)| {
        let mut warnings = Vec::new();
        let error = import(&mut wallet, request, timestamp, &mut warnings).err();
        let warnings = Some(warnings).filter(|warnings| !warnings.is_empty());
        Imported { success: error.is_none(), error, warnings }
    });
    Ok(OmitNone(results.collect()))
}

fn timestamp(wallet: &OpenWallet<'_>, request: Fields<'_>) -> Result<u64, RpcError> {
    let chain = wallet.chain();
    let fault = match request.get("timestamp") {
        None => "Missing required timestamp field for key",
        Some(now) if now == "now" => return Ok(chain.median_time(chain.height()).into()),
        Some(other) => match other.as_i64() {
            Some(seconds) => return Ok(seconds.max(1).cast_unsigned()),
            None => "Expected number or \"now\" timestamp value for key",
        },
    };
    Err(RpcError::new(WRONG_TYPE, fault))
}

fn import(
    wallet: &mut OpenWallet<'_>,
    request: Fields<'_>,
    timestamp: u64,
    warnings: &mut Vec<&'static str>,
) -> Result<(), RpcError> {
    let text =
        request.optional("desc")?.ok_or_else(|| invalid_parameter("Descriptor not found."))?;
    let label = label(request.optional("label")?.unwrap_or_default())?;
    let descriptors = parse(text, Checksum::Required)?;
    let paths = descriptors.len();
    let is_internal: Option<bool> = request.optional("internal")?;
    if paths > 1 && is_internal.is_some() {
        let message = "Cannot have multipath descriptor while also specifying 'internal'";
        return Err(RpcError::new(INVALID_ADDRESS_OR_KEY, message));
    }
    for (path, descriptor) in descriptors.into_iter().enumerate() {
        if path == 0 && descriptor.is_ranged() && request.get("range").is_none() {
            warnings.push("Range not given, using default keypool range");
        }
        // Of two paths, the second is for change.
        let is_internal = is_internal.unwrap_or(paths == 2 && path == 1);
        let mut keychain = Keychain { timestamp, is_internal, ..keychain(descriptor, request)? };
        if request.get("label").is_some() {
            check_label(request, paths, is_internal)?;
        }
        warnings.extend(check_private_keys(wallet, &keychain.descriptor)?);
        if keychain.is_active && keychain.descriptor.address_type().is_none() {
            warnings.push("Unknown output type, cannot set descriptor to active.");
            keychain.is_active = false;
        }
        check_covers_earlier_import(wallet.keys(), &keychain)?;
        check_size(wallet.keys(), &keychain)?;
        wallet.import(keychain, label);
    }
    Ok(())
}

/// A keychain with the range, next index and activity that a request asks for.
fn keychain(descriptor: OutputDescriptor, request: Fields<'_>) -> Result<Keychain, RpcError> {
    let range = request.get("range").map(parse_range).transpose()?;
    let is_active = request.optional("active")?.unwrap_or(false);
    let next_index: Option<i64> = request.optional("next_index")?;
    if !descriptor.is_ranged() {
        let fault = match (range, next_index) {
            (Some(_), _) => "Range should not be specified for an un-ranged descriptor",
            _ if is_active => "Active descriptors must be ranged",
            (_, None | Some(0)) => return Ok(Keychain::new(descriptor, 0..1)),
            (_, Some(_)) => "next_index is out of range",
        };
        return Err(invalid_parameter(fault));
    }
    let range = range.unwrap_or(0..LOOKAHEAD);
    let next_index = next_index.map_or(Some(range.start), |index| u32::try_from(index).ok());
    let next_index = (next_index.filter(|index| range.contains(index)))
        .ok_or_else(|| invalid_parameter("next_index is out of range"))?;
    Ok(Keychain { is_active, next_index, lookahead: LOOKAHEAD, ..Keychain::new(descriptor, range) })
}

fn check_label(request: Fields<'_>, paths: usize, is_internal: bool) -> Result<(), RpcError> {
    let kind = if paths > 1 {
        "Multipath descriptors"
    } else if request.get("range").is_some() {
        "Ranged descriptors"
    } else if is_internal {
        "Internal addresses"
    } else {
        return Ok(());
    };
    Err(invalid_parameter(format!("{kind} should not have a label")))
}

/// Refuses a descriptor that is not of the wallet's kind. Returns a warning if it has only some keys.
fn check_private_keys(
    wallet: &OpenWallet<'_>,
    descriptor: &OutputDescriptor,
) -> Result<Option<&'static str>, RpcError> {
    match (wallet.settings().has_private_keys, descriptor.has_private_key()) {
        (false, true) => {
            Err(wallet_error("Cannot import private keys to a wallet with private keys disabled"))
        }
        (true, false) => Err(wallet_error(
            "Cannot import descriptor without private keys to a wallet with private keys enabled",
        )),
        (true, true) if !descriptor.has_all_private_keys() => Ok(Some(
            "Not all private keys provided. Some wallet functionality may return unexpected errors",
        )),
        _ => Ok(None),
    }
}

/// Refuses an import that would stop the wallet from watching a script.
fn check_covers_earlier_import(keys: &KeyRing, new: &Keychain) -> Result<(), RpcError> {
    let old = keys.position_of(&new.descriptor).map(|position| &keys.keychains()[position].range);
    match old.filter(|old| new.range.start > old.start || new.range.end < old.end) {
        Some(old) => Err(wallet_error(format!(
            "Could not add descriptor '{}': new range must include current range = [{},{}]",
            new.descriptor.public_text(),
            old.start,
            old.end.saturating_sub(1),
        ))),
        None => Ok(()),
    }
}

#[derive(Serialize)]
struct Descriptors {
    wallet_name: String,
    descriptors: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    desc: String,
    timestamp: u64,
    active: bool,
    internal: Option<bool>,
    range: Option<[u32; 2]>,
    next: Option<u32>,
    next_index: Option<u32>,
}

fn list_descriptors(call: Call<'_>) -> Result<OmitNone<Descriptors>, RpcError> {
    let (wallet, arguments) = open(call)?;
    let shows_private_keys = arguments.optional("private")?.unwrap_or(false);
    let mut descriptors = Vec::new();
    for keychain @ Keychain { descriptor, range, .. } in wallet.keys().keychains() {
        let desc = match shows_private_keys {
            false => descriptor.public_text().to_owned(),
            true if descriptor.has_all_private_keys() => descriptor.private_text(),
            true => return Err(wallet_error("Can't get descriptor string.")),
        };
        let next_index = descriptor.is_ranged().then_some(keychain.next_index);
        descriptors.push(Listed {
            desc,
            timestamp: keychain.timestamp,
            active: keychain.is_active,
            internal: keychain.is_active.then_some(keychain.is_internal),
            range: next_index.map(|_| [range.start, range.end.saturating_sub(1)]),
            next: next_index,
            next_index,
        });
    }
    descriptors.sort_by(|one, other| one.desc.cmp(&other.desc));
    Ok(OmitNone(Descriptors { wallet_name: wallet.settings().name.clone(), descriptors }))
}

#[derive(Serialize)]
struct Rescanned {
    start_height: u32,
    stop_height: u32,
}

fn rescan(call: Call<'_>) -> Result<Rescanned, RpcError> {
    let (mut wallet, arguments) = open(call)?;
    let stop_height = wallet.chain().height();
    let start_height = u32::try_from(arguments.optional::<i64>("start_height")?.unwrap_or(0)).ok();
    let start_height = (start_height.filter(|height| *height <= stop_height))
        .ok_or_else(|| invalid_parameter("Invalid start_height"))?;
    if arguments.optional::<i64>("stop_height")?.is_some_and(|it| it != i64::from(stop_height)) {
        return Err(invalid_parameter("Invalid stop_height: a built-in wallet scans to the tip"));
    }
    wallet.rescan_from(start_height);
    Ok(Rescanned { start_height, stop_height })
}
