//! Reads `config.toml` through the same check as tool arguments, and gives each fault its line.

use std::io::ErrorKind;
use std::path::Path;

use hawser_core::text::{DAMAGE_ADVICE, Decoded, decode, line_at};
use hawser_core::{Fault, Schema, environment, suggest};
use serde_json::Value;
use toml::de::DeTable;

use super::{Config, ConfigError, Section};
use crate::logging;

/// The newest format that this build reads.
pub(super) const VERSION: u32 = 1;

/// A fault, at a byte offset in the text.
type Problem = (usize, String);

/// The file's settings, or the defaults if there is no file.
pub(super) fn read(path: &Path) -> Result<Config, ConfigError> {
    let bytes = match std::fs::read(path) {
        Ok(bytes) => bytes,
        // A broken link is not "no file": what it pointed to may have held restrictions.
        Err(cause) if cause.kind() == ErrorKind::NotFound && !path.is_symlink() => {
            return Ok(Config::default());
        }
        Err(cause) => return Err(ConfigError(format!("Cannot read {}: {cause}.", path.display()))),
    };
    let Decoded { text, damage, .. } = decode(&bytes);
    parse(&text, damage).map_err(|mut problems| {
        problems.sort();
        let describe = |(offset, problem): &Problem| {
            let line = line_at(&text, *offset);
            format!("{}, line {line}: {problem}", path.display())
        };
        ConfigError(problems.iter().map(describe).collect::<Vec<_>>().join("\n"))
    })
}

fn parse(text: &str, damage: Option<usize>) -> Result<Config, Vec<Problem>> {
    let (layout, _) = DeTable::parse_recoverable(text);
    let layout = layout.get_ref();
    let at = |path: &str, problem: String| (offset_of(layout, path).unwrap_or(0), problem);
    let located = |faults: Vec<Fault>| {
        faults.iter().map(|fault| at(&fault.path, without_secrets(fault))).collect::<Vec<_>>()
    };

    // First, since whatever else looks wrong may be right in the newer format.
    if let Some(version) = newer_version(layout, text) {
        let problem = format!(
            "The file is of version {version}, and this Hawser reads version {VERSION}. Upgrade Hawser."
        );
        return Err(vec![at("version", problem)]);
    }
    if let Some(offset) = damage {
        return Err(vec![(offset, DAMAGE_ADVICE.to_owned())]);
    }
    let table: toml::Table = text.parse().map_err(|cause| vec![syntax_problem(&cause, text)])?;
    let mut file = to_json(table.into());
    let [hashlock, huly] = ["hashlock", "huly"].map(|name| Section::take(&mut file, name));
    let checked = Schema::of::<Config>().check(file).map_err(located)?;
    let mut config: Config =
        serde_json::from_value(checked.into()).map_err(|cause| vec![(0, format!("{cause}."))])?;
    #[cfg(feature = "hashlock")]
    if let Err(fault) = hawser_hashlock::Config::from_section(hashlock.written()) {
        // The message names its table in brackets.
        let table = fault.message.split(['[', ']']).nth(1).unwrap_or("hashlock").to_owned();
        return Err(vec![at(&table, fault.message)]);
    }
    #[cfg(feature = "huly")]
    Schema::of::<hawser_huly::Config>().check(huly.written()).map_err(|faults| {
        let within = |Fault { path, problem }| Fault {
            path: format!("huly.{path}").trim_end_matches('.').to_owned(),
            problem,
        };
        located(faults.into_iter().map(within).collect())
    })?;
    (config.hashlock, config.huly) = (hashlock, huly);
    for text in [&mut config.log, &mut config.http.public_url, &mut config.http.files] {
        text.take_if(|text| !environment::is_set(text));
    }
    if let Some(filter) = &config.log {
        logging::parse_filter(filter).map_err(|problem| vec![at("log", problem)])?;
    }
    Ok(config)
}

/// A fault quotes the value that it refuses, and these sections hold credentials.
fn without_secrets(fault: &Fault) -> String {
    let (text, section) = (fault.to_string(), fault.path.split(['.', '[']).next());
    match (section, text.split_once(", not ")) {
        (Some("http" | "huly"), Some((rule, _))) => format!("{rule}."),
        _ => text + ".",
    }
}

fn newer_version<'a>(layout: &DeTable<'_>, text: &'a str) -> Option<&'a str> {
    let written = text.get(layout.get("version")?.span())?.trim_matches(['"', '\'']);
    (written.parse::<f64>().ok()? > f64::from(VERSION)).then_some(written)
}

fn syntax_problem(cause: &toml::de::Error, text: &str) -> Problem {
    let span = cause.span().unwrap_or_default();
    let line = text.get(..span.start).and_then(|before| before.rsplit('\n').next());
    let is_secret = ["token", "password"].iter().any(|key| line.is_some_and(|it| it.contains(key)));
    let found = match text.get(span.clone()).filter(|_| !is_secret).unwrap_or_default() {
        "" => String::new(),
        found => format!(" at {:?}", suggest::excerpt(found)),
    };
    (span.start, format!("Not valid TOML{found}: {}.", cause.message()))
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
