//! An output descriptor with its private keys.

use std::sync::LazyLock;

use bdk_wallet::miniscript::descriptor::checksum::desc_checksum;
use bdk_wallet::miniscript::descriptor::{
    ConversionError, DescriptorSecretKey, DescriptorType, KeyMap, SinglePub, SinglePubKey, Wildcard,
};
use bdk_wallet::miniscript::{
    DefiniteDescriptorKey, Descriptor, DescriptorPublicKey, ForEachKey, ToPublicKey, TranslatePk,
    Translator, translate_hash_clone,
};
use bitcoin::address::NetworkUnchecked;
use bitcoin::bip32::{ChildNumber, KeySource, Xpriv};
use bitcoin::secp256k1::{All, Secp256k1};
use bitcoin::{Address, Network, PrivateKey, PublicKey, ScriptBuf};
use serde::{Deserialize, Serialize};

pub(super) static SECP: LazyLock<Secp256k1<All>> = LazyLock::new(Secp256k1::new);

/// The most brackets that may be open at once, of which a taproot tree takes up to 128. Miniscript's
/// parser allows 402, and overflows a thread's stack before that.
const DEEPEST_NESTING: usize = 150;
/// The longest key or other word: an uncompressed key in hex. Base58 takes quadratic time to read.
const LONGEST_WORD: usize = 130;
/// The most steps in one derivation path. Those after a key are taken again for each script.
const LONGEST_PATH: usize = 16;

/// The kinds of address that a wallet gives out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressType {
    Legacy,
    P2shSegwit,
    Bech32,
    Bech32m,
}

/// Why a text is no descriptor that a wallet can hold.
#[derive(Debug, thiserror::Error)]
pub enum DescriptorError {
    #[error("{0}")]
    Invalid(String),
    #[error("it has a hardened step after a public key, or a hardened wildcard")]
    Hardened,
}

/// A descriptor with one derivation path. It is saved as its text, private keys included.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct OutputDescriptor {
    /// With public keys only, and with its checksum.
    public_text: String,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    /// `addr()` or `raw()`, which do not say how the script is spent.
    Script(ScriptBuf),
    Keys(Box<Descriptor<DescriptorPublicKey>>, KeyMap),
}

/// A descriptor at one index, which says how one script is spent.
pub struct Solution(pub(super) Descriptor<DefiniteDescriptorKey>);

impl OutputDescriptor {
    /// Parses a descriptor. A checksum at its end is not checked.
    pub fn parse(text: &str) -> Result<Self, DescriptorError> {
        let body = without_checksum(text);
        let argument_of = |name: &str| body.strip_prefix(name)?.strip_suffix(')');
        let script = if let Some(address) = argument_of("addr(") {
            let address: Address<NetworkUnchecked> = address.parse().map_err(invalid)?;
            address.require_network(Network::Regtest).map_err(invalid)?.script_pubkey()
        } else if let Some(hex) = argument_of("raw(") {
            ScriptBuf::from_hex(hex).map_err(invalid)?
        } else {
            return Self::parse_with_keys(body);
        };
        Ok(Self { public_text: normalized(body), kind: Kind::Script(script) })
    }

    fn parse_with_keys(body: &str) -> Result<Self, DescriptorError> {
        check_size(body)?;
        let (descriptor, secrets) = Descriptor::parse_descriptor(&SECP, body).map_err(invalid)?;
        if descriptor.is_multipath() {
            return Err(invalid("it has more than one derivation path"));
        }
        let is_hardened = |key: &DescriptorPublicKey| {
            key.has_hardened_step()
                || matches!(key, DescriptorPublicKey::XPub(it) if it.wildcard == Wildcard::Hardened)
        };
        if descriptor.for_any_key(is_hardened) {
            return Err(DescriptorError::Hardened);
        }
        if descriptor.for_any_key(is_too_deep) {
            return Err(invalid("A key cannot be derived past depth 255"));
        }
        let public_text = normalized(&descriptor.to_string());
        Ok(Self { public_text, kind: Kind::Keys(Box::new(descriptor), secrets) })
    }

