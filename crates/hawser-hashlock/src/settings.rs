//! An account's settings: its venue, credential and limits.

mod chains;
mod policy;
mod table;

use std::collections::BTreeMap;

pub(crate) use chains::ChainSettings;
use chains::Chains;
use hawser_core::guard::{Limit, Limits};
use hawser_core::http::{Url, is_loopback, origin};
use hawser_core::{
    Amount, Catalogue, ErrorCode, Naming, Selection, Service, ToolError, environment,
};
pub(crate) use policy::Program;
use policy::{ListedAddresses, Policy};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;
pub use table::ConfigFault;
use table::{fault, read_table};

use crate::model::VenueKind;
use crate::model::chain::Network;
use crate::{Result, paper};

/// The variables that [`Settings::new`] asks for.
pub const VARIABLES: [&str; 4] = [API_KEY, V1_URL, ACCESS_TOKEN, ENDPOINT];
/// The variables among them that no program of the user's inherits.
pub(crate) const CREDENTIALS: [&str; 2] = [API_KEY, ACCESS_TOKEN];
const API_KEY: &str = "HASHLOCK_API_KEY";
const V1_URL: &str = "HASHLOCK_V1_URL";
const ACCESS_TOKEN: &str = "HASHLOCK_ACCESS_TOKEN";
const ENDPOINT: &str = "HASHLOCK_ENDPOINT";

/// The `[hashlock]` section of `config.toml`.
#[derive(Clone, Debug, Default)]
pub struct Config {
    policy: Policy,
    limits: Limits,
    chains: Chains,
    paper: paper::Options,
}

#[derive(Deserialize, JsonSchema)]
struct Section {
    require_limit: Option<bool>,
    signer: Option<Vec<String>>,
    notify: Option<Vec<String>>,
    presign: Option<bool>,
    #[serde(default)]
    addresses: BTreeMap<String, Value>,
    #[serde(default)]
    limits: BTreeMap<String, Value>,
    #[serde(default)]
    paper: BTreeMap<String, Value>,
    #[serde(default)]
    chains: BTreeMap<String, Value>,
}

