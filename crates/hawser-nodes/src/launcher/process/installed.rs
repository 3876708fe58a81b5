//! The daemons' programs that this machine has, and their versions.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use hawser_core::ToolError;
use tokio::process::Command;

use super::eclair;
use crate::launcher::Programs;
use crate::spec::Implementation;

const VERSION_TIMEOUT: Duration = Duration::from_secs(20);

/// The name of an implementation's program under `[lab.programs]`.
pub(in crate::launcher) fn program_name(implementation: Implementation) -> &'static str {
    match implementation {
        // Its command starts with a word that only Polar's image knows.
        Implementation::Eclair => "eclair",
        other => other.program(),
    }
}

/// The path of an implementation's program, or how to install it.
pub(in crate::launcher) fn program(
    programs: &Programs,
    implementation: Implementation,
) -> Result<PathBuf, ToolError> {
    if cfg!(windows) && implementation == Implementation::Eclair {
        // Its script for Windows stays beside the JVM, which would outlive a stop.
        return Err(ToolError::invalid_state("On Windows, eclair runs only in Docker.")
            .hint("Put it in a Docker network, which cannot have ldk nodes."));
    }
    let name = program_name(implementation);
    programs.find(name)?.ok_or_else(|| {
        let source = match implementation {
            Implementation::Bitcoind => "bitcoincore.org/en/download",
            Implementation::Lnd => "github.com/lightningnetwork/lnd/releases",
            Implementation::Tapd => "github.com/lightninglabs/taproot-assets/releases",
            Implementation::Litd => "github.com/lightninglabs/lightning-terminal/releases",
            Implementation::Eclair => "github.com/ACINQ/eclair/releases",
            _ => "github.com/ElementsProject/lightning/releases",
        };
        let file = Programs::file_name(name);
        ToolError::invalid_state(format!("{implementation} needs {file}, which is not installed."))
            .hint(format!(
                "Install {name} from https://{source}, and give its path under [lab.programs] in \
                 config.toml or have it on the PATH that the lab starts with."
            ))
    })
}

/// The version of the installed program, written as in Polar's table.
pub async fn version(
    programs: &Programs,
    implementation: Implementation,
) -> Result<String, ToolError> {
    let path = program(programs, implementation)?;
    ask_for_version(&path, implementation).await.map_err(|cause| {
        let shown = path.display();
        let name = Programs::file_name(program_name(implementation));
        match implementation {
            Implementation::Eclair => ToolError::invalid_state(format!("{shown} failed: {cause}."))
                .hint(format!("Check that this is {name}, and that it finds the Java it needs.")),
            _ => ToolError::invalid_state(format!("{shown} --version failed: {cause}."))
                .hint(format!("Check that this is {name}.")),
        }
    })
}

async fn ask_for_version(path: &Path, implementation: Implementation) -> Result<String, String> {
    // Some bitcoinds write to their data folder even for this, which must not be the user's own.
    let scratch = tempfile::tempdir().map_err(|cause| cause.to_string())?;
    let mut command = Command::new(path);
    match implementation {
        Implementation::Eclair => command.args(eclair::version_arguments(scratch.path())),
        Implementation::Bitcoind => {
            command.arg("--version").arg(format!("-datadir={}", scratch.path().display()))
        }
        _ => command.arg("--version"),
    };
    command.stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(VERSION_TIMEOUT, command.output()).await;
    let output = output.map_err(|_| "it did not answer")?.map_err(|cause| cause.to_string())?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let version = match implementation {
        Implementation::Eclair => eclair::version_in(&printed).filter(|_| output.status.success()),
        Implementation::Bitcoind => version_in(&printed).map(|it| release_of_bitcoind(&it)),
        _ => version_in(&printed),
    };
    version.ok_or_else(|| "it gave no version".to_owned())
}

/// The first word of `text` that starts as a version does, with digits and a dot.
pub(super) fn version_in(text: &str) -> Option<String> {
    let mut words = text.split_whitespace().map(|word| word.trim_start_matches('v'));
    let is_major = |(major, _): (&str, &str)| major.parse::<u32>().is_ok();
    let word = words.find(|word| word.split_once('.').is_some_and(is_major))?;
    let is_plain = |it: &char| it.is_ascii_alphanumeric() || "._-".contains(*it);
    Some(word.chars().take_while(is_plain).take(64).collect())
}

/// `30.0` for `30.0.0`, as its releases are named, and without the commit of a build from source.
fn release_of_bitcoind(version: &str) -> String {
    let numbers = version.split('-').next().unwrap_or(version);
    numbers.strip_suffix(".0").filter(|it| it.contains('.')).unwrap_or(numbers).to_owned()
}

#[cfg(test)]
mod tests {
    use super::{release_of_bitcoind, version_in};

    #[test]
    fn a_version_is_read_as_each_program_writes_it() {
        for (printed, version) in [
            ("lnd version 0.20.0-beta commit=v0.20.0-beta\n", "0.20.0-beta"),
            ("tapd version 0.7.0-alpha commit=\n", "0.7.0-alpha"),
            ("v25.12\n", "25.12"),
            ("2026-12-31T10:02:00.341Z UNUSUAL plugin-manager: failed\nv25.12\n", "25.12"),
        ] {
            assert_eq!(version_in(printed).unwrap(), version);
        }
        assert_eq!(version_in("usage: other [flags]"), None);
    }

    #[test]
    fn bitcoinds_version_is_that_of_its_release() {
        for (printed, version) in [
            ("Bitcoin Core daemon version v30.0.0 bitcoind\n", "30.0"),
            ("Bitcoin Core daemon version v29.99.0-0d866f70 bitcoind\n", "29.99"),
            ("Bitcoin Core version v0.21.2\n", "0.21.2"),
            ("Bitcoin Core version v27.0\n", "27.0"),
        ] {
            assert_eq!(release_of_bitcoind(&version_in(printed).unwrap()), version);
        }
    }
}
