//! Authentication: who a request is from.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use axum::http::HeaderMap;
use hawser_core::ToolError;
use sha2::{Digest, Sha256};

use super::oauth::{OAuth, VerifiedToken};
use crate::config::{Config, Secret, User};

/// The journal's name for the person who runs the server, on any transport.
const OWNER: &str = "local";

#[derive(Clone)]
pub(super) struct Caller {
    pub(super) name: Arc<str>,
    /// False only for an OAuth token with the read scope alone.
    pub(super) has_write_scope: bool,
    /// Their entry in the configuration, if they have one.
    pub(super) user: Option<User>,
}

impl Caller {
    fn named(name: &str, user: Option<&User>) -> Self {
        Self { name: name.into(), has_write_scope: true, user: user.cloned() }
    }

    pub(super) fn is_owner(&self) -> bool {
        &*self.name == OWNER
    }
}

/// Whether callers must send a token.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Authentication {
    Required,
    /// `--no-auth`: every request is the owner's.
    Off,
}

/// Why a request is not let in.
pub(super) enum AuthError {
    NoToken,
    /// What is wrong with the token, worded to follow "The token".
    BadToken(&'static str),
    /// The token lacks this scope.
    InsufficientScope(String),
    /// The issuer's keys cannot be fetched.
    Unverifiable(String),
}

/// A token's SHA-256.
pub(super) type TokenDigest = [u8; 32];

#[derive(Default)]
pub(super) struct Callers {
    /// The caller of every request, when authentication is off.
    anyone: Option<Arc<Caller>>,
    /// By the token's digest, so that the time a look-up takes says nothing of any token.
    by_token: HashMap<TokenDigest, Arc<Caller>>,
    by_subject: HashMap<String, Caller>,
    oauth: Option<OAuth>,
}

impl Callers {
    pub(super) fn new(config: &Config, authentication: Authentication) -> Result<Self, ToolError> {
        let http = &config.http;
        let owner = Arc::new(Caller::named(OWNER, None));
        if authentication == Authentication::Off {
            return Ok(Self { anyone: Some(owner), ..Self::default() });
        }
        let oauth = http.oauth.as_ref().map(|oauth| OAuth::new(oauth, config)).transpose()?;
        let mut callers = Self { oauth, ..Self::default() };
        callers.by_token.extend(http.token.as_ref().map(|token| (digest(token.expose()), owner)));
        let mut names = HashSet::new();
        for user in &http.users {
            let problem = match names.insert(&*user.name) {
                true => callers.add(user).err(),
                false => Some("is there twice"),
            };
            if let Some(problem) = problem {
                let name = &user.name;
                return Err(ToolError::validation(format!(
                    "In [[http.users]], '{name}' {problem}."
                )));
            }
        }
        if callers.by_token.is_empty() && callers.oauth.is_none() {
            return Err(ToolError::validation(
                "--http needs authentication. Set HAWSER_TOKEN, or [[http.users]] or [http.oauth] \
                 in config.toml. On a loopback address, --no-auth does without.",
            ));
        }
        Ok(callers)
    }

    fn add(&mut self, user: &User) -> Result<(), &'static str> {
        if &*user.name == OWNER || user.name.contains(':') {
            return Err("needs another name: 'local' and names with a colon are reserved");
        }
        let caller = Caller::named(&user.name, Some(user));
        let token = user.token.as_ref().and_then(|token| Secret::new(token.expose()));
        if token.is_none() && (user.subject.is_none() || self.oauth.is_none()) {
            return Err("needs a token, or a subject and [http.oauth]");
        }
        let by_token =
            token.and_then(|it| self.by_token.insert(digest(it.expose()), caller.clone().into()));
        let by_subject =
            user.subject.as_ref().and_then(|it| self.by_subject.insert(it.to_string(), caller));
        match by_token.is_some() || by_subject.is_some() {
            true => Err("has the same token or subject as somebody else"),
            false => Ok(()),
        }
    }

    pub(super) fn oauth(&self) -> Option<&OAuth> {
        self.oauth.as_ref()
    }

    pub(super) async fn identify(&self, headers: &HeaderMap) -> Result<Arc<Caller>, AuthError> {
        if let Some(anyone) = &self.anyone {
            return Ok(anyone.clone());
        }
        let token = bearer(headers).ok_or(AuthError::NoToken)?;
        if let Some(caller) = self.by_token.get(&digest(token)) {
            return Ok(caller.clone());
        }
        let oauth = self.oauth.as_ref().ok_or(AuthError::BadToken("is not known"))?;
        let VerifiedToken { subject, has_write_scope } = oauth.verify(token).await?;
        let known = self.by_subject.get(&subject).cloned();
        let caller = known.unwrap_or_else(|| Caller::named(&format!("oauth:{subject}"), None));
        Ok(Arc::new(Caller { has_write_scope, ..caller }))
    }
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    hawser_http::credentials(headers, "Bearer")
}

pub(super) fn digest(token: &str) -> TokenDigest {
    Sha256::digest(token).into()
}
