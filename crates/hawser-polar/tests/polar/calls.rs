use std::time::Duration;

use hawser_core::ErrorCode::{self, *};
use hawser_core::journal::{Filter, Journal};
use hawser_core::{Call, Effect, Grant};
use serde_json::json;
use tempfile::tempdir;
use tokio::net::TcpSocket;
use tokio_util::sync::CancellationToken;

use super::{FakeApp, Server, on, with_id};

#[tokio::test]
async fn listing_opens_nothing_and_every_write_takes_a_request_id() {
    let (home, app) = (tempdir().unwrap(), FakeApp::start().await.unwrap());
    let server = Server::new(app.port, home.path());
    let known = server.0.entries().filter(|entry| entry.tool.about().toolset != "app");
    assert_eq!((known.count(), server.0.entries().count()), (48, 50));
    for entry in server.0.entries() {
        let takes_id = entry.tool.schema().listed()["properties"].get("client_request_id");
        assert_eq!(takes_id.is_some(), entry.tool.about().effect != Effect::Read, "{}", entry.name);
    }
    assert_eq!((app.listings(), home.path().read_dir().unwrap().count()), (0, 0));
}

#[tokio::test]
async fn arguments_are_checked_and_a_repeat_is_replayed_after_a_restart() {
    let (home, app) = (tempdir().unwrap(), FakeApp::start().await.unwrap());
    let mine = |arguments| async {
        Server::new(app.port, home.path()).call("mine_blocks", with_id(arguments, "one")).await
    };
    let misspelt = mine(json!({"networkId": 1, "block": 3})).await.unwrap_err();
    assert!(misspelt.message.contains("did you mean 'blocks'"), "{misspelt}");
    let sent = json!({"tool": "mine_blocks", "arguments": {"networkId": 1, "blocks": 3}});
    for _ in 0..2 {
        let arguments = json!({"networkId": "1", "blocks": 3.0, "nodeName": null});
        assert_eq!(mine(arguments).await.unwrap(), sent);
    }
    assert_eq!(mine(json!({"networkId": 2})).await.unwrap_err().code, ValidationError);
    assert_eq!(app.calls(), [sent]);
}

#[tokio::test]
async fn each_failure_is_sent_once_and_only_a_certain_one_frees_its_id() {
    let cases: [(&str, ErrorCode, ErrorCode); 8] = [
        ("slow", Unavailable, OutcomeUnknown),
        ("crash", Unavailable, OutcomeUnknown),
        ("garbled", Unavailable, OutcomeUnknown),
        ("proxy", Unavailable, OutcomeUnknown),
        ("stranger", Unavailable, Unavailable),
        ("nobody", NotFound, NotFound),
        ("old", NotFound, NotFound),
        ("stopped", InvalidState, InvalidState),
    ];
    let home = tempdir().unwrap();
    for (node, of_read, of_write) in cases {
        let app = FakeApp::start().await.unwrap();
        let server = Server::new(app.port, home.path());
        assert_eq!(server.call("get_node_info", on(node)).await.unwrap_err().code, of_read);
        for _ in 0..2 {
            let error = server.call("mine_blocks", with_id(on(node), node)).await.unwrap_err();
            assert_eq!(error.code, of_write, "{node}");
            if of_write == OutcomeUnknown {
                assert!(!error.is_retryable && error.recovery_hint.contains("get_blockchain_info"));
            }
        }
        assert_eq!(app.calls().len(), if of_write == OutcomeUnknown { 2 } else { 3 }, "{node}");
    }
    assert_eq!(Journal::in_home(home.path()).unknown_outcomes().await.unwrap().len(), 4);
}

#[tokio::test]
async fn a_failed_payment_is_sent_again_only_if_its_payer_is_known_not_to_be_eclair() {
    for (payer, implementation, code, sent) in [
        ("pending", Some("eclair"), OutcomeUnknown, 1),
        ("stopped", Some("eclair"), OutcomeUnknown, 1),
        ("pending", None, OutcomeUnknown, 1),
        ("stopped", Some("LND"), InvalidState, 2),
    ] {
        let (home, app) = (tempdir().unwrap(), FakeApp::start().await.unwrap());
        if let Some(implementation) = implementation {
            let nodes = json!({"lightning": [{"name": payer, "implementation": implementation}]});
            app.set_networks(json!([{"id": 1, "nodes": nodes}]));
        }
        let server = Server::new(app.port, home.path());
        let payment = json!({"networkId": 1, "fromNode": payer, "invoice": "lnbcrt1"});
        for _ in 0..2 {
            let error = server.call("pay_invoice", with_id(payment.clone(), "one")).await;
            assert_eq!(error.unwrap_err().code, code, "{payer} {implementation:?}");
        }
        let payments = app.calls().into_iter().filter(|call| call["tool"] == "pay_invoice");
        assert_eq!(payments.count(), sent, "{payer} {implementation:?}");
    }
}

