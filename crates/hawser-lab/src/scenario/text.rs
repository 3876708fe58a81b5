//! Reading the text of a scenario or of a graph file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use hawser_core::{ErrorCode, ToolError, text};
use hawser_nodes::limits;

use super::graph;

/// How much of a file tells what it is, and so which limit its size has.
const TELLING_BYTES: u64 = 64 << 10;

/// What describes a network.
pub(crate) enum Text {
    Scenario(String),
    Graph(String),
}

impl Text {
    pub(crate) fn given(text: &str) -> Result<Self, ToolError> {
        let text = text.trim_start_matches('\u{feff}');
        if graph::is_graph(text) {
            return Ok(Self::Graph(text.to_owned()));
        }
        limits::SCENARIO_SIZE.check(text.len())?;
        Ok(Self::Scenario(text.to_owned()))
    }

    /// This blocks.
    pub(crate) fn read(path: &Path) -> Result<Self, ToolError> {
        let shown = path.display();
        let file = path.metadata().ok().filter(|file| file.is_file());
        let file = file.ok_or_else(|| {
            ToolError::new(ErrorCode::NotFound, format!("There is no file at {shown}."))
        })?;
        let is_graph = is_graph_file(path);
        if is_graph { limits::GRAPH_SIZE } else { limits::SCENARIO_SIZE }.check(file.len())?;
        let bytes = std::fs::read(path).map_err(|cause| {
            ToolError::invalid_state(format!("Could not read {shown}: {cause}."))
        })?;
        let text = text::decode(&bytes).into_text().map_err(|line| {
            ToolError::validation(format!("{shown}, line {line}: {}", text::DAMAGE_ADVICE))
        })?;
        Ok(if is_graph { Self::Graph(text) } else { Self::Scenario(text) })
    }
}

/// Whether `path` is a file that starts as a graph file does.
pub(crate) fn is_graph_file(path: &Path) -> bool {
    let mut start = Vec::new();
    // A pipe would block on opening, and a zip may hold a graph's keys as they are.
    path.is_file()
        && File::open(path).and_then(|it| it.take(TELLING_BYTES).read_to_end(&mut start)).is_ok()
        && !start.starts_with(b"PK")
        && graph::is_graph(&text::decode(&start).text)
}
