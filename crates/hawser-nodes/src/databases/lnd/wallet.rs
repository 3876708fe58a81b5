//! A new LND's wallet, written before its first start.
//!
//! Left to itself, LND stretches its two passphrases with scrypt four times as it makes a wallet,
//! and twice at every later start. Each time takes 256 MiB and most of a second. Under
//! `--noseedbackup` both passphrases are constants in its source, so that protects nothing. This is
//! the wallet that LND would make, from a seed of its own, with a low cost written in it.

use std::path::Path;
use std::time::SystemTime;

use bitcoin::bip32::{ChildNumber, Xpriv, Xpub};
use bitcoin::constants::genesis_block;
use bitcoin::hashes::Hash;
use bitcoin::secp256k1::{All, Secp256k1};
use bitcoin::{Network, bip32};
use hawser_core::{ToolError, environment, files, time};

use super::encryption::{Key, random_bytes};
use crate::command;
use crate::databases::bolt::Bucket;
use crate::spec::{Implementation, LauncherKind, NodeSpec, is_older};

const PUBLIC_PASSPHRASE: &str = "public";
const PRIVATE_PASSPHRASE: &str = "hello";

/// The first LND whose wallets have taproot addresses.
const OLDEST_LND: &str = "0.15";
/// The versions of the two parts' formats. An LND that has later ones migrates them.
const ADDRESSES_FORMAT: u32 = 8;
const TRANSACTIONS_FORMAT: u32 = 2;
/// LND dates a wallet back by two days, since blocks' times are not exact.
const BIRTHDAY_MARGIN_SECONDS: u64 = 48 * 3_600;
const IMPORTED_ACCOUNT: u32 = (1 << 31) - 1;

/// A kind of address, by its number in the wallet.
#[derive(Clone, Copy)]
enum AddressType {
    Legacy = 0,
    NestedSegwit = 3,
    Segwit = 4,
    Taproot = 6,
}

/// Each BIP 43 purpose, with the types of its change addresses and of its receiving ones. LND adds
/// the purpose of its Lightning keys itself.
const SCOPES: [(u32, [AddressType; 2]); 4] = [
    (44, [AddressType::Legacy; 2]),
    (49, [AddressType::Segwit, AddressType::NestedSegwit]),
    (84, [AddressType::Segwit; 2]),
    (86, [AddressType::Taproot; 2]),
];

/// Writes the wallet of an LND that is about to make one unasked, in its default database. Any
/// other node is left alone. `network` is its network's folder.
pub(crate) fn create_wallet(network: &Path, node: &NodeSpec) -> Result<(), ToolError> {
    if node.implementation != Implementation::Lnd || is_older(node.version(), OLDEST_LND) {
        return Ok(());
    }
    let folder = node.folder(network).join("data/chain/bitcoin/regtest");
    let path = folder.join("wallet.db");
    let flags = command::flags(LauncherKind::Process, node)?;
    let has_flag = |name: &str| flags.iter().any(|flag| flag.name == name);
    if path.exists() || !has_flag("noseedbackup") || has_flag("db.backend") {
        return Ok(());
    }
    let file = new_wallet(time::unix_seconds(SystemTime::now()))?.to_file();
    (environment::create_private_folder(&folder).and_then(|()| files::replace(&path, &file)))
        .map_err(|cause| ToolError::file(&path, cause))
}

