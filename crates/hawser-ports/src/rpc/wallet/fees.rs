//! Feerates, and what a spend must add for unconfirmed ancestors that pay less.

use std::collections::HashSet;
use std::fmt;

use bitcoin::{Amount, Txid};
use hawser_regtest::view::ChainView;
use serde_json::Value;

use super::invalid_parameter;
use crate::json_rpc::RpcError;
use crate::lookup;
use crate::rpc::arguments::{parse_amount, read};
use crate::rpc::codes::WRONG_TYPE;

/// Satoshis. No sum of a request's amounts and fees overflows it.
pub(super) type Sats = i128;

/// The highest fee that a wallet pays: Bitcoin Core's default `-maxtxfee`.
pub(super) const HIGHEST_FEE: Sats = 10_000_000;
const FURTHEST_TARGET: i64 = 1008;

pub(super) fn sats(amount: Amount) -> Sats {
    amount.to_sat().into()
}

/// The nearest amount that there can be.
pub(super) fn amount(value: Sats) -> Amount {
    Amount::from_sat(value.clamp(0, sats(Amount::MAX_MONEY)) as u64)
}

/// Satoshis per 1,000 virtual bytes. The `bitcoin` crate's unit cannot hold each such rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Feerate(pub(super) u64);

impl Feerate {
    /// The least that a wallet sends at: Bitcoin Core's default `-mintxfee`.
    pub(super) const LOWEST: Self = Self(1000);

    /// The network's, which is the estimate for every target.
    pub(super) fn estimate(chain: ChainView<'_>) -> Self {
        Self(lookup::fee_estimate(chain).to_sat())
    }

    /// Rounded up.
    pub(super) fn fee(self, vsize: u64) -> Sats {
        (Sats::from(self.0) * Sats::from(vsize) + 999) / 1000
    }
}

impl fmt::Display for Feerate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{:03} sat/vB", self.0 / 1000, self.0 % 1000)
    }
}

/// The three parameters with which a call chooses its feerate.
#[derive(Clone, Copy)]
pub(super) struct FeeChoice<'a> {
    pub(super) conf_target: Option<&'a Value>,
    pub(super) estimate_mode: Option<&'a Value>,
    pub(super) fee_rate: Option<&'a Value>,
}

impl FeeChoice<'_> {
    /// `None` where the call asks for an estimate.
    pub(super) fn feerate(self) -> Result<Option<Feerate>, RpcError> {
        let target = self.conf_target.map(|it| read::<i64>(it, "conf_target")).transpose()?;
        let mode = self.estimate_mode.map(|it| read::<&str>(it, "estimate_mode")).transpose()?;
        let mode = mode.unwrap_or("unset").to_lowercase();
        let fault = match self.fee_rate {
            Some(_) if target.is_some() => {
                "Cannot specify both conf_target and fee_rate. Please provide either a confirmation \
                 target in blocks for automatic fee estimation, or an explicit fee rate."
            }
            Some(_) if mode != "unset" => "Cannot specify both estimate_mode and fee_rate",
            Some(rate) => return per_vbyte(rate).map(Some),
            None if !["unset", "economical", "conservative"].contains(&mode.as_str()) => {
                "Invalid estimate_mode parameter, must be one of: \"unset\", \"economical\", \
                 \"conservative\""
            }
            None if target.is_some_and(|target| !(1..=FURTHEST_TARGET).contains(&target)) => {
                "Invalid conf_target, must be between 1 and 1008"
            }
            None => return Ok(None),
        };
        Err(invalid_parameter(fault))
    }
}

/// A rate in satoshis per virtual byte, which is written like an amount with three decimals.
fn per_vbyte(rate: &Value) -> Result<Feerate, RpcError> {
    const LAST_FIVE_DECIMALS: u64 = 100_000;
    let scaled = parse_amount(rate)?.to_sat();
    match scaled % LAST_FIVE_DECIMALS {
        0 => Ok(Feerate(scaled / LAST_FIVE_DECIMALS)),
        _ => Err(RpcError::new(WRONG_TYPE, "Invalid amount")),
    }
}

/// Some transactions of the mempool, and their sums.
#[derive(Default)]
pub(super) struct Package {
    pub(super) txids: HashSet<Txid>,
    pub(super) vsize: u64,
    pub(super) fee: Amount,
}

impl Package {
    /// Those of `txids` that are in the mempool and their ancestors there, as far as `is_member`
    /// holds.
    pub(super) fn with_ancestors(
        chain: ChainView<'_>,
        txids: impl IntoIterator<Item = Txid>,
        is_member: impl Fn(&Txid) -> bool,
    ) -> Self {
        let mut package = Self::default();
        let mut waiting = Vec::from_iter(txids);
        while let Some(txid) = waiting.pop() {
            let found = chain.transaction(&txid).filter(|_| !lookup::is_confirmed(chain, &txid));
            if let Some(found) = found.filter(|_| is_member(&txid) && package.txids.insert(txid)) {
                package.vsize += found.tx.vsize() as u64;
                package.fee += lookup::fee(chain, found.tx);
                waiting.extend(found.spent_points().map(|point| point.txid));
            }
        }
        package
    }

    fn shortfall(&self, feerate: Feerate) -> Sats {
        (feerate.fee(self.vsize) - sats(self.fee)).max(0)
    }
}

/// The transactions of the mempool that would not be mined at a feerate without another child.
pub(super) struct Underpaying<'a> {
    chain: ChainView<'a>,
    feerate: Feerate,
    txids: HashSet<Txid>,
}

impl<'a> Underpaying<'a> {
    pub(super) fn find(chain: ChainView<'a>, feerate: Feerate) -> Self {
        let mut txids = HashSet::new();
        for waiting in chain.mempool() {
            txids.insert(waiting.txid);
            let package = Package::with_ancestors(chain, [waiting.txid], |it| txids.contains(it));
            if package.shortfall(feerate) == 0 {
                for txid in &package.txids {
                    txids.remove(txid);
                }
            }
        }
        Self { chain, feerate, txids }
    }

    /// What a child of these transactions must pay beyond its own fee, to be mined at the feerate.
    pub(super) fn bump_fee(&self, parents: impl IntoIterator<Item = Txid>) -> Sats {
        let is_underpaying = |txid: &Txid| self.txids.contains(txid);
        Package::with_ancestors(self.chain, parents, is_underpaying).shortfall(self.feerate)
    }
}
