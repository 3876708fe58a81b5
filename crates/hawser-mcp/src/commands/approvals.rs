//! `hawser approvals`, `approve`, `deny` and `settle`: what waits for a person.

use hawser_core::journal::{Approval, Filter, Outcome, StandingApproval};
use hawser_core::{ErrorCode, ToolError, suggest};
use serde_json::json;

use super::{Failure, log};
use crate::config::Config;
use crate::terminal::{self, FAINT, NAME, STRONG, escape_controls};
use crate::waiting::{Waiting, WaitingDeal};

#[derive(clap::Args)]
pub(super) struct Approvals {
    /// Print JSON, with `approvals`, `unknown_outcomes` and `standing_approvals`
    #[arg(long)]
    json: bool,
}

impl Approvals {
    pub(super) async fn run(self, config: &Config) -> Result<String, Failure> {
        let deals = config.guard().journal().waiting_approvals().await?;
        let waiting = Waiting::read(config, deals).await?;
        if self.json {
            return Ok(terminal::json(&json!(waiting.to_json())));
        }
        let Waiting { deals, unknown_outcomes: writes, standing } = waiting;
        let sections: [(_, Vec<_>); 2] = [
            ("Deals to approve or deny", deals.iter().map(show_waiting).collect()),
            ("Writes to settle", writes.iter().map(log::in_full).collect()),
        ];
        let shown: Vec<_> = sections
            .iter()
            .filter(|(_, items)| !items.is_empty())
            .map(|(title, items)| format!("{STRONG}{title}{STRONG:#}\n{}", items.join("\n")))
            .collect();
        let mut text =
            if shown.is_empty() { "Nothing is waiting.\n".to_owned() } else { shown.join("\n") };
        if !standing.is_empty() {
            let items: Vec<_> = standing.iter().map(show_standing).collect();
            text += &format!("\n{STRONG}Standing approvals{STRONG:#}\n{}", items.join("\n"));
        }
        Ok(text)
    }
}

pub(super) async fn approve(id: &str, config: &Config) -> Result<String, Failure> {
    require_terminal("approve")?;
    let journal = config.guard().journal();
    let deal = WaitingDeal::new(config, journal.approval(id).await?).await?;
    terminal::print_to_stderr(&format!("{}\n", show_waiting(&deal)));
    if terminal::ask_yes_or_no("Approve this deal?")? != Some(true) {
        return Err(ToolError::new(
            ErrorCode::ApprovalDenied,
            "Not approved. Nothing has changed.",
        )
        .hint(format!("`hawser deny {}` refuses the deal.", deal.approval.id))
        .into());
    }
    let decided = journal.decide(id, true).await?;
    // Another deal may have gone through while the person was reading.
    let limit_use: String =
        decided.limit_use().iter().map(|it| format!("{}\n", escape_controls(it))).collect();
    let outlook = match decided.fits() {
        true => format!("The same call goes through once, until {:.0}.", decided.expires_at),
        false => "But no approval lifts a limit: the call is refused until it fits.".to_owned(),
    };
    Ok(format!("Approved. {outlook}\n{limit_use}"))
}

/// Denies a deal. This needs no terminal, since saying no puts nothing at risk.
pub(super) async fn deny(id: &str, config: &Config) -> Result<String, Failure> {
    let approval = config.guard().journal().decide(id, false).await?;
    Ok(format!("{}\nDenied.\n", show(&approval)))
}

pub(super) async fn settle(id: &str, config: &Config) -> Result<String, Failure> {
    require_terminal("settle")?;
    let journal = config.guard().journal();
    let filter = Filter {
        id: Some(id.trim().into()),
        outcomes: vec![Outcome::Unknown],
        ..Filter::default()
    };
    let Some(record) = journal.log(filter).await?.pop() else {
        let message = format!("No write of unknown outcome has the id '{}'.", suggest::excerpt(id));
        return Err(ToolError::new(ErrorCode::NotFound, message)
            .hint("`hawser approvals` lists what is waiting.")
            .into());
    };
    terminal::print_to_stderr(&format!(
        "{}\nLook in {} before you answer: after a no, a repeat of the call is sent.\n",
        log::in_full(&record),
        escape_controls(&record.scope.service),
    ));
    let Some(happened) = terminal::ask_yes_or_no("Did this write happen?")? else {
        return Err(ToolError::invalid_state("Not settled. The outcome is still unknown.")
            .hint("Answer yes or no.")
            .into());
    };
    let record = journal.settle(id, happened).await?;
    Ok(format!("Settled as {}.\n", record.outcome.name()))
}

pub(super) fn require_terminal(command: &str) -> Result<(), Failure> {
    terminal::is_interactive().then_some(()).ok_or_else(|| {
        Failure::usage(format!(
            "`hawser {command}` asks a person, so it needs a terminal. Nothing has changed."
        ))
    })
}

fn show_waiting(deal: &WaitingDeal) -> String {
    let Some(changed) = &deal.by_config_file else { return show(&deal.approval) };
    let mut limit_use = changed.limit_use();
    if limit_use.is_empty() {
        limit_use.push("No daily limit counts this call.".to_owned());
    }
    let change = format!(
        "config.toml now has other limits, which a running server takes up when it restarts. By \
         those: {}",
        limit_use.join(" ")
    );
    show(&deal.approval) + &indent(change.lines())
}

fn show(approval: &Approval) -> String {
    let Approval { id, caller, scope, tool, summary, expires_at, .. } = approval;
    let origin = format!("{} {tool} by {caller}, expires {expires_at:.0}", scope.service);
    let limit_use = approval.limit_use();
    let lines = summary.lines().chain(limit_use.iter().map(String::as_str));
    format!("{NAME}{id}{NAME:#}  {FAINT}{}{FAINT:#}\n{}", escape_controls(&origin), indent(lines))
}

pub(super) fn show_standing(standing: &StandingApproval) -> String {
    let StandingApproval { id, bounds, used } = standing;
    let used = escape_controls(&format!("{used} of {} {} used", bounds.total, bounds.base.token));
    format!("{NAME}{id}{NAME:#}  {FAINT}{used}{FAINT:#}\n{}", indent(bounds.to_string().lines()))
}

pub(super) fn indent<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(|line| format!("  {}\n", escape_controls(line))).collect()
}
