//! `hawser install`.

mod plan;

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::Path;

use hawser_core::{environment, suggest};
use serde_json::Value;

use self::plan::{Plan, entry_name};
use super::Failure;
use crate::config::Config;
use crate::install::{Change, Client, ClientFile, Entry, InstallError, System};
use crate::services::{self, ServiceDescriptor};
use crate::terminal::{FAINT, NAME, STRONG, escape_controls};
use crate::variables::{self, Variable};

#[derive(clap::Args)]
pub(super) struct Install {
    /// The client to add Hawser to
    #[arg(ignore_case = true)]
    client: Client,
    /// Services to add, one entry each [default: those that `hawser serve` would offer]
    #[arg(value_name = "SERVICE")]
    services: Vec<String>,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Use this file, such as a project's, instead of the client's own
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::FilePath)]
    file: Option<String>,
}

impl Install {
    pub(super) fn run(
        self,
        descriptors: &[ServiceDescriptor],
        config: &Config,
    ) -> Result<String, Failure> {
        let services =
            services::select(descriptors, &self.services, |service| (service.is_default)(config))
                .map_err(Failure::usage)?;
        if services.is_empty() {
            return Err(Failure::usage("Name a service: none has credentials yet."));
        }
        if let Some(service) = services.iter().find(|service| service.has_paper_mode)
            && let Some(name) = variables::mistaken_paper_switch()
        {
            return Err(Failure::usage(format!(
                "{name} is set, but Hawser has no such variable, and the entry for {} would use the \
                 live venue. Unset it, and then add --paper to the entry's args.",
                service.name
            )));
        }
        let program = std::env::current_exe()?;
        let command = text_of(&program)?;
        let untouched =
            |error: InstallError| Failure::usage(format!("{error} Nothing was written."));
        let mut file = open(self.client, self.file.as_deref()).map_err(untouched)?;

        let mut rows = String::new();
        let mut notes = Vec::new();
        let present = file.hawser_entries().unwrap_or_default();
        let plan = Plan::new(descriptors, config, &services, &present, self.client.tool_cap());
        for service in services {
            let mut wanted = Entry {
                name: entry_name(service),
                command: command.clone(),
                args: vec!["serve".to_owned(), service.name.to_owned()],
                env: settings_of(service, config)?,
                ..Entry::default()
            };
            if plan.compact.contains(&service.name) {
                wanted.args.extend(["--listing", "compact"].map(str::to_owned));
            }
            let (change, entry) = match plan.entry_for(service) {
                Some(pasted) if pasted.entry.name != wanted.name => {
                    let is_paper = pasted.is_paper && service.has_paper_mode;
                    let how = if is_paper { ", on paper" } else { "" };
                    let name = &pasted.entry.name;
                    notes.push(format!("{name} serves {} already{how}.", service.name));
                    (Change::None, pasted.entry.clone())
                }
                _ => file.install(wanted.clone()).map_err(untouched)?,
            };
            rows += &row(change, &entry, &wanted, self.dry_run);
            if change != Change::Added && plan.entry_for(service).is_none() {
                let fault = if entry.is_on() { "has other args" } else { "is turned off" };
                notes.push(format!("{} {fault}, so nothing serves {}.", entry.name, service.name));
            }
            notes.extend(self.left_out(service, &entry, &wanted));
        }
        notes.extend(plan.note(self.client));
        notes.extend(file.incompatibility().map(|fault| fault.to_string()));
        if program.components().any(|part| part.as_os_str() == "_npx") {
            notes.push(
                "This copy of Hawser is in npx's cache, which npm may clear. Install the package \
                 with `npm install --global`, and run this command again."
                    .to_owned(),
            );
        }
        if !self.dry_run {
            file.save().map_err(|error| std::io::Error::other(error.to_string()))?;
        }

        let title = self.client.title();
        let path = escape_controls(&file.path().display().to_string());
        let mut report = format!("{STRONG}{title}{STRONG:#}  {path}\n{rows}");
        for note in notes {
            let _ = writeln!(report, "{STRONG}note:{STRONG:#} {}", escape_controls(&note));
        }
        Ok(report + &self.next_step())
    }

