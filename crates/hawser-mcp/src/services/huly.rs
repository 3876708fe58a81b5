//! The `huly` service under Hawser's settings.

use hawser_core::http::Http;
use hawser_core::{Service, ToolError, environment};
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
    let section: Option<_> = serde_json::from_value(config.huly.written())
        .map_err(|cause| ToolError::validation(format!("In [huly]: {cause}.")))?;
    let settings = Settings::new(&config.home, section.unwrap_or_default(), environment::variable)?;
    Ok(match config.caller_tokens.get(OFFER.name) {
        Some(token) => settings.with_token(token.expose()),
        None => settings,
    })
}
