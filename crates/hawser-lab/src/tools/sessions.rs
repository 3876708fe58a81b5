//! Lightning Node Connect sessions, on litd nodes.

use std::time::SystemTime;

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError, suggest, time};
use hawser_nodes::drivers::{Litd, Session, SessionTerms};
use hawser_nodes::spec::Implementation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::NetworkReader;
use super::results::{AboutNode, Page, Success, count, page, success};
use super::{LITD, Tools};
use crate::executor::NetworkHandle;
use crate::operations::members;

const PUBLIC_MAILBOX: &str = "mailbox.terminal.lightning.today:443";
const USUAL_LIFE_SECONDS: u64 = 90 * 86_400;
/// The end of the year 9999. A later time was most likely meant in milliseconds.
const LAST_SECOND: u64 = 253_402_300_799;
const SESSIONS_PER_PAGE: usize = 50;

pub(super) fn register(tools: &mut Tools) {
    tools.add(LIST_LITD_SESSIONS, list_litd_sessions);
    tools.add(ADD_LITD_SESSION, add_litd_session);
    tools.add(REVOKE_LITD_SESSION, revoke_litd_session);
}

fn litd(network: &NetworkHandle, name: &str) -> Result<Litd, ToolError> {
    let deployment = network.deployment();
    Litd::new(&deployment, members::running_as(&deployment.spec, name, &[Implementation::Litd])?)
}

const LIST_LITD_SESSIONS: About = About {
    name: "list_litd_sessions",
    toolset: LITD,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists Lightning Node Connect sessions and their pairing phrases.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListLitdSessions {
    /// A litd node.
    node_name: Id,
    /// How many to skip.
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SessionList {
    #[serde(flatten)]
    node: AboutNode,
    sessions: Vec<Session>,
    /// How to get the rest.
    omitted: Option<String>,
}

async fn list_litd_sessions(
    network: NetworkReader,
    ListLitdSessions { node_name: name, offset }: ListLitdSessions,
) -> Result<Success<SessionList>, ToolError> {
    let all = litd(&network, &name)?.sessions().await?;
    let message = format!("{name} has {}.", count(all.len(), "session"));
    let Page { items: sessions, omitted } = page(all, offset, SESSIONS_PER_PAGE, "session");
    Ok(success(message, SessionList { node: AboutNode::new(&network, &name), sessions, omitted }))
}

const ADD_LITD_SESSION: About = About {
    name: "add_litd_session",
    toolset: LITD,
    effect: Effect::Write,
    reach: Reach::DIALS,
    idempotent: false,
    description: "Creates a Lightning Node Connect session. Its phrase gives remote access.",
};

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Access {
    Admin,
    ReadOnly,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AddLitdSession {
    /// A litd node.
    node_name: Id,
    /// Its name.
    label: Id,
    /// What it may do.
    #[serde(rename = "type")]
    access: Access,
    /// In Unix seconds. Default: in 90 days.
    expires_at: Option<u64>,
    /// host:port. Default: Lightning Labs', on the internet.
    mailbox_server_addr: Option<Id>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewSession {
    #[serde(flatten)]
    node: AboutNode,
    session: Session,
}

async fn add_litd_session(
    network: NetworkHandle,
    input: AddLitdSession,
) -> Result<Success<NewSession>, ToolError> {
    let now = time::unix_seconds(SystemTime::now());
    let expires_at = input.expires_at.unwrap_or(now + USUAL_LIFE_SECONDS);
    if !(now + 1..=LAST_SECOND).contains(&expires_at) {
        return Err(ToolError::validation(format!(
            "expiresAt must be a future time in Unix seconds. It is now {now}."
        )));
    }
    let terms = SessionTerms {
        label: &input.label,
        is_admin: input.access == Access::Admin,
        expires_at,
        mailbox: input.mailbox_server_addr.as_deref().unwrap_or(PUBLIC_MAILBOX),
    };
    let session = litd(&network, &input.node_name)?.add_session(terms).await?;
    let node = AboutNode::new(&network, &input.node_name);
    Ok(success("Added the session.", NewSession { node, session }))
}

const REVOKE_LITD_SESSION: About = About {
    name: "revoke_litd_session",
    toolset: LITD,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Ends a Lightning Node Connect session for good.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RevokeLitdSession {
    /// A litd node.
    node_name: Id,
    /// The session's, in hex.
    local_public_key: Id,
}

async fn revoke_litd_session(
    network: NetworkHandle,
    input: RevokeLitdSession,
) -> Result<Success<AboutNode>, ToolError> {
    let RevokeLitdSession { node_name: name, local_public_key: key } = input;
    let litd = litd(&network, &name)?;
    let sessions = litd.sessions().await?;
    let session = sessions.iter().find(|it| it.local_public_key.eq_ignore_ascii_case(&key));
    let session = session.ok_or_else(|| {
        let message = format!("{name} has no session with the key {}.", suggest::excerpt(&key));
        ToolError::new(ErrorCode::NotFound, message).hint("list_litd_sessions gives each key.")
    })?;
    if session.state != "Revoked" {
        litd.revoke_session(&key).await?;
    }
    Ok(success("The session is revoked.", AboutNode::new(&network, &name)))
}
