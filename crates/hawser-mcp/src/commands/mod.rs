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
mod standing;
#[cfg(feature = "hashlock")]
mod swaps;
#[cfg(test)]
mod tests;
mod tools;
#[cfg(feature = "hashlock")]
mod trades;
#[cfg(feature = "hashlock")]
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use serde_json::json;
use tokio::runtime::Builder;

use crate::logging;
use crate::services::{self, ServiceDescriptor};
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
    /// Approve in advance every deal within bounds that you set, or withdraw such an approval
    #[cfg(feature = "hashlock")]
    #[command(subcommand)]
    Standing(standing::Standing),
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
    /// List your Hashlock trades with totals by token, or as CSV
    #[cfg(feature = "hashlock")]
    Trades(trades::Trades),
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
    /// Print every variable as JSON. The release's manifests are made from this
    #[command(hide = true)]
    Variables,
}

/// Runs the command in this process's arguments, with `descriptors` as its services.
pub fn run(descriptors: &'static [ServiceDescriptor]) -> ExitCode {
    #[cfg(feature = "lab")]
    if bitcoin_cli::is_asked_for() {
        return block_on(bitcoin_cli::run()).map_or_else(Failure::report, |()| ExitCode::SUCCESS);
    }
    let matches = CommandLine::command().after_help(help_footer(descriptors)).get_matches();
    let line = CommandLine::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let outcome = dispatch(line.command, descriptors).and_then(|text| Ok(terminal::print(&text)?));
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

/// Runs a command, and returns what is left to print on stdout.
fn dispatch(
    command: Command,
    descriptors: &'static [ServiceDescriptor],
) -> Result<String, Failure> {
    let config = match command {
        // Tests get a home of their own, and no setting of the user's may change or break them.
        #[cfg(feature = "lab")]
        Command::Lab(lab::Lab::Fixtures) => crate::config::Config::default(),
        _ => services::load_config(descriptors).map_err(Failure::usage)?,
    };
    logging::start(config.log.as_deref(), config.log_format).map_err(Failure::usage)?;
    match command {
        Command::Serve(serve) if serve.is_over_http() => {
            run_on(Builder::new_multi_thread(), serve.run(descriptors, &config))
        }
        Command::Serve(serve) => block_on(serve.run(descriptors, &config)),
        Command::Console(console) => block_on(console.run(&config)),
        Command::Call(call) => block_on(call.run(descriptors, &config)),
        Command::Tools(tools) => tools.run(descriptors, &config),
        Command::Install(install) => install.run(descriptors, &config),
        Command::Doctor(doctor) => block_on(doctor.run(descriptors, &config)),
        Command::Completions(completions) => Ok(completions.run(descriptors)),
        Command::Variables => Ok(variables_json(descriptors)),
        Command::Approvals(approvals) => block_on(approvals.run(&config)),
        Command::Approve { id } => block_on(approvals::approve(&id, &config)),
        Command::Deny { id } => block_on(approvals::deny(&id, &config)),
        Command::Settle { id } => block_on(approvals::settle(&id, &config)),
        #[cfg(feature = "hashlock")]
        Command::Standing(standing) => block_on(standing.run(&config)),
        Command::Log(log) => block_on(log.run(&config)),
        #[cfg(feature = "hashlock")]
        Command::Swaps(swaps) => block_on(swaps.run(&config)),
        #[cfg(feature = "hashlock")]
        Command::Trades(trades) => block_on(trades.run(&config)),
        #[cfg(feature = "huly")]
        Command::Login(login) => block_on(login.run(&config)),
        #[cfg(feature = "lab")]
        Command::Demo => block_on(demo::run()),
        #[cfg(feature = "lab")]
        Command::Lab(lab) => block_on(lab.run(&config)),
    }
}

/// Runs `work` on one thread, which is enough for a process that only relays, and starts sooner.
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

fn variables_json(descriptors: &[ServiceDescriptor]) -> String {
    terminal::json(&json!(Vec::from_iter(services::variables(descriptors))))
}

fn help_footer(descriptors: &[ServiceDescriptor]) -> String {
    let variables: Vec<_> =
        services::variables(descriptors).map(|it| (it.name, it.meaning)).collect();
    let services: Vec<_> =
        descriptors.iter().map(|service| (service.name, service.summary)).collect();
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
