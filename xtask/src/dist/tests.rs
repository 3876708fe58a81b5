use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use serde_json::json;

use super::*;

const PREFIXES: [&str; 5] = ["HAWSER_", "HASHLOCK_", "HULY_", "POLAR_", "NODE_EXTRA_"];

/// The words of `text` that look like one of Hawser's variables, with `edge` on both sides.
fn names_in(text: &str, edge: &str) -> BTreeSet<String> {
    let name_at = |start: usize| {
        let is_letter = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
        let name = text[start..].split(|c| !is_letter(c)).next()?;
        let is_edged =
            text[..start].ends_with(edge) && text[start + name.len()..].starts_with(edge);
        (is_edged && !name.ends_with('_')).then(|| name.to_owned())
    };
    PREFIXES
        .iter()
        .flat_map(|it| text.match_indices(it))
        .filter_map(|(at, _)| name_at(at))
        .collect()
}

/// The product's code under `path`, without its tests, its fakes and the declarations of variables.
fn product_code(path: &Path) -> String {
    let stem = path.file_stem().unwrap().to_str().unwrap();
    if ["tests", "fake", "examples", "benches", "hawser-testkit"].contains(&stem) {
        String::new()
    } else if path.is_dir() {
        path.read_dir().unwrap().map(|entry| product_code(&entry.unwrap().path())).collect()
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        let code = workspace::read(path).unwrap();
        let mut pieces = code.split("mod tests {").next().unwrap().split("Variable::new(");
        let start = pieces.next().unwrap().to_owned();
        start + &pieces.map(|piece| piece.split_once(',').unwrap().1).collect::<String>()
    } else {
        String::new()
    }
}

fn table() -> BTreeSet<String> {
    variables::all().unwrap().into_iter().map(|variable| variable.name).collect()
}

#[test]
fn the_table_holds_exactly_the_variables_that_the_code_reads() {
    let read = names_in(&product_code(&workspace::root().join("crates")), "\"");
    let (unlisted, unread) = (&read - &table(), &table() - &read);
    assert!(unlisted.is_empty() && unread.is_empty(), "unlisted {unlisted:?}, unread {unread:?}");
    assert_eq!(table().len(), variables::all().unwrap().len());
}

#[test]
fn the_checkouts_files_agree_with_the_table_and_name_no_version() {
    tracked::check().unwrap();
    for file in
        ["Dockerfile", "llms-install.md", "docs/install.md", ".github/workflows/release.yml"]
    {
        let text = workspace::read(&workspace::root().join(file)).unwrap();
        assert_eq!(&names_in(&text, "") - &table(), BTreeSet::new(), "{file}");
        assert!(!text.contains(VERSION), "{file}");
    }
}

fn dist(folder: &Path, binaries: &[(&str, &[u8])]) -> Dist {
    let binary = |(target, bytes): &(&str, &[u8])| {
        fs::write(folder.join(target), bytes).unwrap();
        Binary::parse(&format!("{target}={}", folder.join(target).display())).unwrap()
    };
    let binaries = binaries.iter().map(binary).collect();
    Dist { binaries, out: Some(folder.join("out")), ..Dist::default() }
}

/// Each file's bytes by its name, in which the version is `V`.
fn released(dist: Dist) -> BTreeMap<String, Vec<u8>> {
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().replace(VERSION, "V");
    dist.run().unwrap().iter().map(|path| (name(path), fs::read(path).unwrap())).collect()
}

fn in_tar(archive: &[u8], path: &str) -> (u32, Vec<u8>) {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(archive));
    let mut members = archive.entries().unwrap().map(Result::unwrap);
    let mut member = members.find(|it| it.path().unwrap() == Path::new(path)).unwrap();
    let mut bytes = Vec::new();
    member.read_to_end(&mut bytes).unwrap();
    (member.header().mode().unwrap(), bytes)
}

const LINUX: (&str, &[u8]) = ("x86_64-unknown-linux-gnu", b"\x7fELF");
const WINDOWS: (&str, &[u8]) = ("aarch64-pc-windows-msvc", b"MZ");

