//! Exit codes, standard streams of every kind, and signals.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::hawser;

/// The id comes back in the answer, so a long one overfills the buffers in both directions.
fn ping(input: &mut impl Write, output: impl Read) {
    let id = "a".repeat(1 << 20);
    let request = json!({"jsonrpc": "2.0", "id": id, "method": "ping"});
    input.write_all(format!("{request}\n").as_bytes()).unwrap();
    let line = BufReader::new(output).lines().next().unwrap().unwrap();
    let answer: Value = serde_json::from_str(&line).unwrap();
    assert!(answer == json!({"jsonrpc": "2.0", "id": id, "result": {}}));
}

#[test]
fn the_version_is_printed_and_a_misspelt_flag_names_the_nearest() {
    let home = tempdir().unwrap();
    let version = hawser(&home, &["--version"]).output().unwrap();
    assert_eq!(version.stdout, format!("hawser {}\n", env!("CARGO_PKG_VERSION")).as_bytes());
    let misspelt = hawser(&home, &["serve", "--readonly"]).output().unwrap();
    assert_eq!(misspelt.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&misspelt.stderr).contains("'--read-only'"));
}

#[test]
fn a_faulty_configuration_is_wrong_usage() {
    let home = tempdir().unwrap();
    std::fs::write(home.path().join("config.toml"), "[serve]\nreadonly = true").unwrap();
    let output = hawser(&home, &["serve"]).output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    assert!(String::from_utf8_lossy(&output.stderr).contains("config.toml, line 2"));
}

#[test]
fn a_faulty_variable_is_named() {
    let home = tempdir().unwrap();
    let cases: Vec<(_, std::ffi::OsString)> = vec![
        ("HAWSER_APPROVAL", "of".into()),
        ("HAWSER_TIMEOUT", "1,5".into()),
        #[cfg(unix)]
        ("HAWSER_HOME", std::os::unix::ffi::OsStringExt::from_vec(b"caf\xe9".to_vec())),
    ];
    for (name, value) in cases {
        let output = hawser(&home, &["tools"]).env(name, value).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(name), "{output:?}");
    }
}

#[test]
fn an_unused_server_logs_only_to_stderr_and_creates_nothing() {
    let home = tempdir().unwrap();
    let output = hawser(&home, &["serve"]).env("HAWSER_LOG", "trace").output().unwrap();
    assert!(output.status.success() && output.stdout.is_empty() && !output.stderr.is_empty());
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

#[test]
fn no_log_level_shows_a_calls_arguments() {
    let (home, piped) = (tempdir().unwrap(), Stdio::piped);
    let mut command = hawser(&home, &["serve"]);
    command.env("HAWSER_LOG", "trace").stdin(piped()).stdout(piped()).stderr(piped());
    let mut server = command.spawn().unwrap();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": "none", "arguments": {"secret": "hush"}, "_meta": meta});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    writeln!(server.stdin.take().unwrap(), "{request}").unwrap();
    let output = server.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("Unknown tool"));
    assert!(!String::from_utf8_lossy(&output.stderr).contains("hush"));
}

#[test]
fn a_closed_stdout_is_no_fault() {
    let (home, (reader, writer)) = (tempdir().unwrap(), std::io::pipe().unwrap());
    drop(reader);
    let output = hawser(&home, &["tools", "--json"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn the_server_answers_on_pipes() {
    let (home, piped) = (tempdir().unwrap(), Stdio::piped);
    let mut server = hawser(&home, &["serve"]).stdin(piped()).stdout(piped()).spawn().unwrap();
    ping(server.stdin.as_mut().unwrap(), server.stdout.as_mut().unwrap());
    assert!(server.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn the_server_answers_on_sockets() {
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;
    let home = tempdir().unwrap();
    let (mut input, stdin) = UnixStream::pair().unwrap();
    let (output, stdout) = UnixStream::pair().unwrap();
    let (stdin, stdout) = (OwnedFd::from(stdin), OwnedFd::from(stdout));
    let mut server = hawser(&home, &["serve"]).stdin(stdin).stdout(stdout).spawn().unwrap();
    ping(&mut input, &output);
    drop(input);
    assert!(server.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_server_cleanly_while_its_input_is_open() {
    use rustix::process::{Pid, Signal, kill_process};
    for signal in [Signal::INT, Signal::TERM] {
        let (home, piped) = (tempdir().unwrap(), Stdio::piped);
        let mut server = hawser(&home, &["serve"]).stdin(piped()).stdout(piped()).spawn().unwrap();
        let mut input = server.stdin.take().unwrap();
        ping(&mut input, server.stdout.as_mut().unwrap());
        kill_process(Pid::from_child(&server), signal).unwrap();
        assert_eq!(server.wait().unwrap().code(), Some(0));
    }
}
