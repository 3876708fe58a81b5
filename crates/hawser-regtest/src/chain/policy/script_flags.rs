//! The script rules that are policy and not consensus, as far as they show without running a script.
//!
//! Bitcoin Core's library runs scripts under the consensus flags only. So what depends on the path
//! that a script takes is not checked: `MINIMALIF`, `NULLFAIL`, and most rules inside a branch.

use bitcoin::opcodes::all::{OP_CODESEPARATOR, OP_IF, OP_NOP1, OP_NOP4, OP_NOP10, OP_NOTIF};
use bitcoin::opcodes::{Class, ClassifyContext, Opcode};
use bitcoin::secp256k1::ecdsa::Signature;
use bitcoin::{EcdsaSighashType, Script, Transaction, TxIn, TxOut};

use super::standard::{governing_script, is_tapscript};
use crate::chain::rejection::require_policy;
use crate::chain::{Rejection, ScriptType};

/// Bitcoin Core's reason for a script error.
macro_rules! failed {
    ($error:literal) => {
        concat!("mempool-script-verify-flag-failed (", $error, ")")
    };
}

pub(super) fn check(tx: &Transaction, spent: &[TxOut]) -> Result<(), Rejection> {
    tx.input
        .iter()
        .zip(spent)
        .try_for_each(|(input, output)| check_input(input, &output.script_pubkey))
}

fn check_input(input: &TxIn, spent: &Script) -> Result<(), Rejection> {
    require_minimal_pushes(&input.script_sig)?;
    let script = governing_script(input, spent);
    let witness: Vec<_> = input.witness.iter().collect();
    match (ScriptType::of(script), &witness[..]) {
        (ScriptType::WitnessKeyHash, [signature, key]) => {
            check_signature(signature)?;
            check_key(key)?;
            require_policy(key.len() == 33, failed!("Using non-compressed keys in segwit"))
        }
        (ScriptType::WitnessScriptHash, [arguments @ .., script]) => {
            check_script(Script::from_bytes(script), arguments)
        }
        (ScriptType::Taproot | ScriptType::Anchor | ScriptType::WitnessUnknown, _)
            if spent.is_p2sh() =>
        {
            Err(Rejection::policy(failed!("Witness version reserved for soft-fork upgrades")))
        }
        (ScriptType::Taproot, [.., script, control_block]) => {
            check_tapscript(Script::from_bytes(script), control_block)
        }
        _ if script.is_witness_program() => Ok(()),
        (form, _) => check_legacy(input, script, &form, spent.is_p2sh()),
    }
}

fn check_legacy(
    input: &TxIn,
    script: &Script,
    form: &ScriptType<'_>,
    is_p2sh: bool,
) -> Result<(), Rejection> {
    let pushes: Vec<_> = input.script_sig.instructions().flatten().collect();
    let arguments = pushes.iter().take(pushes.len().saturating_sub(is_p2sh.into()));
    let arguments: Vec<_> =
        arguments.map(|it| it.push_bytes().map_or(&[][..], |it| it.as_bytes())).collect();
    let has_separator = opcodes(script).any(|it| it == OP_CODESEPARATOR);
    require_policy(!has_separator, failed!("Using OP_CODESEPARATOR in non-witness script"))?;
    check_script(script, &arguments)?;
    let used = match (form, arguments.last()) {
        (ScriptType::PubkeyHash, Some(key)) => check_key(key).map(|()| 2)?,
        (ScriptType::Pubkey(key), _) => check_key(key).map(|()| 1)?,
        (ScriptType::Multisig { required, .. }, _) => required + 1,
        _ => return Ok(()),
    };
    require_policy(
        arguments.len() <= used,
        failed!("Stack size must be exactly one after execution"),
    )
}

/// Checks a legacy or version 0 script, and the signatures among its arguments.
fn check_script(script: &Script, arguments: &[&[u8]]) -> Result<(), Rejection> {
    if script.count_sigops() > 0 {
        arguments.iter().try_for_each(|argument| check_signature(argument))?;
    }
    check_without_branches(script)
}

fn check_tapscript(script: &Script, control_block: &[u8]) -> Result<(), Rejection> {
    let is_known = is_tapscript(control_block);
    require_policy(is_known, failed!("Taproot version reserved for soft-fork upgrades"))?;
    let succeeds =
        opcodes(script).any(|it| it.classify(ClassifyContext::TapScript) == Class::SuccessOp);
    require_policy(!succeeds, failed!("OP_SUCCESSx reserved for soft-fork upgrades"))?;
    check_without_branches(script)
}

/// The rules for each instruction that is run, which in a script without branches is every one.
fn check_without_branches(script: &Script) -> Result<(), Rejection> {
    if opcodes(script).any(|it| it == OP_IF || it == OP_NOTIF) {
        return Ok(());
    }
    let is_reserved =
        |it: Opcode| it == OP_NOP1 || (OP_NOP4.to_u8()..=OP_NOP10.to_u8()).contains(&it.to_u8());
    require_policy(
        !opcodes(script).any(is_reserved),
        failed!("NOPx reserved for soft-fork upgrades"),
    )?;
    require_minimal_pushes(script)
}

fn require_minimal_pushes(script: &Script) -> Result<(), Rejection> {
    let mut instructions = script.instructions_minimal();
    let is_padded = instructions.any(|it| it == Err(bitcoin::script::Error::NonMinimalPush));
    require_policy(!is_padded, failed!("Data push larger than necessary"))
}

/// Passes an argument that is no DER signature: the script then takes it as data, or fails.
fn check_signature(argument: &[u8]) -> Result<(), Rejection> {
    let Some((hash_type, der)) = argument.split_last() else { return Ok(()) };
    let Ok(signature) = Signature::from_der(der) else { return Ok(()) };
    let mut low = signature;
    low.normalize_s();
    require_policy(
        low == signature,
        failed!("Non-canonical signature: S value is unnecessarily high"),
    )?;
    let is_defined = EcdsaSighashType::from_standard((*hash_type).into()).is_ok();
    require_policy(is_defined, failed!("Signature hash type missing or not understood"))
}

fn check_key(key: &[u8]) -> Result<(), Rejection> {
    let is_plain = matches!((key.first(), key.len()), (Some(2 | 3), 33) | (Some(4), 65));
    require_policy(is_plain, failed!("Public key is neither compressed or uncompressed"))
}

fn opcodes(script: &Script) -> impl Iterator<Item = Opcode> {
    script.instructions().flatten().filter_map(|instruction| instruction.opcode())
}
