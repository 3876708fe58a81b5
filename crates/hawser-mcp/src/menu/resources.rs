//! Resources. Each is another way to call a tool that only reads, so it is offered exactly when
//! that tool is, and under the same rules.

use hawser_core::{Entry, JsonObject};
use percent_encoding::percent_decode_str;

use super::Menu;

/// The MCP App that draws `show_network`'s result.
pub(crate) const APP: &str = "ui://hawser/network";

const JSON: &str = "application/json";
const MARKDOWN: &str = "text/markdown";

pub(crate) struct Resource {
    /// `hawser://SERVICE/…`, where a `{part}` is the tool's argument of that name.
    pub(crate) uri: &'static str,
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) media_type: &'static str,
    tool: &'static str,
    /// The tool's other arguments.
    given: &'static [(&'static str, &'static str)],
}

const ALL: &[Resource] = &[
    Resource {
        uri: "hawser://lab/networks",
        name: "networks",
        description: "The lab's networks, with their ids and nodes.",
        media_type: JSON,
        tool: "list_networks",
        given: &[],
    },
    Resource {
        uri: "hawser://lab/networks/{networkId}",
        name: "network",
        description: "One network's nodes, channels with both balances, and latest payments. About 1 kB a node.",
        media_type: JSON,
        tool: "show_network",
        given: &[("format", "data")],
    },
    Resource {
        uri: "hawser://hashlock/swaps",
        name: "swaps",
        description: "Your swaps, the most urgent first, with each one's next action and deadline.",
        media_type: JSON,
        tool: "list_swaps",
        given: &[],
    },
    Resource {
        uri: "hawser://hashlock/swaps/{swap_handle}",
        name: "swap",
        description: "One swap and its next action, or a request and its best bid.",
        media_type: JSON,
        tool: "swap_status",
        given: &[("max_wait_seconds", "0")],
    },
    Resource {
        uri: "hawser://huly/issues",
        name: "issues",
        description: "The open issues of your Huly projects, last changed first.",
        media_type: MARKDOWN,
        tool: "list_issues",
        given: &[("state", "open")],
    },
    Resource {
        uri: "hawser://huly/issues/{identifier}",
        name: "issue",
        description: "One Huly issue in full, by an identifier such as WEB-12.",
        media_type: MARKDOWN,
        tool: "get_issue",
        given: &[],
    },
    Resource {
        uri: "hawser://huly/workspaces/{workspace}/issues",
        name: "workspace_issues",
        description: "The open issues of one Huly workspace.",
        media_type: MARKDOWN,
        tool: "list_issues",
        given: &[("state", "open")],
    },
    Resource {
        uri: "hawser://huly/workspaces/{workspace}/issues/{identifier}",
        name: "workspace_issue",
        description: "One issue of one Huly workspace, in full.",
        media_type: MARKDOWN,
        tool: "get_issue",
        given: &[],
    },
];

impl Resource {
    pub(crate) fn is_template(&self) -> bool {
        self.uri.contains('{')
    }

    /// The tool's arguments, if `uri` is this resource's.
    pub(crate) fn arguments(&self, uri: &str) -> Option<JsonObject> {
        let given = self.given.iter().map(|(name, value)| ((*name).to_owned(), (*value).into()));
        let (mut arguments, mut parts) = (JsonObject::from_iter(given), uri.split('/'));
        for pattern in self.uri.split('/') {
            let part = parts.next()?;
            match pattern.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
                Some(name) if !part.is_empty() => {
                    let value = percent_decode_str(part).decode_utf8().ok()?;
                    arguments.insert(name.to_owned(), value.into());
                }
                _ if part == pattern => {}
                _ => return None,
            }
        }
        parts.next().is_none().then_some(arguments)
    }
}

pub(crate) fn has_app(entry: &Entry) -> bool {
    (entry.service, entry.tool.about().name) == ("lab", "show_network")
}

impl Menu {
    /// The resources on offer, each with the tool that reads it.
    pub(crate) fn resources(&self) -> impl Iterator<Item = (&'static Resource, &Entry)> {
        ALL.iter().filter_map(|resource| {
            Some((resource, self.offered(resource.uri.split('/').nth(2)?, resource.tool)?))
        })
    }

    /// The tool that [`APP`] belongs to, if it is offered.
    pub(crate) fn app_tool(&self) -> Option<&Entry> {
        self.catalogue.entries().find(|entry| has_app(entry))
    }
}
