//! The pages in `docs/tools` say what the binary lists.

use anyhow::Result;

use crate::docs;
use crate::support::Programs;

pub(super) fn check(programs: &Programs) -> Result<()> {
    docs::check(programs.hawser()?)
}
