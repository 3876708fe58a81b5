//! Direct chats, which have members and no name.

use std::collections::BTreeSet;

use hawser_core::{About, Effect, Id, Reach, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::Result;
use crate::model::{Doc, ROOT_SPACE, class};
use crate::tools::{Registry, toolset};
use crate::workspace::{Find, People, Person, Workspace};
use crate::write::{Step, Writer};

pub(crate) fn register(registry: &mut Registry) {
    registry.add(START_DIRECT_MESSAGE, start_direct_message);
}

/// `the direct chat with Ben Marsh`.
pub(crate) fn title(people: &People, direct: &Doc) -> String {
    let own_account = people.me().map_or("", |me| &me.account);
    let others = direct.ids("members").into_iter().filter(|account| *account != own_account);
    match others.map(|account| people.name(account)).collect::<Vec<_>>().as_slice() {
        [] => "the direct chat with yourself".to_owned(),
        names => format!("the direct chat with {}", suggest::list(names)),
    }
}

/// The caller's direct chats. An owner of the workspace may be shown others too.
pub(crate) async fn all(workspace: &Workspace) -> Result<Vec<Doc>> {
    let mut all = workspace.spaces(class::DIRECT_MESSAGE, false).await?;
    all.retain(|direct| workspace.is_member(direct));
    Ok(all)
}

fn members<'a>(workspace: &'a Workspace, person: &'a Person) -> BTreeSet<&'a str> {
    BTreeSet::from([workspace.me.account.as_str(), &person.account])
}

/// The caller's chat with `person` alone.
pub(crate) async fn with(workspace: &Workspace, person: &Person) -> Result<Option<Doc>> {
    let members = members(workspace, person);
    let is_theirs = |direct: &Doc| BTreeSet::from_iter(direct.ids("members")) == members;
    Ok(all(workspace).await?.into_iter().find(is_theirs))
}

/// The caller's chat with `person`, which is created if there is none.
pub(crate) async fn open(writer: &Writer, person: &Person) -> Result<Doc> {
    if person.account.is_empty() {
        let name = &person.name;
        return Err(ToolError::invalid_state(format!("{name} has no account to write to.")));
    }
    // Locked, so that two calls at once do not both create a chat.
    let _edit_lock = writer.shared.edit_lock.lock().await;
    let direct = match with(writer, person).await? {
        Some(direct) => direct,
        None => {
            let mut new = writer.new_object(class::DIRECT_MESSAGE, "", ROOT_SPACE);
            let attributes = json!({
                "name": "", "description": "", "private": true, "archived": false,
                "members": members(writer, person),
            });
            // Not recorded, so that undoing a first message leaves the chat and any answer in it.
            writer.may(crate::write::Action::Create, &new).await?;
            writer.apply(Step::create(&new, attributes.clone()).bookkeeping()).await?;
            new.0.extend(Doc::from(attributes).0);
            new
        }
    };
    show_in_sidebar(writer, &direct, &writer.people().await?.me()?.id).await?;
    Ok(direct)
}

#[derive(Deserialize, JsonSchema)]
struct Start {
    member: Id,
}

const START_DIRECT_MESSAGE: About = About {
    name: "start_direct_message",
    toolset: toolset::CHAT,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Opens your direct chat with a person and gives its id. This cannot be undone.",
};

async fn start_direct_message(writer: Writer, input: Start) -> Result<String> {
    let people = writer.people().await?;
    let person = people.pick(&input.member)?;
    let direct = open(&writer, person).await?;
    let address = writer.url_line(&direct);
    Ok(format!("Direct chat with {} · id {}{address}", person.name, direct.id()))
}

/// Makes a direct chat show in the web app, which lists it only while the user has a visible
/// context for it.
async fn show_in_sidebar(writer: &Writer, direct: &Doc, own_person: &str) -> Result<()> {
    let context = Find::new(
        class::NOTIFY_CONTEXT,
        json!({"user": writer.me.account, "objectId": direct.id()}),
    );
    let own_space = Find::new(class::PERSON_SPACE, json!({"person": own_person}));
    let step = match tokio::try_join!(writer.find_one(context.clone()), writer.find_one(own_space))?
    {
        (Some(context), _) if context.flag("hidden") => {
            Step::update(&context, json!({"hidden": false}))
        }
        (None, Some(space)) => {
            let attributes = json!({
                "user": writer.me.account,
                "objectId": direct.id(),
                "objectClass": class::DIRECT_MESSAGE,
                "objectSpace": ROOT_SPACE,
                "hidden": false,
                "isPinned": false,
            });
            Step::create(&writer.new_object(class::NOTIFY_CONTEXT, "", space.id()), attributes)
                .unless(context)
        }
        _ => return Ok(()),
    };
    writer.apply(step.bookkeeping()).await.map(drop)
}
