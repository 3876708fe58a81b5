//! Reads `config.toml` through the same check as tool arguments, and gives each fault its line.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use hawser_core::text::{DAMAGE_ADVICE, Decoded, decode};
use hawser_core::{Fault, JsonObject, Schema, environment};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use toml::de::DeTable;

use super::{Config, ConfigError, Section, SectionFault, ServiceSettings, User};
use crate::{file_fault, logging};

/// The newest format that this build reads.
pub(super) const VERSION: u32 = 1;

/// A fault, at a byte offset in the text.
type Problem = (usize, String);

/// The file's settings, or the defaults if there is no file.
pub(super) fn read(path: &Path, services: &[ServiceSettings]) -> Result<Config, ConfigError> {
    let bytes = match std::fs::read(path) {
        Ok(bytes) => bytes,
        // A broken link is not "no file": what it pointed to may have held restrictions.
        Err(cause) if cause.kind() == ErrorKind::NotFound && !path.is_symlink() => {
            return Ok(Config::default());
        }
        Err(cause) => return Err(ConfigError(format!("Cannot read {}: {cause}.", path.display()))),
    };
    let Decoded { text, damage, .. } = decode(&bytes);
    parse(&text, damage, services).map_err(|mut problems| {
        problems.sort();
        let describe =
            |(offset, problem): &Problem| file_fault::describe(path, &text, *offset, problem);
        ConfigError(problems.iter().map(describe).collect::<Vec<_>>().join("\n"))
    })
}

fn parse(
    text: &str,
    damage: Option<usize>,
    services: &[ServiceSettings],
) -> Result<Config, Vec<Problem>> {
    let (spans, _) = DeTable::parse_recoverable(text);
    let spans = spans.get_ref();
    let at = |path: &str, problem: String| (offset_of(spans, path).unwrap_or(0), problem);

    // First, since whatever else looks wrong may be right in the newer format.
    if let Some(version) = newer_version(spans, text) {
        let problem = format!(
            "The file is of version {version}, and this Hawser reads version {VERSION}. Upgrade Hawser."
        );
        return Err(vec![at("version", problem)]);
    }
    if let Some(offset) = damage {
        return Err(vec![(offset, DAMAGE_ADVICE.to_owned())]);
    }
    let table: toml::Table = text.parse().map_err(|cause| vec![syntax_problem(&cause)])?;
    let mut file = to_json(table.into());
    let with_sections = services.iter().filter_map(|it| Some((it.name, it.check_section?)));
    let mut sections = BTreeMap::new();
    let mut faults = Vec::new();
    for (name, check) in with_sections {
        // Taken out, since the schema knows only the section's name.
        let Some(section) = file.get_mut(name).map(Value::take) else { continue };
        faults.extend(check(section.clone()));
        sections.insert(name, Section(section));
    }
    let checked = schema(services).check(file).unwrap_or_else(|own| {
        faults.extend(own.into_iter().map(without_secrets));
        JsonObject::new()
    });
    if !faults.is_empty() {
        return Err(faults.into_iter().map(|fault| at(&fault.path, fault.message)).collect());
    }
    let mut config: Config =
        serde_json::from_value(checked.into()).map_err(|cause| vec![(0, format!("{cause}."))])?;
    config.sections = sections;
    for text in [&mut config.log, &mut config.http.public_url, &mut config.http.files] {
        text.take_if(|text| !environment::is_set(text));
    }
    if let Some(filter) = &config.log {
        logging::parse_filter(filter).map_err(|problem| vec![at("log", problem)])?;
    }
    Ok(config)
}

/// The schema of [`Config`], with the sections and the users' keys that `services` add.
fn schema(services: &[ServiceSettings]) -> Schema {
    let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
    let mut root = settings.into_generator().into_root_schema_for::<Config>().to_value();
    for service in services {
        if service.check_section.is_some() {
            root["properties"][service.name] = json!({"type": "object"});
        }
        if service.has_user_token {
            let user = &mut root["properties"]["http"]["properties"]["users"]["items"];
            user["properties"][User::token_key(service.name)] = json!({"type": "string"});
        }
    }
    Schema::from_derived(root.as_object_mut().map(std::mem::take).unwrap_or_default())
}

/// Leaves the refused value out of a fault in `[http]`, which holds credentials.
fn without_secrets(fault: Fault) -> SectionFault {
    match fault.path.split(['.', '[']).next() {
        Some("http") => SectionFault::without_value(fault),
        _ => SectionFault::with_value(fault),
    }
}

fn newer_version<'a>(spans: &DeTable<'_>, text: &'a str) -> Option<&'a str> {
    let written = text.get(spans.get("version")?.span())?.trim_matches(['"', '\'']);
    (written.parse::<f64>().ok()? > f64::from(VERSION)).then_some(written)
}

/// It quotes nothing of the file, since any value may be a credential or a URL that holds one.
fn syntax_problem(cause: &toml::de::Error) -> Problem {
    (cause.span().unwrap_or_default().start, format!("Not valid TOML: {}.", cause.message()))
}

/// Where the key of `path`, such as `serve.toolsets[1]`, is written.
fn offset_of(table: &DeTable<'_>, path: &str) -> Option<usize> {
    table.iter().find_map(|(key, value)| match path.strip_prefix(key.get_ref().as_ref())? {
        "" => Some(key.span().start),
        rest if rest.starts_with('[') => {
            let in_item = rest[1..].split_once("].").and_then(|(index, rest)| {
                let item = value.get_ref().as_array()?.get(index.parse::<usize>().ok()?)?;
                offset_of(item.get_ref().as_table()?, rest).or(Some(item.span().start))
            });
            in_item.or(Some(key.span().start))
        }
        rest => {
            let rest = rest.strip_prefix('.')?;
            let inner = value.get_ref().as_table().and_then(|inner| offset_of(inner, rest));
            inner.or(Some(key.span().start))
        }
    })
}

fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) if number.is_finite() => number.into(),
        // JSON would make these `null`, which the check takes for unset.
        toml::Value::Float(number) => number.to_string().into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, v)| (key, to_json(v))).collect(),
    }
}
