//! What the drivers send, and what their fakes answer, against the protos of LND, tapd and litd.

use anyhow::Result;

use crate::support::{Programs, Run, cargo};

pub(super) fn check(programs: &Programs) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let transcript = folder.path().join("transcript.jsonl");
    for (target, filter) in [("lab", "daemons::"), ("drivers", "lnd")] {
        cargo::command()
            .args(["test", "--workspace", "--test", target, filter])
            .env("HAWSER_TEST_TRANSCRIPT", &transcript)
            .read()?;
    }
    programs.node()?.script("scripts/daemon-apis.js").arg(&transcript).run()
}
