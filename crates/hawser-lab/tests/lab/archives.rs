use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use hawser_core::ErrorCode::{InvalidState, LimitExceeded, NotFound, ValidationError};
use zip::write::SimpleFileOptions;

use super::*;

type Entries = Vec<(String, Vec<u8>)>;

async fn export(bench: &Bench) -> PathBuf {
    let path = bench.home.path().join("out.zip");
    bench.ok("stop_network", json!({})).await;
    bench.ok("export_network_to_zip", json!({"outputPath": path})).await;
    path
}

pub(crate) fn entries(path: &Path) -> Entries {
    let mut zip = zip::ZipArchive::new(File::open(path).unwrap()).unwrap();
    let read = |name: &str| {
        let mut bytes = Vec::new();
        zip.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
        (name.to_owned(), bytes)
    };
    ["hawser.json", "records.bin"].map(read).into()
}

pub(crate) fn write_zip(path: &Path, entries: Entries) {
    let mut zip = zip::ZipWriter::new(File::create(path).unwrap());
    for (name, bytes) in entries {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap();
}

#[tokio::test]
async fn a_network_travels_with_its_channels_even_when_zipped_again() {
    let (here, there) = (Bench::line().await, Bench::empty());
    here.pay("alice", "carol", 7_000).await;
    let (channels, invoice) = (here.channels("bob").await, here.invoice("carol", 5).await);
    let path = export(&here).await;
    there.ok("import_network_from_zip", json!({"path": path})).await;

    let wrapped = entries(&path).into_iter().map(|(name, bytes)| (format!("out/{name}"), bytes));
    write_zip(&path, wrapped.collect());
    let second = there.ok("import_network_from_zip", json!({"path": path})).await["network"].take();
    assert_eq!(
        (&second["id"], &second["nodes"]["lightning"][0]["networkId"]),
        (&json!(2), &json!(2))
    );

    there.ok("start_network", json!({})).await;
    assert_eq!(there.channels("bob").await, channels);
    there.ok("pay_invoice", json!({"fromNode": "alice", "invoice": invoice})).await;
}

#[tokio::test]
async fn an_export_overwrites_only_when_told_to_and_never_the_lab() {
    let bench = Bench::started(1, 1).await;
    let path = bench.home.path().join("notes.zip");
    fs::write(&path, "mine").unwrap();
    let to = |path: &Path, overwrite| json!({"outputPath": path, "overwrite": overwrite});
    bench.refused("export_network_to_zip", to(&path, true), InvalidState, "is running").await;
    bench.ok("stop_network", json!({})).await;
    bench.refused("export_network_to_zip", to(&path, false), InvalidState, "already exists").await;
    assert_eq!(fs::read(&path).unwrap(), b"mine");
    let own = bench.home.path().join("networks/1/network.db");
    bench.refused("export_network_to_zip", to(&own, true), ValidationError, "own files").await;
    bench.refused("export_network_to_zip", to(&path.join("a"), true), NotFound, "folder").await;
    bench.ok("export_network_to_zip", to(&path, true)).await;
    assert_eq!(entries(&path)[0].1, br#"{"version":1}"#);
}

#[tokio::test]
async fn bad_archives_are_refused_with_nothing_added() {
    let bench = Bench::line().await;
    let path = export(&bench).await;
    let (good, import) = (entries(&path), json!({"path": path}));
    let with = |name: &str| [good.clone(), vec![(name.to_owned(), vec![1])]].concat();
    let edited = |index: usize, edit: fn(&mut Vec<u8>)| {
        let mut entries = good.clone();
        edit(&mut entries[index].1);
        entries
    };
    for (entries, words) in [
        (with("../evil"), "outside its folder"),
        (with("a\\..\\..\\evil"), "outside its folder"),
        (with("/tmp/evil"), "outside its folder"),
        (with("C:evil"), "outside its folder"),
        (vec![("export.json".into(), vec![])], "export.json is not valid"),
        (vec![], "no hawser.json"),
        (edited(0, |manifest| *manifest = br#"{"version":4}"#.into()), "newer Hawser"),
        (edited(1, |records| records.truncate(999)), "records.bin is not valid"),
        (edited(1, |records| records[100] ^= 1), "saved record 'block/"),
    ] {
        write_zip(&path, entries);
        bench.refused("import_network_from_zip", import.clone(), ValidationError, words).await;
    }

    write_zip(&path, good);
    let mut bomb = fs::read(&path).unwrap();
    let directory = bomb.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    bomb[directory + 24..directory + 28].copy_from_slice(&(2_u32 << 30).to_le_bytes());
    fs::write(&path, bomb).unwrap();
    bench.refused("import_network_from_zip", import.clone(), LimitExceeded, "unpacked").await;
    fs::write(&path, "text").unwrap();
    bench.refused("import_network_from_zip", import, ValidationError, "not a readable zip").await;
    assert_eq!(column(&bench.listed().await, "id"), json!([1]));
}
