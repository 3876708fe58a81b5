//! Texts: reading one from a file, finding places in it, and telling an ambiguous number.

/// The result of [`decode`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoded {
    /// The text without its byte order mark, and with U+FFFD for bytes that could not be read.
    pub text: String,
    /// Whether it was read as UTF-8 and not as UTF-16.
    pub is_utf8: bool,
    /// The offset in `text` of the first place that is not text: malformed bytes, or a NUL. Binary
    /// data has NULs, and so has UTF-16 that lacks its mark.
    pub damage: Option<usize>,
}

/// What to tell the user about [`Decoded::damage`].
pub const DAMAGE_ADVICE: &str =
    "The text is not valid UTF-8 or UTF-16 with a byte order mark. Save the file as UTF-8.";

/// Decodes a file's bytes. Nothing is guessed: without a byte order mark they are UTF-8.
pub fn decode(bytes: &[u8]) -> Decoded {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let damage = text.find(|c| c == '\0' || is_malformed && c == char::REPLACEMENT_CHARACTER);
    Decoded { text: text.into_owned(), is_utf8: encoding == encoding_rs::UTF_8, damage }
}

impl Decoded {
    /// The text, or the number of the first line that is damaged, counted from 1.
    pub fn into_text(self) -> Result<String, usize> {
        match self.damage {
            None => Ok(self.text),
            Some(offset) => Err(line_at(&self.text, offset)),
        }
    }
}

/// The number of the line that holds the byte at `offset`, counted from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// The length in UTF-8 of as many of `characters` as take at most `room` bytes in a JSON string.
pub fn bytes_within(characters: impl Iterator<Item = char>, room: usize) -> usize {
    let mut taken = 0;
    let fits = |character: &char| {
        taken += match character {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..' ' => 6,
            other => other.len_utf8(),
        };
        taken <= room
    };
    characters.take_while(fits).map(char::len_utf8).sum()
}

/// Whether `text` is like `10.000`, which is ten thousand in much of the world and ten elsewhere.
pub fn has_points_between_thousands(text: &str) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let Some((first, rest)) = text.trim_start_matches(['+', '-']).split_once('.') else {
        return false;
    };
    let is_leading_group = (1..=3).contains(&first.len()) && !first.starts_with('0');
    is_leading_group && is_digits(first) && rest.split('.').all(|it| it.len() == 3 && is_digits(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(order).collect()
    }

    #[test]
    fn a_mark_decides_the_encoding_and_is_removed() {
        let text = "Hé\r\n\u{fffd}🙂";
        let marked = format!("\u{feff}{text}");
        for (bytes, is_utf8) in [
            (text.as_bytes().to_vec(), true),
            (marked.as_bytes().to_vec(), true),
            (utf16(&marked, u16::to_le_bytes), false),
            (utf16(&marked, u16::to_be_bytes), false),
        ] {
            assert_eq!(decode(&bytes), Decoded { text: text.into(), is_utf8, damage: None });
        }
    }

    #[test]
    fn damage_is_reported_with_its_line() {
        assert_eq!(decode(b"a\ncaf\xe9\n").into_text(), Err(2));
        assert_eq!(decode(b"\xff\xfe\n\0\n\0#").into_text(), Err(3));
        assert_eq!(decode(&utf16("no mark", u16::to_le_bytes)).into_text(), Err(1));
    }
}
