//! Importing and exporting issues.

pub(super) mod export;
pub(super) mod import;
pub(super) mod import_plan;
