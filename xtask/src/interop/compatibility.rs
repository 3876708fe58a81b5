//! Whether our schemas accept every sensible call that another server's schemas accept.
//!
//! We may refuse nonsense: a fraction of something whole, and zero or less as a count or amount.

use anyhow::{Result, ensure};
use serde_json::Value;

/// Keywords that refuse nothing, or that have a rule of their own here. Any other is a bound.
const NOT_BOUNDS: [&str; 8] =
    ["description", "title", "type", "enum", "default", "properties", "required", "items"];

pub(super) struct Comparison<'a> {
    fractional: &'a [&'a str],
    tools: usize,
    faults: Vec<String>,
}

impl<'a> Comparison<'a> {
    /// `fractional` names, as `tool.argument`, the numbers in which a fraction makes sense.
    pub(super) fn new(fractional: &'a [&'a str]) -> Self {
        Self { fractional, tools: 0, faults: Vec::new() }
    }

    /// Compares their tool with the one of that name among `ours`.
    pub(super) fn tool(&mut self, theirs: &Value, ours: &[Value]) {
        let name = theirs["name"].as_str().unwrap_or("a tool with no name");
        self.tools += 1;
        match ours.iter().find(|tool| tool["name"] == name) {
            Some(ours) => self.schema(name, &theirs["inputSchema"], &ours["inputSchema"]),
            None => self.fault(name, "is missing"),
        }
    }

    /// Fails with every fault found.
    pub(super) fn finish(self) -> Result<()> {
        ensure!(self.faults.is_empty(), "the schemas differ:\n  {}", self.faults.join("\n  "));
        println!("{} tools accept what upstream's do.", self.tools);
        Ok(())
    }

    fn schema(&mut self, path: &str, theirs: &Value, ours: &Value) {
        if ours.is_null() {
            return self.fault(path, "is missing");
        }
        let is_compatible = match (theirs["type"].as_str(), ours["type"].as_str()) {
            (Some("integer"), Some("number")) => true,
            (Some("number"), Some("integer")) => !self.fractional.contains(&path),
            _ => theirs["type"] == ours["type"],
        };
        if !is_compatible {
            let ours = &ours["type"];
            let theirs = &theirs["type"];
            return self.fault(path, &format!("has type {ours}, not {theirs}"));
        }
        self.values(path, theirs, ours);
        for (keyword, bound) in ours.as_object().into_iter().flatten() {
            if !NOT_BOUNDS.contains(&keyword.as_str()) && narrows(keyword, bound, theirs, ours) {
                self.fault(path, &format!("adds the bound {keyword}: {bound}"));
            }
        }
        for name in list(&ours["required"]) {
            if !list(&theirs["required"]).contains(name) {
                self.fault(path, &format!("also requires {name}"));
            }
        }
        for (name, field) in theirs["properties"].as_object().into_iter().flatten() {
            self.schema(&format!("{path}.{name}"), field, &ours["properties"][name]);
        }
        if let Some(items) = theirs.get("items") {
            self.schema(&format!("{path}[]"), items, &ours["items"]);
        }
    }

    fn values(&mut self, path: &str, theirs: &Value, ours: &Value) {
        if let Some(choices) = ours["enum"].as_array() {
            if theirs.get("enum").is_none() {
                self.fault(path, "adds an enum");
            }
            for lost in list(&theirs["enum"]).iter().filter(|value| !choices.contains(value)) {
                self.fault(path, &format!("lacks the value {lost}"));
            }
        }
        if let Some(default) = theirs.get("default").filter(|value| **value != ours["default"]) {
            self.fault(path, &format!("has default {}, not {default}", ours["default"]));
        }
    }

    fn fault(&mut self, path: &str, problem: &str) {
        self.faults.push(format!("{path} {problem}"));
    }
}

/// Whether our `bound` refuses a sensible value that `theirs` allows.
fn narrows(keyword: &str, bound: &Value, theirs: &Value, ours: &Value) -> bool {
    let Some(limit) = bound.as_f64() else {
        return theirs[keyword] != *bound;
    };
    let their_limit = theirs[keyword].as_f64();
    if keyword.starts_with("max") || keyword == "exclusiveMaximum" {
        return their_limit.is_none_or(|theirs| limit < theirs);
    }
    if their_limit.is_some_and(|theirs| limit <= theirs) && keyword != "multipleOf" {
        return false;
    }
    // A value that they spell out is sensible, even if it is zero.
    let named = list(&theirs["enum"]).iter().chain([&theirs["default"], &theirs["minimum"]]);
    let mut named = named.filter_map(Value::as_f64);
    let least_positive = if ours["type"] == "integer" { 1.0 } else { 0.0 };
    match keyword {
        "minimum" => limit > least_positive || named.any(|value| value < limit),
        "exclusiveMinimum" => limit > 0.0 || named.any(|value| value <= limit),
        _ => their_limit != Some(limit),
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn faults(path: &str, theirs: Value, ours: Value) -> String {
        let mut comparison = Comparison::new(&["btc"]);
        comparison.schema(path, &theirs, &ours);
        comparison.faults.join("; ")
    }

    #[test]
    fn only_nonsense_numbers_may_be_refused() {
        for (path, ours, expected) in [
            ("sats", json!({"type": "integer", "minimum": 1}), ""),
            ("btc", json!({"type": "number", "exclusiveMinimum": 0}), ""),
            ("btc", json!({"type": "integer"}), r#"btc has type "integer", not "number""#),
            ("btc", json!({"type": "number", "minimum": 1}), "btc adds the bound minimum: 1"),
            ("sats", json!({"type": "integer", "minimum": 2}), "sats adds the bound minimum: 2"),
            ("sats", json!({"type": "integer", "maximum": 9}), "sats adds the bound maximum: 9"),
            ("sats", json!({"type": "integer", "enum": [1]}), "sats adds an enum"),
            ("sats", json!({"type": "string"}), r#"sats has type "string", not "number""#),
        ] {
            assert_eq!(faults(path, json!({"type": "number"}), ours), expected);
        }
    }

    #[test]
    fn values_and_bounds_that_they_state_are_kept() {
        for (theirs, ours, expected) in [
            (json!({"enum": [0]}), json!({"enum": [0, 30]}), ""),
            (json!({"maximum": 8, "minimum": 5}), json!({"maximum": 9, "minimum": 5}), ""),
            (json!({"enum": [0, 30]}), json!({"enum": [30]}), "x lacks the value 0"),
            (json!({"default": 6}), json!({}), "x has default null, not 6"),
            (json!({"maximum": 8}), json!({"maximum": 7}), "x adds the bound maximum: 7"),
            (json!({}), json!({"pattern": "a"}), r#"x adds the bound pattern: "a""#),
            (
                json!({"enum": [0]}),
                json!({"exclusiveMinimum": 0}),
                "x adds the bound exclusiveMinimum: 0",
            ),
        ] {
            assert_eq!(faults("x", theirs, ours), expected);
        }
    }

    #[test]
    fn fields_of_items_are_compared() {
        let theirs = json!({"items": {"properties": {"a": {}, "b": {}}}});
        let ours = json!({"items": {"properties": {"a": {}}, "required": ["a"]}});
        assert_eq!(faults("x", theirs, ours), r#"x[] also requires "a"; x[].b is missing"#);
    }

    #[test]
    fn a_missing_tool_fails() {
        let mut comparison = Comparison::new(&[]);
        comparison.tool(&json!({"name": "pay"}), &[json!({"name": "mine"})]);
        assert!(comparison.finish().unwrap_err().to_string().ends_with("pay is missing"));
    }
}
