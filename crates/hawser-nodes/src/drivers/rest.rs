//! A daemon's REST API on loopback: its own certificate, its credential, and its errors.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::http::{Method, Request, Url};
use hawser_core::{ErrorCode, ToolError};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::clients;

const LARGEST_ANSWER: usize = 64 << 20;
/// gRPC's codes for a call that was cut off, and so may have taken effect.
const CUT_OFF: [u64; 3] = [1, 4, 14];

/// How requests are authorised. Files are read at each use, since a daemon writes them only as it
/// starts.
pub(super) enum Credential {
    Macaroon(PathBuf),
    Rune(PathBuf),
    Basic(&'static str, String),
}

/// Whether a request can change anything, which decides the error when its answer is lost.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Read,
    Write,
}

impl Intent {
    /// Recodes a refusal that turns out to say only that the call was cut off.
    pub(super) fn cut_off(self, refusal: ToolError) -> ToolError {
        let code =
            if self == Self::Read { ErrorCode::Unavailable } else { ErrorCode::OutcomeUnknown };
        ToolError { details: refusal.details, ..ToolError::new(code, refusal.message) }
    }
}

pub(super) struct Rest {
    pub(super) node: String,
    port: u16,
    certificate: Option<PathBuf>,
    credential: Credential,
}

impl Rest {
    /// The API at `port`. With `certificate` it is reached over TLS, and only that certificate is
    /// accepted.
    pub(super) fn new(
        node: &str,
        port: u16,
        certificate: Option<PathBuf>,
        credential: Credential,
    ) -> Self {
        Self { node: node.to_owned(), port, certificate, credential }
    }

    /// An authorised request. `path` starts with a slash, and may have a query.
    pub(super) fn request(&self, method: Method, path: &str) -> Result<Request, ToolError> {
        let scheme = if self.certificate.is_some() { "https" } else { "http" };
        let url = Url::parse(&format!("{scheme}://127.0.0.1:{}{path}", self.port))
            .map_err(|cause| ToolError::internal(format!("{path} is not a path: {cause}.")))?;
        let read = |path: &PathBuf| {
            std::fs::read(path).map_err(|cause| {
                let message = format!("Could not read {}: {cause}.", path.display());
                ToolError::new(ErrorCode::Unavailable, message)
            })
        };
        let request = Request::new(method, url).body_cap(LARGEST_ANSWER);
        match &self.credential {
            Credential::Macaroon(path) => {
                request.header("grpc-metadata-macaroon", &hex::encode(read(path)?))
            }
            Credential::Rune(path) => {
                request.header("rune", String::from_utf8_lossy(&read(path)?).trim())
            }
            Credential::Basic(user, password) => {
                let token = STANDARD.encode(format!("{user}:{password}"));
                request.header("authorization", &format!("Basic {token}"))
            }
        }
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ToolError> {
        self.send(Intent::Read, self.request(Method::GET, path)?).await
    }

    pub(super) async fn post<T: DeserializeOwned>(
        &self,
        intent: Intent,
        path: &str,
        body: &Value,
    ) -> Result<T, ToolError> {
        self.send(intent, self.request(Method::POST, path)?.json(body)).await
    }

    /// Sends once. A refusal has the daemon's own code in `details.daemonCode`.
    pub(super) async fn send<T: DeserializeOwned>(
        &self,
        intent: Intent,
        request: Request,
    ) -> Result<T, ToolError> {
        let body = self.exchange(intent, request).await?;
        self.parse(intent, serde_json::from_slice(&body))
    }

    /// Sends once, and gives the last whole message of a streamed answer.
    pub(super) async fn stream<T: DeserializeOwned>(
        &self,
        intent: Intent,
        request: Request,
    ) -> Result<T, ToolError> {
        let body = self.exchange(intent, request).await?;
        let messages = serde_json::Deserializer::from_slice(&body).into_iter::<Value>();
        let mut last = messages.map_while(Result::ok).last().unwrap_or_default();
        if !last["error"].is_null() {
            return Err(self.refusal(intent, &last));
        }
        self.parse(intent, serde_json::from_value(last["result"].take()))
    }

    async fn exchange(&self, intent: Intent, request: Request) -> Result<Vec<u8>, ToolError> {
        let http = clients::for_port(self.port, self.certificate.as_deref());
        let answer = http.once(&request).await.map_err(|failure| {
            let mut error =
                if intent == Intent::Read { failure.of_read() } else { failure.of_write() };
            error.message = format!("{} did not answer. {error}", self.node);
            error
        })?;
        if answer.status.is_success() {
            return Ok(answer.body);
        }
        let text = || format!("{} {}", answer.status, String::from_utf8_lossy(&answer.body)).into();
        Err(self.refusal(intent, &serde_json::from_slice(&answer.body).unwrap_or_else(|_| text())))
    }

    fn refusal(&self, intent: Intent, answer: &Value) -> ToolError {
        let fault = answer.get("error").filter(|it| !it.is_null()).unwrap_or(answer);
        let words = fault["message"].as_str().or(fault.as_str()).map(str::to_owned);
        let words = words.unwrap_or_else(|| fault.to_string());
        let is_grpc = matches!(self.credential, Credential::Macaroon(_));
        let code = match fault["code"].as_u64().filter(|code| is_grpc && CUT_OFF.contains(code)) {
            Some(_) if intent == Intent::Write => ErrorCode::OutcomeUnknown,
            Some(_) => ErrorCode::Unavailable,
            None => ErrorCode::InvalidState,
        };
        let message =
            format!("{} answered: {:.600}.", self.node, words.trim().trim_end_matches('.'));
        ToolError::new(code, message).detail("daemonCode", fault["code"].clone())
    }

    /// The daemon's own words in one of its refusals.
    pub(super) fn words_of<'a>(&self, refusal: &'a ToolError) -> &'a str {
        let words = refusal.message.strip_prefix(&format!("{} answered: ", self.node));
        words.unwrap_or(&refusal.message).trim_end_matches('.')
    }

    fn parse<T>(&self, intent: Intent, parsed: serde_json::Result<T>) -> Result<T, ToolError> {
        parsed.map_err(|cause| self.misread(intent, cause))
    }

    /// The error for an answer of the wrong shape, which is never guessed at.
    pub(super) fn misread(&self, intent: Intent, cause: impl std::fmt::Display) -> ToolError {
        let code =
            if intent == Intent::Read { ErrorCode::Internal } else { ErrorCode::OutcomeUnknown };
        ToolError::new(code, format!("{}'s answer is not understood: {cause}.", self.node))
    }

    /// Bytes that came as base64, in hex.
    pub(super) fn base64_to_hex(&self, intent: Intent, text: &str) -> Result<String, ToolError> {
        STANDARD.decode(text).map(hex::encode).map_err(|cause| self.misread(intent, cause))
    }
}

/// Whether a streamed answer has its first message.
pub(super) fn has_a_line(body: &[u8]) -> bool {
    body.contains(&b'\n')
}

/// The daemon's own code for an error, if the error is its refusal.
pub(super) fn daemon_code(error: &ToolError) -> Option<i64> {
    error.details.get("daemonCode")?.as_i64()
}
