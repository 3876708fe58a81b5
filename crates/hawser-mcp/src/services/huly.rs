//! The `huly` service under Hawser's settings.

use hawser_core::http::Http;
use hawser_core::{Schema, Service, ToolError, environment};
use hawser_huly::Settings;

use super::Offer;
use crate::config::Config;

pub(super) const OFFER: Offer = Offer {
    name: "huly",
    summary: "Work in Huly's issues, documents and chat",
    // A faulty setting is reported, where leaving the service out would hide it.
    is_default: |config| settings(config).map_or(true, |settings| settings.has_credentials()),
    build,
};

fn build(config: &Config) -> Result<Service, ToolError> {
    let http = Http::new(config.outbound.clone());
    Ok(hawser_huly::service(settings(config)?, http, config.guard().clone()))
}

pub(crate) fn settings(config: &Config) -> Result<Settings, ToolError> {
    // The file's faults were reported as it was read, and their words could hold a password.
    let section = Schema::of::<hawser_huly::Config>().check(config.huly.written()).ok();
    let section = section.and_then(|section| serde_json::from_value(section.into()).ok());
    let section = section.ok_or_else(|| ToolError::validation("[huly] is not valid."))?;
    let settings = Settings::new(&config.home, section, environment::variable)?;
    Ok(match config.caller_tokens.get(OFFER.name) {
        Some(token) => settings.with_token(token.expose()),
        None => settings,
    })
}
