//! What runs the nodes of Polar's zip, and what its import says of their versions. The programs
//! are scripts that only tell a version, and the watchdog is one that runs nothing.

use std::fs;
use std::os::unix::fs::symlink;

use hawser_core::ErrorCode::{InvalidState, ValidationError};
use hawser_lab::Programs;
use rusqlite::Connection;

use super::archives::{entries, write_zip};
use super::polar_zips::{polar_export, polar_node, write_polar_zip};
use super::*;

const CURRENT: [(&str, &str); 4] =
    [("bitcoind", "30.0"), ("lnd", "0.20.0-beta"), ("eclair", "0.13.1"), ("lightningd", "25.12")];

/// A lab on a machine that has these programs and no others.
fn bench_with(installed: &[(&str, &str)]) -> Bench {
    let home = tempfile::tempdir().unwrap();
    let names = ["bitcoind", "lnd", "eclair", "lightningd", "docker"];
    let paths: Value =
        names.into_iter().map(|name| (name, json!(home.path().join(name)))).collect();
    for (name, version) in installed {
        let link = home.path().join(name);
        symlink(std::path::absolute("tests/lab/version.sh").unwrap(), &link).unwrap();
        let printed = match *name {
            "eclair" => format!("eclair-node_2.13-{version}.jar"),
            _ => (*version).to_owned(),
        };
        fs::write(link.with_extension("version"), printed).unwrap();
    }
    let paths = move || Ok(serde_json::from_value(paths.clone()).unwrap());
    let programs = Programs::new(std::path::absolute("tests/lab/watchdog.sh").unwrap(), paths);
    Bench::around(Lab::with_programs(home.path(), programs).unwrap(), home)
}

/// `backend1`, then `alice` and `bob`, each with its implementation and version.
fn nodes(bitcoind: &str, lightning: &[(&str, &str)]) -> Vec<Value> {
    let backend = ("backend1", &("bitcoind", bitcoind));
    let named = [backend].into_iter().chain(["alice", "bob"].into_iter().zip(lightning));
    let node = |(id, (name, (implementation, version))): (u32, (&str, &(&str, &str)))| {
        let mut node = polar_node(id, name, implementation);
        node["version"] = json!(version);
        node
    };
    (0..).zip(named).map(node).collect()
}

impl Bench {
    /// Imports a zip in which each of `nodes` has run.
    async fn import(&self, nodes: &[Value], mut arguments: Value) -> Value {
        let file = |node: &Value| {
            let folder = node["implementation"].as_str().unwrap().to_lowercase();
            format!("volumes/{folder}/{}/log", node["name"].as_str().unwrap())
        };
        let files: Vec<_> = nodes.iter().map(file).collect();
        let files: Vec<_> = files.iter().map(String::as_str).collect();
        arguments["path"] = json!(write_polar_zip(self.home.path(), nodes, &files));
        self.ok("import_network_from_zip", arguments).await
    }
}

/// The arguments and variables, one to a line, of a bitcoind that starts with `file` in its folder.
async fn launch_with(file: &str) -> Vec<String> {
    let bench = bench_with(&CURRENT);
    let file = format!("volumes/bitcoind/backend1/{file}");
    let path = write_polar_zip(bench.home.path(), &nodes("30.0", &[]), &[&file]);
    bench.ok("import_network_from_zip", json!({"path": path})).await;
    bench.refused("start_network", json!({}), InvalidState, "backend1 did not start").await;
    let log = bench.home.path().join("networks/1/volumes/bitcoind/backend1/output.log");
    fs::read_to_string(log).unwrap().lines().map(str::to_owned).collect()
}

fn says(result: &Value, words: &str) -> bool {
    result["message"].as_str().unwrap().contains(words)
}

#[tokio::test]
async fn without_docker_a_zip_gets_the_installed_programs_and_says_so() {
    let bench = bench_with(&CURRENT);
    let mut nodes = nodes("30.0", &[("LND", "0.15.4-beta"); 2]);
    nodes[1]["ports"]["p2p"] = 9735.into();
    let result = bench.import(&nodes, json!({})).await;
    assert_eq!(result["network"]["launcher"], "process");
    assert_eq!(
        result["versions"],
        json!([{
            "nodeNames": ["alice", "bob"], "implementation": "LND", "version": "0.15.4-beta",
            "runsAs": "0.20.0-beta", "canRun": true,
            "message": "LND 0.15.4-beta will run as the installed 0.20.0-beta.",
        }])
    );
    assert!(says(&result, "converts its copy of their data for good"), "{result}");
    let alice = &result["network"]["nodes"]["lightning"][0];
    assert_eq!(alice["version"], "0.20.0-beta");
    assert!(alice["ports"]["p2p"].as_u64() >= Some(20_000));
}

