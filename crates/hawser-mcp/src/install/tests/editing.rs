use super::*;

const ZED: &str = r#"// Zed settings
{
    "theme": "One Dark", // not at noon
    "context_servers": {
        /* keep */
        "other": { "command": "o", "url": "http://x//y" },
    },
    "big": 12345678901234567890.10,
}
"#;
const ZED_AFTER: &str = r#"// Zed settings
{
    "theme": "One Dark", // not at noon
    "context_servers": {
        /* keep */
        "other": { "command": "o", "url": "http://x//y" },
        "hawser-lab": {
            "command": "/opt/hawser",
            "args": ["serve", "lab"],
        },
    },
    "big": 12345678901234567890.10,
}
"#;
const CODEX: &str =
    "# mine\nmodel = 'a'  # why\n\n[mcp_servers.other]\ncommand = 'o'\n\n[tui]\nx = 1\n";
const CODEX_ENTRY: &str =
    "[mcp_servers.hawser-lab]\ncommand = \"/opt/hawser\"\nargs = [\"serve\", \"lab\"]\n";

#[test]
fn comments_order_marks_and_line_ends_are_kept() {
    let codex_after = CODEX.replace("[tui]", &format!("{CODEX_ENTRY}\n[tui]"));
    for (client, before, after) in
        [(Client::Zed, ZED, ZED_AFTER), (Client::Codex, CODEX, &codex_after)]
    {
        let forms: [fn(&str) -> String; 3] =
            [str::to_owned, |text| text.replace('\n', "\r\n"), |text| format!("\u{feff}{text}")];
        for form in forms {
            assert_eq!(installed(client, form(before)).unwrap(), form(after));
        }
    }
}

#[test]
fn half_of_an_emoji_is_kept_as_it_is() {
    for text in [r"\ud83d", r"\uDCA5 \ud83d\ud83d\udca5", r"\\ud83d", r"\\\ud83d\n", "\u{fdd0}"] {
        let with_text = |file: &str| file.replace("One Dark", text);
        assert_eq!(installed(Client::Zed, with_text(ZED)).unwrap(), with_text(ZED_AFTER));
    }
}

#[test]
fn a_file_without_servers_gets_them() {
    let expected = json!({"servers": {"hawser-lab": {
        "type": "stdio", "command": "/opt/hawser", "args": ["serve", "lab"],
    }}});
    for before in
        ["", " \n", "\u{feff}", "{}", "// later", "{\"servers\": null}", "{\"servers\":{}}"]
    {
        let after = installed(Client::VsCode, before).unwrap();
        assert_eq!(after.contains("// later"), before.contains("// later"));
        let plain = after.replace("// later", "").replace('\u{feff}', "");
        assert_eq!(serde_json::from_str::<Value>(&plain).unwrap(), expected, "{after}");
    }
    assert_eq!(installed(Client::Codex, "").unwrap(), CODEX_ENTRY);
}

#[test]
fn a_setting_that_is_commented_out_stays_in_its_table() {
    let before = "model = 'a'\n# model = 'b'";
    assert_eq!(installed(Client::Codex, before).unwrap(), format!("{before}\n\n{CODEX_ENTRY}"));
}

#[test]
fn a_setting_that_is_commented_out_stays_with_the_last_server() {
    let before = "[mcp_servers.a]\ncommand = 'a'\n# args = ['off']";
    assert!(installed(Client::Codex, before).unwrap().starts_with(before));
}

#[test]
fn every_spelling_of_a_toml_table_takes_the_entry() {
    for before in [
        "mcp_servers = { other = { command = 'o' } }",
        "mcp_servers.other.command = 'o'\nmodel = 'a'",
        "[mcp_servers]\nother = { command = 'o' }",
        "mcp_servers = { other.command = 'o', hawser-lab = { args = ['serve', 'lab'] } }",
    ] {
        let after: ::toml::Table = installed(Client::Codex, before).unwrap().parse().unwrap();
        let lab = json!({"command": "/opt/hawser", "args": ["serve", "lab"]});
        assert_eq!(
            json!(after["mcp_servers"]),
            json!({"other": {"command": "o"}, "hawser-lab": lab})
        );
    }
}

#[test]
fn a_moved_binary_keeps_the_users_flags_and_variables() {
    for (client, before) in [
        (
            Client::Cursor,
            r#"{"mcpServers": {"hawser-lab": {"args": ["serve", "lab", "--read-only"],
                "command": "/old" /* here */, "env": {"A": 1}, "disabled": true}}}"#,
        ),
        (
            Client::Codex,
            "[mcp_servers.hawser-lab]\n# above\ncommand = \"/old\" # here\n\
             args = ['serve', 'lab', '--read-only']\n[mcp_servers.hawser-lab.env]\nA = '1'\n",
        ),
    ] {
        assert_eq!(installed(client, before).unwrap(), before.replace("/old", "/opt/hawser"));
    }
}

