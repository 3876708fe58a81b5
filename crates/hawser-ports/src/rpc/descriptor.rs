//! Output descriptors. `miniscript` reads most, and the rest of Bitcoin Core's are added here:
//! `addr`, `raw`, `rawtr`, `combo`, and several paths under a private key.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use bitcoin::bip32::{Xpriv, Xpub};
use bitcoin::key::TweakedPublicKey;
use bitcoin::secp256k1::{All, Secp256k1};
use bitcoin::{NetworkKind, PrivateKey, Script, ScriptBuf};
use miniscript::descriptor::checksum::desc_checksum;
use miniscript::{DescriptorPublicKey, ForEachKey};
use serde_json::Value;

use super::codes::{INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER};
use crate::json_rpc::RpcError;
use crate::script::{infer_descriptor, script_of, with_checksum};

/// The most keys that one call derives, which bounds how long it keeps the network locked.
pub(super) const MAX_DERIVATIONS: usize = 100_000;
const MAX_TEXT_BYTES: usize = 100_000;
const MAX_PATHS: usize = 16;

static SECP: LazyLock<Secp256k1<All>> = LazyLock::new(Secp256k1::new);

type Expression = miniscript::Descriptor<DescriptorPublicKey>;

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
    form: Form,
}

enum Form {
    Script(ScriptBuf),
    /// One, or those that a `combo` stands for.
    Expressions(Vec<Expression>),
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
        let checksum = desc_checksum(body).map_err(|_| invalid("Invalid characters in payload"))?;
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
        let (network, key) = if let Ok(key) = word.parse::<Xpriv>() {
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

fn parse_expression(text: &str) -> Result<Expression, RpcError> {
    let (expression, _private_keys) = Expression::parse_descriptor(&SECP, text).map_err(invalid)?;
    expression.sanity_check().map_err(invalid)?;
    Ok(expression)
}

impl Descriptor {
    fn new(body: &str) -> Result<Self, RpcError> {
        let public = without_private_keys(body)?;
        let call = |text: &'_ str| {
            let (name, rest) = text.split_once('(')?;
            Some((name.to_owned(), rest.strip_suffix(')')?.to_owned()))
        };
        let (name, argument) = call(body).unwrap_or_default();
        let form = match &*name {
            "addr" => {
                Form::Script(script_of(&argument).ok_or_else(|| invalid("Address is not valid"))?)
            }
            "raw" => Form::Script(
                ScriptBuf::from_hex(&argument).map_err(|_| invalid("Raw script is not hex"))?,
            ),
            "rawtr" => {
                let key = call(&public).and_then(|(_, key)| key.parse().ok());
                let key =
                    key.ok_or_else(|| invalid("rawtr() takes only a single x-only key here"))?;
                Form::Script(ScriptBuf::new_p2tr_tweaked(
                    TweakedPublicKey::dangerous_assume_tweaked(key),
                ))
            }
            "combo" => {
                let mut all = vec![parse_expression(&format!("pk({argument})"))?];
                // The segwit forms do not parse with an uncompressed key.
                let others = [
                    format!("pkh({argument})"),
                    format!("wpkh({argument})"),
                    format!("sh(wpkh({argument}))"),
                ];
                all.extend(others.iter().filter_map(|text| parse_expression(text).ok()));
                Form::Expressions(all)
            }
            _ => Form::Expressions(vec![parse_expression(body)?]),
        };
        Ok(Self { has_private_keys: public != body, public_text: with_checksum(&public), form })
    }

    fn expressions(&self) -> &[Expression] {
        match &self.form {
            Form::Script(_) => &[],
            Form::Expressions(expressions) => expressions,
        }
    }

    pub(super) fn is_ranged(&self) -> bool {
        self.expressions().iter().any(Expression::has_wildcard)
    }

    /// Whether it tells how its outputs are spent, private keys aside.
    pub(super) fn is_solvable(&self) -> bool {
        !self.expressions().is_empty() || self.public_text.starts_with("rawtr(")
    }

    /// How many keys its scripts for `range` take to derive, counting at least one for each index.
    pub(super) fn derivations(&self, range: &RangeInclusive<u32>) -> usize {
        let mut keys = 0;
        for expression in self.expressions() {
            expression.for_each_key(|_| {
                keys += 1;
                true
            });
        }
        range.size_hint().0.saturating_mul(keys.max(1))
    }

    /// Its one script at `index`, or those of a `combo`.
    pub(super) fn scripts_at(&self, index: u32) -> Result<Vec<ScriptBuf>, RpcError> {
        if let Form::Script(script) = &self.form {
            return Ok(vec![script.clone()]);
        }
        let script = |expression: &Expression| match expression.derived_descriptor(&SECP, index) {
            Ok(derived) => Ok(derived.script_pubkey()),
            Err(_) if self.has_private_keys => {
                Err(invalid("A hardened range cannot be derived here"))
            }
            Err(_) => Err(invalid("Cannot derive script without private keys")),
        };
        self.expressions().iter().map(script).collect()
    }

    /// The descriptor of just `script`, which is number `part` of those at `index`. Each of its keys
    /// is a single one, with its origin.
    pub(super) fn text_at(&self, index: u32, part: usize, script: &Script) -> String {
        let definite =
            self.expressions().get(part).and_then(|it| it.at_derivation_index(index).ok());
        let Some(definite) = definite else { return infer_descriptor(script) };
        let mut text = format!("{definite:#}");
        definite.for_each_key(|key| {
            if let Some((point, path)) =
                key.derive_public_key(&SECP).ok().zip(key.full_derivation_path())
            {
                let steps: String = path.into_iter().map(|step| format!("/{step:#}")).collect();
                let point = match script.is_p2tr() {
                    true => point.inner.x_only_public_key().0.to_string(),
                    false => point.to_string(),
                };
                for (before, after) in [("(", ")"), ("(", ","), (",", ","), (",", ")")] {
                    let origin = format!("[{}{steps}]", key.master_fingerprint());
                    text = text.replace(
                        &format!("{before}{key}{after}"),
                        &format!("{before}{origin}{point}{after}"),
                    );
                }
            }
            true
        });
        with_checksum(&text)
    }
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
