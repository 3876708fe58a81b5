//! Output descriptors as calls give them. To the forms that a wallet can hold this adds checksums,
//! several paths, `rawtr` and `combo`.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use bitcoin::bip32::{Xpriv, Xpub};
use bitcoin::key::TweakedPublicKey;
use bitcoin::secp256k1::{All, Secp256k1};
use bitcoin::{NetworkKind, PrivateKey, Script, ScriptBuf};
use hawser_regtest::detail::wallets::{DescriptorError, OutputDescriptor};
use serde_json::Value;

use super::codes::{INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER};
use crate::json_rpc::RpcError;
use crate::script::{infer_descriptor, with_checksum};

/// The most keys that one call derives, which bounds how long it keeps the network locked.
pub(super) const MAX_DERIVATIONS: usize = 100_000;
const MAX_TEXT_BYTES: usize = 100_000;
const MAX_PATHS: usize = 16;
/// The length of an extended key. A longer word is not read as Base58, which takes quadratic time.
const LONGEST_BASE58_KEY: usize = 112;

static SECP: LazyLock<Secp256k1<All>> = LazyLock::new(Secp256k1::new);

/// Whether a descriptor must end with its checksum. One that is given is always checked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Checksum {
    Required,
    Optional,
}

/// A descriptor as a client gave it.
pub(super) struct Parsed {
    /// One for each choice of a step such as `<0;1>`, or the only one.
    pub(super) paths: Vec<Descriptor>,
    /// That of the text as it was given.
    pub(super) checksum: String,
}

/// A descriptor with a single path.
pub(super) struct Descriptor {
    /// With public keys in place of private ones, and with its checksum.
    pub(super) public_text: String,
    pub(super) has_private_keys: bool,
    /// One, or those that a `combo` stands for. There are none if a hardened step follows a public
    /// key, or the range is hardened.
    parts: Vec<OutputDescriptor>,
}

fn invalid(cause: impl ToString) -> RpcError {
    RpcError::new(INVALID_ADDRESS_OR_KEY, format!("{:.300}", cause.to_string()))
}

impl Parsed {
    pub(super) fn new(text: &str, need: Checksum) -> Result<Self, RpcError> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(invalid(format!("A descriptor has at most {MAX_TEXT_BYTES} characters")));
        }
        let (body, given) =
            text.split_once('#').map_or((text, None), |(body, sum)| (body, Some(sum)));
        let checksum = OutputDescriptor::checksum(body)
            .ok_or_else(|| invalid("Invalid characters in payload"))?;
        match given {
            None if need == Checksum::Required => return Err(invalid("Missing checksum")),
            Some(given) if given != checksum => {
                return Err(invalid(format!(
                    "Provided checksum '{given:.16}' does not match computed checksum '{checksum}'"
                )));
            }
            _ => {}
        }
        let paths = expand_paths(body)?.into_iter().map(|path| Descriptor::new(&path));
        Ok(Self { paths: paths.collect::<Result<_, _>>()?, checksum })
    }
}

/// One text for each choice of the steps in angle brackets.
pub(super) fn expand_paths(body: &str) -> Result<Vec<String>, RpcError> {
    let mut pieces = body.split('<');
    let start = pieces.next().unwrap_or_default();
    let mut paths = Vec::new();
    for piece in pieces {
        let (choices, rest) =
            piece.split_once('>').ok_or_else(|| invalid("Multipath step has no '>'"))?;
        let choices: Vec<_> = choices.split(';').collect();
        if !(2..=MAX_PATHS).contains(&choices.len()) {
            return Err(invalid(format!("A multipath step has 2 to {MAX_PATHS} items")));
        } else if paths.is_empty() {
            paths = vec![start.to_owned(); choices.len()];
        } else if paths.len() != choices.len() {
            return Err(invalid("Multipath derivation paths have mismatched lengths"));
        }
        paths.iter_mut().zip(choices).for_each(|(path, choice)| path.extend([choice, rest]));
    }
    Ok(if paths.is_empty() { vec![start.to_owned()] } else { paths })
}

/// `body` with each private key replaced by its public one.
fn without_private_keys(body: &str) -> Result<String, RpcError> {
    let is_separator = |it: char| !it.is_ascii_alphanumeric();
    let mut public = String::new();
    for piece in body.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        let (network, key) = if word.len() > LONGEST_BASE58_KEY {
            (NetworkKind::Test, word.to_owned())
        } else if let Ok(key) = word.parse::<Xpriv>() {
            (key.network, Xpub::from_priv(&SECP, &key).to_string())
        } else if let Ok(key) = PrivateKey::from_wif(word) {
            let point = key.public_key(&SECP);
            let is_taproot = body.starts_with("tr(") || body.starts_with("rawtr(");
            let text = if is_taproot {
                point.inner.x_only_public_key().0.to_string()
            } else {
                point.to_string()
            };
            (key.network, text)
        } else {
            (word.parse::<Xpub>().map_or(NetworkKind::Test, |key| key.network), word.to_owned())
        };
        if network == NetworkKind::Main {
            return Err(invalid(
                "A key is not valid: it is for mainnet, and this chain is regtest",
            ));
        }
        public.extend([&key, &piece[word.len()..]]);
    }
    Ok(public)
}

