//! The methods about addresses and descriptors.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use bitcoin::hex::DisplayHex;
use bitcoin::{Amount, BlockHash, OutPoint, Script, Txid};
use hawser_regtest::view::{ChainView, ScriptType, script_hash};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::arguments::read;
use super::codes::{INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER};
use super::descriptor::{
    Checksum, Descriptor, MAX_DERIVATIONS, Parsed, parse_range, range_too_large,
};
use super::{Btc, Call, Methods};
use crate::json_rpc::RpcError;
use crate::lookup;
use crate::script::{address_of, script_of};

const DEFAULT_SCAN_RANGE: RangeInclusive<u32> = 0..=1_000;

pub(super) fn register(methods: &mut Methods) {
    methods.add("validateaddress", &["address"], validate_address);
    methods.add("getdescriptorinfo", &["descriptor"], descriptor_info);
    methods.add("deriveaddresses", &["descriptor", "range"], derive_addresses);
    methods.add("scantxoutset", &["action", "scanobjects"], scan);
}

#[derive(Serialize)]
#[serde(untagged)]
enum Validity {
    Valid {
        isvalid: bool,
        #[serde(flatten)]
        details: AddressDetails,
    },
    Invalid {
        isvalid: bool,
        /// Where a Bech32 address has typing errors. None is ever located.
        error_locations: [usize; 0],
        error: &'static str,
    },
}

/// What an address alone tells.
#[derive(Serialize)]
pub(super) struct AddressDetails {
    address: Option<String>,
    #[serde(rename = "scriptPubKey")]
    script: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    isscript: Option<bool>,
    iswitness: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    witness_version: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    witness_program: Option<String>,
}

impl AddressDetails {
    pub(super) fn new(script: &Script) -> Self {
        let form = ScriptType::of(script);
        let version = script.witness_version().filter(|_| form != ScriptType::Anchor);
        Self {
            address: address_of(script),
            script: script.to_hex_string(),
            isscript: (form != ScriptType::WitnessUnknown)
                .then(|| !script.is_p2pkh() && !script.is_p2wpkh()),
            iswitness: script.is_witness_program(),
            witness_version: version.map(|version| version.to_num()),
            witness_program: version
                .and(script.as_bytes().get(2..))
                .map(|it| it.to_lower_hex_string()),
        }
    }
}

fn validate_address(call: Call<'_>) -> Result<Validity, RpcError> {
    let address: &str = call.arguments.required("address")?;
    if let Some(script) = script_of(address) {
        return Ok(Validity::Valid { isvalid: true, details: AddressDetails::new(&script) });
    }
    let error = match address.get(..4).is_some_and(|it| it.eq_ignore_ascii_case("bcrt")) {
        true => "Invalid Bech32 address",
        false => "Invalid or unsupported Segwit (Bech32) or Base58 encoding.",
    };
    Ok(Validity::Invalid { isvalid: false, error_locations: [], error })
}

#[derive(Serialize)]
struct DescriptorInfo {
    descriptor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    multipath_expansion: Option<Vec<String>>,
    checksum: String,
    isrange: bool,
    issolvable: bool,
    hasprivatekeys: bool,
}

fn descriptor_info(call: Call<'_>) -> Result<DescriptorInfo, RpcError> {
    let Parsed { paths, checksum } =
        Parsed::new(call.arguments.required("descriptor")?, Checksum::Optional)?;
    let texts: Vec<_> = paths.iter().map(|path| path.public_text.clone()).collect();
    Ok(DescriptorInfo {
        descriptor: texts.first().cloned(),
        multipath_expansion: Some(texts).filter(|texts| texts.len() > 1),
        checksum,
        isrange: paths.iter().any(Descriptor::is_ranged),
        issolvable: paths.iter().any(Descriptor::is_solvable),
        hasprivatekeys: paths.iter().any(|path| path.has_private_keys),
    })
}

#[derive(Serialize)]
#[serde(untagged)]
enum Derived {
    Addresses(Vec<String>),
    ByPath(Vec<Vec<String>>),
}