impl Section {
    fn policy(&self) -> table::Result<Policy> {
        Ok(Policy {
            requires_limit: self.require_limit.unwrap_or(false),
            addresses: ListedAddresses::read(&self.addresses)?,
            signer: Program::read("signer", self.signer.as_deref())?,
            notify: Program::read("notify", self.notify.as_deref())?,
            is_unattended: false,
            presigns: self.presign.unwrap_or(true),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
struct TokenLimit {
    per_trade: Option<Amount>,
    per_day: Option<Amount>,
}

impl Config {
    /// Reads the section, given as JSON. A limit that cannot be read is an error, never no limit.
    pub fn from_section(section: Value) -> Result<Self> {
        Self::read(section).map_err(|faults| {
            let messages: Vec<_> = faults.into_iter().map(|fault| fault.message).collect();
            ToolError::validation(messages.join(" "))
        })
    }

    /// As [`from_section`](Self::from_section), with the key of each fault.
    pub fn read(section: Value) -> table::Result<Self> {
        let section: Section =
            read_table("hashlock", section, &["limits", "addresses", "paper", "chains"])?;
        let policy = section.policy()?;
        let paper = read_table("hashlock.paper", section.paper.into_iter().collect(), &[])?;
        let chains = chains::read(section.chains)?;
        let mut limits = Limits::new();
        for (token, limit) in section.limits {
            let place = format!("hashlock.limits.{token}");
            let limit: TokenLimit = read_table(&place, limit, &[])?;
            let [per_trade, per_day] =
                [limit.per_trade, limit.per_day].map(|most| most.as_ref().map(Amount::value));
            if per_trade.or(per_day).is_none() {
                return Err(fault(&place, "", "set per_trade, per_day or both"));
            }
            if limits.insert(token.trim().to_uppercase(), Limit { per_trade, per_day }).is_some() {
                return Err(fault(
                    &place,
                    "",
                    "this token has a limit already, in another letter case",
                ));
            }
        }
        Ok(Self { policy, limits, chains, paper })
    }

    /// The limits on live deals, or on those of the paper market.
    pub fn limits(&self, is_paper: bool) -> Limits {
        if is_paper && !self.paper.limits { Limits::new() } else { self.limits.clone() }
    }
}

/// One account's settings.
#[derive(Clone, Debug)]
pub struct Settings {
    pub(crate) policy: Policy,
    venue: VenueKind,
    credential: Option<SecretString>,
    /// The API's address. An error here is given to each call, so that the tools are still listed.
    pub(crate) url: Result<Url>,
    pub(crate) limits: Limits,
    /// Empty on paper, whose chains are not the real ones.
    pub(crate) chains: Chains,
    /// All off at a live venue.
    pub(crate) paper: paper::Options,
    pub(crate) lab_tools: Option<paper::LabTools>,
    pub(crate) paper_access: paper::Access,
}

impl Settings {
    /// Chooses a live venue by the [`VARIABLES`], whose values `variable` gives.
    pub fn new(variable: impl Fn(&str) -> Option<String>, config: Config) -> Self {
        let [key, v1_url, token, endpoint] = VARIABLES.map(|name| {
            variable(name)
                .filter(|value| environment::is_set(value))
                .map(|value| value.trim().to_owned())
        });
        let venue = match (&key, token.as_ref().or(endpoint.as_ref())) {
            (Some(_), _) => VenueKind::V1,
            (None, None) if v1_url.is_some() => VenueKind::V1,
            (None, _) => VenueKind::Graphql,
        };
        let url = match &key {
            Some(key) => {
                let host = if is_test_key(key) { "api-sandbox" } else { "api" };
                parse_url(V1_URL, &v1_url.unwrap_or(format!("https://{host}.hashlock.markets/v1")))
            }
            None if token.is_some() || endpoint.is_some() => {
                let default = "https://hashlock.markets/graphql";
                parse_url(ENDPOINT, endpoint.as_deref().unwrap_or(default))
            }
            None => Err(no_credential()),
        };
        Self {
            policy: config.policy,
            venue,
            credential: key.or(token).map(SecretString::from),
            url,
            limits: config.limits,
            chains: config.chains,
            paper: paper::Options::default(),
            lab_tools: None,
            paper_access: paper::Access::Trade,
        }
    }

    /// The paper market: no account and no network.
    pub fn paper(config: Config) -> Self {
        Self {
            limits: config.limits(true),
            policy: Policy {
                requires_limit: config.policy.requires_limit && config.paper.limits,
                ..config.policy
            },
            venue: VenueKind::Paper,
            credential: None,
            url: Err(no_credential()),
            chains: Chains::new(),
            paper: config.paper,
            lab_tools: None,
            paper_access: paper::Access::Trade,
        }
    }

    /// Lets paper run Bitcoin legs on the lab network that the configuration names. `lab` gives the
    /// lab's service, and is called only if a network is named.
    pub fn with_lab(mut self, lab: impl FnOnce() -> Service) -> Result<Self> {
        if self.paper.lab.is_some() {
            let tools = Catalogue::new(vec![lab()], Naming::Bare, &Selection::default())?;
            self.lab_tools = Some(paper::LabTools(tools.into()));
        }
        Ok(self)
    }

    /// The venue chosen.
    pub fn venue(&self) -> VenueKind {
        self.venue
    }

    /// Whether a key or a token is set.
    pub fn has_credential(&self) -> bool {
        self.credential.is_some()
    }

    pub(crate) fn credential(&self) -> Option<&str> {
        self.credential.as_ref().map(ExposeSecret::expose_secret)
    }

    /// The chains that the venue serves. Anything but a test key is taken for a live one.
    pub(crate) fn network(&self) -> Network {
        match self.venue {
            VenueKind::Paper => Network::Paper,
            VenueKind::V1 if self.credential().is_some_and(is_test_key) => Network::Test,
            _ => Network::Main,
        }
    }
}

fn is_test_key(key: &str) -> bool {
    key.starts_with("hk_test_") || key.starts_with("hk_oa_test_")
}

fn no_credential() -> ToolError {
    ToolError::new(ErrorCode::Unauthorized, "No Hashlock credential is set.").hint(format!(
        "Set {API_KEY} (keys are made at https://hashlock.markets/developers), or {ACCESS_TOKEN} \
         for the older GraphQL API. To practise without an account, start Hawser with --paper."
    ))
}

fn parse_url(name: &str, text: &str) -> Result<Url> {
    let refuse = |problem: String| {
        ToolError::validation(format!("{name} {problem}."))
            .hint(format!("Correct {name} and restart the server."))
    };
    let url = Url::parse(text).map_err(|cause| refuse(format!("is not a URL ({cause})")))?;
    match url.scheme() {
        _ if !url.username().is_empty() || url.password().is_some() => {
            Err(refuse("must not hold a user name or password".into()))
        }
        "https" => Ok(url),
        "http" if is_loopback(&url) => Ok(url),
        "http" => Err(refuse(format!(
            "is {}: a credential goes over plain HTTP only to this machine",
            origin(&url)
        ))),
        _ => Err(refuse("must start with https://".into())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn settings(variables: &[(&str, &str)]) -> Settings {
        let value =
            |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
        Settings::new(value, Config::default())
    }

    #[test]
    fn the_credential_chooses_the_venue_and_its_address() {
        for (variables, venue, url) in [
            (
                &[(API_KEY, "hk_test_1"), (ACCESS_TOKEN, "t")][..],
                VenueKind::V1,
                "https://api-sandbox.hashlock.markets/v1",
            ),
            (&[(API_KEY, " hk_live_1\n")], VenueKind::V1, "https://api.hashlock.markets/v1"),
            (
                &[(API_KEY, "${key}"), (ACCESS_TOKEN, "t"), (ENDPOINT, "")],
                VenueKind::Graphql,
                "https://hashlock.markets/graphql",
            ),
            (&[(ENDPOINT, "http://[::1]:9/g")], VenueKind::Graphql, "http://[::1]:9/g"),
        ] {
            let settings = settings(variables);
            assert!(!format!("{settings:?}").contains("hk_"));
            assert_eq!((settings.venue, settings.url.unwrap().as_str()), (venue, url));
        }
    }

    #[test]
    fn plain_http_is_for_loopback_alone() {
        for url in [
            "http://example.invalid/v1",
            "http://127.0.0.1.example.invalid",
            "https://me:pw@example.invalid",
            "localhost:9",
        ] {
            let error = settings(&[(API_KEY, "hk_live_1"), (V1_URL, url)]).url.unwrap_err();
            assert!(error.message.starts_with(V1_URL) && !error.message.contains("pw"), "{error}");
        }
    }

    #[test]
    fn each_fault_of_a_table_has_its_key() {
        let section = json!({"limits": {"ETH": {"perday": "1", "per_trade": "1,500"}}});
        let mut paths: Vec<_> =
            Config::read(section).unwrap_err().into_iter().map(|fault| fault.path).collect();
        paths.sort();
        assert_eq!(paths, ["hashlock.limits.ETH.per_trade", "hashlock.limits.ETH.perday"]);
    }

    #[test]
    fn a_limit_is_read_exactly_or_refused() {
        let config =
            Config::from_section(json!({"limits": {"eth": {"per_trade": 0.1, "per_day": "5"}}}));
        assert_eq!(config.unwrap().limits["ETH"].per_trade.unwrap().to_string(), "0.1");
        assert!(Config::from_section(Value::Null).unwrap().limits.is_empty());
        for (section, cause) in [
            (json!({"limit": {}}), "did you mean 'limits'"),
            (json!({"limits": {"ETH": {"perday": "1"}}}), "did you mean 'per_day'"),
            (json!({"limits": {"ETH": {"per_day": "1,500"}}}), "ambiguous"),
            (json!({"limits": {"ETH": {}}}), "set per_trade"),
            (json!({"limits": {"ETH": "2"}}), "must be an object"),
            (json!({"limits": {"ETH": {"per_day": 1}, "eth": {"per_day": 2}}}), "already"),
            (json!({"signer": []}), "list a program"),
            (json!({"notify": "notify-send Hawser"}), "notify"),
            (json!({"addresses": {"etherium": []}}), "Did you mean 'ethereum'"),
            (json!({"addresses": {"evm": 17}}), "text in quotes"),
            (
                json!({"addresses": {"evm": "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAeD"}}),
                "checksum",
            ),
        ] {
            let error = Config::from_section(section).unwrap_err();
            assert!(error.message.contains(cause), "{error}");
        }
    }
}