impl Descriptor {
    fn new(body: &str) -> Result<Self, RpcError> {
        let public = without_private_keys(body)?;
        let parse = |text: &str| OutputDescriptor::parse(text);
        let parts = if let Some(key) = argument_of("rawtr(", &public) {
            let key =
                key.parse().map_err(|_| invalid("rawtr() takes only a single x-only key here"))?;
            let script =
                ScriptBuf::new_p2tr_tweaked(TweakedPublicKey::dangerous_assume_tweaked(key));
            parse(&format!("raw({script:x})")).map(|only| vec![only])
        } else if let Some(key) = argument_of("combo(", body) {
            // The segwit forms do not parse with an uncompressed key.
            let others =
                [format!("pkh({key})"), format!("wpkh({key})"), format!("sh(wpkh({key}))")];
            let others = others.iter().filter_map(|text| parse(text).ok());
            parse(&format!("pk({key})")).map(|first| [first].into_iter().chain(others).collect())
        } else {
            parse(body).map(|only| vec![only])
        };
        let parts = match parts {
            Ok(parts) => parts,
            Err(DescriptorError::Hardened) => Vec::new(),
            Err(cause) => return Err(invalid(cause)),
        };
        Ok(Self { has_private_keys: public != body, public_text: with_checksum(&public), parts })
    }

    pub(super) fn is_ranged(&self) -> bool {
        self.public_text.contains('*')
    }

    /// Whether it tells how its outputs are spent, private keys aside.
    pub(super) fn is_solvable(&self) -> bool {
        self.parts.iter().all(OutputDescriptor::has_keys) || self.public_text.starts_with("rawtr(")
    }

    /// How many keys are derived for its scripts in `range`.
    pub(super) fn derivations(&self, range: &RangeInclusive<u32>) -> usize {
        let keys = self.parts.iter().map(OutputDescriptor::keys_per_script).sum();
        range.size_hint().0.saturating_mul(keys)
    }

    /// Its one script at `index`, or those of a `combo`.
    pub(super) fn scripts_at(&self, index: u32) -> Result<Vec<ScriptBuf>, RpcError> {
        let scripts: Option<Vec<_>> = self.parts.iter().map(|part| part.script(index)).collect();
        scripts.filter(|scripts| !scripts.is_empty()).ok_or_else(|| match self.has_private_keys {
            true => {
                invalid("A hardened range, or a hardened step of a public key, cannot be derived")
            }
            false => invalid("Cannot derive script without private keys"),
        })
    }

    /// The descriptor of just `script`, which is number `part` of those at `index`.
    pub(super) fn text_at(&self, index: u32, part: usize, script: &Script) -> String {
        let solved = self.parts.get(part).and_then(|part| part.solution(index)?.text());
        solved.unwrap_or_else(|| infer_descriptor(script))
    }
}

/// What stands between `opening` and the closing bracket of `text`.
fn argument_of<'a>(opening: &str, text: &'a str) -> Option<&'a str> {
    text.strip_prefix(opening)?.strip_suffix(')')
}

/// The indices of a `range`, which is its end, or its beginning and its end.
pub(super) fn parse_range(range: &Value) -> Result<RangeInclusive<u32>, RpcError> {
    let invalid = |message| RpcError::new(INVALID_PARAMETER, message);
    let bounds = match range.as_array().map(Vec::as_slice) {
        Some([begin, end]) => begin.as_i64().zip(end.as_i64()),
        _ => range.as_i64().map(|end| (0, end)),
    };
    let (begin, end) =
        bounds.ok_or_else(|| invalid("Range must be specified as end or as [begin,end]"))?;
    if range.is_array() && begin > end {
        return Err(invalid("Range specified as [begin,end] must not have begin after end"));
    } else if begin < 0 {
        return Err(invalid("Range should be greater or equal than 0"));
    }
    let index = |value: i64| u32::try_from(value).ok().filter(|index| *index < 1 << 31);
    let (begin, end) =
        index(begin).zip(index(end)).ok_or_else(|| invalid("End of range is too high"))?;
    Ok(begin..=end)
}

pub(super) fn range_too_large() -> RpcError {
    let message = format!("Range is too large: one call derives at most {MAX_DERIVATIONS} keys");
    RpcError::new(INVALID_PARAMETER, message)
}
