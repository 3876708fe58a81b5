//! `hawser tools`.

use hawser_core::{About, Effect, Entry};
use serde::Serialize;
use serde_json::{Value, json};

use super::Failure;
use crate::config::Config;
use crate::listing::ToolListing;
use crate::mcp;
use crate::services::ServiceDescriptor;
use crate::terminal::{self, FAINT, NAME, STRONG};

#[derive(clap::Args)]
pub(super) struct Tools {
    /// List only this service's tools
    service: Option<String>,
    /// Show this tool's description and arguments
    tool: Option<String>,
    /// Print what MCP lists, with each tool's service, toolset, effect and output schema
    #[arg(long)]
    json: bool,
    /// List the tools of the paper market
    #[arg(long)]
    paper: bool,
}

impl Tools {
    pub(super) fn run(
        self,
        descriptors: &[ServiceDescriptor],
        config: &Config,
    ) -> Result<String, Failure> {
        let config = &Config { paper: self.paper, ..config.clone() };
        let listing = ToolListing::unfiltered(descriptors, self.service.as_slice(), config)
            .map_err(Failure::usage)?;
        let catalogue = listing.catalogue();
        let entries = match &self.tool {
            Some(name) => vec![catalogue.find(name).map_err(Failure::usage)?],
            None => catalogue.entries().collect(),
        };
        Ok(if self.json {
            let records = entries.into_iter().map(|entry| ToolRecord::new(&listing, entry));
            terminal::json(&json!({ "tools": Vec::from_iter(records) }))
        } else if self.tool.is_some() {
            entries.into_iter().map(page).collect()
        } else {
            overview(&entries)
        })
    }
}

/// One tool in the output of `--json`.
#[derive(Serialize)]
struct ToolRecord<'a> {
    /// What MCP lists.
    #[serde(flatten)]
    listed: Value,
    service: &'static str,
    toolset: &'static str,
    effect: Effect,
    /// The schema of the structured result. A tool that answers in Markdown has none.
    #[serde(rename = "outputSchema", skip_serializing_if = "Option::is_none")]
    output_schema: Option<&'a Value>,
}

impl<'a> ToolRecord<'a> {
    fn new(listing: &ToolListing, entry: &'a Entry) -> Self {
        Self {
            listed: mcp::describe(listing, entry),
            service: entry.service,
            toolset: entry.tool.about().toolset,
            effect: entry.tool.about().effect,
            output_schema: entry.tool.output_schema(),
        }
    }
}

fn effect(entry: &Entry) -> &'static str {
    match entry.tool.about().effect {
        Effect::Read => "read",
        Effect::Write => "write",
        Effect::Destructive => "destructive",
        Effect::CommitsFunds => "commits funds",
    }
}

/// One line for each tool, under its service and toolset.
fn overview(entries: &[&Entry]) -> String {
    let group = |entry: &Entry| (entry.service, entry.tool.about().toolset);
    let width = entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
    let row = |entry: &&Entry| {
        let name = &entry.name;
        let effect = effect(entry);
        let summary = first_sentence(entry.tool.about().description);
        format!("  {NAME}{name:width$}{NAME:#}  {FAINT}{effect:11}{FAINT:#}  {summary}\n")
    };
    let mut groups = Vec::new();
    for entry in entries {
        if !groups.contains(&group(entry)) {
            groups.push(group(entry));
        }
    }
    let section = |(service, toolset)| {
        let members = entries.iter().filter(|entry| group(entry) == (service, toolset));
        format!("{STRONG}{service}: {toolset}{STRONG:#}\n{}", members.map(row).collect::<String>())
    };
    groups.into_iter().map(section).collect::<Vec<_>>().join("\n")
}

fn first_sentence(text: &str) -> &str {
    let line = text.lines().next().unwrap_or_default();
    line.split_inclusive(". ").next().unwrap_or_default().trim_end()
}

/// One tool's description and arguments.
fn page(entry: &Entry) -> String {
    let name = &entry.name;
    let effect = effect(entry);
    let About { toolset, description, .. } = entry.tool.about();
    let arguments = match fields(&json!(**entry.tool.schema().listed()), "  ") {
        fields if fields.is_empty() => "It takes no arguments.\n".to_owned(),
        fields => format!("{STRONG}Arguments{STRONG:#}\n{fields}"),
    };
    format!(
        "{STRONG}{name}{STRONG:#}  {FAINT}{effect}, in toolset {toolset}{FAINT:#}\n\n\
         {description}\n\n{arguments}"
    )
}

fn fields(object: &Value, indent: &str) -> String {
    let mut text = String::new();
    for (name, field) in object["properties"].as_object().into_iter().flatten() {
        let mut facts = vec![kind(field)];
        if object["required"].as_array().is_some_and(|names| names.contains(&json!(name))) {
            facts.push("required".to_owned());
        }
        let keywords = [
            ("minimum", "at least"),
            ("exclusiveMinimum", "above"),
            ("maximum", "at most"),
            ("default", "default"),
        ];
        for (keyword, words) in keywords {
            facts.extend(field.get(keyword).map(|value| format!("{words} {value}")));
        }
        text += &format!("{indent}{NAME}{name}{NAME:#}  {FAINT}{}{FAINT:#}\n", facts.join(", "));
        if let Some(description) = field["description"].as_str() {
            text += &format!("{indent}    {description}\n");
        }
        text += &fields(field.get("items").unwrap_or(field), &format!("{indent}    "));
    }
    text
}

fn kind(field: &Value) -> String {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match (field["enum"].as_array(), field.get("items")) {
        (Some(choices), _) => choices.iter().map(word).collect::<Vec<_>>().join(" | "),
        (None, Some(items)) => format!("list of {}", kind(items)),
        (None, None) => word(&field["type"]),
    }
}
