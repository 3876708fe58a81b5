//! The Python wheels. Each holds one binary, a command that runs it, and the pytest plugin.

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

use super::archive::{self, Member};
use super::{Dist, LICENSE, SUMMARY, Target, USUAL_NAME, VERSION, package_sources};

/// The glibc that Rust itself needs, as the number after `2.`.
const OLDEST_GLIBC: u32 = 17;

/// A name that PyPI accepts, in its normal form.
pub(super) fn name(text: &str) -> Result<String> {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    ensure!(text.split('-').all(is_word), "expected words in lower case, joined by '-'");
    Ok(text.to_owned())
}

/// The file's name, from which installers read its system, and its bytes.
pub(super) fn pack(
    dist: &Dist,
    target: &Target,
    program: &Member,
    documents: &[Member],
) -> Result<(String, Vec<u8>)> {
    let name = dist.pypi_name.as_deref().unwrap_or(USUAL_NAME);
    // A wheel's name has no room for the hyphen of a version such as 1.0.0-rc.1.
    let version = VERSION.replace('-', "");
    let stem = format!("{}-{version}", name.replace('-', "_"));
    let tag = format!("py3-none-{}", platform_tag(target, program.bytes()));
    let information = format!("{stem}.dist-info");

    let mut code = package_sources("python/hawser")?;
    code.push(program.inside("bin"));
    let mut members: Vec<_> = code.iter().map(|member| member.inside("hawser")).collect();
    let (licences, readme): (Vec<_>, Vec<_>) =
        documents.iter().partition(|document| document.path.starts_with("LICENSE"));
    members.extend(licences.iter().map(|it| it.inside("licenses").inside(&information)));

    let mut metadata = format!(
        "Metadata-Version: 2.4\nName: {name}\nVersion: {version}\nSummary: {SUMMARY}\n\
         License-Expression: {LICENSE}\nRequires-Python: >=3.11\nClassifier: Framework :: Pytest\n\
         Description-Content-Type: text/markdown\n"
    );
    metadata.extend(licences.iter().map(|it| format!("License-File: {}\n", it.path)));
    metadata
        .extend(dist.repository.iter().map(|it| format!("Project-URL: Source, {}\n", it.url())));
    metadata.extend(readme.iter().map(|it| format!("\n{}", String::from_utf8_lossy(it.bytes()))));
    let wheel =
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n");
    for (file, text) in
        [("METADATA", metadata), ("WHEEL", wheel), ("entry_points.txt", entry_points(name))]
    {
        members.push(Member::file(file, text.into()).inside(&information));
    }
    members.push(record(&members, &format!("{information}/RECORD")));
    Ok((format!("{stem}-{tag}.whl"), archive::zip(&members)?))
}

/// `uvx NAME` runs the command that has the package's name, so there is one of that name too.
fn entry_points(name: &str) -> String {
    let commands = std::collections::BTreeSet::from(["hawser", name]);
    let commands: String =
        commands.iter().map(|command| format!("{command} = hawser.__main__:main\n")).collect();
    format!("[console_scripts]\n{commands}\n[pytest11]\nhawser = hawser.pytest_plugin\n")
}

/// The list of a wheel's files with their hashes, in which it has no hash itself.
fn record(members: &[Member], path: &str) -> Member {
    let row = |member: &Member| {
        let hash = URL_SAFE_NO_PAD.encode(Sha256::digest(member.bytes()));
        format!("{},sha256={hash},{}\n", member.path, member.bytes().len())
    };
    let rows: String = members.iter().map(row).collect();
    Member::file(path, format!("{rows}{path},,\n").into())
}

fn platform_tag(target: &Target, program: &[u8]) -> String {
    let is_arm = target.processor == "arm64";
    let processor = if is_arm { "aarch64" } else { "x86_64" };
    match (target.platform, is_arm) {
        ("linux", _) if target.name.ends_with("musl") => format!("musllinux_1_2_{processor}"),
        ("linux", _) => format!("manylinux_2_{}_{processor}", needed_glibc(program)),
        // The oldest systems that Rust builds for by default.
        ("darwin", true) => "macosx_11_0_arm64".to_owned(),
        ("darwin", false) => "macosx_10_12_x86_64".to_owned(),
        (_, true) => "win_arm64".to_owned(),
        (_, false) => "win_amd64".to_owned(),
    }
}

/// The newest glibc whose symbols `program` names, as the number after `2.`.
fn needed_glibc(program: &[u8]) -> u32 {
    const PREFIX: &[u8] = b"\0GLIBC_2.";
    let number_at = |start: usize| {
        let digits = program[start + PREFIX.len()..].split(|byte| !byte.is_ascii_digit()).next()?;
        str::from_utf8(digits).ok()?.parse().ok()
    };
    memchr::memmem::find_iter(program, PREFIX).filter_map(number_at).fold(OLDEST_GLIBC, u32::max)
}
