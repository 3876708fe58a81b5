//! One day in the caller's planner.

use std::collections::{BTreeSet, HashSet};

use hawser_core::{About, Effect, Id, Reach, ToolError, suggest};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::todos::{NOT_ATTACHED, TodoPriority};
use crate::Result;
use crate::input::date;
use crate::model::{Doc, class};
use crate::tools::activity::inbox;
use crate::tools::activity::names::Names;
use crate::tools::show::{self, Paged, row};
use crate::tools::text::checklist::is_done;
use crate::tools::{Registry, toolset};
use crate::workspace::{Find, ObjectIds, Workspace};

const REPEATING_EVENT: &str = "calendar:class:ReccuringEvent";
/// The most rows in the schedule.
const MAX_EVENTS: usize = 30;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(GET_MY_DAY, get_my_day);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct MyDay {
    /// By default today
    date: Option<Id>,
    /// Such as Europe/Oslo. By default UTC
    time_zone: Option<Id>,
    #[serde(flatten)]
    paged: Paged,
}

/// A calendar day in a time zone, from `start` to just before `end`.
struct Day {
    date: Date,
    zone: TimeZone,
    start: i64,
    end: i64,
}

impl Day {
    fn new(given: Option<&str>, zone: Option<&str>) -> Result<Self> {
        let zone = zone.map_or(Ok(TimeZone::UTC), |name| {
            TimeZone::get(name).map_err(|_| {
                let name = suggest::excerpt(name);
                ToolError::validation(format!(
                    "'timeZone' must be such as Europe/Oslo, not '{name}'."
                ))
            })
        })?;
        let out_of_range = |_| ToolError::validation("'date' is out of range.");
        let today = zone.to_datetime(Timestamp::now()).date();
        let date = match given.unwrap_or("today").to_lowercase().as_str() {
            "today" => Ok(today),
            "tomorrow" => today.tomorrow(),
            "yesterday" => today.yesterday(),
            _ => Timestamp::from_millisecond(date::parse("date", given.unwrap_or_default())?)
                .map(|moment| TimeZone::UTC.to_datetime(moment).date()),
        };
        let date = date.map_err(out_of_range)?;
        let first_moment =
            |date: Date| zone.to_timestamp(date.into()).map(Timestamp::as_millisecond);
        let start = first_moment(date).map_err(out_of_range)?;
        let end = date.tomorrow().and_then(first_moment).map_err(out_of_range)?;
        Ok(Self { date, zone, start, end })
    }

    /// A moment in this day's zone.
    fn local(&self, moment: i64, format: &str) -> String {
        let moment = Timestamp::from_millisecond(moment).unwrap_or_default();
        self.zone.to_datetime(moment).strftime(format).to_string()
    }

    /// `09:30`, with the date if it is another day's.
    fn time(&self, moment: i64) -> String {
        let is_within = (self.start..self.end).contains(&moment);
        self.local(moment, if is_within { "%H:%M" } else { "%Y-%m-%d %H:%M" })
    }
}

/// Where a to-do stands on the day, in the order of the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Overdue,
    Due,
    Scheduled,
    Open,
    Done,
}

const GET_MY_DAY: About = About {
    name: "get_my_day",
    toolset: toolset::PLANNER,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows your planner for a day: the schedule, and your to-dos with their issues \
        and documents, the most pressing first.",
};

