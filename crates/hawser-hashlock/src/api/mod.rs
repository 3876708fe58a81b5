//! Sends requests to a venue and turns its answers into JSON or errors.

pub(crate) mod errors;
pub(crate) mod graphql;
pub(crate) mod rest;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hawser_core::http::{Http, Request, Response};
use hawser_core::journal::Journal;
use hawser_core::{ErrorCode, ToolError};
use jiff::Timestamp;
use parking_lot::Mutex;
use rest::Priority;
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::model::fields::without_nulls;
use crate::model::{VenueKind, hash};
use crate::paper::Paper;
use crate::{Result, Settings};

/// The caller on stdio and the command line.
const LOCAL_CALLER: &str = "local";

/// A write as it goes out.
pub(crate) struct WriteRequest {
    /// A GraphQL operation, or a method and a path.
    pub(crate) target: String,
    pub(crate) body: Value,
}

impl WriteRequest {
    /// A request to send `body` without its null fields.
    pub(crate) fn new(target: impl Into<String>, body: Value) -> Self {
        Self { target: target.into(), body: without_nulls(body) }
    }
}

/// One caller's client of the venue. Its clones share their caches.
#[derive(Clone)]
pub(crate) struct Client {
    shared: Arc<Shared>,
    /// The name of the caller's folder.
    caller: String,
    /// Shared by the clones that serve one call.
    priority: Arc<Mutex<Priority>>,
}

struct Shared {
    settings: Settings,
    http: Http,
    home: PathBuf,
    /// Used only for its clock.
    journal: Journal,
    user_id: OnceCell<String>,
    assets: Mutex<Option<rest::assets::CachedAssets>>,
}

impl Client {
    pub(crate) fn new(settings: Settings, home: &Path, journal: Journal, http: Http) -> Self {
        let shared = Shared {
            settings,
            http,
            home: home.to_owned(),
            journal,
            user_id: OnceCell::new(),
            assets: Mutex::default(),
        };
        Self { shared: Arc::new(shared), caller: LOCAL_CALLER.to_owned(), priority: Arc::default() }
    }

    /// The same account's client for one call of the caller `name`.
    pub(crate) fn for_caller(&self, name: &str) -> Self {
        let caller = if name == LOCAL_CALLER { name.to_owned() } else { hash::digest(name) };
        Self { shared: self.shared.clone(), caller, priority: Arc::default() }
    }

    /// Lets the rest of this call use the part of the rate limit that is kept for getting funds
    /// back.
    pub(crate) fn use_reserved_requests(&self) {
        *self.priority.lock() = Priority::Urgent;
    }

    /// Makes the rest of this call wait for the rate limit, however long, and not fail.
    pub(crate) fn wait_for_rate_limit(&self) {
        *self.priority.lock() = Priority::Background;
    }

    fn priority(&self) -> Priority {
        *self.priority.lock()
    }

    /// The HTTP client, for requests that do not go to the venue.
    pub(crate) fn http(&self) -> &Http {
        &self.shared.http
    }

    /// The time allowed for one request.
    pub(crate) fn timeout(&self) -> Duration {
        self.shared.http.timeout()
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    pub(crate) fn venue(&self) -> VenueKind {
        self.settings().venue()
    }

    pub(crate) fn is_graphql(&self) -> bool {
        self.venue() == VenueKind::Graphql
    }

    /// The folder of the caller's files. Paper has its own, so that removing it cannot lose a real
    /// secret.
    pub(crate) fn folder(&self) -> PathBuf {
        let venue = if self.venue() == VenueKind::Paper { "hashlock-paper" } else { "hashlock" };
        self.shared.home.join(venue).join(&self.caller)
    }

    /// A file about `subject` that every caller and process shares.
    fn shared_file(&self, name: &str, subject: &str) -> PathBuf {
        let subject = hash::digest(subject);
        self.shared.home.join("hashlock/cache").join(format!("{name}-{subject:.16}.json"))
    }

    /// The time at the venue. The paper market's clock can be ahead of the real one.
    pub(crate) async fn now(&self) -> Result<Timestamp> {
        match self.venue() {
            VenueKind::Paper => self.paper().now().await,
            _ => Ok(self.real_time()),
        }
    }

    /// The caller's paper market.
    pub(crate) fn paper(&self) -> Paper {
        Paper {
            folder: self.folder(),
            options: self.settings().paper.clone(),
            lab_tools: self.settings().lab_tools.clone(),
            access: self.settings().paper_access,
            http: self.shared.http.clone(),
            real_time: self.real_time(),
        }
    }

    pub(crate) fn real_time(&self) -> Timestamp {
        self.shared.journal.now()
    }

    /// The account's id, if an answer has shown it.
    pub(crate) fn known_user_id(&self) -> Option<String> {
        self.shared.user_id.get().cloned()
    }

    /// Caches the account's id, unless it is known already.
    pub(crate) fn cache_user_id(&self, id: &str) {
        drop(self.shared.user_id.set(id.to_owned()));
    }

    fn authorize(&self, request: Request) -> Result<Request> {
        match self.settings().credential() {
            Some(credential) => request.bearer(credential),
            None => Ok(request),
        }
    }

    /// Sends a request that is harmless to repeat, with retries.
    async fn read(&self, request: &Request) -> Result<Response> {
        let response = self.shared.http.read(request).await;
        response.map_err(|failure| ToolError::new(ErrorCode::UpstreamRpcError, failure.to_string()))
    }

    /// The body, if it is a JSON object, without any echo of the credential.
    fn json_body(&self, response: &Response) -> Option<Value> {
        let text = std::str::from_utf8(&response.body).ok()?;
        // A very short credential would match innocent text.
        let is_echoed = |credential: &&str| credential.len() >= 8 && text.contains(credential);
        let parsed = match self.settings().credential().filter(is_echoed) {
            Some(credential) => serde_json::from_str(&text.replace(credential, "(hidden)")),
            None => serde_json::from_str(text),
        };
        parsed.ok().filter(Value::is_object)
    }
}
