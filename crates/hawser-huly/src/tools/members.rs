//! Workspaces and their members.

use std::sync::Arc;
use std::time::Instant;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Registry;
use super::show::{self, Paged, row};
use crate::Result;
use crate::model::Doc;
use crate::workspace::{Workspace, Workspaces};

pub(super) fn register(tools: &mut Registry) {
    tools.read_account(
        "list_workspaces",
        "Lists the workspaces that this account can use, with their slugs.",
        workspaces,
    );
    tools.read(
        "list_members",
        "Lists the workspace's people with email, role and person id.",
        members,
    );
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

async fn workspaces(workspaces: Arc<Workspaces>, _: Nothing) -> Result<String> {
    let all = workspaces.account.workspaces(Some(Instant::now())).await?;
    let rows: Vec<_> = all
        .iter()
        .map(|it| {
            row([&it.name, &show::tagged("slug", &it.slug), &it.uuid, &show::joined(&it.flags)])
        })
        .collect();
    Ok(match rows.len() {
        0 => show::none("Workspaces"),
        count => format!("## Workspaces ({count})\n{}", rows.join("\n")),
    })
}

async fn members(workspace: Workspace, paged: Paged) -> Result<String> {
    let (members, people) =
        tokio::try_join!(workspace.ask_accounts("getWorkspaceMembers"), workspace.people())?;
    let describe = |member: &Doc| {
        let (account, role) = (member.text("person"), member.text("role"));
        let (own, known) =
            (show::when(account == workspace.me.account, "me"), people.known(account));
        let account = show::tagged("account", account);
        match known {
            Some(person) => {
                let (emails, id) = (show::joined(&person.emails), show::tagged("id", &person.id));
                row([&person.name, own, &emails, role, &id, &account])
            }
            None => row(["(has not opened the workspace yet)", own, role, &account]),
        }
    };
    let mut rows: Vec<_> = Doc::all(members).iter().map(describe).collect();
    rows.sort();
    paged.list("Members", rows)
}
