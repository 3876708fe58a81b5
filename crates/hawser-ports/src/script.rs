//! Scripts as text: their regtest addresses, types, assembly and descriptors.

use bitcoin::address::NetworkUnchecked;
use bitcoin::hex::DisplayHex;
use bitcoin::opcodes::Opcode;
use bitcoin::opcodes::all::{OP_CHECKSIGADD, OP_CLTV, OP_CSV, OP_INVALIDOPCODE};
use bitcoin::script::{Instruction, read_scriptint_non_minimal};
use bitcoin::{Address, Network, PublicKey, Script, ScriptBuf, XOnlyPublicKey, ecdsa};
use hawser_regtest::view::{ScriptType, is_unspendable};
use miniscript::descriptor::checksum::desc_checksum;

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
    match ScriptType::of(script) {
        ScriptType::WitnessKeyHash => names("witness_v0_keyhash", "v0_p2wpkh"),
        ScriptType::WitnessScriptHash => names("witness_v0_scripthash", "v0_p2wsh"),
        ScriptType::Taproot => names("witness_v1_taproot", "v1_p2tr"),
        ScriptType::Anchor => names("anchor", "anchor"),
        ScriptType::WitnessUnknown => names("witness_unknown", "unknown"),
        ScriptType::PubkeyHash => names("pubkeyhash", "p2pkh"),
        ScriptType::ScriptHash => names("scripthash", "p2sh"),
        ScriptType::Pubkey(_) => names("pubkey", "p2pk"),
        ScriptType::Multisig { .. } => names("multisig", "unknown"),
        ScriptType::NullData => names("nulldata", "op_return"),
        ScriptType::NonStandard if script.is_op_return() => names("nonstandard", "op_return"),
        ScriptType::NonStandard => names("nonstandard", "unknown"),
    }
}

/// Whether every instruction is whole and has a meaning outside tapscript, and no push is too long.
pub(crate) fn has_valid_opcodes(script: &Script) -> bool {
    script.instructions().all(|instruction| match instruction {
        Ok(Instruction::Op(opcode)) => opcode.to_u8() < OP_CHECKSIGADD.to_u8(),
        Ok(Instruction::PushBytes(bytes)) => {
            bytes.len() <= bitcoin::constants::MAX_SCRIPT_ELEMENT_SIZE
        }
        Err(_) => false,
    })
}

/// A script in Bitcoin Core's assembly notation.
pub(crate) fn asm(script: &Script) -> String {
    assembly(script, |bytes| bytes.to_lower_hex_string())
}

/// As [`asm`], for an input's script, in which a signature's hash type is shown by name.
pub(crate) fn input_asm(script: &Script) -> String {
    assembly(script, |bytes| match (ecdsa::Signature::from_slice(bytes), bytes.split_last()) {
        (Ok(signature), Some((_, der))) if !is_unspendable(script) => {
            let hash_type = signature.sighash_type.to_string().replace("SIGHASH_", "");
            format!("{}[{hash_type}]", der.as_hex())
        }
        _ => bytes.to_lower_hex_string(),
    })
}

/// A push of up to four bytes is shown as a number, and a longer one by `show_push`.
fn assembly(script: &Script, show_push: impl Fn(&[u8]) -> String) -> String {
    let words = script.instructions().map(|instruction| match instruction {
        Ok(Instruction::PushBytes(bytes)) => read_scriptint_non_minimal(bytes.as_bytes())
            .map_or_else(|_| show_push(bytes.as_bytes()), |number| number.to_string()),
        Ok(instruction @ Instruction::Op(opcode)) => {
            instruction.script_num().map_or_else(|| opcode_name(opcode), |it| it.to_string())
        }
        Err(_) => "[error]".to_owned(),
    });
    words.collect::<Vec<_>>().join(" ")
}

fn opcode_name(opcode: Opcode) -> String {
    match opcode {
        OP_CLTV => "OP_CHECKLOCKTIMEVERIFY".to_owned(),
        OP_CSV => "OP_CHECKSEQUENCEVERIFY".to_owned(),
        _ if opcode.to_u8() <= OP_CHECKSIGADD.to_u8() || opcode == OP_INVALIDOPCODE => {
            opcode.to_string()
        }
        _ => "OP_UNKNOWN".to_owned(),
    }
}

/// The descriptor that an output's script alone gives, with its checksum.
pub(crate) fn infer_descriptor(script: &Script) -> String {
    let taproot_key = || {
        let key = XOnlyPublicKey::from_slice(script.as_bytes().get(2..)?).ok();
        key.filter(|_| script.is_p2tr()).map(|key| format!("rawtr({key})"))
    };
    let address = || address_of(script).map(|address| format!("addr({address})"));
    let known = key_expression(script).or_else(taproot_key).or_else(address);
    with_checksum(&known.unwrap_or_else(|| format!("raw({script:x})")))
}

/// `pk(…)` or `multi(…)`, for a script that shows its keys.
fn key_expression(script: &Script) -> Option<String> {
    let key = |bytes: &[u8]| PublicKey::from_slice(bytes).ok().map(|key| key.to_string());
    match ScriptType::of(script) {
        ScriptType::Pubkey(bytes) => Some(format!("pk({})", key(bytes)?)),
        ScriptType::Multisig { required, keys } => {
            let keys: Vec<_> = keys.into_iter().map(key).collect::<Option<_>>()?;
            Some(format!("multi({required},{})", keys.join(",")))
        }
        _ => None,
    }
}

/// A descriptor with its checksum. Text that no descriptor could hold has none.
pub(crate) fn with_checksum(descriptor: &str) -> String {
    desc_checksum(descriptor)
        .map_or_else(|_| descriptor.to_owned(), |sum| format!("{descriptor}#{sum}"))
}
