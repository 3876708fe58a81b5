//! Telling the forms of script that Bitcoin Core knows.

use bitcoin::opcodes::all::{OP_CHECKMULTISIG, OP_CHECKSIG};
use bitcoin::script::Instruction;
use bitcoin::{Script, WitnessVersion};

const ANCHOR: [u8; 4] = [0x51, 0x02, 0x4e, 0x73];
const MOST_MULTISIG_KEYS: usize = 20;
const LONGEST_SCRIPT: usize = 10_000;

/// The form of a script.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum ScriptType<'a> {
    Pubkey(&'a [u8]),
    PubkeyHash,
    ScriptHash,
    Multisig {
        required: usize,
        keys: Vec<&'a [u8]>,
    },
    /// `OP_RETURN`, and then only pushes.
    NullData,
    /// Pay-to-anchor, which anyone can spend.
    Anchor,
    WitnessKeyHash,
    WitnessScriptHash,
    Taproot,
    /// A witness program that no soft fork has given a meaning yet.
    WitnessUnknown,
    NonStandard,
}

impl<'a> ScriptType<'a> {
    pub fn of(script: &'a Script) -> Self {
        let bytes = script.as_bytes();
        match script.witness_version() {
            Some(_) if script.is_p2wpkh() => Self::WitnessKeyHash,
            Some(_) if script.is_p2wsh() => Self::WitnessScriptHash,
            Some(_) if script.is_p2tr() => Self::Taproot,
            Some(_) if bytes == ANCHOR => Self::Anchor,
            Some(WitnessVersion::V0) => Self::NonStandard,
            Some(_) => Self::WitnessUnknown,
            None if script.is_p2sh() => Self::ScriptHash,
            None if script.is_p2pkh() => Self::PubkeyHash,
            None if script.is_op_return() && script[1..].is_push_only() => Self::NullData,
            None => pubkey(bytes).or_else(|| multisig(script)).unwrap_or(Self::NonStandard),
        }
    }
}

/// Whether an output with this script is provably lost, and so is no coin.
#[doc(hidden)]
pub fn is_unspendable(script: &Script) -> bool {
    script.is_op_return() || script.len() > LONGEST_SCRIPT
}

/// Whether these bytes have the length that a public key with their first byte has.
fn is_key_sized(bytes: &[u8]) -> bool {
    matches!((bytes.first(), bytes.len()), (Some(2 | 3), 33) | (Some(4 | 6 | 7), 65))
}

fn pubkey(script: &[u8]) -> Option<ScriptType<'_>> {
    let [length, key @ .., last] = script else { return None };
    (usize::from(*length) == key.len() && is_key_sized(key) && *last == OP_CHECKSIG.to_u8())
        .then_some(ScriptType::Pubkey(key))
}

fn multisig(script: &Script) -> Option<ScriptType<'_>> {
    let instructions = script.instructions().take(MOST_MULTISIG_KEYS + 4);
    let instructions: Vec<_> = instructions.collect::<Result<_, _>>().ok()?;
    let [required, keys @ .., count, Instruction::Op(OP_CHECKMULTISIG)] = &instructions[..] else {
        return None;
    };
    let number = |it: &Instruction<'_>| usize::try_from(it.script_num()?).ok();
    let keys = keys.iter().map(|it| match *it {
        Instruction::PushBytes(key) => Some(key.as_bytes()).filter(|key| is_key_sized(key)),
        Instruction::Op(_) => None,
    });
    let keys: Vec<_> = keys.collect::<Option<_>>()?;
    let required = number(required).filter(|it| (1..=keys.len()).contains(it))?;
    (number(count)? == keys.len() && keys.len() <= MOST_MULTISIG_KEYS)
        .then_some(ScriptType::Multisig { required, keys })
}
