//! Polar's exports, and the daemons' folders in either format. None of this needs Docker.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use hawser_core::ErrorCode::ValidationError;

use super::archives::{entries, write_zip};
use super::*;

/// With no more than the oldest files have.
pub(crate) fn polar_node(id: u32, name: &str, implementation: &str) -> Value {
    let mut node = json!({"id": id, "name": name, "implementation": implementation, "status": 1});
    match implementation {
        "bitcoind" => node["version"] = "27.0".into(),
        "tapd" => (node["version"], node["lndName"]) = ("0.4.1-alpha".into(), "alice".into()),
        _ => (node["version"], node["backendName"]) = ("0.18.0-beta".into(), "backend1".into()),
    }
    node
}

/// An `export.json` without a chart.
pub(crate) fn polar_export(nodes: &[Value]) -> Value {
    let mut network = json!({"id": 7, "name": "old", "status": 1, "path": "/elsewhere/7"});
    for node in nodes {
        let list = match node["implementation"].as_str() {
            Some("bitcoind") => "bitcoin",
            Some("tapd") => "tap",
            _ => "lightning",
        };
        let list = &mut network["nodes"][list];
        *list = list.as_array().into_iter().flatten().chain([node]).cloned().collect();
    }
    json!({"network": network})
}

pub(crate) fn write_polar_zip(folder: &Path, nodes: &[Value], files: &[&str]) -> PathBuf {
    write_export(folder, polar_export(nodes).to_string(), files)
}

/// Each of `files` holds its own name.
fn write_export(folder: &Path, export: impl Into<Vec<u8>>, files: &[&str]) -> PathBuf {
    let manifest = ("export.json".to_owned(), export.into());
    let files = files.iter().map(|name| ((*name).to_owned(), name.as_bytes().to_vec()));
    let path = folder.join("old.polar.zip");
    write_zip(&path, files.chain([manifest]).collect());
    path
}

fn pair() -> Vec<Value> {
    vec![polar_node(0, "backend1", "bitcoind"), polar_node(0, "alice", "LND")]
}

/// The files below `folder`, from there.
fn files_in(folder: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().flatten() {
        let name = entry.file_name().into_string().unwrap();
        match entry.path().is_dir() {
            true => found.extend(files_in(&entry.path()).iter().map(|it| format!("{name}/{it}"))),
            false => found.push(name),
        }
    }
    found.sort();
    found
}

#[tokio::test]
async fn an_old_export_comes_in_stopped_with_only_its_nodes_files() {
    let (bench, mut nodes) = (Bench::empty(), pair());
    nodes[1]["paths"] = json!({"tlsCert": "/elsewhere/tls.cert"});
    nodes[1]["ports"] = json!({"rest": 80, "grpc": 0, "unheard": "of"});
    let kept = "volumes/lnd/alice/data/wallet.db";
    let strays = ["docker-compose.yml", ".env", "network.db", "volumes/lnd/gone/a"];
    let files = [&[kept, "volumes/bitcoind/backend1/regtest/settings.json"], &strays[..]].concat();
    let path = write_polar_zip(bench.home.path(), &nodes, &files);
    let result = bench.ok("import_network_from_zip", json!({"path": path})).await;
    assert_eq!(keys(&result), "success message network");

    let (network, folder) = (&result["network"], bench.home.path().join("networks/1"));
    assert_eq!((&network["launcher"], &network["status"]), (&json!("docker"), &json!("Stopped")));
    let alice = &network["nodes"]["lightning"][0];
    assert_eq!((&alice["status"], &alice["version"]), (&json!("Stopped"), &json!("0.18.0-beta")));
    assert!(Path::new(alice["paths"]["tlsCert"].as_str().unwrap()).starts_with(&folder));
    assert!(["rest", "grpc", "p2p"].iter().all(|it| alice["ports"][it].as_u64() > Some(1023)));
    assert_eq!(files_in(&folder), ["network.db", kept]);
    assert_eq!(fs::read_to_string(folder.join(kept)).unwrap(), kept);
    assert_eq!(bench.reopened(drop).await.listed().await[0], *network);
}

