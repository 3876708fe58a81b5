//! Reads the database's URL. Nothing that leaves this file as text holds the password.

use std::error::Error;
use std::net::IpAddr;

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use crate::environment;
use crate::http::HttpSettings;

pub(super) struct Address {
    pub(super) config: Config,
    pub(super) tls: HttpSettings,
}

impl Address {
    pub(super) fn parse(url: &str, tls: &HttpSettings) -> Result<Self, String> {
        let url = url.trim();
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Err("must look like postgres://USER:PASSWORD@HOST/DATABASE".to_owned());
        }
        let (login, rest) = url.split_at(url.find('@').unwrap_or(0));
        // Part of a password would be taken for the host's name, and be looked up.
        let is_in_option = login.split_once('?').is_some_and(|(_, query)| query.contains('='));
        if is_in_option || rest.matches('@').count() > 1 {
            return Err("is ambiguous: in a password, write @ as %40 and ? as %3F".to_owned());
        }
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));

        // The client library knows fewer TLS options than the URLs that providers hand out.
        let mut tls = tls.clone();
        let mut mode = None;
        let mut others = Vec::new();
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("sslmode", name)) => mode = Some(ssl_mode(name)?),
                Some(("sslrootcert", "system")) => {}
                Some(("sslrootcert", path)) => {
                    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
                    let path = environment::absolute_path(&path);
                    tls.ca_file = Some(path.map_err(|it| format!("has a bad sslrootcert: {it}"))?);
                }
                _ => others.push(option),
            }
        }
        let mut config: Config =
            format!("{login}{place}?{}", others.join("&")).parse().map_err(unreadable)?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err("names no host".to_owned());
        }
        let usual = if is_local(&config) { SslMode::Disable } else { SslMode::Require };
        config.ssl_mode(mode.unwrap_or(usual));
        if config.get_application_name().is_none() {
            config.application_name("hawser");
        }
        Ok(Self { config, tls })
    }
}

/// The TLS mode to use. Whenever TLS is used, the certificate and the host's name are verified.
fn ssl_mode(name: &str) -> Result<SslMode, String> {
    match name {
        "disable" => Ok(SslMode::Disable),
        "prefer" => Ok(SslMode::Prefer),
        "require" | "verify-ca" | "verify-full" => Ok(SslMode::Require),
        _ => Err("has an sslmode other than disable, prefer, require, verify-ca or verify-full"
            .to_owned()),
    }
}

fn is_local(config: &Config) -> bool {
    let is_remote = |host: &Host| {
        matches!(host, Host::Tcp(name)
            if name != "localhost" && !name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()))
    };
    !config.get_hosts().iter().any(is_remote)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

/// The problem with the URL, without quoting it. The library names the option at fault and never
/// its value, but an unknown option may be the tail of a password that holds a `&`.
fn unreadable(error: tokio_postgres::Error) -> String {
    match error.source().map(ToString::to_string) {
        Some(cause) if cause.starts_with("invalid value for option") => format!("has an {cause}"),
        _ => "has an unknown or malformed option, or a character that needs percent-encoding"
            .to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Address, String> {
        Address::parse(url, &HttpSettings::default())
    }

    #[test]
    fn tls_is_required_unless_the_database_is_local_or_the_url_says_otherwise() {
        for (url, mode) in [
            ("postgres://u@db.example/j", SslMode::Require),
            ("postgres://u@localhost,db.example/j", SslMode::Require),
            ("postgres://u@localhost/j?hostaddr=192.0.2.1", SslMode::Require),
            ("postgres://u@db.example/j?sslmode=disable", SslMode::Disable),
            (" postgresql://u@[::1]:5433/j\n", SslMode::Disable),
            ("postgres://localhost/j?sslmode=verify-full&user=u", SslMode::Require),
        ] {
            assert_eq!(parse(url).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn a_password_and_a_root_file_are_read_whole() {
        let address = parse("postgres://u:a?b/c%40@db.example/j?sslrootcert=my%20ca.pem").unwrap();
        assert_eq!(address.config.get_password().unwrap(), b"a?b/c@");
        assert!(address.tls.ca_file.unwrap().ends_with("my ca.pem"));
    }

    #[test]
    fn no_refusal_holds_the_password() {
        for url in [
            "mysql://u:hunter2@db.example/j",
            "host=db.example password=hunter2",
            "postgres://u:a@hunter2@db.example/j",
            "postgres://u:hunter2/j",
            "postgres://db.example:5432/j?password=a@hunter2",
            "postgres://u:hunter2@/j",
            "postgres://db.example/j?password=a&hunter2=b",
            "postgres://db.example/j?sslmode=hunter2",
        ] {
            assert!(!parse(url).err().unwrap().contains("hunter2"), "{url}");
        }
    }
}
