//! The `polar` service, which drives a running Polar app.

use hawser_core::http::Http;
use hawser_core::{Service, environment};

use super::{Finding, ServiceDescriptor, count_networks};
use crate::config::Config;
use crate::variables::Variable;

pub(super) const DESCRIPTOR: ServiceDescriptor = ServiceDescriptor {
    variables: VARIABLES,
    checks: Some(|config| Box::pin(async { vec![check(config).await] })),
    ..ServiceDescriptor::new("polar", "Drive a running Polar app", |config| Ok(build(config)))
};

const VARIABLES: &[Variable] =
    &[Variable::new("POLAR_MCP_PORT", "Port of the Polar app's bridge [default: 37373]")];

fn build(config: &Config) -> Service {
    let port = environment::variable(hawser_polar::PORT_VARIABLE);
    let http = Http::new(config.outbound.clone());
    hawser_polar::service(port.as_deref(), &config.home, config.guard().clone(), http)
}

async fn check(config: &Config) -> Finding {
    let networks = count_networks(build(config)).await;
    let advice = "Open Polar 4 or later, and give it and Hawser the same POLAR_MCP_PORT.";
    Finding::of("polar", networks.map(|networks| format!("The app has {networks}.")), advice)
}
