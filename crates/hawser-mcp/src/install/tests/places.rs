use super::super::location::Os;
use super::*;

fn place(os: Os, home: &Path, client: Client, set: &str) -> Result<String, InstallError> {
    let variable = |name: &str| (name == set).then(|| home.join("set").display().to_string());
    let path = System { os, home: home.to_owned(), variable: &variable }.file_of(client)?;
    Ok(path.strip_prefix(home).unwrap().display().to_string().replace('\\', "/"))
}

#[test]
fn each_client_has_its_place_on_each_system() {
    let home = tempfile::tempdir().unwrap();
    let settings = [".config", "Library/Application Support", "AppData/Roaming"];
    let zed = [".config/zed", ".config/zed", "AppData/Roaming/Zed"];
    for (client, folders, file) in [
        (Client::ClaudeDesktop, settings, "/Claude/claude_desktop_config.json"),
        (Client::ClaudeCode, [""; 3], ".claude.json"),
        (Client::Cursor, [""; 3], ".cursor/mcp.json"),
        (Client::Windsurf, [""; 3], ".codeium/windsurf/mcp_config.json"),
        (Client::VsCode, settings, "/Code/User/mcp.json"),
        (Client::Codex, [""; 3], ".codex/config.toml"),
        (Client::GeminiCli, [""; 3], ".gemini/settings.json"),
        (Client::Zed, zed, "/settings.json"),
    ] {
        for (os, folder) in [Os::Linux, Os::Mac, Os::Windows].into_iter().zip(folders) {
            assert_eq!(place(os, home.path(), client, "").unwrap(), [folder, file].concat());
        }
    }
}

#[test]
fn a_clients_own_variable_moves_its_file() {
    let home = tempfile::tempdir().unwrap();
    for (os, client, variable, expected) in [
        (Os::Mac, Client::ClaudeCode, "CLAUDE_CONFIG_DIR", "set/.claude.json"),
        (Os::Mac, Client::Codex, "CODEX_HOME", "set/config.toml"),
        (Os::Mac, Client::GeminiCli, "GEMINI_CLI_HOME", "set/.gemini/settings.json"),
        (Os::Mac, Client::Zed, "XDG_CONFIG_HOME", ".config/zed/settings.json"),
        (Os::Linux, Client::Zed, "XDG_CONFIG_HOME", "set/zed/settings.json"),
        (Os::Windows, Client::VsCode, "APPDATA", "set/Code/User/mcp.json"),
    ] {
        assert_eq!(place(os, home.path(), client, variable).unwrap(), expected);
    }
}

#[test]
fn under_msix_it_is_the_file_that_the_package_sees() {
    let home = tempfile::tempdir().unwrap();
    let found = || place(Os::Windows, home.path(), Client::ClaudeDesktop, "");
    let make_folder_for = |file: &str| fs::create_dir_all(home.path().join(file).parent().unwrap());
    let make = |file: &str| make_folder_for(file).and(fs::write(home.path().join(file), "{}"));
    let plain = "AppData/Roaming/Claude/claude_desktop_config.json";
    let private =
        "AppData/Local/Packages/Claude_a/LocalCache/Roaming/Claude/claude_desktop_config.json";

    make_folder_for(&private.replace("Claude_a", "Other_a")).unwrap();
    assert_eq!(found().unwrap(), plain);
    make_folder_for(private).unwrap();
    assert_eq!(found().unwrap(), private);
    make(plain).unwrap();
    assert_eq!(found().unwrap(), plain);
    make(private).unwrap();
    assert_eq!(found().unwrap(), private);
    make(&private.replace("Claude_a", "Claude_b")).unwrap();
    assert!(found().unwrap_err().0.contains("--file"));
}
