//! Huly through the binary, against the fake.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use hawser_testkit::huly::{ADA, CODE, FakeHuly, PASSWORD, TOKEN_PREFIX};
use serde_json::json;
use tempfile::tempdir;

use crate::{hawser, json_of, over_stdio};

fn answering(mut command: Command, lines: &str) -> Output {
    let piped = Stdio::piped;
    let mut child = command.stdin(piped()).stdout(piped()).stderr(piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

#[test]
fn each_way_to_log_in_makes_huly_a_default_service() {
    let huly = FakeHuly::start().unwrap();
    for (flag, answers) in [
        (None, format!("{ADA}\n{CODE}\n")),
        (Some("--password"), format!("{ADA}\r\n{PASSWORD}\r\n")),
        (Some("--token"), huly.token(ADA, None)),
    ] {
        let home = tempdir().unwrap();
        let params = json!({"name": "call_read", "arguments": {"name": "huly_list_workspaces"}});
        let listed =
            || over_stdio(hawser(&home, &["serve"]), "tools/call", params.clone()).to_string();
        let log_in = |answers: &str| {
            let mut command = hawser(&home, &["login", "huly"]);
            command.args(flag);
            answering(command, &format!("{}\n{answers}", huly.url()))
        };
        assert_eq!(log_in("").status.code(), Some(1));
        assert!(listed().contains("Unknown tool"));
        let output = log_in(&answers);
        assert!(
            output.status.success() && !format!("{output:?}").contains(TOKEN_PREFIX),
            "{output:?}"
        );
        assert!(listed().contains("acmeworks"));
    }
}

#[test]
fn the_file_sets_the_account_and_a_write_happens_once_across_processes() {
    let (home, huly) = (tempdir().unwrap(), FakeHuly::start().unwrap());
    let file = home.path().join("config.toml");
    let section =
        format!("[huly]\nurl = '{}'\nemail = '{ADA}'\npassword = '{PASSWORD}'\n", huly.url());
    std::fs::write(&file, &section).unwrap();
    let line =
        "call huly create_teamspace workspace=acmeworks name=Notes client_request_id=1 --json";
    let create = || json_of(hawser(&home, &line.split(' ').collect::<Vec<_>>()), 0);
    assert_eq!(create(), create());
    let log = json_of(hawser(&home, &["log", "--json", "--service", "huly"]), 0);
    assert_eq!(log["writes"].as_array().unwrap().len(), 1);
    let spaces = huly.objects("acmeworks", "document:class:Teamspace");
    assert_eq!(spaces.iter().filter(|space| space["name"] == "Notes").count(), 1);

    std::fs::write(&file, section + "workspce = 'acmeworks'").unwrap();
    let complaint = String::from_utf8(hawser(&home, &["tools"]).output().unwrap().stderr).unwrap();
    assert!(
        complaint.contains("line 5: 'huly.workspce' is not known (did you mean"),
        "{complaint}"
    );
}

#[cfg(feature = "hashlock")]
#[test]
fn a_service_that_is_down_costs_only_its_own_calls() {
    let (home, huly) = (tempdir().unwrap(), FakeHuly::start().unwrap());
    huly.switch(|it| it.is_down = true);
    let fails = |tool| {
        let mut server = hawser(&home, &["serve", "--paper"]);
        server.env("HULY_URL", huly.url()).env("HULY_TOKEN", huly.token(ADA, None));
        over_stdio(server, "tools/call", json!({ "name": tool }))["result"]["isError"].clone()
    };
    assert_eq!([fails("huly_list_workspaces"), fails("hashlock_whoami")], [true, false]);
}
