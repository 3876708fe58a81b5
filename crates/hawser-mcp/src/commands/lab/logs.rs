//! `hawser lab logs`.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::Duration;

use hawser_core::{Catalogue, ToolError};
use serde::Deserialize;
use serde_json::json;

use crate::commands::Failure;
use crate::connection::call_for;
use crate::connection::record::{Implementation, Network};
use crate::terminal;

/// How often `--follow` looks for new lines.
const POLL_PERIOD: Duration = Duration::from_millis(200);
/// How much of a file's start is compared, to notice that it has been replaced.
const START_BYTES: u64 = 256;

#[derive(clap::Args)]
pub(in crate::commands) struct Logs {
    /// The network's id or name
    network: String,
    /// The node's name
    node: String,
    /// Go on printing new lines, until interrupted
    #[arg(long, short)]
    follow: bool,
    /// For an ldk node: print LDK's own lines, in place of the node's events
    #[arg(long)]
    ldk: bool,
}

impl Logs {
    pub(super) async fn run(self, lab: &Catalogue) -> Result<String, Failure> {
        let network = Network::find(lab, &self.network).await?;
        let node = network.node(&self.node)?;
        let mut source = match (node.is_built_in(), node.implementation) {
            (true, Implementation::Bitcoind) => {
                let message = format!("{} is a built-in wallet, and keeps no log.", node.name);
                let hint = "get_mempool and get_transaction show what happened on chain.";
                return Err(ToolError::invalid_state(message).hint(hint).into());
            }
            (false, _) if self.ldk => return Err(Failure::usage("--ldk is for an ldk node.")),
            (false, _) if !network.is_in_docker => {
                Source::File(LogFile::at(network.folder_of(node).join("output.log")))
            }
            _ => Source::Recent { seen: Vec::new() },
        };
        loop {
            let lines = match &mut source {
                Source::File(file) => file.new_lines()?,
                Source::Recent { seen } => {
                    let recent = self.recent_lines(lab, network.id).await?;
                    let new = recent[overlap(seen, &recent)..].to_vec();
                    *seen = recent;
                    new
                }
            };
            match print(&lines) {
                Err(cause) if cause.kind() == ErrorKind::BrokenPipe => return Ok(String::new()),
                printed => printed?,
            }
            if !self.follow {
                return Ok(String::new());
            }
            tokio::time::sleep(POLL_PERIOD).await;
        }
    }

    /// All the lines that `get_node_events` has, oldest first.
    async fn recent_lines(&self, lab: &Catalogue, id: u32) -> Result<Vec<String>, ToolError> {
        let (mut lines, mut offset) = (Vec::new(), 0);
        loop {
            let arguments =
                json!({"networkId": id, "nodeName": self.node, "log": self.ldk, "offset": offset});
            let page: Page = call_for(lab, "get_node_events", arguments).await?;
            let events = page.events.iter().map(Event::line);
            let mut older: Vec<_> = events.chain(page.log).rev().collect();
            offset += older.len();
            // Lines that were added meanwhile have moved this page onto the one before it.
            older.truncate(older.len() - overlap(&older, &lines));
            lines.splice(..0, older);
            if page.omitted.is_none() {
                return Ok(lines);
            }
        }
    }
}

enum Source {
    /// What a daemon's process prints.
    File(LogFile),
    /// The last lines that the lab keeps of a built-in node or gets from a container.
    Recent { seen: Vec<String> },
}

/// A page of `get_node_events`, newest first.
#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    events: Vec<Event>,
    #[serde(default)]
    log: Vec<String>,
    omitted: Option<String>,
}

#[derive(Deserialize)]
struct Event {
    number: u64,
    time: i64,
    height: u32,
    kind: String,
    text: String,
}

impl Event {
    fn line(&self) -> String {
        let Self { number, time, height, kind, text } = self;
        let time = jiff::Timestamp::from_second(*time).unwrap_or(jiff::Timestamp::MAX);
        format!("{time} #{number} block {height} {kind}: {text}")
    }
}

/// A file that grows, and that a daemon's restart replaces.
struct LogFile {
    path: PathBuf,
    /// Its first bytes, at the last look.
    start: Vec<u8>,
    /// How many of its bytes have been given out.
    offset: u64,
}

impl LogFile {
    fn at(path: PathBuf) -> Self {
        Self { path, start: Vec::new(), offset: 0 }
    }

    /// The whole lines that have been added since the last call.
    fn new_lines(&mut self) -> io::Result<Vec<String>> {
        let mut file = match std::fs::File::open(&self.path) {
            // The daemon has never run, or is about to run again.
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            opened => opened?,
        };
        let (mut start, mut added) = (Vec::new(), Vec::new());
        (&file).take(START_BYTES).read_to_end(&mut start)?;
        if !start.starts_with(&self.start) || file.metadata()?.len() < self.offset {
            self.offset = 0;
        }
        self.start = start;
        file.seek(SeekFrom::Start(self.offset))?;
        file.read_to_end(&mut added)?;
        added.truncate(added.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        self.offset += added.len() as u64;
        Ok(String::from_utf8_lossy(&added).lines().map(str::to_owned).collect())
    }
}

/// How many lines at the end of `earlier` are also the start of `later`.
fn overlap(earlier: &[String], later: &[String]) -> usize {
    (1..=later.len()).rev().find(|count| earlier.ends_with(&later[..*count])).unwrap_or(0)
}

/// Unlike [`terminal::print`] it reports a closed pipe, at which `--follow` ends.
fn print(lines: &[String]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    for line in lines {
        writeln!(stdout, "{}", terminal::escape_controls(&line.replace('\t', "    ")))?;
    }
    stdout.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_overlap_of_two_windows_is_the_longest_one() {
        let lines = |text: &str| Vec::from_iter(text.chars().map(String::from));
        for (earlier, later, shared) in
            [("", "ab", 0), ("ab", "ab", 2), ("abc", "bcd", 2), ("aa", "aaa", 2), ("ab", "cd", 0)]
        {
            assert_eq!(overlap(&lines(earlier), &lines(later)), shared, "{earlier} {later}");
        }
    }

    #[test]
    fn a_file_gives_each_whole_line_once_and_starts_again_when_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let mut file = LogFile::at(folder.path().join("output.log"));
        assert_eq!(file.new_lines().unwrap(), [""; 0]);
        for (content, new) in [
            ("one\ntw", vec!["one"]),
            ("one\ntwo\n", vec!["two"]),
            ("one\ntwo\n", vec![]),
            ("a longer second run\n", vec!["a longer second run"]),
        ] {
            std::fs::write(&file.path, content).unwrap();
            assert_eq!(file.new_lines().unwrap(), new);
        }
    }
}
