//! Puts times and other people's words into messages.

use jiff::Timestamp;

/// A name that someone else chose, cut short and with `?` for spaces and punctuation, so that it
/// cannot pass for a sentence of Hawser's.
pub(crate) fn sanitize(name: &str) -> String {
    let keep = |c: char| if c.is_ascii_alphanumeric() || "-_.".contains(c) { c } else { '?' };
    name.chars().take(120).map(keep).collect()
}

/// A venue's error message, cut short and without any word long enough to be a secret.
pub(crate) fn redact(message: &str) -> String {
    let words = message.split_inclusive(|c: char| !c.is_ascii_alphanumeric());
    let safe = words.map(|word| if word.len() >= 64 { "(hidden) " } else { word });
    safe.flat_map(str::chars).filter(|c| !c.is_control()).take(400).collect()
}

/// A time such as "2027-01-05 14:30 UTC".
pub(crate) fn format_time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}
