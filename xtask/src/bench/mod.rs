//! `cargo xtask bench`: a release build, measured from outside.
//!
//! A benchmark is a module with a `measure` function, and a row in `BENCHMARKS`.

mod figure;
mod hashlock;
mod http;
mod http_connection;
mod huly;
mod machine;
mod memory;
mod payments;
mod rivals;
mod startup;
mod two_hops;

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
    ("hashlock", hashlock::measure),
    ("huly", huly::measure),
];

/// The benchmarks' names, for the command line.
pub fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(BENCHMARKS.iter().map(|(name, _)| name))
}

/// Runs the `chosen` benchmarks, or all when none is. A missed aim is a figure, not an error.
pub fn run(chosen: &[String]) -> Result<()> {
    let kit = Kit::new(Profile::Release);
    kit.hawser()?;
    let mut rows = String::new();
    for (name, measure) in BENCHMARKS {
        if chosen.is_empty() || chosen.iter().any(|choice| choice == name) {
            eprintln!("Measuring {name}");
            let figures = measure(&kit).with_context(|| format!("{name} failed"))?;
            rows.extend(figures.iter().map(Figure::row));
        }
    }
    print!("{}\n\n{}{rows}", machine::describe(), Figure::HEADER);
    Ok(())
}
