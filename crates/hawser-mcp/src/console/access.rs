//! Who may use the console. Every path starts with a token that lives only in this process and in
//! the address it prints. A cookie would also be sent to every other server on loopback.

use std::sync::{Mutex, PoisonError};

use hawser_core::{ToolError, random};
use hyper::StatusCode;
use hyper::header::{HOST, ORIGIN};
use hyper::http::request::Parts;
use sha2::{Digest, Sha256};

pub(crate) struct Access {
    port: u16,
    token: String,
    ticket: Mutex<Option<String>>,
}

pub(super) enum Admission {
    /// To this path, which follows the token.
    To(String),
    Redirect(String),
    Refused(StatusCode, &'static str),
}

impl Access {
    pub(super) fn new(port: u16) -> Result<Self, ToolError> {
        Ok(Self { port, token: random::hex::<20>()?, ticket: Mutex::default() })
    }

    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// Leads to [`Self::url`] once. This is for a browser's command line, which others can read.
    pub(crate) fn one_time_url(&self) -> Result<String, ToolError> {
        let ticket = random::hex::<20>()?;
        let url = format!("http://127.0.0.1:{}/{ticket}", self.port);
        *self.ticket.lock().unwrap_or_else(PoisonError::into_inner) = Some(ticket);
        Ok(url)
    }

    pub(super) fn admit(&self, request: &Parts) -> Admission {
        let host =
            request.headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        // Any port, since a tunnel may bring the page to another.
        let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        if !matches!(name.map_or(host, |(name, _)| name), "127.0.0.1" | "localhost" | "[::1]") {
            return Admission::Refused(
                StatusCode::FORBIDDEN,
                "The console answers only on loopback.",
            );
        }
        let own = format!("http://{host}");
        if request.headers.get_all(ORIGIN).iter().any(|origin| *origin != own) {
            let reason = "Requests from a web page of another origin are refused.";
            return Admission::Refused(StatusCode::FORBIDDEN, reason);
        }
        let path = request.uri.path().trim_start_matches('/');
        let (given, rest) =
            path.split_once('/').map_or((path, None), |(it, rest)| (it, Some(rest)));
        // Digests are compared, so that the time taken says nothing of the secret.
        let is = |secret: &str| Sha256::digest(secret) == Sha256::digest(given);
        let mut ticket = self.ticket.lock().unwrap_or_else(PoisonError::into_inner);
        match rest {
            Some(rest) if is(&self.token) => Admission::To(rest.to_owned()),
            None if is(&self.token) || ticket.take_if(|ticket| is(ticket)).is_some() => {
                Admission::Redirect(format!("/{}/", self.token))
            }
            _ => Admission::Refused(
                StatusCode::UNAUTHORIZED,
                "Open the address that `hawser console` printed. Each launch has its own.",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_browsers_address_leads_to_the_token_once() {
        let access = Access::new(1).unwrap();
        let url = access.one_time_url().unwrap();
        let request = hyper::Request::get(&url).header(HOST, "127.0.0.1:1").body(()).unwrap();
        let (request, ()) = request.into_parts();
        assert!(!url.contains(&access.token));
        assert!(
            matches!(access.admit(&request), Admission::Redirect(to) if access.url().ends_with(&to))
        );
        assert!(matches!(access.admit(&request), Admission::Refused(StatusCode::UNAUTHORIZED, _)));
    }
}
