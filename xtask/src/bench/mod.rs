//! `cargo xtask bench`: the packed binary, measured from outside.
//!
//! A benchmark is a module with a `measure` function, and a row in `BENCHMARKS`.

mod apps;
mod figure;
mod hashlock;
mod http;
mod http_connection;
mod huly;
mod large_network;
mod ldk_node;
mod listing;
mod lnd;
mod machine;
mod memory;
mod pair;
mod paper;
mod payments;
mod public_graph;
mod scale;
mod startup;
mod stdio_server;
mod two_hops;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use clap::builder::PossibleValuesParser;

use self::figure::Figure;
use self::pair::Pair;
use crate::support::{Hawser, Profile, Programs};

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("startup", Benchmark::Comparable(startup::measure)),
    ("memory", Benchmark::Usual(memory::measure)),
    ("listing", Benchmark::Usual(listing::measure)),
    ("http", Benchmark::Usual(http::measure)),
    ("first-payment", Benchmark::Comparable(payments::measure_first)),
    ("payment-rate", Benchmark::Comparable(payments::measure_rate)),
    ("scale", Benchmark::Comparable(scale::measure)),
    ("long-run", Benchmark::Comparable(payments::measure_long_run)),
    ("public-graph", Benchmark::Large(public_graph::measure)),
    ("ldk-node", Benchmark::OnRequest(ldk_node::measure)),
    ("lnd", Benchmark::OnRequest(lnd::measure)),
    ("apps", Benchmark::OnRequest(apps::measure)),
    ("hashlock", Benchmark::Usual(hashlock::measure)),
    ("paper", Benchmark::Usual(paper::measure)),
    ("huly", Benchmark::Usual(huly::measure)),
];

enum Benchmark {
    Usual(fn(&Programs) -> Result<Vec<Figure>>),
    /// A usual one that can also be run against another binary.
    Comparable(fn(&Setup<'_>) -> Result<Vec<Figure>>),
    /// Runs only when named, since it needs another project's program.
    OnRequest(fn(&Programs) -> Result<Vec<Figure>>),
    /// Runs only when named, since it takes minutes and gigabytes.
    Large(fn(&Setup<'_>) -> Result<Vec<Figure>>),
}

/// What a comparable or a large benchmark is run with.
struct Setup<'a> {
    programs: &'a Programs,
    binaries: Pair<&'a Hawser>,
    sizes: &'a scale::Sizes,
}

/// The command line.
#[derive(Args)]
pub struct Bench {
    /// Run only these benchmarks
    #[arg(value_name = "NAME", value_parser = names())]
    names: Vec<String>,
    /// Measure this `hawser` instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Use this other `hawser` as the baseline of startup, first-payment, payment-rate, scale and long-run
    #[arg(long, value_name = "PATH")]
    against: Option<PathBuf>,
    #[command(flatten)]
    sizes: scale::Sizes,
}

fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(BENCHMARKS.iter().map(|(name, _)| name))
}

impl Bench {
    /// Runs the benchmarks and prints their table. A missed aim is a figure, not an error.
    pub fn run(&self) -> Result<()> {
        let selected = self.selected()?;
        let other = self.against.as_deref().map(Hawser::at).transpose()?;
        let programs = Programs::new(Profile::Packed, self.binary.as_deref())?;
        let binaries = Pair { own: programs.hawser()?, other: other.as_ref() };
        let setup = Setup { programs: &programs, binaries, sizes: &self.sizes };
        let mut rows = String::new();
        for (name, benchmark) in selected {
            eprintln!("Measuring {name}");
            let figures = match benchmark {
                Benchmark::Usual(measure) | Benchmark::OnRequest(measure) => measure(&programs),
                Benchmark::Comparable(measure) | Benchmark::Large(measure) => measure(&setup),
            };
            rows.extend(figures.with_context(|| format!("{name} failed"))?.iter().map(Figure::row));
        }
        println!("{}", machine::describe());
        if let Some(path) = &self.against {
            println!("The baseline is {}, unless the row names another.", path.display());
        }
        print!("\n{}{rows}", Figure::HEADER);
        Ok(())
    }

    /// The benchmarks that are named, or else the usual ones that fit the options.
    fn selected(&self) -> Result<Vec<&'static (&'static str, Benchmark)>> {
        let mut selected = Vec::new();
        for row @ (name, benchmark) in BENCHMARKS {
            let fits = self.against.is_none() || matches!(benchmark, Benchmark::Comparable(_));
            let is_named = self.names.iter().any(|named| named == name);
            let is_usual = self.names.is_empty()
                && !matches!(benchmark, Benchmark::OnRequest(_) | Benchmark::Large(_));
            if is_named && !fits {
                bail!("{name} cannot be run with --against");
            } else if fits && (is_named || is_usual) {
                selected.push(row);
            }
        }
        Ok(selected)
    }
}
