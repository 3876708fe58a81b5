//! Rules that hold for every tool of every service, each of which some client depends on.

use serde_json::Value;

use crate::hawser;

/// The longest description that OpenAI takes, in characters.
const LONGEST_TEXT: usize = 1_024;
/// Cursor allows 60 characters for the server's name and the tool's together.
const LONGEST_NAME: usize = 60 - "hawser".len();
/// What every provider takes, and the argument check enforces.
const KEYWORDS: [&str; 11] = [
    "type",
    "description",
    "properties",
    "required",
    "items",
    "enum",
    "default",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
];

fn tools() -> Vec<Value> {
    let output = hawser(&tempfile::tempdir().unwrap(), &["tools", "--json"]).output().unwrap();
    let mut listing: Value = serde_json::from_slice(&output.stdout).unwrap();
    serde_json::from_value(listing["tools"].take()).unwrap()
}

/// The tools that `hawser serve` lists with these arguments.
fn served(arguments: &[&str]) -> Vec<Value> {
    let home = tempfile::tempdir().unwrap();
    let serve = hawser(&home, &[&["serve"], arguments].concat());
    let mut answer = crate::over_stdio(serve, "tools/list", serde_json::json!({}));
    serde_json::from_value(answer["result"]["tools"].take()).unwrap()
}

/// Every tool but those of the compact listing. Only the paper market has some of them.
fn all_services_tools() -> Vec<Value> {
    let mut all = tools();
    if cfg!(feature = "hashlock") {
        all.extend(served(&["hashlock", "--paper"]));
    }
    all
}

fn assert_plain(place: &str, schema: &Value) {
    for keyword in schema.as_object().unwrap_or_else(|| panic!("{place} is no object")).keys() {
        assert!(KEYWORDS.contains(&keyword.as_str()), "{place} uses {keyword}");
    }
    assert!(
        schema.get("enum").is_none() || schema["type"] == "string",
        "{place} has a numeric enum"
    );
    match schema["type"].as_str().unwrap_or_else(|| panic!("{place} has no single type")) {
        "array" => assert_plain(place, &schema["items"]),
        "object" => {
            for (name, property) in schema["properties"].as_object().unwrap() {
                let place = format!("{place}.{name}");
                // Huly's tools describe only what a name leaves open.
                let is_clear = property["description"].is_string()
                    || place.starts_with("huly_")
                    || name == "networkId";
                assert!(is_clear, "{place} is not described");
                assert_plain(&place, property);
            }
        }
        _ => {}
    }
}

#[test]
fn schemas_are_flat_plain_and_described() {
    for tool in all_services_tools() {
        assert_eq!(tool["inputSchema"]["type"], "object");
        assert_plain(tool["name"].as_str().unwrap(), &tool["inputSchema"]);
    }
}

#[test]
fn names_are_unique_and_nothing_is_long_enough_to_be_cut() {
    let mut names = std::collections::HashSet::new();
    for tool in all_services_tools().into_iter().chain(served(&["--listing", "compact"])) {
        let (name, description) =
            (tool["name"].as_str().unwrap(), tool["description"].as_str().unwrap());
        assert!(name.len() <= LONGEST_NAME && names.insert(name.to_owned()), "{name}");
        assert!(
            name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')),
            "{name}"
        );
        assert!((20..=LONGEST_TEXT).contains(&description.chars().count()), "{name}");
    }
}

#[test]
fn annotations_are_complete_and_agree_with_names() {
    for tool in tools() {
        let name = tool["name"].as_str().unwrap().split_once('_').unwrap().1;
        let hint = |hint: &str| {
            tool["annotations"][hint].as_bool().unwrap_or_else(|| panic!("{name}: {hint}"))
        };
        let is_read = hint("readOnlyHint");
        hint("openWorldHint");
        assert!(!is_read || hint("idempotentHint") && !hint("destructiveHint"), "{name}");
        match name.split('_').next().unwrap() {
            "list" | "search" => assert!(is_read, "{name}"),
            "delete" => assert!(hint("destructiveHint"), "{name}"),
            "add" | "create" | "open" | "pay" | "remove" | "send" | "set" | "update" => {
                assert!(!is_read, "{name}")
            }
            _ => {}
        }
    }
}

/// Cursor passes on 80 tools, and the README's entry lists the lab's in full.
#[cfg(feature = "lab")]
#[test]
fn the_labs_list_fits_the_lowest_cap_on_tools() {
    let count = served(&["lab"]).len();
    assert!((48..=80).contains(&count), "{count} tools");
}
