//! `hawser install` and `hawser completions`, for a user who exists only in a temporary folder.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_hawser");

/// The binary with none of this machine's variables, so that it finds no real file or service.
pub(crate) fn as_user(home: &TempDir, arguments: &[&str]) -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(arguments).current_dir(home).env_clear();
    command.env("HOME", home.path()).env("USERPROFILE", home.path());
    command.envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
    command
}

/// The exit code, and stdout followed by stderr.
pub(crate) fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), said)
}

#[cfg(feature = "lab")]
#[test]
fn every_client_gets_an_entry_once() {
    for (client, title, key) in [
        ("claude-desktop", "Claude Desktop", "mcpServers"),
        ("claude-code", "Claude Code", "mcpServers"),
        ("cursor", "Cursor", "mcpServers"),
        ("windsurf", "Windsurf", "mcpServers"),
        ("vscode", "VS Code", "servers"),
        ("codex", "Codex", "mcp_servers"),
        ("gemini-cli", "Gemini CLI", "mcpServers"),
        ("zed", "Zed", "context_servers"),
    ] {
        let home = tempdir().unwrap();
        let (code, said) = outcome(&mut as_user(&home, &["install", client, "--dry-run"]));
        assert!(code == 0 && said.contains("would add hawser-lab"), "{said}");
        assert_eq!(home.path().read_dir().unwrap().count(), 0);

        let (_, said) = outcome(&mut as_user(&home, &["install", client]));
        let path = Path::new(said.lines().next().unwrap().strip_prefix(title).unwrap().trim());
        assert!(path.starts_with(&home), "{said}");
        let text = fs::read_to_string(path).unwrap();
        let file: Value = serde_json::from_str(&text).or(toml::from_str(&text)).unwrap();
        let entry = &file[key]["hawser-lab"];
        let program = Path::new(entry["command"].as_str().unwrap()).canonicalize().unwrap();
        assert_eq!(program, Path::new(PROGRAM).canonicalize().unwrap());
        assert_eq!((&entry["args"], entry.get("env")), (&json!(["serve", "lab"]), None));

        let (code, said) = outcome(&mut as_user(&home, &["install", client, "lab", "lab"]));
        assert!(code == 0 && said.contains("unchanged hawser-lab"), "{said}");
        assert_eq!(fs::read_to_string(path).unwrap(), text);
    }
}

#[cfg(feature = "lab")]
#[test]
fn a_faulty_file_or_service_is_refused() {
    let home = tempdir().unwrap();
    fs::write(home.path().join("mcp.json"), "{\n  oops").unwrap();
    let (code, said) = outcome(&mut as_user(&home, &["install", "Cursor", "--file", "mcp.json"]));
    assert!(code == 2 && said.contains("mcp.json, line 2: Not valid JSON"), "{said}");
    let (code, said) = outcome(&mut as_user(&home, &["install", "cursor", "labs"]));
    assert!(code == 2 && said.contains("Did you mean 'lab'?"), "{said}");
    assert_eq!(home.path().read_dir().unwrap().count(), 1);
}

#[test]
fn every_shell_gets_a_script_that_knows_the_commands() {
    let home = tempdir().unwrap();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let (code, script) = outcome(&mut as_user(&home, &["completions", shell]));
        assert!(code == 0 && script.contains("dry-run"), "{shell}");
    }
}

#[cfg(all(unix, feature = "lab"))]
#[test]
fn bash_completes_clients_and_services() {
    let home = tempdir().unwrap();
    let (_, script) = outcome(&mut as_user(&home, &["completions", "bash"]));
    fs::write(home.path().join("script"), script).unwrap();
    for (command, typed, expected) in [("install", "wi", "windsurf\n"), ("serve", "la", "lab\n")] {
        let ask = format!(
            ". ./script; COMP_WORDS=(hawser {command} {typed}); COMP_CWORD=2; \
             _hawser hawser {typed} {command}; echo ${{COMPREPLY[*]}}"
        );
        let (_, offered) = outcome(Command::new("bash").args(["-c", &ask]).current_dir(&home));
        assert_eq!(offered, expected);
    }
}

#[cfg(feature = "huly")]
#[test]
fn an_entry_is_guarded_as_the_shell_is_and_holds_no_password() {
    for (approval, is_copied) in [("outside", true), ("off", false)] {
        let home = tempdir().unwrap();
        let mut install = as_user(&home, &["install", "cursor", "huly"]);
        install.env("HAWSER_APPROVAL", approval).env("HULY_URL", "http://me:hush@localhost:1");
        let (code, said) = outcome(&mut install);
        assert!(code == 0 && said.contains("HULY_URL is a credential"), "{said}");
        let file = fs::read_to_string(home.path().join(".cursor/mcp.json")).unwrap();
        assert!(file.contains("HAWSER_APPROVAL") == is_copied && !file.contains("hush"), "{file}");
    }
}

