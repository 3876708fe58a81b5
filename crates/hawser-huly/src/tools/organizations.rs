//! Organizations among the contacts.

use hawser_core::Id;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::show::{self, Paged, row};
use super::{Change, Registry};
use crate::Result;
use crate::input::name;
use crate::model::{CONTACTS_SPACE, Doc, class};
use crate::workspace::{Find, Workspace};
use crate::write::Writer;

pub(super) fn register(tools: &mut Registry) {
    tools.read("list_organizations", "Lists the companies among the contacts.", list);
    tools.read("get_organization", "Shows a company and its description.", get);
    tools.write(
        "create_organization",
        Change::Ensures,
        "Adds a company to the contacts, unless one has that name.",
        create,
    );
    tools.write(
        "update_organization",
        Change::Overwrites,
        "Replaces a company's description.",
        update,
    );
}

fn all() -> Find {
    Find::new(class::ORGANIZATION, json!({}))
}

fn organization_row(it: &Doc) -> String {
    row([it.text("name"), &show::tagged("id", it.id()), it.text("city")])
}

async fn list(workspace: Workspace, paged: Paged) -> Result<String> {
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

async fn get(workspace: Workspace, input: Get) -> Result<String> {
    let found = workspace.require("organization", &input.organization_id, all()).await?;
    let members = found.integer("members").to_string();
    let record = show::record(
        found.text("name"),
        &[("Id", found.id()), ("City", found.text("city")), ("Members", &members)],
    );
    Ok(record + &workspace.text_section("Description", &found, "description", &input.paged).await?)
}

#[derive(Deserialize, JsonSchema)]
struct Create {
    name: Id,
    city: Option<Id>,
}

async fn create(writer: Writer, input: Create) -> Result<String> {
    let new = writer.new_object(class::ORGANIZATION, "", CONTACTS_SPACE);
    // The pattern has no wildcard: it only sets letter case aside.
    let rival = all().and("name", json!({"$like": name::literal(&input.name)}));
    let attributes = json!({
        "name": *input.name,
        "city": input.city.as_deref().unwrap_or_default(),
        "description": null,
        "members": 0,
        "avatarType": "color",
    });
    let found = writer.create_unique(new.clone(), attributes, rival).await?;
    Ok(format!(
        "{}\n{}",
        show::made("organization", found.id() == new.id()),
        organization_row(&found)
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Update {
    organization_id: Id,
    description: String,
}

async fn update(writer: Writer, input: Update) -> Result<String> {
    let markup = writer.markup(&input.description)?;
    let found = writer.require("organization", &input.organization_id, all()).await?;
    writer.replace_text(&found, "description", &markup).await?;
    let done = if markup.is_blank() { "Cleared" } else { "Replaced" };
    Ok(format!("{done} the description of {}.", found.text("name")))
}
