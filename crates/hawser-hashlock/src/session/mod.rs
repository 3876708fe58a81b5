//! What a tool is handed for one call.
//!
//! A read gets a [`TradingSession`]. Any other tool gets a [`WriteSession`], which alone has the
//! guard, changes notes and releases a swap's secret.

mod chain_state;
mod chains;
mod funder;
mod local_state;
mod notes;
mod ownership;
mod quote_log;
mod release;
mod sent_funding;
mod swap_files;
mod vault;

use std::ops::Deref;
use std::path::{Path, PathBuf};

pub(crate) use chains::{Reader, contract};
pub(crate) use funder::SignedFunding;
use hawser_core::Call;
use hawser_core::guard::Guard;
use hawser_core::http::{Http, origin};
use hawser_core::journal::{Journal, Scope};
pub(crate) use notes::Notes;
pub(crate) use quote_log::QuotedRequest;
pub(crate) use release::ReleasedSecret;

use crate::api::{Client, graphql, rest};
use crate::model::chain::Network;
use crate::model::{VenueKind, hash};
use crate::{Result, Settings};

/// One account at one venue: the state that all calls share.
#[derive(Clone)]
pub(crate) struct Account {
    client: Client,
    guard: Guard,
}

impl Account {
    pub(crate) fn new(settings: Settings, home: &Path, guard: Guard, http: Http) -> Self {
        Self { client: Client::new(settings, home, guard.journal().clone(), http), guard }
    }

    pub(crate) fn venue(&self) -> VenueKind {
        self.client.venue()
    }

    /// Whether nothing has chosen between the two APIs.
    pub(crate) fn is_unconfigured(&self) -> bool {
        let settings = self.client.settings();
        self.client.is_graphql() && !settings.has_credential() && settings.url.is_err()
    }

    pub(crate) fn read_session(&self, call: Call) -> TradingSession {
        TradingSession {
            client: self.client.for_caller(call.caller()),
            journal: self.guard.journal().clone(),
            optional_notes: None,
            call,
        }
    }

    /// The session for a call of the tool named `tool`.
    pub(crate) fn write_session(&self, tool: &'static str, call: Call) -> WriteSession {
        WriteSession { session: self.read_session(call), guard: self.guard.clone(), tool }
    }
}

/// One call's access to the account, for reading.
#[derive(Clone)]
pub(crate) struct TradingSession {
    client: Client,
    journal: Journal,
    /// Set where a note that cannot be read counts as missing.
    optional_notes: Option<notes::OptionalNotes>,
    pub(crate) call: Call,
}

impl Deref for TradingSession {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl TradingSession {
    /// The account's scope in the journal. It names the account and not its credential, so that
    /// the records are still found after the credential is renewed.
    pub(crate) async fn scope(&self) -> Result<Scope> {
        if !self.is_graphql() {
            rest::user_id(self).await?;
        }
        self.scope_without_lookup()
    }

    /// As [`Self::scope`], without asking the venue. Where the account is not known yet, the scope
    /// is the credential's.
    pub(crate) fn scope_without_lookup(&self) -> Result<Scope> {
        let settings = self.settings();
        let venue = match self.venue() {
            VenueKind::Paper => return Ok(Scope::new("hashlock", ["paper"])),
            VenueKind::Graphql => "graphql",
            VenueKind::V1 if settings.network() == Network::Test => "v1-test",
            VenueKind::V1 => "v1",
        };
        let account = if self.is_graphql() {
            graphql::token::account_ids(self).into_iter().next()
        } else {
            self.known_user_id()
        };
        let account = account.unwrap_or_else(|| format!("credential-{}", self.credential_hash()));
        Ok(Scope::new("hashlock", [venue, &origin(&settings.url.clone()?), &account]))
    }

    /// Tells credentials apart, and does not give one away.
    fn credential_hash(&self) -> String {
        format!("{:.16}", hash::digest(self.settings().credential().unwrap_or_default()))
    }

    /// A file of the caller's for what can be read from this account again.
    pub(crate) async fn cache_file(&self, name: &str) -> Result<PathBuf> {
        let account = hash::digest(self.scope().await?.place);
        Ok(self.folder().join("cache").join(format!("{name}-{account:.16}.json")))
    }

    /// Whether servers on other hosts may share the journal. They cannot read this host's secrets.
    pub(crate) fn journal_spans_hosts(&self) -> bool {
        self.journal.spans_hosts()
    }
}

/// One call's access to the account, for a tool that is not a read.
pub(crate) struct WriteSession {
    session: TradingSession,
    pub(crate) guard: Guard,
    /// The name of the tool that is called.
    tool: &'static str,
}

impl Deref for WriteSession {
    type Target = TradingSession;

    fn deref(&self) -> &TradingSession {
        &self.session
    }
}
