//! Why the chain refuses a transaction or a block, in Hawser's words and in Bitcoin Core's.

use bitcoin::{Amount, OutPoint};

/// Why the chain refused a transaction or a block.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[doc(hidden)]
pub enum Rejection {
    /// With Bitcoin Core's name for the fault.
    #[error("it is malformed ({0})")]
    Malformed(&'static str),
    #[error("it is already in the chain or the mempool")]
    Duplicate,
    #[error("its input {0} does not exist or is spent")]
    MissingInput(OutPoint),
    #[error("its outputs are worth more than its inputs")]
    Overspends,
    #[error("its lock time has not passed")]
    NotFinal,
    #[error("the relative lock on its input {0} has not passed")]
    SequenceLocked(OutPoint),
    #[error("its input {0} is a mining reward less than 100 blocks old")]
    ImmatureCoinbase(OutPoint),
    #[error("the script of its input {0} fails")]
    ScriptFails(OutPoint),
    #[error("it is too large")]
    TooLarge,
    #[error("its fee is below the minimum")]
    FeeTooLow { paid: Amount, needed: Amount },
    /// With Bitcoin Core's account of what is lacking.
    #[error("it pays too little to replace what spends the same coins")]
    ReplacementTooCheap { evicts_sibling: bool, detail: String },
    #[error("it spends a transaction that it would replace")]
    SpendsReplaced,
    /// A block may hold it, but the mempool does not take it. The texts are Bitcoin Core's.
    #[error("it is against the mempool's policy ({reason})")]
    Policy { reason: &'static str, detail: String },
    #[error("{0}")]
    BadBlock(&'static str),
}

impl Rejection {
    pub(super) fn policy(reason: &'static str) -> Self {
        Self::Policy { reason, detail: String::new() }
    }

    /// What Bitcoin Core's mempool calls it. Clients match on these texts.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Malformed(reason) | Self::Policy { reason, .. } | Self::BadBlock(reason) => {
                reason
            }
            Self::Duplicate => "txn-already-known",
            Self::MissingInput(_) => "bad-txns-inputs-missingorspent",
            Self::Overspends => "bad-txns-in-belowout",
            Self::NotFinal => "non-final",
            Self::SequenceLocked(_) => "non-BIP68-final",
            Self::ImmatureCoinbase(_) => "bad-txns-premature-spend-of-coinbase",
            Self::ScriptFails(_) => "mempool-script-verify-flag-failed",
            Self::TooLarge => "tx-size",
            Self::FeeTooLow { .. } => "min relay fee not met",
            Self::ReplacementTooCheap { evicts_sibling: false, .. } => "insufficient fee",
            Self::ReplacementTooCheap { .. } => "insufficient fee (including sibling eviction)",
            Self::SpendsReplaced => "bad-txns-spends-conflicting-tx",
        }
    }

    /// The [`reason`](Self::reason), and after a comma whatever more is known.
    pub fn reason_and_detail(&self) -> String {
        let reason = self.reason();
        match self {
            Self::FeeTooLow { paid, needed } => {
                format!("{reason}, {} < {}", paid.to_sat(), needed.to_sat())
            }
            Self::Policy { detail, .. } | Self::ReplacementTooCheap { detail, .. }
                if !detail.is_empty() =>
            {
                format!("{reason}, {detail}")
            }
            _ => reason.to_owned(),
        }
    }
}

/// Refuses for the policy `reason` unless `holds`.
pub(super) fn require_policy(holds: bool, reason: &'static str) -> Result<(), Rejection> {
    if holds { Ok(()) } else { Err(Rejection::policy(reason)) }
}
