//! The compact listing over every service, and finding tools in it.

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{hawser, over_stdio};

const EVERYTHING: [&str; 6] = ["serve", "lab", "polar", "hashlock", "huly", "--paper"];

fn ask(method: &str, params: Value, flags: &[&str]) -> Value {
    let home = tempdir().unwrap();
    let mut server = hawser(&home, &EVERYTHING);
    server.args(flags);
    over_stdio(server, method, params)["result"].take()
}

fn find(arguments: Value) -> Value {
    ask("tools/call", json!({"name": "find_tools", "arguments": arguments}), &[])
}

fn names(tools: &Value) -> Vec<&str> {
    tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[test]
fn the_listing_names_every_tool_once_and_stays_small() {
    let compact = ask("tools/list", json!({}), &[]);
    assert_eq!(names(&compact["tools"]).len(), 4);
    assert!(compact.to_string().len() < 8000, "{} bytes", compact.to_string().len());
    let text = compact["tools"].to_string();
    let words: Vec<_> = text.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
    for name in names(&ask("tools/list", json!({}), &["--listing", "full"])["tools"]) {
        assert_eq!(words.iter().filter(|word| **word == name).count(), 1, "{name}");
    }
    for listing in ["full", "compact"] {
        let answer = ask("server/discover", json!({}), &["--listing", listing]);
        assert!(answer["instructions"].as_str().unwrap().len() < 2000);
    }
}

#[test]
fn names_give_just_those_tools() {
    let found =
        find(json!({"names": ["lab_mine_blocks", "create_issue"]}))["structuredContent"].take();
    assert_eq!(found.as_object().unwrap().len(), 1);
    assert_eq!(names(&found["tools"]), ["lab_mine_blocks", "huly_create_issue"]);
    assert!(found["tools"][0].to_string().len() < 1500);
    for (arguments, cause) in [
        (json!({"names": ["mine_blocks"]}), "lab_mine_blocks and polar_mine_blocks"),
        (json!({"names": ["lab_mine_block"]}), "Did you mean 'lab_mine_blocks'?"),
        (json!({"names": ["lab_mine_blocks"], "query": "mine"}), "not both"),
        (json!({"names": []}), "Give names, a query or a service."),
    ] {
        let answer = find(arguments);
        assert!(answer["isError"] == true && answer.to_string().contains(cause), "{answer}");
    }
}

#[test]
fn a_search_goes_by_words_and_says_when_nothing_fits() {
    let found =
        find(json!({"query": "Creating a network", "limit": 1}))["structuredContent"].take();
    assert_eq!((names(&found["tools"]), found.get("message")), (vec!["lab_create_network"], None));
    let found = find(json!({"query": "bake the bread"}))["structuredContent"].take();
    assert!(names(&found["tools"]).is_empty() && found["message"].is_string(), "{found}");
    let found = find(json!({"service": "huly"}))["structuredContent"].take();
    assert!(found["guide"].as_str().unwrap().contains("Huly"), "{found}");
}
