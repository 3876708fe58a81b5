//! The schemas of the results, and results that come from the journal.

use hawser_core::Output;
use hawser_core::journal::{Durability, Filter};
use serde_json::{Value, json};

use crate::harness::*;

/// The fields, at any depth of `schema`, that have no description.
fn undescribed_fields(schema: &Value) -> Vec<String> {
    let fields = schema["properties"].as_object().into_iter().flatten();
    let own = fields.filter(|(_, field)| !field["description"].is_string());
    let children: Vec<&Value> = match schema {
        Value::Object(keywords) => keywords.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    };
    let nested = children.into_iter().flat_map(undescribed_fields);
    own.map(|(name, _)| name.clone()).chain(nested).collect()
}

#[test]
fn every_result_has_a_described_schema_that_says_whether_it_is_paper() {
    // Core adds the key of a list, and serde the tag of an enum. The variants describe both.
    let generated = ["htlcs", "outcome", "symbol", "untrustedSymbol"];
    for credential in [TOKEN, LIVE_KEY, PAPER] {
        for entry in Harness::new(credential).catalogue().entries() {
            let schema = entry.tool.output_schema().unwrap();
            assert_eq!(schema["type"], "object", "{}", entry.name);
            let mut undescribed = undescribed_fields(schema);
            undescribed.retain(|name| !generated.contains(&name.as_str()));
            assert!(undescribed.is_empty(), "{}: {undescribed:?}", entry.name);

            let object = schema.pointer("/properties/htlcs/items").unwrap_or(schema);
            let required = object["required"].as_array().cloned().unwrap_or_default();
            assert_eq!(required.contains(&json!("venue")), credential == PAPER, "{}", entry.name);
        }
    }
}

#[tokio::test]
async fn a_stored_result_is_replayed_as_it_was_stored_whatever_its_fields() {
    let harness = Harness::new(PAPER);
    let named = order(json!({"client_request_id": "one"}));
    harness.ok("create_rfq", named.clone()).await;
    let stored = json!({"id": "earlier", "fieldOfAnotherVersion": null});
    let result = Output::Json(stored.as_object().unwrap().clone());
    let rewritten = harness.journal.transact(Durability::Crash, |tx| {
        let mut row = tx.records(&Filter::default())?.remove(0);
        row.result = Some(result);
        tx.save_record(&row)
    });
    rewritten.await.unwrap();
    assert_eq!(harness.ok("create_rfq", named).await, with(stored, json!({"venue": "paper"})));
}
