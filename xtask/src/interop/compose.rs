//! Docker Compose's own `config` command reads the files that the lab writes. No engine is needed.

use anyhow::Result;

use crate::support::{Programs, cargo, conda};

pub(super) fn check(_: &Programs) -> Result<()> {
    let program = conda::install("compose", &["docker-compose"])?.join("docker-compose");
    cargo::run_ignored_tests("compose_itself", &[("HAWSER_TEST_COMPOSE", program.as_os_str())])
}