fn derive_addresses(call: Call<'_>) -> Result<Derived, RpcError> {
    let range = call.arguments.get("range").map(parse_range).transpose()?;
    let Parsed { paths, .. } =
        Parsed::new(call.arguments.required("descriptor")?, Checksum::Required)?;
    let invalid = |message| Err(RpcError::new(INVALID_PARAMETER, message));
    let range = match (paths.iter().any(Descriptor::is_ranged), range) {
        (true, Some(range)) => range,
        (false, None) => 0..=0,
        (true, None) => return invalid("Range must be specified for a ranged descriptor"),
        (false, Some(_)) => {
            return invalid("Range should not be specified for an un-ranged descriptor");
        }
    };
    if paths.iter().map(|path| path.derivations(&range)).sum::<usize>() > MAX_DERIVATIONS {
        return Err(range_too_large());
    }
    let addresses = |path: &Descriptor| {
        let mut all = Vec::new();
        for index in range.clone() {
            let before = all.len();
            all.extend(path.scripts_at(index)?.iter().filter_map(|script| address_of(script)));
            if all.len() == before {
                let message = "Descriptor does not have a corresponding address";
                return Err(RpcError::new(INVALID_ADDRESS_OR_KEY, message));
            }
        }
        Ok(all)
    };
    match &paths[..] {
        [only] => addresses(only).map(Derived::Addresses),
        _ => paths.iter().map(addresses).collect::<Result<_, _>>().map(Derived::ByPath),
    }
}

#[derive(Deserialize)]
struct ScanObject<'a> {
    desc: Option<&'a str>,
    range: Option<Value>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Scan {
    /// A scan ends within its call, so none is ever under way.
    NoProgress,
    Aborted(bool),
    Done {
        success: bool,
        txouts: usize,
        height: u32,
        bestblock: BlockHash,
        unspents: Vec<ScannedCoin>,
        total_amount: Btc,
    },
}

#[derive(Serialize)]
struct ScannedCoin {
    txid: Txid,
    vout: u32,
    #[serde(rename = "scriptPubKey")]
    script: String,
    desc: String,
    amount: Btc,
    coinbase: bool,
    height: u32,
    blockhash: BlockHash,
    confirmations: u32,
}

impl ScannedCoin {
    fn find(chain: ChainView<'_>, point: OutPoint, desc: String) -> Option<Self> {
        let (output, position) = chain.output(&point).zip(chain.position(&point.txid))?;
        Some(Self {
            txid: point.txid,
            vout: point.vout,
            script: output.script_pubkey.to_hex_string(),
            desc,
            amount: Btc(output.value),
            coinbase: position.index == 0,
            height: position.height,
            blockhash: chain.block(position.height)?.hash,
            confirmations: lookup::confirmations(chain, &point.txid),
        })
    }
}

fn scan(call: Call<'_>) -> Result<Scan, RpcError> {
    match call.arguments.required("action")? {
        "start" => {}
        "status" => return Ok(Scan::NoProgress),
        "abort" => return Ok(Scan::Aborted(false)),
        other => {
            return Err(RpcError::new(INVALID_PARAMETER, format!("Invalid action '{other:.64}'")));
        }
    }
    let chain = call.chain();
    let mut coins = BTreeMap::new();
    for (descriptor, range) in scan_targets(&call.arguments.required::<Vec<Value>>("scanobjects")?)?
    {
        for index in range {
            for (part, script) in descriptor.scripts_at(index)?.iter().enumerate() {
                let outputs = chain.outputs_to(script_hash(script));
                for point in outputs.filter(|point| lookup::is_confirmed_coin(chain, point)) {
                    let coin =
                        || ScannedCoin::find(chain, point, descriptor.text_at(index, part, script));
                    coins.entry(point).or_insert_with(coin);
                }
            }
        }
    }
    let unspents: Vec<_> = coins.into_values().flatten().collect();
    Ok(Scan::Done {
        success: true,
        txouts: chain.coin_count(),
        height: chain.height(),
        bestblock: chain.tip().hash,
        total_amount: Btc(unspents.iter().map(|coin| coin.amount.0).sum::<Amount>()),
        unspents,
    })
}

/// Each descriptor to look for, with its indices.
fn scan_targets(objects: &[Value]) -> Result<Vec<(Descriptor, RangeInclusive<u32>)>, RpcError> {
    let invalid = |message| RpcError::new(INVALID_PARAMETER, message);
    let mut targets = Vec::new();
    let mut derivations = 0;
    for object in objects {
        let ScanObject { desc, range } = match object {
            Value::String(text) => ScanObject { desc: Some(text), range: None },
            Value::Object(_) => read(object, "scanobjects")?,
            _ => return Err(invalid("Scan object needs to be either a string or an object")),
        };
        let text = desc.ok_or_else(|| invalid("Descriptor needs to be provided in scan object"))?;
        let range = range.as_ref().map_or(Ok(DEFAULT_SCAN_RANGE), parse_range)?;
        for path in Parsed::new(text, Checksum::Optional)?.paths {
            let range = if path.is_ranged() { range.clone() } else { 0..=0 };
            derivations += path.derivations(&range);
            if derivations > MAX_DERIVATIONS {
                return Err(range_too_large());
            }
            targets.push((path, range));
        }
    }
    Ok(targets)
}
