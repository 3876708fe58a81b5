//! The `lab` service, whose tools run in the lab process.

use std::path::PathBuf;

use hawser_core::{Service, ToolError};
use hawser_lab::{Availability, Backend, LabClient, Programs};

use super::{Finding, Prompt, PromptArgument, Resource, ServiceDescriptor, count_networks};
use crate::config::Config;

pub(crate) const DESCRIPTOR: ServiceDescriptor = ServiceDescriptor {
    is_default: |_| true,
    // It keeps its own records, and nothing in it is real.
    is_guarded: false,
    checks: Some(|config| Box::pin(async { vec![check_lab(config).await, check_daemons().await] })),
    prompts: PROMPTS,
    resources: RESOURCES,
    graph_tool: Some("show_network"),
    ..ServiceDescriptor::new("lab", "Build Lightning test networks and pay across them", |config| {
        Ok(build(config))
    })
};

const PROMPTS: &[Prompt] = &[Prompt {
    name: "debug_payment",
    title: "Debug a failed payment",
    description: "Finds why a payment fails in a lab network, and the smallest fix.",
    arguments: &[
        PromptArgument::required("network", "The network's id or name"),
        PromptArgument::optional("from", "The node that pays"),
        PromptArgument::optional("to", "The node to be paid, or its invoice"),
        PromptArgument::optional("amount", "In satoshis"),
    ],
    text:
        "\
Find out why a payment fails in my Lightning test network. Change nothing until I agree.

1. Get the network's id from `list_networks`, and look at it with `show_network`. Note stopped \
nodes, channels that are not active, and which side of each channel holds the funds.
2. If I have not said which payment, look in `list_payments` for one that failed or is pending. \
One that found no route is not listed, so ask me if there is none. Read an invoice with \
`decode_invoice`, and check its expiry, amount and payee.
3. Ask `query_route` for the same payer, payee and amount. Its error names what is in the way.
4. Confirm that with `list_channels` on the node concerned, comparing spendable with the amount, \
and with `get_node_events`.
5. Tell me the cause in a sentence or two, with the figures, and the smallest change that fixes it.",
}];

const RESOURCES: &[Resource] = &[
    Resource {
        uri: "hawser://lab/networks",
        name: "networks",
        description: "The lab's networks, with their ids and nodes.",
        media_type: Resource::JSON,
        tool: "list_networks",
        fixed_arguments: &[],
        check: Ok,
    },
    Resource {
        uri: "hawser://lab/networks/{networkId}",
        name: "network",
        description: "One network's nodes, channels with both balances, and latest payments. \
            About 1 kB a node.",
        media_type: Resource::JSON,
        tool: "show_network",
        fixed_arguments: &[("format", "data")],
        check: Ok,
    },
];

pub(super) fn build(config: &Config) -> Service {
    let mut service = hawser_lab::service(Backend::Process(client(config).into()));
    service.tools.retain(|tool| tool.about().toolset != hawser_lab::CONSOLE_TOOLSET);
    service
}

/// A client of the lab process, which it starts from this same program.
pub(crate) fn client(config: &Config) -> LabClient {
    LabClient::new(&config.home, this_program())
}

/// The daemons' programs. The configuration is read anew at each use, since the lab lives long.
pub(crate) fn programs() -> Programs {
    Programs::new(this_program(), || match super::load_config(super::ALL) {
        Ok(config) => Ok(config.lab.programs),
        Err(cause) => Err(ToolError::invalid_state(cause.to_string())),
    })
}

fn this_program() -> PathBuf {
    std::env::current_exe().unwrap_or_else(|_| "hawser".into())
}

async fn check_lab(config: &Config) -> Finding {
    let lab = client(config);
    let home = config.home.display();
    let was_stopped = lab.status().await.is_ok_and(|status| !status.running);
    let networks = count_networks(build(config)).await;
    // A check should leave no process behind. Stopping the lab loses nothing.
    if was_stopped {
        drop(lab.stop().await);
    }
    let advice = format!("Make {home} a folder that you can write to, or set HAWSER_HOME to one.");
    Finding::of("lab", networks.map(|networks| format!("{networks} in {home}.")), &advice)
}

/// Lists the daemons that can run. The lab works without any, so their absence is no failure.
async fn check_daemons() -> Finding {
    let mut found = Vec::new();
    let mut missing = Vec::new();
    let mut fixes = Vec::new();
    for (name, outcome) in programs().availability().await {
        match outcome {
            Availability::Installed(version) if name == "bitcoind" => {
                found.push(format!("{name} {version} (ask for the version 'installed')"));
            }
            Availability::Installed(version) => found.push(format!("{name} {version}")),
            Availability::Misconfigured(error) => return Finding::of("daemons", Err(error), ""),
            Availability::Unusable(error) => {
                missing.push(name);
                fixes.extend(
                    matches!(name, "lnd" | "docker")
                        .then(|| format!("{error} {}", error.recovery_hint)),
                );
            }
        }
    }
    if found.is_empty() {
        let advice = fixes.join("\nOr else: ");
        return Finding::skipped(
            "daemons",
            format!("None can run, so only ldk nodes can.\n{advice}"),
        );
    }
    let lacking = (!missing.is_empty()).then(|| format!(" Not usable: {}.", missing.join(", ")));
    Finding::ok("daemons", format!("{}.{}", found.join(", "), lacking.unwrap_or_default()))
}
