//! What litd adds to the daemons within it: their status, and Lightning Node Connect sessions.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use hawser_core::ToolError;
use hawser_core::http::Method;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::fields::{Count, hex_argument};
use super::rest::{Credential, Intent, Rest};
use crate::launcher::Deployment;
use crate::spec::{File, NodeSpec, Protocol};

/// The driver of litd's own API.
pub struct Litd(Rest);

/// A session to add.
pub struct SessionTerms<'a> {
    /// Its name, for the user.
    pub label: &'a str,
    /// Whether it may do everything, and not only read.
    pub is_admin: bool,
    /// When it ends, in Unix seconds.
    pub expires_at: u64,
    /// The `host:port` of the mailbox server through which it is reached.
    pub mailbox: &'a str,
}

/// A Lightning Node Connect session. Bytes are in hex, and times in Unix milliseconds.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    id: String,
    label: String,
    pairing_phrase: String,
    mailbox_server_addr: String,
    /// Whether it is new, in use, revoked or expired, in Polar's words.
    pub state: String,
    #[serde(rename = "type")]
    kind: String,
    account_id: String,
    /// The key by which it is revoked.
    pub local_public_key: String,
    remote_public_key: String,
    created_at: u64,
    expires_at: u64,
}

#[derive(Deserialize)]
struct RawSession {
    id: String,
    label: String,
    pairing_secret_mnemonic: String,
    mailbox_server_addr: String,
    session_state: String,
    session_type: String,
    account_id: String,
    local_public_key: String,
    remote_public_key: String,
    created_at: Count,
    expiry_timestamp_seconds: Count,
}

#[derive(Deserialize)]
struct Added {
    session: RawSession,
}

#[derive(Deserialize)]
struct Listed {
    sessions: Vec<RawSession>,
}

#[derive(Deserialize)]
struct Status {
    sub_servers: BTreeMap<String, Server>,
}

#[derive(Deserialize)]
struct Server {
    disabled: bool,
    running: bool,
    error: String,
}

impl Litd {
    /// The driver of `node`. Making one sends nothing.
    pub fn new(deployment: &Deployment, node: &NodeSpec) -> Result<Self, ToolError> {
        let certificate = node.file(&deployment.folder, File::LitTlsCert)?;
        let macaroon = Credential::Macaroon(node.file(&deployment.folder, File::LitMacaroon)?);
        Ok(Self(Rest::new(&node.name, node.port(Protocol::Web)?, Some(certificate), macaroon)))
    }

    /// Fails while one of the daemons within litd is not running.
    pub async fn check_ready(&self) -> Result<(), ToolError> {
        let servers = self.0.get::<Status>("/v1/status").await?.sub_servers;
        match servers.iter().find(|(_, server)| !server.disabled && !server.running) {
            Some((name, server)) => Err(ToolError::invalid_state(format!(
                "Its {name} is not running. {}",
                server.error
            ))),
            None => Ok(()),
        }
    }

    /// Its sessions, oldest first.
    pub async fn sessions(&self) -> Result<Vec<Session>, ToolError> {
        let mut sessions = self.0.get::<Listed>("/v1/sessions").await?.sessions;
        sessions.sort_by_key(|session| session.created_at.0);
        sessions.into_iter().map(|session| self.read(Intent::Read, session)).collect()
    }

    /// Adds a session, whose mailbox litd then dials.
    pub async fn add_session(&self, terms: SessionTerms<'_>) -> Result<Session, ToolError> {
        let body = json!({
            "label": terms.label,
            "session_type": if terms.is_admin { "TYPE_MACAROON_ADMIN" } else { "TYPE_MACAROON_READONLY" },
            "expiry_timestamp_seconds": terms.expires_at.to_string(),
            "mailbox_server_addr": terms.mailbox,
            // As in Polar, so that a mailbox with a certificate of its own making will do.
            "dev_server": true,
        });
        let added: Added = self.0.post(Intent::Write, "/v1/sessions", &body).await?;
        self.read(Intent::Write, added.session)
    }

    /// Revokes the session with this key.
    pub async fn revoke_session(&self, local_public_key: &str) -> Result<(), ToolError> {
        let key = URL_SAFE.encode(hex_argument("localPublicKey", local_public_key, 33)?);
        let request = self.0.request(Method::DELETE, &format!("/v1/sessions/{key}"))?;
        self.0.send::<IgnoredAny>(Intent::Write, request).await.map(drop)
    }

    fn read(&self, intent: Intent, raw: RawSession) -> Result<Session, ToolError> {
        let hex = |text: &str| self.0.base64_to_hex(intent, text);
        Ok(Session {
            id: hex(&raw.id)?,
            label: raw.label,
            pairing_phrase: raw.pairing_secret_mnemonic,
            mailbox_server_addr: raw.mailbox_server_addr,
            state: in_polars_words(&raw.session_state).to_owned(),
            kind: in_polars_words(&raw.session_type).to_owned(),
            account_id: raw.account_id,
            local_public_key: hex(&raw.local_public_key)?,
            remote_public_key: hex(&raw.remote_public_key)?,
            created_at: raw.created_at.0.saturating_mul(1000),
            expires_at: raw.expiry_timestamp_seconds.0.saturating_mul(1000),
        })
    }
}

fn in_polars_words(value: &str) -> &str {
    match value {
        "STATE_CREATED" => "Created",
        "STATE_IN_USE" => "In Use",
        "STATE_REVOKED" => "Revoked",
        "STATE_EXPIRED" => "Expired",
        "STATE_RESERVED" => "Reserved",
        "TYPE_MACAROON_ADMIN" => "Admin",
        "TYPE_MACAROON_READONLY" => "Read Only",
        "TYPE_MACAROON_CUSTOM" => "Custom",
        "TYPE_UI_PASSWORD" => "UI Password",
        "TYPE_AUTOPILOT" => "Autopilot",
        "TYPE_MACAROON_ACCOUNT" => "Account",
        other => other,
    }
}
