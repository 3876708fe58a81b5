//! Dates, which Huly stores as milliseconds since 1970.

use hawser_core::{ToolError, suggest};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::Result;

const DAY: i64 = 86_400_000;

pub(crate) fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

/// The moment that `text` names. A bare date is its first moment, and the default zone is UTC.
pub(crate) fn parse(argument: &str, text: &str) -> Result<i64> {
    let in_utc = |time: DateTime| TimeZone::UTC.to_timestamp(time).ok();
    let iso = text.parse().ok().or_else(|| in_utc(text.parse().ok()?));
    let possible_dates = possible_dates(text);
    let shown = suggest::excerpt(text);
    // The parser would pass over the name of a zone.
    if text.contains('[') && text.parse::<Timestamp>().is_err() {
        return Err(ToolError::validation(format!(
            "'{argument}' must give its zone as an offset, such as -05:00, not as in '{shown}'."
        )));
    }
    let moment = match (iso, possible_dates.as_slice()) {
        (None, [only]) => in_utc((*only).into()),
        (None, [first, second]) => {
            let problem =
                format!("'{argument}' is ambiguous: {shown} could be {first} or {second}.");
            return Err(ToolError::validation(problem).hint("Write it as YYYY-MM-DD."));
        }
        (iso, _) => iso,
    };
    moment.map(Timestamp::as_millisecond).filter(|moment| *moment > 0).ok_or_else(|| {
        ToolError::validation(format!(
            "'{argument}' must be a real date after 1970, such as 2027-03-04 or 2027-03-04T09:30Z, \
             not '{shown}'."
        ))
    })
}

/// As [`parse`], but a bare date is its last moment.
pub(crate) fn parse_end(argument: &str, text: &str) -> Result<i64> {
    Ok(parse(argument, text)? + if text.contains(['T', 't', ' ']) { 0 } else { DAY - 1 })
}

/// The days that three numbers with a full year could mean.
fn possible_dates(text: &str) -> Vec<Date> {
    let numbers: Option<Vec<i16>> = text.split(['/', '.', '-']).map(|it| it.parse().ok()).collect();
    let orders = match numbers.as_deref() {
        Some(&[year, month, day]) if year >= 1000 => vec![(year, month, day)],
        Some(&[first, second, year]) if year >= 1000 => {
            vec![(year, first, second), (year, second, first)]
        }
        _ => Vec::new(),
    };
    let date = |(year, month, day): (i16, i16, i16)| {
        Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
    };
    let mut dates: Vec<_> = orders.into_iter().filter_map(date).collect();
    dates.dedup();
    dates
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
        ] {
            assert_eq!(minute(&parse("due", typed).unwrap().into()), meant);
        }
    }

    #[test]
    fn any_other_is_refused() {
        let message = parse("due", "03/04/2027").unwrap_err().message;
        assert!(message.contains("2027-03-04 or 2027-04-03"), "{message}");
        for typed in ["2027-02-30", "2027-13-01", "tomorrow", "03/04/27", "0027-03-04", "0", "2027"]
        {
            assert!(parse("due", typed).is_err(), "{typed}");
        }
    }
}
