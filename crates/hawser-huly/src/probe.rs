//! One read from each of Huly's services, to tell which of them is at fault. Nothing is written.

use hawser_core::http::Http;
use hawser_core::{ErrorCode, ToolError, suggest};
use serde_json::json;

use crate::account::{Account, WorkspaceInfo};
use crate::model::{Doc, class};
use crate::workspace::{Find, Workspace, Workspaces};
use crate::{Result, Settings};

/// How many issues to fetch: enough that one is likely to have a description.
const SAMPLE: usize = 50;
const ATTRIBUTE: &str = "description";
/// An id that nothing has.
const ABSENT: &str = "000000000000000000000000";

/// One of the services that make up a Huly installation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Logins and the list of workspaces.
    Accounts,
    /// The transactor, which holds every object.
    Socket,
    /// Rich texts.
    Collaborator,
    /// Stored files.
    Files,
}

/// What each part answered, in words, or `None` if it needs a part that failed.
pub async fn probe(settings: Settings, http: Http) -> Vec<(Part, Option<Result<String>>)> {
    let workspaces = Workspaces::new(Account::new(settings, http));
    let mut outcomes = Vec::new();
    if let Err(error) = read_each(&workspaces, &mut outcomes).await {
        outcomes.push(Err(error));
    }
    let account = &workspaces.account;
    let mut outcomes = outcomes.into_iter().map(|outcome| match outcome {
        Ok(found) => Ok(account.redact(&found)),
        Err(error) => Err(ToolError { message: account.redact(&error.message), ..error }),
    });
    let parts = [Part::Accounts, Part::Socket, Part::Collaborator, Part::Files];
    parts.into_iter().map(|part| (part, outcomes.next())).collect()
}

/// Reads from each part in turn, and stops at a failure that the later parts depend on.
async fn read_each(workspaces: &Workspaces, outcomes: &mut Vec<Result<String>>) -> Result<()> {
    let all = workspaces.account.workspaces(None).await?;
    let listed = all.iter().find(|listed| listed.flags.is_empty()).ok_or_else(|| {
        ToolError::new(ErrorCode::NotFound, "The account has no workspace in working order.")
            .hint("Create, join or restore one in Huly, or correct HULY_WORKSPACE.")
    })?;
    outcomes.push(Ok(logged_in(&all, workspaces.account.settings.unsupported)));

    let workspace = workspaces.open(Some(&listed.uuid)).await?;
    let find = Find::new(class::ISSUE, json!({})).fields(&[ATTRIBUTE]).limit(SAMPLE);
    let issues = workspace.find(find).await?;
    outcomes.push(Ok(format!("Read from {} as {}.", listed.slug, workspace.me.role)));

    outcomes.extend(match issues.iter().find(|issue| !issue.text(ATTRIBUTE).is_empty()) {
        Some(issue) => read_text_and_file(&workspace, issue).await,
        None => ask_for_nothing(&workspace).await,
    });
    Ok(())
}

fn logged_in(all: &[WorkspaceInfo], restriction: Option<&str>) -> String {
    let slugs = suggest::list(&Vec::from_iter(all.iter().map(|it| &it.slug)));
    let note = restriction.map(|name| format!(" {name} turns writes off.")).unwrap_or_default();
    format!("Logged in. Workspaces: {slugs}.{note}")
}

/// Reads one issue's description as a text and as a file, which it is stored as too.
async fn read_text_and_file(workspace: &Workspace, issue: &Doc) -> [Result<String>; 2] {
    let text = workspace.text(issue, ATTRIBUTE).await;
    let file = workspace.download(issue.text(ATTRIBUTE)).await;
    [
        text.map(|_| "Read an issue's description.".to_owned()),
        file.map(|bytes| format!("Read a stored file of {} bytes.", bytes.len())),
    ]
}

/// Asks the collaborator for a text that does not exist. It stores a text only once that has been
/// changed, so this leaves nothing behind.
async fn ask_for_nothing(workspace: &Workspace) -> [Result<String>; 2] {
    let answered = |error: Option<ToolError>, kind: &str| match error {
        Some(error) if error.code != ErrorCode::NotFound => Err(error),
        _ => Ok(format!("Its address answers. No {kind} was found to read.")),
    };
    let issue = Doc::from(json!({"_id": ABSENT, "_class": class::ISSUE, ATTRIBUTE: ABSENT}));
    let [text, file] = read_text_and_file(workspace, &issue).await;
    [answered(text.err(), "description"), answered(file.err(), "stored file")]
}
