//! The console and the MCP App, in a real browser.

use anyhow::Result;

use crate::support::{Programs, Run};

/// Checks the console, with the official TypeScript client as the agent and Chromium as the user.
pub(super) fn check_page(programs: &Programs) -> Result<()> {
    let hawser = programs.hawser()?;
    // Each check that needs a fake starts its own.
    let fakes =
        [("FAKE_HASHLOCK", programs.fake("hashlock")?), ("FAKE_HULY", programs.fake("huly")?)];
    let home = hawser.home()?;
    let script = programs.node()?.script("scripts/console/run.js");
    home.isolate(script).envs(fakes).arg(hawser.program()).run()
}

/// Checks the App in a frame of the official host library, under the policy that hosts apply by default.
pub(super) fn check_app(programs: &Programs) -> Result<()> {
    let hawser = programs.hawser()?;
    let script = programs.node()?.script("scripts/console-app.js");
    hawser.home()?.isolate(script).arg(hawser.program()).run()
}
