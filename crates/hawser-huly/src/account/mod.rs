//! One account: its login, its workspaces, and the token and addresses for each.

mod pace;
mod pacer;
mod server;
mod shared_file;
mod sign_in;
mod store;
mod write_limit;

use std::sync::Arc;
use std::time::Instant;

use hawser_core::http::Http;
use hawser_core::{ErrorCode, ToolError, suggest};
pub(crate) use pace::RateLimit;
pub(crate) use pacer::Pacer;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
pub(crate) use server::{
    Server, first_line, join_path, json_of, status_error, status_of, unexpected_response,
};
pub(crate) use shared_file::HomeLock;
pub(crate) use sign_in::{Login, by_token, token_in};
pub(crate) use store::{LoginStore, StoredLogin};
use url::Url;
use write_limit::WriteLimiter;

use crate::cached::Cached;
use crate::model::Doc;
use crate::settings::address;
use crate::{Result, Settings};

/// The shortest text that is redacted as a token. Huly has none shorter, and redacting one would
/// garble ordinary words.
const MIN_TOKEN_LENGTH: usize = 12;

/// A Huly account. It logs in on first use, and caches its login and its list of workspaces.
pub(crate) struct Account {
    pub(crate) settings: Settings,
    http: Http,
    login: Cached<Login>,
    workspace_list: Cached<WorkspaceList>,
    tokens: Mutex<Vec<SecretString>>,
    /// Limits the transactions in flight, over all workspaces.
    pub(crate) transactions: WriteLimiter,
    /// Limits the text replacements in flight, for each of which the collaborator sends a
    /// transaction of its own.
    pub(crate) text_updates: WriteLimiter,
}

struct WorkspaceList {
    loaded_at: Instant,
    all: Vec<WorkspaceInfo>,
}

/// A workspace as the account service lists it.
#[derive(Clone)]
pub(crate) struct WorkspaceInfo {
    pub(crate) uuid: String,
    pub(crate) slug: String,
    pub(crate) name: String,
    /// `disabled`, `archived` and the like. Empty for a workspace in working order.
    pub(crate) flags: Vec<String>,
}

/// The token and the addresses with which one workspace is used.
pub(crate) struct WorkspaceAccess {
    pub(crate) server: Arc<Server>,
    pub(crate) token: SecretString,
    pub(crate) transactor: Url,
    pub(crate) collaborator: Option<Url>,
}

impl Account {
    pub(crate) fn new(settings: Settings, http: Http) -> Arc<Self> {
        let tokens = Mutex::new(settings.token.iter().cloned().collect());
        Arc::new(Self {
            http,
            login: Cached::default(),
            workspace_list: Cached::default(),
            transactions: WriteLimiter::new(&settings.home, "transactions"),
            text_updates: WriteLimiter::new(&settings.home, "texts"),
            tokens,
            settings,
        })
    }

    /// `text` without any token that this account has held.
    pub(crate) fn redact(&self, text: &str) -> String {
        let tokens = self.tokens.lock();
        let long =
            tokens.iter().map(|it| it.expose_secret()).filter(|it| it.len() >= MIN_TOKEN_LENGTH);
        long.fold(text.to_owned(), |text, token| text.replace(token, "(token hidden)"))
    }

    /// Adds `token` to those that [`Self::redact`] hides.
    fn add_secret(&self, token: &SecretString) {
        let mut tokens = self.tokens.lock();
        if !tokens.iter().any(|known| known.expose_secret() == token.expose_secret()) {
            tokens.push(token.clone());
        }
    }

    async fn login(self: &Arc<Self>) -> Result<Arc<Login>> {
        let account = self.clone();
        let load = async move {
            let login = sign_in::sign_in(&account.settings, account.http.clone()).await?;
            account.add_secret(&login.token);
            Ok(login)
        };
        self.login.get(load).await
    }

    /// Asks the account service, logging in afresh once if the token has stopped working.
    async fn ask(self: &Arc<Self>, method: &str, params: Value) -> Result<Value> {
        let ask = || async {
            let login = self.login().await?;
            Ok(login.server.ask(method, params.clone(), &login.token).await)
        };
        let first: Result<Result<Value>> = ask().await;
        match first? {
            Err(error) if status_of(&error) == Some("Unauthorized") => self.login.forget(),
            outcome => return outcome,
        }
        ask().await?
    }

    /// The workspaces that may be used, from a list no older than `since`.
    pub(crate) async fn workspaces(
        self: &Arc<Self>,
        since: Option<Instant>,
    ) -> Result<Vec<WorkspaceInfo>> {
        let is_fresh = |list: &WorkspaceList| Some(list.loaded_at) >= since;
        let all = self.workspace_list.get_if(is_fresh, self.clone().list()).await?.all.clone();
        let Some(only) = &self.settings.workspace else { return Ok(all) };
        let found = matching(&all, only).map_err(|mut error| {
            error.message.insert_str(0, "HULY_WORKSPACE is wrong. ");
            error.hint("Ask the user to correct HULY_WORKSPACE.")
        });
        Ok(vec![found?])
    }

