//! `hawser doctor`.

use clap::CommandFactory;
use hawser_core::environment;
use serde_json::json;

use super::{CommandLine, Failure, install};
use crate::config::Config;
use crate::doctor::{self, Report};
use crate::install::Client;
use crate::services::{self, Finding, ServiceDescriptor};
use crate::terminal;

#[derive(clap::Args)]
pub(super) struct Doctor {
    /// Services to check [default: those that are set up]
    #[arg(value_name = "SERVICE", conflicts_with = "client")]
    services: Vec<String>,
    /// Check this client's entries, each with its own command and variables
    #[arg(long, value_name = "NAME", ignore_case = true)]
    client: Option<Client>,
    /// Read the entries from this file instead of the client's own
    #[arg(long, value_name = "PATH", requires = "client", value_hint = clap::ValueHint::FilePath)]
    file: Option<String>,
    /// Check hashlock's paper market instead of a live one
    #[arg(long, conflicts_with = "client")]
    paper: bool,
    /// Print the checks as JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub(super) async fn run(
        self,
        descriptors: &[ServiceDescriptor],
        config: &Config,
    ) -> Result<String, Failure> {
        let checks = match self.client {
            Some(client) => self.check_client(client).await,
            None => {
                self.check_here(descriptors, &Config { paper: self.paper, ..config.clone() })
                    .await?
            }
        };
        let report = Report { checks };
        let text = if self.json { terminal::json(&json!(report)) } else { report.text() };
        let verdict = match report.failures() {
            0 => return Ok(text),
            1 => "1 check failed.".to_owned(),
            several => format!("{several} checks failed."),
        };
        terminal::print(&text)?;
        Err(std::io::Error::other(verdict).into())
    }

    async fn check_here(
        &self,
        descriptors: &[ServiceDescriptor],
        config: &Config,
    ) -> Result<Vec<Finding>, Failure> {
        // Half a set-up counts, since that is when a person wants to hear what is missing.
        let is_set_up = |service: &ServiceDescriptor| {
            (service.is_default)(config)
                || service.variables.iter().any(|it| environment::variable(it.name).is_some())
        };
        let selected =
            services::select(descriptors, &self.services, is_set_up).map_err(Failure::usage)?;
        let is_left_out =
            |service: &&ServiceDescriptor| self.services.is_empty() && !is_set_up(service);
        let left_out = Vec::from_iter(descriptors.iter().filter(is_left_out));
        Ok(doctor::check_services(&selected, &left_out, config).await)
    }

    async fn check_client(&self, client: Client) -> Vec<Finding> {
        let title = client.title();
        let correct = "Correct the file.";
        let opened = install::open(client, self.file.as_deref());
        let (entries, file) = match opened.and_then(|file| Ok((file.hawser_entries()?, file))) {
            Ok(read) => read,
            Err(error) => return vec![Finding::failed("file", error.to_string(), correct)],
        };
        let path = file.path().display();
        let mut findings = vec![match file.incompatibility() {
            Some(incompatibility) => Finding::failed("file", incompatibility.to_string(), correct),
            None if entries.is_empty() => Finding::failed(
                "file",
                format!("{title} has no entry that starts Hawser in {path}."),
                format!("Run `hawser install {}`.", client.name()),
            ),
            None => Finding::ok("file", path.to_string()),
        }];
        for entry in &entries {
            findings.extend(doctor::check_entry(client, entry, doctor_arguments).await);
        }
        findings
    }
}

/// The arguments with which `doctor` checks what the words `serve …` would offer.
fn doctor_arguments(serve: &[String]) -> Result<Vec<String>, String> {
    if serve.first().is_none_or(|word| word != "serve") {
        return Err("The entry does not run `hawser serve`.".to_owned());
    }
    let words = std::iter::once("hawser").chain(serve.iter().map(String::as_str));
    let line = CommandLine::command().try_get_matches_from(words).map_err(|error| {
        error.to_string().split("\n\nUsage:").next().unwrap_or_default().replace("\n\n", "\n")
    })?;
    let mut arguments = vec!["doctor".to_owned(), "--json".to_owned()];
    if let Some(serve) = line.subcommand_matches("serve") {
        if serve.try_contains_id("http").unwrap_or_default() {
            return Err("With --http the server does not answer a client that starts it.".into());
        }
        arguments.extend(serve.get_many("services").into_iter().flatten().cloned());
        arguments.extend(serve.get_flag("paper").then(|| "--paper".to_owned()));
    }
    Ok(arguments)
}
