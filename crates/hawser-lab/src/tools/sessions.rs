//! Lightning Node Connect sessions, on litd nodes.

use std::time::{SystemTime, UNIX_EPOCH};

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{DaemonTool, Registry, count, page, success};
use crate::daemons::Fleet;
use hawser_nodes::drivers::{Litd, SessionTerms};
use hawser_nodes::spec::Implementation;

const LITD: &str = "litd";
const PUBLIC_MAILBOX: &str = "mailbox.terminal.lightning.today:443";
const USUAL_LIFE_SECONDS: u64 = 90 * 86_400;
/// The end of the year 9999. A later time was most likely meant in milliseconds.
const LAST_SECOND: u64 = 253_402_300_799;

pub(super) fn register(tools: &mut Registry) {
    tools.on_daemons::<ListLitdSessions>();
    tools.on_daemons::<AddLitdSession>();
    tools.on_daemons::<RevokeLitdSession>();
}

fn litd(fleet: &Fleet, name: &str) -> Result<Litd, ToolError> {
    Litd::new(&fleet.deployment, fleet.running_as(name, &[Implementation::Litd])?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListLitdSessions {
    /// A litd node.
    node_name: Id,
    /// How many to skip.
    offset: Option<usize>,
}

impl DaemonTool for ListLitdSessions {
    const ABOUT: About = About {
        name: "list_litd_sessions",
        toolset: LITD,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Lists Lightning Node Connect sessions and their pairing phrases.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let (name, sessions) = (&*self.node_name, litd(&fleet, &self.node_name)?.sessions().await?);
        let (shown, omitted) = page(&sessions, self.offset, 50, "session");
        Ok(success(
            format!("{name} has {}.", count(sessions.len(), "session")),
            json!({"networkId": fleet.deployment.id, "nodeName": name, "sessions": shown, "omitted": omitted}),
        ))
    }
}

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

impl DaemonTool for AddLitdSession {
    const ABOUT: About = About {
        name: "add_litd_session",
        toolset: LITD,
        effect: Effect::Write,
        reach: Reach::DIALS,
        idempotent: false,
        description: "Creates a Lightning Node Connect session. Its phrase gives remote access.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let expires_at = self.expires_at.unwrap_or(now + USUAL_LIFE_SECONDS);
        if !(now + 1..=LAST_SECOND).contains(&expires_at) {
            return Err(ToolError::validation(format!(
                "expiresAt must be a future time in Unix seconds. It is now {now}."
            )));
        }
        let terms = SessionTerms {
            label: &self.label,
            is_admin: self.access == Access::Admin,
            expires_at,
            mailbox: self.mailbox_server_addr.as_deref().unwrap_or(PUBLIC_MAILBOX),
        };
        let session = litd(&fleet, &self.node_name)?.add_session(terms).await?;
        let fields = json!({"networkId": fleet.deployment.id, "nodeName": self.node_name, "session": session});
        Ok(success("Added the session.", fields))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RevokeLitdSession {
    /// A litd node.
    node_name: Id,
    /// The session's, in hex.
    local_public_key: Id,
}

impl DaemonTool for RevokeLitdSession {
    const ABOUT: About = About {
        name: "revoke_litd_session",
        toolset: LITD,
        effect: Effect::Destructive,
        reach: Reach::NONE,
        idempotent: true,
        description: "Ends a Lightning Node Connect session for good.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let (name, key) = (&*self.node_name, &*self.local_public_key);
        let litd = litd(&fleet, name)?;
        let sessions = litd.sessions().await?;
        let session = sessions.iter().find(|it| it.local_public_key.eq_ignore_ascii_case(key));
        let session = session.ok_or_else(|| {
            let message = format!("{name} has no session with the key {}.", suggest::excerpt(key));
            ToolError::new(ErrorCode::NotFound, message).hint("list_litd_sessions gives each key.")
        })?;
        if session.state != "Revoked" {
            litd.revoke_session(key).await?;
        }
        Ok(success(
            "The session is revoked.",
            json!({"networkId": fleet.deployment.id, "nodeName": name}),
        ))
    }
}