fn new_wallet(now: u64) -> Result<Bucket, ToolError> {
    let keys = WalletKeys {
        curve: Secp256k1::new(),
        root: Xpriv::new_master(Network::Regtest, &random_bytes::<32>()?).map_err(unusable_seed)?,
        for_public: Key(random_bytes()?),
        for_private: Key(random_bytes()?),
    };
    let mut scopes = Bucket::default();
    let mut address_types = Bucket::default();
    for (purpose, types) in SCOPES {
        // The second number is the coin type, which is 0 on every chain.
        let name = [purpose, 0].map(u32::to_le_bytes).concat();
        scopes = scopes.bucket(&name, keys.scope(purpose)?);
        address_types = address_types.value(&name, types.map(|it| it as u8));
    }
    let addresses = Bucket::default()
        .bucket("main", keys.main(now)?)
        .bucket("scope", scopes)
        .bucket("scope-schema", address_types)
        .bucket("sync", synced_to_genesis(now));
    let transactions = Bucket::default()
        .value("vers", TRANSACTIONS_FORMAT.to_be_bytes())
        .value("date", now.to_be_bytes())
        .value("bal", 0_u64.to_be_bytes())
        .empty_buckets(&["b", "c", "d", "lo", "m", "mc", "mi", "t", "u"]);
    Ok(Bucket::default().bucket("waddrmgr", addresses).bucket("wtxmgr", transactions))
}

fn unusable_seed(cause: bip32::Error) -> ToolError {
    ToolError::internal(format!("A new wallet's seed gives no key: {cause}."))
}

/// A wallet's root key, and the keys that encrypt the public and the private keys under it.
struct WalletKeys {
    curve: Secp256k1<All>,
    root: Xpriv,
    for_public: Key,
    for_private: Key,
}

/// The two halves of an extended key, each encrypted. An account of imported keys has neither.
#[derive(Default)]
struct EncryptedPair {
    public: Vec<u8>,
    private: Vec<u8>,
}

impl WalletKeys {
    /// The key at a path of hardened steps from the root.
    fn pair_at(&self, path: &[u32]) -> Result<EncryptedPair, ToolError> {
        let path: Vec<_> = path.iter().map(|&index| ChildNumber::Hardened { index }).collect();
        let key = self.root.derive_priv(&self.curve, &path).map_err(unusable_seed)?;
        Ok(EncryptedPair {
            public: self.for_public.encrypt(Xpub::from_priv(&self.curve, &key).to_string())?,
            private: self.for_private.encrypt(key.to_string())?,
        })
    }

    /// The bucket that leads from the passphrases to the root key.
    fn main(&self, now: u64) -> Result<Bucket, ToolError> {
        let (public_master, public_record) = Key::derive(PUBLIC_PASSPHRASE, random_bytes()?)?;
        let (private_master, private_record) = Key::derive(PRIVATE_PASSPHRASE, random_bytes()?)?;
        let root = self.pair_at(&[])?;
        Ok(Bucket::default()
            .value("mgrver", ADDRESSES_FORMAT.to_le_bytes())
            .value("mgrcreated", now.to_le_bytes())
            .value("watchonly", [0])
            .value("mpub", public_record)
            .value("mpriv", private_record)
            .value("cpub", public_master.encrypt(self.for_public.0)?)
            .value("cpriv", private_master.encrypt(self.for_private.0)?)
            .value("cscript", private_master.encrypt(random_bytes::<32>()?)?)
            .value("mhdpub", root.public)
            .value("mhdpriv", root.private))
    }

    /// The bucket of one purpose, with its default account and that for imported keys.
    fn scope(&self, purpose: u32) -> Result<Bucket, ToolError> {
        let mut accounts = Bucket::default();
        let mut names = Bucket::default();
        let mut numbers = Bucket::default();
        for (number, name, pair) in [
            (0, "default", self.pair_at(&[purpose, 0, 0])?),
            (IMPORTED_ACCOUNT, "imported", EncryptedPair::default()),
        ] {
            let number = number.to_le_bytes();
            let name = with_length(name.as_bytes());
            accounts = accounts.value(number, account_record(&pair, &name));
            names = names.value(number, &name);
            numbers = numbers.value(&name, number);
        }
        let coin_type = self.pair_at(&[purpose, 0])?;
        Ok(Bucket::default()
            .value("ctpub", coin_type.public)
            .value("ctpriv", coin_type.private)
            .bucket("acct", accounts)
            .bucket("acctididx", names)
            .bucket("acctnameidx", numbers)
            .bucket("meta", Bucket::default().value("lastaccount", 0_u32.to_le_bytes()))
            .empty_buckets(&["addr", "addracctidx", "usedaddrs"]))
    }
}

