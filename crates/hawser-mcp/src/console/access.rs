//! Who may use the console. Every path starts with a token that lives only in this process and in
//! the address it prints. A cookie would also be sent to every other server on loopback.

use hawser_core::{ToolError, random};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

pub(crate) struct Access {
    port: u16,
    token: String,
    /// The secret in [`Self::one_time_url`], until it is used.
    ticket: Mutex<Option<String>>,
}

/// What becomes of a request, by the first segment of its path.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Admission {
    Allowed,
    /// The path is the ticket, or the token without its slash, and leads to this one.
    Redirect(String),
    Refused,
}

impl Access {
    pub(super) fn new(port: u16) -> Result<Self, ToolError> {
        Ok(Self { port, token: random::hex::<20>()?, ticket: Mutex::default() })
    }

    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// A URL that redirects to [`Self::url`] once. It is for a browser's command line, which other
    /// users of the machine can read.
    pub(crate) fn one_time_url(&self) -> Result<String, ToolError> {
        let ticket = random::hex::<20>()?;
        let url = format!("http://127.0.0.1:{}/{ticket}", self.port);
        *self.ticket.lock() = Some(ticket);
        Ok(url)
    }

    pub(super) fn admit(&self, path: &str) -> Admission {
        let path = path.trim_start_matches('/');
        match path.split_once('/') {
            Some((first, _)) if is_secret(first, &self.token) => Admission::Allowed,
            None if is_secret(path, &self.token) || self.use_ticket(path) => {
                Admission::Redirect(format!("/{}/", self.token))
            }
            _ => Admission::Refused,
        }
    }

    fn use_ticket(&self, given: &str) -> bool {
        self.ticket.lock().take_if(|ticket| is_secret(given, ticket)).is_some()
    }
}

/// Compares digests, so that the time taken says nothing of the secret.
fn is_secret(given: &str, secret: &str) -> bool {
    Sha256::digest(given) == Sha256::digest(secret)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_browsers_address_leads_to_the_token_once() {
        let access = Access::new(1).unwrap();
        let url = access.one_time_url().unwrap();
        let path = url.strip_prefix("http://127.0.0.1:1").unwrap();
        assert!(!url.contains(&access.token));
        assert_eq!(access.admit(path), Admission::Redirect(format!("/{}/", access.token)));
        assert_eq!(access.admit(path), Admission::Refused);
    }
}