#[tokio::test]
async fn docker_comes_first_unless_processes_are_asked_for() {
    let with_docker = bench_with(&[&CURRENT[..], &[("docker", "2.40.0")]].concat());
    let without = bench_with(&CURRENT);
    let mut nodes = nodes("27.0", &[("LND", "0.18.0-beta")]);
    nodes[1]["docker"]["image"] = "my/lnd:dev".into();
    for (bench, arguments, launcher, keeps_image) in [
        (&with_docker, json!({}), "docker", false),
        (&with_docker, json!({"launcher": "process", "keepCustom": true}), "process", false),
        (&without, json!({"launcher": "docker"}), "docker", false),
        (&without, json!({"keepCustom": true}), "docker", true),
    ] {
        let result = bench.import(&nodes, arguments).await;
        assert_eq!(result["network"]["launcher"], launcher);
        assert_eq!(result["custom"][0]["kept"], keeps_image);
        assert_eq!(result["versions"].is_null(), launcher == "docker", "{result}");
    }
}

#[tokio::test]
async fn what_cannot_run_as_a_process_is_named_and_left_to_docker() {
    let old = [("bitcoind", "27.0"), ("lnd", "0.18.5-beta"), ("eclair", "0.13.1")];
    for (installed, bitcoind, lightning, cause) in [
        (&CURRENT[..], "30.0", ("eclair", "0.12.0"), "a database that 0.13.0 has upgraded"),
        (&old, "27.0", ("LND", "0.19.0-beta"), "The installed 0.18.5-beta is older"),
        (&old, "28.0", ("LND", "0.18.5-beta"), "obfuscated block files"),
        (&old, "27.0", ("eclair", "0.13.1"), "needs bitcoind 29.0 or later"),
        (&old, "27.0", ("c-lightning", "25.12"), "no program at"),
    ] {
        let bench = bench_with(installed);
        let nodes = nodes(bitcoind, &[lightning]);
        let left = bench.import(&nodes, json!({})).await;
        assert_eq!(left["network"]["launcher"], "docker");
        assert!(says(&left, cause) && says(&left, "With rebuild"), "{left}");
        let forced = bench.import(&nodes, json!({"launcher": "process"})).await;
        assert_eq!(forced["network"]["launcher"], "process");
        assert_eq!(column(&forced["versions"], "canRun"), json!([false]));
        assert!(says(&forced["versions"][0], cause), "{forced}");
    }
}

#[tokio::test]
async fn an_older_patch_release_or_a_node_that_never_ran_is_no_obstacle() {
    let bench = bench_with(&[("bitcoind", "29.0"), ("lnd", "0.19.1-beta"), ("eclair", "0.13.1")]);
    let nodes = nodes("30.0", &[("LND", "0.19.3-beta"), ("eclair", "0.9.0")]);
    let files = ["volumes/bitcoind/backend1/log", "volumes/lnd/alice/log"];
    let path = write_polar_zip(bench.home.path(), &nodes, &files);
    let result = bench.ok("import_network_from_zip", json!({"path": path})).await;
    assert_eq!(column(&result["versions"], "canRun"), json!([true, true, true]));
}

#[tokio::test]
async fn in_docker_a_version_that_is_unlisted_or_cannot_run_is_named() {
    let bench = bench_with(&[]);
    for (bitcoind, lightning, can_run, cause) in [
        ("27.0", ("LND", "0.13.0-beta.rc3"), true, "not among list_node_versions"),
        ("27.0", ("LND", "custom"), true, "not among list_node_versions"),
        ("27.0", ("LND", "0.12.1-beta"), false, "Before 0.13"),
        ("27.0", ("eclair", "0.6.0"), false, "Before 0.9"),
        ("27.0", ("c-lightning", "23.05.2"), false, "Before 23.11"),
        ("28.0", ("LND", "0.17.5-beta"), false, "needs bitcoind 27.0 or earlier"),
        ("0.19.1", ("LND", "0.17.5-beta"), false, "Before 0.21"),
    ] {
        let nodes = nodes(bitcoind, &[lightning]);
        let result = bench.import(&nodes, json!({"launcher": "docker"})).await;
        assert_eq!(column(&result["versions"], "canRun"), json!([can_run]), "{result}");
        assert!(says(&result, cause), "{result}");
    }
}

