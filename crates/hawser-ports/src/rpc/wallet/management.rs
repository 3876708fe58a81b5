//! The methods that create, load, unload and describe wallets.

use hawser_regtest::detail::wallets::Settings;
use serde::Serialize;

use super::{
    LastBlock, OmitNone, WALLET_NOT_FOUND, invalid_parameter, loaded_position, open, wallet_error,
};
use crate::json_rpc::RpcError;
use crate::rpc::{Arguments, Call, Methods};

const ALREADY_LOADED: i32 = -35;
/// The most wallets on a node. Their keys are derived whenever the network is opened.
const MOST_WALLETS: usize = 250;
/// The longest name, in bytes. In Bitcoin Core it is a folder's.
const LONGEST_NAME: usize = 255;

pub(super) fn register(methods: &mut Methods) {
    let parameters = &[
        "wallet_name",
        "disable_private_keys",
        "blank",
        "passphrase",
        "avoid_reuse",
        "descriptors",
        "load_on_startup",
        "external_signer",
    ];
    methods.add("createwallet", parameters, create_wallet);
    methods.add("loadwallet", &["filename", "load_on_startup"], load_wallet);
    methods.add("unloadwallet", &["wallet_name", "load_on_startup"], unload_wallet);
    methods.add("listwallets", &[], list_wallets);
    methods.add("listwalletdir", &[], list_wallet_directory);
    methods.add("getwalletinfo", &[], wallet_info);
}

#[derive(Serialize)]
struct Named {
    name: String,
    warnings: Option<Vec<&'static str>>,
}

fn create_wallet(call: Call<'_>) -> Result<OmitNone<Named>, RpcError> {
    let Call { network, endpoint, arguments } = call;
    let name: String = arguments.required("wallet_name")?;
    let settings = Settings {
        name: name.clone(),
        has_private_keys: arguments.optional("disable_private_keys")? != Some(true),
        is_blank: arguments.optional("blank")? == Some(true),
        loads_on_startup: arguments.optional("load_on_startup")?,
    };
    refuse_unsupported_kinds(arguments)?;
    let wallets = network.served_wallets(&endpoint.node)?;
    if name.is_empty() && settings.has_private_keys && !settings.is_blank {
        // A script for a fresh bitcoind may begin by making the wallet that this node comes with.
        network.set_served_wallet_loaded(&endpoint.node, 0, true, settings.loads_on_startup)?;
    } else if wallets.iter().any(|wallet| wallet.settings().name == name) {
        return Err(wallet_error(format!(
            "Wallet file verification failed. Failed to create database path '{name}'. Database \
             already exists."
        )));
    } else if name.len() > LONGEST_NAME {
        return Err(invalid_parameter(format!("A wallet's name has at most {LONGEST_NAME} bytes")));
    } else if wallets.len() >= MOST_WALLETS {
        return Err(wallet_error(format!("A node has at most {MOST_WALLETS} wallets")));
    } else {
        network.create_served_wallet(&endpoint.node, settings)?;
    }
    let warning = "Empty string given as passphrase, wallet will not be encrypted.";
    let warnings = arguments.get("passphrase").map(|_| vec![warning]);
    Ok(OmitNone(Named { name, warnings }))
}

fn refuse_unsupported_kinds(arguments: Arguments<'_>) -> Result<(), RpcError> {
    let refusal = if arguments.optional("descriptors")? == Some(false) {
        "descriptors argument must be set to \"true\"; it is no longer possible to create a legacy \
         wallet."
    } else if arguments.optional::<&str>("passphrase")?.is_some_and(|it| !it.is_empty()) {
        "passphrase is not supported: a built-in wallet cannot be encrypted"
    } else if arguments.optional("avoid_reuse")? == Some(true) {
        "avoid_reuse is not supported by a built-in wallet"
    } else if arguments.optional("external_signer")? == Some(true) {
        "external_signer is not supported by a built-in wallet"
    } else {
        return Ok(());
    };
    Err(wallet_error(refusal))
}

