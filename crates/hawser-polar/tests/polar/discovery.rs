use hawser_core::ErrorCode;
use serde_json::{Value, json};
use tempfile::tempdir;

use super::{FakeApp, Server, on, with_id};

fn newer_tool() -> Value {
    let properties = json!({
        "rounds": {"type": "number"},
        "labels": {"type": "object"},
        "seed": {"type": ["number", "string"]},
        "extra": true,
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["rounds"]});
    json!({"name": "simulate", "description": "New.", "inputSchema": schema})
}

#[tokio::test]
async fn the_apps_tools_are_fetched_once_and_again_when_they_may_be_stale() {
    let (home, app) = (tempdir().unwrap(), FakeApp::start().await.unwrap());
    let server = Server::new(app.port, home.path());
    let list = |arguments| server.call("list_app_tools", arguments);
    let listings = || app.listings();
    app.set_tools(json!("broken"));
    assert_eq!(list(json!({})).await.unwrap_err().code, ErrorCode::Unavailable);

    app.set_tools(json!([{"name": "list_networks"}, newer_tool()]));
    for _ in 0..2 {
        let difference = list(json!({})).await.unwrap();
        assert_eq!(difference["added"], json!([newer_tool()]));
        assert_eq!(difference["missing"].as_array().unwrap().len(), 47);
    }
    assert_eq!(list(json!({"tool": "simulate"})).await.unwrap()["tool"], newer_tool());
    assert_eq!(listings(), 2);
    list(json!({"refresh": true})).await.unwrap();
    server.call("get_node_info", on("old")).await.unwrap_err();
    list(json!({})).await.unwrap();
    assert_eq!(listings(), 4);
}

#[tokio::test]
async fn a_tool_that_an_upgrade_adds_is_checked_and_journaled_like_the_rest() {
    let (home, app) = (tempdir().unwrap(), FakeApp::start().await.unwrap());
    let server = Server::new(app.port, home.path());
    let simulate = |arguments| {
        let call = json!({"tool": "simulate", "arguments": arguments});
        server.call("call_app_tool", with_id(call, "one"))
    };
    assert_eq!(simulate(json!({})).await.unwrap_err().code, ErrorCode::NotFound);
    app.set_tools(json!([newer_tool()]));
    let misspelt = simulate(json!({"round": 2})).await.unwrap_err();
    assert!(misspelt.message.contains("did you mean 'rounds'"), "{misspelt}");

    let given = json!({"rounds": "2", "labels": {"a": 1}, "seed": "x", "extra": [1]});
    let mut sent = json!({"tool": "simulate", "arguments": given});
    sent["arguments"]["rounds"] = 2.into();
    let respelt = json!(r#"{"extra": [1], "seed": "x", "labels": {"a": 1}, "rounds": "2"}"#);
    for arguments in [given, respelt] {
        assert_eq!(simulate(arguments).await.unwrap(), sent);
    }
    assert_eq!(app.calls(), [sent]);
}
