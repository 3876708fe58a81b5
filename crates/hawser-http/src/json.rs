//! Bounding what JSON costs before it is parsed. A value takes about 100 bytes of memory, and as
//! few as two of text.

/// Whether `json` has more than `most` values and keys. The text need not be valid.
pub fn has_more_values(json: &[u8], most: usize) -> bool {
    if json.len() <= most {
        return false;
    }
    let (mut is_in_string, mut is_escaped) = (false, false);
    let mut separators = json.iter().filter(|byte| {
        let was_escaped = std::mem::take(&mut is_escaped);
        match byte {
            b'"' if !was_escaped => is_in_string = !is_in_string,
            b'\\' => is_escaped = !was_escaped,
            b',' | b':' | b'[' | b'{' => return !is_in_string,
            _ => {}
        }
        false
    });
    separators.nth(most).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_outside_strings_counts() {
        let json = br#"{"a,b": [1, "\",,,\\", 3]}"#;
        assert!(has_more_values(json, 4) && !has_more_values(json, 5));
    }
}
