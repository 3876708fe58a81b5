//! Where each client keeps the file that holds for all of a user's projects.

use std::path::{Path, PathBuf};

use hawser_core::environment;

use super::{Client, InstallError};

const CLAUDE_DESKTOP_FILE: &str = "claude_desktop_config.json";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Os {
    Linux,
    Mac,
    Windows,
}

/// What the files' locations depend on. It is data, so that one machine can test all three systems.
pub(crate) struct System<'a> {
    pub(super) os: Os,
    pub(super) home: PathBuf,
    pub(super) variable: &'a dyn Fn(&str) -> Option<String>,
}

impl System<'_> {
    pub(crate) fn current() -> Result<Self, InstallError> {
        let os = match std::env::consts::OS {
            "macos" => Os::Mac,
            "windows" => Os::Windows,
            _ => Os::Linux,
        };
        let home = std::env::home_dir().filter(|home| home.is_absolute()).ok_or_else(|| {
            InstallError("The user's home folder is not known. Name the file with --file.".into())
        })?;
        Ok(Self { os, home, variable: &environment::variable })
    }

    /// The file that `client` reads.
    pub(crate) fn file_of(&self, client: Client) -> Result<PathBuf, InstallError> {
        let (folder, rest) = match client {
            Client::ClaudeDesktop => return self.claude_desktop(),
            Client::ClaudeCode => (self.folder("CLAUDE_CONFIG_DIR", ""), ".claude.json"),
            Client::Cursor => (self.home.clone(), ".cursor/mcp.json"),
            Client::Windsurf => (self.home.clone(), ".codeium/windsurf/mcp_config.json"),
            Client::VsCode => (self.settings(), "Code/User/mcp.json"),
            Client::Codex => (self.folder("CODEX_HOME", ".codex"), "config.toml"),
            Client::GeminiCli => (self.folder("GEMINI_CLI_HOME", ""), ".gemini/settings.json"),
            Client::Zed => match self.os {
                Os::Linux => (self.settings(), "zed/settings.json"),
                Os::Mac => (self.home.clone(), ".config/zed/settings.json"),
                Os::Windows => (self.settings(), "Zed/settings.json"),
            },
        };
        Ok(below(&folder, rest))
    }

    /// The folder that `variable` names, or else `usual` under the home folder.
    fn folder(&self, variable: &str, usual: &str) -> PathBuf {
        let named = (self.variable)(variable).and_then(|it| environment::absolute_path(&it).ok());
        named.unwrap_or_else(|| below(&self.home, usual))
    }

    /// Where desktop programs keep their settings.
    fn settings(&self) -> PathBuf {
        match self.os {
            Os::Linux => self.folder("XDG_CONFIG_HOME", ".config"),
            Os::Mac => below(&self.home, "Library/Application Support"),
            Os::Windows => self.folder("APPDATA", "AppData/Roaming"),
        }
    }

    /// Claude Desktop's file.
    ///
    /// Windows shows an MSIX package its private copy of a file, and the plain file only while
    /// there is no such copy. Making a copy would therefore hide the servers in the plain file.
    fn claude_desktop(&self) -> Result<PathBuf, InstallError> {
        let plain = self.settings().join("Claude").join(CLAUDE_DESKTOP_FILE);
        let (mut copies, possible): (Vec<_>, Vec<_>) =
            self.packaged_claude_files().into_iter().partition(|file| file.exists());
        if copies.is_empty() && !plain.exists() {
            copies = possible;
        }
        match copies.as_slice() {
            [] => Ok(plain),
            [only] => Ok(only.clone()),
            several => {
                let paths: Vec<_> = several.iter().map(|path| path.display().to_string()).collect();
                Err(InstallError(format!(
                    "Claude Desktop is installed more than once. Choose with --file: {}.",
                    paths.join(", ")
                )))
            }
        }
    }

    fn packaged_claude_files(&self) -> Vec<PathBuf> {
        if self.os != Os::Windows {
            return Vec::new();
        }
        let packages = self.folder("LOCALAPPDATA", "AppData/Local").join("Packages");
        let packages = packages.read_dir().into_iter().flatten().flatten();
        let mut files: Vec<_> = packages
            .filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"))
            .map(|it| below(&it.path(), "LocalCache/Roaming/Claude").join(CLAUDE_DESKTOP_FILE))
            .collect();
        files.sort();
        files
    }
}

/// Joined part by part, so that the path is shown with one kind of separator.
fn below(folder: &Path, rest: &str) -> PathBuf {
    folder.components().chain(Path::new(rest).components()).collect()
}
