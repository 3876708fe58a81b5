//! The converter against Huly's own, and the tool list against the one that it stands in for.

mod recordings;

use std::collections::BTreeSet;

use hawser_huly::markup::{Node, from_markdown, to_markdown};
use serde_json::{Value, json};

use crate::editor_schema::is_valid;
use crate::harness::World;
use crate::markup::site;

fn read(name: &str) -> String {
    let folder = std::env::var_os("HAWSER_SHARED_DATA").expect("set HAWSER_SHARED_DATA");
    std::fs::read_to_string(std::path::Path::new(&folder).join("huly").join(name)).unwrap()
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
#[ignore = "needs HAWSER_SHARED_DATA"]
fn the_converter_agrees_with_hulys_own_wherever_that_is_right() {
    let mut differing = Vec::new();
    for sample in lines(&read("markup.jsonl")) {
        let name = sample["name"].as_str().unwrap();
        let as_recorded: Node = serde_json::from_value(sample["markup"].clone()).unwrap();
        assert_eq!(
            is_valid(&as_recorded),
            sample["schema_valid"],
            "the schema check itself, on {name}"
        );
        let (theirs, ours) = (
            as_recorded.normalized(),
            from_markdown(sample["markdown"].as_str().unwrap(), &site()).unwrap(),
        );
        assert!(is_valid(&ours), "{name}");
        for markup in [&theirs, &ours] {
            assert_eq!(
                &from_markdown(&to_markdown(markup, &site()), &site()).unwrap(),
                markup,
                "{name}"
            );
        }
        if ours != theirs {
            differing.push(name.to_owned());
        }
    }
    // Huly's drops underlines, makes nodes that its editor refuses, keeps a second copy of an
    // image's address, and ignores the alignment of columns.
    assert_eq!(differing, ["html_inline", "image_workspace_file", "table_rich", "html_comment"]);
}

#[test]
#[ignore = "needs HAWSER_SHARED_DATA"]
fn every_upstream_tool_takes_its_upstream_arguments() {
    let client = World::new().client(&[]);
    let upstream: Value = serde_json::from_str(&read("tools.json")).unwrap();
    assert_eq!(upstream["tools"].as_array().unwrap().len(), 48);
    for tool in upstream["tools"].as_array().unwrap() {
        let (name, theirs) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        let ours = json!(**client.catalogue.find(name).unwrap().tool.schema().listed());
        for (argument, property) in theirs["properties"].as_object().unwrap() {
            let own = &ours["properties"][argument];
            assert_eq!(
                &own["type"],
                property["type"].get(0).unwrap_or(&property["type"]),
                "{name}.{argument}"
            );
            for keyword in ["enum", "minimum", "maximum"] {
                assert_eq!(own[keyword], property[keyword], "{name}.{argument}");
            }
            // Gemini refuses this keyword, so the listing has it in words.
            if let Some(floor) = property.get("exclusiveMinimum") {
                let description = own["description"].as_str().unwrap();
                assert!(description.contains(&format!("Above {floor}.")), "{name}.{argument}");
            }
            // Hawser takes a missing media type from the file, since the web app previews by type.
            if let Some(default) = property.get("default").filter(|_| argument != "mimeType") {
                assert_eq!(&own["default"], default, "{name}.{argument}");
            }
        }
        let required = |schema: &Value| {
            BTreeSet::from_iter(
                schema["required"].as_array().into_iter().flatten().map(Value::to_string),
            )
        };
        assert!(required(&ours).is_subset(&required(theirs)), "{name}");
    }
}
