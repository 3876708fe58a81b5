//! A daemon's REST API on loopback: its own certificate, its credential, and its errors.

use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::http::{Http, HttpSettings, Method, Request, Url};
use hawser_core::{ErrorCode, ToolError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

const TIMEOUT: Duration = Duration::from_secs(40);
const LARGEST_ANSWER: usize = 64 << 20;
/// gRPC's codes for a call that was cut off, and so may have taken effect.
const CUT_OFF: [u64; 3] = [1, 4, 14];

/// Files are read at each use, since a daemon writes them only as it starts.
pub(super) enum Credential {
    Macaroon(PathBuf),
    Rune(PathBuf),
    Basic(&'static str, &'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Read,
    Write,
}

impl Intent {
    /// For a refusal that turns out to say only that the call was cut off.
    pub(super) fn cut_off(self, refusal: ToolError) -> ToolError {
        let code =
            if self == Self::Read { ErrorCode::Unavailable } else { ErrorCode::OutcomeUnknown };
        ToolError { details: refusal.details, ..ToolError::new(code, refusal.message) }
    }
}

pub(super) struct Rest {
    pub(super) node: String,
    origin: String,
    http: Http,
    credential: Credential,
}

impl Rest {
    /// With `certificate`, over TLS to the holder of that certificate alone.
    pub(super) fn new(
        node: &str,
        port: u16,
        certificate: Option<PathBuf>,
        credential: Credential,
    ) -> Self {
        let settings = HttpSettings { timeout: TIMEOUT, ca_file: None };
        let (scheme, http) = match certificate {
            Some(certificate) => ("https", Http::pinned_to(certificate, settings)),
            None => ("http", Http::new(settings)),
        };
        Self {
            node: node.to_owned(),
            origin: format!("{scheme}://127.0.0.1:{port}"),
            http,
            credential,
        }
    }

    /// `path` starts with a slash, and may have a query.
    pub(super) fn request(&self, method: Method, path: &str) -> Result<Request, ToolError> {
        let url = Url::parse(&format!("{}{path}", self.origin))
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

    /// The last whole message of a streamed answer.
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
        let answer = self.http.once(&request).await.map_err(|failure| {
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

    fn parse<T>(&self, intent: Intent, parsed: serde_json::Result<T>) -> Result<T, ToolError> {
        parsed.map_err(|cause| self.misread(intent, cause))
    }

    /// An answer of the wrong shape is never guessed at.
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

pub(super) fn has_a_line(body: &[u8]) -> bool {
    body.contains(&b'\n')
}

/// A transaction's id, from its hash in the order of the wire.
pub(super) fn txid_of(hash_hex: &str) -> String {
    hash_hex.as_bytes().rchunks(2).map(String::from_utf8_lossy).collect()
}

/// An argument that must be `bytes` bytes of hex.
pub(crate) fn hex_argument(what: &str, text: &str, bytes: usize) -> Result<Vec<u8>, ToolError> {
    let decoded = hex::decode(text).ok().filter(|decoded| decoded.len() == bytes);
    decoded.ok_or_else(|| ToolError::validation(format!("{what} is {} hex digits.", bytes * 2)))
}

/// A whole number, which gRPC's gateway writes as a string once it has 64 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Count(pub(super) u64);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let number = value.as_u64().or_else(|| value.as_str()?.parse().ok());
        number.map(Self).ok_or_else(|| serde::de::Error::custom(format!("{value} is not a count")))
    }
}