#[test]
fn any_path_reads_back_as_it_was_given() {
    let folder = tempfile::tempdir().unwrap();
    for client in [Client::Cursor, Client::Codex] {
        let path = folder.path().join(client.name());
        for command in [r"C:\Users\Zoë O'Neil\new\hawser.exe", "/a \"b\"\t\\/hawser"] {
            let env = BTreeMap::from([("HAWSER_HOME".to_owned(), json!(r"C:\temp\u"))]);
            let entry = Entry { command: command.into(), env, ..lab() };
            install_at(client, &path, entry.clone()).unwrap();
            let file = ClientFile::open(client, path.clone()).unwrap();
            assert_eq!(file.hawser_entries().unwrap(), [entry]);
        }
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_line_and_cause() {
    let entry = |fields: &str| format!("{{\"mcpServers\": {{\n\"hawser-lab\": {fields}}}}}");
    for (before, expected) in [
        ("{\n\"a\": 1\n\"b\": 2}".to_owned(), "line 2: Not valid JSON"),
        ("{\n'a': 1}".into(), "line 2: Not valid JSON"),
        ("{\n\"a\": \"C:\\Users\"}".into(), "line 2: Not valid JSON"),
        ("{}\n{}".into(), "line 2: Not valid JSON"),
        ("[".repeat(100_000), "line 1: Not valid JSON"),
        ("\n[]".into(), "line 2: The file must hold one JSON object"),
        ("{\n\"mcpServers\": []}".into(), "line 2: 'mcpServers' must be an object"),
        (
            "{\"mcpServers\": {},\n\n\"mcpServers\": {}}".into(),
            "line 3: 'mcpServers' is there twice",
        ),
        (entry("{\"command\": \"a\",\n\"command\": \"b\"}"), "line 3: 'command' is there twice"),
        (entry("{\"url\": \"http://x\"}"), "line 2: The entry 'hawser-lab' runs something other"),
        (entry("{\"args\": \"secret\"}"), "line 2: The entry 'hawser-lab' needs"),
        (entry("[]"), "line 2: The entry 'hawser-lab' needs"),
    ] {
        let problem = installed(Client::Cursor, before).unwrap_err();
        assert!(problem.starts_with(expected) && !problem.contains("secret"), "{problem}");
    }
    for (before, expected) in [
        (&b"a = 1\nb = secret\n"[..], "line 2: Not valid TOML"),
        (b"\n[[mcp_servers]]", "line 2: 'mcp_servers' must be a table"),
        (b"\n\n[mcp_servers.hawser-lab]\nurl = 'x'", "line 3: The entry 'hawser-lab' runs"),
        (b"a = 1\n# caf\xe9", "line 2: The text is not UTF-8"),
        (b"\xff\xfea\0", "line 1: The text is not UTF-8"),
        (b"a\0=\x001\0", "line 1: The text is not UTF-8"),
    ] {
        let problem = installed(Client::Codex, before).unwrap_err();
        assert!(problem.starts_with(expected) && !problem.contains("secret"), "{problem}");
    }
}

#[test]
fn only_a_client_of_plain_json_objects_to_more() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    for (text, expected) in [
        ("{\"a\": 1}", None),
        ("", None),
        ("\u{feff}{}", Some("line 1: Claude Desktop takes plain JSON, and this is a byte order")),
        ("{\n// a\n}", Some("line 2: Claude Desktop takes plain JSON, and this is a comment")),
    ] {
        fs::write(&path, text).unwrap();
        let incompatibility =
            |client| ClientFile::open(client, path.clone()).unwrap().incompatibility();
        let found = incompatibility(Client::ClaudeDesktop).map(|it| it.0);
        assert_eq!(found.is_some(), expected.is_some(), "{found:?}");
        assert!(found.zip(expected).is_none_or(|(found, expected)| found.contains(expected)));
        assert!(incompatibility(Client::Zed).is_none());
    }
}

#[test]
fn entries_are_hawsers_by_name_or_by_program() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    let servers = json!({"mcpServers": {
        "work": {"command": "C:\\bin\\hawser.exe", "args": ["serve", "huly"], "env": null},
        "npm": {"command": "npx", "args": ["-y", "hawser-mcp@1", "serve"]},
        "hawser-remote": {"url": "http://x"},
        "other": {"command": "/hawser/other", "args": ["serve", "hawser"]},
        "odd": 7,
    }});
    fs::write(&path, servers.to_string()).unwrap();
    let entries = ClientFile::open(Client::Cursor, path).unwrap().hawser_entries().unwrap();
    assert_eq!(Vec::from_iter(entries.iter().map(|entry| &entry.name)), ["work", "npm"]);
}
