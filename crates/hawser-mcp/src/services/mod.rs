//! The table of services. Every command learns from it what this build offers.

#[cfg(feature = "hashlock")]
pub(crate) mod hashlock;
#[cfg(feature = "huly")]
pub(crate) mod huly;
#[cfg(feature = "polar")]
mod polar;

use hawser_core::{Catalogue, Naming, Selection, Service, ToolError, suggest};

use crate::config::Config;

/// One row of the table.
#[derive(Clone, Copy)]
pub struct Offer {
    /// The name on the command line.
    pub name: &'static str,
    /// What an agent does with it, in one line.
    pub summary: &'static str,
    /// Whether `hawser serve` includes it when no service is named.
    pub is_default: fn(&Config) -> bool,
    /// Makes its tools. This runs at every start, so it opens nothing.
    pub build: fn(&Config) -> Result<Service, ToolError>,
}

/// Every service in this build, in listing order.
pub const ALL: &[Offer] = &[
    #[cfg(feature = "lab")]
    Offer {
        name: "lab",
        summary: "Build Lightning test networks and pay across them",
        is_default: |_| true,
        build: |config| {
            let backend = hawser_lab::Backend::Process(lab_client(config).into());
            Ok(hawser_lab::service(backend))
        },
    },
    #[cfg(feature = "polar")]
    polar::OFFER,
    #[cfg(feature = "hashlock")]
    hashlock::OFFER,
    #[cfg(feature = "huly")]
    huly::OFFER,
];

/// The lab process is this same program.
#[cfg(feature = "lab")]
pub(crate) fn lab_client(config: &Config) -> hawser_lab::LabClient {
    hawser_lab::LabClient::new(&config.home, this_program())
}

/// The daemons that the configuration names at the time of asking.
#[cfg(feature = "lab")]
pub(crate) fn lab_programs() -> hawser_lab::Programs {
    hawser_lab::Programs::new(this_program(), || {
        let config = Config::load().map_err(|cause| ToolError::invalid_state(cause.to_string()));
        Ok(config?.lab.programs)
    })
}

#[cfg(feature = "lab")]
fn this_program() -> std::path::PathBuf {
    std::env::current_exe().unwrap_or_else(|_| "hawser".into())
}

/// The catalogue of the services that [`build`] gives.
pub(crate) fn catalogue(
    offers: &[Offer],
    named: &[String],
    unnamed: impl Fn(&Offer) -> bool,
    config: &Config,
    selection: &Selection,
) -> Result<Catalogue, ToolError> {
    Catalogue::new(build(offers, named, unnamed, config)?, naming(named), selection)
}

/// Tools keep their bare names only when exactly one service is named, so that a name never
/// depends on which credentials happen to be set.
pub(crate) fn naming(named: &[String]) -> Naming {
    match named {
        [first, rest @ ..] if rest.iter().all(|name| name == first) => Naming::Bare,
        _ => Naming::Prefixed,
    }
}

/// The `named` services, or those that `unnamed` picks when there are none.
pub(crate) fn build(
    offers: &[Offer],
    named: &[String],
    unnamed: impl Fn(&Offer) -> bool,
    config: &Config,
) -> Result<Vec<Service>, ToolError> {
    let known = || offers.iter().map(|offer| offer.name);
    if let Some(unknown) = named.iter().find(|name| !known().any(|known| known == *name)) {
        return Err(ToolError::validation(suggest::unknown("service", unknown, known())));
    }
    let is_chosen = |offer: &&Offer| match named {
        [] => unnamed(offer),
        _ => named.iter().any(|name| name == offer.name),
    };
    let chosen = || offers.iter().filter(is_chosen);
    // Whoever passes the flag believes that nothing real can happen.
    if config.paper && !chosen().any(|offer| offer.name == "hashlock") {
        return Err(ToolError::validation("--paper is for the service hashlock alone."));
    }
    chosen().map(|offer| (offer.build)(config)).collect()
}
