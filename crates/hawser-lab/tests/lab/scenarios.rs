use std::path::Path;

use hawser_core::ErrorCode::ValidationError;

use super::*;

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

#[tokio::test]
async fn every_example_passes_and_leaves_no_network() {
    let bench = Bench::empty();
    for name in ["routing", "rebalancing", "stuck-payment", "breach"] {
        let path = in_project(&format!("examples/{name}.yaml"));
        let report = bench.ok("run_scenario", json!({"path": path})).await;
        assert_eq!(report["passed"], true, "{name}: {}", report["message"]);
    }
    assert_eq!(bench.listed().await, json!([]));
}

#[tokio::test]
async fn the_example_in_the_description_passes() {
    let bench = Bench::empty();
    let description = bench.catalogue.find("run_scenario").unwrap().tool.about().description;
    let report = bench
        .ok("run_scenario", json!({"yaml": description.split_once("Example:").unwrap().1}))
        .await;
    assert_eq!(report["message"], "All 2 steps passed.");
}

#[tokio::test]
async fn a_seed_gives_the_same_shape_and_a_kept_network_outlasts_the_lab() {
    let bench = Bench::empty();
    let yaml = "version: 1\nshape: {kind: scale-free, nodes: 8, seed: 5}";
    for _ in 0..2 {
        bench.ok("run_scenario", json!({"yaml": yaml, "keep": true})).await;
    }
    let bench = bench.reopened(drop).await;
    let mut shapes = Vec::new();
    for id in [1, 2] {
        shapes.push(column(
            &bench.ok("describe_graph", json!({"networkId": id})).await["channels"],
            "ends",
        ));
    }
    assert_eq!((shapes[0].as_array().unwrap().len(), &shapes[0]), (13, &shapes[1]));
    bench.pay("heidi", "alice", 1_000).await;
}

#[tokio::test]
async fn a_failed_expectation_gives_its_line_and_skips_the_rest() {
    let yaml = "version: 1\nsteps:\n- call: mine_blocks\n  expect:\n    success: true\n    \
                blocksMined: {min: 7}\n- call: get_mempool";
    let report = Bench::empty().ok("run_scenario", json!({"yaml": yaml})).await;
    assert_eq!(
        report["message"],
        r#"Failed at line 6: blocksMined is 6, and {"min":7} was expected."#
    );
    assert_eq!(column(&report["steps"], "status"), json!(["failed", "skipped"]));
}

#[tokio::test]
async fn a_faulty_scenario_is_refused_with_line_and_cause_before_anything_is_built() {
    let bench = Bench::empty();
    for (rest, words) in [
        ("nodes: [a\nsteps: []", "line 3: not YAML"),
        ("node: [a]", "line 2: 'node' is not known (did you mean 'nodes'?)"),
        ("nodes: [a]\nnodes: [b]", "line 3: 'nodes' is given twice"),
        ("nodes:\n- a\n- a", "line 4: the name 'a' is taken"),
        ("nodes: [a]\nchannels:\n- {from: a, to: b, capacity: 9000}", "line 4: Unknown node 'b'"),
        (
            "nodes: [a, b]\nchannels:\n- from: a\n  to: b\n  capacity: 1,500",
            "line 6: 'channels[0].capacity' must be",
        ),
        (
            "nodes: [a, b]\nchannels:\n- {from: a, to: b, capacity: 9000, push: 9000}",
            "line 4: At most",
        ),
        ("nodes: [a, b]\nchannels:\n- {from: a, to: b, capacity: 2000000000000000}", "line 4: "),
        ("nodes:\n- {name: a, implementation: LDN}", "line 3: 'nodes[0].implementation'"),
        ("nodes:\n- {name: a, flags: [--alias=x]}", "line 3: only a daemon takes flags"),
        ("nodes:\n- {name: a, ports: {web: 9735}}", "line 3: ldk has no web port"),
        (
            "nodes:\n- {name: a, ports: {p2p: 9735}}\n- {name: b, ports: {grpc: 9735}}",
            "line 4: the port 9735 is fixed twice",
        ),
        (
            "nodes:\n- {name: a, implementation: bitcoind, feeRatePpm: 1}",
            "line 3: only a Lightning node has fees",
        ),
        (
            "steps:\n- call: start_network\n  with: {exposePorts: true}",
            "line 4: 'exposePorts' cannot be set in a scenario",
        ),
        (
            "steps:\n- call: update_node_command\n  with: {nodeName: a, command: lnd}",
            "line 4: 'command' cannot be set in a scenario",
        ),
        ("steps:\n- call: connect_peer", "line 3: Unknown step tool"),
        ("steps:\n- call: delete_network", "line 3: Unknown step tool"),
        ("steps:\n- call: fork_network", "line 3: Unknown step tool"),
        (
            "steps:\n- call: mine_blocks\n  error: NOTFOUND",
            "line 4: 'NOTFOUND' is not an error code",
        ),
        ("steps:\n- call: mine_block", "line 3: Unknown step tool 'mine_block'. Did you mean"),
        ("steps:\n- call: export_network_to_zip", "line 3: Unknown step tool"),
        ("steps:\n- call: mine_blocks\n  with: {block: 1}", "line 4: 'block' is not known"),
        ("steps:\n- call: mine_blocks\n  with: {networkId: 2}", "line 4: networkId is filled in"),
        ("steps:\n- call: mine_blocks\n  with: {blocks: '${n}'}", "line 4: Unknown variable 'n'"),
        ("steps:\n- call: mine_blocks\n  expect: {a: {mni: 1}}", "line 4: Unknown test 'mni'"),
        ("steps:\n- call: mine_blocks\n  expect: [a]", "line 4: 'expect' must be a mapping"),
    ] {
        bench
            .refused(
                "run_scenario",
                json!({"yaml": format!("version: 1\n{rest}")}),
                ValidationError,
                words,
            )
            .await;
    }
    bench
        .refused("run_scenario", json!({"yaml": "version: 2\nnew: 1"}), ValidationError, "newer")
        .await;
    assert_eq!(bench.listed().await, json!([]));
}

