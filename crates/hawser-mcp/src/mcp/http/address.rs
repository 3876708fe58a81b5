//! The names under which the server answers. Checking them keeps a web page in the user's
//! browser from reaching it, directly or by pointing its own name at this machine.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use hawser_core::http::{Url, origin};
use hawser_core::{ToolError, suggest};
use hyper::header::{HOST, HeaderMap, ORIGIN};
use hyper::http::uri::Authority;

use super::reply::Refusal;

/// Reads `HOST:PORT`, or a port alone for loopback.
pub(crate) fn parse_listen_address(text: &str) -> Result<SocketAddr, String> {
    let port = text.trim().trim_start_matches("localhost:").trim_start_matches(':').parse::<u16>();
    let address = port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
    address.map_err(|_| "write it as 8080, 127.0.0.1:8080, 0.0.0.0:8080 or [::]:8080".to_owned())
}

pub(super) struct Site {
    /// Without `/mcp`.
    public: Option<Url>,
}

impl Site {
    pub(super) fn new(public_url: Option<&str>) -> Result<Self, ToolError> {
        let read = |text: &str| {
            let url = Url::parse(text.trim_end_matches('/').trim_end_matches("/mcp")).ok();
            let is_plain = |url: &Url| url.username().is_empty() && url.query().is_none();
            url.filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url)).ok_or_else(
                || ToolError::validation("The public URL must look like https://mcp.example.com."),
            )
        };
        Ok(Self { public: public_url.map(read).transpose()? })
    }

    /// The URL of the route `path`, for a request that passed [`Self::check`].
    pub(super) fn url(&self, headers: &HeaderMap, path: &str) -> String {
        match &self.public {
            Some(public) => format!("{}{path}", public.as_str().trim_end_matches('/')),
            None => format!("http://{}{path}", host(headers)),
        }
    }

    /// `local` is the address at which the connection arrived.
    pub(super) fn check(&self, headers: &HeaderMap, local: SocketAddr) -> Result<(), Refusal> {
        let host = host(headers);
        let authority = host.parse::<Authority>().ok().filter(|_| !host.contains('@'));
        let name = authority.as_ref().map_or("", Authority::host);
        let is_direct = name.eq_ignore_ascii_case("localhost")
            || name
                .trim_matches(['[', ']'])
                .parse::<IpAddr>()
                .is_ok_and(|ip| ip.is_loopback() || ip.to_canonical() == local.ip().to_canonical());
        let public_name = self.public.as_ref().and_then(Url::host_str);
        if !is_direct && !public_name.is_some_and(|public| public.eq_ignore_ascii_case(name)) {
            return Err(Refusal::forbidden(format!(
                "This server does not answer as '{}'. Its --public-url sets the name it answers to.",
                suggest::excerpt(host)
            )));
        }
        let is_own = |given: &str| {
            is_direct
                && given.strip_prefix("http://").is_some_and(|it| it.eq_ignore_ascii_case(host))
                || self.public.as_ref().is_some_and(|public| origin(public) == given)
        };
        if headers.get_all(ORIGIN).iter().all(|given| given.to_str().is_ok_and(is_own)) {
            Ok(())
        } else {
            Err(Refusal::forbidden("Requests from a web page of another origin are refused."))
        }
    }
}

fn host(headers: &HeaderMap) -> &str {
    headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default()
}
