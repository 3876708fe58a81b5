//! The console and the MCP App, in a real browser.

use anyhow::Result;

use crate::support::{FakeHashlock, Kit, Run};

/// The official TypeScript client plays the agent, and Chromium the person.
pub(super) fn check_page(kit: &Kit) -> Result<()> {
    let (hawser, fake) = (kit.hawser()?, FakeHashlock::start(kit)?);
    let (home, script) = (hawser.home()?, kit.node()?.script("scripts/console-page.js"));
    home.confine(script).envs(fake.variables()).arg(hawser.program()).run()
}

/// The official host library frames the App, under the policy that hosts apply by default.
pub(super) fn check_app(kit: &Kit) -> Result<()> {
    let (hawser, script) = (kit.hawser()?, kit.node()?.script("scripts/console-app.js"));
    hawser.home()?.confine(script).arg(hawser.program()).run()
}