    /// The descriptor of BIP 44, 49, 84 or 86 for the first account of `master`.
    pub(super) fn standard(
        master: &Xpriv,
        address_type: AddressType,
        is_internal: bool,
    ) -> Result<Self, DescriptorError> {
        let key = |purpose: u32| format!("{master}/{purpose}h/1h/0h/{}/*", u8::from(is_internal));
        Self::parse(&match address_type {
            AddressType::Legacy => format!("pkh({})", key(44)),
            AddressType::P2shSegwit => format!("sh(wpkh({}))", key(49)),
            AddressType::Bech32 => format!("wpkh({})", key(84)),
            AddressType::Bech32m => format!("tr({})", key(86)),
        })
    }

    /// The checksum of a descriptor's text, unless that has a character which none may have.
    pub fn checksum(text: &str) -> Option<String> {
        desc_checksum(text).ok()
    }

    pub fn public_text(&self) -> &str {
        &self.public_text
    }

    /// Its text with each private key that it has.
    pub fn private_text(&self) -> String {
        match &self.kind {
            Kind::Script(_) => self.public_text.clone(),
            Kind::Keys(descriptor, secrets) => {
                normalized(&descriptor.to_string_with_secret(secrets))
            }
        }
    }

    pub fn is_ranged(&self) -> bool {
        matches!(&self.kind, Kind::Keys(descriptor, _) if descriptor.has_wildcard())
    }

    pub fn has_keys(&self) -> bool {
        matches!(self.kind, Kind::Keys(..))
    }

    /// How many keys are derived for one script. A descriptor without keys counts as one.
    pub fn keys_per_script(&self) -> usize {
        let mut count = 0;
        if let Kind::Keys(descriptor, _) = &self.kind {
            descriptor.for_each_key(|_| {
                count += 1;
                true
            });
        }
        count.max(1)
    }

    pub fn has_private_key(&self) -> bool {
        matches!(&self.kind, Kind::Keys(_, secrets) if !secrets.is_empty())
    }

    pub fn has_all_private_keys(&self) -> bool {
        matches!(&self.kind, Kind::Keys(descriptor, secrets)
            if descriptor.for_each_key(|key| secrets.contains_key(key)))
    }

    /// Adds the private keys of `other`, which is the same descriptor.
    pub(super) fn add_private_keys(&mut self, other: &Self) {
        if let (Kind::Keys(_, own), Kind::Keys(_, others)) = (&mut self.kind, &other.kind) {
            own.extend(others.clone());
        }
    }

    /// `None` for a descriptor that gives no series of addresses.
    pub fn address_type(&self) -> Option<AddressType> {
        let Kind::Keys(descriptor, _) = &self.kind else { return None };
        match descriptor.desc_type() {
            DescriptorType::Bare => None,
            DescriptorType::Pkh | DescriptorType::Sh | DescriptorType::ShSortedMulti => {
                Some(AddressType::Legacy)
            }
            DescriptorType::ShWpkh | DescriptorType::ShWsh | DescriptorType::ShWshSortedMulti => {
                Some(AddressType::P2shSegwit)
            }
            DescriptorType::Wpkh | DescriptorType::Wsh | DescriptorType::WshSortedMulti => {
                Some(AddressType::Bech32)
            }
            DescriptorType::Tr => Some(AddressType::Bech32m),
        }
    }

    pub fn script(&self, index: u32) -> Option<ScriptBuf> {
        match &self.kind {
            Kind::Script(script) => Some(script.clone()),
            Kind::Keys(descriptor, _) => {
                Some(descriptor.derived_descriptor(&SECP, index).ok()?.script_pubkey())
            }
        }
    }

    pub fn solution(&self, index: u32) -> Option<Solution> {
        let Kind::Keys(descriptor, _) = &self.kind else { return None };
        descriptor.at_derivation_index(index).ok().map(Solution)
    }

    pub(super) fn private_keys(&self, index: u32) -> Vec<PrivateKey> {
        let Kind::Keys(_, secrets) = &self.kind else { return Vec::new() };
        let derive = |secret: &DescriptorSecretKey| match secret {
            DescriptorSecretKey::Single(single) => Some(single.key),
            DescriptorSecretKey::XPrv(key) => {
                let last = ChildNumber::from_normal_idx(index).ok();
                let last = last.filter(|_| key.wildcard != Wildcard::None);
                let path = key.derivation_path.extend(last.as_slice());
                Some(key.xkey.derive_priv(&SECP, &path).ok()?.to_priv())
            }
            DescriptorSecretKey::MultiXPrv(_) => None,
        };
        secrets.values().filter_map(derive).collect()
    }
}

