//! The words and numbers that other trackers use for priorities, statuses and estimates.

use super::columns::simplified;
use crate::input::number;
use crate::workspace::Category;

/// The priority that `word` means, as Huly numbers them. Numbers and `P1` are left out, because
/// teams count from 0 or 1, and up or down.
pub(crate) fn priority_named(word: &str) -> Option<i64> {
    let words = [
        "nopriority none undefined unprioritized",
        "urgent highest blocker critical",
        "high major",
        "medium normal",
        "low lowest minor trivial",
    ];
    place_among(word, &words).map(|place| place as i64)
}

/// The category of status that `word` means.
pub(crate) fn category_named(word: &str) -> Option<Category> {
    let words = [
        "backlog triage icebox",
        "todo open new reopened notstarted selectedfordevelopment àfaire afaire porhacer",
        "inprogress doing started inreview encours encurso",
        "done closed resolved complete completed terminé terminée finalizada listo",
        "canceled cancelled duplicate wontdo wontfix declined rejected invalid cannotreproduce",
    ];
    place_among(word, &words).map(|place| Category::ALL[place])
}

fn place_among(word: &str, lists: &[&str]) -> Option<usize> {
    let word = simplified(word);
    lists.iter().position(|list| list.split(' ').any(|own| own == word))
}

/// The hours in `2.5`, `2,5`, `2:30` or `2h 30m`. An `Err` is the problem, worded to follow the text.
pub(super) fn hours(text: &str) -> Result<f64, &'static str> {
    if let Some((hours, rest)) = text.split_once(':') {
        let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
        return Ok(number(hours)? + number(minutes)? / 60.0 + number(seconds)? / 3600.0);
    }
    if text.parse::<u64>().is_ok_and(|number| number >= 1800 && number % 60 == 0) {
        return Err(HOURS_OR_SECONDS);
    }
    let text = text.to_lowercase();
    let mut rest = text.as_str();
    let mut total = 0.0;
    while !rest.is_empty() {
        let (amount, after) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
        let (unit, after) =
            after.split_at(after.find(|it: char| !it.is_alphabetic()).unwrap_or(after.len()));
        total += number(amount)?
            * match unit {
                "" if total == 0.0 => 1.0,
                "h" | "hr" | "hrs" | "hour" | "hours" => 1.0,
                "m" | "min" | "mins" | "minutes" => 1.0 / 60.0,
                // Huly and Jira both count working days and weeks.
                "d" | "day" | "days" => 8.0,
                "w" | "week" | "weeks" => 40.0,
                _ => return Err(NOT_HOURS),
            };
        rest = after.trim_start_matches([',', ' ']);
    }
    Ok(total)
}

/// The hours in an estimate of Jira's, which it writes in seconds.
pub(super) fn jira_hours(text: &str) -> Result<f64, &'static str> {
    if text.contains(char::is_alphabetic) {
        return hours(text);
    }
    let seconds = number(text)?;
    if seconds % 60.0 == 0.0 { Ok(seconds / 3600.0) } else { Err(HOURS_OR_SECONDS) }
}

const HOURS_OR_SECONDS: &str = "could be hours or Jira's seconds: add a unit, as in 8h";
const NOT_HOURS: &str = "is not a number of hours, such as 2.5, 2:30 or 2h 30m";

fn number(text: &str) -> Result<f64, &'static str> {
    if text.contains('-') { Err(NOT_HOURS) } else { number::parse(text) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hours_are_read_in_any_spelling_that_has_one_meaning() {
        for text in ["2.5", "2,5", "2.50", "2:30", "2:30:00", "2h 30m", "2.5 Hours", "150min"] {
            assert_eq!(hours(text), Ok(2.5), "{text}");
        }
        assert_eq!(hours("1w 1d"), Ok(48.0));
        for text in ["1,500", "1.500", "-2", "2h 30", "XL", "5 points", "1e9", "28800", "NaN", "."]
        {
            assert!(hours(text).is_err(), "{text}");
        }
        assert_eq!(jira_hours("9000"), Ok(2.5));
        assert_eq!(jira_hours("9000.0"), Ok(2.5));
        assert!(jira_hours("7,200").is_err_and(|problem| problem.contains("thousands")));
        assert!(jira_hours("8").is_err());
    }
}
