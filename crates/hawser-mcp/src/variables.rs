//! Environment variables, as `--help`, `hawser install` and the release's manifests describe them.
//! Hawser's own are here, and each service lists its own in its descriptor.

use hawser_core::environment;
use serde::Serialize;

/// An environment variable that Hawser reads.
#[derive(Serialize)]
pub struct Variable {
    /// Its name.
    pub name: &'static str,
    /// What it means, in one line.
    pub meaning: &'static str,
    /// Whether it is a credential, which is never shown or copied.
    pub is_secret: bool,
    /// Whether a set-up form asks for it. The others are for servers and unusual networks.
    pub is_asked: bool,
}

impl Variable {
    /// A variable that is no secret, and that no form asks for.
    pub const fn new(name: &'static str, meaning: &'static str) -> Self {
        Self { name, meaning, is_secret: false, is_asked: false }
    }

    /// Sets [`Self::is_secret`].
    #[must_use]
    pub const fn secret(self) -> Self {
        Self { is_secret: true, ..self }
    }

    /// Sets [`Self::is_asked`].
    #[must_use]
    pub const fn asked(self) -> Self {
        Self { is_asked: true, ..self }
    }
}

/// The variables that belong to no one service.
pub const COMMON: &[Variable] = &[
    Variable::new("HAWSER_HOME", "Folder for state and config.toml [default: ~/.hawser]").asked(),
    Variable::new(
        "HAWSER_APPROVAL",
        "Where a mainnet deal is approved: ask, outside or off [default: ask]",
    )
    .asked(),
    Variable::new("HAWSER_TOKEN", "Bearer token that callers of --http must send").secret(),
    Variable::new(
        "HAWSER_DATABASE_URL",
        "PostgreSQL journal that several servers share [default: SQLite]",
    )
    .secret(),
    Variable::new("HAWSER_CA_FILE", "PEM file of roots to trust besides the system's").asked(),
    Variable::new("NODE_EXTRA_CA_CERTS", "Another name for HAWSER_CA_FILE"),
    Variable::new("HAWSER_TIMEOUT", "Seconds for one request to a service [default: 30]"),
    Variable::new("HAWSER_LOG", "What to log on stderr, such as debug or warn,hawser_core=debug"),
    Variable::new("HAWSER_LOG_FORMAT", "How log lines are written: text or json [default: text]"),
];

/// A variable that is set as if it turned on paper trading. Only `--paper` does that.
pub(crate) fn mistaken_paper_switch() -> Option<String> {
    let mut names = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
    names.find(|name| looks_like_paper_switch(name) && is_on(name))
}

/// Whether a user who sets this variable must think that no real funds can move.
fn looks_like_paper_switch(name: &str) -> bool {
    const SWITCHES: [&str; 7] =
        ["PAPER", "SANDBOX", "DRY_RUN", "DRYRUN", "TESTNET", "SIMULATE", "DEMO"];
    let name = name.to_ascii_uppercase();
    let setting =
        ["HAWSER_HASHLOCK_", "HAWSER_", "HASHLOCK_"].iter().find_map(|it| name.strip_prefix(it));
    let setting = setting.map(|it| it.trim_end_matches("_MODE").trim_end_matches("_TRADING"));
    setting.is_some_and(|setting| SWITCHES.contains(&setting))
}

fn is_on(variable: &str) -> bool {
    let value = environment::variable(variable).map(|it| it.trim().to_ascii_lowercase());
    value.is_some_and(|value| !["0", "false", "no", "off"].contains(&value.as_str()))
}
