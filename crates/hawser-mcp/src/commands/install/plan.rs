//! Which services a client's file serves already, and how to keep under its cap on tools.

use clap::Parser;

use crate::commands::serve::Serve;
use crate::config::{Config, ListingMode};
use crate::install::{Client, Entry};
use crate::listing::{Gateway, ToolListing};
use crate::services::ServiceDescriptor;

const COMPACT_TOOLS: usize = Gateway::ALL.len();

/// The name of the entry that `hawser install` writes for `service`.
pub(super) fn entry_name(service: &ServiceDescriptor) -> String {
    format!("hawser-{}", service.name)
}

pub(super) struct Plan<'a> {
    present: Vec<Served<'a>>,
    /// The services whose new entries get the compact listing.
    pub(super) compact: Vec<&'static str>,
    /// How many tools all of Hawser's entries then list.
    total: usize,
}

/// What an entry in the file offers its client.
pub(super) struct Served<'a> {
    pub(super) entry: &'a Entry,
    pub(super) is_paper: bool,
    services: Vec<&'static str>,
    tools: usize,
}

impl<'a> Served<'a> {
    /// `None` if the entry is turned off, or does not start a server.
    fn by(entry: &'a Entry, descriptors: &[ServiceDescriptor], config: &Config) -> Option<Self> {
        let words = entry.serve_arguments().filter(|_| entry.is_on())?.iter().map(String::as_str);
        let serve = Serve::try_parse_from(std::iter::once("serve").chain(words)).ok()?;
        let mut config = serve.with_flags(config);
        // The entry's own credentials make a service a default one, as this shell's do.
        let is_default = |service: &ServiceDescriptor| {
            let mut secrets = service.variables.iter().filter(|variable| variable.is_secret);
            (service.is_default)(&config) || secrets.any(|it| entry.env.contains_key(it.name))
        };
        let is_served = |service: &&ServiceDescriptor| match serve.services.as_slice() {
            [] => is_default(service),
            named => named.iter().any(|name| name == service.name),
        };
        let services: Vec<_> = descriptors.iter().filter(is_served).map(|it| it.name).collect();
        if serve.services.is_empty() {
            config.serve.listing.get_or_insert(ListingMode::Compact);
        }
        let tools = listed_count(descriptors, &services, &config);
        Some(Self { entry, is_paper: config.paper, services, tools })
    }
}

fn listed_count(descriptors: &[ServiceDescriptor], services: &[&str], config: &Config) -> usize {
    let named: Vec<_> = services.iter().map(|name| (*name).to_owned()).collect();
    ToolListing::for_server(descriptors, &named, config).map_or(0, |listing| listing.listed_count())
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        descriptors: &[ServiceDescriptor],
        config: &Config,
        wanted: &[&ServiceDescriptor],
        entries: &'a [Entry],
        cap: Option<usize>,
    ) -> Self {
        let present = entries.iter().filter_map(|entry| Served::by(entry, descriptors, config));
        let mut plan = Self { present: present.collect(), compact: Vec::new(), total: 0 };
        let count = |service: &str| listed_count(descriptors, &[service], config);
        let new = wanted.iter().filter(|service| {
            plan.entry_for(service).is_none()
                && entries.iter().all(|entry| entry.name != entry_name(service))
        });
        let mut new: Vec<_> = new.map(|service| (count(service.name), service.name)).collect();
        new.sort_unstable();
        let listed = plan.present.iter().map(|served| served.tools);
        plan.total = listed.chain(new.iter().map(|(tools, _)| *tools)).sum();
        while cap.is_some_and(|cap| plan.total > cap)
            && let Some((tools, largest)) = new.pop()
        {
            plan.total -= tools.saturating_sub(COMPACT_TOOLS);
            plan.compact.push(largest);
        }
        plan
    }

    /// The entry that serves `service` already: the one that `hawser install` wrote, or else any.
    pub(super) fn entry_for(&self, service: &ServiceDescriptor) -> Option<&Served<'a>> {
        let own_name = entry_name(service);
        let serving = self.present.iter().filter(|served| served.services.contains(&service.name));
        serving.min_by_key(|served| served.entry.name != own_name)
    }

    /// The fewest present entries whose compact listing would bring the total within `cap`.
    fn entries_to_compact(&self, cap: usize) -> Vec<&str> {
        let mut full: Vec<_> = self.present.iter().filter(|it| it.tools > COMPACT_TOOLS).collect();
        full.sort_by_key(|served| served.tools);
        let (mut total, mut names) = (self.total, Vec::new());
        while total > cap
            && let Some(largest) = full.pop()
        {
            total -= largest.tools - COMPACT_TOOLS;
            names.push(largest.entry.name.as_str());
        }
        names
    }

    /// What the user should know of the client's cap, if it has had any effect.
    pub(super) fn note(&self, client: Client) -> Option<String> {
        let cap = client.tool_cap()?;
        let rule = format!("{} takes {cap} tools from all its servers", client.title());
        if self.total > cap {
            let total = self.total;
            let largest = self.entries_to_compact(cap).join(" and ");
            Some(format!(
                "{rule}, and Hawser's entries list {total}. Add --listing compact to {largest}."
            ))
        } else {
            let compact = self.compact.join(" and ");
            (!compact.is_empty())
                .then(|| format!("{rule}, so the listing of {compact} is compact."))
        }
    }
}
