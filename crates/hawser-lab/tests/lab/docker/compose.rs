use std::process::Command;

use hawser_core::ErrorCode::InvalidState;

use super::*;

const AWKWARD_ALIAS: &str = "--alias=$HOME ${x} \"é\" #: \\";

/// A network of all six implementations, whose Compose file has been written.
async fn launched(docker: &StandIn, is_exposed: bool) -> Bench {
    let bench = docker.bench();
    bench.ok("create_network", every_implementation()).await;
    let command = format!("lnd --bitcoin.regtest '{AWKWARD_ALIAS}'");
    bench.ok("update_node_command", json!({"nodeName": "alice", "command": command})).await;
    docker.set("unpullable", "backend1");
    bench
        .refused("start_network", json!({"exposePorts": is_exposed}), InvalidState, "manifest")
        .await;
    bench
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect()
}

#[tokio::test]
async fn each_implementation_has_polars_image_mounts_and_ports_on_loopback() {
    let docker = StandIn::new();
    let bench = launched(&docker, false).await;
    let services = read_services(&compose_path(&bench));
    for (name, image, inner_ports, mount) in [
        (
            "backend1",
            "bitcoind:30.0",
            "18443 18444 28334 28335",
            "bitcoind/backend1:/home/bitcoin/.bitcoin",
        ),
        ("alice", "lnd:0.20.0-beta", "8080 10009 9735", "lnd/alice:/home/lnd/.lnd"),
        (
            "bob",
            "clightning:25.12",
            "8080 11001 9735",
            "c-lightning/bob/lightningd:/home/clightning/.lightning",
        ),
        ("carol", "eclair:0.13.1", "8080 9735", "eclair/carol:/home/eclair/.eclair"),
        ("dave", "litd:0.16.0-alpha", "8080 10009 9735 8443", "litd/dave/lit:/home/litd/.lit"),
        ("alice-tap", "tapd:0.7.0-alpha", "8089 10029", "lnd/alice:/home/tap/.lnd"),
    ] {
        let service = &services[name];
        assert_eq!(service["image"], format!("polarlightning/{image}"));
        assert_eq!(service["volumes"][0], format!("./volumes/{mount}"));
        let ports = texts(&service["ports"]).into_iter();
        let inner =
            ports.map(|it| it.strip_prefix("127.0.0.1:").unwrap().split_once(':').unwrap().1);
        assert_eq!(inner.collect::<Vec<_>>().join(" "), inner_ports);
        assert!(!service["command"].to_string().contains("{{"), "{service}");
    }
    for (name, flag) in [
        ("alice", AWKWARD_ALIAS.replace('$', "$$").as_str()),
        ("bob", "--bitcoin-rpcconnect=backend1"),
        ("carol", "polar-eclair"),
        ("carol", "--bitcoind.wallet=eclair-2"),
        ("carol", "--channel.min-depth-blocks=6"),
        ("dave", "--taproot-assets.proofcourieraddr=universerpc://dave:8443"),
        ("alice-tap", "--lnd.host=alice:10009"),
        ("alice-tap", "--proofcourieraddr=universerpc://alice-tap:10029"),
    ] {
        let words = texts(&services[name]["command"]);
        assert_eq!(words.iter().filter(|word| **word == flag).count(), 1, "{flag} in {words:?}");
    }
}

#[tokio::test]
async fn ports_leave_loopback_only_when_asked_to() {
    let docker = StandIn::new();
    let bench = launched(&docker, true).await;
    let port = bench.listed().await[0]["nodes"]["bitcoin"][0]["ports"]["rpc"].take();
    assert_eq!(
        read_services(&compose_path(&bench))["backend1"]["ports"][0],
        format!("{port}:18443")
    );
}

#[tokio::test]
#[ignore = "needs the path of Docker Compose's own program in HAWSER_TEST_COMPOSE"]
async fn compose_itself_reads_the_file_as_it_was_meant() {
    for is_exposed in [false, true] {
        let docker = StandIn::new();
        let bench = launched(&docker, is_exposed).await;
        let calls = docker.calls();
        let (options, _) = calls.lines().find_map(|call| call.split_once(" up ")).unwrap();
        // This reads the file, and asks no engine.
        let output = Command::new(std::env::var_os("HAWSER_TEST_COMPOSE").unwrap())
            .args(options.splitn(5, ' ').skip(1))
            .args(["config", "--format", "json"])
            .env("DOCKER_HOST", format!("unix://{}", docker.path("no-socket").display()))
            .output()
            .unwrap();
        // An unset variable or an outdated field would be a warning.
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        let read = serde_json::from_slice::<Value>(&output.stdout).unwrap()["services"].take();
        let written = read_services(&compose_path(&bench));
        assert_eq!(keys(&read), "alice alice-tap backend1 bob carol dave");
        for (name, service) in read.as_object().unwrap() {
            for field in
                ["image", "container_name", "hostname", "command", "environment", "restart"]
            {
                assert_eq!(service[field], written[name][field], "{name}");
            }
            let publish = |port: &Value| {
                let host = port["host_ip"].as_str().map(|ip| format!("{ip}:")).unwrap_or_default();
                format!("{host}{}:{}", port["published"].as_str().unwrap(), port["target"])
            };
            let ports: Value = service["ports"].as_array().unwrap().iter().map(publish).collect();
            assert_eq!(ports, written[name]["ports"]);
            for source in texts(&column(&service["volumes"], "source")) {
                assert!(
                    Path::new(source).starts_with(bench.home.path().join("networks/1/volumes"))
                );
            }
        }
    }
}