fn load_wallet(call: Call<'_>) -> Result<OmitNone<Named>, RpcError> {
    let Call { network, endpoint, arguments } = call;
    let name: String = arguments.required("filename")?;
    let on_startup = arguments.optional("load_on_startup")?;
    let wallets = network.served_wallets(&endpoint.node)?;
    let Some(position) = wallets.iter().position(|wallet| wallet.settings().name == name) else {
        let message = format!(
            "Wallet file verification failed. Failed to load database path '{name:.255}'. Path \
             does not exist."
        );
        return Err(RpcError::new(WALLET_NOT_FOUND, message));
    };
    // The node's own wallet is loaded without asking, which a script for bitcoind cannot expect.
    if wallets[position].load_order().is_some() && !name.is_empty() {
        return Err(RpcError::new(ALREADY_LOADED, format!("Wallet \"{name}\" is already loaded.")));
    }
    network.set_served_wallet_loaded(&endpoint.node, position, true, on_startup)?;
    Ok(OmitNone(Named { name, warnings: None }))
}

#[derive(Serialize)]
struct Unloaded {}

fn unload_wallet(call: Call<'_>) -> Result<Unloaded, RpcError> {
    let Call { network, endpoint, arguments } = call;
    let name = match (endpoint.wallet.as_deref(), arguments.optional::<&str>("wallet_name")?) {
        (Some(in_path), Some(given)) if in_path != given => {
            Err("The RPC endpoint wallet and the wallet name parameter specify different wallets")
        }
        (in_path, given) => (in_path.or(given))
            .ok_or("Either the RPC endpoint wallet or the wallet name parameter must be provided"),
    };
    let name = name.map_err(invalid_parameter)?;
    let position = loaded_position(network.served_wallets(&endpoint.node)?, name)?;
    let on_startup = arguments.optional("load_on_startup")?;
    network.set_served_wallet_loaded(&endpoint.node, position, false, on_startup)?;
    Ok(Unloaded {})
}

fn list_wallets(call: Call<'_>) -> Result<Vec<String>, RpcError> {
    let wallets = call.network.served_wallets(&call.endpoint.node)?;
    let mut loaded: Vec<_> = wallets.iter().filter(|it| it.load_order().is_some()).collect();
    loaded.sort_by_key(|wallet| wallet.load_order());
    Ok(loaded.iter().map(|wallet| wallet.settings().name.clone()).collect())
}

#[derive(Serialize)]
struct Directory {
    wallets: Vec<Named>,
}

fn list_wallet_directory(call: Call<'_>) -> Result<Directory, RpcError> {
    let wallets = call.network.served_wallets(&call.endpoint.node)?.iter();
    let names = wallets.map(|wallet| wallet.settings().name.clone());
    Ok(Directory { wallets: names.map(|name| Named { name, warnings: Some(vec![]) }).collect() })
}

#[derive(Serialize)]
struct WalletInfo {
    walletname: String,
    walletversion: u32,
    format: &'static str,
    txcount: usize,
    keypoolsize: usize,
    keypoolsize_hd_internal: usize,
    paytxfee: f64,
    private_keys_enabled: bool,
    avoid_reuse: bool,
    scanning: bool,
    descriptors: bool,
    external_signer: bool,
    blank: bool,
    birthtime: Option<u64>,
    flags: Vec<&'static str>,
    lastprocessedblock: LastBlock,
}

fn wallet_info(call: Call<'_>) -> Result<OmitNone<WalletInfo>, RpcError> {
    let (wallet, _) = open(call)?;
    let settings = wallet.settings();
    let keychains = wallet.keys().keychains();
    let unused_keys = |is_internal: bool| {
        let active = keychains.iter().filter(|it| it.is_active && it.is_internal == is_internal);
        active.map(|keychain| (keychain.next_index..keychain.range.end).len()).sum()
    };
    let flags = [
        Some("last_hardened_xpub_cached"),
        (!settings.has_private_keys).then_some("disable_private_keys"),
        settings.is_blank.then_some("blank"),
        Some("descriptor_wallet"),
    ];
    Ok(OmitNone(WalletInfo {
        walletname: settings.name.clone(),
        // What Bitcoin Core 30 gives for every wallet.
        walletversion: 169_900,
        format: "sqlite",
        txcount: wallet.txids().len(),
        keypoolsize: unused_keys(false),
        keypoolsize_hd_internal: unused_keys(true),
        paytxfee: 0.0,
        private_keys_enabled: settings.has_private_keys,
        avoid_reuse: false,
        scanning: false,
        descriptors: true,
        external_signer: false,
        blank: settings.is_blank,
        birthtime: keychains.iter().map(|keychain| keychain.timestamp).min(),
        flags: flags.into_iter().flatten().collect(),
        lastprocessedblock: LastBlock::of(&wallet),
    }))
}
