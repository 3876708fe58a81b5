//! `cargo xtask dist`: everything that a release publishes, from one version and one table of
//! variables.

mod archive;
mod bundle;
mod listings;
mod npm;
mod target;
#[cfg(test)]
mod tests;
mod tracked;
mod variables;
mod wheel;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use self::archive::Member;
pub use self::listings::Repository;
pub use self::target::Target;
use crate::support::{Hawser, Profile, Run, workspace};

/// Every crate takes its version from the workspace, this one too.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const LICENSE: &str = env!("CARGO_PKG_LICENSE");
/// The name on npm and PyPI, unless another is given.
const USUAL_NAME: &str = "hawser-mcp";
/// The MCP Registry allows 100 characters.
const SUMMARY: &str = "Run Lightning test networks, trade on Hashlock Markets and work in Huly.";

/// The command line.
#[derive(clap::Args, Default)]
pub struct Dist {
    /// Pack this binary, built for that Rust target. Repeatable [default: a release build]
    #[arg(long = "binary", value_name = "TARGET=PATH", value_parser = Binary::parse)]
    pub binaries: Vec<Binary>,
    /// The GitHub repository. Without it there is no server.json and no glama.json
    #[arg(long, value_name = "OWNER/NAME")]
    pub repository: Option<Repository>,
    /// A GitHub user who may claim the Glama listing. Repeatable [default: the owner]
    #[arg(long = "maintainer", value_name = "LOGIN", requires = "repository")]
    pub maintainers: Vec<String>,
    /// The name that you hold on npm. Without it server.json lists no npm package
    #[arg(long, value_name = "NAME", value_parser = npm::name)]
    pub npm_name: Option<String>,
    /// The name that you hold on PyPI [default: hawser-mcp]
    #[arg(long, value_name = "NAME", value_parser = wheel::name)]
    pub pypi_name: Option<String>,
    /// Fail unless this Git tag is the version's
    #[arg(long)]
    pub tag: Option<String>,
    /// The folder to write to [default: target/dist]
    #[arg(long, value_name = "FOLDER")]
    pub out: Option<PathBuf>,
    /// Only rewrite the checkout's files that list variables
    #[arg(long, exclusive = true)]
    pub refresh: bool,
}

/// A built `hawser`.
#[derive(Clone)]
pub struct Binary {
    /// What it runs on.
    pub target: Target,
    /// Where it is.
    pub path: PathBuf,
}

impl Binary {
    fn parse(text: &str) -> Result<Self> {
        let (target, path) = text.split_once('=').context("expected TARGET=PATH")?;
        Ok(Self { target: target.parse()?, path: path.into() })
    }

    /// The binary at `path`, which was built on this machine and for it.
    pub fn native(path: &Path) -> Result<Self> {
        let target = Command::new("rustc").args(["--print", "host-tuple"]).read()?;
        Ok(Self { target: target.trim().parse()?, path: path.to_owned() })
    }
}

/// The folder of a release, and each file written to it with its SHA-256.
struct Output {
    folder: PathBuf,
    files: Vec<(String, String)>,
}

impl Output {
    fn write(&mut self, name: String, bytes: &[u8]) -> Result<(String, String)> {
        let path = self.folder.join(&name);
        fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
        println!("Wrote {}", path.display());
        let file = (name, hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes)));
        self.files.push(file.clone());
        Ok(file)
    }
}

impl Dist {
    /// Writes the release, and gives the paths of its files.
    pub fn run(mut self) -> Result<Vec<PathBuf>> {
        if self.refresh {
            variables::refresh()?;
            return tracked::refresh();
        }
        tracked::check()?;
        if let Some(tag) = &self.tag {
            ensure!(
                *tag == format!("v{VERSION}"),
                "the tag is {tag}, and the version is {VERSION}"
            );
        }
        if self.binaries.is_empty() {
            self.binaries.push(Binary::native(Hawser::build(Profile::Packed)?.program())?);
        }
        let programs = self.programs()?;
        let documents = documents()?;
        let folder = self.out.clone().unwrap_or_else(|| workspace::root().join("target/dist"));
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let (mut output, mut bundles) = (Output { folder, files: Vec::new() }, Vec::new());

        for (target, program) in &programs {
            let stem = format!("hawser-{VERSION}-{}", target.name);
            let members = [std::slice::from_ref(program), &documents].concat();
            let members: Vec<_> = members.iter().map(|member| member.inside(&stem)).collect();
            match target.is_windows() {
                true => output.write(format!("{stem}.zip"), &archive::zip(&members)?)?,
                false => output.write(format!("{stem}.tar.gz"), &archive::tar_gz(&members)?)?,
            };
            let bundle = bundle::pack(target, program, &documents, self.repository.as_ref())?;
            bundles.push(output.write(format!("{stem}.mcpb"), &bundle)?);
            let (name, wheel) = wheel::pack(&self, target, program, &documents)?;
            output.write(name, &wheel)?;
        }
        let (name, package) = npm::pack(&self, &programs, &documents)?;
        output.write(name, &package)?;
        if let Some(repository) = &self.repository {
            let server = listings::server(repository, self.npm_name.as_deref(), &bundles)?;
            output.write("server.json".into(), &pretty(&server))?;
            let glama = listings::glama(repository, &self.maintainers);
            output.write("glama.json".into(), &pretty(&glama))?;
        }
        let sums = output.files.iter().map(|(name, sum)| format!("{sum}  {name}\n"));
        output.write("SHA256SUMS".into(), sums.collect::<String>().as_bytes())?;
        Ok(output.files.iter().map(|(name, _)| output.folder.join(name)).collect())
    }

    fn programs(&self) -> Result<Vec<(&Target, Member)>> {
        let mut programs: Vec<(&Target, Member)> = Vec::new();
        for Binary { target, path } in &self.binaries {
            let is_new = programs.iter().all(|(other, _)| other.for_node() != target.for_node());
            ensure!(is_new, "there are two binaries for {}", target.for_node());
            let bytes =
                fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            ensure!(target.runs(&bytes), "{} is no program for {}", path.display(), target.name);
            programs.push((target, Member::program(target.program_name(), bytes)));
        }
        Ok(programs)
    }
}

/// What travels with every binary: the licences and the README.
fn documents() -> Result<Vec<Member>> {
    let mut documents = Vec::new();
    for entry in fs::read_dir(workspace::root())? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.starts_with("LICENSE") || name == "README.md" {
            documents.push(Member::file(&name, fs::read(workspace::root().join(&name))?));
        }
    }
    documents.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(documents)
}

/// The files directly in a folder under `packages`, by name.
fn package_sources(folder: &str) -> Result<Vec<Member>> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(workspace::root().join("packages").join(folder))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_file() && !name.starts_with('.') {
            // A checkout with Windows line ends would break a script's first line.
            let text = workspace::read(&entry.path())?.replace("\r\n", "\n");
            sources.push(Member::file(&name, text.into()));
        }
    }
    sources.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(sources)
}

fn pretty(value: &Value) -> Vec<u8> {
    format!("{value:#}\n").into_bytes()
}
