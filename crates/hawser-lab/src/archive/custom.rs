//! What in an archive would decide what runs on this machine.

use std::mem::take;

use schemars::JsonSchema;
use serde::Serialize;

use hawser_nodes::command::{self, default_command};
use hawser_nodes::spec::{LauncherKind, NetworkSpec, NodeSpec};

/// An image, a command or a file of settings that came with a node.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Custom {
    node_name: String,
    image: Option<String>,
    command: Option<String>,
    /// A file of settings in the node's folder.
    file: Option<String>,
    /// Whether it was kept, and so runs.
    pub(crate) kept: bool,
}

pub(super) enum Part {
    Image(String),
    Command(String),
    /// A file of settings in the node's folder.
    File(String),
}

impl Custom {
    pub(super) fn new(node: &NodeSpec, part: Part, kept: bool) -> Self {
        let node_name = node.name.clone();
        let blank = Self { node_name, image: None, command: None, file: None, kept };
        match part {
            Part::Image(image) => Self { image: Some(image), ..blank },
            Part::Command(command) => Self { command: Some(command), ..blank },
            Part::File(file) => Self { file: Some(file), ..blank },
        }
    }
}

/// Lists the custom images and commands, and drops them unless they are to be kept.
pub(super) fn collect(spec: &mut NetworkSpec, keep: bool) -> Result<Vec<Custom>, String> {
    const LONGEST_SHOWN: usize = 4_000;
    let keeps_images = keep && spec.launcher == LauncherKind::Docker;
    let mut found = Vec::new();
    for node in &mut spec.nodes {
        let default = default_command(node.implementation, node.version());
        let Some(daemon) = &mut node.daemon else { continue };
        let words = || daemon.command.split_whitespace();
        if words().next().is_none() || words().eq(default.split_whitespace()) {
            daemon.command.clear();
        }
        let image = if keeps_images { daemon.image.clone() } else { take(&mut daemon.image) };
        let text = if keep { daemon.command.clone() } else { take(&mut daemon.command) };
        command::flags(spec.launcher, node)
            .map_err(|error| format!("{}'s command is refused. {error}", node.name))?;
        if !image.is_empty() {
            found.push(Custom::new(node, Part::Image(image), keeps_images));
        }
        if !text.is_empty() {
            let cut = if text.chars().count() > LONGEST_SHOWN { "…" } else { "" };
            found.push(Custom::new(
                node,
                Part::Command(format!("{text:.LONGEST_SHOWN$}{cut}")),
                keep,
            ));
        }
    }
    Ok(found)
}
