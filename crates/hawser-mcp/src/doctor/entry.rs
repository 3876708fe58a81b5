//! One entry of a client's file, run as that client would run it.

use std::io;
use std::process::{Output, Stdio};
use std::time::Duration;

use hawser_core::environment;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::Report;
use crate::install::{Client, Entry};
use crate::services::{self, Finding, Status};

/// The time allowed for a server's first answers, which is what the official clients allow.
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// The time allowed for all checks. Each has its own timeout, so this only ends a program that hangs.
const CHECKS_TIMEOUT: Duration = Duration::from_secs(600);

/// Starts the entry's server and lists its tools. Then the entry's own program, with the entry's
/// variables, checks the services: it may be another version, or live in a container.
///
/// `doctor_arguments` turns the words from `serve` on into those for `doctor`, or refuses them.
pub(crate) async fn check_entry(
    client: Client,
    entry: &Entry,
    doctor_arguments: impl Fn(&[String]) -> Result<Vec<String>, String>,
) -> Vec<Finding> {
    let serve_at = entry.args.iter().position(|word| word == "serve").unwrap_or(0);
    let (launcher, serve) = entry.args.split_at(serve_at);
    let mut findings = match doctor_arguments(serve) {
        Err(problem) => vec![Finding::failed("start", problem, "Correct the entry's args.")],
        Ok(doctor) => match start(client, entry).await {
            started if started.status == Status::Failed => vec![started],
            started => {
                let checks = run_checks(client, entry, &[launcher, &doctor].concat()).await;
                std::iter::once(started).chain(checks).collect()
            }
        },
    };
    findings.iter_mut().for_each(|finding| finding.entry = Some(entry.name.clone()));
    findings
}

async fn start(client: Client, entry: &Entry) -> Finding {
    let params = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "hawser-doctor", "version": env!("CARGO_PKG_VERSION")},
    });
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
    ];
    let input = messages.map(|message| format!("{message}\n")).concat();
    let output = match run(command(client, entry, &entry.args), &input, START_TIMEOUT).await {
        Ok(output) => output,
        Err(cause) => {
            let fix = format!(
                "Run `hawser install {}` with the entry's service, or correct its command.",
                client.name()
            );
            return Finding::failed(
                "start",
                format!("Cannot run {}: {cause}.", entry.command),
                fix,
            );
        }
    };
    let answers = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let answers: Vec<_> = answers.map_while(Result::ok).collect();
    let find = |pointer| answers.iter().find_map(|answer| answer.pointer(pointer));
    match (find("/result/serverInfo/version"), find("/result/tools")) {
        (Some(Value::String(version)), Some(Value::Array(tools))) => {
            Finding::ok("start", format!("Hawser {version} lists {} tools.", tools.len()))
        }
        _ => Finding::failed("start", error_output(&output), "Correct what it names."),
    }
}

async fn run_checks(client: Client, entry: &Entry, arguments: &[String]) -> Vec<Finding> {
    let problem = match run(command(client, entry, arguments), "", CHECKS_TIMEOUT).await {
        Ok(output) => match serde_json::from_slice::<Report>(&output.stdout) {
            Ok(report) => return report.checks,
            Err(_) => error_output(&output),
        },
        Err(cause) => format!("Cannot run {}: {cause}.", entry.command),
    };
    vec![Finding::failed("services", problem, "Run the entry's command with `doctor` for `serve`.")]
}

fn command(client: Client, entry: &Entry, arguments: &[String]) -> Command {
    let filled = |text: &str| match client.fills_in_references() {
        true => fill_in(text, environment::variable),
        false => text.to_owned(),
    };
    let mut command = Command::new(filled(&entry.command));
    command.args(arguments.iter().map(|argument| filled(argument)));
    // A credential that only this shell has would hide the very fault that is being looked for.
    for name in services::variables(services::ALL).map(|variable| variable.name) {
        let is_listed =
            entry.env_vars.iter().any(|listed| listed == name || listed["name"] == name);
        if !client.inherits_shell_variables() && !is_listed {
            command.env_remove(name);
        }
    }
    for (name, value) in entry.env.iter().filter(|(_, value)| !value.is_null()) {
        command.env(name, value.as_str().map_or_else(|| value.to_string(), filled));
    }
    command
}

/// Replaces `${NAME}`, `${env:NAME}` and `${NAME:-fallback}`. What only the client can fill in
/// stays, and Hawser takes that for unset.
fn fill_in(text: &str, variable: impl Fn(&str) -> Option<String>) -> String {
    let mut pieces = text.split("${");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let replaced = piece.split_once('}').and_then(|(reference, rest)| {
            let (name, fallback) = match reference.split_once(":-") {
                Some((name, fallback)) => (name, Some(fallback.to_owned())),
                None => (reference.trim_start_matches("env:"), None),
            };
            Some(variable(name).or(fallback)? + rest)
        });
        filled += &replaced.unwrap_or_else(|| format!("${{{piece}"));
    }
    filled
}

async fn run(mut command: Command, input: &str, timeout: Duration) -> io::Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // A program that has exited already explains itself on stderr.
        drop(stdin.write_all(input.as_bytes()).await);
    }
    let late = format!("it did not finish in {} seconds", timeout.as_secs());
    tokio::time::timeout(timeout, child.wait_with_output())
        .await
        .map_err(|_| io::Error::other(late))?
}

/// The first lines of the error that a program printed.
fn error_output(output: &Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let from_error = stderr.find("error: ").map_or(&*stderr, |start| &stderr[start..]);
    match Vec::from_iter(from_error.trim().lines().take(5)).join("\n") {
        stderr if stderr.is_empty() => format!("It gave no answer ({}).", output.status),
        stderr => stderr,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_filled_in_where_they_can_be() {
        let variable = |name: &str| (name == "A").then(|| "1".to_owned());
        for (text, expected) in [
            ("${A}/${env:A}/x", "1/1/x"),
            ("${A:-2}${B:-3}", "13"),
            ("${input:token}", "${input:token}"),
            ("$A ${A", "$A ${A"),
        ] {
            assert_eq!(fill_in(text, variable), expected);
        }
    }
}
