//! The page's actions on a write to Huly: showing what it changed, and undoing it.

use hawser_core::http::Http;
use hawser_core::journal::{Filter, Outcome, Record};
use hawser_core::{Call, CallError, Catalogue, ErrorCode, Naming, Selection, ToolError, suggest};
use hawser_huly::{ChangeReader, WriteChanges, workspace_of};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::OnceCell;

use super::Server;
use crate::config::Config;
use crate::services;

const UNDO: &str = "undo";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteId {
    id: String,
}

#[derive(Serialize)]
pub(super) struct Changes {
    #[serde(flatten)]
    changes: WriteChanges,
    /// Whether the local user made it. `undo` takes back only its own caller's writes.
    is_own: bool,
    /// When an undo of it last ran to its end. That may have left some or all of it alone.
    undone_at: Option<Timestamp>,
}

#[derive(Serialize)]
pub(super) struct Undone {
    /// The tool's result, in Markdown.
    report: String,
}

/// The console's clients of Huly. They are made once there is a login, which may be after its start.
#[derive(Default)]
pub(super) struct HulyLogin(OnceCell<Clients>);

struct Clients {
    reader: ChangeReader,
    /// Huly's tools, of which only [`UNDO`] is ever called.
    catalogue: Catalogue,
}

impl HulyLogin {
    async fn clients(&self, config: &Config) -> Result<&Clients, ToolError> {
        let connect = || async {
            let settings = services::huly::settings(config)?;
            if !settings.has_credentials() {
                let error = ToolError::new(ErrorCode::Unauthorized, "No Huly login is set.");
                return Err(error.hint("Run `hawser login huly`."));
            }
            let http = Http::new(config.outbound.clone());
            let reader = ChangeReader::new(settings, http.clone());
            let settings = services::huly::settings(config)?;
            let service = hawser_huly::service(settings, http, config.guard().clone());
            let catalogue = Catalogue::new(vec![service], Naming::Bare, &Selection::default())?;
            Ok(Clients { reader, catalogue })
        };
        self.0.get_or_try_init(connect).await
    }
}

impl Server {
    pub(super) async fn changes(&self, WriteId { id }: WriteId) -> Result<Changes, ToolError> {
        let journal = self.config.guard().journal();
        let write = self.huly_write(&id).await?;
        let reader = self.huly.clients(&self.config).await.map(|clients| &clients.reader);
        let changes = WriteChanges::read(journal, &write, reader).await?;
        let undos = journal.log(Filter {
            tool: Some(UNDO.to_owned()),
            outcomes: vec![Outcome::Done],
            may_mention: id.clone(),
            ..Filter::within(&write.caller, &write.scope)
        });
        let names_it = |undo: &Record| {
            undo.arguments.get("id").and_then(|it| it.as_str()).is_some_and(|it| it.contains(&id))
        };
        let undone_at = undos.await?.into_iter().find(names_it).map(|undo| undo.at);
        Ok(Changes { changes, is_own: write.caller == Call::default().caller(), undone_at })
    }

    /// Calls `undo` as an agent of the local user would, so the guard and Huly's rules apply.
    pub(super) async fn undo(&self, WriteId { id }: WriteId) -> Result<Undone, ToolError> {
        let write = self.huly_write(&id).await?;
        let catalogue = &self.huly.clients(&self.config).await?.catalogue;
        let arguments = json!({"workspace": workspace_of(&write), "id": id});
        let outcome = catalogue.call(UNDO, arguments, Call::default()).await;
        Ok(Undone { report: outcome.map_err(CallError::into_tool_error)?.text() })
    }

    async fn huly_write(&self, id: &str) -> Result<Record, ToolError> {
        let service = Some("huly".to_owned());
        let filter = Filter { id: Some(id.to_owned()), service, ..Filter::default() };
        self.config.guard().journal().log(filter).await?.pop().ok_or_else(|| {
            let message = format!("No write to Huly has the id '{}'.", suggest::excerpt(id));
            ToolError::new(ErrorCode::NotFound, message)
        })
    }
}
