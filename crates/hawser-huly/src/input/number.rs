//! Numbers as people write them, and hours as results show them.

use serde_json::Value;

/// The number in `-2.5` or `2,5`. An `Err` is the problem, worded to follow the text.
pub(crate) fn parse(text: &str) -> Result<f64, &'static str> {
    const NOT_A_NUMBER: &str = "is not a plain number, such as 2.5";
    let text = text.trim();
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = digits.split_once(['.', ',']).unwrap_or((digits, ""));
    if !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) || whole.len() > 15
    {
        return Err(NOT_A_NUMBER);
    }
    if fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0') {
        return Err(
            "could have decimals or thousands: add a 0 after decimals, or drop the separator",
        );
    }
    text.replace(',', ".").parse().map_err(|_| NOT_A_NUMBER)
}

/// A number as JavaScript writes it, with no `.0`. Huly compares stored numbers as text.
pub(crate) fn stored(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 1e15 {
        (number as i64).into()
    } else {
        number.into()
    }
}

/// Hours to two decimals, so that a sum of 0.1 and 0.2 shows as 0.3.
pub(crate) fn rounded(hours: f64) -> String {
    // Adding zero turns -0 into 0.
    ((hours * 100.0).round() / 100.0 + 0.0).to_string()
}

/// `2.5 h`, or nothing for none.
pub(crate) fn hours(hours: f64) -> String {
    match rounded(hours).as_str() {
        "0" => String::new(),
        number => format!("{number} h"),
    }
}
