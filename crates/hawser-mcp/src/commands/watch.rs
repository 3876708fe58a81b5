//! `hawser swaps --watch`: runs the watcher's passes, and prints its events.

use std::time::Duration;

use hawser_hashlock::{Event, EventKind, Watcher};
use serde_json::json;

use super::Failure;
use crate::platform;
use crate::terminal::{self, ALARM, FAINT, NAME, STRONG, escape_controls};

#[derive(clap::Args)]
pub(super) struct Watch {
    /// Seconds between two looks, up to 300
    #[arg(long, value_name = "SECONDS", default_value_t = 30, requires = "watch")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=300))]
    interval: u64,
    /// Look and act once, and exit with 1 if there was a problem
    #[arg(long, requires = "watch", conflicts_with = "until_done")]
    once: bool,
    /// Exit when no swap is open
    #[arg(long, requires = "watch")]
    until_done: bool,
}

impl Watch {
    pub(super) async fn run(self, watcher: Watcher, as_json: bool) -> Result<String, Failure> {
        let stop = platform::stop_signal()?;
        terminal::print_to_stderr(&format!("Watching. {}\n", watcher.describe()));
        tokio::select! {
            outcome = self.repeat(watcher, as_json) => outcome?,
            // A pass can be cut off at any point, as by a kill.
            () = stop => {}
        }
        Ok(String::new())
    }

    async fn repeat(&self, mut watcher: Watcher, as_json: bool) -> Result<(), Failure> {
        // Output that cannot be written must not stop a claim.
        let mut print = |event: &Event| drop(terminal::print(&show(event, as_json)));
        loop {
            let pass = watcher.pass(&mut print).await;
            if self.once && pass.has_problem {
                return Err(Failure::Exit(1));
            } else if self.once || self.until_done && pass.open == 0 {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_secs(self.interval)).await;
        }
    }
}

fn show(event: &Event, as_json: bool) -> String {
    if as_json {
        return escape_controls(&format!("{}\n", json!(event)));
    }
    let (style, kind) = match event.event {
        EventKind::Action => (STRONG, "next"),
        EventKind::Deadline => (ALARM, "deadline"),
        EventKind::Sent => (STRONG, "sent"),
        EventKind::Problem => (ALARM, "problem"),
        EventKind::Finished => (STRONG, "finished"),
    };
    let swap = event.swap_id.as_ref().map(|id| format!("{NAME}{}{NAME:#}  ", escape_controls(id)));
    format!(
        "{FAINT}{:.0}{FAINT:#}  {style}{kind:8}{style:#}  {}{}\n",
        event.at,
        swap.unwrap_or_default(),
        escape_controls(&event.message).replace('\n', "\n    ")
    )
}
