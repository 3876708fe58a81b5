//! The members and owners of projects, teamspaces and channels.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Registry, show, toolset};
use crate::Result;
use crate::input::name;
use crate::model::{Doc, class};
use crate::workspace::{People, Workspace};
use crate::write::{Step, Writer};

pub(crate) fn register(registry: &mut Registry) {
    registry.add(UPDATE_MEMBERS, update_members);
}

/// The arguments that name one space.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SpaceName {
    project_identifier: Option<Id>,
    teamspace: Option<Id>,
    channel: Option<Id>,
}

impl SpaceName {
    /// The space, of which the caller need not be a member, or `None` if none is named.
    pub(crate) async fn find(&self, workspace: &Workspace) -> Result<Option<Doc>> {
        let (noun, class, given) = match (&self.project_identifier, &self.teamspace, &self.channel)
        {
            (None, None, None) => return Ok(None),
            (Some(given), None, None) => return workspace.any_project(given).await.map(Some),
            (None, Some(given), None) => ("teamspace", class::TEAMSPACE, given),
            (None, None, Some(given)) => ("channel", class::CHANNEL, given),
            _ => return Err(one_space()),
        };
        let all = workspace.spaces(class, true).await?;
        let found = name::pick(noun, given, &all)
            .or_else(|_| name::pick(noun, given.trim_start_matches('#'), &all));
        found.cloned().map(Some)
    }
}

fn one_space() -> ToolError {
    ToolError::validation("Give one of 'projectIdentifier', 'teamspace' and 'channel'.")
}

/// The account ids of the people that `names` name, each once.
pub(crate) fn accounts(people: &People, names: Option<&[Id]>) -> Result<Vec<String>> {
    let mut accounts = Vec::new();
    for given in names.unwrap_or_default() {
        let person = people.pick(given)?;
        if person.account.is_empty() {
            return Err(ToolError::invalid_state(format!(
                "{} has no account to log in with.",
                person.name
            )));
        } else if !accounts.contains(&person.account) {
            accounts.push(person.account.clone());
        }
    }
    Ok(accounts)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Update {
    #[serde(flatten)]
    space: SpaceName,
    /// People. `me` joins
    add: Option<Vec<Id>>,
    /// People. `me` leaves
    remove: Option<Vec<Id>>,
    /// They become members too
    add_owners: Option<Vec<Id>>,
    /// They stay members
    remove_owners: Option<Vec<Id>>,
}

/// The change to a space's list of members or owners.
struct ListChange {
    field: &'static str,
    added: Vec<String>,
    removed: Vec<String>,
}

impl ListChange {
    /// Keeps of `added` and `removed` those that change anything.
    fn new(
        space: &Doc,
        field: &'static str,
        mut added: Vec<String>,
        mut removed: Vec<String>,
    ) -> Result<Self> {
        if added.iter().any(|account| removed.contains(account)) {
            return Err(ToolError::validation("The same person cannot be both added and removed."));
        }
        let present = space.ids(field);
        added.retain(|account| !present.contains(&account.as_str()));
        removed.retain(|account| present.contains(&account.as_str()));
        for list in [&mut added, &mut removed] {
            list.sort();
            list.dedup();
        }
        Ok(Self { field, added, removed })
    }

    fn leaves_nobody(&self, space: &Doc) -> bool {
        let is_removed = |account: &&str| self.removed.iter().any(|it| it == account);
        !self.removed.is_empty()
            && self.added.is_empty()
            && space.ids(self.field).iter().all(is_removed)
    }

    fn steps(&self, space: &Doc) -> Vec<Step> {
        let added =
            self.added.iter().map(|it| Step::push(space, self.field, it.as_str().into(), None));
        added
            .chain(self.removed.iter().map(|account| Step::pull(space, self.field, account)))
            .collect()
    }

    fn described(&self, people: &People) -> [String; 2] {
        [("added", &self.added), ("removed", &self.removed)].map(|(verb, accounts)| {
            show::tagged(
                &format!("{} {verb}:", self.field),
                &show::joined(accounts.iter().map(|it| people.name(it))),
            )
        })
    }
}

const UPDATE_MEMBERS: About = About {
    name: "update_members",
    toolset: toolset::PLANNING,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Adds or removes the members or owners of a project, teamspace or channel. Members \
        see all that is in it.",
};

async fn update_members(writer: Writer, input: Update) -> Result<String> {
    let (space, people) = tokio::try_join!(input.space.find(&writer), writer.people())?;
    let space = space.ok_or_else(one_space)?;
    let named = |names: &Option<Vec<Id>>| accounts(&people, names.as_deref());
    let new_owners = named(&input.add_owners)?;
    let leaving = named(&input.remove)?;
    let mut members = ListChange::new(
        &space,
        "members",
        [named(&input.add)?, new_owners.clone()].concat(),
        leaving,
    )?;
    let owners = ListChange::new(&space, "owners", new_owners, named(&input.remove_owners)?)?;
    if space.flag("private") && members.leaves_nobody(&space) {
        let space = space.described();
        return Err(ToolError::invalid_state(format!(
            "Nobody could see {space} again: it is private and would have no member."
        )));
    } else if owners.leaves_nobody(&space) {
        return Err(ToolError::invalid_state(format!(
            "That would leave {} without an owner.",
            space.described()
        )));
    }
    // The caller leaves last, since a private space takes no change from an outsider.
    members.removed.sort_by_key(|account| *account == writer.me.account);
    writer
        .apply_all([&owners, &members].into_iter().flat_map(|it| it.steps(&space)).collect())
        .await?;
    let mut words = [members.described(&people), owners.described(&people)].concat();
    words.retain(|words| !words.is_empty());
    Ok(match words.as_slice() {
        [] => format!("Nothing changed in {}.", space.described()),
        words => format!("Updated {}: {}", space.described(), words.join(" · ")),
    })
}
