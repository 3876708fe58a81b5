//! Who a request is from.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use hawser_core::ToolError;
use hyper::header::{AUTHORIZATION, HeaderMap};
use sha2::{Digest, Sha256};

use super::oauth::OAuth;
use crate::config::{Config, Secret, User};

/// The journal's name for the person who runs the server, on whichever way in.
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

pub(super) enum Denial {
    NoToken,
    /// What is wrong with it, to follow "The token".
    BadToken(&'static str),
    /// It lacks this scope.
    Lacks(String),
    /// The issuer's keys cannot be had.
    Unverifiable(String),
}

#[derive(Default)]
pub(super) struct Callers {
    /// Whom every request is from, when none is asked for a token.
    anyone: Option<Arc<Caller>>,
    /// By the token's digest, so that the time a look-up takes says nothing of any token.
    by_token: HashMap<[u8; 32], Arc<Caller>>,
    by_subject: HashMap<String, Caller>,
    oauth: Option<OAuth>,
}

impl Callers {
    pub(super) fn new(config: &Config, is_open: bool) -> Result<Self, ToolError> {
        let (http, owner) = (&config.http, Arc::new(Caller::named(OWNER, None)));
        if is_open {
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

    pub(super) async fn identify(&self, headers: &HeaderMap) -> Result<Arc<Caller>, Denial> {
        if let Some(anyone) = &self.anyone {
            return Ok(anyone.clone());
        }
        let token = bearer(headers).ok_or(Denial::NoToken)?;
        if let Some(caller) = self.by_token.get(&digest(token)) {
            return Ok(caller.clone());
        }
        let oauth = self.oauth.as_ref().ok_or(Denial::BadToken("is not known"))?;
        let (subject, has_write_scope) = oauth.verify(token).await?;
        let known = self.by_subject.get(&subject).cloned();
        let caller = known.unwrap_or_else(|| Caller::named(&format!("oauth:{subject}"), None));
        Ok(Arc::new(Caller { has_write_scope, ..caller }))
    }
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub(super) fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}
