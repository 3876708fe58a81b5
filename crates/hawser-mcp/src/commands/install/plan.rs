//! Which services a client's file serves already, and how to keep under its cap on tools.

use crate::config::Config;
use crate::install::{Client, Entry};
use crate::listing::ToolListing;
use crate::services::ServiceDescriptor;

/// How many tools the compact listing has.
const COMPACT_TOOLS: usize = 4;

pub(super) struct Plan<'a> {
    /// Each entry that runs `hawser serve`, with the names of its services.
    present: Vec<(&'a Entry, Vec<&'static str>)>,
    /// The services whose new entries get the compact listing.
    pub(super) compact: Vec<&'static str>,
    /// How many tools all of Hawser's entries then list.
    total: usize,
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        descriptors: &[ServiceDescriptor],
        config: &Config,
        wanted: &[&ServiceDescriptor],
        present: &'a [Entry],
        cap: Option<usize>,
    ) -> Self {
        let count = |service: &str| {
            let listing = ToolListing::unfiltered(descriptors, &[service.to_owned()], config);
            listing.map_or(0, |listing| listing.catalogue().entries().count())
        };
        let mut plan = Self { present: Vec::new(), compact: Vec::new(), total: 0 };
        for entry in present {
            let Some(words) = entry.serve_arguments() else { continue };
            let has = |word: &str| words.iter().any(|it| it.rsplit('=').next() == Some(word));
            let named: Vec<_> = descriptors.iter().map(|it| it.name).filter(|it| has(it)).collect();
            let is_full = has("full") || (named.len() == 1 && !has("compact"));
            let defaults =
                descriptors.iter().filter(|it| (it.is_default)(config)).map(|it| it.name);
            let served = if named.is_empty() { defaults.collect() } else { named };
            plan.total +=
                if is_full { served.iter().map(|it| count(it)).sum() } else { COMPACT_TOOLS };
            plan.present.push((entry, served));
        }
        let new = wanted.iter().filter(|service| plan.entry_for(service).is_none());
        let mut new: Vec<_> = new.map(|service| (count(service.name), service.name)).collect();
        new.sort_unstable();
        plan.total += new.iter().map(|(tools, _)| tools).sum::<usize>();
        while cap.is_some_and(|cap| plan.total > cap)
            && let Some((tools, largest)) = new.pop()
        {
            plan.total -= tools.saturating_sub(COMPACT_TOOLS);
            plan.compact.push(largest);
        }
        plan
    }

    /// The entry that serves `service` already: the one that `hawser install` wrote, or else any.
    pub(super) fn entry_for(&self, service: &ServiceDescriptor) -> Option<&'a Entry> {
        let own_name = format!("hawser-{}", service.name);
        let serving = self.present.iter().filter(|(_, served)| served.contains(&service.name));
        serving.map(|(entry, _)| *entry).min_by_key(|entry| entry.name != own_name)
    }

    /// What the user should know of the client's cap, if it has had any effect.
    pub(super) fn note(&self, client: Client) -> Option<String> {
        let cap = client.tool_cap()?;
        let rule = format!("{} takes {cap} tools from all its servers", client.title());
        if self.total > cap {
            let total = self.total;
            Some(format!(
                "{rule}, and Hawser's entries list {total}. Add --listing compact to one."
            ))
        } else {
            let compact = self.compact.join(" and ");
            (!compact.is_empty())
                .then(|| format!("{rule}, so the listing of {compact} is compact."))
        }
    }
}
