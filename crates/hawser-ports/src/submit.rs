//! Taking a client's transactions into the mempool, with Bitcoin Core's errors and results.

use std::collections::{BTreeMap, HashSet};

use bitcoin::{Amount, Transaction, Txid, Wtxid};
use hawser_regtest::Network;
use hawser_regtest::view::{
    self, Acceptance, ChainView, Rejection, Verdict, fee_at, is_unspendable,
};
use serde::Serialize;

use crate::encoding::decode_transaction;
use crate::json_rpc::RpcError;
use crate::lookup;
use crate::rpc::Btc;
use crate::rpc::codes::{ALREADY_IN_CHAIN, INVALID_PARAMETER, REJECTED, VERIFY_ERROR};
use crate::script::has_valid_opcodes;

const MAX_PACKAGE: usize = 25;

/// What a client means to lose at most, as a guard against its own mistakes.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// For 1,000 virtual bytes. `None` is no limit.
    feerate: Option<Amount>,
    /// In any one output that cannot be spent.
    burn: Amount,
}

impl Default for Limits {
    fn default() -> Self {
        Self { feerate: Some(Amount::from_sat(10_000_000)), burn: Amount::ZERO }
    }
}

impl Limits {
    /// From `maxfeerate`, of which zero is no limit, and `maxburnamount`.
    pub(crate) fn new(feerate: Option<Amount>, burn: Option<Amount>) -> Result<Self, RpcError> {
        let feerate = match feerate {
            None => Self::default().feerate,
            Some(Amount::ZERO) => None,
            Some(feerate) if feerate < Amount::ONE_BTC => Some(feerate),
            Some(_) => {
                let message = "Fee rates larger than or equal to 1BTC/kvB are not accepted";
                return Err(RpcError::new(INVALID_PARAMETER, message));
            }
        };
        Ok(Self { feerate, burn: burn.unwrap_or_default() })
    }

    pub(crate) fn allow_fee(self, fee: Amount, vsize: u64) -> bool {
        self.feerate.is_none_or(|feerate| fee <= fee_at(feerate, vsize))
    }

    fn check_burn(self, tx: &Transaction) -> Result<(), RpcError> {
        let mut large = tx.output.iter().filter(|output| output.value > self.burn);
        if large
            .any(|it| is_unspendable(&it.script_pubkey) || !has_valid_opcodes(&it.script_pubkey))
        {
            let message = "Unspendable output exceeds maximum configured by user (maxburnamount)";
            return Err(RpcError::new(VERIFY_ERROR, message));
        }
        Ok(())
    }
}

/// Adds a transaction to the mempool. As in Bitcoin Core, one that is there already is no error.
pub(crate) fn broadcast(
    network: &mut Network,
    hex: &str,
    limits: Limits,
) -> Result<Txid, RpcError> {
    let tx = decode_transaction(hex)?;
    limits.check_burn(&tx)?;
    let (chain, txid) = (ChainView::of(network), tx.compute_txid());
    if chain.mempool_entry(&txid).is_some() {
        return Ok(txid);
    } else if lookup::is_confirmed(chain, &txid) {
        return Err(rejection_error(&rejection_of_confirmed(chain, &tx)));
    }
    // Any other fault is told before the fee, so only a transaction that pays too much is tested first.
    if !limits.allow_fee(lookup::fee(chain, &tx), tx.vsize() as u64)
        && let [Verdict::Accepted(_)] = chain.test_accept(vec![tx.clone()]).verdicts[..]
    {
        let message = "Fee exceeds maximum configured by user (e.g. -maxtxfee, maxfeerate)";
        return Err(RpcError::new(VERIFY_ERROR, message));
    }
    view::relay(network, tx).map_err(|rejection| rejection_error(&rejection))
}

/// Bitcoin Core knows a confirmed transaction only by its unspent outputs. Once there are none, it
/// finds the inputs missing.
pub(crate) fn rejection_of_confirmed(chain: ChainView<'_>, tx: &Transaction) -> Rejection {
    let mut outputs =
        chain.transaction(&tx.compute_txid()).into_iter().flat_map(|it| it.output_points());
    match tx.input.first() {
        Some(input) if !outputs.any(|point| lookup::is_confirmed_coin(chain, &point)) => {
            Rejection::MissingInput(input.previous_output)
        }
        _ => Rejection::Duplicate,
    }
}

/// The error for a rejected transaction. It has Bitcoin Core's words, since clients match on them.
pub(crate) fn rejection_error(rejection: &Rejection) -> RpcError {
    match rejection {
        Rejection::Duplicate => {
            RpcError::new(ALREADY_IN_CHAIN, "Transaction outputs already in utxo set")
        }
        Rejection::MissingInput(_) => RpcError::new(VERIFY_ERROR, rejection.reason()),
        _ => RpcError::new(REJECTED, rejection.reason_and_detail()),
    }
}

