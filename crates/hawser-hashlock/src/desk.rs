//! One account at one venue, serving one call: its identity, its clock and its notes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hawser_core::Call;
use hawser_core::guard::Guard;
use hawser_core::http::{Http, Request, Response, origin};
use hawser_core::journal::{Durability, Scope};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Result, Settings, Venue, graphql, hash, paper, rest};

pub(crate) struct Account {
    pub(crate) settings: Settings,
    pub(crate) guard: Guard,
    pub(crate) http: Http,
    pub(crate) cache: rest::Cache,
    home: PathBuf,
}

#[derive(Clone)]
pub(crate) struct Desk {
    account: Arc<Account>,
    pub(crate) call: Call,
}

impl std::ops::Deref for Desk {
    type Target = Account;

    fn deref(&self) -> &Account {
        &self.account
    }
}

impl Desk {
    pub(crate) fn new(settings: Settings, home: &Path, guard: Guard, http: Http) -> Self {
        let account =
            Account { settings, guard, http, cache: rest::Cache::default(), home: home.to_owned() };
        Self { account: Arc::new(account), call: Call::default() }
    }

    pub(crate) fn serving(&self, call: Call) -> Self {
        Self { account: self.account.clone(), call }
    }

    pub(crate) fn venue(&self) -> Venue {
        self.settings.venue()
    }

    pub(crate) fn is_graphql(&self) -> bool {
        self.venue() == Venue::Graphql
    }

    /// The caller's own files. Paper has its own, so that removing it cannot cost a real secret.
    pub(crate) fn folder(&self) -> PathBuf {
        let venue = if self.venue() == Venue::Paper { "hashlock-paper" } else { "hashlock" };
        let caller = match self.call.caller() {
            "local" => "local".to_owned(),
            name => hash::digest(name),
        };
        self.home.join(venue).join(caller)
    }

    pub(crate) async fn now(&self) -> Result<Timestamp> {
        match self.venue() {
            Venue::Paper => paper::with(self, |market| Ok(market.now)).await,
            _ => Ok(self.guard.journal().now()),
        }
    }

    /// Names the account and not its credential, so that a renewed one finds its records.
    pub(crate) async fn scope(&self) -> Result<Scope> {
        match self.venue() {
            Venue::Graphql => self.scope_of(graphql::claimed_ids(self).into_iter().next()),
            _ => self.scope_of(Some(rest::user_id(self).await?)),
        }
    }

    /// The scope of an account, or where that is not known, of the credential.
    pub(crate) fn scope_of(&self, account: Option<String>) -> Result<Scope> {
        let credential = || {
            format!(
                "credential-{:.16}",
                hash::digest(self.settings.credential().unwrap_or_default())
            )
        };
        let venue = match self.venue() {
            Venue::Paper => return Ok(Scope::new("hashlock", ["paper"])),
            Venue::Graphql => "graphql",
            Venue::V1 if self.settings.network() == crate::chain::Network::Test => "v1-test",
            Venue::V1 => "v1",
        };
        let place =
            [venue, &origin(&self.settings.url.clone()?), &account.unwrap_or_else(credential)];
        Ok(Scope::new("hashlock", place))
    }

    pub(crate) async fn note<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let (caller, scope, name) =
            (self.call.caller().to_owned(), self.scope().await?, key.to_owned());
        let note = self
            .guard
            .journal()
            .transact(Durability::Crash, move |tx| tx.note(&caller, &scope, &name));
        note.await?.map(serde_json::from_value).transpose().map_err(|cause| {
            hawser_core::ToolError::internal(format!(
                "The journal's note '{key}' is damaged: {cause}."
            ))
        })
    }

    /// A power cut may cost the latest notes. Without one, a deal is taken for real and unapproved.
    pub(crate) async fn change_note(
        &self,
        key: String,
        change: impl FnOnce(Option<Value>) -> Value + Send + 'static,
    ) -> Result<Value> {
        let (caller, scope) = (self.call.caller().to_owned(), self.scope().await?);
        self.guard
            .journal()
            .transact(Durability::Crash, move |tx| {
                let before = tx.note(&caller, &scope, &key)?;
                let after = change(before.clone());
                if before.as_ref() != Some(&after) {
                    tx.save_note(&caller, &scope, &key, &after)?;
                }
                Ok(after)
            })
            .await
    }

    pub(crate) async fn set_note(&self, key: String, note: Value) -> Result<()> {
        self.change_note(key, |_| note).await.map(drop)
    }

    /// Adds to the list under `key`.
    pub(crate) async fn add_note(&self, key: String, item: Value) -> Result<()> {
        self.change_note(key, |list| {
            let mut list = list.as_ref().and_then(Value::as_array).cloned().unwrap_or_default();
            list.retain(|known| *known != item);
            list.push(item);
            list.into()
        })
        .await
        .map(drop)
    }

    pub(crate) fn authorised(&self, request: Request) -> Result<Request> {
        match self.settings.credential() {
            Some(credential) => request.bearer(credential),
            None => Ok(request),
        }
    }

    /// The body, if it is a JSON object, without any echo of the credential.
    pub(crate) fn body(&self, response: &Response) -> Option<Value> {
        let text = std::str::from_utf8(&response.body).ok()?;
        // A very short credential would match innocent text.
        let parsed = match self
            .settings
            .credential()
            .filter(|secret| secret.len() >= 8 && text.contains(secret))
        {
            Some(secret) => serde_json::from_str(&text.replace(secret, "(hidden)")),
            None => serde_json::from_str(text),
        };
        parsed.ok().filter(Value::is_object)
    }
}