    async fn list(self: Arc<Self>) -> Result<WorkspaceList> {
        let own = WorkspaceInfo::of_token(&self.login().await?.info);
        let mut all: Vec<_> = match self.ask("getUserWorkspaces", json!({})).await {
            Err(_) if own.is_some() => Vec::new(),
            listed => Doc::all(listed?).iter().map(WorkspaceInfo::from).collect(),
        };
        all.extend(own.filter(|own| all.iter().all(|other| other.uuid != own.uuid)));
        Ok(WorkspaceList { loaded_at: Instant::now(), all })
    }

    /// The workspace that `given` names, or the only one if there is no name.
    pub(crate) async fn resolve(self: &Arc<Self>, given: Option<&str>) -> Result<WorkspaceInfo> {
        if given.is_some_and(|given| given.trim().is_empty()) {
            return Err(ToolError::validation("'workspace' must not be empty.")
                .hint("Give a slug from list_workspaces."));
        }
        let asked = Instant::now();
        let choose = |all: Result<Vec<WorkspaceInfo>>| match (given, all?.as_slice()) {
            (Some(given), all) => matching(all, given),
            (None, [only]) => Ok(only.clone()),
            (None, []) => {
                Err(ToolError::new(ErrorCode::NotFound, "This account has no workspace."))
            }
            (None, all) => Err(ToolError::validation(format!(
                "There are several workspaces, so 'workspace' is needed: {}.",
                described(all)
            ))),
        };
        match choose(self.workspaces(None).await) {
            Err(error) if error.code == ErrorCode::NotFound => {
                choose(self.workspaces(Some(asked)).await)
            }
            outcome => outcome,
        }
    }

    /// Asks the account service for access to `workspace`.
    pub(crate) async fn select_workspace(
        self: &Arc<Self>,
        workspace: &WorkspaceInfo,
    ) -> Result<WorkspaceAccess> {
        let login = self.login().await?;
        let info =
            if WorkspaceInfo::of_token(&login.info).is_some_and(|own| own.uuid == workspace.uuid) {
                login.info.clone()
            } else {
                let params = json!({"workspaceUrl": workspace.slug, "kind": "external"});
                self.ask("selectWorkspace", params).await?.into()
            };
        // Given a slug that it no longer knows, Huly opens another workspace without a word.
        if info.text("workspace") != workspace.uuid {
            self.workspace_list.forget();
            return Err(ToolError::invalid_state(format!(
                "Asked for the workspace '{}', Huly offered another, so nothing was done.",
                workspace.slug
            ))
            .hint("It may have been renamed or removed. Call list_workspaces."));
        }
        let server = login.server.clone();
        let token = token_in(&info)?;
        self.add_secret(&token);
        let offered = |field| address(field, info.text(field));
        let transactor =
            server.addresses.transactor.clone().map_or_else(|| offered("endpoint"), Ok)?;
        let collaborator =
            server.addresses.collaborator.clone().or(offered("collaboratorEndpoint").ok());
        Ok(WorkspaceAccess { server, token, transactor, collaborator })
    }

    /// Makes the next call log in again, after a service has turned the token down.
    pub(crate) fn forget_login(&self) {
        self.login.forget();
    }
}

impl WorkspaceInfo {
    /// The workspace that a workspace token is for. An account token has none.
    fn of_token(info: &Doc) -> Option<Self> {
        let slug = info.text("workspaceUrl").to_owned();
        (!info.text("endpoint").is_empty() && !info.text("token").is_empty()).then(|| Self {
            uuid: info.text("workspace").to_owned(),
            name: slug.clone(),
            slug,
            flags: Vec::new(),
        })
    }
}

impl From<&Doc> for WorkspaceInfo {
    fn from(entry: &Doc) -> Self {
        // Some versions nest the state under `status`.
        let state = entry.get("status").as_object().map_or(entry.clone(), |it| Doc(it.clone()));
        let disabled = state.flag("isDisabled").then_some("disabled");
        let mode = Some(state.text("mode")).filter(|mode| !matches!(*mode, "" | "active"));
        Self {
            uuid: entry.text("uuid").to_owned(),
            slug: entry.text("url").to_owned(),
            name: entry.text("name").to_owned(),
            flags: disabled.into_iter().chain(mode).map(str::to_owned).collect(),
        }
    }
}

fn matching(all: &[WorkspaceInfo], given: &str) -> Result<WorkspaceInfo> {
    let wanted = given.trim().to_lowercase();
    let is = |name: &str| name.trim().to_lowercase() == wanted;
    let mut found: Vec<_> = all.iter().filter(|it| is(&it.uuid) || is(&it.slug)).collect();
    if found.is_empty() {
        found.extend(all.iter().filter(|it| is(&it.name)));
    }
    let given = suggest::excerpt(given.trim());
    match found.as_slice() {
        [only] => Ok((*only).clone()),
        [] => Err(ToolError::new(
            ErrorCode::NotFound,
            format!("Unknown workspace '{given}'. Available: {}.", described(all)),
        )),
        several => {
            let each: Vec<_> =
                several.iter().map(|it| format!("{} ({})", it.slug, it.uuid)).collect();
            let each = suggest::list(&each);
            Err(ToolError::validation(format!("Several workspaces are called '{given}': {each}.")))
        }
    }
}

fn described(all: &[WorkspaceInfo]) -> String {
    suggest::list(&Vec::from_iter(all.iter().map(|it| format!("{} ({})", it.slug, it.name))))
}
