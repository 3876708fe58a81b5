//! The `Host` and `Origin` check, which keeps web pages away from a listener.
//!
//! A page that calls another origin is given away by `Origin`. A page that points its own DNS name
//! at this machine is given away by `Host`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue};

use crate::Rejection;

/// The values of `Host` and `Origin` that one listener accepts.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The accepted names in `Host`. Its port is never compared, since a tunnel may change it.
    pub hosts: Hosts,
    /// The accepted values of `Origin`. A request without one comes from a program, and passes.
    pub origins: Origins,
    /// The address of a proxy in front, which is accepted in both headers as well.
    pub public: Option<PublicOrigin>,
}

/// A rule for `Host`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hosts {
    /// `localhost`, `127.0.0.1` or `[::1]`.
    Localhost,
    /// `localhost`, any loopback address, or no `Host` at all, as minimal RPC clients send.
    LoopbackOrAbsent,
    /// `localhost`, any loopback address, or the address at which the connection arrived.
    LoopbackOrConnected,
}

/// A rule for `Origin`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origins {
    /// Only pages that this listener served: `http://` and the request's own `Host`.
    Same,
    /// `http://localhost` on any port.
    HttpLocalhost,
    /// `localhost` or any loopback address, with any scheme and port.
    Loopback,
}

/// The address under which a proxy publishes a listener.
#[derive(Clone, Debug)]
pub struct PublicOrigin {
    /// The name without a port, such as `mcp.example.com`.
    pub host: String,
    /// The origin as a browser sends it, such as `https://mcp.example.com`.
    pub origin: String,
}

impl Policy {
    /// Checks a request whose connection arrived at the address `local`.
    pub(crate) fn check(&self, headers: &HeaderMap, local: IpAddr) -> Result<(), Rejection> {
        let direct_host = self.check_host(headers, local)?;
        let is_accepted = |origin: &HeaderValue| {
            origin.to_str().is_ok_and(|origin| self.accepts_origin(origin, direct_host))
        };
        if headers.get_all(ORIGIN).iter().all(is_accepted) {
            Ok(())
        } else {
            Err(Rejection::ForeignOrigin)
        }
    }

    /// Returns the value of `Host` if it names this machine itself, rather than the proxy.
    fn check_host<'a>(
        &self,
        headers: &'a HeaderMap,
        local: IpAddr,
    ) -> Result<Option<&'a str>, Rejection> {
        let mut values = headers.get_all(HOST).iter();
        let host = match values.next() {
            None if self.hosts == Hosts::LoopbackOrAbsent => return Ok(None),
            value => value.and_then(|value| value.to_str().ok()).unwrap_or_default(),
        };
        let is_repeated_unchanged = values.all(|other| other == host);
        match host_name(host).filter(|_| is_repeated_unchanged) {
            Some(name) if self.hosts.accepts(name, local) => Ok(Some(host)),
            Some(name) if self.is_public_host(name) => Ok(None),
            _ => Err(Rejection::ForeignHost(host.to_owned())),
        }
    }

    fn is_public_host(&self, name: &str) -> bool {
        self.public.as_ref().is_some_and(|public| public.host.eq_ignore_ascii_case(name))
    }

    fn accepts_origin(&self, origin: &str, direct_host: Option<&str>) -> bool {
        if self.public.as_ref().is_some_and(|public| public.origin == origin) {
            return true;
        }
        let Some((scheme, authority)) = origin.split_once("://") else { return false };
        let is_http = scheme.eq_ignore_ascii_case("http");
        match self.origins {
            Origins::Same => {
                is_http && direct_host.is_some_and(|host| host.eq_ignore_ascii_case(authority))
            }
            Origins::HttpLocalhost => is_http && host_name(authority).is_some_and(is_localhost),
            Origins::Loopback => host_name(authority).is_some_and(|name| {
                is_localhost(name) || ip_address(name).is_some_and(|ip| ip.is_loopback())
            }),
        }
    }
}

impl Hosts {
    fn accepts(self, name: &str, local: IpAddr) -> bool {
        let Some(ip) = ip_address(name) else { return is_localhost(name) };
        match self {
            Self::Localhost => ip == Ipv4Addr::LOCALHOST || ip == Ipv6Addr::LOCALHOST,
            Self::LoopbackOrAbsent => ip.is_loopback(),
            Self::LoopbackOrConnected => {
                ip.is_loopback() || ip.to_canonical() == local.to_canonical()
            }
        }
    }
}

