//! Organizations among the contacts.

use hawser_core::{About, Effect, Id, Reach};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::show::{self, Paged, row};
use super::{Registry, toolset};
use crate::Result;
use crate::input::name;
use crate::model::{CONTACTS_SPACE, Doc, class};
use crate::workspace::{Find, Workspace};
use crate::write::Writer;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_ORGANIZATIONS, list_organizations);
    registry.add(GET_ORGANIZATION, get_organization);
    registry.add(CREATE_ORGANIZATION, create_organization);
    registry.add(UPDATE_ORGANIZATION, update_organization);
}

fn all() -> Find {
    Find::new(class::ORGANIZATION, json!({}))
}

fn organization_row(it: &Doc) -> String {
    row([it.text("name"), &show::tagged("id", it.id()), it.text("city")])
}

const LIST_ORGANIZATIONS: About = About {
    name: "list_organizations",
    toolset: toolset::CONTACTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the companies among the contacts.",
};

async fn list_organizations(workspace: Workspace, paged: Paged) -> Result<String> {
    let found = workspace.find(all().fields(&["name", "city"]).ascending("name")).await?;
    paged.list("Organizations", found.iter().map(organization_row))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Get {
    organization_id: Id,
    #[serde(flatten)]
    paged: Paged,
}

const GET_ORGANIZATION: About = About {
    name: "get_organization",
    toolset: toolset::CONTACTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows a company and its description.",
};

async fn get_organization(workspace: Workspace, input: Get) -> Result<String> {
    let found = workspace.require("organization", &input.organization_id, all()).await?;
    let members = found.integer("members").to_string();
    let record = show::record(
        found.text("name"),
        &[
            ("Id", found.id()),
            ("City", found.text("city")),
            ("Members", &members),
            ("URL", &workspace.web_address(&found)),
        ],
    );
    Ok(record + &workspace.text_section("Description", &found, "description", &input.paged).await?)
}

#[derive(Deserialize, JsonSchema)]
struct Create {
    name: Id,
    city: Option<Id>,
}

const CREATE_ORGANIZATION: About = About {
    name: "create_organization",
    toolset: toolset::CONTACTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Adds a company to the contacts, unless one has that name.",
};

async fn create_organization(writer: Writer, input: Create) -> Result<String> {
    let new = writer.new_object(class::ORGANIZATION, "", CONTACTS_SPACE);
    // The pattern has no wildcard: it only sets letter case aside.
    let duplicate = all().and("name", json!({"$like": name::literal(&input.name)}));
    let attributes = json!({
        "name": *input.name,
        "city": input.city.as_deref().unwrap_or_default(),
        "description": null,
        "members": 0,
        "avatarType": "color",
    });
    let found = writer.create_unique(new.clone(), attributes, duplicate).await?;
    Ok(format!(
        "{}\n{}{}",
        show::created_or_found("organization", found.id() == new.id()),
        organization_row(&found),
        writer.url_line(&found)
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Update {
    organization_id: Id,
    description: String,
}

const UPDATE_ORGANIZATION: About = About {
    name: "update_organization",
    toolset: toolset::CONTACTS,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Replaces a company's description.",
};

async fn update_organization(writer: Writer, input: Update) -> Result<String> {
    let found = writer.require("organization", &input.organization_id, all()).await?;
    let revision = writer.revise(&found, "description", &input.description, None).await?;
    let done = if revision.draft.markup.is_blank() { "Cleared" } else { "Replaced" };
    let remarks = revision.save(&writer, &found, "description").await?;
    Ok(format!("{done} the description of {}.{remarks}", found.text("name")))
}
