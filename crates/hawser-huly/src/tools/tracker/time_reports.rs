//! The hours that people report on issues.

use std::collections::{BTreeMap, HashMap};

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::field_changes::FieldChanges;
use crate::Result;
use crate::input::{date, number};
use crate::model::{Doc, any_of, class};
use crate::tools::issues::filter;
use crate::tools::show::{self, Paged, row};
use crate::tools::{Registry, toolset};
use crate::workspace::{Find, Workspace};
use crate::write::{Step, Writer};

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LOG_TIME, log_time);
    registry.add(LIST_TIME_REPORTS, list_time_reports);
}

impl Workspace {
    pub(crate) async fn time_report(&self, id: &str) -> Result<Doc> {
        self.require("time report", id, Find::new(class::TIME_REPORT, json!({}))).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LogTime {
    identifier: Id,
    #[schemars(extend("exclusiveMinimum" = 0))]
    hours: f64,
    description: Option<String>,
    /// Default: now
    date: Option<Id>,
    /// Corrects this report, in place of adding one
    report_id: Option<Id>,
}

const LOG_TIME: About = About {
    name: "log_time",
    toolset: toolset::ISSUES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Records hours that you worked on an issue, or corrects an earlier report.",
};

async fn log_time(writer: Writer, input: LogTime) -> Result<String> {
    let moment = input.date.as_deref().map(|text| date::parse("date", text)).transpose()?;
    let (issue, people) = tokio::try_join!(writer.issue(&input.identifier), writer.people())?;
    if let Some(id) = &input.report_id {
        return correct(&writer, &issue, id, &input, moment).await;
    }
    let me = people.me()?;
    let note = input.description.unwrap_or_default();
    let attributes = json!({
        "value": number::stored(input.hours),
        "date": moment.unwrap_or_else(date::now),
        "description": note,
        "employee": me.id,
    });
    let new = writer.new_attached(class::TIME_REPORT, "", &issue, "reports");
    writer.apply(Step::create(&new, attributes)).await?;
    let logged =
        format!("Logged {} h on {} for {}", input.hours, issue.text("identifier"), me.name);
    let logged = if note.is_empty() { logged + "." } else { format!("{logged}: {note}") };
    Ok(format!("{logged}\nReport id {}", new.id()))
}

async fn correct(
    writer: &Writer,
    issue: &Doc,
    id: &str,
    input: &LogTime,
    moment: Option<i64>,
) -> Result<String> {
    let report = writer.time_report(id).await?;
    if report.text("attachedTo") != issue.id() {
        let identifier = issue.text("identifier");
        return Err(ToolError::validation(format!(
            "That report is on another issue than {identifier}."
        )));
    }
    let mut changes = FieldChanges::of(&report);
    let shown = |value: &serde_json::Value| number::hours(value.as_f64().unwrap_or_default());
    changes.set("hours", "value", number::stored(input.hours), shown);
    if let Some(moment) = moment {
        changes.set("date", "date", moment, date::day_or_minute);
    }
    if let Some(note) = &input.description {
        changes.set_text("description", note);
    }
    changes.apply(writer).await
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Grouping {
    Person,
    Issue,
    Day,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct List {
    /// An issue
    identifier: Option<Id>,
    project_identifier: Option<Id>,
    person: Option<Id>,
    /// Inclusive. A date, or a time ago such as `7d`
    after: Option<Id>,
    /// Inclusive
    before: Option<Id>,
    /// Gives the hours for each, in place of the reports
    totals_by: Option<Vec<Grouping>>,
    #[serde(flatten)]
    paged: Paged,
}

const LIST_TIME_REPORTS: About = About {
    name: "list_time_reports",
    toolset: toolset::PLANNING,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists reported hours with their sum, newest first: a timesheet for an issue, a \
        project, a person or a period.",
};

async fn list_time_reports(workspace: Workspace, input: List) -> Result<String> {
    let mut find = Find::new(class::TIME_REPORT, json!({}));
    let people = workspace.people().await?;
    if let Some(given) = &input.identifier {
        find = find.and("attachedTo", workspace.issue(given).await?.id()).with_archived();
    }
    if let Some(given) = &input.project_identifier {
        find = find.and("space", workspace.project(given).await?.id());
    }
    if let Some(given) = &input.person {
        find = find.and("employee", people.pick(given)?.id.as_str());
    }
    let bounds = [("after", input.after.as_deref()), ("before", input.before.as_deref())];
    if let Some(range) = filter::time_range(bounds, true)? {
        find = find.and("date", range);
    }
    let attributes = ["attachedTo", "employee", "date", "value", "description"];
    let mut reports = workspace.find_every(find.fields(&attributes)).await?;
    reports.sort_by_key(|report| std::cmp::Reverse(report.integer("date")));

    let query = json!({"_id": any_of(reports.iter().map(|it| it.text("attachedTo")))});
    let (issues, people) = tokio::try_join!(
        workspace.find(Find::new(class::ISSUE, query).fields(&["identifier"]).with_archived()),
        people.including(&workspace, reports.iter().map(|it| it.text("employee")).collect())
    )?;
    let identifiers: HashMap<_, _> =
        issues.iter().map(|it| (it.id(), it.text("identifier"))).collect();
    let name = |grouping, report: &Doc| match grouping {
        Grouping::Person => people.name(report.text("employee")).to_owned(),
        Grouping::Issue => {
            identifiers.get(report.text("attachedTo")).copied().unwrap_or_default().to_owned()
        }
        Grouping::Day => date::day(report.get("date")),
    };
    let rows: Vec<String> = match input.totals_by.as_deref().unwrap_or_default() {
        [] => {
            let describe = |report: &Doc| {
                row([
                    &name(Grouping::Day, report),
                    &name(Grouping::Person, report),
                    &name(Grouping::Issue, report),
                    &number::hours(report.number("value")),
                    &show::tagged("id", report.id()),
                    &show::summary(report.text("description")),
                ])
            };
            reports.iter().map(describe).collect()
        }
        groupings => {
            let mut sums: BTreeMap<Vec<String>, f64> = BTreeMap::new();
            for report in &reports {
                let group = groupings.iter().map(|grouping| name(*grouping, report)).collect();
                *sums.entry(group).or_default() += report.number("value");
            }
            sums.into_iter()
                .map(|(group, sum)| row([&group.join(" · "), &number::hours(sum)]))
                .collect()
        }
    };
    let sum = number::hours(reports.iter().map(|report| report.number("value")).sum());
    Ok(input.paged.list("Time reports", rows)? + &show::tagged("\n\nIn all:", &sum))
}
