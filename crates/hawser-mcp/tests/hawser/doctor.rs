//! `hawser doctor`, against fakes and ports that each test opens.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::install::{PROGRAM, as_user, outcome};

/// The findings, in order.
struct Checks(Vec<Value>);

impl Checks {
    fn of(command: &mut Command) -> Self {
        let output = command.arg("--json").output().unwrap();
        let report = serde_json::from_slice::<Value>(&output.stdout);
        let checks = report.unwrap_or_else(|_| panic!("{output:?}"))["checks"].take();
        let checks = Self(serde_json::from_value(checks).unwrap());
        let has_failed = |check: &Value| check["status"] == "failed";
        assert!(checks.0.iter().all(|check| has_failed(check) == check["fix"].is_string()));
        assert_eq!(output.status.code(), Some(checks.0.iter().any(has_failed).into()));
        checks
    }

    /// Asserts the status of the last check of that name, and some of its words.
    #[track_caller]
    fn has(&self, check: &str, status: &str, words: &str) -> &Self {
        let found = self.0.iter().rfind(|found| found["check"] == check);
        let fits = found.is_some_and(|it| it["status"] == status && it.to_string().contains(words));
        assert!(fits, "{check} {status} {words:?} in {:#}", json!(self.0));
        self
    }

    #[track_caller]
    fn hides(&self, secret: &str) {
        assert!(!json!(self.0).to_string().contains(secret), "{:#}", json!(self.0));
    }
}

fn doctor(home: &TempDir, line: &str, variables: &[(&str, &str)]) -> Checks {
    let words = Vec::from_iter(["doctor"].into_iter().chain(line.split_whitespace()));
    Checks::of(as_user(home, &words).envs(variables.iter().copied()))
}

#[test]
fn with_nothing_set_up_only_the_lab_is_read_and_it_is_left_as_it_was() {
    let home = tempdir().unwrap();
    let hawser = |words: &[&str]| outcome(&mut as_user(&home, words)).1;
    let checks = doctor(&home, "", &[]);
    checks.has("lab", "ok", "0 networks");
    assert!(checks.0[1..].iter().all(|check| check["status"] == "skipped"));
    assert!(hawser(&["lab", "status"]).contains("not running"));

    hawser(&["call", "lab", "create_network", "name=one"]);
    let shown = hawser(&["doctor", "lab"]);
    let stopped = hawser(&["lab", "stop"]);
    assert!(shown.starts_with("ok       lab      1 network in "), "{shown}");
    assert!(stopped.starts_with("Stopped"), "{stopped}");
}

#[test]
fn a_clients_entry_is_run_as_written() {
    let home = tempdir().unwrap();
    let check = || doctor(&home, "--client cursor", &[("HAWSER_HOME", "only-in-the-shell")]);
    check().has("file", "failed", "hawser install cursor");
    outcome(as_user(&home, &["install", "cursor"]).env("HAWSER_HOME", "chosen"));
    check().has("start", "ok", "hawser-lab").has("lab", "ok", "chosen");

    let path = home.path().join(".cursor/mcp.json");
    for (entry, name, status, words) in [
        (json!({"command": PROGRAM, "args": ["serve", "lab"]}), "lab", "ok", ".hawser"),
        (
            json!({"command": home.path().join("gone"), "args": ["serve"]}),
            "start",
            "failed",
            "Cannot run",
        ),
        (json!({"command": PROGRAM}), "start", "failed", "does not run `hawser serve`"),
        (
            json!({"command": PROGRAM, "args": ["serve", "--readonly"]}),
            "start",
            "failed",
            "--read-only",
        ),
        (json!({"command": PROGRAM, "args": ["serve", "labs"]}), "start", "failed", "Did you mean"),
    ] {
        fs::write(&path, json!({"mcpServers": {"hawser-lab": entry}}).to_string()).unwrap();
        check().has(name, status, words);
    }
    fs::write(&path, "{\n,").unwrap();
    check().has("file", "failed", "line 2");
    assert!(!home.path().join("only-in-the-shell").exists());
}

#[cfg(feature = "polar")]
#[test]
fn polar_is_read_on_its_port() {
    let (app, home) = (tempdir().unwrap(), tempdir().unwrap());
    outcome(&mut as_user(&app, &["lab", "start", "--bridge", "0"]));
    let (_, status) = outcome(&mut as_user(&app, &["lab", "status", "--json"]));
    let port = serde_json::from_str::<Value>(&status).unwrap()["bridge_port"].to_string();
    let checks = doctor(&home, "", &[("POLAR_MCP_PORT", &port)]);
    outcome(&mut as_user(&app, &["lab", "stop"]));
    checks.has("polar", "ok", "0 networks");
    doctor(&home, "polar", &[("POLAR_MCP_PORT", "polar")]).has("polar", "failed", "POLAR_MCP_PORT");
}

#[cfg(feature = "hashlock")]
mod hashlock {
    use hawser_testkit::hashlock::{Fake, Fault};

    use super::*;

    const KEY: &str = "hk_test_example";

