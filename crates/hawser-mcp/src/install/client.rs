//! The clients, and how each spells its list of servers.

/// An MCP client whose file Hawser knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    Windsurf,
    #[value(name = "vscode", alias = "vs-code")]
    VsCode,
    Codex,
    #[value(alias = "gemini")]
    GeminiCli,
    Zed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    /// The client is known to reject anything but plain JSON.
    Json,
    JsonWithComments,
    Toml,
}

impl Client {
    /// The name that its makers give it.
    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "Claude Desktop",
            Self::ClaudeCode => "Claude Code",
            Self::Cursor => "Cursor",
            Self::Windsurf => "Windsurf",
            Self::VsCode => "VS Code",
            Self::Codex => "Codex",
            Self::GeminiCli => "Gemini CLI",
            Self::Zed => "Zed",
        }
    }

    /// The name on the command line.
    pub(crate) fn name(self) -> String {
        let value = clap::ValueEnum::to_possible_value(&self);
        value.map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    /// The most tools, of all its servers together, that it passes on to the model.
    pub(crate) fn tool_cap(self) -> Option<usize> {
        match self {
            Self::Cursor => Some(80),
            Self::Windsurf => Some(100),
            Self::VsCode => Some(128),
            _ => None,
        }
    }

    pub(super) fn format(self) -> Format {
        match self {
            Self::ClaudeDesktop | Self::ClaudeCode => Format::Json,
            Self::Codex => Format::Toml,
            _ => Format::JsonWithComments,
        }
    }

    pub(super) fn servers_key(self) -> &'static str {
        match self {
            Self::VsCode => "servers",
            Self::Codex => "mcp_servers",
            Self::Zed => "context_servers",
            _ => "mcpServers",
        }
    }

    /// Whether an entry carries `"type": "stdio"`.
    pub(super) fn names_the_transport(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::VsCode)
    }

    /// Whether its servers can count on the shell's variables. The others start from a desktop,
    /// or filter what they pass on.
    pub(crate) fn inherits_shell_variables(self) -> bool {
        self == Self::ClaudeCode
    }

    /// Whether it fills in references such as `${env:NAME}` in an entry's variables.
    pub(crate) fn fills_in_references(self) -> bool {
        !matches!(self, Self::ClaudeDesktop | Self::Codex | Self::Zed)
    }
}
