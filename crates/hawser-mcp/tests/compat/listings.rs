//! Snapshots of all that is listed: tools, prompts, resources, commands, variables and features.
//!
//! Descriptions are left out, since no program depends on their wording.

use std::collections::BTreeSet;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::client::{Home, items};

/// The keywords that [`schema`] shows in a form of its own, or leaves out.
const NOT_CONSTRAINTS: [&str; 6] =
    ["type", "enum", "items", "properties", "required", "description"];
const HINTS: [&str; 4] = ["readOnly", "destructive", "idempotent", "openWorld"];

fn bare(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A schema on one line, such as `{name: string, count?: integer<minimum=1>}`.
fn schema(value: &Value) -> String {
    let form = if let Some(choices) = value["enum"].as_array() {
        choices.iter().map(bare).collect::<Vec<_>>().join("|")
    } else if let Some(properties) = value["properties"].as_object() {
        let field = |(name, field): (&String, &Value)| {
            let is_required = items(&value["required"]).contains(&json!(name));
            format!("{name}{}: {}", if is_required { "" } else { "?" }, schema(field))
        };
        format!("{{{}}}", sorted(properties.iter().map(field), ", "))
    } else if value["items"].is_object() {
        format!("[{}]", schema(&value["items"]))
    } else {
        bare(&value["type"])
    };
    let keywords = value.as_object().unwrap().iter();
    let constraints = keywords
        .filter(|(keyword, _)| !NOT_CONSTRAINTS.contains(&keyword.as_str()))
        .map(|(keyword, bound)| format!("{keyword}={bound}"));
    match sorted(constraints, " ").as_str() {
        "" => form,
        constraints => format!("{form}<{constraints}>"),
    }
}

fn sorted(parts: impl Iterator<Item = String>, separator: &str) -> String {
    let mut parts: Vec<_> = parts.collect();
    parts.sort();
    parts.join(separator)
}

/// A listed tool's name, its hints that are true, any further keys, and its arguments.
fn tool_line(tool: &Value) -> String {
    let is_set = |hint: &&str| tool["annotations"][format!("{hint}Hint")] == true;
    let mut marks: Vec<_> = HINTS.into_iter().filter(is_set).collect();
    let usual = ["name", "description", "inputSchema", "annotations"];
    let keys = tool.as_object().unwrap().keys().map(String::as_str);
    marks.extend(keys.filter(|key| !usual.contains(key)));
    format!("{} ({}) {}", bare(&tool["name"]), marks.join(" "), schema(&tool["inputSchema"]))
}

fn listed_tools(home: &Home, arguments: &str) -> Vec<Value> {
    let answer = home.serve(arguments).request("tools/list", json!({}));
    answer["result"]["tools"].as_array().unwrap().clone()
}

/// One service's tools as MCP lists them, each after the toolset and effect that the command gives.
fn service_listing(home: &Home, arguments: &str) -> String {
    let printed = home.json(&format!("tools {arguments}"));
    let line = |tool: &Value| {
        let printed = items(&printed["tools"]).iter().find(|it| it["name"] == tool["name"]);
        let printed = printed.unwrap();
        assert_eq!(printed["inputSchema"], tool["inputSchema"]);
        format!("{} {} {}", bare(&printed["toolset"]), bare(&printed["effect"]), tool_line(tool))
    };
    sorted(listed_tools(home, arguments).iter().map(line), "\n")
}

/// A home in which every service is served without being named. Listing dials nothing.
fn home_with_every_service() -> Home {
    Home::new().with("HULY_URL", "https://huly.invalid").with("HULY_TOKEN", "example")
}

#[test]
fn each_service() {
    for service in ["lab", "polar", "huly"] {
        assert_snapshot!(service, service_listing(&Home::new(), service));
    }
}

#[test]
fn each_hashlock_venue() {
    let listing = |variable, value| service_listing(&Home::new().with(variable, value), "hashlock");
    assert_snapshot!("hashlock_graphql", listing("HASHLOCK_ACCESS_TOKEN", "example"));
    assert_snapshot!("hashlock_v1", listing("HASHLOCK_API_KEY", "hk_live_example"));
    assert_snapshot!("hashlock_paper", service_listing(&Home::new(), "hashlock --paper"));
    // With no credential, the tools of both APIs are listed.
    let names = |home: &Home| -> BTreeSet<_> {
        listed_tools(home, "hashlock").iter().map(|tool| bare(&tool["name"])).collect()
    };
    let mut both = names(&Home::new().with("HASHLOCK_ACCESS_TOKEN", "example"));
    both.extend(names(&Home::new().with("HASHLOCK_API_KEY", "hk_live_example")));
    assert_eq!(names(&Home::new()), both);
}

#[test]
fn compact() {
    let listing = |arguments| {
        sorted(listed_tools(&home_with_every_service(), arguments).iter().map(tool_line), "\n")
    };
    assert_snapshot!("compact", listing("--paper"));
    assert_snapshot!("compact_read_only", listing("--paper --read-only"));
}

#[test]
fn several_services_list_their_tools_behind_their_names() {
    let home = home_with_every_service();
    let prefixed = ["lab", "hashlock --paper", "huly"].into_iter().flat_map(|arguments| {
        let service = arguments.split(' ').next().unwrap();
        let tools = listed_tools(&home, arguments).into_iter();
        tools.map(move |tool| format!("{service}_{}", tool_line(&tool)))
    });
    let together = listed_tools(&home, "--paper --listing full");
    assert_eq!(sorted(together.iter().map(tool_line), "\n"), sorted(prefixed, "\n"));
}

#[test]
fn prompts_and_resources() {
    let home = home_with_every_service();
    let mut lines = Vec::new();
    for arguments in ["--paper", "lab", "polar", "hashlock", "hashlock --paper", "huly"] {
        lines.push(format!("serve {arguments}"));
        let mut server = home.serve(arguments);
        let mut list = |method, key: &str| server.request(method, json!({}))["result"][key].take();
        for prompt in items(&list("prompts/list", "prompts")) {
            let argument = |it: &Value| {
                format!("{}{}", bare(&it["name"]), if it["required"] == true { "" } else { "?" })
            };
            let arguments = sorted(items(&prompt["arguments"]).iter().map(argument), ", ");
            lines.push(format!("  prompt {}({arguments})", bare(&prompt["name"])));
        }
        for (method, key, address) in [
            ("resources/list", "resources", "uri"),
            ("resources/templates/list", "resourceTemplates", "uriTemplate"),
        ] {
            for resource in items(&list(method, key)) {
                let fields = [address, "name", "mimeType"].map(|field| bare(&resource[field]));
                lines.push(format!("  resource {}", fields.join(" ")));
            }
        }
    }
    assert_snapshot!("prompts_and_resources", lines.join("\n"));
}

/// The first word of each entry under a heading of a help page.
fn entries<'a>(help: &'a str, heading: &'a str) -> impl Iterator<Item = &'a str> {
    let section = help.lines().skip_while(move |line| *line != heading).skip(1);
    let lines = section.take_while(|line| !line.is_empty());
    lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).filter(|it| !it.is_empty())
}

/// Adds a line with the flags of `command`, and then of each command below it.
fn describe_command(home: &Home, command: &str, lines: &mut Vec<String>) {
    let help = home.run(&format!("{command} -h"));
    let options = help.lines().filter(|line| line.trim_start().starts_with('-'));
    let flags = options.flat_map(|line| {
        let words = line.split_whitespace().take_while(|word| word.starts_with('-'));
        words.map(|flag| flag.trim_end_matches(',').to_owned())
    });
    lines.push(format!("hawser{command}: {}", sorted(flags, " ")));
    for below in entries(&help, "Commands:").filter(|name| *name != "help") {
        describe_command(home, &format!("{command} {below}"), lines);
    }
}

#[test]
fn commands_variables_and_features() {
    let home = Home::new();
    let mut lines = Vec::new();
    describe_command(&home, "", &mut lines);
    let help = home.run("--help");
    lines.extend(entries(&help, "Variables:").map(|name| format!("variable {name}")));
    let manifest: toml::Table = include_str!("../../Cargo.toml").parse().unwrap();
    let features = manifest["features"].as_table().unwrap().keys();
    lines.extend(features.map(|name| format!("feature {name}")));
    assert_snapshot!("command_line", sorted(lines.into_iter(), "\n"));
}
