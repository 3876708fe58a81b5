//! The page's actions on the journal: approvals, unknown outcomes and the log.

use hawser_core::ToolError;
use hawser_core::journal::{Filter, Outcome};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Server;
use crate::journal_json;

const MAX_WRITES: u32 = 2_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Decide {
    id: String,
    approved: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Withdraw {
    id: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settle {
    id: String,
    happened: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Log {
    service: Option<String>,
    tool: Option<String>,
    outcome: Option<Outcome>,
    limit: u32,
}

impl Server {
    pub(super) async fn waiting(&self) -> Result<Value, ToolError> {
        let journal = self.config.guard().journal();
        let deals = journal.open_approvals().await?;
        let writes = journal.unknown_outcomes().await?;
        let standing = journal.standing_approvals().await?;
        Ok(json!({
            "approvals": deals.iter().map(journal_json::approval).collect::<Value>(),
            "unknown_outcomes": writes.iter().map(journal_json::write).collect::<Value>(),
            "standing_approvals": standing.iter().map(journal_json::standing).collect::<Value>(),
        }))
    }

    pub(super) async fn decide(&self, Decide { id, approved }: Decide) -> Result<Value, ToolError> {
        Ok(journal_json::approval(&self.config.guard().journal().decide(&id, approved).await?))
    }

    pub(super) async fn withdraw(&self, Withdraw { id }: Withdraw) -> Result<Value, ToolError> {
        Ok(journal_json::standing(&self.config.guard().journal().withdraw_standing(&id).await?))
    }

    pub(super) async fn settle(&self, Settle { id, happened }: Settle) -> Result<Value, ToolError> {
        Ok(journal_json::write(&self.config.guard().journal().settle(&id, happened).await?))
    }

    pub(super) async fn tools(&self) -> Result<Value, ToolError> {
        Ok(json!({ "tools": self.config.guard().journal().tools().await? }))
    }

    pub(super) async fn log(&self, query: Log) -> Result<Value, ToolError> {
        let Log { service, tool, outcome, limit } = query;
        let page_size = limit.min(MAX_WRITES);
        let (outcomes, limit) = (Vec::from_iter(outcome), Some(page_size + 1));
        let filter = Filter { service, tool, outcomes, limit, ..Filter::default() };
        let records = self.config.guard().journal().log(filter).await?;
        let writes = records.iter().take(page_size as usize).map(journal_json::write);
        Ok(json!({
            "writes": writes.collect::<Value>(),
            "has_more": records.len() > page_size as usize,
        }))
    }
}
