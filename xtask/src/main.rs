//! `cargo xtask`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use xtask::{bench, dist, docs, interop, lint, startup_order};

/// Hawser's development tasks
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Write the tool reference in docs/tools from the catalogue
    Docs {
        /// Write nothing, and fail if a page is out of date
        #[arg(long)]
        check: bool,
    },
    /// Check Hawser against outside software and data
    Interop {
        /// Run only these checks
        #[arg(value_name = "CHECK", value_parser = interop::names())]
        checks: Vec<String>,
        /// Leave out a check, such as one whose program cannot be installed here
        #[arg(long, value_name = "CHECK", value_parser = interop::names(), value_delimiter = ',')]
        skip: Vec<String>,
        /// Check this `hawser` instead of building one
        #[arg(long, value_name = "PATH")]
        binary: Option<PathBuf>,
    },
    /// Measure the binary that `dist` packs, and print the figures as Markdown
    Bench(bench::Bench),
    /// Make the release archives, MCPB bundles, npm package, wheels and listings
    Dist(dist::Dist),
    /// Lint and type-check the JavaScript and the Python
    Lint,
    /// Write the linker script that lists the functions that run as a server starts
    StartupOrder {
        /// Trace this `hawser`, which must have its symbols, instead of building one
        #[arg(long, value_name = "PATH")]
        binary: Option<PathBuf>,
    },
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Docs { check } => docs::run(check),
        Task::Interop { checks, skip, binary } => interop::run(&checks, &skip, binary.as_deref()),
        Task::Bench(bench) => bench.run(),
        Task::Dist(dist) => dist.run().map(drop),
        Task::Lint => lint::run(),
        Task::StartupOrder { binary } => startup_order::run(binary.as_deref()),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
