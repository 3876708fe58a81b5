//! `interface.json`, and the ways in which a binary can fall short of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Deserialize;
use serde_json::Value;

/// By tool, the fields of its result. Each is `PATH:TYPE`, such as `route[][].node:string`.
pub(super) type Fields = BTreeMap<String, BTreeSet<String>>;

/// Unknown keys are refused, so that nothing in the file goes unchecked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Interface {
    /// By listing, such as `lab` or `hashlock-paper`, and then by name.
    pub(super) tools: BTreeMap<String, BTreeMap<String, Tool>>,
    /// By command, such as `lab run`. The empty name is `hawser` itself.
    pub(super) flags: BTreeMap<String, Vec<String>>,
    pub(super) results: Fields,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tool {
    required: Vec<String>,
    /// Each argument's JSON Schema type.
    arguments: BTreeMap<String, String>,
}

impl fmt::Display for Interface {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools = || self.tools.values().flat_map(BTreeMap::values);
        write!(
            out,
            "{} tools, {} arguments, {} flags and {} result fields",
            tools().count(),
            tools().map(|tool| tool.arguments.len()).sum::<usize>(),
            self.flags.values().flatten().count(),
            self.results.values().flatten().count(),
        )
    }
}

/// The reasons why a call that the release accepted could be refused under `listed`.
pub(super) fn broken_tools(released: &BTreeMap<String, Tool>, listed: &[Value]) -> Vec<String> {
    let mut breaks = Vec::new();
    for (name, tool) in released {
        let Some(schema) =
            listed.iter().find(|it| it["name"] == *name).map(|it| &it["inputSchema"])
        else {
            breaks.push(format!("{name} is gone"));
            continue;
        };
        for (argument, old_type) in &tool.arguments {
            match schema["properties"][argument]["type"].as_str() {
                Some(new_type) if new_type == old_type => {}
                Some("number") if old_type == "integer" => {}
                Some(new_type) => breaks.push(format!("{name}.{argument} is now {new_type}")),
                None => breaks.push(format!("{name}.{argument} is gone")),
            }
        }
        let required =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let added = required.filter(|argument| !tool.required.iter().any(|it| it == argument));
        breaks.extend(added.map(|argument| format!("{name}.{argument} is now required")));
    }
    breaks
}

/// Those of `flags` that the command's `help` does not list as options.
pub(super) fn missing_flags(command: &str, flags: &[String], help: &str) -> Vec<String> {
    let leading_flags = help
        .lines()
        .flat_map(|line| line.split_whitespace().take_while(|word| word.starts_with('-')));
    let options: BTreeSet<_> = leading_flags.collect();
    // The file lists this because a variable's description names it. It is a flag of `serve` only.
    let is_only_mentioned = |flag: &str| command.is_empty() && flag == "--http";
    let missing =
        flags.iter().filter(|it| !options.contains(it.as_str()) && !is_only_mentioned(it));
    missing.map(|flag| format!("`hawser {command}` has no {flag}")).collect()
}

/// The fields of `released` that `seen` lacks, or has with another type.
pub(super) fn missing_fields(released: &Fields, seen: &Fields) -> Vec<String> {
    let of_tool = |(tool, fields): (&String, &BTreeSet<String>)| match seen.get(tool) {
        Some(seen) => fields.difference(seen).map(|it| format!("{tool} gave no {it}")).collect(),
        None => vec![format!("this check has no call of {tool}")],
    };
    released.iter().flat_map(of_tool).collect()
}

/// Adds the fields of `value`, which is at `path` in a result.
pub(super) fn add_fields(fields: &mut BTreeSet<String>, path: &str, value: &Value) {
    let kind = match value {
        Value::Object(object) => {
            let dot = if path.is_empty() { "" } else { "." };
            for (key, field) in object {
                add_fields(fields, &format!("{path}{dot}{key}"), field);
            }
            return;
        }
        Value::Array(items) => {
            items.iter().for_each(|item| add_fields(fields, &format!("{path}[]"), item));
            return;
        }
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    fields.insert(format!("{path}:{kind}"));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tool_may_gain_optional_arguments_and_nothing_else() {
        let released =
            json!({"pay": {"required": ["to"], "arguments": {"to": "string", "sats": "integer"}}});
        let released = serde_json::from_value(released).unwrap();
        let breaks = |properties: Value, required: Value| {
            let schema = json!({"properties": properties, "required": required});
            broken_tools(&released, &[json!({"name": "pay", "inputSchema": schema})])
        };
        let wider = json!({"to": {"type": "string"}, "sats": {"type": "number"}, "memo": {}});
        assert_eq!(breaks(wider.clone(), json!([])), [""; 0]);
        assert_eq!(breaks(wider, json!(["to", "sats"])), ["pay.sats is now required"]);
        let changed = json!({"sats": {"type": "string"}});
        assert_eq!(breaks(changed, json!([])), ["pay.sats is now string", "pay.to is gone"]);
        assert_eq!(broken_tools(&released, &[]), ["pay is gone"]);
    }

    #[test]
    fn a_flag_must_be_an_option_and_not_only_mentioned() {
        let help = "Options:\n  -h, --help  Print help\n      --keep-custom  Unlike --keep\n";
        let flags = ["--help", "--keep", "--keep-custom"].map(String::from);
        assert_eq!(missing_flags("lab run", &flags, help), ["`hawser lab run` has no --keep"]);
    }

    #[test]
    fn a_result_must_keep_each_field_and_its_type() {
        let of = |result: Value| {
            let mut fields = BTreeSet::new();
            add_fields(&mut fields, "", &result);
            Fields::from([("pay".to_owned(), fields)])
        };
        let released = of(json!({"fee": 1, "route": [[{"node": "bob"}]]}));
        let more = of(json!({"fee": 2.5, "route": [[{"node": "al", "new": true}]]}));
        assert_eq!(missing_fields(&released, &more), [""; 0]);
        assert_eq!(
            missing_fields(&released, &of(json!({"fee": "1", "route": []}))),
            ["pay gave no fee:number", "pay gave no route[][].node:string"]
        );
        assert_eq!(missing_fields(&released, &Fields::new()), ["this check has no call of pay"]);
    }
}
