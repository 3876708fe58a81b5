//! Questions for the person at the terminal.

use std::io::{self, IsTerminal};

use super::{STRONG, escape_controls, print_to_stderr};

/// Whether a person can both see a question and type the answer.
pub(crate) fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Shows `question` and reads one line. The end of input is an empty answer.
pub(crate) fn ask(question: &str) -> io::Result<String> {
    print_to_stderr(&format!("{STRONG}{}{STRONG:#} ", escape_controls(question)));
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(line.trim_end_matches(['\r', '\n']).to_owned())
}

/// `None` unless the answer is a clear yes or no.
pub(crate) fn ask_yes_or_no(question: &str) -> io::Result<Option<bool>> {
    Ok(match ask(&format!("{question} [yes/no]"))?.trim().to_lowercase().as_str() {
        "y" | "yes" => Some(true),
        "n" | "no" => Some(false),
        _ => None,
    })
}
