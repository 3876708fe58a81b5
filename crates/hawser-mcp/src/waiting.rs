//! What waits for a person, as `hawser approvals` and the console show it.

use hawser_core::ToolError;
use hawser_core::guard::Limits;
use hawser_core::journal::{Approval, LimitShare, Record, StandingApproval};
use serde::Serialize;
use serde_json::Value;

use crate::config::Config;
use crate::journal_json;

pub(crate) struct Waiting {
    pub(crate) deals: Vec<WaitingDeal>,
    pub(crate) unknown_outcomes: Vec<Record>,
    pub(crate) standing: Vec<StandingApproval>,
}

pub(crate) struct WaitingDeal {
    /// The deal under the limits of the server that asked.
    pub(crate) approval: Approval,
    /// The same under those that `config.toml` has now, if they differ. A running server keeps the
    /// limits that it started with, so either may be what the agent's next call meets.
    pub(crate) by_config_file: Option<Approval>,
}

#[derive(Serialize)]
pub(crate) struct WaitingJson {
    approvals: Vec<DealJson>,
    unknown_outcomes: Vec<Value>,
    standing_approvals: Vec<Value>,
}

#[derive(Serialize)]
struct DealJson {
    #[serde(flatten)]
    approval: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    by_config_file: Option<LimitsJson>,
}

#[derive(Serialize)]
struct LimitsJson {
    limit_use: Vec<String>,
    limit_shares: Vec<LimitShare>,
    fits: bool,
}

impl Waiting {
    /// `approvals`, with all else that waits.
    pub(crate) async fn read(config: &Config, approvals: Vec<Approval>) -> Result<Self, ToolError> {
        let journal = config.guard().journal();
        let mut deals = Vec::new();
        for approval in approvals {
            deals.push(WaitingDeal::new(config, approval).await?);
        }
        let unknown_outcomes = journal.unknown_outcomes().await?;
        Ok(Self { deals, unknown_outcomes, standing: journal.standing_approvals().await? })
    }

    pub(crate) fn to_json(&self) -> WaitingJson {
        WaitingJson {
            approvals: self.deals.iter().map(WaitingDeal::to_json).collect(),
            unknown_outcomes: self.unknown_outcomes.iter().map(journal_json::write).collect(),
            standing_approvals: self.standing.iter().map(journal_json::standing).collect(),
        }
    }
}

impl WaitingDeal {
    pub(crate) async fn new(config: &Config, approval: Approval) -> Result<Self, ToolError> {
        let guard = config.guard();
        // A server on another host has a file of its own.
        let by_config_file = match limits_in_file(&approval) {
            Some(limits) if !guard.journal().spans_hosts() => {
                guard.under_other_limits(approval.clone(), limits).await?
            }
            _ => None,
        };
        Ok(Self { approval, by_config_file })
    }

    fn to_json(&self) -> DealJson {
        let limits = |changed: &Approval| LimitsJson {
            limit_use: changed.limit_use(),
            limit_shares: changed.limit_shares.clone(),
            fits: changed.fits(),
        };
        DealJson {
            approval: journal_json::approval(&self.approval),
            by_config_file: self.by_config_file.as_ref().map(limits),
        }
    }
}

#[cfg(feature = "hashlock")]
fn limits_in_file(approval: &Approval) -> Option<Limits> {
    crate::services::hashlock::limits_in_file(approval.is_rehearsal)
}

#[cfg(not(feature = "hashlock"))]
fn limits_in_file(_: &Approval) -> Option<Limits> {
    None
}
