//! One installation of Huly: where its services are, and how its account service is called.

use std::sync::Arc;

use hawser_core::http::{Http, Method, Request, Response, origin};
use hawser_core::{ErrorCode, ToolError, suggest};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use crate::Result;
use crate::cached::Cached;
use crate::model::Doc;
use crate::settings::{Addresses, address};

pub(crate) struct Server {
    pub(crate) http: Http,
    pub(crate) addresses: Addresses,
    config: Cached<Doc>,
}

impl Server {
    pub(crate) fn new(http: Http, addresses: Addresses) -> Arc<Self> {
        Arc::new(Self { http, addresses, config: Cached::default() })
    }

    pub(crate) fn front(&self) -> Result<&Url> {
        self.addresses.front.as_ref().ok_or_else(|| {
            ToolError::new(ErrorCode::Unauthorized, "Huly's address is not set.").hint(
                "Set HULY_URL to the address at which your Huly opens in a browser, and HULY_TOKEN \
                 or HULY_EMAIL and HULY_PASSWORD. Or run `hawser login huly`.",
            )
        })
    }

    /// The front's `config.json`.
    async fn config(&self) -> Result<Arc<Doc>> {
        let http = self.http.clone();
        let url = join_path(self.front()?, &["config.json"]);
        let load = async move {
            tracing::debug!(request = "config.json");
            let response = http.read(&Request::new(Method::GET, url.clone())).await;
            json_of(&url, &response.map_err(|failure| failure.of_read())?)
        };
        self.config.get(load).await
    }

    /// The error for a server whose `config.json` names a version before 0.7. It is asked only after
    /// a failure, since a build from source can carry any version.
    async fn too_old(&self) -> Option<ToolError> {
        let config = self.config().await.ok()?;
        let version = config.text("VERSION").trim_start_matches('v');
        let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        matches!(numbers.as_slice(), [0, ..7, ..]).then(|| {
            let version = suggest::excerpt(version);
            ToolError::invalid_state(format!("This is Huly {version}; Hawser needs 0.7."))
                .hint("Ask whoever runs that Huly to upgrade it.")
        })
    }

    /// The address that the front's `config.json` gives under `key`, if any.
    pub(crate) async fn configured_url(&self, key: &str) -> Result<Option<Url>> {
        let front = self.front()?;
        match self.config().await?.text(key) {
            "" => Ok(None),
            path if path.starts_with('/') => Ok(Some(join_path(
                front,
                &Vec::from_iter(path.split('/').filter(|it| !it.is_empty())),
            ))),
            whole => address(key, whole).map(Some),
        }
    }

    /// A service's address: the one that is set, or else the one in `config.json`.
    pub(crate) async fn service(&self, set: Option<&Url>, key: &str) -> Result<Url> {
        if let Some(url) = set {
            return Ok(url.clone());
        }
        self.configured_url(key).await?.ok_or_else(|| {
            ToolError::invalid_state(format!("The config.json at HULY_URL names no {key}."))
                .hint(format!("Check that HULY_URL is Huly's own address, or set HULY_{key}."))
        })
    }

    /// Calls a method of the account service that only reads.
    pub(crate) async fn ask(
        &self,
        method: &str,
        params: Value,
        token: &SecretString,
    ) -> Result<Value> {
        self.call(method, params, Some(token), true).await
    }

    /// Calls a method that counts tries or sends mail, and so is never repeated.
    pub(crate) async fn submit(
        &self,
        method: &str,
        params: Value,
        token: Option<&SecretString>,
    ) -> Result<Doc> {
        self.call(method, params, token, false).await.map(Doc::from)
    }

    async fn call(
        &self,
        method: &str,
        params: Value,
        token: Option<&SecretString>,
        may_repeat: bool,
    ) -> Result<Value> {
        let url = self.service(self.addresses.accounts.as_ref(), "ACCOUNTS_URL").await?;
        let mut request = Request::new(Method::POST, url.clone())
            .json(&json!({"method": method, "params": params}));
        if let Some(token) = token {
            request = request.bearer(token.expose_secret())?;
        }
        tracing::debug!(request = method);
        let response = if may_repeat {
            self.http.read(&request).await
        } else {
            self.http.write(&request).await
        };
        let reply = match json_of(&url, &response.map_err(|failure| failure.of_read())?) {
            Ok(reply) => reply,
            Err(error) => return Err(self.too_old().await.unwrap_or(error)),
        };
        match reply.get("error") {
            Value::Null => Ok(reply.get("result").clone()),
            status => Err(status_error(status)),
        }
    }
}

