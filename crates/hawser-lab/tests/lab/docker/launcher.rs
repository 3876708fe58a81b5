use std::time::Duration;

use hawser_core::ErrorCode::InvalidState;

use super::*;

#[tokio::test]
async fn what_docker_lacks_is_named() {
    let docker = StandIn::new();
    let bench = docker.bench();
    let without = Bench::empty();
    let error =
        without.refused("create_network", every_implementation(), InvalidState, "not installed");
    assert!(error.await.recovery_hint.contains("Install Docker"));
    docker.set("no-engine", "");
    bench.refused("create_network", every_implementation(), InvalidState, "not running").await;
    docker.set("no-compose", "");
    bench.refused("create_network", every_implementation(), InvalidState, "no Compose").await;
}

#[tokio::test]
async fn a_network_that_never_ran_is_deleted_without_an_engine() {
    let docker = StandIn::new();
    let (bench, _fakes) = docker.network(1, &[]).await;
    docker.set("no-engine", "");
    bench.refused("start_network", json!({}), InvalidState, "engine is not running").await;
    bench.ok("delete_network", json!({})).await;
}

#[tokio::test]
async fn nothing_is_left_after_a_stop_a_delete_or_the_labs_end() {
    let docker = StandIn::new();
    let counts = || (docker.list("containers").len(), docker.list("networks").len());
    let (bench, fakes) = docker.network(2, &[]).await;
    bench.ok("start_network", json!({})).await;
    assert_eq!(counts(), (2, 1));
    bench.on_node("stop_node", "backend2").await;
    assert_eq!(counts(), (1, 1));
    bench.ok("stop_network", json!({})).await;
    assert_eq!(counts(), (0, 0));
    let volumes = bench.home.path().join("networks/1/volumes/bitcoind");
    assert_eq!(names_in(&volumes), ["backend1", "backend2"]);

    bench.ok("start_network", json!({})).await;
    let first_name = docker.list("containers").remove(0);
    bench.ok("delete_network", json!({})).await;
    assert_eq!(counts(), (0, 0));

    drop(fakes);
    let (other, _fakes) = docker.network(1, &[]).await;
    other.ok("start_network", json!({})).await;
    let second_name = docker.list("containers").remove(0);
    assert!(second_name.starts_with("hawser-") && second_name.ends_with("-n1-backend1"));
    assert_ne!(first_name, second_name);
    other.lab.close().await;
    assert_eq!(counts(), (0, 0));
}

#[tokio::test]
async fn a_container_that_keeps_failing_is_reported_with_its_log() {
    let docker = StandIn::new();
    let (bench, _fakes) = docker.network(1, &[polar_node(0, "alice", "LND")]).await;
    docker.set("doomed", "alice");
    let error =
        bench.refused("start_network", json!({}), InvalidState, "alice did not start").await;
    assert!(error.message.contains("Exited (1)"), "{error}");
    assert!(error.message.contains("\nstarting\nunknown flag\ngiving up"), "{error}");
    let running = docker.list("containers");
    assert_eq!(running.len(), 1);

    docker.set(&format!("containers/{}", running[0]), "exited Exited (137) 1 second ago");
    let mut backend = Value::Null;
    for _ in 0..600 {
        backend = bench.listed().await[0]["nodes"]["bitcoin"][0].take();
        if backend["status"] != "Started" {
            break;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert!(backend["errorMsg"].as_str().unwrap().contains("Exited (137)"), "{backend}");
}

#[tokio::test]
async fn a_missing_custom_image_or_an_impossible_name_starts_nothing() {
    let docker = StandIn::new();
    let mut alice = polar_node(0, "-alice", "LND");
    alice["docker"]["image"] = "my/lnd:dev".into();
    let (bench, _fakes) = docker.network(1, &[alice]).await;
    bench.refused("start_network", json!({}), InvalidState, "cannot be a host's name").await;
    bench.ok("stop_network", json!({})).await;
    bench.ok("rename_node", json!({"oldName": "-alice", "newName": "alice"})).await;
    bench.refused("start_network", json!({}), InvalidState, "image my/lnd:dev is not on").await;
    assert!(!docker.calls().contains(" up "));

    docker.set("images", "my/lnd:dev");
    docker.set("doomed", "alice");
    bench.refused("start_network", json!({}), InvalidState, "alice did not start. It ended").await;
    let service = read_services(&compose_path(&bench))["alice"].take();
    assert_eq!(
        (&service["image"], &service["pull_policy"]),
        (&json!("my/lnd:dev"), &json!("never"))
    );
}

#[tokio::test]
async fn a_start_that_compose_gives_up_leaves_no_container() {
    let docker = StandIn::new();
    let (bench, _fakes) = docker.network(2, &[]).await;
    docker.set("unpullable", "backend2");
    bench.refused("start_network", json!({}), InvalidState, "manifest for backend2").await;
    assert!(docker.list("containers").is_empty() && docker.list("networks").is_empty());
}

#[tokio::test]
async fn a_stop_that_fails_is_tried_again_and_removes_no_data() {
    let docker = StandIn::new();
    let (bench, _fakes) = docker.network(2, &[]).await;
    bench.ok("start_network", json!({})).await;
    docker.set("no-engine", "");
    let removal = json!({"nodeName": "backend2"});
    bench.call("remove_node", removal, Call::default()).await.unwrap_err();
    bench.call("delete_network", json!({}), Call::default()).await.unwrap_err();
    let nodes = bench.listed().await[0]["nodes"]["bitcoin"].take();
    assert_eq!(column(&nodes, "status"), json!(["Error", "Error"]));
    assert!(bench.home.path().join("networks/1/volumes/bitcoind/backend2").exists());

    fs::remove_file(docker.path("no-engine")).unwrap();
    bench.ok("stop_network", json!({})).await;
    assert!(docker.list("containers").is_empty());
}