/// The `NAME` of `NAME` or `NAME:PORT`, or `None` if what follows the colon is no port.
/// Callers compare the whole name, so `user@localhost` matches nothing.
fn host_name(authority: &str) -> Option<&str> {
    match authority.rsplit_once(':') {
        Some((name, port)) if !authority.ends_with(']') => port.parse::<u16>().ok().map(|_| name),
        _ => Some(authority),
    }
}

fn is_localhost(name: &str) -> bool {
    name.eq_ignore_ascii_case("localhost")
}

fn ip_address(name: &str) -> Option<IpAddr> {
    let bracketed = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    bracketed.unwrap_or(name).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONNECTED: IpAddr = IpAddr::V4(Ipv4Addr::new(192, 0, 2, 7));

    fn passes(policy: &Policy, hosts: &[&str], origins: &[&str]) -> bool {
        let hosts = hosts.iter().map(|host| (HOST, host.parse().unwrap()));
        let origins = origins.iter().map(|origin| (ORIGIN, origin.parse().unwrap()));
        policy.check(&hosts.chain(origins).collect(), CONNECTED).is_ok()
    }

    #[test]
    fn each_host_rule_accepts_its_own_names() {
        let rules = [Hosts::Localhost, Hosts::LoopbackOrAbsent, Hosts::LoopbackOrConnected];
        for (given, expected) in [
            (&["localhost"][..], [true, true, true]),
            (&["LocalHost:8080"], [true, true, true]),
            (&["127.0.0.1:1"], [true, true, true]),
            (&["[::1]"], [true, true, true]),
            (&["[::1]:8"], [true, true, true]),
            (&["localhost", "localhost"], [true, true, true]),
            (&["127.0.0.2"], [false, true, true]),
            (&[], [false, true, false]),
            (&["192.0.2.7:80"], [false, false, true]),
            (&["[::ffff:192.0.2.7]"], [false, false, true]),
            (&["192.0.2.8"], [false; 3]),
            (&[""], [false; 3]),
            (&["example.com"], [false; 3]),
            (&["localhost.example.com"], [false; 3]),
            (&["localhost:80@example.com"], [false; 3]),
            (&["example.com@localhost"], [false; 3]),
            (&["localhost:65536"], [false; 3]),
            (&["localhost", "example.com"], [false; 3]),
        ] {
            let policy = |hosts| Policy { hosts, origins: Origins::Same, public: None };
            assert_eq!(rules.map(|rule| passes(&policy(rule), given, &[])), expected, "{given:?}");
        }
    }

    #[test]
    fn each_origin_rule_accepts_its_own_pages() {
        let rules = [Origins::Same, Origins::HttpLocalhost, Origins::Loopback];
        for (given, expected) in [
            (&[][..], [true, true, true]),
            (&["http://localhost:8"], [true, true, true]),
            (&["http://localhost:9"], [false, true, true]),
            (&["http://localhost"], [false, true, true]),
            (&["https://localhost:8"], [false, false, true]),
            (&["http://127.0.0.1:8"], [false, false, true]),
            (&["tauri://localhost"], [false, false, true]),
            (&["null"], [false; 3]),
            (&["http://localhost.example.com"], [false; 3]),
            (&["http://localhost:8@example.com"], [false; 3]),
            (&["http://localhost:8", "https://example.com"], [false; 3]),
        ] {
            let policy = |origins| Policy { hosts: Hosts::Localhost, origins, public: None };
            let outcomes = rules.map(|rule| passes(&policy(rule), &["localhost:8"], given));
            assert_eq!(outcomes, expected, "{given:?}");
        }
    }

    #[test]
    fn a_proxys_name_is_accepted_only_with_its_own_scheme() {
        let public = PublicOrigin {
            host: "mcp.example.com".to_owned(),
            origin: "https://mcp.example.com".to_owned(),
        };
        let policy =
            Policy { hosts: Hosts::Localhost, origins: Origins::Same, public: Some(public) };
        assert!(passes(&policy, &["MCP.example.com:443"], &["https://mcp.example.com"]));
        assert!(passes(&policy, &["localhost"], &["https://mcp.example.com"]));
        assert!(!passes(&policy, &["mcp.example.com"], &["http://mcp.example.com"]));
        assert!(!passes(&policy, &["other.example.com"], &[]));
    }
}