#[test]
fn a_release_for_two_systems_is_consistent_and_repeatable() {
    let folder = tempfile::tempdir().unwrap();
    let release = || {
        released(Dist {
            repository: Some("OWNER/NAME".parse().unwrap()),
            npm_name: Some("@scope/name".into()),
            tag: Some(format!("v{VERSION}")),
            ..dist(folder.path(), &[LINUX, WINDOWS])
        })
    };
    let files = release();
    assert!(files == release());
    assert!(files.contains_key("hawser-V-aarch64-pc-windows-msvc.zip"));
    let json = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap();

    let npm = &files["scope-name-V.tgz"];
    assert_eq!(in_tar(npm, "package/bin/linux-x64/hawser"), (0o755, LINUX.1.to_vec()));
    assert_eq!(in_tar(npm, "package/bin/win32-arm64/hawser.exe").1, WINDOWS.1);
    let (package, server) =
        (json(&in_tar(npm, "package/package.json").1), json(&files["server.json"]));
    assert_eq!((package.get("scripts"), package.get("dependencies")), (None, None));
    assert_eq!(package["mcpName"], server["name"]);
    assert_eq!(package["name"], server["packages"][0]["identifier"]);
    assert!(server["description"].as_str().unwrap().len() <= 100);

    let bundle = &server["packages"][1];
    let name = format!("hawser-{VERSION}-{}.mcpb", LINUX.0);
    let url = format!("https://github.com/OWNER/NAME/releases/download/v{VERSION}/{name}");
    assert_eq!(bundle["identifier"], url);
    let digest = <sha2::Sha256 as sha2::Digest>::digest(&files[&name.replace(VERSION, "V")]);
    assert_eq!(bundle["fileSha256"], hex::encode(digest));
    assert_eq!(json(&files["glama.json"])["maintainers"], json!(["OWNER"]));
}

#[test]
fn a_wheel_is_named_for_its_system_and_records_every_file() {
    let folder = tempfile::tempdir().unwrap();
    let linux = (LINUX.0, &b"\x7fELF\0GLIBC_2.2.5\0GLIBC_2.34\0GLIBC_2.9\0"[..]);
    let mac = ("aarch64-apple-darwin", &b"\xcf\xfa\xed\xfe"[..]);
    let dist = dist(folder.path(), &[linux, mac, WINDOWS]);
    let files = released(Dist { pypi_name: Some("my-name".into()), ..dist });
    let tags = files.keys().filter_map(|name| name.strip_prefix("my_name-V-py3-none-"));
    let expected = ["macosx_11_0_arm64.whl", "manylinux_2_34_x86_64.whl", "win_arm64.whl"];
    assert_eq!(Vec::from_iter(tags), expected);

    let wheel = std::io::Cursor::new(&files["my_name-V-py3-none-manylinux_2_34_x86_64.whl"]);
    let mut wheel = zip::ZipArchive::new(wheel).unwrap();
    assert_eq!(wheel.by_name("hawser/bin/hawser").unwrap().unix_mode(), Some(0o100_755));
    let record = wheel.by_name(&format!("my_name-{VERSION}.dist-info/RECORD")).unwrap();
    let record = std::io::read_to_string(record).unwrap();
    assert_eq!(record.lines().count(), wheel.len());
    let empty = "hawser/py.typed,sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU,0";
    assert!(record.lines().any(|row| row == empty), "{record}");
    assert!(wheel::name("../a").is_err() && wheel::name("a--b").is_err());
}

#[test]
fn without_an_owner_nothing_names_one() {
    let folder = tempfile::tempdir().unwrap();
    let files = released(dist(folder.path(), &[LINUX]));
    let stem = format!("hawser-V-{}", LINUX.0);
    let expected = [
        "SHA256SUMS",
        &format!("{stem}.mcpb"),
        &format!("{stem}.tar.gz"),
        "hawser-mcp-V.tgz",
        "hawser_mcp-V-py3-none-manylinux_2_17_x86_64.whl",
    ];
    assert_eq!(Vec::from_iter(files.keys()), expected);
    let (_, package) = in_tar(&files["hawser-mcp-V.tgz"], "package/package.json");
    assert!(!String::from_utf8(package).unwrap().contains("github"));
}

#[test]
fn a_wrong_tag_or_binary_stops_the_release() {
    let folder = tempfile::tempdir().unwrap();
    let of = |binaries| dist(folder.path(), binaries);
    for (dist, cause) in [
        (Dist { tag: Some("v0.0.0".into()), ..of(&[LINUX]) }, "the tag is v0.0.0"),
        (of(&[("aarch64-apple-darwin", LINUX.1)]), "is no program for"),
        (of(&[LINUX, ("x86_64-unknown-linux-musl", LINUX.1)]), "two binaries for linux-x64"),
    ] {
        assert!(dist.run().unwrap_err().to_string().contains(cause), "{cause}");
    }
    assert!(!folder.path().join("out").exists());
    assert!("https://github.com/a/b".parse::<Repository>().is_err());
    assert!(npm::name("../a").is_err() && npm::name("@a/B").is_err());
}
