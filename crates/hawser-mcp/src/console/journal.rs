//! The page's actions on the journal: approvals, standing approvals and unknown outcomes.

use hawser_core::ToolError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Server;
use crate::journal_json;
use crate::waiting::{Waiting, WaitingJson};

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

impl Server {
    pub(super) async fn waiting(&self) -> Result<WaitingJson, ToolError> {
        let deals = self.config.guard().journal().open_approvals().await?;
        Ok(Waiting::read(&self.config, deals).await?.to_json())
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
}
