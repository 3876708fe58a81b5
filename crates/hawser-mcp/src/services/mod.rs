//! The table of services. Every command learns from it what this build offers.
//!
//! To add a service, write a module with its [`ServiceDescriptor`], and list it in [`ALL`].

mod check;
mod descriptor;
#[cfg(feature = "hashlock")]
pub(crate) mod hashlock;
#[cfg(feature = "huly")]
pub(crate) mod huly;
#[cfg(feature = "lab")]
pub(crate) mod lab;
#[cfg(feature = "polar")]
mod polar;
mod prompt;
mod resource;

use hawser_core::{Naming, Service, ToolError, suggest};

pub use self::check::{Finding, Status, call_read_tool, count_networks};
pub use self::descriptor::{Checks, ServiceDescriptor};
pub use self::prompt::{Prompt, PromptArgument};
pub use self::resource::Resource;
use crate::config::{Config, ConfigError, ServiceSettings};
use crate::variables::{self, Variable};

/// Every service in this build, in listing order.
pub const ALL: &[ServiceDescriptor] = &[
    #[cfg(feature = "lab")]
    lab::DESCRIPTOR,
    #[cfg(feature = "polar")]
    polar::DESCRIPTOR,
    #[cfg(feature = "hashlock")]
    hashlock::DESCRIPTOR,
    #[cfg(feature = "huly")]
    huly::DESCRIPTOR,
];

/// The services that this build leaves out and that have keys in `config.toml`. Those keys are
/// accepted unread, so that one file serves every build.
const LEFT_OUT: &[&str] = &[
    #[cfg(not(feature = "hashlock"))]
    "hashlock",
    #[cfg(not(feature = "huly"))]
    "huly",
];

/// Reads the configuration, with the sections and variables of `descriptors`.
pub(crate) fn load_config(descriptors: &[ServiceDescriptor]) -> Result<Config, ConfigError> {
    Config::load(&settings(descriptors))
}

/// What the configuration must know of `descriptors`.
pub(crate) fn settings(descriptors: &[ServiceDescriptor]) -> Vec<ServiceSettings> {
    let built = descriptors.iter().map(|service| ServiceSettings {
        name: service.name,
        variables: service.variables,
        check_section: service.check_section,
        has_user_token: service.credential_header.is_some(),
    });
    let left_out = LEFT_OUT.iter().map(|name| ServiceSettings {
        name,
        variables: &[],
        check_section: Some(|_| Vec::new()),
        has_user_token: true,
    });
    built.chain(left_out).collect()
}

/// Hawser's own variables and then those of `descriptors`, in the order in which they are shown.
pub(crate) fn variables(
    descriptors: &[ServiceDescriptor],
) -> impl Iterator<Item = &'static Variable> {
    variables::COMMON.iter().chain(descriptors.iter().flat_map(|service| service.variables))
}

/// The `named` services, or those for which `by_default` holds when none is named.
pub(crate) fn select<'a>(
    descriptors: &'a [ServiceDescriptor],
    named: &[String],
    by_default: impl Fn(&ServiceDescriptor) -> bool,
) -> Result<Vec<&'a ServiceDescriptor>, ToolError> {
    let known = || descriptors.iter().map(|service| service.name);
    if let Some(unknown) = named.iter().find(|name| !known().any(|known| known == *name)) {
        return Err(ToolError::validation(suggest::unknown("service", unknown, known())));
    }
    let is_selected = |service: &&ServiceDescriptor| match named {
        [] => by_default(service),
        _ => named.iter().any(|name| name == service.name),
    };
    Ok(descriptors.iter().filter(is_selected).collect())
}

/// Builds the tools of `selected`.
pub(crate) fn build(
    selected: &[&ServiceDescriptor],
    config: &Config,
) -> Result<Vec<Service>, ToolError> {
    // Whoever passes the flag believes that nothing real can happen, so it is never ignored.
    if config.paper && !selected.iter().any(|service| service.has_paper_mode) {
        let on_paper = ALL.iter().filter(|service| service.has_paper_mode);
        let names: Vec<_> = on_paper.map(|service| service.name).collect();
        return Err(ToolError::validation(match names.as_slice() {
            [] => "--paper is for a service that this build leaves out.".to_owned(),
            names => format!("--paper is for the service {} alone.", names.join(" or ")),
        }));
    }
    selected.iter().map(|service| (service.build)(config)).collect()
}

/// How tools are named. They keep their bare names only when exactly one service is named, so
/// that a name never depends on which credentials happen to be set.
pub(crate) fn naming(named: &[String]) -> Naming {
    match named {
        [first, rest @ ..] if rest.iter().all(|name| name == first) => Naming::Bare,
        _ => Naming::Prefixed,
    }
}
