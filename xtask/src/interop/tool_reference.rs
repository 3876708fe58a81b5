//! The pages in `docs/tools` say what the binary lists.

use anyhow::Result;

use crate::docs;
use crate::support::Kit;

pub(super) fn check(kit: &Kit) -> Result<()> {
    docs::check(kit.hawser()?)
}
