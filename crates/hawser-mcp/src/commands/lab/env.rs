//! `hawser lab env`.

use std::collections::BTreeMap;
use std::path::Path;

use hawser_core::{Catalogue, ToolError};
use serde_json::json;

use crate::connection::record::{Network, Node};
use crate::connection::variables;
use crate::terminal;

/// How many nodes a note names.
const MOST_NAMES: usize = 8;

#[derive(clap::Args)]
pub(in crate::commands) struct Env {
    /// The network's id or name
    network: String,
    /// Print one JSON object, in place of a POSIX shell's `export` lines
    #[arg(long)]
    json: bool,
    /// First open the ports of every built-in node
    #[arg(long)]
    open: bool,
}

impl Env {
    pub(super) async fn run(self, lab: &Catalogue, home: &Path) -> Result<String, ToolError> {
        let mut network = Network::find(lab, &self.network).await?;
        if self.open {
            let names = network.built_in_names(|_| true);
            network = Network::open_ports(lab, network.id, &names).await?;
        }
        terminal::print_to_stderr(&notes(&network));
        let variables = variables::of(&network, home);
        Ok(if self.json {
            terminal::json(&json!(variables))
        } else {
            variables::exports(&variables)
        })
    }
}

/// Says which nodes an app cannot reach with these variables, and what to do about it.
fn notes(network: &Network) -> String {
    let id = network.id;
    let names = |is_meant: &dyn Fn(&Node) -> bool| {
        Vec::from_iter(network.nodes.iter().filter(|it| is_meant(it)).map(|it| it.name.as_str()))
    };
    let mut counts = BTreeMap::<_, usize>::new();
    for node in &network.nodes {
        *counts.entry(variables::name(&node.name)).or_default() += 1;
    }
    let groups = [
        (
            "No ports are open on",
            names(&|node| node.is_built_in() && !node.has_api_port()),
            format!("Open them all with `hawser lab env {id} --open`, or one with open_ports."),
        ),
        (
            "Not running:",
            names(&|node| !node.is_running()),
            format!("`hawser call lab start_network networkId={id}` starts every node."),
        ),
        (
            "These nodes' variables have the same names:",
            names(&|node| counts.get(&variables::name(&node.name)) > Some(&1)),
            "Tell them apart with rename_node.".to_owned(),
        ),
    ];
    let note = |(what, names, advice): (&str, Vec<&str>, String)| {
        let more = names.len().saturating_sub(MOST_NAMES);
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        let shown = Vec::from_iter(names.into_iter().take(MOST_NAMES)).join(", ");
        format!("note: {what} {shown}{more}. {advice}\n")
    };
    groups.into_iter().filter(|(_, names, _)| !names.is_empty()).map(note).collect()
}
