//! The address on which the server listens, and the one under which its clients know it.

use std::net::{Ipv4Addr, SocketAddr};

use axum::http::header::{HOST, HeaderMap};
use hawser_core::ToolError;
use hawser_core::http::{Url, origin};
use hawser_http::{Hosts, Origins, Policy, PublicOrigin};

/// Reads `HOST:PORT`, or a port alone for loopback.
pub(crate) fn parse_listen_address(text: &str) -> Result<SocketAddr, String> {
    let port = text.trim().trim_start_matches("localhost:").trim_start_matches(':').parse::<u16>();
    let address = port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
    address.map_err(|_| "write it as 8080, 127.0.0.1:8080, 0.0.0.0:8080 or [::]:8080".to_owned())
}

/// The value of `--public-url` without its `/mcp`, if a proxy stands in front.
pub(super) struct PublicUrl(Option<Url>);

impl PublicUrl {
    pub(super) fn parse(text: Option<&str>) -> Result<Self, ToolError> {
        let Some(text) = text else { return Ok(Self(None)) };
        let is_usable = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.query().is_none()
        };
        match Url::parse(text.trim_end_matches('/').trim_end_matches("/mcp")) {
            Ok(url) if is_usable(&url) => Ok(Self(Some(url))),
            _ => {
                Err(ToolError::validation("The public URL must look like https://mcp.example.com."))
            }
        }
    }

    /// The `Host` and `Origin` policy, which admits only the server's own names and pages.
    pub(super) fn policy(&self) -> Policy {
        let public = self.0.as_ref().and_then(|url| {
            Some(PublicOrigin { host: url.host_str()?.to_owned(), origin: origin(url) })
        });
        Policy { hosts: Hosts::LoopbackOrConnected, origins: Origins::Same, public }
    }

    /// The URL of the route `path`. Without a proxy it is made from `Host`, which has passed
    /// [`Self::policy`].
    pub(super) fn of(&self, path: &str, headers: &HeaderMap) -> String {
        match &self.0 {
            Some(public) => format!("{}{path}", public.as_str().trim_end_matches('/')),
            None => {
                let host = headers.get(HOST).and_then(|host| host.to_str().ok());
                format!("http://{}{path}", host.unwrap_or_default())
            }
        }
    }
}
