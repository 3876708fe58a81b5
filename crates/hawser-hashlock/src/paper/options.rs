//! The `[hashlock.paper]` table: the parts of real trading that paper leaves out until asked.

use schemars::JsonSchema;
use serde::Deserialize;

/// What the paper market rehearses. Each is off by default.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Options {
    /// A funding counts only after its chain's confirmations, and a Bitcoin refund waits for the
    /// median time past.
    pub(crate) confirmations: bool,
    /// There are more requests to quote on, and a rival maker bids on each.
    pub(crate) rivals: bool,
    /// What `/v1` refuses is refused.
    pub(crate) strict: bool,
    /// The user's addresses are not filled in.
    pub(crate) own_wallet: bool,
    /// The configured limits apply to paper deals.
    pub(crate) limits: bool,
    /// Paper deals need approval, as mainnet deals do.
    pub(crate) approvals: bool,
    /// The name or id of the lab network on which Bitcoin legs run.
    pub(crate) lab: Option<hawser_core::Id>,
}
