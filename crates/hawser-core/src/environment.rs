//! Variables, paths and private folders, the same way for every service.

use std::io;
use std::path::{Path, PathBuf};

/// A variable's value. Empty counts as unset, and so does a `${…}` placeholder that a client
/// left unfilled.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| is_set(value))
}

/// Whether `value` is more than blank or an unfilled placeholder.
pub fn is_set(value: &str) -> bool {
    let value = value.trim();
    let is_placeholder = value.starts_with("${") && value.ends_with('}');
    !value.is_empty() && !is_placeholder
}

/// `path` from the root, with a leading `~` expanded: no shell stands between a client and us.
pub fn absolute_path(path: &str) -> io::Result<PathBuf> {
    match Path::new(path).strip_prefix("~") {
        Ok(rest) => std::env::home_dir()
            .map(|home| home.join(rest))
            .ok_or_else(|| io::Error::other("the user's home folder is not known")),
        Err(_) => std::path::absolute(path),
    }
}

/// Creates `path` and its missing parents for the user alone.
///
/// On Windows a folder inherits its parent's access list, which is private under the profile.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Options under which a file is created for the user alone.
pub fn private_file() -> std::fs::OpenOptions {
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options
}

/// Makes the names in a folder survive a power cut. Windows does so without being asked.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { std::fs::File::open(path)?.sync_all() } else { Ok(()) }
}

/// A command that a person can paste into a terminal to run this very program on `home`.
pub fn command_line(program: &Path, home: &Path, arguments: &str) -> String {
    let quoted = |path: &Path| {
        let text = path.to_string_lossy();
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
        match (cfg!(windows), is_plain) {
            (true, _) => format!("'{}'", text.replace('\'', "''")),
            (false, true) => text.into_owned(),
            (false, false) => format!("'{}'", text.replace('\'', r"'\''")),
        }
    };
    let program = quoted(program);
    let home = quoted(home);
    if cfg!(windows) {
        format!("$env:HAWSER_HOME={home}; & {program} {arguments}")
    } else {
        format!("HAWSER_HOME={home} {program} {arguments}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_values_and_placeholders_are_unset() {
        for unset in ["", "  ", "${user_config.home}", " ${HOME} "] {
            assert!(!is_set(unset), "{unset:?}");
        }
        assert!(is_set("$5"));
    }

    #[test]
    fn only_a_whole_leading_tilde_is_the_home_folder() {
        let home = std::env::home_dir().unwrap();
        let here = std::env::current_dir().unwrap();
        assert_eq!(absolute_path("~/a.zip").unwrap(), home.join("a.zip"));
        assert_eq!(absolute_path("~a.zip").unwrap(), here.join("~a.zip"));
    }

    #[cfg(unix)]
    #[test]
    fn every_folder_created_is_private() {
        use std::os::unix::fs::PermissionsExt;
        let root = tempfile::tempdir().unwrap();
        create_private_folder(&root.path().join("a/b")).unwrap();
        for folder in ["a", "a/b"] {
            let mode = root.path().join(folder).metadata().unwrap().permissions().mode();
            assert_eq!(mode & 0o777, 0o700);
        }
    }
}