#[tokio::test]
async fn what_is_custom_is_shown_and_kept_only_when_asked() {
    let (bench, mut nodes) = (Bench::empty(), pair());
    let custom = json!({"image": "my/lnd:dev", "command": "lnd --bitcoin.regtest --alias=x"});
    nodes[1]["docker"] = custom.clone();
    let path = write_polar_zip(bench.home.path(), &nodes, &["volumes/lnd/alice/LND.conf"]);
    for (id, kept, docker) in
        [(1, false, json!({"image": "", "command": ""})), (2, true, custom.clone())]
    {
        let result =
            bench.ok("import_network_from_zip", json!({"path": path, "keepCustom": kept})).await;
        assert_eq!(
            result["custom"],
            json!([
                {"nodeName": "alice", "image": custom["image"], "kept": kept},
                {"nodeName": "alice", "command": custom["command"], "kept": kept},
                {"nodeName": "alice", "file": "LND.conf", "kept": kept},
            ])
        );
        assert_eq!(result["network"]["nodes"]["lightning"][0]["docker"], docker);
        let settings = bench.home.path().join(format!("networks/{id}/volumes/lnd/alice/LND.conf"));
        assert_eq!(settings.exists(), kept);
    }
    for command in ["lnd --bitcoin.mainnet", "sh -c lnd"] {
        nodes[1]["docker"]["command"] = command.into();
        let path = write_polar_zip(bench.home.path(), &nodes, &[]);
        let import = json!({"path": path, "keepCustom": true});
        bench.refused("import_network_from_zip", import, ValidationError, "is refused").await;
        bench.ok("import_network_from_zip", json!({"path": path})).await;
    }
}

