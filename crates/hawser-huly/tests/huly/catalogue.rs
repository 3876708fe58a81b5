//! What clients are shown.

use hawser_core::{Effect, ErrorCode};
use serde_json::{Value, json};

use crate::harness::{Client, World};

#[test]
fn the_list_is_small_plain_and_costs_no_request() {
    let world = World::new();
    let client = world.user(hawser_testkit::huly::ADA);
    let listed = |entry: &hawser_core::Entry| {
        let (about, schema) = (entry.tool.about(), json!(**entry.tool.schema().listed()));
        for (name, property) in schema["properties"].as_object().unwrap() {
            assert!(property["type"].is_string(), "{}.{name}", entry.name);
        }
        let is_write = about.effect != Effect::Read;
        let requires =
            |name: &str| schema["required"].as_array().is_some_and(|it| it.contains(&name.into()));
        assert_eq!(requires("workspace"), is_write, "{}", entry.name);
        assert_eq!(
            schema["properties"]["client_request_id"].is_object(),
            is_write,
            "{}",
            entry.name
        );
        json!({"name": entry.name, "description": about.description, "inputSchema": schema, "annotations": {
            "readOnlyHint": false, "destructiveHint": false, "idempotentHint": false, "openWorldHint": true,
        }})
    };
    let size = client.catalogue.entries().map(listed).collect::<Value>().to_string().len();
    println!("{} tools in {size} bytes", client.catalogue.entries().count());
    assert!(size < 700 * client.catalogue.entries().count(), "{size}");
    assert!(client.catalogue.instructions().len() < 2_000);
    assert!(world.huly.take_requests().is_empty());
    assert_eq!(world.home.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_call_says_what_to_set() {
    let world = World::new();
    let nothing = crate::harness::settings(world.home.path(), &[]);
    assert!(!nothing.has_credentials());
    let client = Client::new(world.home.path(), nothing, Default::default());
    client.fails("list_projects", json!({}), ErrorCode::Unauthorized, "Set HULY_URL").await;
    let half = world.client(&[("HULY_EMAIL", "ada@example.com")]);
    half.fails("list_projects", json!({}), ErrorCode::Unauthorized, "HULY_PASSWORD").await;
}

#[tokio::test]
async fn a_restriction_that_cannot_be_enforced_turns_writes_off() {
    let world = World::new();
    let token = world.huly.token(hawser_testkit::huly::BEN, None);
    for (name, value) in [("HULY_WRITE_PROJECTS", "TSK"), ("HULY_CONFIRM", "Strict")] {
        let client = world.client(&[("HULY_TOKEN", &token), (name, value)]).within("acmeworks");
        client.fails("create_label", json!({"title": "x"}), ErrorCode::InvalidState, name).await;
        client.ok("list_labels", json!({}), &["No labels."]).await;
    }
}
