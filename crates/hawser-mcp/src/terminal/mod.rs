//! Output for people. Results carry other people's text, so its control characters are escaped first.

mod ask;
mod outline;
mod progress;

use std::fmt::Write as _;
use std::io::{self, Write as _};

use anstyle::{AnsiColor, Style};
use serde_json::Value;

#[cfg(feature = "huly")]
pub(crate) use ask::ask;
pub(crate) use ask::{ask_yes_or_no, is_interactive};
pub(crate) use outline::outline;
pub(crate) use progress::ProgressLine;

pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const NAME: Style = AnsiColor::Cyan.on_default();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const ALARM: Style = AnsiColor::Red.on_default().bold();

/// Writes to stdout, with styles only on a terminal. A closed pipe is no error.
pub(crate) fn print(text: &str) -> io::Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// Writes to stderr. If that fails, there is nowhere left to say so.
pub(crate) fn print_to_stderr(text: &str) {
    drop(anstream::stderr().write_all(text.as_bytes()));
}

/// Escapes control and bidirectional characters as JSON would, so that `text` cannot drive a
/// terminal or reorder a line. Newlines stay.
pub(crate) fn escape_controls(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || character.is_control() && character != '\n' {
            let _ = write!(shown, "\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Indented JSON with escaped control characters, which still parses as `value`.
pub(crate) fn json(value: &Value) -> String {
    escape_controls(&format!("{value:#}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_holds_no_control_character_and_loses_none() {
        let value = serde_json::json!({"memo": "a\u{1b}[2J\u{9b}\u{7f}\r\n\u{202e}é"});
        let text = json(&value);
        assert!(text.contains(r"a\u001b[2J\u009b\u007f\r\n\u202eé"), "{text}");
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), value);
    }
}
