//! `cargo xtask docs`: a reference page for each service, from the catalogue.

mod markdown;
mod page;
mod results;
mod shape;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::support::{Hawser, Profile, workspace};

/// What each out-of-date file should hold, or `None` for the page of a service that is gone.
type Changes = BTreeMap<PathBuf, Option<String>>;

/// Rewrites the pages that are out of date, or with `only_check` fails if there are any.
pub fn run(only_check: bool) -> Result<()> {
    let hawser = Hawser::build(Profile::Dev)?;
    if only_check {
        return check(&hawser);
    }
    fs::create_dir_all(folder())?;
    for (path, text) in changes(&folder(), pages(&hawser)?)? {
        println!("{} {}", if text.is_some() { "Writing" } else { "Removing" }, path.display());
        match text {
            Some(text) => fs::write(path, text)?,
            None => fs::remove_file(path)?,
        }
    }
    Ok(())
}

pub(crate) fn check(hawser: &Hawser) -> Result<()> {
    let changes = changes(&folder(), pages(hawser)?)?;
    let paths: Vec<_> = changes.keys().map(|path| path.display().to_string()).collect();
    ensure!(paths.is_empty(), "out of date: {}. Run `cargo xtask docs`.", paths.join(", "));
    println!("The tool reference matches the catalogue.");
    Ok(())
}

fn folder() -> PathBuf {
    workspace::root().join("docs/tools")
}

/// Each page's file name and text.
fn pages(hawser: &Hawser) -> Result<Vec<(String, String)>> {
    let tools = hawser.tools(None)?;
    let services: BTreeSet<_> = tools.iter().filter_map(|tool| tool["service"].as_str()).collect();
    ensure!(!services.is_empty(), "the catalogue names no service");
    // The paper market has the tools of Hashlock's REST API, which differ from the default ones.
    let variants =
        services.into_iter().map(|service| vec![service]).chain([vec!["hashlock", "--paper"]]);
    let page = |arguments: Vec<&str>| {
        let text =
            page::render(arguments[0], &arguments.join(" "), &hawser.tools(arguments.clone())?);
        Ok((arguments.join("").replace("--", "-") + ".md", text))
    };
    variants.map(page).collect()
}

fn changes(folder: &Path, pages: Vec<(String, String)>) -> Result<Changes> {
    let mut changes = Changes::new();
    if folder.exists() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if stored(&path).is_some_and(|text| text.starts_with(page::MARK)) {
                changes.insert(path, None);
            }
        }
    }
    changes.extend(pages.into_iter().map(|(name, text)| (folder.join(name), Some(text))));
    changes.retain(|path, text| stored(path) != *text);
    Ok(changes)
}

/// The file's text with LF line ends, since Git may have checked it out with CRLF.
fn stored(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.replace("\r\n", "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_edited_and_orphaned_pages_are_changes() {
        let folder = tempfile::tempdir().unwrap();
        let (path, text) = (|name| folder.path().join(name), format!("{}\n", page::MARK));
        fs::write(path("current.md"), text.replace('\n', "\r\n")).unwrap();
        fs::write(path("edited.md"), text.clone() + "more").unwrap();
        fs::write(path("orphaned.md"), &text).unwrap();
        fs::write(path("README.md"), "Not generated.").unwrap();
        let pages = ["current.md", "edited.md", "missing.md"].map(|it| (it.into(), text.clone()));
        let expected = Changes::from([
            (path("edited.md"), Some(text.clone())),
            (path("missing.md"), Some(text.clone())),
            (path("orphaned.md"), None),
        ]);
        assert_eq!(changes(folder.path(), pages.into()).unwrap(), expected);
    }
}
