//! The `[http]` section: who may call `hawser serve --http`, and how much.

use std::collections::BTreeMap;
use std::fmt;

use hawser_core::{Id, environment};
use schemars::JsonSchema;
use serde::Deserialize;

/// A credential. It is never printed.
#[derive(Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    /// `None` for a blank value or an unfilled placeholder.
    pub fn new(value: &str) -> Option<Self> {
        environment::is_set(value).then(|| Self(value.trim().to_owned()))
    }

    /// The value, to send or to compare.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("(hidden)")
    }
}

/// The `[http]` section.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HttpConfig {
    /// The value of `HAWSER_TOKEN`.
    #[serde(skip)]
    pub token: Option<Secret>,
    /// The address that clients use, where a proxy stands in front.
    pub public_url: Option<String>,
    /// The one folder in which tools may read and write files. Without it they may not.
    pub files: Option<String>,
    /// Lets callers who bring no credential for a service use the server's own.
    pub share_credentials: bool,
    /// The longest request body.
    #[schemars(range(min = 1024))]
    pub max_body_bytes: usize,
    /// The most requests of one caller in a minute.
    #[schemars(range(min = 1))]
    pub requests_per_minute: Option<u32>,
    /// The most requests of one caller under way at once.
    #[schemars(range(min = 1))]
    pub concurrent_requests: u32,
    /// The most open connections.
    #[schemars(range(min = 1))]
    pub connections: u32,
    /// The people who may call.
    pub users: Vec<User>,
    /// The authorization server whose access tokens are accepted.
    pub oauth: Option<OAuthConfig>,
}

impl Default for HttpConfig {
    fn default() -> Self {
        Self {
            token: None,
            public_url: None,
            files: None,
            share_credentials: false,
            max_body_bytes: 4 << 20,
            requests_per_minute: None,
            concurrent_requests: 128,
            connections: 900,
            users: Vec::new(),
            oauth: None,
        }
    }
}

/// One `[[http.users]]` entry.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct User {
    /// Whom the journal records.
    pub name: Id,
    /// Their bearer token.
    pub token: Option<Secret>,
    /// The `sub` of their OAuth access tokens.
    pub subject: Option<Id>,
    /// Offers them only tools that change nothing.
    #[serde(default)]
    pub read_only: bool,
    /// Their credentials for services, under the keys that [`User::token_key`] gives.
    #[serde(flatten)]
    #[schemars(skip)]
    service_tokens: BTreeMap<String, Secret>,
}

impl User {
    /// The key under which an entry holds the credential for `service`, such as `huly_token`.
    pub(super) fn token_key(service: &str) -> String {
        format!("{service}_token")
    }

    /// Their own credential for `service`, unless it is absent, blank or a placeholder.
    pub fn token_for(&self, service: &str) -> Option<Secret> {
        Secret::new(self.service_tokens.get(&Self::token_key(service))?.expose())
    }
}

/// The `[http.oauth]` section.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct OAuthConfig {
    /// The tokens' `iss`, exactly.
    pub issuer: Id,
    /// What the tokens' `aud` must hold.
    pub audience: Id,
    /// The issuer's keys, if its metadata does not say where they are.
    pub jwks_url: Option<Id>,
    /// The scope for reads. Default `hawser:read`.
    pub read_scope: Option<Id>,
    /// The scope for everything. Default `hawser:write`.
    pub write_scope: Option<Id>,
}
