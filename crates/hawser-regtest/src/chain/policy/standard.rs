//! The standardness of one transaction: its form, its outputs, and how it spends its inputs.

use bitcoin::script::Instruction;
use bitcoin::taproot::{LeafVersion, TAPROOT_LEAF_MASK};
use bitcoin::{Amount, Script, Transaction, TxIn, TxOut, Weight};

use super::MOST_DATA_BYTES;
use crate::chain::rejection::require_policy;
use crate::chain::rules::Checked;
use crate::chain::{Rejection, ScriptType};

const HEAVIEST_TRANSACTION: Weight = Weight::from_wu(400_000);
/// Without its witness. One of 64 bytes could pass for a node of a merkle tree.
const SMALLEST_TRANSACTION_BYTES: usize = 65;
const LONGEST_SCRIPT_SIG: usize = 1_650;
const MOST_BARE_MULTISIG_KEYS: usize = 3;
const HIGHEST_SIGNATURE_COST: usize = 16_000;
const MOST_LEGACY_SIGNATURE_CHECKS: usize = 2_500;
const MOST_P2SH_SIGNATURE_CHECKS: usize = 15;
const LONGEST_WITNESS_SCRIPT: usize = 3_600;
const MOST_WITNESS_ITEMS: usize = 100;
const LONGEST_WITNESS_ITEM: usize = 80;

/// Whether an output is worth less than it costs to make and spend it at 3 sat/vB.
pub(super) fn is_dust(output: &TxOut) -> bool {
    output.value < output.script_pubkey.minimal_non_dust()
}

/// The rules that need none of the spent outputs.
pub(super) fn check_transaction(tx: &Transaction) -> Result<(), Rejection> {
    require_policy((1..=3).contains(&tx.version.0), "version")?;
    if tx.weight() > HEAVIEST_TRANSACTION {
        return Err(Rejection::TooLarge);
    }
    for input in &tx.input {
        require_policy(input.script_sig.len() <= LONGEST_SCRIPT_SIG, "scriptsig-size")?;
        require_policy(input.script_sig.is_push_only(), "scriptsig-not-pushonly")?;
    }
    let mut data_bytes = 0;
    for output in &tx.output {
        match ScriptType::of(&output.script_pubkey) {
            ScriptType::NonStandard => return Err(Rejection::policy("scriptpubkey")),
            ScriptType::Multisig { keys, .. } => {
                require_policy(keys.len() <= MOST_BARE_MULTISIG_KEYS, "scriptpubkey")?;
            }
            ScriptType::NullData => data_bytes += output.script_pubkey.len(),
            _ => {}
        }
    }
    require_policy(data_bytes <= MOST_DATA_BYTES, "datacarrier")?;
    // One is allowed as ephemeral dust, which a child must spend.
    require_policy(tx.output.iter().filter(|output| is_dust(output)).count() <= 1, "dust")?;
    require_policy(tx.base_size() >= SMALLEST_TRANSACTION_BYTES, "tx-size-small")
}

/// The rules that need the spent outputs.
pub(super) fn check_spending(tx: &Transaction, checked: &Checked) -> Result<(), Rejection> {
    let spends = || tx.input.iter().zip(checked.spent.iter().map(|it| &*it.script_pubkey));
    let legacy_checks: usize = spends().map(legacy_signature_checks).sum();
    let are_standard =
        legacy_checks <= MOST_LEGACY_SIGNATURE_CHECKS && spends().all(is_standard_spend);
    require_policy(are_standard, "bad-txns-nonstandard-inputs")?;
    require_policy(spends().all(has_standard_witness), "bad-witness-nonstandard")?;
    if checked.fee > Amount::ZERO && tx.output.iter().any(is_dust) {
        let detail = "tx with dust output must be 0-fee".into();
        return Err(Rejection::Policy { reason: "dust", detail });
    }
    if checked.signature_cost > HIGHEST_SIGNATURE_COST {
        let detail = checked.signature_cost.to_string();
        return Err(Rejection::Policy { reason: "bad-txns-too-many-sigops", detail });
    }
    Ok(())
}

/// The script that governs a spend: the last push of a P2SH input, and otherwise the output's own.
pub(super) fn governing_script<'a>(input: &'a TxIn, spent: &'a Script) -> &'a Script {
    match input.script_sig.instructions().last() {
        _ if !spent.is_p2sh() => spent,
        Some(Ok(Instruction::PushBytes(bytes))) => Script::from_bytes(bytes.as_bytes()),
        _ => Script::new(),
    }
}

fn legacy_signature_checks((input, spent): (&TxIn, &Script)) -> usize {
    input.script_sig.count_sigops() + governing_script(input, spent).count_sigops()
}

fn is_standard_spend((input, spent): (&TxIn, &Script)) -> bool {
    match ScriptType::of(spent) {
        ScriptType::NonStandard | ScriptType::WitnessUnknown => false,
        ScriptType::ScriptHash => {
            !input.script_sig.is_empty()
                && governing_script(input, spent).count_sigops() <= MOST_P2SH_SIGNATURE_CHECKS
        }
        _ => true,
    }
}

fn has_standard_witness((input, spent): (&TxIn, &Script)) -> bool {
    let items: Vec<_> = input.witness.iter().collect();
    let Some((last, arguments)) = items.split_last() else { return true };
    let are_short = |items: &[&[u8]]| items.iter().all(|it| it.len() <= LONGEST_WITNESS_ITEM);
    let program = governing_script(input, spent);
    match ScriptType::of(spent) {
        ScriptType::Anchor => false,
        ScriptType::Taproot if input.witness.taproot_annex().is_some() => false,
        ScriptType::Taproot => match arguments.split_last() {
            Some((_script, arguments)) => {
                !last.is_empty() && (!is_tapscript(last) || are_short(arguments))
            }
            None => true,
        },
        _ if program.is_p2wsh() => {
            last.len() <= LONGEST_WITNESS_SCRIPT
                && arguments.len() <= MOST_WITNESS_ITEMS
                && are_short(arguments)
        }
        _ => program.is_witness_program(),
    }
}

/// Whether a taproot control block names the one leaf version that has a meaning.
pub(super) fn is_tapscript(control_block: &[u8]) -> bool {
    let version = control_block.first().map(|byte| byte & TAPROOT_LEAF_MASK);
    version == Some(LeafVersion::TapScript.to_consensus())
}
