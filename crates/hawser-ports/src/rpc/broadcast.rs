//! The methods that add transactions to the mempool, or ask whether it would take them.

use bitcoin::{Transaction, Txid, Wtxid};
use hawser_regtest::view::{ChainView, Rejection, Verdict};
use serde::Serialize;

use super::{Call, Methods};
use crate::json_rpc::RpcError;
use crate::submit::{self, Limits, Paid, SubmittedPackage};

pub(super) fn register(methods: &mut Methods) {
    methods.add("sendrawtransaction", &["hexstring", "maxfeerate", "maxburnamount"], send);
    methods.add("submitpackage", &["package", "maxfeerate", "maxburnamount"], submit_package);
    methods.add("testmempoolaccept", &["rawtxs", "maxfeerate"], test_accept);
}

fn limits(call: &Call<'_>) -> Result<Limits, RpcError> {
    let amount = |name| call.arguments.optional_amount(name);
    Limits::new(amount("maxfeerate")?, amount("maxburnamount")?)
}

fn send(call: Call<'_>) -> Result<Txid, RpcError> {
    let (hex, limits) = (call.arguments.required("hexstring")?, limits(&call)?);
    submit::broadcast(call.network, hex, limits)
}

fn submit_package(call: Call<'_>) -> Result<SubmittedPackage, RpcError> {
    let (hexes, limits): (Vec<_>, _) = (call.arguments.required("package")?, limits(&call)?);
    submit::submit_package(call.network, &hexes, limits)
}

/// One transaction of `testmempoolaccept`. It has no `allowed` if another's fault ended the checks.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Tested {
    txid: Txid,
    wtxid: Wtxid,
    #[serde(skip_serializing_if = "Option::is_none")]
    package_error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    allowed: Option<bool>,
    #[serde(flatten)]
    paid: Option<Paid>,
    #[serde(flatten)]
    refusal: Option<Refusal>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Refusal {
    reject_reason: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reject_details: Option<String>,
}

impl Refusal {
    fn new(chain: ChainView<'_>, tx: &Transaction, rejection: &Rejection) -> Self {
        let txid = tx.compute_txid();
        let told = |reason: &'static str| Self {
            reject_reason: reason,
            reject_details: Some(reason.into()),
        };
        match (rejection, chain.transaction(&txid)) {
            (Rejection::MissingInput(_), _) => {
                Self { reject_reason: "missing-inputs", reject_details: None }
            }
            (Rejection::Duplicate, Some(known)) if chain.mempool_entry(&txid).is_some() => {
                told(if known.tx == tx {
                    "txn-already-in-mempool"
                } else {
                    "txn-same-nonwitness-data-in-mempool"
                })
            }
            (Rejection::Duplicate, _) => match submit::rejection_of_confirmed(chain, tx) {
                Rejection::Duplicate => told(rejection.reason()),
                other => Self::new(chain, tx, &other),
            },
            _ => Self {
                reject_reason: rejection.reason(),
                reject_details: Some(rejection.reason_and_detail()),
            },
        }
    }
}

fn test_accept(call: Call<'_>) -> Result<Vec<Tested>, RpcError> {
    let txs = submit::decode_package(&call.arguments.required::<Vec<_>>("rawtxs")?)?;
    let limits = Limits::new(call.arguments.optional_amount("maxfeerate")?, None)?;
    let outcome = call.chain().test_accept(txs.clone());
    // The transactions after one that pays too much may need it, and so get no verdict.
    let mut has_overpaid = false;
    let tested = txs.iter().zip(outcome.verdicts).map(|(tx, verdict)| {
        let (paid, refusal) = match verdict {
            _ if has_overpaid => (None, None),
            Verdict::Accepted(it) if limits.allow_fee(it.fee, it.vsize) => (Some(it.into()), None),
            Verdict::Accepted(_) => {
                has_overpaid = true;
                (None, Some(Refusal { reject_reason: "max-fee-exceeded", reject_details: None }))
            }
            Verdict::Rejected(rejection) => {
                (None, Some(Refusal::new(call.chain(), tx, &rejection)))
            }
            _ => (None, None),
        };
        Tested {
            txid: tx.compute_txid(),
            wtxid: tx.compute_wtxid(),
            package_error: outcome.error.as_ref().map(Rejection::reason_and_detail),
            allowed: (paid.is_some() || refusal.is_some()).then_some(paid.is_some()),
            paid,
            refusal,
        }
    });
    Ok(tested.collect())
}
