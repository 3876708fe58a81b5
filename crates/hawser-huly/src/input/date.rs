//! Dates, which Huly stores as milliseconds since 1970.

use hawser_core::{ToolError, suggest};
use jiff::{Span, SpanRelativeTo, Timestamp};
use serde_json::Value;

use super::written_date::{self, Reading};
use crate::Result;

const DAY: i64 = 86_400_000;

pub(crate) fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

/// The moment that `text` names. A bare date is its first moment, and the default zone is UTC, for
/// `today`, `yesterday` and `tomorrow` too.
pub(crate) fn parse(argument: &str, text: &str) -> Result<i64> {
    let days = ["yesterday", "today", "tomorrow"];
    if let Some(place) = days.iter().position(|day| text.eq_ignore_ascii_case(day)) {
        return Ok((now() / DAY + place as i64 - 1) * DAY);
    }
    the_only(argument, text, &written_date::readings(text))
}

/// The moment on which all `readings` of `text` agree.
pub(crate) fn the_only(argument: &str, text: &str, readings: &[Reading]) -> Result<i64> {
    let mut moments: Vec<i64> = readings.iter().map(|it| it.moment.as_millisecond()).collect();
    moments.retain(|moment| *moment > 0);
    moments.sort_unstable();
    moments.dedup();
    let shown = suggest::excerpt(text);
    match moments.as_slice() {
        [only] => Ok(*only),
        [] if text.contains('[') => Err(ToolError::validation(format!(
            "'{argument}' must give its zone as an offset, such as -05:00, not as in '{shown}'."
        ))),
        [] => Err(ToolError::validation(format!(
            "'{argument}' must be a real date after 1970, such as 2027-03-04 or 2027-03-04T09:30Z, \
             not '{shown}'."
        ))),
        several => {
            let days: Vec<_> = several.iter().map(|moment| day(&(*moment).into())).collect();
            let problem =
                format!("'{argument}' is ambiguous: {shown} could be {}.", days.join(" or "));
            Err(ToolError::validation(problem).hint("Write it as YYYY-MM-DD."))
        }
    }
}

/// As [`parse`], but a bare date is its last moment.
pub(crate) fn parse_end(argument: &str, text: &str) -> Result<i64> {
    let moment = parse(argument, text)?;
    let has_time = text.contains(':') || moment % DAY != 0;
    Ok(moment + if has_time { 0 } else { DAY - 1 })
}

/// As [`parse`], for a moment in the past, which may also be a time ago: `24h`, `3d`, `2 weeks`.
pub(crate) fn parse_since(argument: &str, text: &str) -> Result<i64> {
    ago(text).map_or_else(|| parse(argument, text), Ok)
}

/// As [`parse_since`], but a bare date is its last moment.
pub(crate) fn parse_until(argument: &str, text: &str) -> Result<i64> {
    ago(text).map_or_else(|| parse_end(argument, text), Ok)
}

fn ago(text: &str) -> Option<i64> {
    // The library would read 09:30:00 as a length of time.
    let span: Span = text.parse().ok().filter(|_| !text.contains(':'))?;
    let length = span.abs().to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Some(now().saturating_sub(length.as_millis().try_into().ok()?).max(0))
}

/// As [`day`] for a bare date, and as [`minute`] for one with a time.
pub(crate) fn day_or_minute(stored: &Value) -> String {
    let is_bare = stored.as_f64().is_some_and(|moment| moment as i64 % DAY == 0);
    if is_bare { day(stored) } else { minute(stored) }
}

/// `2027-03-04`, or nothing if no date is stored.
pub(crate) fn day(stored: &Value) -> String {
    formatted(stored, "%Y-%m-%d")
}

/// `2027-03-04 09:30 UTC`.
pub(crate) fn minute(stored: &Value) -> String {
    formatted(stored, "%Y-%m-%d %H:%M UTC")
}

fn formatted(stored: &Value, format: &str) -> String {
    let moment = stored.as_f64().and_then(|it| Timestamp::from_millisecond(it as i64).ok());
    moment.map(|moment| moment.strftime(format).to_string()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_with_one_meaning_is_read() {
        for (typed, meant) in [
            ("2027-03-04", "2027-03-04 00:00 UTC"),
            ("2027-03-04T09:30", "2027-03-04 09:30 UTC"),
            ("2027-03-04 09:30:15.5", "2027-03-04 09:30 UTC"),
            ("2027-03-04T00:30:00+02:00", "2027-03-03 22:30 UTC"),
            ("2027/3/4", "2027-03-04 00:00 UTC"),
            ("25.12.2027", "2027-12-25 00:00 UTC"),
            ("04/04/2027", "2027-04-04 00:00 UTC"),
            ("04/Mar/27 9:30 PM", "2027-03-04 21:30 UTC"),
            ("04/Mar/27 12:00\u{202f}AM", "2027-03-04 00:00 UTC"),
            ("19/Nov/26 03:46", "2026-11-19 03:46 UTC"),
            ("Thu Mar 04 2027 09:30:00 GMT+0100 (Central European Time)", "2027-03-04 08:30 UTC"),
            ("Thursday, March 4th, 2027", "2027-03-04 00:00 UTC"),
            ("19/févr./26 7:31 PM", "2026-02-19 19:31 UTC"),
            ("04/ago/26 11:30 PM", "2026-08-04 23:30 UTC"),
            ("4-Mar-27", "2027-03-04 00:00 UTC"),
            ("3/25/27 9:30", "2027-03-25 09:30 UTC"),
            ("2027-03-04 09:30 UTC", "2027-03-04 09:30 UTC"),
        ] {
            assert_eq!(minute(&parse("due", typed).unwrap().into()), meant);
        }
    }

    #[test]
    fn any_other_is_refused() {
        let message = parse("due", "03/04/2027").unwrap_err().message;
        assert!(message.contains("2027-03-04 or 2027-04-03"), "{message}");
        for typed in [
            "2027-02-30",
            "2027-13-01",
            "soon",
            "3d",
            "4 jui 2027",
            "4 Mar 2027 9:30 EST",
            "03/04/27",
            "0027-03-04",
            "0",
            "2027",
        ] {
            assert!(parse("due", typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn days_and_lengths_count_from_now() {
        let before = now();
        let [yesterday, tomorrow] = ["Yesterday", "tomorrow"].map(|it| parse("due", it).unwrap());
        assert!(yesterday % DAY == 0 && yesterday <= now() - DAY && tomorrow > before);
        assert_eq!(parse_end("due", "today").unwrap() % DAY, DAY - 1);
        for (typed, days) in [("24h", 1), ("3d", 3), ("2 weeks ago", 14)] {
            let moment = parse_since("since", typed).unwrap() + days * DAY;
            assert!((before..=now()).contains(&moment), "{typed}");
        }
    }
}
