//! Keeps a text from being read as a formula when a spreadsheet opens a CSV file.

use std::borrow::Cow;

/// The cell for `text`. An apostrophe goes before what a spreadsheet would run as a formula.
pub(crate) fn escaped(text: &str) -> Cow<'_, str> {
    if starts_like_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// Takes off the apostrophe that [`escaped`] adds. Linear and Jira add the same.
pub(crate) fn unescaped(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| starts_like_formula(text)).unwrap_or(cell)
}

/// Apostrophes are passed over, so that a text with its own comes back from a file unchanged.
fn starts_like_formula(text: &str) -> bool {
    let start = text.trim_start_matches(|letter: char| letter == '\'' || letter.is_whitespace());
    start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_becomes_text_and_comes_back_unchanged() {
        for (text, cell) in [
            ("=1+1", "'=1+1"),
            ("\t@SUM(A1)", "'\t@SUM(A1)"),
            ("- first", "'- first"),
            ("'=1", "''=1"),
            ("'tis so", "'tis so"),
            ("a = b", "a = b"),
        ] {
            assert_eq!(escaped(text), cell);
            assert_eq!(unescaped(cell), text);
        }
    }
}
