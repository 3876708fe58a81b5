//! The table of services. Every command learns from it what this build offers.

use hawser_core::{Catalogue, Naming, Selection, Service, ToolError, suggest};

use crate::config::Config;

/// One row of the table.
pub struct Offer {
    /// The name on the command line.
    pub name: &'static str,
    /// What an agent does with it, in one line.
    pub summary: &'static str,
    /// Whether `hawser serve` includes it when no service is named.
    pub is_default: fn(&Config) -> bool,
    /// Makes its tools. This runs at every start, so it opens nothing.
    pub build: fn(&Config) -> Service,
}

/// Every service in this build, in listing order.
pub const ALL: &[Offer] = &[
    #[cfg(feature = "lab")]
    Offer {
        name: "lab",
        summary: "Build Lightning test networks and pay across them",
        is_default: |_| true,
        build: |config| {
            hawser_lightning::service(hawser_lightning::Backend::Process(lab_client(config).into()))
        },
    },
];

/// The lab process is this same program.
#[cfg(feature = "lab")]
pub(crate) fn lab_client(config: &Config) -> hawser_lightning::LabClient {
    let program = std::env::current_exe().unwrap_or_else(|_| "hawser".into());
    hawser_lightning::LabClient::new(&config.home, program)
}

/// The catalogue of the `named` services, or of those that `unnamed` picks when there are none.
///
/// Tools keep their bare names only when exactly one service is named, so that a name never
/// depends on which credentials happen to be set.
pub(crate) fn catalogue(
    offers: &[Offer],
    named: &[String],
    unnamed: impl Fn(&Offer) -> bool,
    config: &Config,
    selection: &Selection,
) -> Result<Catalogue, ToolError> {
    let known = || offers.iter().map(|offer| offer.name);
    if let Some(unknown) = named.iter().find(|name| !known().any(|known| known == *name)) {
        return Err(ToolError::validation(suggest::unknown("service", unknown, known())));
    }
    let is_chosen = |offer: &&Offer| match named {
        [] => unnamed(offer),
        _ => named.iter().any(|name| name == offer.name),
    };
    let services: Vec<_> =
        offers.iter().filter(is_chosen).map(|offer| (offer.build)(config)).collect();
    let is_single = !named.is_empty() && services.len() == 1;
    Catalogue::new(services, if is_single { Naming::Bare } else { Naming::Prefixed }, selection)
}
