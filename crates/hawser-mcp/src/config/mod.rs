//! Settings from variables and `config.toml`. Variables beat the file, and a command's flags
//! beat both.

mod file;
mod http;
mod journal;
mod section;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::env::VarError;
use std::path::PathBuf;
use std::time::Duration;

use hawser_core::environment;
use hawser_core::guard::ApprovalMode;
use hawser_core::http::HttpSettings;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub use self::http::{HttpConfig, OAuthConfig, Secret, User};
pub use self::section::{Section, SectionCheck, SectionFault, ServiceSettings};
use crate::logging;
pub use crate::logging::LogFormat;
use crate::variables::{self, Variable};

const DEFAULT_HOME: &str = "~/.hawser";

/// Every setting. A field here is a key or a section of the file, checked like the others.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// The absolute path of the folder for state. Whoever first writes there creates it.
    #[serde(skip)]
    pub home: PathBuf,
    /// Where a person approves a deal.
    #[serde(skip)]
    pub approval: ApprovalMode,
    /// The timeout and the trusted roots for requests to services.
    #[serde(skip)]
    pub outbound: HttpSettings,
    /// Whether services run in their paper mode. Only a flag sets it.
    #[serde(skip)]
    pub paper: bool,
    /// By service, the credentials of the HTTP caller for whom services are being built. Each
    /// takes the place of all the server's own for that service.
    #[serde(skip)]
    pub caller_tokens: BTreeMap<&'static str, Secret>,
    /// See [`Self::guard`].
    #[serde(skip)]
    pub guard: journal::GuardSlot,
    /// The file format's version.
    #[schemars(range(min = 1, max = file::VERSION))]
    pub version: Option<u32>,
    /// The log filter.
    pub log: Option<String>,
    /// The form of each log line.
    pub log_format: LogFormat,
    /// Defaults for `hawser serve`.
    pub serve: ServeConfig,
    /// `hawser serve --http`.
    pub http: HttpConfig,
    /// The lab process.
    pub lab: LabConfig,
    /// The services' own sections, by name. See [`Self::section`].
    #[serde(skip)]
    pub sections: BTreeMap<&'static str, Section>,
}

/// The `[serve]` section.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ServeConfig {
    /// Offer only tools that change nothing.
    pub read_only: bool,
    /// Offer only these toolsets, unless empty.
    pub toolsets: Vec<String>,
    /// How to list the tools.
    pub listing: Option<ListingMode>,
}

/// How tools are listed: `full` lists every one, `compact` a search and three tools for calling.
// Comments on the variants would turn the schema's plain list into a union.
#[expect(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum ListingMode {
    Full,
    Compact,
}

/// The `[lab]` section.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LabConfig {
    /// Minutes without a call after which the lab exits. 0 is never.
    #[schemars(range(min = 0, max = 1_000_000))]
    pub idle_minutes: f64,
    /// Where the daemons are, if not on `PATH`.
    #[cfg(feature = "lab")]
    pub programs: hawser_lab::ProgramPaths,
}

impl Default for LabConfig {
    fn default() -> Self {
        Self {
            idle_minutes: 30.0,
            #[cfg(feature = "lab")]
            programs: hawser_lab::ProgramPaths::default(),
        }
    }
}

impl LabConfig {
    /// How long the lab stays without a call. `None` means that it never exits.
    pub fn idle_limit(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.idle_minutes * 60.0).ok().filter(|limit| !limit.is_zero())
    }
}

/// Why the settings cannot be used, with the variable or the file and line at fault.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl Config {
    /// Reads this process's variables and the file in its home. Creates nothing.
    pub fn load(services: &[ServiceSettings]) -> Result<Self, ConfigError> {
        let of_services = services.iter().flat_map(|service| service.variables);
        // A value that is not Unicode would count as unset, and so mean another home or account.
        for Variable { name, .. } in variables::COMMON.iter().chain(of_services) {
            if matches!(std::env::var(name), Err(VarError::NotUnicode(_))) {
                return Err(ConfigError(format!("{name} is not valid Unicode.")));
            }
        }
        Self::from_variables(services, environment::variable)
    }

    /// A service's section of the file as JSON, or `null` where the file has none.
    pub fn section(&self, service: &str) -> Value {
        self.sections.get(service).map(|section| section.0.clone()).unwrap_or_default()
    }

    fn from_variables(
        services: &[ServiceSettings],
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ConfigError> {
        let home = variable("HAWSER_HOME");
        let home = environment::absolute_path(home.as_deref().map_or(DEFAULT_HOME, str::trim))
            .map_err(|cause| ConfigError(format!("Set HAWSER_HOME to a folder: {cause}.")))?;
        let mut config = file::read(&home.join("config.toml"), services)?;
        config.home = home;
        if let Some(filter) = variable("HAWSER_LOG") {
            logging::parse_filter(&filter)
                .map_err(|problem| ConfigError(format!("HAWSER_LOG: {problem}")))?;
            config.log = Some(filter);
        }
        if let Some(format) = variable("HAWSER_LOG_FORMAT") {
            config.log_format = serde_json::from_value(format.trim().to_lowercase().into())
                .map_err(|_| ConfigError("HAWSER_LOG_FORMAT must be text or json.".to_owned()))?;
        }
        config.http.token = variable("HAWSER_TOKEN").as_deref().and_then(Secret::new);
        if let Some(mode) = variable("HAWSER_APPROVAL") {
            config.approval = mode
                .parse()
                .map_err(|problem| ConfigError(format!("HAWSER_APPROVAL: {problem}")))?;
        }
        config.outbound =
            HttpSettings::from_variables(&variable).map_err(|fault| ConfigError(fault.message))?;
        config.choose_journal(variable("HAWSER_DATABASE_URL"))?;
        Ok(config)
    }
}
