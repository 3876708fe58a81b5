//! The systems that a release is made for.

use std::str::FromStr;

use anyhow::{Error, Result, bail};

/// A Rust target, with the names that Node and MCPB have for it.
#[derive(Clone)]
pub struct Target {
    pub(super) name: String,
    pub(super) platform: &'static str,
    pub(super) processor: &'static str,
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let parts: Vec<_> = name.split('-').collect();
        let processor = match parts.as_slice() {
            ["x86_64", ..] => "x64",
            ["aarch64", ..] => "arm64",
            _ => bail!("{name} is no target for x86_64 or aarch64"),
        };
        let platform = match parts.as_slice() {
            [_, _, "linux", "gnu" | "musl"] => "linux",
            [_, _, "darwin"] => "darwin",
            [_, _, "windows", "gnu" | "msvc"] => "win32",
            _ => bail!("{name} is no target for Linux, macOS or Windows"),
        };
        Ok(Self { name: name.to_owned(), platform, processor })
    }
}

impl Target {
    pub(super) fn is_windows(&self) -> bool {
        self.platform == "win32"
    }

    pub(super) fn program_name(&self) -> &'static str {
        if self.is_windows() { "hawser.exe" } else { "hawser" }
    }

    /// The target's name as the npm launcher spells it.
    pub(super) fn for_node(&self) -> String {
        format!("{}-{}", self.platform, self.processor)
    }

    /// Whether `program` starts with the magic bytes of this system's executables.
    pub(super) fn runs(&self, program: &[u8]) -> bool {
        program.starts_with(match self.platform {
            "linux" => b"\x7fELF",
            "darwin" => b"\xcf\xfa\xed\xfe",
            _ => b"MZ",
        })
    }
}
