//! The `hashlock` service under Hawser's settings.

use hawser_core::http::Http;
use hawser_core::{Service, ToolError, environment};
use hawser_hashlock::Settings;

use super::Offer;
use crate::config::Config;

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
    Ok(Settings::new(environment::variable, section))
}
