//! Text as editors and shells save it: UTF-8 or UTF-16, with or without a byte order mark.

/// The text, with U+FFFD for what could not be read, and the offset of the first such place.
pub fn decode(bytes: &[u8]) -> (String, Option<usize>) {
    let (text, is_whole) = match bytes {
        [0xFF, 0xFE, ..] | [_, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, _, ..] => utf16(bytes, u16::from_be_bytes),
        _ => (String::from_utf8_lossy(bytes).into_owned(), str::from_utf8(bytes).is_ok()),
    };
    let text = text.trim_start_matches('\u{feff}').to_owned();
    let damage = (!is_whole).then(|| text.find(char::REPLACEMENT_CHARACTER).unwrap_or(text.len()));
    (text, damage)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (String, bool) {
    let (pairs, rest) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    (String::from_utf16_lossy(&units), rest.is_empty() && String::from_utf16(&units).is_ok())
}
