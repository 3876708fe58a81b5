//! Input that would cost far more than its size, and files that change or fail under the lab.

use std::fs;
use std::io::Write;

use hawser_core::ErrorCode::ValidationError;

use super::*;

#[cfg(unix)]
fn copy_files(from: &std::path::Path, to: &std::path::Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
    }
}

#[tokio::test]
async fn a_small_scenario_that_would_fill_the_memory_is_refused() {
    let list = |item: &str, length| vec![item; length].join(",");
    let aliases = format!(
        "version: 1\na: &a {}\nb: &b [{}]\nc: &c [{}]\nd: [{}]",
        "x".repeat(10_000),
        list("*a", 70),
        list("*b", 70),
        list("*c", 70)
    );
    let long_key = format!("version: 1\n? {}\n: [{}]", "k".repeat(100_000), list("0", 50_000));
    let bench = Bench::empty();
    for yaml in [aliases, long_key] {
        let words = "more than 64 MiB";
        bench.refused("run_scenario", json!({"yaml": yaml}), ValidationError, words).await;
    }

    let repeated = format!(
        "version: 1\nsteps:\n- {{call: get_blockchain_info, as: a}}\n\
         - {{call: mine_blocks, with: {{blocks: '{}'}}}}",
        "${a}".repeat(100_000)
    );
    let report = bench.ok("run_scenario", json!({"yaml": repeated})).await;
    assert!(report["message"].as_str().unwrap().contains("more than 1 MiB"), "{report}");
}

#[tokio::test]
async fn a_zip_whose_records_would_fill_the_memory_is_refused() {
    let bench = Bench::empty();
    let path = bench.home.path().join("small.zip");
    let mut zip = zip::ZipWriter::new(fs::File::create(&path).unwrap());
    let options = zip::write::SimpleFileOptions::default();
    zip.start_file("hawser.json", options).unwrap();
    zip.write_all(br#"{"version":1}"#).unwrap();
    zip.start_file("records.bin", options).unwrap();
    zip.write_all(&vec![0; 40 << 20]).unwrap();
    zip.finish().unwrap();
    let words = "records.bin would unpack to 41943040 bytes";
    bench.refused("import_network_from_zip", json!({"path": path}), ValidationError, words).await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_folder_that_is_put_back_under_a_running_lab_is_the_network_from_then_on() {
    for is_overwritten in [false, true] {
        let bench = Bench::started(1, 1).await;
        let (folder, copy) = (bench.home.path().join("networks/1"), bench.home.path().join("copy"));
        let height = bench.height().await.as_u64().unwrap();
        copy_files(&folder, &copy);
        bench.ok("mine_blocks", json!({"blocks": 5})).await;
        if !is_overwritten {
            fs::remove_dir_all(&folder).unwrap();
        }
        copy_files(&copy, &folder);

        bench.ok("mine_blocks", json!({"blocks": 1})).await;
        assert_eq!(bench.height().await, height + 1);
        assert_eq!(bench.reopened(drop).await.height().await, height + 1);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_home_whose_path_is_too_long_is_named_as_the_cause() {
    let home = tempfile::tempdir().unwrap();
    let deep = home.path().join("d".repeat(240)).join("e".repeat(240));
    let bench = Bench::around(Lab::open(&deep).unwrap(), home);
    let error = bench
        .refused("create_network", json!({"name": "x"}), ErrorCode::InvalidState, "too long")
        .await;
    assert!(error.recovery_hint.contains("HAWSER_HOME"));
}

#[tokio::test]
async fn the_drafts_of_a_killed_lab_are_removed() {
    let bench = Bench::empty();
    bench.create(1, 1).await;
    let elsewhere = tempfile::tempdir().unwrap();
    let zip = elsewhere.path().join("network.zip");
    bench.ok("export_network_to_zip", json!({"outputPath": zip})).await;
    let folder = bench.home.path().join("networks/1");
    let export = PathBuf::from(fs::read_to_string(folder.join("export-draft")).unwrap());
    let snapshot = folder.join("snapshots/.scratch-abc");
    fs::write(&export, "half").unwrap();
    fs::create_dir_all(&snapshot).unwrap();

    let _reopened = bench.reopened(drop).await;
    assert!(zip.exists() && !export.exists() && !snapshot.exists());
}
