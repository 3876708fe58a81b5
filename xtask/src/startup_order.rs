//! `cargo xtask startup-order`: writes the linker script that lists what runs as a server starts.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::support::{Hawser, Session, cargo, workspace};

const SCRIPT: &str = "crates/hawser-mcp/startup.ld";
/// The servers that are traced: the default one, with its compact listing, and a full listing.
const SERVERS: [&[&str]; 2] = [&["serve"], &["serve", "lab"]];
/// Taken whole, since they are small: the standard library, whose names are mangled in another way,
/// and the C and C++ entry points.
const ALWAYS: [&str; 4] = [".text._R*", ".text.main", ".text.startup*", ".text._GLOBAL__sub_I*"];
/// The length of the end of a mangled name: `17h`, a hash of 16 hex digits, and `E`.
const HASH_LENGTH: usize = 20;

/// Traces `binary`, or else a packed build, and writes the script. The binary needs its symbols.
pub fn run(binary: Option<&Path>) -> Result<()> {
    let hawser = match binary {
        Some(path) => Hawser::at(path)?,
        None => Hawser::at(&cargo::build_packed_with_symbols()?)?,
    };
    let mut patterns = BTreeSet::from(ALWAYS.map(String::from));
    for arguments in SERVERS {
        patterns.extend(trace(&hawser, arguments)?.lines().filter_map(section_pattern));
    }
    ensure!(patterns.iter().any(|it| it.contains("hawser")), "the binary has no symbols");
    let patterns: String = patterns.iter().map(|pattern| format!("    {pattern}\n")).collect();
    let script = format!(
        "/* The functions that run as a server starts. Written by `cargo xtask startup-order`. */\n\
         SECTIONS {{\n  .text.start : {{ *(\n{patterns}  ) }}\n}}\nINSERT BEFORE .text;\n"
    );
    fs::write(workspace::root().join(SCRIPT), script)
        .with_context(|| format!("cannot write {SCRIPT}"))
}

/// Callgrind's record of a server that starts and lists its tools.
fn trace(hawser: &Hawser, arguments: &[&str]) -> Result<String> {
    let home = hawser.home()?;
    let record = home.path().join("callgrind.out");
    let mut record_flag = OsString::from("--callgrind-out-file=");
    record_flag.push(&record);
    let mut valgrind = home.isolate(Command::new("valgrind"));
    valgrind.args(["--quiet", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]);
    valgrind.arg("--separate-recs=1").arg(record_flag).arg(hawser.program()).args(arguments);
    // The record is written when the session is dropped, at the end of this statement.
    Session::open(&mut valgrind)?.list_tools()?;
    workspace::read(&record)
}

/// The sections of the function that a line of the record names. The pattern leaves out the
/// name's hash, which changes with every update of a dependency.
fn section_pattern(line: &str) -> Option<String> {
    let name = line.strip_prefix("fn=")?;
    let (path, hash) = name.split_at_checked(name.len().checked_sub(HASH_LENGTH)?)?;
    (path.starts_with("_ZN") && hash.starts_with("17h")).then(|| format!(".text.{path}17h*"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rust_function_is_named_without_its_hash_and_other_lines_are_left_out() {
        let function = "_ZN6hawser4main17h22a0c50c71892406E";
        let pattern = section_pattern(&format!("fn={function}"));
        assert_eq!(pattern.as_deref(), Some(".text._ZN6hawser4main17h*"));
        for line in [&format!("cfn={function}"), "fn=malloc", "fn=__memcpy_avx_unaligned_erms"] {
            assert_eq!(section_pattern(line), None);
        }
    }
}