#[tokio::test]
async fn a_process_forgets_its_peers_addresses_and_a_container_does_not() {
    const ECLAIR: &str = "volumes/eclair/alice/regtest";
    const CORE_LIGHTNING: &str = "volumes/c-lightning/bob/lightningd/regtest";
    let bench = bench_with(&CURRENT);
    let sample = bench.home.path().join("sample.sqlite");
    let tables = "CREATE TABLE peers (address, last_known_address); CREATE TABLE nodes (data);
        INSERT INTO peers VALUES ('172.18.0.2:9735', 'x'); INSERT INTO nodes VALUES ('x');
        CREATE TRIGGER kept BEFORE DELETE ON nodes BEGIN SELECT RAISE(IGNORE); END;";
    Connection::open(&sample).unwrap().execute_batch(tables).unwrap();
    let databases = [
        (format!("{ECLAIR}/eclair.sqlite"), "SELECT count(*) FROM peers"),
        (format!("{ECLAIR}/network.sqlite"), "SELECT count(*) FROM nodes"),
        (
            format!("{CORE_LIGHTNING}/lightningd.sqlite3"),
            "SELECT count(*) FROM peers WHERE address LIKE '172%' OR last_known_address NOTNULL",
        ),
    ];
    let gossip = format!("{CORE_LIGHTNING}/gossip_store");
    let export = polar_export(&nodes("30.0", &[("eclair", "0.13.1"), ("c-lightning", "25.12")]));
    let mut files = vec![("export.json".to_owned(), export.to_string().into_bytes())];
    let names = databases.iter().map(|(name, _)| name).chain([&gossip]);
    files.extend(names.map(|name| (name.clone(), fs::read(&sample).unwrap())));
    let path = bench.home.path().join("polar.zip");
    write_zip(&path, files);
    let original = fs::read(&path).unwrap();

    for (id, launcher, rows) in [(1, "process", 0), (2, "docker", 1)] {
        let import = json!({"path": path, "launcher": launcher});
        let result = bench.ok("import_network_from_zip", import).await;
        assert_eq!(says(&result, "addresses in Docker were removed"), rows == 0, "{result}");
        let folder = bench.home.path().join(format!("networks/{id}"));
        for (name, query) in &databases {
            let database = Connection::open(folder.join(name)).unwrap();
            assert_eq!(database.query_row(query, [], |row| row.get(0)), Ok(rows), "{name}");
        }
        assert_eq!(folder.join(&gossip).exists(), rows == 1);
    }
    assert!(fs::read(&path).unwrap() == original);
}

#[tokio::test]
async fn a_database_whose_addresses_cannot_be_read_never_runs_as_a_process() {
    let bench = bench_with(&CURRENT);
    for (lightning, file) in [
        (("LND", "0.20.0-beta"), "volumes/lnd/alice/data/graph/regtest/channel.db"),
        (("eclair", "0.13.1"), "volumes/eclair/alice/regtest/eclair.sqlite"),
    ] {
        let path = write_polar_zip(bench.home.path(), &nodes("30.0", &[lightning]), &[file]);
        let import = json!({"path": path, "launcher": "process"});
        bench.refused("import_network_from_zip", import, ValidationError, "is damaged").await;
    }
    assert_eq!(bench.listed().await, json!([]));
}

#[tokio::test]
async fn a_network_with_a_real_bitcoind_leaves_in_a_format_that_older_versions_refuse() {
    let bench = bench_with(&CURRENT);
    bench.import(&nodes("30.0", &[("LND", "0.20.0-beta")]), json!({})).await;
    let path = bench.home.path().join("out.zip");
    bench.ok("export_network_to_zip", json!({"outputPath": path})).await;
    assert_eq!(entries(&path)[0].1, br#"{"version":3}"#);
    let copy = bench.ok("import_network_from_zip", json!({"path": path})).await;
    assert_eq!(copy["network"]["nodes"]["bitcoin"][0]["version"], "30.0");
    let import = json!({"path": path, "launcher": "docker"});
    bench.refused("import_network_from_zip", import, ValidationError, "keep their launcher").await;
}

#[tokio::test]
async fn a_bitcoind_that_was_killed_reads_its_blocks_again() {
    for (file, reindexes) in [("regtest/bitcoind.pid", true), ("regtest/mempool.dat", false)] {
        let launch = launch_with(file).await;
        assert_eq!(launch.contains(&"-reindex".into()), reindexes, "{launch:?}");
    }
}

#[tokio::test]
async fn python_is_told_to_load_nothing_from_a_nodes_folder() {
    let launch = launch_with(".local/lib/python3.12/site-packages/start.pth").await;
    assert!(launch.contains(&"PYTHONNOUSERSITE=1".into()), "{launch:?}");
}

#[tokio::test]
async fn the_versions_say_on_request_what_can_run_here() {
    let asking = json!({"checkInstalled": true});
    let bench = bench_with(&[("lnd", "0.20.0-beta"), ("bitcoind", "30.0")]);
    assert_eq!(bench.ok("list_node_versions", json!({})).await.get("runnable"), None);
    let runnable = bench.ok("list_node_versions", asking.clone()).await["runnable"].take();
    assert_eq!(
        ["ldk", "bitcoind", "LND", "eclair", "btcd"].map(|name| runnable[name].clone()),
        [
            json!(["embedded"]),
            json!(["embedded", "process"]),
            json!(["process"]),
            json!(null),
            json!(null)
        ]
    );
    let runnable =
        bench_with(&[("docker", "2.0")]).ok("list_node_versions", asking).await["runnable"].take();
    assert_eq!(
        ["ldk", "bitcoind", "eclair", "btcd"].map(|name| runnable[name].clone()),
        [json!(["embedded"]), json!(["embedded", "docker"]), json!(["docker"]), json!(null)]
    );
}