    /// What this shell has set and the client's server will not get.
    fn left_out(&self, service: &ServiceDescriptor, entry: &Entry, wanted: &Entry) -> Vec<String> {
        let name = &entry.name;
        let mut notes = Vec::new();
        for (variable, value) in &wanted.env {
            if entry.env.get(variable) != Some(value) {
                notes.push(format!(
                    "{name} keeps its own variables, and its {variable} is not this shell's."
                ));
            }
        }
        let secrets =
            set_variables(service).filter(|(variable, value)| is_credential(variable, value));
        for (secret, _) in secrets.filter(|(variable, _)| !entry.env.contains_key(variable.name)) {
            if !self.client.inherits_shell_variables() {
                notes.push(format!(
                    "{} is a credential, so it was not copied. Add it to the env of {name}.",
                    secret.name
                ));
            }
        }
        notes
    }

    fn next_step(&self) -> String {
        if self.dry_run {
            return "Nothing was written.\n".to_owned();
        }
        let title = self.client.title();
        let name = self.client.name();
        let same_file = if self.file.is_some() { " with the same --file" } else { "" };
        format!(
            "Restart {title}. To check the set-up, run `hawser doctor --client {name}`{same_file}.\n"
        )
    }
}

/// The file at `path`, or else the client's own.
pub(super) fn open(client: Client, path: Option<&str>) -> Result<ClientFile, InstallError> {
    let path = match path {
        Some(path) => environment::absolute_path(path).unwrap_or_else(|_| path.into()),
        None => System::current()?.file_of(client)?,
    };
    ClientFile::open(client, path)
}

/// The variables that decide how writes are guarded. A client must not quietly go without them.
const GUARD_VARIABLES: [&str; 3] = ["HAWSER_APPROVAL", "HAWSER_CA_FILE", "HAWSER_DATABASE_URL"];

/// The variables that this shell has set and that bear on the service.
fn set_variables(service: &ServiceDescriptor) -> impl Iterator<Item = (&'static Variable, String)> {
    let common = variables::COMMON.iter();
    let of_guard = common.filter(|it| service.is_guarded && GUARD_VARIABLES.contains(&it.name));
    of_guard
        .chain(service.variables)
        .filter_map(|variable| Some((variable, environment::variable(variable.name)?)))
}

/// What a new entry takes from this shell, so that the client and the terminal agree.
fn settings_of(
    service: &ServiceDescriptor,
    config: &Config,
) -> Result<BTreeMap<String, Value>, Failure> {
    // Approval is never turned off as a side effect.
    let is_off = |variable: &Variable, value: &str| {
        variable.name == "HAWSER_APPROVAL" && value.trim().eq_ignore_ascii_case("off")
    };
    let plain = set_variables(service)
        .filter(|(variable, value)| !is_credential(variable, value) && !is_off(variable, value));
    let mut settings: BTreeMap<_, _> =
        plain.map(|(variable, value)| (variable.name.to_owned(), value.into())).collect();
    if environment::variable("HAWSER_HOME").is_some() {
        settings.insert("HAWSER_HOME".to_owned(), text_of(&config.home)?.into());
    }
    Ok(settings)
}

/// Whether `value` is secret: that of a secret variable, or a URL with a password in it.
fn is_credential(variable: &Variable, value: &str) -> bool {
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    variable.is_secret || authority.is_some_and(|authority| authority.contains('@'))
}

fn text_of(path: &Path) -> Result<String, Failure> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        Failure::usage(format!(
            "A client's file cannot hold the path {}: it is not Unicode.",
            path.display()
        ))
    })
}

/// The report's line for one entry. It names a new entry's variables, and never their values.
fn row(change: Change, entry: &Entry, wanted: &Entry, is_dry_run: bool) -> String {
    let verb = match (change, is_dry_run) {
        (Change::Added, false) => "added",
        (Change::Added, true) => "would add",
        (Change::Repointed, false) => "updated",
        (Change::Repointed, true) => "would update",
        (Change::None, _) => "unchanged",
    };
    let line = escape_controls(&format!("{} {}", entry.command, entry.args.join(" ")));
    let mut row = format!("  {verb} {NAME}{}{NAME:#}: {line}", entry.name);
    if change == Change::Added && !wanted.env.is_empty() {
        let names = suggest::list(&Vec::from_iter(wanted.env.keys()));
        let _ = write!(row, " {FAINT}(with {names}){FAINT:#}");
    }
    row + "\n"
}