#[cfg(all(feature = "lab", feature = "polar"))]
#[test]
fn entries_stay_under_a_clients_cap_on_tools() {
    let arguments = |client| {
        let home = tempdir().unwrap();
        let install = ["install", client, "lab", "polar", "--file", "mcp.json"];
        let (_, said) = outcome(&mut as_user(&home, &install));
        let text = fs::read_to_string(home.path().join("mcp.json")).unwrap();
        let file: Value = serde_json::from_str(&text).unwrap();
        (["hawser-lab", "hawser-polar"].map(|name| file["mcpServers"][name]["args"].clone()), said)
    };
    let (capped, said) = arguments("cursor");
    assert_eq!(
        capped,
        [json!(["serve", "lab", "--listing", "compact"]), json!(["serve", "polar"])]
    );
    assert!(said.contains("Cursor takes 80 tools"), "{said}");
    let (uncapped, said) = arguments("claude-code");
    assert!(uncapped[0] == json!(["serve", "lab"]) && !said.contains("note"), "{said}");
}

#[cfg(feature = "lab")]
#[test]
fn a_pasted_entry_gets_no_twin() {
    for entry in [
        json!({"command": "hawser", "args": ["serve", "lab"]}),
        json!({"command": "npx", "args": ["-y", "hawser-mcp", "serve"]}),
    ] {
        let home = tempdir().unwrap();
        let pasted = json!({"mcpServers": {"hawser": entry}}).to_string();
        fs::write(home.path().join("mcp.json"), &pasted).unwrap();
        let (code, said) =
            outcome(&mut as_user(&home, &["install", "cursor", "--file", "mcp.json"]));
        assert!(code == 0 && said.contains("hawser serves lab already"), "{said}");
        assert_eq!(fs::read_to_string(home.path().join("mcp.json")).unwrap(), pasted);
    }
}

#[cfg(all(feature = "lab", feature = "hashlock", feature = "huly"))]
#[test]
fn a_pasted_entry_counts_for_what_it_would_really_serve() {
    let entry = |line: &str| json!({"command": "hawser", "args": Vec::from_iter(line.split(' '))});
    let with = |line, key: &str, value| {
        let mut entry = entry(line);
        entry[key] = value;
        entry
    };
    let full = "[serve]\nlisting = 'full'";
    for (pasted, config, service, expected) in [
        (entry("serve lab huly"), full, "hashlock", Some("Add --listing compact to pasted.")),
        (entry("serve lab"), "", "huly", Some("Add --listing compact to pasted.")),
        (entry("serve lab"), "[serve]\nlisting = 'compact'", "huly", None),
        (entry("serve lab --read-only"), "", "hashlock", None),
        (entry("serve --paper"), "", "hashlock", Some("serves hashlock already, on paper.")),
        (
            with("serve", "env", json!({"HULY_TOKEN": "t"})),
            "",
            "huly",
            Some("serves huly already."),
        ),
        (with("serve lab", "disabled", json!(true)), "", "lab", None),
    ] {
        let home = tempdir().unwrap();
        let file = json!({"mcpServers": {"pasted": pasted}}).to_string();
        fs::write(home.path().join("mcp.json"), file).unwrap();
        fs::write(home.path().join("config.toml"), config).unwrap();
        let mut install = as_user(&home, &["install", "cursor", service, "--file", "mcp.json"]);
        let (code, said) = outcome(install.env("HAWSER_HOME", home.path()));
        let about_entries = ["Cursor takes", "already"].iter().any(|words| said.contains(words));
        assert_eq!((code, about_entries), (0, expected.is_some()), "{pasted}: {said}");
        assert!(said.contains(expected.unwrap_or("added")), "{pasted}: {said}");
    }
}

#[cfg(all(feature = "lab", feature = "huly"))]
#[test]
fn what_keeps_its_own_entries_from_working_is_named() {
    let entry = |service, is_off| json!({"command": "hawser", "args": ["serve", service], "disabled": is_off});
    for (lab, huly, expected) in [
        (
            entry("lab", true),
            entry("huly", false),
            "hawser-lab is turned off, so nothing serves lab.",
        ),
        (
            entry("lab", true),
            entry("lab", false),
            "hawser-huly has other args, so nothing serves huly.",
        ),
        (entry("lab", false), entry("huly", false), "compact to hawser-lab and hawser-huly."),
    ] {
        let home = tempdir().unwrap();
        let file = json!({"mcpServers": {"hawser-lab": lab, "hawser-huly": huly}});
        fs::write(home.path().join("mcp.json"), file.to_string()).unwrap();
        let install = ["install", "cursor", "lab", "huly", "--file", "mcp.json"];
        let (_, said) = outcome(&mut as_user(&home, &install));
        assert!(said.contains(expected) && !said.contains("is compact"), "{said}");
    }
}

#[cfg(feature = "hashlock")]
#[test]
fn a_variable_that_seems_to_ask_for_paper_gets_no_live_entry() {
    let home = tempdir().unwrap();
    let mut install = as_user(&home, &["install", "cursor", "hashlock", "--file", "mcp.json"]);
    let (code, said) = outcome(install.env("HAWSER_PAPER", "true"));
    assert!(code == 2 && said.contains("would use the live venue"), "{said}");
    assert!(!home.path().join("mcp.json").exists());
}
