//! Dates as people, spreadsheets and other trackers write them.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone};
use schemars::JsonSchema;
use serde::Deserialize;

/// Each month in English, French, Spanish and German. Jira writes the short form in its user's language.
const MONTHS: [&str; 12] = [
    "january janvier enero januar",
    "february février febrero februar",
    "march mars marzo märz",
    "april avril abril",
    "may mai mayo",
    "june juin junio juni",
    "july juillet julio juli",
    "august août agosto",
    "september septembre septiembre",
    "october octobre octubre oktober",
    "november novembre noviembre",
    "december décembre diciembre dezember",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

// The order of the numbers in a date such as 03/04/27.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DateOrder {
    Mdy,
    Dmy,
    Ymd,
}

/// One thing that a text can mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reading {
    pub(crate) moment: Timestamp,
    /// The order that this reading assumes, unless the text leaves no choice.
    pub(crate) order: Option<DateOrder>,
}

/// Everything that `text` can mean. A time without an offset is in UTC.
pub(crate) fn readings(text: &str) -> Vec<Reading> {
    let in_utc = |time: DateTime| TimeZone::UTC.to_timestamp(time).ok();
    // A zone's name in brackets counts only beside an offset. The parser would pass over it.
    let iso =
        text.parse().ok().or_else(|| in_utc(text.parse().ok().filter(|_| !text.contains('['))?));
    if let Some(moment) = iso {
        return vec![Reading { moment, order: None }];
    }
    let words: Vec<&str> = text.split_whitespace().collect();
    let (day, time) = words.split_at(words.iter().take_while(|word| !word.contains(':')).count());
    let Some((time, offset)) = time_of_day(time) else { return Vec::new() };
    let reading = |(date, order): (Date, _)| {
        Some(Reading { moment: offset.to_timestamp(date.to_datetime(time)).ok()?, order })
    };
    days(&day.join(" ").to_lowercase()).into_iter().filter_map(reading).collect()
}

fn time_of_day(words: &[&str]) -> Option<(Time, Offset)> {
    if words.is_empty() {
        return Some((Time::midnight(), Offset::UTC));
    }
    // JavaScript ends with the zone's name in parentheses, after the offset.
    let has_offset = words.iter().any(|word| word.starts_with("GMT"));
    let words = words.iter().take_while(|word| !(has_offset && word.starts_with('(')));
    let text: String = words.filter(|word| !matches!(**word, "UTC" | "GMT")).copied().collect();
    let text = text.replace("GMT", "");
    let formats = [
        "%H:%M",
        "%H:%M:%S%.f",
        "%I:%M%p",
        "%I:%M:%S%p",
        "%H:%M%z",
        "%H:%M:%S%.f%z",
        "%H:%M:%S%.f%:z",
    ];
    let parsed = formats.into_iter().find_map(|format| strtime::parse(format, &text).ok())?;
    Some((parsed.to_time().ok()?, parsed.offset().unwrap_or(Offset::UTC)))
}

fn days(text: &str) -> Vec<(Date, Option<DateOrder>)> {
    let is_short_for = |name: &&str, word: &str| word.len() >= 3 && name.starts_with(word);
    let words: Vec<&str> = (text.split(['/', '.', '-', ',', ' ']))
        .filter(|word| !word.is_empty() && !WEEKDAYS.iter().any(|day| is_short_for(day, word)))
        .collect();
    let &[first, second, third] = words.as_slice() else { return Vec::new() };
    let month_named = |word| {
        let fits = |month: &usize| MONTHS[*month].split(' ').any(|name| is_short_for(&name, word));
        let mut months = (0..MONTHS.len()).filter(fits);
        months.next().filter(|_| months.next().is_none())
    };
    let date = |year: &str, month: Option<i8>, day: &str| {
        let number = year.parse::<i16>().ok()?;
        let year = match year.len() {
            2 if number < 70 => number + 2000,
            2 => number + 1900,
            4 => number,
            _ => return None,
        };
        let day =
            ["st", "nd", "rd", "th"].iter().find_map(|it| day.strip_suffix(it)).unwrap_or(day);
        Date::new(year, month?, day.parse().ok()?).ok()
    };
    let choices = match (month_named(first), month_named(second)) {
        (Some(month), _) => vec![(date(third, Some(month as i8 + 1), second), None)],
        (_, Some(month)) if first.parse::<u16>().is_ok_and(|year| year > 999) => {
            vec![(date(first, Some(month as i8 + 1), third), None)]
        }
        (_, Some(month)) => vec![(date(third, Some(month as i8 + 1), first), None)],
        _ if first.len() == 4 => vec![(date(first, second.parse().ok(), third), None)],
        _ => vec![
            (date(third, first.parse().ok(), second), Some(DateOrder::Mdy)),
            (date(third, second.parse().ok(), first), Some(DateOrder::Dmy)),
            (date(first, second.parse().ok(), third), Some(DateOrder::Ymd)),
        ],
    };
    choices.into_iter().filter_map(|(date, order)| Some((date?, order))).collect()
}
