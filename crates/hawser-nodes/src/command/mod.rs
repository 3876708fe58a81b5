//! A node's command: flags for that node's own program, which never reach a shell.

mod confirmations;
mod defaults;
mod managed;
mod rules;

use std::fmt;

use hawser_core::{ToolError, suggest};

pub use self::confirmations::confirmations;
pub use self::defaults::default_command;
pub(crate) use self::defaults::eclair_settings;
pub(crate) use self::managed::is_managed;
use crate::limits;
use crate::spec::{Implementation, LauncherKind, NodeSpec};

const PLACEHOLDERS: [&str; 10] = [
    "name",
    "containerName",
    "backendName",
    "lndName",
    "proofCourier",
    "rpcUser",
    "rpcPass",
    "rpcAuth",
    "eclairPass",
    "litdPass",
];

/// One flag of a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag {
    dashes: &'static str,
    /// Its name, without dashes.
    pub name: String,
    /// Its value, with placeholders unfilled.
    pub value: Option<String>,
}

impl Flag {
    /// The name without the prefix by which litd passes a flag on to a daemon within it.
    pub(crate) fn own_name(&self) -> &str {
        let inner = ["lnd.", "taproot-assets."].iter().find_map(|it| self.name.strip_prefix(it));
        inner.unwrap_or(&self.name)
    }

    /// As one argument, with each placeholder replaced by what `value_of` gives for its name.
    pub(crate) fn filled(&self, value_of: impl Fn(&str) -> String) -> String {
        PLACEHOLDERS.iter().fold(self.to_string(), |word, name| {
            let mark = format!("{{{{{name}}}}}");
            if word.contains(&mark) { word.replace(&mark, &value_of(name)) } else { word }
        })
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", self.dashes, self.name)?;
        self.value.iter().try_for_each(|value| write!(formatter, "={value}"))
    }
}

/// The flags of a daemon's command, its own or the default, if `launcher` may run them. This is
/// asked at every start, since a stored command may have come from elsewhere.
pub fn flags(launcher: LauncherKind, node: &NodeSpec) -> Result<Vec<Flag>, ToolError> {
    let custom = node.daemon.as_ref().map(|daemon| daemon.command.trim());
    let Some(text) = custom.filter(|text| !text.is_empty()) else { return default_flags(node) };
    limits::COMMAND.check(text.len())?;
    let flags = parse(node.implementation, text)?;
    rules::check(node.implementation, &flags)?;
    if launcher == LauncherKind::Process {
        managed::check(node.implementation, &flags, &default_flags(node)?)?;
    }
    Ok(flags)
}

/// The default command of an implementation's version, followed by `extra` flags.
pub fn with_extra_flags(implementation: Implementation, version: &str, extra: &[String]) -> String {
    format!("{} {}", default_command(implementation, version).trim_end(), shell_words::join(extra))
}

/// The flags of the default command for a node's implementation and version.
pub(crate) fn default_flags(node: &NodeSpec) -> Result<Vec<Flag>, ToolError> {
    parse(node.implementation, &default_command(node.implementation, node.version()))
}

/// Splits a command into flags. Quotes group words as in a shell, and `--name value` reads as
/// `--name=value`.
fn parse(implementation: Implementation, text: &str) -> Result<Vec<Flag>, ToolError> {
    let refuse = |cause: String| {
        ToolError::validation(cause).hint("Start from what get_default_node_command gives.")
    };
    // A colour's # must not begin a comment. No word may have a NUL of its own.
    let words = shell_words::split(&text.replace('\0', "\u{1}").replace('#', "\0"))
        .map_err(|_| refuse("The command has a quote that is not closed.".into()))?;
    let words: Vec<_> = words.iter().map(|word| word.replace('\0', "#")).collect();
    let program = implementation.program();
    if words.first().is_none_or(|first| first != program) {
        return Err(refuse(format!("The command of {implementation} must start with {program}.")));
    }
    let dashes = if implementation == Implementation::Bitcoind { "-" } else { "--" };
    let mut flags = Vec::<Flag>::new();
    for word in &words[1..] {
        let not_a_flag = || {
            let word = suggest::excerpt(word);
            refuse(format!("'{word}' is not a flag of the form {dashes}name=value."))
        };
        check_placeholders(word).map_err(refuse)?;
        if let Some(Flag { value: value @ None, .. }) = flags.last_mut()
            && word.starts_with(|first: char| first.is_alphanumeric() || "/.{#".contains(first))
        {
            *value = Some(word.clone());
            continue;
        }
        let flag = word.strip_prefix(dashes).ok_or_else(not_a_flag)?;
        let (name, value) = flag.split_once('=').map_or((flag, None), |it| (it.0, Some(it.1)));
        // bitcoind takes two dashes for one.
        let name = name.strip_prefix('-').filter(|_| dashes == "-").unwrap_or(name);
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
        if !name.starts_with(char::is_alphanumeric)
            || !name.chars().all(is_plain)
            || word.contains(char::is_control)
        {
            return Err(not_a_flag());
        }
        flags.push(Flag { dashes, name: name.to_owned(), value: value.map(str::to_owned) });
    }
    Ok(flags)
}

fn check_placeholders(word: &str) -> Result<(), String> {
    let mut names = word.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0));
    match names.find(|name| !PLACEHOLDERS.contains(name)) {
        Some(name) => Err(suggest::unknown("placeholder", name, PLACEHOLDERS)),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests;
