//! The `polar` service under Hawser's settings.

use hawser_core::environment;
use hawser_core::http::Http;
use hawser_polar as polar;

use super::Offer;

pub(super) const OFFER: Offer = Offer {
    name: "polar",
    summary: "Drive a running Polar app",
    is_default: |_| false,
    build: |config| {
        let (guard, http) = (config.guard().clone(), Http::new(config.outbound.clone()));
        let port = environment::variable(polar::PORT_VARIABLE);
        Ok(polar::service(port.as_deref(), &config.home, guard, http))
    },
};
