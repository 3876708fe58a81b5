//! The code for macOS and Windows compiles, tests included, with no warning.
//!
//! Nothing is linked or run, since that takes Apple's and Microsoft's libraries. The C parts are
//! compiled by Zig, against its own copies of those systems' headers.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::support::{Programs, Run, conda, workspace};

/// A standard library works only with the compiler that built it, so both come from conda-forge.
const RUST_VERSION: &str = "1.96.0";
/// Each Rust target, with Zig's name for it and its archiver. For Windows, Zig has MinGW's headers.
const TARGETS: [(&str, &str, &str); 2] = [
    ("aarch64-apple-darwin", "aarch64-macos", "ar"),
    ("x86_64-pc-windows-msvc", "x86_64-windows-gnu", "lib"),
];

pub(super) fn check(programs: &Programs) -> Result<()> {
    let libraries = TARGETS.map(|(target, ..)| format!("rust-std-{target}={RUST_VERSION}"));
    let compiler = format!("rust={RUST_VERSION}");
    let rust = conda::install("rust", &[&compiler, &libraries[0], &libraries[1]])?;
    let python = programs.python()?.interpreter().parent().context("Python has no folder")?;

    let mut cargo = Command::new(rust.join("cargo"));
    cargo.args(["check", "--workspace", "--all-targets", "--locked", "--keep-going"]);
    cargo.current_dir(workspace::root());
    cargo.env("PATH", path_starting_with(python)?).env("RUSTC", rust.join("rustc"));
    cargo.env("CARGO_TARGET_DIR", workspace::scratch("other-systems"));
    cargo.env("RUSTFLAGS", "-D warnings");
    // The objects are never used, so optimising them would only cost time.
    cargo.env("TARGET_CFLAGS", "-O0").env("TARGET_CXXFLAGS", "-O0");
    for (target, zig_target, archiver) in TARGETS {
        cargo.args(["--target", target]);
        for (variable, tool) in [("CC", "cc"), ("CXX", "c++")] {
            let command = format!("cargo-zigbuild zig {tool} -- -target {zig_target}");
            cargo.env(format!("{variable}_{target}"), command);
        }
        cargo.env(format!("AR_{target}"), format!("cargo-zigbuild zig {archiver} --"));
    }
    cargo.run()
}

fn path_starting_with(folder: &Path) -> Result<OsString> {
    let rest = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths(std::iter::once(folder.to_owned()).chain(env::split_paths(&rest)))?)
}
