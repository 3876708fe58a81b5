//! Scripts, their regtest addresses, and the names of their types.

use bitcoin::address::NetworkUnchecked;
use bitcoin::{Address, Network, Script, ScriptBuf};

/// `None` for a script that has no address, such as an `OP_RETURN`.
pub(crate) fn address_of(script: &Script) -> Option<String> {
    Address::from_script(script, Network::Regtest).ok().map(|address| address.to_string())
}

/// `None` unless `address` is a valid one for regtest.
pub(crate) fn script_of(address: &str) -> Option<ScriptBuf> {
    let address: Address<NetworkUnchecked> = address.parse().ok()?;
    Some(address.require_network(Network::Regtest).ok()?.script_pubkey())
}

/// What each protocol calls a type of script.
pub(crate) struct TypeNames {
    pub(crate) bitcoind: &'static str,
    pub(crate) esplora: &'static str,
}

pub(crate) fn type_names(script: &Script) -> TypeNames {
    let names = |bitcoind, esplora| TypeNames { bitcoind, esplora };
    match script {
        _ if script.is_p2wpkh() => names("witness_v0_keyhash", "v0_p2wpkh"),
        _ if script.is_p2wsh() => names("witness_v0_scripthash", "v0_p2wsh"),
        _ if script.is_p2tr() => names("witness_v1_taproot", "v1_p2tr"),
        _ if script.is_p2pkh() => names("pubkeyhash", "p2pkh"),
        _ if script.is_p2sh() => names("scripthash", "p2sh"),
        _ if script.is_p2pk() => names("pubkey", "p2pk"),
        _ if script.is_op_return() => names("nulldata", "op_return"),
        _ => names("nonstandard", "unknown"),
    }
}
