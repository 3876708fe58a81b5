//! Workspaces and their members.

use std::time::Instant;

use hawser_core::{About, Effect, NoArguments, Reach};
use schemars::JsonSchema;
use serde::Deserialize;

use super::context::AccountReader;
use super::show::{self, Paged, row};
use super::space_members::SpaceName;
use super::{Registry, toolset};
use crate::Result;
use crate::model::Doc;
use crate::workspace::Workspace;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_WORKSPACES, list_workspaces);
    registry.add(LIST_MEMBERS, list_members);
}

const LIST_WORKSPACES: About = About {
    name: "list_workspaces",
    toolset: toolset::WORKSPACES,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the workspaces that this account can use, with their slugs.",
};

async fn list_workspaces(account: AccountReader, _: NoArguments) -> Result<String> {
    let all = account.workspaces(Some(Instant::now())).await?;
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

#[derive(Deserialize, JsonSchema)]
struct List {
    #[serde(flatten)]
    space: SpaceName,
    #[serde(flatten)]
    paged: Paged,
}

const LIST_MEMBERS: About = About {
    name: "list_members",
    toolset: toolset::WORKSPACES,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the workspace's people with email, role and person id, or only \
        the members of a project, teamspace or channel.",
};

async fn list_members(workspace: Workspace, input: List) -> Result<String> {
    let (members, people, space) = tokio::try_join!(
        workspace.ask_accounts("getWorkspaceMembers"),
        workspace.people(),
        input.space.find(&workspace)
    )?;
    let is_among = |list: &str, member: &Doc| {
        space.as_ref().map(|it| it.ids(list).contains(&member.text("person")))
    };
    let describe = |member: &Doc| {
        let account = member.text("person");
        let owns = show::when(is_among("owners", member) == Some(true), "owns it");
        let role = &show::joined([member.text("role"), owns]);
        let own = show::when(account == workspace.me.account, "me");
        let known = people.known(account);
        let account = show::tagged("account", account);
        match known {
            Some(person) => {
                let emails = show::joined(&person.emails);
                let id = show::tagged("id", &person.id);
                row([&person.name, own, &emails, role, &id, &account])
            }
            None => row(["(has not opened the workspace yet)", own, role, &account]),
        }
    };
    let mut members = Doc::all(members);
    members.retain(|member| is_among("members", member) != Some(false));
    let mut rows: Vec<_> = members.iter().map(describe).collect();
    rows.sort();
    let of = space.as_ref().map(|space| format!(" of {}", space.described())).unwrap_or_default();
    input.paged.list(&format!("Members{of}"), rows)
}
