//! One account: its login, its workspaces, and the right to enter each.

mod saved;
mod server;
mod sign_in;
mod turns;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use hawser_core::http::{Http, origin};
use hawser_core::{ErrorCode, ToolError, suggest};
pub(crate) use saved::{Saved, SavedLogin};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
pub(crate) use server::{Server, below, brief, json_of, refusal, status_of, unexpected};
pub(crate) use sign_in::{Login, by_token, token_in};
use turns::Turns;
use url::Url;

use crate::cached::{Cached, lock};
use crate::model::Doc;
use crate::settings::address;
use crate::{Result, Settings};

/// Anything shorter is no token of Huly's, and blanking it would garble ordinary words.
const SHORTEST_TOKEN: usize = 12;

pub(crate) struct Account {
    pub(crate) settings: Settings,
    http: Http,
    login: Cached<Login>,
    listing: Cached<(Instant, Vec<Listed>)>,
    tokens: Mutex<Vec<SecretString>>,
    /// Turns at sending a transaction, over all workspaces.
    pub(crate) transactions: Turns,
    /// Turns at replacing a text, for which the collaborator sends a transaction of its own.
    pub(crate) text_updates: Turns,
}

/// A workspace as the account service lists it.
#[derive(Clone)]
pub(crate) struct Listed {
    pub(crate) uuid: String,
    pub(crate) slug: String,
    pub(crate) name: String,
    /// `disabled`, `archived` and the like. Empty for a workspace in working order.
    pub(crate) flags: Vec<String>,
}

/// The way into one workspace.
pub(crate) struct Grant {
    pub(crate) server: Arc<Server>,
    pub(crate) token: SecretString,
    pub(crate) transactor: Url,
    pub(crate) collaborator: Option<Url>,
}

impl Account {
    pub(crate) fn new(settings: Settings, http: Http) -> Arc<Self> {
        let tokens = Mutex::new(settings.token.iter().cloned().collect());
        let server = settings.addresses.main().map(origin).unwrap_or_default();
        Arc::new(Self {
            settings,
            http,
            login: Cached::default(),
            listing: Cached::default(),
            transactions: Turns::new(&server, "transactions"),
            text_updates: Turns::new(&server, "texts"),
            tokens,
        })
    }

    /// `text` without any token that this account has held.
    pub(crate) fn redact(&self, text: &str) -> String {
        let tokens = lock(&self.tokens);
        let long =
            tokens.iter().map(|it| it.expose_secret()).filter(|it| it.len() >= SHORTEST_TOKEN);
        long.fold(text.to_owned(), |text, token| text.replace(token, "(token hidden)"))
    }

    fn keep_secret(&self, token: &SecretString) {
        let mut tokens = lock(&self.tokens);
        if !tokens.iter().any(|known| known.expose_secret() == token.expose_secret()) {
            tokens.push(token.clone());
        }
    }

    async fn login(self: &Arc<Self>) -> Result<Arc<Login>> {
        let account = self.clone();
        let load = async move {
            let login = sign_in::sign_in(&account.settings, account.http.clone()).await?;
            account.keep_secret(&login.token);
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
    ) -> Result<Vec<Listed>> {
        let is_fresh = |(loaded, _): &(Instant, _)| Some(*loaded) >= since;
        let all = self.listing.get_if(is_fresh, self.clone().list()).await?.1.clone();
        let Some(only) = &self.settings.workspace else { return Ok(all) };
        let found = matching(&all, only).map_err(|mut error| {
            error.message.insert_str(0, "HULY_WORKSPACE is wrong. ");
            error.hint("Ask the user to correct HULY_WORKSPACE.")
        });
        Ok(vec![found?])
    }

    async fn list(self: Arc<Self>) -> Result<(Instant, Vec<Listed>)> {
        let own = Listed::of_token(&self.login().await?.info);
        let mut all: Vec<_> = match self.ask("getUserWorkspaces", json!({})).await {
            Err(_) if own.is_some() => Vec::new(),
            listed => Doc::all(listed?).iter().map(Listed::from).collect(),
        };
        all.extend(own.filter(|own| all.iter().all(|other| other.uuid != own.uuid)));
        Ok((Instant::now(), all))
    }

    /// The workspace that a call means.
    pub(crate) async fn resolve(self: &Arc<Self>, given: Option<&str>) -> Result<Listed> {
        if given.is_some_and(|given| given.trim().is_empty()) {
            return Err(ToolError::validation("'workspace' must not be empty.")
                .hint("Give a slug from list_workspaces."));
        }
        let asked = Instant::now();
        let choose = |all: Result<Vec<Listed>>| match (given, all?.as_slice()) {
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

    pub(crate) async fn enter(self: &Arc<Self>, workspace: &Listed) -> Result<Grant> {
        let login = self.login().await?;
        let info = if Listed::of_token(&login.info).is_some_and(|own| own.uuid == workspace.uuid) {
            login.info.clone()
        } else {
            let params = json!({"workspaceUrl": workspace.slug, "kind": "external"});
            self.ask("selectWorkspace", params).await?.into()
        };
        // Given a slug that it no longer knows, Huly opens another workspace without a word.
        if info.text("workspace") != workspace.uuid {
            self.listing.forget();
            return Err(ToolError::invalid_state(format!(
                "Asked for the workspace '{}', Huly offered another, so nothing was done.",
                workspace.slug
            ))
            .hint("It may have been renamed or removed. Call list_workspaces."));
        }
        let (server, token) = (login.server.clone(), token_in(&info)?);
        self.keep_secret(&token);
        let offered = |field| address(field, info.text(field));
        let transactor =
            server.addresses.transactor.clone().map_or_else(|| offered("endpoint"), Ok)?;
        let collaborator =
            server.addresses.collaborator.clone().or(offered("collaboratorEndpoint").ok());
        Ok(Grant { server, token, transactor, collaborator })
    }

    /// Makes the next call log in again, after a service has turned the token down.
    pub(crate) fn forget_login(&self) {
        self.login.forget();
    }
}

impl Listed {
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

impl From<&Doc> for Listed {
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

fn matching(all: &[Listed], given: &str) -> Result<Listed> {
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

fn described(all: &[Listed]) -> String {
    suggest::list(&Vec::from_iter(all.iter().map(|it| format!("{} ({})", it.slug, it.name))))
}
