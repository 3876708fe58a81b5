//! A release's interface still holds, and the home that it wrote still works.
//!
//! Each release has a folder with `interface.json`, `home.tar.gz` and `home.json`.

mod calls;
mod home;
mod interface;

use std::path::Path;

use anyhow::{Context, Result, ensure};

use self::interface::Interface;
use crate::support::{Programs, workspace};

pub(super) fn check(programs: &Programs, releases: &Path) -> Result<()> {
    let mut checked = 0;
    for entry in releases.read_dir()? {
        let release = entry?.path();
        if release.is_dir() {
            check_release(programs, &release)
                .with_context(|| format!("against {}", release.display()))?;
            checked += 1;
        }
    }
    ensure!(checked > 0, "{} holds no release", releases.display());
    Ok(())
}

fn check_release(programs: &Programs, release: &Path) -> Result<()> {
    let hawser = programs.hawser()?;
    let interface: Interface =
        serde_json::from_value(workspace::read_json(&release.join("interface.json"))?)
            .context("interface.json has a part that this check does not know")?;
    let mut breaks = Vec::new();
    for (listing, tools) in &interface.tools {
        let listed = match listing.strip_suffix("-paper") {
            Some(service) => hawser.tools([service, "--paper"])?,
            None => hawser.tools([listing.as_str()])?,
        };
        let found = interface::broken_tools(tools, &listed);
        breaks.extend(found.iter().map(|found| format!("{listing}: {found}")));
    }
    let home = hawser.home()?;
    for (command, flags) in &interface.flags {
        let help = home.hawser().args(command.split_whitespace()).arg("--help").output()?.stdout;
        breaks.extend(interface::missing_flags(command, flags, &String::from_utf8_lossy(&help)));
    }
    breaks.extend(interface::missing_fields(&interface.results, &calls::results(&home)?));
    ensure!(breaks.is_empty(), "the interface is broken:\n  {}", breaks.join("\n  "));
    println!("{interface} still hold.");

    home::check(hawser, release).context("the release's home does not work")?;
    println!("Its home settles, pays, restores, imports and ends its swap.");
    Ok(())
}