#[tokio::test]
async fn a_closed_app_or_a_faulty_port_says_what_to_do() {
    // Bound but not listening, so that nothing else can be on the port.
    let (home, socket) = (tempdir().unwrap(), TcpSocket::new_v4().unwrap());
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let server = Server::new(socket.local_addr().unwrap().port(), home.path());
    let error = server.call("stop_node", on("alice")).await.unwrap_err();
    assert_eq!((error.code, error.is_retryable), (Unavailable, true));
    assert!(error.recovery_hint.contains("open Polar"));
    for port in ["0", "65536", "http://localhost"] {
        let error = Server::new(port, home.path()).call("list_networks", json!({})).await;
        assert!(error.unwrap_err().message.starts_with("POLAR_MCP_PORT must be a port"));
    }
}

#[tokio::test]
async fn calls_of_one_tool_take_turns_across_servers_while_other_tools_go_ahead() {
    let (home, app) = (tempdir().unwrap(), FakeApp::start().await.unwrap());
    let [first, second] = [(); 2].map(|()| Server::new(app.port, home.path()));
    let held = |server| Server::call(server, "get_node_info", on("held"));
    let observe = async {
        app.wait_for_calls(1).await;
        first.call("list_channels", on("alice")).await.unwrap();
        for arrived in 2..=4 {
            app.wait_for_calls(arrived).await;
            // Time for a call that did not wait its turn to arrive.
            tokio::time::sleep(Duration::from_millis(50)).await;
            assert_eq!(app.calls().len(), arrived);
            app.release_one();
        }
    };
    let (a, b, c, ()) = tokio::join!(held(&first), held(&first), held(&second), observe);
    assert!(a.is_ok() && b.is_ok() && c.is_ok());
}

#[tokio::test]
async fn a_write_cancelled_while_it_waits_is_never_sent() {
    let (home, app) = (tempdir().unwrap(), FakeApp::start().await.unwrap());
    let server = Server::new(app.port, home.path());
    let waiting = async {
        app.wait_for_calls(1).await;
        let cancellation = CancellationToken::new();
        let call = server.call_as(Call::new(cancellation.clone()), "stop_node", on("bob"));
        let (outcome, ()) = tokio::join!(biased; call, async { cancellation.cancel() });
        app.release_one();
        outcome.unwrap_err().code
    };
    let (first, second) = tokio::join!(server.call("stop_node", on("held")), waiting);
    assert_eq!((first.is_ok(), second, app.calls().len()), (true, Cancelled, 1));
}

#[tokio::test]
async fn a_pairing_phrase_reaches_the_caller_but_not_the_journal() {
    let (home, app) = (tempdir().unwrap(), FakeApp::start().await.unwrap());
    let arguments = json!({"networkId": 1, "nodeName": "lit", "label": "a", "type": "admin"});
    let added = Server::new(app.port, home.path()).call("add_litd_session", arguments).await;
    assert_eq!(added.unwrap()["session"]["pairingPhrase"], "open up");
    let log = json!(Journal::in_home(home.path()).log(Filter::default()).await.unwrap());
    assert!(log[0]["outcome"] == "done" && !log.to_string().contains("open up"));
}

#[tokio::test]
async fn a_remote_caller_sets_no_command_and_names_no_file_outside_its_folder() {
    let home = tempdir().unwrap();
    let app = FakeApp::start().await.unwrap();
    let server = Server::new(app.port, home.path());
    let remote = |tool, arguments| {
        server.call_as(Call::default().with_grant(Grant::over_http(None)), tool, arguments)
    };
    let command = |text| json!({"networkId": 1, "nodeName": "alice", "command": text});
    for (tool, arguments, code) in [
        ("update_node_command", command("lnd --debug"), InvalidState),
        ("call_app_tool", json!({"tool": "list_networks"}), InvalidState),
        ("import_network_from_zip", json!({"path": "a.zip"}), ValidationError),
        ("export_network_to_zip", json!({"networkId": 1, "outputPath": "a.zip"}), ValidationError),
    ] {
        assert_eq!(remote(tool, arguments).await.unwrap_err().code, code, "{tool}");
    }
    assert!(app.calls().is_empty());
    remote("update_node_command", command("")).await.unwrap();
    assert_eq!(app.calls().len(), 1);
}

#[test]
fn every_tool_has_an_output_schema_of_an_object() {
    let home = tempdir().unwrap();
    for entry in Server::new(1, home.path()).0.entries() {
        assert_eq!(entry.tool.output_schema().unwrap()["type"], "object", "{}", entry.name);
    }
}
