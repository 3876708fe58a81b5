//! Files that a release wrote still open, and what they hold goes on working.

mod journal;
mod logins;
mod networks;
mod ports;
mod swaps;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::client::Home;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compat/stored/fff3464").join(name)
}

/// What the release answered while it wrote the files.
fn recorded() -> Value {
    fs::read_to_string(fixture("recorded.json")).unwrap().parse().unwrap()
}

/// A copy of the home that the release wrote.
fn released_home() -> Home {
    let home = Home::new();
    copy_folder(&fixture("home"), home.path());
    home
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

/// Fails unless `now` has every value of `then`. It may have further fields.
#[track_caller]
fn assert_keeps(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            for (key, field) in fields {
                assert_keeps(&now[key], field, &format!("{path}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_keeps(now, then, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "at {path}"),
    }
}
