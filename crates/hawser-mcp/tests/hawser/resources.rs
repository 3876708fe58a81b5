//! Resources and prompts, which exist only where their tools do.

use hawser_testkit::huly::{ADA, FakeHuly};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::{hawser, json_of, over_stdio};

fn ask(home: &TempDir, line: &str, method: &str, params: Value) -> Value {
    over_stdio(hawser(home, &line.split(' ').collect::<Vec<_>>()), method, params)
}

fn read(home: &TempDir, line: &str, uri: &str) -> Value {
    ask(home, line, "resources/read", json!({ "uri": uri }))
}

fn text(answer: &Value) -> &str {
    answer["result"]["contents"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}"))
}

#[test]
fn what_is_listed_follows_the_services_and_the_selection_and_opens_nothing() {
    let home = tempdir().unwrap();
    let huly = "issues issue workspace_issues workspace_issue";
    for (line, expected) in [
        ("serve lab", "networks network_view network debug_payment"),
        ("serve lab --read-only", "networks network_view network debug_payment"),
        ("serve lab --toolsets network", "networks"),
        ("serve lab --toolsets bitcoin", ""),
        ("serve hashlock", "swaps swap"),
        ("serve hashlock --paper", "swaps swap rehearse_swap"),
        ("serve hashlock --paper --read-only", "swaps swap"),
        ("serve huly", &format!("{huly} triage_project")),
        ("serve huly --read-only", huly),
    ] {
        let lists = [
            ("resources/list", "resources"),
            ("resources/templates/list", "resourceTemplates"),
            ("prompts/list", "prompts"),
        ];
        let items =
            lists.map(|(method, key)| ask(&home, line, method, json!({}))["result"][key].take());
        let names = items
            .iter()
            .flat_map(|it| it.as_array().unwrap())
            .map(|it| it["name"].as_str().unwrap());
        assert_eq!(Vec::from_iter(names).join(" "), expected, "{line}");
    }
    for uri in ["hawser://lab/networks/1", "ui://hawser/network", "hawser://huly/issues"] {
        let error = &read(&home, "serve lab --toolsets network", uri)["error"];
        assert_eq!([&error["code"], &error["data"]["uri"]], [&json!(-32602), &json!(uri)]);
    }
    let withheld = json!({"name": "rehearse_swap", "arguments": {"sell": "1 ETH", "buy": "USDC"}});
    assert_eq!(ask(&home, "serve hashlock", "prompts/get", withheld)["error"]["code"], -32602);
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_network_is_read_by_its_id() {
    let home = tempdir().unwrap();
    json_of(hawser(&home, &["call", "lab", "create_network", "name=first", "--json"]), 0);
    let [list, found, absent, malformed, longer] = ["", "/%31", "/2", "/one", "/1/more"]
        .map(|rest| read(&home, "serve", &format!("hawser://lab/networks{rest}")));
    hawser(&home, &["lab", "stop"]).output().unwrap();
    assert!(text(&list).contains("first"));
    assert_eq!(serde_json::from_str::<Value>(text(&found)).unwrap()["nodes"][1]["name"], "alice");
    assert_eq!(absent["error"]["data"]["error"]["code"], "NOT_FOUND");
    assert_eq!(malformed["error"]["data"]["error"]["code"], "VALIDATION_ERROR");
    assert!(longer["error"]["message"].as_str().unwrap().contains("Unknown resource"));
}

#[test]
fn swaps_and_issues_are_read_as_their_tools_give_them() {
    let (home, huly) = (tempdir().unwrap(), FakeHuly::start().unwrap());
    let trade = |line: &str| {
        let line = format!("call hashlock --paper --json {line}");
        json_of(hawser(&home, &line.split(' ').collect::<Vec<_>>()), 0)
    };
    let asked = trade("swap_quote side=SELL amount=2 baseToken=ETH quoteToken=USDC");
    let handle = asked["swap_handle"].as_str().unwrap();
    let deal = trade(&format!("swap_execute swap_handle={handle} limit_price=3400"));
    let id = deal["trade_id"].as_str().unwrap();
    for uri in ["hawser://hashlock/swaps".into(), format!("hawser://hashlock/swaps/{id}")] {
        assert!(text(&read(&home, "serve --paper", &uri)).contains(id), "{uri}");
    }
    let absent = read(&home, "serve --paper", "hawser://hashlock/swaps/nope");
    assert_eq!(absent["error"]["data"]["error"]["code"], "TRADE_NOT_FOUND", "{absent}");

    let serve = |method, params| {
        let mut command = hawser(&home, &["serve", "huly"]);
        command.env("HULY_URL", huly.url()).env("HULY_TOKEN", huly.token(ADA, None));
        command.env("HULY_WORKSPACE", "acmeworks");
        over_stdio(command, method, params)
    };
    let call = |name, arguments| serve("tools/call", json!({"name": name, "arguments": arguments}));
    call(
        "create_project",
        json!({"workspace": "acmeworks", "name": "Docks", "identifier": "DOCK"}),
    );
    call(
        "create_issue",
        json!({"workspace": "acmeworks", "projectIdentifier": "DOCK", "title": "Mend the rope"}),
    );
    for path in [
        "issues",
        "issues/DOCK-1",
        "workspaces/acmeworks/issues",
        "workspaces/acmeworks/issues/DOCK-1",
    ] {
        let answer = serve("resources/read", json!({"uri": format!("hawser://huly/{path}")}));
        assert!(text(&answer).contains("Mend the rope"), "{answer}");
    }
}

#[test]
fn the_picture_tool_is_listed_briefly_with_an_app_that_knows_its_name() {
    let home = tempdir().unwrap();
    for (line, name) in
        [("serve lab", "show_network"), ("serve --listing full", "lab_show_network")]
    {
        let listing = ask(&home, line, "tools/list", json!({}));
        let tool =
            listing["result"]["tools"].as_array().unwrap().iter().find(|it| it["name"] == name);
        let tool = tool.unwrap();
        assert!(tool.to_string().len() < 600, "{tool}");
        let app = read(&home, line, tool["_meta"]["ui"]["resourceUri"].as_str().unwrap());
        assert_eq!(app["result"]["contents"][0]["mimeType"], "text/html;profile=mcp-app");
        assert!(
            text(&app).contains(&format!("data-tool=\"{name}\""))
                && !text(&app).contains("\nimport ")
        );
    }
}

#[test]
fn a_prompt_names_tools_as_they_are_offered_and_checks_its_arguments() {
    let home = tempdir().unwrap();
    let get = |line, arguments| {
        ask(&home, line, "prompts/get", json!({"name": "debug_payment", "arguments": arguments}))
    };
    for (line, tool) in [("serve lab", "`query_route`"), ("serve", "`lab_query_route`")] {
        let answer = get(line, json!({"network": "shop", "to": ""}));
        let text = answer["result"]["messages"][0]["content"]["text"].as_str().unwrap();
        assert!(
            text.contains(tool) && text.contains("\nnetwork: \"shop\"") && !text.contains("\nto:")
        );
    }
    let too_long = get("serve lab", json!({"network": "n".repeat(20_000)}));
    assert_eq!(too_long["error"]["message"], "A prompt's arguments take at most 20000 bytes.");
    for arguments in [json!({}), json!({"netwrok": "1"})] {
        let error = &get("serve lab", arguments)["error"];
        assert!(
            error["code"] == -32602 && error["message"].as_str().unwrap().contains("'network'")
        );
    }
}
