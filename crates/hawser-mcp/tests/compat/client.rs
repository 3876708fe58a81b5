//! Runs the binary in a temporary home, as a command and as an MCP server.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// The prefixes of Hawser's variables. The developer's own settings must not reach the binary.
const SETTINGS: [&str; 4] = ["HAWSER_", "HASHLOCK_", "HULY_", "POLAR_"];

/// The binary to test in place of this checkout's, such as a release to record from.
pub(crate) fn other_binary() -> Option<PathBuf> {
    std::env::var_os("HAWSER_TEST_BINARY").map(PathBuf::from)
}

/// A temporary `HAWSER_HOME` with the variables to run in it. Dropping it stops its lab.
pub(crate) struct Home {
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Home {
    pub(crate) fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new() }
    }

    pub(crate) fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// `hawser` with the words of `line` as its arguments.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command =
            Command::new(other_binary().unwrap_or(env!("CARGO_BIN_EXE_hawser").into()));
        for (name, _) in std::env::vars_os() {
            if SETTINGS.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.args(line.split_whitespace()).envs(self.variables.iter().cloned());
        command.env("HAWSER_HOME", self.path()).current_dir(self.path());
        command.env("DOCKER_HOST", format!("unix://{}/no-engine", self.path().display()));
        command
    }

    /// What a command prints, which must succeed.
    #[track_caller]
    pub(crate) fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// Starts `hawser serve` with `arguments`.
    pub(crate) fn serve(&self, arguments: &str) -> Server {
        let mut command = self.command(&format!("serve {arguments}"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        Server { process, output, last_id: 0 }
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.command("lab stop").output().ok();
    }
}

/// An MCP server on standard input and output.
pub(crate) struct Server {
    process: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl Server {
    /// The whole answer to a request, with its `result` or its `error`.
    pub(crate) fn request(&mut self, method: &str, mut params: Value) -> Value {
        self.last_id += 1;
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let request =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        writeln!(self.process.stdin.as_mut().unwrap(), "{request}").unwrap();
        let messages = (&mut self.output).lines();
        let mut messages = messages.map(|line| line.unwrap().parse::<Value>().unwrap());
        messages.find(|message| message["id"] == self.last_id).expect("an answer")
    }

    /// The MCP result of a call, whether the tool failed or not.
    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut answer = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert!(answer["result"].is_object(), "{tool}: {answer}");
        answer["result"].take()
    }

    /// The JSON of a call that must succeed.
    #[track_caller]
    pub(crate) fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.call(tool, arguments);
        assert!(result["isError"] != true, "{tool}: {}", text(&result));
        result["structuredContent"].take()
    }

    /// The `error` of a call that must fail.
    #[track_caller]
    pub(crate) fn error(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments);
        assert!(result["isError"] == true, "{tool} succeeded: {result}");
        text(&result).parse::<Value>().unwrap()["error"].take()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes the server's input, at which it exits.
        self.process.wait().ok();
    }
}

/// The first text block of an MCP result.
pub(crate) fn text(result: &Value) -> &str {
    let text = items(&result["content"]).iter().find_map(|block| block["text"].as_str());
    text.unwrap_or_default()
}

/// The items of a list, or none if it is absent.
pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// `object` with the fields of `more`.
pub(crate) fn with(object: &Value, more: Value) -> Value {
    let mut fields = object.as_object().unwrap().clone();
    fields.extend(more.as_object().unwrap().clone());
    fields.into()
}
