//! Each caller's own tools. They are built for one caller and one set of credentials, so no
//! connection or cache is ever shared with another caller.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use hawser_core::ToolError;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::callers::{Caller, TokenDigest, bearer, digest};
use super::error::HttpError;
use crate::config::{Config, Secret};
use crate::listing::ToolListing;
use crate::services::ServiceDescriptor;

/// Past this many entries, the least recently used is dropped. Its caller only has to reconnect.
const MAX_CACHED: usize = 256;

/// The caller's own credentials, by service.
type Tokens = BTreeMap<&'static str, Secret>;

/// The tools of one caller with one set of credentials.
pub(super) struct CallerTools {
    pub(super) listing: Arc<ToolListing>,
    credentials: Vec<ServiceCredential>,
}

/// How one service that needs a credential gets it.
struct ServiceCredential {
    service: &'static str,
    header: &'static str,
    source: CredentialSource,
}

/// Whose credential a service uses for one caller.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CredentialSource {
    /// The caller's own, from a header or from their entry in the configuration.
    Caller,
    /// The server's, which is shared or, on paper, not needed.
    Server,
    /// There is none. The service's tools are listed, and cannot be called.
    Missing,
}

impl CallerTools {
    /// The header that carries a credential for `service`, if that service's is from `source`.
    pub(super) fn header_if(&self, service: &str, source: CredentialSource) -> Option<&str> {
        let found = self.credentials.iter().find(|it| it.service == service && it.source == source);
        found.map(|credential| credential.header)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct CacheKey {
    caller: Arc<str>,
    tokens: Vec<(&'static str, TokenDigest)>,
}

struct CacheEntry {
    last_used: Instant,
    tools: Arc<CallerTools>,
}

pub(super) struct CallerToolsCache {
    descriptors: &'static [ServiceDescriptor],
    /// The services named on the command line.
    named: Vec<String>,
    config: Config,
    entries: Mutex<HashMap<CacheKey, CacheEntry>>,
}

impl CallerToolsCache {
    pub(super) fn new(
        descriptors: &'static [ServiceDescriptor],
        named: Vec<String>,
        config: &Config,
    ) -> Self {
        Self { descriptors, named, config: config.clone(), entries: Mutex::default() }
    }

    /// The tools for `caller` with the credentials in `headers`, built on first use.
    pub(super) fn get(
        &self,
        caller: &Caller,
        headers: &HeaderMap,
    ) -> Result<Arc<CallerTools>, HttpError> {
        let tokens = self.tokens_of(caller, headers)?;
        let digests = tokens.iter().map(|(service, token)| (*service, digest(token.expose())));
        let key = CacheKey { caller: caller.name.clone(), tokens: digests.collect() };
        let mut entries = self.entries.lock();
        if let Some(entry) = entries.get_mut(&key) {
            entry.last_used = Instant::now();
            return Ok(entry.tools.clone());
        }
        let tools = Arc::new(self.build(caller, tokens)?);
        if entries.len() >= MAX_CACHED {
            let oldest = entries.values().map(|entry| entry.last_used).min();
            entries.retain(|_, entry| Some(entry.last_used) != oldest);
        }
        entries.insert(key, CacheEntry { last_used: Instant::now(), tools: tools.clone() });
        Ok(tools)
    }

    /// Builds this server's services under `config`.
    pub(super) fn build_listing(&self, config: &Config) -> Result<ToolListing, ToolError> {
        ToolListing::for_server(self.descriptors, &self.named, config)
    }

    fn tokens_of(&self, caller: &Caller, headers: &HeaderMap) -> Result<Tokens, HttpError> {
        let mut tokens = Tokens::new();
        for service in self.descriptors {
            let Some(header) = service.credential_header else { continue };
            let configured = || caller.user.as_ref()?.token_for(service.name);
            if let Some(token) = token_in(headers, header)?.or_else(configured) {
                tokens.insert(service.name, token);
            }
        }
        Ok(tokens)
    }

    fn build(&self, caller: &Caller, tokens: Tokens) -> Result<CallerTools, HttpError> {
        let mut config = Config { caller_tokens: tokens, ..self.config.clone() };
        config.serve.read_only |= caller.user.as_ref().is_some_and(|user| user.read_only);
        let credential = |service: &ServiceDescriptor| {
            let source = if config.caller_tokens.contains_key(service.name) {
                CredentialSource::Caller
            } else if config.http.share_credentials || config.paper && service.has_paper_mode {
                CredentialSource::Server
            } else {
                CredentialSource::Missing
            };
            let header = service.credential_header?;
            Some(ServiceCredential { service: service.name, header, source })
        };
        let credentials = self.descriptors.iter().filter_map(credential).collect();
        let listing = self
            .build_listing(&config)
            .map_err(|error| HttpError::new(StatusCode::BAD_REQUEST, error.message))?;
        Ok(CallerTools { listing: Arc::new(listing), credentials })
    }
}

/// The service credential in the header `name`, if the request has that header.
fn token_in(headers: &HeaderMap, name: &str) -> Result<Option<Secret>, HttpError> {
    let refuse =
        |problem| Err(HttpError::new(StatusCode::BAD_REQUEST, format!("{name} {problem}.")));
    let mut values = headers.get_all(name).into_iter().map(|value| value.to_str());
    let token = match (values.next(), values.next()) {
        (None, _) => return Ok(None),
        (Some(Ok(token)), None) => token.strip_prefix("Bearer ").unwrap_or(token).trim(),
        _ => return refuse("must be sent once, in ASCII"),
    };
    if bearer(headers) == Some(token) {
        return refuse("holds the token for this server, which is never passed on");
    }
    Ok(Secret::new(token))
}
