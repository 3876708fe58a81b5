//! Standing in for `bitcoin-cli`. The lab names this binary to a Core Lightning that it runs.

use std::env::args_os;

use super::Failure;
use crate::terminal;

/// Whether this process was started as `bitcoin-cli`. Core Lightning can be given only a path, so
/// this goes by the argument that it always puts first.
pub(super) fn is_asked_for() -> bool {
    args_os().nth(1).is_some_and(|first| first == "-regtest")
}

pub(super) async fn run() -> Result<(), Failure> {
    let arguments: Vec<_> = args_os().skip(1).map(|it| it.to_string_lossy().into_owned()).collect();
    match hawser_lab::bitcoin_cli(&arguments, std::io::stdin().lock()).await {
        Ok(text) => Ok(terminal::print(&text)?),
        Err((code, message)) => {
            terminal::print_to_stderr(&message);
            Err(Failure::Exit(code))
        }
    }
}