fn account_record(pair: &EncryptedPair, name: &[u8]) -> Vec<u8> {
    const HAS_PRIVATE_KEYS: u8 = 0;
    let next_address_indexes = [0; 8];
    let keys = [with_length(&pair.public), with_length(&pair.private)].concat();
    let fields = [&keys[..], &next_address_indexes, name].concat();
    [vec![HAS_PRIVATE_KEYS], with_length(&fields)].concat()
}

/// The bucket of a wallet that has seen no block but the first.
fn synced_to_genesis(now: u64) -> Bucket {
    let genesis = genesis_block(Network::Regtest).header;
    let height = [0; 4];
    let hash = genesis.block_hash().to_byte_array();
    Bucket::default()
        .value(height, hash)
        .value("startblock", [&height[..], &hash].concat())
        .value("syncedto", [&height[..], &hash, &genesis.time.to_le_bytes()].concat())
        .value("birthday", now.saturating_sub(BIRTHDAY_MARGIN_SECONDS).to_be_bytes())
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

#[cfg(test)]
mod tests {
    use salsa20::XSalsa20;
    use salsa20::cipher::{KeyIvInit, StreamCipher};

    use super::*;
    use crate::databases::bolt::Reader;
    use crate::spec::{Daemon, Ports, Status};

    fn lnd(name: &str, command: &str) -> NodeSpec {
        let daemon = Daemon { command: command.into(), ..Daemon::of_version("0.20.0-beta") };
        NodeSpec {
            id: 0,
            name: name.into(),
            implementation: Implementation::Lnd,
            status: Status::Starting,
            backend: None,
            ports: Ports::default(),
            daemon: Some(daemon),
        }
    }

    fn wallet_of(network: &Path, node: &NodeSpec) -> Option<Vec<u8>> {
        create_wallet(network, node).unwrap();
        std::fs::read(node.folder(network).join("data/chain/bitcoin/regtest/wallet.db")).ok()
    }

    /// Follows the passphrase to the root key, as LND does.
    fn root_key(file: &[u8]) -> Xpriv {
        let main = Reader::open(file).unwrap().entries(&[b"waddrmgr", b"main"]).unwrap();
        let get = |key: &[u8]| &file[main.iter().find(|it| it.key == key).unwrap().value.clone()];
        let decrypt = |key: &[u8], sealed: &[u8]| {
            let mut text = [&[0; 32], &sealed[40..]].concat();
            XSalsa20::new_from_slices(key, &sealed[..24]).unwrap().apply_keystream(&mut text);
            text.split_off(32)
        };
        let (master, _) = Key::derive("hello", get(b"mpriv")[..32].try_into().unwrap()).unwrap();
        let root = decrypt(&decrypt(&master.0, get(b"cpriv")), get(b"mhdpriv"));
        String::from_utf8(root).unwrap().parse().unwrap()
    }

    #[test]
    fn each_node_gets_a_root_key_of_its_own_and_keeps_it() {
        let network = tempfile::tempdir().unwrap();
        let [alice, bob, alice_again] = ["alice", "bob", "alice"]
            .map(|name| root_key(&wallet_of(network.path(), &lnd(name, "")).unwrap()));
        assert_ne!(alice, bob);
        assert_eq!(alice, alice_again);
    }

    #[test]
    fn a_command_that_asks_for_another_wallet_gets_none() {
        let network = tempfile::tempdir().unwrap();
        for flags in ["", "--noseedbackup --db.backend=sqlite"] {
            let node = lnd("alice", &format!("lnd --bitcoin.regtest {flags}"));
            assert!(wallet_of(network.path(), &node).is_none(), "{flags}");
        }
    }
}
