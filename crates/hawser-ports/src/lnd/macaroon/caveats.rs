//! The conditions that a client can add to a macaroon.

use std::net::IpAddr;

use ipnet::IpNet;
use jiff::Timestamp;

use crate::lnd::status::Status;

/// Checks a caveat for a caller at `peer`. One of an unknown kind never holds.
pub(super) fn check(caveat: &[u8], peer: IpAddr) -> Result<(), Status> {
    let caveat = String::from_utf8_lossy(caveat);
    let (holds, otherwise) = match caveat.split_once(' ') {
        Some(("time-before", end)) => match end.parse() {
            // By the system's clock and not the network's, since the client set it by its own.
            Ok(end) => (Timestamp::now() < end, "macaroon has expired"),
            Err(_) => (false, "parsing time failed"),
        },
        Some(("ipaddr", address)) => {
            (address.parse() == Ok(peer), "macaroon locked to different IP address")
        }
        Some(("iprange", range)) => {
            let is_within = range.parse().is_ok_and(|range: IpNet| range.contains(&peer));
            (is_within, "macaroon locked to different IP range")
        }
        _ => (false, "caveat not recognized"),
    };
    if holds {
        return Ok(());
    }
    Err(Status::unknown(format!("caveat {caveat:?} not satisfied: {otherwise}")))
}
