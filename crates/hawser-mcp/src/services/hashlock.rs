//! The `hashlock` service under Hawser's settings.

use hawser_core::http::Http;
use hawser_core::{Service, ToolError, environment};
use hawser_hashlock::Settings;

use super::Offer;
use crate::config::{Config, Secret};

pub(super) const OFFER: Offer = Offer {
    name: "hashlock",
    summary: "Trade on Hashlock Markets, live or on paper",
    is_default: |config| config.paper || settings(config).is_ok_and(|it| it.has_credential()),
    build,
};

fn build(config: &Config) -> Result<Service, ToolError> {
    let (guard, http) = (config.guard().clone(), Http::new(config.outbound.clone()));
    Ok(hawser_hashlock::service(settings(config)?, &config.home, guard, http))
}

pub(crate) fn settings(config: &Config) -> Result<Settings, ToolError> {
    if config.paper {
        return Ok(Settings::paper());
    }
    let section = hawser_hashlock::Config::from_section(config.hashlock.written())?;
    let Some(token) = config.caller_tokens.get(OFFER.name).map(Secret::expose) else {
        return Ok(Settings::new(environment::variable, section));
    };
    // The addresses stay the server's. Of the credentials, there is only the caller's.
    let is_key = token.starts_with("hk_");
    let variable = |name: &str| match name {
        "HASHLOCK_API_KEY" => is_key.then(|| token.to_owned()),
        "HASHLOCK_ACCESS_TOKEN" => (!is_key).then(|| token.to_owned()),
        _ => environment::variable(name),
    };
    Ok(Settings::new(variable, section))
}