async fn get_my_day(workspace: Workspace, input: MyDay) -> Result<String> {
    let day = Day::new(input.date.as_deref(), input.time_zone.as_deref())?;
    let people = workspace.people().await?;
    let me = &people.me()?.id;
    let todos = |done_on| Find::new(class::TODO, json!({"user": me, "doneOn": done_on}));
    let events =
        json!({"participants": me, "date": {"$lt": day.end}, "dueDate": {"$gt": day.start}});
    let (open, done, mut events, repeating, (_, unread)) = tokio::try_join!(
        workspace.find(todos(json!(null)).ascending("rank")),
        workspace.find(todos(json!({"$gte": day.start, "$lt": day.end}))),
        workspace.find(Find::new(class::EVENT, events).ascending("date")),
        workspace.find(Find::new(REPEATING_EVENT, json!({"participants": me})).fields(&["title"])),
        workspace.find_counted(inbox::unread(&workspace).fields(&["_id"]).limit(1)),
    )?;
    // Each participant has a copy of an event, and all the copies share one `eventId`.
    let mut seen = HashSet::new();
    events.retain(|event| {
        let is_series = event.class() == REPEATING_EVENT;
        !is_series && !event.flag("isCancelled") && seen.insert(event.text("eventId").to_owned())
    });

    let mut wanted = ObjectIds::default();
    for todo in open.iter().chain(&done).filter(|todo| todo.text("attachedTo") != NOT_ATTACHED) {
        wanted.add(todo.text("attachedToClass"), todo.text("attachedTo"));
    }
    let names = Names::load(&workspace, &wanted, BTreeSet::new()).await?;
    let scheduled: HashSet<_> = events.iter().map(|event| event.text("attachedTo")).collect();
    let mut rows: Vec<_> = (open.iter().chain(&done))
        .map(|todo| todo_row(todo, scheduled.contains(todo.id()), &day, &names))
        .collect();
    rows.sort_by_key(|(standing, _)| *standing);
    let list = input.paged.list("To-dos", rows.into_iter().map(|(_, row)| row))?;
    if input.paged.offset > 0 {
        return Ok(list);
    }

    let repeating: BTreeSet<_> =
        repeating.iter().map(|it| suggest::excerpt(it.text("title"))).collect();
    let record = show::record(
        &format!(
            "{} ({})",
            day.date.strftime("%A %Y-%m-%d"),
            day.zone.iana_name().unwrap_or("UTC")
        ),
        &[
            ("Inbox", &show::count(unread as i64, "unread notification")),
            (
                "Repeating events, which the schedule leaves out",
                show::when(!repeating.is_empty(), &suggest::list(&Vec::from_iter(&repeating))),
            ),
        ],
    );
    Ok(format!("{record}{}\n\n{list}", show::section("Schedule", &schedule(&events, &day))))
}

fn schedule(events: &[Doc], day: &Day) -> String {
    let describe = |event: &Doc| {
        let hours = match event.flag("allDay") {
            true => "All day".to_owned(),
            false => format!(
                "{} to {}",
                day.time(event.integer("date")),
                day.time(event.integer("dueDate"))
            ),
        };
        let todo = show::tagged("to-do", event.text("attachedTo"));
        let title = suggest::excerpt(event.text("title"));
        row([&hours, &title, show::when(event.class() == class::WORK_SLOT, &todo)])
    };
    let mut rows: Vec<_> = events.iter().take(MAX_EVENTS).map(describe).collect();
    if events.len() > MAX_EVENTS {
        rows.push(format!("- {}", show::count((events.len() - MAX_EVENTS) as i64, "later event")));
    }
    rows.join("\n")
}

fn todo_row(todo: &Doc, is_scheduled: bool, day: &Day, names: &Names) -> (Standing, String) {
    let owner = names.objects.get(todo.text("attachedTo"));
    let issue = owner.filter(|owner| owner.class() == class::ISSUE);
    // The to-do that Huly makes for an issue does not take over its due date.
    let due = [Some(todo), issue]
        .into_iter()
        .flatten()
        .map(|it| it.integer("dueDate"))
        .find(|it| *it > 0);
    let (standing, word) = match due {
        _ if is_done(todo) => (Standing::Done, ""),
        Some(due) if due < day.start => (Standing::Overdue, "overdue"),
        Some(due) if due < day.end => (Standing::Due, "due this day"),
        _ if is_scheduled => (Standing::Scheduled, "scheduled"),
        _ => (Standing::Open, ""),
    };
    let place = match (owner, issue) {
        (_, Some(issue)) => {
            format!("{} ({})", issue.text("identifier"), names.status(issue.text("status")))
        }
        (Some(owner), None) => format!("in {} ({})", owner.described(), owner.id()),
        (None, None) => String::new(),
    };
    let text = row([
        &format!(
            "[{}] {}",
            if is_done(todo) { 'x' } else { ' ' },
            show::summary(todo.text("title"))
        ),
        &place,
        word,
        &due.map(|due| format!("due {}", day.local(due, "%Y-%m-%d"))).unwrap_or_default(),
        &TodoPriority::name(todo.get("priority")),
        &show::tagged("id", todo.id()),
    ]);
    (standing, text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_runs_between_the_midnights_of_its_zone() {
        let day = Day::new(Some("2027-03-28"), Some("Europe/Oslo")).unwrap();
        assert_eq!(date::minute(&day.start.into()), "2027-03-27 23:00 UTC");
        assert_eq!(day.end - day.start, 23 * 3_600_000, "summer time starts");
        assert_eq!(day.time(day.end - 60_000), "23:59");
        assert_eq!(day.time(day.end), "2027-03-29 00:00");
        assert!(Day::new(None, Some("Mars/Olympus")).is_err());
    }
}