pub(crate) fn decode_package(hexes: &[&str]) -> Result<Vec<Transaction>, RpcError> {
    if !(1..=MAX_PACKAGE).contains(&hexes.len()) {
        let message = "Array must contain between 1 and 25 transactions.";
        return Err(RpcError::new(INVALID_PARAMETER, message));
    }
    hexes.iter().map(|hex| decode_transaction(hex)).collect()
}

/// What a transaction pays in the mempool.
#[derive(Serialize)]
pub(crate) struct Paid {
    vsize: u64,
    fees: Fees,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Fees {
    base: Btc,
    #[serde(skip_serializing_if = "Option::is_none")]
    effective_feerate: Option<Btc>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    effective_includes: Vec<Wtxid>,
}

impl From<Acceptance> for Paid {
    fn from(Acceptance { vsize, fee, effective_feerate, paid_with }: Acceptance) -> Self {
        let effective_feerate = Some(Btc(effective_feerate));
        Self {
            vsize,
            fees: Fees { base: Btc(fee), effective_feerate, effective_includes: paid_with },
        }
    }
}

/// The result of `submitpackage`.
#[derive(Serialize)]
pub(crate) struct SubmittedPackage {
    package_msg: String,
    #[serde(rename = "tx-results")]
    members: BTreeMap<Wtxid, Member>,
    #[serde(rename = "replaced-transactions")]
    replaced: Vec<Txid>,
}

#[derive(Serialize)]
struct Member {
    txid: Txid,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
enum Outcome {
    OtherWtxid(Wtxid),
    Error(String),
    #[serde(untagged)]
    Paid(Paid),
}

/// Adds a child and its unconfirmed parents, which it may pay for.
pub(crate) fn submit_package(
    network: &mut Network,
    hexes: &[&str],
    limits: Limits,
) -> Result<SubmittedPackage, RpcError> {
    let txs = decode_package(hexes)?;
    txs.iter().try_for_each(|tx| limits.check_burn(tx))?;
    if !is_child_with_unrelated_parents(&txs) {
        let message =
            "package topology disallowed. not child-with-parents or parents depend on each other.";
        return Err(RpcError::new(VERIFY_ERROR, message));
    }
    let ids: Vec<_> = txs.iter().map(|tx| (tx.compute_txid(), tx.compute_wtxid())).collect();
    let mut outcome = view::relay_package(network, txs, limits.feerate);
    let rejections = outcome.verdicts.iter().filter_map(|verdict| match verdict {
        Verdict::Rejected(rejection) => Some(rejection.reason()),
        _ => None,
    });
    let package_msg = match (&outcome.error, &rejections.collect::<Vec<_>>()[..]) {
        (Some(error), _) => error.reason_and_detail(),
        (None, []) => "success".to_owned(),
        (None, [_, .., "missing-ephemeral-spends"]) => "unspent-dust".to_owned(),
        (None, _) => "transaction failed".to_owned(),
    };
    let members = ids.into_iter().zip(outcome.verdicts).filter_map(|((txid, wtxid), verdict)| {
        let outcome = match verdict {
            Verdict::Accepted(acceptance) => Outcome::Paid(acceptance.into()),
            Verdict::Waiting { vsize, fee } => {
                let fees = Fees {
                    base: Btc(fee),
                    effective_feerate: None,
                    effective_includes: Vec::new(),
                };
                Outcome::Paid(Paid { vsize, fees })
            }
            Verdict::OtherWitness(other) => Outcome::OtherWtxid(other),
            Verdict::Rejected(rejection) => Outcome::Error(rejection.reason_and_detail()),
            Verdict::Unjudged => return None,
        };
        Some((wtxid, Member { txid, outcome }))
    });
    outcome.replaced.sort_unstable();
    Ok(SubmittedPackage { package_msg, members: members.collect(), replaced: outcome.replaced })
}

fn is_child_with_unrelated_parents(txs: &[Transaction]) -> bool {
    let Some((child, parents)) = txs.split_last() else { return false };
    let spent_by = |tx: &Transaction| -> HashSet<Txid> {
        tx.input.iter().map(|input| input.previous_output.txid).collect()
    };
    let parent_ids: HashSet<_> = parents.iter().map(Transaction::compute_txid).collect();
    parent_ids.is_subset(&spent_by(child))
        && parents.iter().all(|parent| spent_by(parent).is_disjoint(&parent_ids))
}
