//! Lightning Node Connect sessions, on litd nodes.

use hawser_core::Id;
use schemars::JsonSchema;

use super::{OnNode, Registry};

pub(super) fn register(tools: &mut Registry) {
    tools.read::<OnNode>(
        "list_litd_sessions",
        "Lists a litd node's Lightning Node Connect sessions, with their states and pairing phrases.",
    );
    tools.write::<OnNode<AddSession>>(
        "add_litd_session",
        "Creates a Lightning Node Connect session on a litd node. Whoever has its pairing phrase \
         can reach the node through the mailbox, which by default is on the public internet.",
    );
    tools.destructive::<OnNode<RevokeSession>>(
        "revoke_litd_session",
        "Ends a Lightning Node Connect session for good, so that its pairing phrase is useless.",
    );
}

#[derive(JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Access {
    Admin,
    ReadOnly,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AddSession {
    /// What to call the session.
    label: Id,
    /// What it may do on the node.
    #[serde(rename = "type")]
    access: Access,
    /// Unix time in seconds, although results give milliseconds. Default: in 90 days.
    expires_at: Option<u64>,
    /// The mailbox, as host:port. Default: Lightning Labs' public one.
    mailbox_server_addr: Option<Id>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RevokeSession {
    /// The session's localPublicKey from list_litd_sessions, in hex.
    local_public_key: Id,
}
