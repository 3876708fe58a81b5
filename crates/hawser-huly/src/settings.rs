//! What the user can set, as plain values.

use std::path::PathBuf;

use hawser_core::environment::is_set;
use hawser_core::{ToolError, suggest};
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use crate::Result;

/// Every variable that [`Settings::new`] reads, with its meaning.
pub const VARIABLES: [(&str, &str); 11] = [
    ("HULY_URL", "The address at which Huly opens in a browser"),
    ("HULY_TOKEN", "An account or workspace token. It wins over any other login"),
    ("HULY_EMAIL", "The account's email address"),
    ("HULY_PASSWORD", "The account's password"),
    ("HULY_WORKSPACE", "Hides every workspace but this one"),
    ("HULY_FRONT_URL", "Another name for HULY_URL"),
    ("HULY_ACCOUNTS_URL", "The account service, if not where Huly says it is"),
    ("HULY_TRANSACTOR_URL", "The WebSocket service, if not where Huly says it is"),
    ("HULY_COLLABORATOR_URL", "The text service, if not where Huly says it is"),
    ("HULY_WRITE_PROJECTS", "Not supported: setting it turns writes off"),
    ("HULY_CONFIRM", "`strict` is not supported and turns writes off"),
];

/// The `[huly]` section of the configuration file.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The address at which Huly opens in a browser.
    pub url: Option<String>,
    /// An account or workspace token.
    pub token: Option<String>,
    /// The account's email address.
    pub email: Option<String>,
    /// The account's password.
    pub password: Option<String>,
    /// Hides every workspace but this one.
    pub workspace: Option<String>,
    /// The account service, if not where Huly says it is.
    pub accounts_url: Option<String>,
    /// The WebSocket service, if not where Huly says it is.
    pub transactor_url: Option<String>,
    /// The text service, if not where Huly says it is.
    pub collaborator_url: Option<String>,
}

/// Huly's addresses, and the credentials to use there.
#[derive(Clone, Debug)]
pub struct Settings {
    pub(crate) home: PathBuf,
    pub(crate) addresses: Addresses,
    pub(crate) token: Option<SecretString>,
    pub(crate) email: Option<String>,
    pub(crate) password: Option<SecretString>,
    pub(crate) workspace: Option<String>,
    /// The restriction that turns writes off, if one is set.
    pub(crate) unsupported: Option<&'static str>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Addresses {
    pub(crate) front: Option<Url>,
    pub(crate) accounts: Option<Url>,
    pub(crate) transactor: Option<Url>,
    pub(crate) collaborator: Option<Url>,
}

impl Settings {
    /// Takes each value from `variable`, or else from `config`. Logins are kept under `home`.
    /// It fails only on a malformed value: what is missing is reported by the first call.
    pub fn new(
        home: impl Into<PathBuf>,
        config: Config,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let set = |value: Option<String>| value.filter(|value| is_set(value));
        let value = |name, configured| set(variable(name)).or(set(configured));
        let url =
            |name, configured| value(name, configured).map(|it| address(name, &it)).transpose();
        let accounts = url("HULY_ACCOUNTS_URL", config.accounts_url)?;
        // The standard installation serves its accounts from this path of the front.
        let implied = accounts.as_ref().and_then(|url| url.as_str().strip_suffix("/_accounts"));
        let front = match url("HULY_FRONT_URL", None)? {
            Some(front) if value("HULY_URL", None).is_none() => Some(front),
            _ => url("HULY_URL", set(config.url).or(implied.map(str::to_owned)))?,
        };
        // A password among the variables also beats a token in the file.
        let configured_token = config.token.filter(|_| value("HULY_PASSWORD", None).is_none());
        let confirm = value("HULY_CONFIRM", None).map(|mode| mode.trim().to_lowercase());
        let unsupported = match confirm.as_deref() {
            _ if value("HULY_WRITE_PROJECTS", None).is_some() => Some("HULY_WRITE_PROJECTS"),
            Some("strict") => Some("HULY_CONFIRM=strict"),
            None | Some("auto" | "off") => None,
            Some(other) => {
                let modes = ["auto", "strict", "off"];
                return Err(ToolError::validation(suggest::unknown("HULY_CONFIRM", other, modes)));
            }
        };
        Ok(Self {
            home: home.into(),
            addresses: Addresses {
                front,
                accounts,
                transactor: url("HULY_TRANSACTOR_URL", config.transactor_url)?,
                collaborator: url("HULY_COLLABORATOR_URL", config.collaborator_url)?,
            },
            token: value("HULY_TOKEN", configured_token).map(|token| pasted_token(&token)),
            email: value("HULY_EMAIL", config.email).map(|email| email.trim().to_lowercase()),
            password: value("HULY_PASSWORD", config.password).map(SecretString::from),
            workspace: value("HULY_WORKSPACE", config.workspace),
            unsupported,
        })
    }