#[tokio::test]
async fn a_bad_export_is_refused_with_nothing_left_behind() {
    let bench = Bench::empty();
    let import = json!({"path": write_polar_zip(bench.home.path(), &pair(), &[])});
    let refused =
        |words| bench.refused("import_network_from_zip", import.clone(), ValidationError, words);
    for (field, value, words) in [
        ("name", json!("../alice"), "cannot name a node"),
        ("name", json!("backend1"), "listed twice"),
        ("backendName", json!("backend9"), "backend9"),
        ("implementation", json!("other"), "export.json is not valid"),
        ("implementation", json!("ldk"), "cannot run in this network"),
        ("version", json!("1 --privileged"), "not a version"),
        ("docker", json!({"image": "--privileged"}), "not an image"),
    ] {
        let mut nodes = pair();
        nodes[1][field] = value;
        write_polar_zip(bench.home.path(), &nodes, &[]);
        refused(words).await;
    }
    for (files, words) in [
        (&["volumes/lnd/alice/../../../../a"][..], "outside its folder"),
        (&["volumes/lnd/alice/.. /a"], "outside its folder"),
        (&["volumes/lnd/alice/a", "volumes/lnd/alice/a/b"], "cannot be unpacked"),
    ] {
        write_polar_zip(bench.home.path(), &pair(), files);
        refused(words).await;
    }
    let path = write_polar_zip(bench.home.path(), &pair(), &[]);
    let file = File::options().read(true).write(true).open(path).unwrap();
    let mut zip = zip::ZipWriter::new_append(file).unwrap();
    zip.add_symlink("volumes/lnd/alice/a", "..", zip::write::SimpleFileOptions::default()).unwrap();
    zip.finish().unwrap();
    refused("is a link").await;
    assert_eq!(fs::read_dir(bench.home.path().join("networks")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_docker_network_leaves_in_polars_layout_and_comes_back() {
    let (bench, mut nodes) = (Bench::empty(), pair());
    nodes.extend([polar_node(1, "backend2", "bitcoind"), polar_node(0, "alice-tap", "tapd")]);
    let wallet = "volumes/lnd/alice/data/wallet.db";
    let path = write_polar_zip(bench.home.path(), &nodes, &[wallet]);
    bench.ok("import_network_from_zip", json!({"path": path})).await;
    let networks = bench.home.path().join("networks");
    fs::create_dir(networks.join("1/volumes/lnd/alice/empty")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&path, networks.join("1/volumes/lnd/alice/link")).unwrap();
    let path = bench.home.path().join("out.zip");
    bench.ok("export_network_to_zip", json!({"outputPath": path})).await;

    let (mut zip, mut text) =
        (zip::ZipArchive::new(File::open(&path).unwrap()).unwrap(), String::new());
    assert!(zip.by_name("docker-compose.yml").is_ok());
    zip.by_name("export.json").unwrap().read_to_string(&mut text).unwrap();
    let export: Value = text.parse().unwrap();
    let (network, chart) = (&export["network"], &export["chart"]);
    assert!(network["id"].is_number() && network["status"] == 3 && network["path"].is_string());
    let alice = &network["nodes"]["lightning"][0];
    assert_eq!(
        keys(alice),
        "id networkId name type implementation version docker ports backendName paths status"
    );
    assert_eq!(
        (&alice["status"], &network["nodes"]["bitcoin"][0]["peers"]),
        (&json!(3), &json!(["backend2"]))
    );
    assert_eq!(keys(chart), "offset nodes links selected hovered scale");
    assert_eq!(keys(&chart["nodes"]), "alice-tap alice backend1 backend2");
    assert_eq!(keys(&chart["links"]), "alice-tap-alice alice-backend1 backend1-backend2");
    for end in chart["links"].as_object().unwrap().values().flat_map(|it| [&it["from"], &it["to"]])
    {
        let ports = &chart["nodes"][end["nodeId"].as_str().unwrap()]["ports"];
        assert!(ports[end["portId"].as_str().unwrap()].is_object(), "{end}");
    }

    let copy = bench.ok("import_network_from_zip", json!({"path": path})).await["network"].take();
    assert_eq!(copy["nodes"]["tap"][0]["lndName"], "alice");
    assert_eq!(files_in(&networks.join("2")), ["network.db", wallet]);
    assert!(networks.join("2/volumes/lnd/alice/empty").is_dir());
}

/// Exports network 1. Gives the result, the names in the zip, and its `export.json`.
async fn export_for_polar(bench: &Bench) -> (Value, Vec<String>, Value) {
    let path = bench.home.path().join("out.zip");
    let result = bench.ok("export_network_to_zip", json!({"outputPath": path})).await;
    let mut zip = zip::ZipArchive::new(File::open(&path).unwrap()).unwrap();
    let length = zip.len();
    let name = |index| String::from_utf8(zip.by_index(index).unwrap().name_raw().into()).unwrap();
    let names = (0..length).map(name).collect();
    let export = serde_json::from_reader(zip.by_name("export.json").unwrap()).unwrap();
    (result, names, export)
}

#[tokio::test]
async fn a_dollar_sign_is_doubled_in_polars_file_and_only_there() {
    let (bench, mut nodes) = (Bench::empty(), pair());
    let in_polar = "bitcoind -regtest -rpcauth=me:5e$$06 -uacomment=$$$$";
    nodes[0]["docker"]["command"] = in_polar.into();
    let path = write_polar_zip(bench.home.path(), &nodes, &[]);
    let result =
        bench.ok("import_network_from_zip", json!({"path": path, "keepCustom": true})).await;
    assert_eq!(
        result["network"]["nodes"]["bitcoin"][0]["docker"]["command"],
        "bitcoind -regtest -rpcauth=me:5e$06 -uacomment=$$"
    );
    let (_, _, export) = export_for_polar(&bench).await;
    assert_eq!(export["network"]["nodes"]["bitcoin"][0]["docker"]["command"], in_polar);

    let services = exported_services(&bench);
    assert_eq!(services["backend1"]["command"], json!(in_polar.split(' ').collect::<Vec<_>>()));
}

/// The services in the Compose file of the zip that [`export_for_polar`] wrote.
fn exported_services(bench: &Bench) -> Value {
    let file = File::open(bench.home.path().join("out.zip")).unwrap();
    let mut zip = zip::ZipArchive::new(file).unwrap();
    let compose = serde_json::from_reader::<_, Value>(zip.by_name("docker-compose.yml").unwrap());
    compose.unwrap()["services"].take()
}

#[tokio::test]
async fn a_container_keeps_the_name_that_it_had_in_polar() {
    let bench = Bench::empty();
    let path = write_polar_zip(bench.home.path(), &pair(), &[]);
    bench.ok("import_network_from_zip", json!({"path": path})).await;
    let (_, _, export) = export_for_polar(&bench).await;
    assert_eq!(export["network"]["id"], 7);
    let networks = &exported_services(&bench)["alice"]["networks"];
    assert_eq!(*networks, json!({"default": {"aliases": ["polar-n7-alice"]}}));
}

#[tokio::test]
async fn an_export_has_no_file_that_would_stop_it_in_polar() {
    let (bench, mut nodes) = (Bench::empty(), pair());
    let others = [(1, "bob", "litd"), (2, "carol", "c-lightning"), (3, "dave", "eclair")];
    nodes.extend(others.map(|(id, name, implementation)| polar_node(id, name, implementation)));
    nodes.push(polar_node(0, "alice-tap", "tapd"));
    let kept = ["volumes/c-lightning/carol/lightningd/regtest/ca.pem", "volumes/lnd/alice/a.cert"];
    let made_anew = [
        "volumes/bitcoind/backend1/regtest/settings.json",
        "volumes/lnd/alice/tls.cert",
        "volumes/lnd/alice/tls.key",
        "volumes/litd/bob/lnd/tls.cert",
        "volumes/litd/bob/lit/tls.key",
        "volumes/tapd/alice-tap/tls.cert",
    ];
    let path = write_polar_zip(bench.home.path(), &nodes, &[&kept[..], &made_anew].concat());
    bench.ok("import_network_from_zip", json!({"path": path, "keepCustom": true})).await;
    let (result, mut names, _) = export_for_polar(&bench).await;
    names.retain(|name| name.starts_with("volumes/") && !name.ends_with('/'));
    names.sort();
    assert_eq!(names, kept);
    assert!(made_anew.iter().all(|name| bench.home.path().join("networks/1").join(name).exists()));
    assert!(result["warning"].as_str().unwrap().contains("coins of dave"), "{result}");
}

#[tokio::test]
async fn a_simulation_is_named_as_left_out_however_the_file_was_saved() {
    let bench = Bench::empty();
    let mut export = polar_export(&pair());
    export["network"]["simulation"] = json!({"activity": [], "status": 3});
    let text = format!("\u{feff}{export}");
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [export.to_string().into_bytes(), text.into_bytes(), utf16] {
        let path = write_export(bench.home.path(), bytes, &[]);
        let result = bench.ok("import_network_from_zip", json!({"path": path})).await;
        assert_eq!(result["leftOut"], json!(["simulation"]));
    }
}

#[tokio::test]
async fn a_zip_or_its_export_json_is_rebuilt_with_the_charts_balances() {
    let (bench, mut nodes) = (Bench::empty(), pair());
    nodes.push(polar_node(1, "bob", "eclair"));
    let mut export = polar_export(&nodes);
    let properties = json!({"type": "open-channel", "capacity": "250000", "toBalance": "70000", "status": "Open"});
    export["chart"]["links"]["ab"] =
        json!({"from": {"nodeId": "alice"}, "to": {"nodeId": "bob"}, "properties": properties});
    let zip = write_export(bench.home.path(), export.to_string(), &["volumes/lnd/alice/a"]);
    let unpacked = bench.home.path().join("export.json");
    fs::write(&unpacked, export.to_string()).unwrap();
    for (id, import) in [(1, json!({"path": zip, "rebuild": true})), (2, json!({"path": unpacked}))]
    {
        let result = bench.ok("import_network_from_zip", import).await;
        let lightning = &result["network"]["nodes"]["lightning"];
        assert_eq!(column(lightning, "implementation"), json!(["ldk", "ldk"]));
        assert_eq!(column(&result["adjustments"], "kind"), json!(["built_in"]));
        bench.ok("start_network", json!({"networkId": id})).await;
        let listed = bench.ok("list_channels", json!({"networkId": id, "nodeName": "bob"})).await;
        assert_eq!(column(&listed["channels"], "localBalance"), json!(["70000"]));
        assert_eq!(column(&listed["channels"], "capacity"), json!(["250000"]));
    }

    let in_docker = json!({"path": zip, "rebuild": true, "launcher": "docker"});
    bench.refused("import_network_from_zip", in_docker, ValidationError, "built-in nodes").await;
    bench.ok("stop_network", json!({})).await;
    bench.ok("export_network_to_zip", json!({"outputPath": zip, "overwrite": true})).await;
    let own = json!({"path": zip, "rebuild": true});
    bench.refused("import_network_from_zip", own, ValidationError, "only Polar's zips").await;
}

/// Changes the record `layout` of a zip in Hawser's own format.
fn edit_layout(records: &mut Vec<u8>, edit: impl FnOnce(&mut Value)) {
    let at = records.windows(10).position(|it| it == b"\x06\0\0\0layout").unwrap() + 10;
    let end = at + 4 + u32::from_le_bytes(records[at..at + 4].try_into().unwrap()) as usize;
    let mut layout = serde_json::from_slice(&records[at + 4..end]).unwrap();
    edit(&mut layout);
    let text = layout.to_string();
    records.splice(at..end, (text.len() as u32).to_le_bytes().into_iter().chain(text.bytes()));
}

#[tokio::test]
async fn a_process_network_carries_its_daemons_files_but_no_exposure_or_settings() {
    let bench = Bench::empty();
    bench.create(1, 1).await;
    let path = bench.home.path().join("out.zip");
    bench.ok("export_network_to_zip", json!({"outputPath": path})).await;
    let (mut files, wallet) = (entries(&path), "volumes/lnd/bob/wallet.db");
    edit_layout(&mut files[1].1, |layout| {
        layout["is_exposed"] = true.into();
        layout["nodes"].as_array_mut().unwrap().push(json!({
            "id": 1, "name": "bob", "implementation": "LND", "status": "Started", "backend": "backend1",
            "daemon": {"version": "0.20.0-beta", "command": "lnd --bitcoin.regtest --alias=x"},
        }));
    });
    files.extend([wallet, "volumes/lnd/bob/lnd.conf"].map(|name| (name.to_owned(), vec![1])));
    write_zip(&path, files);
    let result =
        bench.ok("import_network_from_zip", json!({"path": path, "keepCustom": true})).await;
    assert_eq!(column(&result["custom"], "kept"), json!([true, false]));
    assert!(result["network"]["exposePorts"].is_null());

    let export = json!({"networkId": 2, "outputPath": path, "overwrite": true});
    bench.ok("export_network_to_zip", export).await;
    assert_eq!(entries(&path)[0].1, br#"{"version":2}"#);
    let result = bench.ok("import_network_from_zip", json!({"path": path})).await;
    assert_eq!(result["network"]["nodes"]["lightning"][1]["docker"]["command"], "");
    assert_eq!(files_in(&bench.home.path().join("networks/3")), ["network.db", wallet]);
}
