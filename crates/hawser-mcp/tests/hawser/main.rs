//! The built binary, for what only a real process shows.
#![cfg(test)]

#[cfg(all(unix, feature = "lab"))]
mod apps;
#[cfg(all(feature = "lab", feature = "polar"))]
mod bridge;
mod catalogue;
#[cfg(all(feature = "hashlock", feature = "lab"))]
mod console;
#[cfg(all(feature = "hashlock", feature = "huly", feature = "lab"))]
mod console_huly;
#[cfg(all(feature = "hashlock", feature = "lab"))]
mod console_journal;
#[cfg(all(feature = "hashlock", feature = "lab"))]
mod console_swaps;
#[cfg(all(unix, feature = "lab"))]
mod daemons;
#[cfg(feature = "lab")]
mod doctor;
#[cfg(feature = "hashlock")]
mod hashlock;
#[cfg(all(feature = "hashlock", feature = "lab"))]
mod http;
#[cfg(feature = "huly")]
mod huly;
mod install;
#[cfg(all(unix, feature = "lab"))]
mod lab;
#[cfg(all(unix, feature = "hashlock", feature = "lab"))]
mod paper_on_lab;
#[cfg(all(feature = "hashlock", feature = "postgres"))]
mod postgres;
mod process;
#[cfg(feature = "hashlock")]
mod rehearsal;
#[cfg(all(feature = "hashlock", feature = "huly", feature = "lab"))]
mod resources;
#[cfg(all(feature = "hashlock", feature = "huly", feature = "lab"))]
mod search;
#[cfg(all(unix, feature = "lab"))]
mod sizes;
#[cfg(all(unix, feature = "hashlock"))]
mod terminal;

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// None of the user's own settings or credentials reach it.
fn hawser(home: &TempDir, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hawser"));
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if ["HAWSER_", "HASHLOCK_", "HULY_", "POLAR_"].iter().any(|start| text.starts_with(start)) {
            command.env_remove(name);
        }
    }
    command.args(arguments).env("HAWSER_HOME", home.path());
    // Nor does it reach the user's Docker engine.
    command.env("DOCKER_HOST", format!("unix://{}/no-engine", home.path().display()));
    command
}

/// What `command` prints, which must end with `code`.
fn json_of(mut command: Command, code: i32) -> Value {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

fn stateless(method: &str, mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

/// The answer of the server that `command` starts to one request.
fn over_stdio(mut command: Command, method: &str, params: Value) -> Value {
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(server.stdin.take().unwrap(), "{}", stateless(method, params)).unwrap();
    serde_json::from_slice(&server.wait_with_output().unwrap().stdout).unwrap()
}
