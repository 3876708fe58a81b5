//! The conditions that a client can add to a macaroon.

use std::net::IpAddr;

use ipnet::IpNet;
use jiff::Timestamp;

/// Whether a caveat holds for a caller at `peer`. One of an unknown kind never does.
pub(super) fn holds(caveat: &[u8], peer: IpAddr) -> bool {
    match str::from_utf8(caveat).ok().and_then(|text| text.split_once(' ')) {
        // By the system's clock and not the network's, since the client set it by its own.
        Some(("time-before", end)) => {
            end.parse().is_ok_and(|end: Timestamp| Timestamp::now() < end)
        }
        Some(("ipaddr", address)) => address.parse() == Ok(peer),
        Some(("iprange", range)) => range.parse().is_ok_and(|range: IpNet| range.contains(&peer)),
        _ => false,
    }
}
