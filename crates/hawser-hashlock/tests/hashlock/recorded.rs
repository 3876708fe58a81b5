//! Against recordings of the server that Hawser stands in for.

use serde_json::{Value, json};

use crate::harness::*;

fn recording(name: &str) -> Value {
    let folder = std::env::var("HAWSER_SHARED_DATA")
        .expect("HAWSER_SHARED_DATA must name the folder that holds hashlock/");
    serde_json::from_slice(&std::fs::read(format!("{folder}/hashlock/{name}")).unwrap()).unwrap()
}

#[tokio::test]
#[ignore = "needs HAWSER_SHARED_DATA"]
async fn every_request_goes_out_with_the_recorded_variables() {
    let examples = recording("requests.json")["examples"].as_array().unwrap().clone();
    let all: Vec<Value> = examples
        .iter()
        .flat_map(|example| example["requests"].as_array().unwrap().clone())
        .collect();
    assert!(!all.is_empty());
    for example in examples {
        let (harness, requests) = (Harness::new(TOKEN), example["requests"].as_array().unwrap());
        // Hawser's own checks read more than was recorded, and are answered from the other
        // examples.
        let script = [requests.clone(), all.clone()].concat();
        harness.fake.rewrite(move |seen, reply| {
            if let Some(request) = script.iter().find(|request| request["operation"] == seen.target)
            {
                *reply = json!({"data": request["mockData"]});
            }
        });
        let mut result =
            harness.ok(example["tool"].as_str().unwrap(), example["arguments"].clone()).await;
        for (key, _) in example["result"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| *value == "<prose>")
        {
            assert!(std::mem::replace(&mut result[key], json!("<prose>")).is_string());
        }
        // Hawser adds whether a bid binds its maker.
        if let Some(bid) = result.get_mut("best_bid").and_then(Value::as_object_mut) {
            assert!(bid.remove("is_firm").unwrap().is_boolean());
        }
        assert_eq!(result, example["result"]);
        for request in requests {
            assert!(
                harness
                    .fake
                    .seen()
                    .iter()
                    .any(|seen| request["operation"] == seen.target
                        && request["variables"] == seen.body),
                "{request}"
            );
        }
        assert_eq!(
            harness.writes().len(),
            requests.iter().filter(|request| request["kind"] == "mutation").count()
        );
    }
}

#[test]
#[ignore = "needs HAWSER_SHARED_DATA"]
fn every_recorded_argument_is_taken_and_nothing_more_is_required() {
    let (tools, catalogue) = (recording("tools.json"), Harness::new(TOKEN).catalogue());
    let recorded: Vec<_> = tools["tools"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|tool| tool["surface"] == "graphql")
        .collect();
    assert_eq!(recorded.len(), 15);
    for tool in recorded {
        let (theirs, ours) = (
            &tool["inputSchema"],
            json!(**catalogue.find(tool["name"].as_str().unwrap()).unwrap().tool.schema().listed()),
        );
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        for (name, property) in theirs["properties"].as_object().unwrap() {
            let own = &ours["properties"][name];
            assert!(
                own["type"] == property["type"]
                    || (own["type"] == "integer" && property["type"] == "number"),
                "{name}"
            );
            assert!(
                items(&property["enum"]).iter().all(|choice| items(&own["enum"]).contains(choice)),
                "{name}"
            );
        }
        assert!(
            items(&ours["required"]).iter().all(|name| items(&theirs["required"]).contains(name)),
            "{ours}"
        );
    }
}
