//! The command line: one module for each command.

mod approvals;
mod arguments;
#[cfg(feature = "lab")]
mod bitcoin_cli;
mod call;
mod completions;
mod console;
#[cfg(feature = "lab")]
mod demo;
mod doctor;
mod failure;
#[cfg(feature = "lab")]
mod graph;
mod install;
#[cfg(feature = "lab")]
mod lab;
mod log;
#[cfg(feature = "huly")]
mod login;
#[cfg(feature = "lab")]
mod scenario;
mod serve;
#[cfg(feature = "hashlock")]
mod swaps;
#[cfg(test)]
mod tests;
mod tools;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio::runtime::Builder;

use crate::config::Config;
use crate::logging;
use crate::services::Offer;
use crate::terminal::{self, STRONG};
use failure::Failure;

#[derive(Parser)]
#[command(name = "hawser", version, about)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Build a three-node Lightning network and pay across it
    #[cfg(feature = "lab")]
    Demo,
    /// Serve MCP on stdin and stdout, or over HTTP
    Serve(serve::Serve),
    /// Open a web page with the networks, the deals that wait for you, and what was done
    Console(console::Console),
    /// Call one tool and print its result
    Call(call::CallTool),
    /// List the tools, or show one tool's arguments
    Tools(tools::Tools),
    /// List the deals and the unknown outcomes that wait for a person
    Approvals(approvals::Approvals),
    /// Show a waiting deal, and let its call through once if you say yes
    Approve {
        /// The approval's id, as `hawser approvals` lists it
        id: String,
    },
    /// Refuse a waiting deal
    Deny {
        /// The approval's id, as `hawser approvals` lists it
        id: String,
    },
    /// Show a write whose outcome is unknown, and record whether it happened
    Settle {
        /// The write's id, as `hawser approvals` lists it
        id: String,
    },
    /// List the writes that were sent, and what came of them
    Log(log::Log),
    /// Say what each open swap needs next, and by when
    #[cfg(feature = "hashlock")]
    Swaps(swaps::Swaps),
    /// Log in to a service
    #[cfg(feature = "huly")]
    #[command(subcommand)]
    Login(login::Login),
    /// Manage the background process that runs the lab's networks
    #[cfg(feature = "lab")]
    #[command(subcommand)]
    Lab(lab::Lab),
    /// Add Hawser to an MCP client
    Install(install::Install),
    /// Check each service with a real read, and say how to fix what fails
    Doctor(doctor::Doctor),
    /// Print a shell's completion script
    Completions(completions::Completions),
}

/// Runs the command in this process's arguments, with `offers` as its services.
pub fn run(offers: &[Offer]) -> ExitCode {
    #[cfg(feature = "lab")]
    if bitcoin_cli::is_asked_for() {
        return block_on(bitcoin_cli::run()).map_or_else(Failure::report, |()| ExitCode::SUCCESS);
    }
    let matches = CommandLine::command().after_help(help_footer(offers)).get_matches();
    let line = CommandLine::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let outcome = dispatch(line.command, offers).and_then(|text| Ok(terminal::print(&text)?));
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

/// Each command gives what is left to print on stdout.
fn dispatch(command: Command, offers: &[Offer]) -> Result<String, Failure> {
    let config = Config::load().map_err(Failure::usage)?;
    logging::start(config.log.as_deref(), config.log_format).map_err(Failure::usage)?;
    match command {
        Command::Serve(serve) if serve.is_shared() => {
            run_on(Builder::new_multi_thread(), serve.run(offers, &config))
        }
        Command::Serve(serve) => block_on(serve.run(offers, &config)),
        Command::Console(console) => block_on(console.run(offers, &config)),
        Command::Call(call) => block_on(call.run(offers, &config)),
        Command::Tools(tools) => tools.run(offers, &config),
        Command::Install(install) => install.run(offers, &config),
        Command::Doctor(doctor) => block_on(doctor.run(offers, &config)),
        Command::Completions(completions) => Ok(completions.run(offers)),
        Command::Approvals(approvals) => block_on(approvals.run(&config)),
        Command::Approve { id } => block_on(approvals::approve(&id, &config)),
        Command::Deny { id } => block_on(approvals::deny(&id, &config)),
        Command::Settle { id } => block_on(approvals::settle(&id, &config)),
        Command::Log(log) => block_on(log.run(&config)),
        #[cfg(feature = "hashlock")]
        Command::Swaps(swaps) => block_on(swaps.run(&config)),
        #[cfg(feature = "huly")]
        Command::Login(login) => block_on(login.run(&config)),
        #[cfg(feature = "lab")]
        Command::Demo => block_on(demo::run()),
        #[cfg(feature = "lab")]
        Command::Lab(lab) => block_on(lab.run(&config)),
    }
}

/// One thread is enough for a process that only relays, and starts sooner than a pool.
fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    run_on(Builder::new_current_thread(), work)
}

fn run_on<T>(
    mut runtime: Builder,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let runtime = runtime.enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A blocking read of stdin cannot be interrupted, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

fn help_footer(offers: &[Offer]) -> String {
    let services: Vec<_> = offers.iter().map(|offer| (offer.name, offer.summary)).collect();
    let variables = crate::variables::described(&Vec::from_iter(offers.iter().map(|it| it.name)));
    let sections = [("Services", services.as_slice()), ("Variables", &variables)];
    let shown = sections.iter().filter(|(_, rows)| !rows.is_empty());
    shown.map(|(title, rows)| help_section(title, rows)).collect::<Vec<_>>().join("\n")
}

fn help_section(title: &str, rows: &[(&str, &str)]) -> String {
    let heading = STRONG.underline();
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let row = |(name, text): &(&str, &str)| format!("  {STRONG}{name:width$}{STRONG:#}  {text}\n");
    format!("{heading}{title}:{heading:#}\n{}", rows.iter().map(row).collect::<String>())
}
