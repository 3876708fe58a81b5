//! Hides half characters from the JSON parser, which refuses them.
//!
//! JavaScript writes `\ud83d` alone when it cuts a text in the middle of an emoji, as in a client's
//! history. That is valid JSON, and must stay in the file as it is.

/// The start of a surrogate's escape, and the noncharacter that stands for it. Both are three bytes
/// long, so offsets in the text stay true.
const MASKS: [(&str, &str); 2] = [("\\ud", "\u{fdd0}"), ("\\uD", "\u{fdd1}")];
const ESCAPE_BYTES: usize = 6;

/// `text` with each lone surrogate masked. `None` if it has none, or has a mask's character itself.
pub(super) fn mask(text: &str) -> Option<String> {
    if MASKS.iter().any(|(_, mask)| text.contains(mask)) {
        return None;
    }
    let mut masked = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find('\\') {
        masked += &rest[..at];
        rest = &rest[at..];
        let next = rest.get(ESCAPE_BYTES..).and_then(code_unit);
        let length = match (code_unit(rest), next) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE_BYTES,
            (Some(0xD800..=0xDFFF), _) => {
                let (start, mask) = MASKS.iter().find(|(start, _)| rest.starts_with(start))?;
                masked += mask;
                rest = &rest[start.len()..];
                continue;
            }
            _ if rest.starts_with("\\\\") => 2,
            _ => 1,
        };
        masked += &rest[..length];
        rest = &rest[length..];
    }
    Some(masked + rest).filter(|masked| masked != text)
}

/// Undoes [`mask`].
pub(super) fn unmask(text: &str) -> String {
    MASKS.iter().fold(text.to_owned(), |text, (start, mask)| text.replace(mask, start))
}

/// The UTF-16 code unit whose escape `text` starts with.
fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}
