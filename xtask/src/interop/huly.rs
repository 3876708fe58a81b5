//! Huly: the fake against recordings of a real server, the converter against Huly's own, and the
//! schemas against those of the server that the service stands in for.

use std::path::Path;

use anyhow::Result;

use crate::support::{Programs, cargo};

pub(super) fn check_recordings(_: &Programs, _: &Path) -> Result<()> {
    cargo::run_ignored_tests("shared_data::", &[])
}
