//! `cargo xtask bench`: a release build, measured from outside.
//!
//! A benchmark is a module with a `measure` function, and a row in `BENCHMARKS`.

mod figure;
mod hashlock;
mod http;
mod http_connection;
mod huly;
mod ldk_node;
mod lnd;
mod machine;
mod memory;
mod payments;
mod rivals;
mod scale;
mod startup;
mod two_hops;

use std::path::Path;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;

use self::figure::Figure;
use crate::support::{Kit, Profile};

type Measure = fn(&Kit) -> Result<Vec<Figure>>;

const BENCHMARKS: &[(&str, Measure)] = &[
    ("startup", startup::measure),
    ("memory", memory::measure),
    ("http", http::measure),
    ("first-payment", payments::measure_first),
    ("payment-rate", payments::measure_rate),
    ("scale", scale::measure),
    ("ldk-node", ldk_node::measure),
    ("lnd", lnd::measure),
    ("hashlock", hashlock::measure),
    ("huly", huly::measure),
];

/// These run only when named, since they need other people's programs.
const ON_REQUEST: &[&str] = &["ldk-node", "lnd"];

/// The benchmarks' names, for the command line.
pub fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(BENCHMARKS.iter().map(|(name, _)| name))
}

/// Runs the `chosen` benchmarks, or the usual ones when none is, on `binary` or else on a release
/// build. A missed aim is a figure, not an error.
pub fn run(chosen: &[String], binary: Option<&Path>) -> Result<()> {
    let kit = binary.map_or_else(|| Ok(Kit::new(Profile::Release)), Kit::with_binary)?;
    kit.hawser()?;
    let mut rows = String::new();
    for (name, measure) in BENCHMARKS {
        let is_usual = chosen.is_empty() && !ON_REQUEST.contains(name);
        if is_usual || chosen.iter().any(|choice| choice == name) {
            eprintln!("Measuring {name}");
            let figures = measure(&kit).with_context(|| format!("{name} failed"))?;
            rows.extend(figures.iter().map(Figure::row));
        }
    }
    print!("{}\n\n{}{rows}", machine::describe(), Figure::HEADER);
    Ok(())
}
