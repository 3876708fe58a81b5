//! Node names.

use hawser_core::{ToolError, suggest};

use super::{Kind, NodeSpec};
use crate::limits;

/// The same sequence as Polar's, so that prompts written for it name the same nodes.
const LIGHTNING_NAMES: [&str; 26] = [
    "alice", "bob", "carol", "dave", "erin", "frank", "grace", "heidi", "ivan", "judy", "kathy",
    "lucy", "mike", "niaj", "oscar", "pat", "quincy", "rupert", "sybil", "trent", "ulyssa",
    "victor", "wendy", "xavior", "yuki", "zora",
];

/// The default name of the Lightning node with this id. After zora comes alice2.
pub fn lightning_name(id: usize) -> String {
    let name = LIGHTNING_NAMES[id % LIGHTNING_NAMES.len()];
    match id / LIGHTNING_NAMES.len() {
        0 => name.to_owned(),
        round => format!("{name}{}", round + 1),
    }
}

/// The name that goes with `node`'s id, with a higher number if a renamed node has taken it.
pub(super) fn free_name(node: &NodeSpec, others: &[NodeSpec]) -> String {
    let is_taken = |name: &str| others.iter().any(|other| other.name.eq_ignore_ascii_case(name));
    let id = node.id as usize;
    let nth = |skipped: usize| match node.kind() {
        Kind::Bitcoin => format!("backend{}", id + 1 + skipped),
        Kind::Lightning => lightning_name(id + skipped * LIGHTNING_NAMES.len()),
        Kind::Tap => {
            let number = if skipped == 0 { String::new() } else { (skipped + 1).to_string() };
            let lnd = node.backend.as_deref().unwrap_or_default();
            format!("{lnd:.56}-tap{number}")
        }
    };
    (0..).map(nth).find(|name| !is_taken(name)).unwrap_or_default()
}

/// Refuses a name that could not also name a folder. `what` is the thing named, for the message.
pub fn check_name(what: &str, name: &str) -> Result<(), ToolError> {
    limits::NAME.check(name.len())?;
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    if !name.is_empty() && name.bytes().all(is_allowed) {
        return Ok(());
    }
    Err(ToolError::validation(format!(
        "'{}' cannot name a {what}: use only the letters a to z, digits, _ and -.",
        suggest::excerpt(name)
    )))
}
