//! Keeps a text as it is when a spreadsheet opens a CSV file.

use std::borrow::Cow;

/// The cell for `text`. An apostrophe goes before what a spreadsheet would run as a formula, or
/// rewrite as a number or a date.
pub fn escaped(text: &str) -> Cow<'_, str> {
    if is_interpreted(text) { format!("'{text}").into() } else { text.into() }
}

/// Takes off the apostrophe that [`escaped`] adds. Linear and Jira add the same before a formula.
pub fn unescaped(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| is_interpreted(text)).unwrap_or(cell)
}

/// Apostrophes are passed over, so that a text with its own comes back from a file unchanged.
fn is_interpreted(text: &str) -> bool {
    let text = text.trim_start_matches(|letter: char| letter == '\'' || letter.is_whitespace());
    let is_formula = text.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_number_or_date = text.contains(|letter: char| letter.is_ascii_digit())
        && text.chars().all(|letter| letter.is_ascii_digit() || "eE+-./:,% ".contains(letter));
    is_formula || is_number_or_date
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_spreadsheet_would_interpret_is_marked_and_comes_back_unchanged() {
        let formulas = ["=1+1", "+A1", "- first", "\t@SUM(A1)", "＝1", "'=1"];
        for text in formulas.into_iter().chain(["1E5", "007", "1-2", "3/4", "12.5", "50%"]) {
            let cell = escaped(text);
            assert_eq!(cell, format!("'{text}"));
            assert_eq!(unescaped(&cell), text);
        }
    }

    #[test]
    fn other_text_is_left_alone() {
        for text in ["", "'tis so", "a = b", "e", "1INCH", "0x12ab", "swap-1", "base-sepolia"] {
            assert_eq!(escaped(text), text);
            assert_eq!(unescaped(text), text);
        }
    }
}
