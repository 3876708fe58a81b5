//! Node names.

use std::collections::HashSet;

use hawser_core::{ToolError, suggest};

use super::{Kind, Node};
use crate::limits;

/// The same sequence as Polar's, so that prompts written for it name the same nodes.
const LIGHTNING_NAMES: [&str; 26] = [
    "alice", "bob", "carol", "dave", "erin", "frank", "grace", "heidi", "ivan", "judy", "kathy",
    "lucy", "mike", "niaj", "oscar", "pat", "quincy", "rupert", "sybil", "trent", "ulyssa",
    "victor", "wendy", "xavior", "yuki", "zora",
];

/// The name that goes with `node`'s id, with a higher number if a renamed node has taken it.
/// After zora comes alice2.
pub(super) fn free_name(node: &Node, others: &[Node]) -> String {
    let taken: HashSet<&str> = others.iter().map(|other| other.name.as_str()).collect();
    let (id, count) = (node.id as usize, LIGHTNING_NAMES.len());
    let nth = |skipped: usize| match (node.kind(), id / count + skipped) {
        (Kind::Bitcoin, _) => format!("backend{}", id + 1 + skipped),
        (Kind::Lightning, 0) => LIGHTNING_NAMES[id % count].to_owned(),
        (Kind::Lightning, round) => format!("{}{}", LIGHTNING_NAMES[id % count], round + 1),
    };
    (0..).map(nth).find(|name| !taken.contains(name.as_str())).unwrap_or_default()
}

pub(crate) fn check_node_name(name: &str) -> Result<(), ToolError> {
    limits::NODE_NAME.check(name.len())?;
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    if !name.is_empty() && name.bytes().all(is_allowed) {
        return Ok(());
    }
    Err(ToolError::validation(format!(
        "'{}' cannot name a node: use only the letters a to z, digits, _ and -.",
        suggest::excerpt(name)
    )))
}
