//! Logs. They go to stderr, since stdout carries results and the protocol.

use hawser_core::suggest;
use schemars::JsonSchema;
use serde::Deserialize;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// The default filter. It hides the SDK's warning for each error that a client is sent.
const DEFAULT_FILTER: &str = "warn,rmcp=error";
const LEVELS: [&str; 6] = ["off", "error", "warn", "info", "debug", "trace"];

/// Log lines as `text` for people, or as one `json` object each.
#[expect(missing_docs)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

/// Reads a filter such as `debug` or `warn,hawser_core=debug`.
pub(crate) fn parse_filter(filter: &str) -> Result<Targets, String> {
    let rules: Vec<String> =
        filter.split_terminator(',').map(|rule| rule.split_whitespace().collect()).collect();
    for rule in &rules {
        // The library would take a misspelt level for a module's name, and log nothing.
        let level = rule.rsplit('=').next().unwrap_or_default();
        if !LEVELS.iter().any(|known| known.eq_ignore_ascii_case(level)) {
            return Err(suggest::unknown("log level", level, LEVELS));
        }
    }
    rules.join(",").parse().map_err(|cause| format!("Not a log filter: {cause}."))
}

/// Starts logging for the rest of the process.
pub(crate) fn start(filter: Option<&str>, format: LogFormat) -> Result<(), String> {
    let filter = parse_filter(filter.unwrap_or(DEFAULT_FILTER))?;
    // Reporting a failed write to stderr, on stderr, would panic.
    let lines =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    let lines = match format {
        LogFormat::Text => lines.boxed(),
        LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
    };
    // Below this level the SDK logs whole messages, and an argument can be a swap's secret.
    let no_messages = Targets::new().with_default(Level::TRACE).with_target("rmcp", Level::INFO);
    let logs = tracing_subscriber::registry().with(lines).with(filter).with(no_messages);
    logs.try_init().map_err(|cause| cause.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_sets_levels_by_module() {
        let filter = parse_filter("WARN, hawser = debug").unwrap();
        assert!(filter.would_enable("hawser_core::catalogue", &Level::DEBUG));
        assert!(!filter.would_enable("rmcp", &Level::INFO));
    }

    #[test]
    fn a_misspelt_level_names_the_nearest() {
        for filter in ["debgu", "warn,rmcp=debgu"] {
            assert!(parse_filter(filter).unwrap_err().contains("Did you mean 'debug'?"));
        }
    }
}