/// `base` with `segments` appended, each escaped.
pub(crate) fn join_path(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// The error for one of Huly's status objects, any field of which may be missing.
pub(crate) fn status_error(status: &Value) -> ToolError {
    let name = status["code"].as_str().and_then(|code| code.rsplit(':').next()).unwrap_or_default();
    let (code, message) = match name {
        "AccountNotFound" => {
            (ErrorCode::Unauthorized, "Huly does not accept this email and password.")
        }
        "PasswordLoginLocked" => (
            ErrorCode::Unauthorized,
            "Huly has locked password login after too many failures. A mailed code unlocks it.",
        ),
        "InvalidOtp" => (ErrorCode::Unauthorized, "The code is wrong or has expired."),
        "Unauthorized" | "TokenExpired" => {
            (ErrorCode::Unauthorized, "Huly does not accept the token.")
        }
        "PasswordExpired" => (ErrorCode::Unauthorized, "This workspace demands a new password."),
        "Forbidden" => (ErrorCode::Unauthorized, "Huly does not allow this account to do that."),
        "WorkspaceArchived" => (ErrorCode::InvalidState, "The workspace is archived."),
        "WorkspaceMigration" => (ErrorCode::Unavailable, "The workspace is being moved."),
        _ => (ErrorCode::InvalidState, "Huly refused the request"),
    };
    let mut error = ToolError::new(code, message).detail("status", name);
    if !message.ends_with('.') {
        let cause = status["params"]["message"].as_str().unwrap_or(name);
        error.message +=
            &if cause.is_empty() { ".".to_owned() } else { format!(": {}", first_line(cause)) };
    }
    error
}

/// The first line of a server's words, cut between words so that no secret is left half shown.
pub(crate) fn first_line(words: &str) -> String {
    let mut room = 200_usize;
    let fits = |word: &&str| room.checked_sub(word.len()).map(|left| room = left).is_some();
    let line = words.lines().next().unwrap_or_default();
    line.split_whitespace().take_while(fits).collect::<Vec<_>>().join(" ")
}

/// The name of the status with which Huly refused, if it did.
pub(crate) fn status_of(error: &ToolError) -> Option<&str> {
    error.details.get("status")?.as_str()
}

/// The JSON object in a successful answer.
pub(crate) fn json_of(url: &Url, response: &Response) -> Result<Doc> {
    match serde_json::from_slice(&response.body) {
        Ok(object @ Value::Object(_)) if response.status.is_success() => Ok(object.into()),
        _ => Err(unexpected_response(url, response)),
    }
}

/// The error for a response that is not Huly's. No body is quoted, since error pages echo the
/// request.
pub(crate) fn unexpected_response(url: &Url, response: &Response) -> ToolError {
    let place = origin(url);
    let status = response.status;
    let header =
        |name| response.headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let proxy = |what: String| {
        let message = format!("{place} answered with {what}, as a proxy's login page does.");
        ToolError::new(ErrorCode::Unauthorized, message).hint(
            "Check HULY_URL. Hawser cannot log in to a proxy: use an address that bypasses it.",
        )
    };
    let answered = |code| ToolError::new(code, format!("{place} answered HTTP {status}."));
    match status.as_u16() {
        300..=399 => match url.join(header("location")) {
            Ok(target) if target.path() == url.path() => ToolError::invalid_state(format!(
                "{place} redirects to {}.",
                suggest::excerpt(&origin(&target))
            ))
            .hint("Set HULY_URL to that address."),
            _ => proxy("a redirect".to_owned()),
        },
        200 | 401 | 403 if header("content-type").contains("html") => {
            proxy(format!("a web page (HTTP {status})"))
        }
        401 | 403 | 407 => answered(ErrorCode::Unauthorized),
        413 => answered(ErrorCode::LimitExceeded),
        429 => answered(ErrorCode::RateLimited),
        500.. => answered(ErrorCode::Unavailable),
        _ => ToolError::invalid_state(format!(
            "{place} does not answer as Huly does (HTTP {status})."
        ))
        .hint("Check HULY_URL and the other HULY_…_URL variables."),
    }
}
