//! The one table of variables. `--help`, `hawser install` and every manifest are made from it.
//!
//! `xtask` compiles this file too, so it uses nothing else of its crate.

/// A variable that Hawser reads.
pub struct Variable {
    /// Its name.
    pub name: &'static str,
    /// The service that reads it, or `None` for one of Hawser's own.
    pub service: Option<&'static str>,
    /// What it means, in one line.
    pub meaning: &'static str,
    /// Whether it is a credential, which is never shown or copied.
    pub is_secret: bool,
    /// Whether a set-up form asks for it. The others are for servers and unusual networks.
    pub is_asked: bool,
}

impl Variable {
    const fn secret(self) -> Self {
        Self { is_secret: true, ..self }
    }

    const fn asked(self) -> Self {
        Self { is_asked: true, ..self }
    }
}

const fn own(name: &'static str, meaning: &'static str) -> Variable {
    Variable { name, service: None, meaning, is_secret: false, is_asked: false }
}

const fn of(service: &'static str, name: &'static str, meaning: &'static str) -> Variable {
    Variable { service: Some(service), ..own(name, meaning) }
}

/// Every variable, in the order in which it is shown.
#[rustfmt::skip]
pub const ALL: &[Variable] = &[
    own("HAWSER_HOME", "Folder for state and config.toml [default: ~/.hawser]").asked(),
    own("HAWSER_APPROVAL", "Where a mainnet deal is approved: ask, outside or off [default: ask]").asked(),
    own("HAWSER_TOKEN", "Bearer token that callers of --http must send").secret(),
    own("HAWSER_DATABASE_URL", "PostgreSQL journal that several servers share [default: SQLite]").secret(),
    own("HAWSER_CA_FILE", "PEM file of roots to trust besides the system's").asked(),
    own("NODE_EXTRA_CA_CERTS", "Another name for HAWSER_CA_FILE"),
    own("HAWSER_TIMEOUT", "Seconds for one request to a service [default: 30]"),
    own("HAWSER_LOG", "What to log on stderr, such as debug or warn,hawser_core=debug"),
    own("HAWSER_LOG_FORMAT", "How log lines are written: text or json [default: text]"),
    of("polar", "POLAR_MCP_PORT", "Port of the Polar app's bridge [default: 37373]"),
    of("hashlock", "HASHLOCK_API_KEY", "Key for Hashlock's REST API. A test key uses the sandbox").secret().asked(),
    of("hashlock", "HASHLOCK_V1_URL", "Hashlock's REST API, if not where the key implies"),
    of("hashlock", "HASHLOCK_ACCESS_TOKEN", "Token for Hashlock's older GraphQL API").secret().asked(),
    of("hashlock", "HASHLOCK_ENDPOINT", "Hashlock's GraphQL API, if not the public one"),
    of("huly", "HULY_URL", "The address at which Huly opens in a browser").asked(),
    of("huly", "HULY_TOKEN", "A Huly account or workspace token. It wins over any other login").secret().asked(),
    of("huly", "HULY_EMAIL", "The Huly account's email address").asked(),
    of("huly", "HULY_PASSWORD", "The Huly account's password").secret().asked(),
    of("huly", "HULY_WORKSPACE", "Hides every Huly workspace but this one").asked(),
    of("huly", "HULY_FRONT_URL", "Another name for HULY_URL"),
    of("huly", "HULY_ACCOUNTS_URL", "Huly's account service, if not where Huly says it is"),
    of("huly", "HULY_TRANSACTOR_URL", "Huly's WebSocket service, if not where Huly says it is"),
    of("huly", "HULY_COLLABORATOR_URL", "Huly's text service, if not where Huly says it is"),
    of("huly", "HULY_WRITE_PROJECTS", "Not supported: setting it turns writes to Huly off"),
    of("huly", "HULY_CONFIRM", "The value strict is not supported, and turns writes to Huly off"),
];

/// The name and meaning of each variable that a build with `services` reads.
pub fn described(services: &[&str]) -> Vec<(&'static str, &'static str)> {
    let is_read = |it: &&Variable| it.service.is_none_or(|service| services.contains(&service));
    ALL.iter().filter(is_read).map(|variable| (variable.name, variable.meaning)).collect()
}