    /// The same Huly for another caller, who gets no use of the server's own credentials.
    #[must_use]
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(pasted_token(token)), email: None, password: None, ..self.clone() }
    }
}

impl Addresses {
    /// The address under which a login is stored.
    pub(crate) fn main(&self) -> Option<&Url> {
        self.front.as_ref().or(self.accounts.as_ref())
    }
}

/// A token as copied from a browser's storage or a request's header.
pub(crate) fn pasted_token(text: &str) -> SecretString {
    text.trim().trim_matches(['"', '\'']).trim_start_matches("Bearer ").trim().into()
}

/// Reads an address as typed or copied from the browser, giving an `http` or `https` URL.
pub(crate) fn address(name: &str, text: &str) -> Result<Url> {
    let whole = match text.trim().split_once("://") {
        Some(("ws", rest)) => format!("http://{rest}"),
        Some(("wss", rest)) => format!("https://{rest}"),
        Some((scheme, rest)) => format!("{scheme}://{rest}"),
        None => format!("https://{}", text.trim()),
    };
    let is_usable = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
    };
    // The value is not quoted, as it may be a secret set in the wrong place.
    let mut url = Url::parse(&whole).ok().filter(is_usable).ok_or_else(|| {
        ToolError::validation(format!(
            "{name} must be an address such as https://huly.example.com, with no user or password."
        ))
    })?;
    let in_app = |part: &&str| matches!(*part, "workbench" | "login");
    let path: Vec<_> = url.path().split('/').take_while(|part| !in_app(part)).collect();
    url.set_path(path.join("/").trim_end_matches('/'));
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    fn settings(config: Config, variables: &[(&str, &str)]) -> Result<Settings> {
        Settings::new("home", config, |name| {
            assert!(VARIABLES.iter().any(|(known, _)| *known == name), "{name} is not listed");
            variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.to_string())
        })
    }

    #[test]
    fn an_address_is_read_as_people_paste_it() {
        for (name, typed, front) in [
            ("HULY_URL", " huly.example.com/ ", "https://huly.example.com/"),
            ("HULY_URL", "http://box:8087/workbench/acme/tracker?a#b", "http://box:8087/"),
            ("HULY_FRONT_URL", "https://example.com/huly/", "https://example.com/huly"),
            ("HULY_ACCOUNTS_URL", "https://example.com/_accounts/", "https://example.com/"),
        ] {
            let settings = settings(Config::default(), &[(name, typed)]).unwrap();
            assert_eq!(settings.addresses.front.unwrap().as_str(), front);
        }
        for bad in ["ftp://example.com", "https://ada:secret@example.com", "not an address"] {
            let error = settings(Config::default(), &[("HULY_URL", bad)]).unwrap_err();
            assert!(error.message.starts_with("HULY_URL") && !error.message.contains("secret"));
        }
    }

    #[test]
    fn variables_beat_the_file_unless_they_are_unfilled() {
        let config = Config { token: Some("filed".into()), ..Config::default() };
        let token = |variables: &[_]| {
            let settings = settings(config.clone(), variables).unwrap();
            assert!(!format!("{settings:?}").contains("filed"));
            settings.token.map(|token| token.expose_secret().to_owned())
        };
        assert_eq!(token(&[("HULY_TOKEN", "\"Bearer set\"\n")]).as_deref(), Some("set"));
        assert_eq!(token(&[("HULY_TOKEN", "${user_config.token}")]).as_deref(), Some("filed"));
        assert_eq!(token(&[("HULY_PASSWORD", "set")]), None);
    }
}