#[tokio::test]
async fn an_expectation_is_not_met_by_a_slip_or_by_other_text_of_equal_value() {
    let bench = Bench::empty();
    for (expectation, is_met) in [
        ("{memo: '007', omitted: null}", true),
        ("{memo: '7.0'}", false),
        ("{invoce: null}", false),
        ("{'nothing[0]': null}", false),
    ] {
        let step = format!(
            "{{call: create_invoice, with: {{nodeName: bob, memo: '007'}}, expect: {expectation}}}"
        );
        let yaml =
            format!("version: 1\nshape: {{kind: line, nodes: 2, capacity: 5000}}\nsteps: [{step}]");
        assert_eq!(
            bench.ok("run_scenario", json!({"yaml": yaml})).await["passed"],
            is_met,
            "{expectation}"
        );
    }
}

#[tokio::test]
async fn the_network_of_a_run_that_died_with_the_lab_is_removed() {
    let bench = Bench::empty();
    for _ in 0..2 {
        bench.ok("run_scenario", json!({"yaml": "version: 1", "keep": true})).await;
    }
    let bench =
        bench.reopened(|networks| std::fs::write(networks.join("1/temporary"), "").unwrap()).await;
    assert_eq!(column(&bench.listed().await, "id"), json!([2]));
}

/// Set `HAWSER_UPDATE_SCHEMA` to rewrite the file.
#[test]
fn the_published_schema_is_current() {
    let (path, schema) = (in_project("docs/scenario.schema.json"), hawser_lab::scenario_schema());
    if std::env::var_os("HAWSER_UPDATE_SCHEMA").is_some() {
        std::fs::write(&path, format!("{schema:#}\n")).unwrap();
    }
    assert_eq!(serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap(), schema);
}

#[tokio::test]
async fn a_step_cannot_gain_reach_through_a_variable() {
    let yaml = "version: 1\nsteps:\n- {call: mine_blocks, as: mined}\n\
        - {call: start_network, with: {exposePorts: '${mined.success}'}}";
    let report = Bench::empty().ok("run_scenario", json!({"yaml": yaml})).await;
    assert_eq!(column(&report["steps"], "status"), json!(["passed", "failed"]));
    let message = report["message"].as_str().unwrap();
    assert!(message.contains("'exposePorts' cannot be set in a scenario"), "{message}");
}

#[tokio::test]
async fn flags_need_a_caller_who_may_decide_what_runs() {
    let yaml = "version: 1\nnodes:\n- {name: a, implementation: LND, flags: [--alias=x]}";
    let remote = Call::default().with_grant(hawser_core::Grant::over_http(None));
    let error =
        Bench::empty().call("run_scenario", json!({"yaml": yaml}), remote).await.unwrap_err();
    assert!(error.message.contains("line 3: 'nodes[0].flags' cannot be set over HTTP"), "{error}");
}

#[tokio::test]
async fn a_channels_own_fees_replace_its_nodes() {
    let bench = Bench::empty();
    let yaml = "version: 1\nnodes: [a, {name: hub, baseFeeMsat: 7, feeRatePpm: 9}, b]\nchannels:\n\
        - {from: a, to: hub, capacity: 90000}\n- {from: hub, to: b, capacity: 80000, feeRatePpm: 3}";
    bench.ok("run_scenario", json!({"yaml": yaml, "keep": true})).await;
    let graph = bench.ok("describe_graph", json!({})).await["channels"].take();
    let fees = |capacity: u64| {
        let channel = graph.as_array().unwrap().iter().find(|it| it["capacity"] == capacity);
        let ends = &channel.unwrap()["ends"];
        ["node", "baseFeeMsat", "feeRatePpm"].map(|field| column(ends, field))
    };
    assert_eq!(fees(90_000), [json!(["a", "hub"]), json!([1000, 7]), json!([0, 9])]);
    assert_eq!(fees(80_000), [json!(["b", "hub"]), json!([1000, 7]), json!([3, 3])]);
}
