//! Reads from a real Huly: the first answer of a new server, and listing in a large project.
//!
//! It needs `HULY_URL` and `HULY_TOKEN`, and `HULY_WORKSPACE` if the account has several. The
//! listing also needs a project's identifier in `HULY_LARGE_PROJECT`. Nothing is written.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::figure::{Aim, Figure, Samples};
use crate::support::{Home, Programs, Session};

const REQUIRED: [&str; 2] = ["HULY_URL", "HULY_TOKEN"];
const OPTIONAL: [&str; 2] = ["HULY_WORKSPACE", "HAWSER_CA_FILE"];
const LARGE_PROJECT: &str = "HULY_LARGE_PROJECT";
/// A fifth of the 715 ms that Huly's official client took to load, connect and read the projects.
const FIRST_ANSWER_MS: f64 = 143.0;
const WARM_UP_RUNS: usize = 2;
/// Few enough for Huly's limit of 1,500 requests in 30 seconds.
const RUNS: usize = 21;
const LARGEST_PAGE: usize = 250;

pub(super) fn measure(programs: &Programs) -> Result<Vec<Figure>> {
    if !REQUIRED.iter().all(|name| variable(name).is_some()) {
        eprintln!("Skipped: it needs {}.", REQUIRED.join(" and "));
        return Ok(Vec::new());
    }
    let home = programs.hawser()?.home()?;
    let first_answer = sample(|| {
        let mut server = server(&home);
        let start = Instant::now();
        let mut session = Session::open(&mut server)?;
        text(&mut session, "list_projects", json!({}))?;
        Ok(milliseconds(start, &session))
    })?;
    let aim = Some(Aim::AtMost(FIRST_ANSWER_MS));
    let mut figures = vec![Figure { aim, ..figure("Spawn to `list_projects`", first_answer) }];
    match variable(LARGE_PROJECT) {
        Some(project) => {
            figures.extend(listing(&mut Session::open(&mut server(&home))?, &project)?)
        }
        None => eprintln!("Listing skipped: it needs {LARGE_PROJECT}."),
    }
    Ok(figures)
}

fn listing(session: &mut Session, project: &str) -> Result<[Figure; 4]> {
    let mut list = |what, mut arguments: Value| {
        arguments["projectIdentifier"] = project.into();
        let samples = sample(|| {
            let start = Instant::now();
            let page = text(session, "list_issues", arguments.clone())?;
            ensure!(rows(&page) > 0, "{project} has no issue that fits {arguments}");
            Ok(milliseconds(start, session))
        });
        samples.map(|samples| figure(what, samples))
    };
    Ok([
        list("`list_issues`, 50 rows", json!({}))?,
        list("`list_issues`, 250 rows", json!({"limit": LARGEST_PAGE}))?,
        list("`list_issues`, 50 open ones", json!({"state": "open"}))?,
        figure("`list_issues`, each page of 250 to the end", every_page(session, project)?),
    ])
}

/// One sample for each page, so that the spread shows whether late pages cost more.
fn every_page(session: &mut Session, project: &str) -> Result<Samples> {
    let mut arguments = json!({"projectIdentifier": project, "limit": LARGEST_PAGE});
    let mut times = Vec::new();
    let mut issues = 0;
    loop {
        let start = Instant::now();
        let page = text(session, "list_issues", arguments.clone())?;
        times.push(milliseconds(start, session));
        issues += rows(&page);
        let footer = page.lines().last().filter(|line| !line.starts_with("- "));
        let Some((_, cursor)) = footer.and_then(|line| line.split_once("with cursor ")) else {
            eprintln!("{project} has {issues} issues.");
            return Ok(times.into_iter().collect());
        };
        arguments["cursor"] = cursor.into();
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn server(home: &Home) -> Command {
    let settings = REQUIRED.iter().chain(&OPTIONAL);
    let mut server = home.hawser();
    server.args(["serve", "huly"]).envs(settings.filter_map(|name| Some((name, variable(name)?))));
    server
}

/// A tool's Markdown. A tool error is an error.
fn text(session: &mut Session, tool: &str, arguments: Value) -> Result<String> {
    let result = session.request("tools/call", json!({"name": tool, "arguments": arguments}))?;
    let text = result["content"][0]["text"].as_str().context("the result has no text")?;
    ensure!(result["isError"] != true, "{tool} failed: {text}");
    Ok(text.to_owned())
}

fn rows(page: &str) -> usize {
    page.lines().filter(|line| line.starts_with("- ")).count()
}

fn milliseconds(start: Instant, session: &Session) -> f64 {
    (session.answered_at() - start).as_secs_f64() * 1000.0
}

fn sample(mut run: impl FnMut() -> Result<f64>) -> Result<Samples> {
    let times = (0..WARM_UP_RUNS + RUNS).map(|_| run()).collect::<Result<Vec<_>>>()?;
    Ok(times.into_iter().skip(WARM_UP_RUNS).collect())
}

fn figure(what: &'static str, hawser: Samples) -> Figure {
    Figure { what: what.into(), unit: "ms", hawser, baseline: None, aim: None }
}
