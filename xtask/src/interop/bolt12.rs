//! BOLT 12's own test vectors, through `decode_invoice`.

use std::path::Path;

use anyhow::Result;

use crate::support::{Programs, cargo};

pub(super) fn check(_: &Programs, _: &Path) -> Result<()> {
    cargo::run_ignored_tests("bolt12_vectors", &[])
}