impl TryFrom<String> for OutputDescriptor {
    type Error = DescriptorError;

    fn try_from(text: String) -> Result<Self, DescriptorError> {
        Self::parse(&text)
    }
}

impl From<OutputDescriptor> for String {
    fn from(descriptor: OutputDescriptor) -> Self {
        descriptor.private_text()
    }
}

impl Solution {
    /// The descriptor of this one script, with each key written out after its origin.
    pub fn text(&self) -> Option<String> {
        let mut keys = SingleKeys { is_taproot: matches!(self.0, Descriptor::Tr(_)) };
        Some(normalized(&self.0.translate_pk(&mut keys).ok()?.to_string()))
    }

    /// Its key and where that comes from, if it has just one.
    pub fn only_key(&self) -> Option<(PublicKey, KeySource)> {
        let mut keys = Vec::new();
        self.0.for_each_key(|key| {
            keys.push(key);
            true
        });
        let [key] = keys[..] else { return None };
        let source = (key.master_fingerprint(), key.full_derivation_path()?);
        Some((key.derive_public_key(&SECP).ok()?, source))
    }
}

/// Replaces each extended key by the key that it derives.
struct SingleKeys {
    is_taproot: bool,
}

impl Translator<DefiniteDescriptorKey, DescriptorPublicKey, ConversionError> for SingleKeys {
    fn pk(&mut self, key: &DefiniteDescriptorKey) -> Result<DescriptorPublicKey, ConversionError> {
        let origin = key.full_derivation_path().map(|path| (key.master_fingerprint(), path));
        let derived = key.derive_public_key(&SECP)?;
        let key = match self.is_taproot {
            true => SinglePubKey::XOnly(derived.to_x_only_pubkey()),
            false => SinglePubKey::FullKey(derived),
        };
        Ok(DescriptorPublicKey::Single(SinglePub { origin, key }))
    }

    translate_hash_clone!(DefiniteDescriptorKey, DescriptorPublicKey, ConversionError);
}

/// Refuses a text that would take too much stack or time to parse.
fn check_size(body: &str) -> Result<(), DescriptorError> {
    let mut depths = body.chars().scan(0_usize, |depth, character| {
        match character {
            '(' | '{' => *depth += 1,
            ')' | '}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    let mut words = body.split(|it: char| !it.is_ascii_alphanumeric());
    let mut paths = body.split([',', ']']);
    if depths.any(|depth| depth > DEEPEST_NESTING) {
        Err(invalid(format!("A descriptor is nested at most {DEEPEST_NESTING} deep")))
    } else if words.any(|word| word.len() > LONGEST_WORD) {
        Err(invalid(format!("A key has at most {LONGEST_WORD} characters")))
    } else if paths.any(|path| path.matches('/').count() > LONGEST_PATH) {
        Err(invalid(format!("A derivation path has at most {LONGEST_PATH} steps")))
    } else {
        Ok(())
    }
}

/// Whether a key's path goes past the depth that BIP 32 can record. Miniscript panics on such a one.
fn is_too_deep(key: &DescriptorPublicKey) -> bool {
    let DescriptorPublicKey::XPub(key) = key else { return false };
    let steps = key.derivation_path.len() + usize::from(key.wildcard != Wildcard::None);
    usize::from(key.xkey.depth) + steps > usize::from(u8::MAX)
}

fn invalid(cause: impl ToString) -> DescriptorError {
    DescriptorError::Invalid(cause.to_string())
}

fn without_checksum(text: &str) -> &str {
    text.split_once('#').map_or(text, |(body, _)| body)
}

/// A descriptor as Bitcoin Core writes it: with `h` for a hardened step, and with its checksum.
fn normalized(text: &str) -> String {
    let body = without_checksum(text).replace('\'', "h");
    // The text has been parsed, so it has only characters that a checksum covers.
    format!("{body}#{}", desc_checksum(&body).unwrap_or_default())
}
