//! The arguments and the result that the three `build_*` tools share.

use hawser_core::{Id, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::checked::Checked;
use crate::Result;
use crate::model::hash;
use crate::model::swap::{Leg, LegName, Swap};
use crate::session::TradingSession;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct BuildStep {
    /// The swap's id.
    pub(super) id: Id,
    /// The maker funds a and the taker b. Default: the one this step is for.
    leg: Option<LegName>,
    /// If the wallet has signed and sent it already: its id, to record in place of building.
    pub(super) tx_hash: Option<Id>,
}

impl BuildStep {
    /// Checks the arguments against `leg`, the leg that the step is for.
    pub(super) fn check(&self, session: &TradingSession, leg: &Leg) -> Result<()> {
        if self.leg.is_some_and(|named| named != leg.name) {
            return Err(ToolError::validation(format!(
                "'leg' must be {} for this step: that is the leg of {}.",
                leg.name, leg.funds
            )));
        } else if self.tx_hash.is_some() && session.is_graphql() {
            return Err(ToolError::validation(
                "On the GraphQL API a transaction is recorded by create_htlc or withdraw_htlc.",
            ));
        }
        self.tx_hash.as_deref().map_or(Ok(()), |id| hash::check_transaction(id, None))
    }

    /// The leg to build for when the swap cannot be read, since getting funds back must not wait
    /// for that. If there is none, the error is `failure`, the reason why the read failed.
    pub(super) fn leg_without_swap(
        &self,
        session: &TradingSession,
        failure: ToolError,
    ) -> Result<LegName> {
        if self.tx_hash.is_some() || session.is_graphql() {
            return Err(failure);
        }
        self.leg.ok_or_else(|| {
            failure.hint("Name the leg, and Hawser goes ahead without reading the swap.")
        })
    }
}

/// On /v1 and on paper: what the wallet must sign, what has been verified of it, and what it is for.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ToSign {
    #[serde(flatten)]
    material: Checked,
    /// True only if the escrow was read on chain: for a funding, the other side's.
    chain_checked: bool,
    /// The swap's id.
    swap_id: String,
    /// The leg that the transaction is for.
    leg: LegName,
    /// What it moves, such as "2 ETH on ethereum". Unless verified, that is the venue's word.
    moves: String,
    /// The swap's page, where a browser wallet can sign instead.
    deal_url: Option<String>,
    /// What to do next.
    next: String,
}

impl ToSign {
    /// `tool` is the one that takes the id of the transaction once it is sent.
    pub(super) fn new(
        material: Checked,
        chain_checked: bool,
        swap: &Swap,
        leg: &Leg,
        tool: &str,
    ) -> Self {
        let caution =
            if material.verified { "" } else { "Tell the user that this is not verified. " };
        let next = format!(
            "{caution}Have the user's wallet sign this, then call broadcast_tx, unless the wallet \
             sends it itself. Either way, give the id of the last transaction to {tool} as txHash. {}",
            material.note
        );
        Self {
            material,
            chain_checked,
            swap_id: swap.id.clone(),
            leg: leg.name,
            moves: leg.funds.to_string(),
            deal_url: swap.deal_url.clone(),
            next,
        }
    }
}

/// If the swap could not be read: what the wallet must sign, checked for its form alone.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct MaterialOnly {
    #[serde(flatten)]
    material: Checked,
    /// Always false.
    chain_checked: bool,
}

impl From<Checked> for MaterialOnly {
    fn from(material: Checked) -> Self {
        Self { material, chain_checked: false }
    }
}

/// Says that there is nothing to sign here: the user's wallet builds the transaction.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Sign {
    Manual,
}