    #[test]
    fn each_venue_gets_a_read_with_the_credential() {
        let (home, fake) = (tempdir().unwrap(), Fake::start().unwrap());
        let (v1, graphql) = (fake.v1_url(), fake.graphql_url());
        let rest = [("HASHLOCK_V1_URL", v1.as_str()), ("HASHLOCK_API_KEY", KEY)];
        let older = [("HASHLOCK_ENDPOINT", graphql.as_str()), ("HASHLOCK_ACCESS_TOKEN", KEY)];
        doctor(&home, "lab", &rest).has("lab", "ok", "");
        doctor(&home, "hashlock --paper", &rest).has("hashlock", "ok", "paper");
        doctor(&home, "", &rest[..1]).has("hashlock", "failed", "Set HASHLOCK_API_KEY");
        assert!(fake.seen().is_empty());

        doctor(&home, "", &rest).has("hashlock", "ok", "REST").has("journal", "ok", "");
        doctor(&home, "hashlock", &older).has("hashlock", "ok", "GraphQL");
        assert!(fake.seen().iter().all(|seen| !seen.is_write && seen.authorization.is_some()));

        fake.fail_reads("", Some(Fault::Unauthorized));
        doctor(&home, "hashlock", &rest).has("hashlock", "failed", "HASHLOCK_API_KEY").hides(KEY);
        doctor(&home, "hashlock", &older)
            .has("hashlock", "failed", "HASHLOCK_ACCESS_TOKEN")
            .hides(KEY);
    }

    #[test]
    fn a_key_that_only_the_shell_has_is_missed_as_the_client_would_miss_it() {
        let (home, fake) = (tempdir().unwrap(), Fake::start().unwrap());
        let url = fake.v1_url();
        let shell = [("HASHLOCK_V1_URL", url.as_str()), ("HASHLOCK_API_KEY", KEY)];
        let (_, said) = outcome(as_user(&home, &["install", "codex", "hashlock"]).envs(shell));
        let path = home.path().join(".codex/config.toml");
        let written = fs::read_to_string(&path).unwrap();
        assert!(said.contains("HASHLOCK_API_KEY is a credential") && !said.contains(KEY), "{said}");
        assert!(written.contains(&url) && !written.contains(KEY), "{written}");
        doctor(&home, "--client codex", &shell).has("hashlock", "failed", "Set HASHLOCK_API_KEY");

        fs::write(&path, written.clone() + "env_vars = ['HASHLOCK_API_KEY']").unwrap();
        doctor(&home, "--client codex", &shell).has("hashlock", "ok", "REST");
        fs::write(&path, written.replace("\"hashlock\"]", "'hashlock', '--paper']")).unwrap();
        doctor(&home, "--client codex", &shell).has("hashlock", "ok", "paper");
    }

    #[test]
    fn a_damaged_journal_is_found() {
        let home = tempdir().unwrap();
        doctor(&home, "hashlock --paper", &[]).has("journal", "ok", "");
        for file in home.path().join(".hawser").read_dir().unwrap().map(|it| it.unwrap().path()) {
            if file.is_file() {
                fs::write(file, [7; 4096]).unwrap();
            }
        }
        doctor(&home, "hashlock --paper", &[]).has("journal", "failed", "");
    }
}

#[cfg(feature = "huly")]
mod huly {
    use hawser_testkit::huly::{ADA, FakeHuly, PASSWORD, TOKEN_PREFIX};

    use super::*;

    #[test]
    fn each_part_is_judged_apart() {
        let (home, fake) = (tempdir().unwrap(), FakeHuly::start().unwrap());
        let (url, nothing) = (fake.url(), fake.url() + "/nothing");
        let login = [("HULY_URL", url.as_str()), ("HULY_EMAIL", ADA), ("HULY_PASSWORD", PASSWORD)];
        let check = |more: &[(&str, &str)], expected: [&str; 4]| {
            let checks = doctor(&home, "huly", &[&login, more].concat());
            for (part, status) in
                ["accounts", "socket", "collaborator", "files"].iter().zip(expected)
            {
                checks.has(&format!("huly {part}"), status, "");
            }
            checks.hides(TOKEN_PREFIX);
            checks.hides(PASSWORD);
            checks
        };
        check(&[], ["ok"; 4]).has("huly files", "ok", "No stored file");
        let requests = fake.take_requests();
        let is_write = |name: &&String| {
            ["tx", "upload", "createContent", "updateContent"].iter().any(|it| name.starts_with(it))
        };
        assert_eq!(requests.iter().find(is_write), None);

        let create = "call huly create_issue workspace=acmeworks projectIdentifier=TSK title=A description=B";
        let (code, said) = outcome(as_user(&home, &Vec::from_iter(create.split(' '))).envs(login));
        assert_eq!(code, 0, "{said}");
        check(&[], ["ok"; 4]).has("huly collaborator", "ok", "Read").has(
            "huly files",
            "ok",
            "Read",
        );

        check(&[("HULY_PASSWORD", "wrong")], ["failed", "skipped", "skipped", "skipped"]).has(
            "huly accounts",
            "failed",
            "hawser login huly",
        );
        check(&[("HULY_TRANSACTOR_URL", &nothing)], ["ok", "failed", "skipped", "skipped"]);
        let accounts = format!("{url}/_accounts");
        let collaborator = format!("{url}/_collaborator");
        let without_front = [
            ("HULY_URL", &*nothing),
            ("HULY_ACCOUNTS_URL", &accounts),
            ("HULY_COLLABORATOR_URL", &collaborator),
        ];
        check(&without_front, ["ok", "ok", "ok", "failed"]);
        fake.switch(|switches| switches.is_collaborator_down = true);
        check(&[], ["ok", "ok", "failed", "ok"]).has(
            "huly collaborator",
            "failed",
            "HULY_COLLABORATOR_URL",
        );
    }
}
