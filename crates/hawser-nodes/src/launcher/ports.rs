//! Choosing the ports that a daemon listens on.

use std::collections::HashSet;
use std::net::{Ipv4Addr, TcpListener};
use std::num::NonZeroU16;

use hawser_core::ToolError;

use crate::spec::{Key, LauncherKind, NetworkSpec};

/// The ports to choose from. They lie below the ranges from which systems number outgoing
/// connections, so that none of those takes a port between its choice and the daemon's start.
const SPARE: std::ops::Range<u16> = 20_000..32_000;

/// Gives a daemon that is not running a free number for each port. It keeps the one that it has
/// if it can, and in Docker it starts from Polar's. A pinned port that is taken is an error.
pub fn assign_ports(spec: &mut NetworkSpec, key: Key) -> Result<(), ToolError> {
    let others = spec.nodes.iter().filter(|node| node.key() != key);
    let mut taken: HashSet<_> = others.flat_map(|it| it.ports.numbers.values().copied()).collect();
    let is_docker = spec.launcher == LauncherKind::Docker;
    let Some(node) = spec.nodes.iter_mut().find(|node| node.key() == key) else { return Ok(()) };
    for &protocol in &node.ports.pinned {
        let port = node.port(protocol)?;
        if !is_free(port) {
            return Err(ToolError::invalid_state(format!("Its {protocol} port {port} is in use."))
                .hint("The number is fixed, so end the program that has it."));
        }
        taken.extend(NonZeroU16::new(port));
    }
    for &(protocol, base) in node.implementation.ports() {
        if node.ports.pinned.contains(&protocol) {
            continue;
        }
        let held = node.ports.numbers.get(&protocol).map(|port| port.get());
        let polar = u16::try_from(node.id).ok().and_then(|id| base.checked_add(id));
        let start = getrandom::u32().unwrap_or_default() as usize % SPARE.len();
        let candidates = (held.into_iter().chain(polar.filter(|_| is_docker)))
            .chain(SPARE.skip(start).chain(SPARE));
        let port = (candidates.filter_map(NonZeroU16::new))
            .find(|port| !taken.contains(port) && is_free(port.get()))
            .ok_or_else(|| ToolError::invalid_state("This machine has no free port."))?;
        taken.insert(port);
        node.ports.numbers.insert(protocol, port);
    }
    Ok(())
}

fn is_free(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()
}
