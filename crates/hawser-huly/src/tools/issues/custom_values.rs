//! The values of custom fields, from and to the text that people write.

use hawser_core::{Id, ToolError, suggest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::input::{date, name, number};
use crate::markup::Node;
use crate::model::class;
use crate::tools::text::draft::TextDraft;
use crate::workspace::{CustomField, Find, ValueKind, Workspace};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CustomValue {
    pub(crate) name: Id,
    /// Empty for no value. Commas divide a list
    pub(crate) value: String,
}

/// The value to store for `text`, and how a result shows it.
pub(crate) async fn parse(
    workspace: &Workspace,
    field: &CustomField,
    text: &str,
) -> Result<(Value, String)> {
    let text = text.trim();
    if text.is_empty() {
        return Ok((Value::Null, String::new()));
    } else if !field.is_list {
        return parse_item(workspace, field, text).await;
    }
    // One choice may itself have a comma.
    if let Ok((item, shown)) = parse_item(workspace, field, text).await
        && matches!(field.kind, ValueKind::Choice(_))
    {
        return Ok((json!([item]), shown));
    }
    let mut items = Vec::new();
    let mut names = Vec::new();
    for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
        let (item, shown) = parse_item(workspace, field, part).await?;
        if !items.contains(&item) {
            items.push(item);
            names.push(shown);
        }
    }
    Ok((items.into(), names.join(", ")))
}

async fn parse_item(
    workspace: &Workspace,
    field: &CustomField,
    text: &str,
) -> Result<(Value, String)> {
    let label = &field.label;
    let refuse = |problem: &str| {
        ToolError::validation(format!("'{}' for {label} {problem}.", suggest::excerpt(text)))
    };
    let value: Value = match &field.kind {
        ValueKind::Text | ValueKind::Other => text.into(),
        ValueKind::RichText => TextDraft::plain(workspace, text).await?.markup.to_stored().into(),
        ValueKind::Number => number::stored(number::parse(text).map_err(refuse)?),
        ValueKind::YesOrNo => match text.to_lowercase().as_str() {
            "yes" | "true" | "1" => true.into(),
            "no" | "false" | "0" => false.into(),
            _ => return Err(refuse("must be yes or no")),
        },
        ValueKind::Date => date::parse(label, text)?.into(),
        ValueKind::Choice(choices) => name::pick(label, text, choices)?.as_str().into(),
        ValueKind::Person => {
            let people = workspace.people().await?;
            let person = people.pick(text)?;
            return Ok((person.id.as_str().into(), person.name.clone()));
        }
        ValueKind::Reference(target) if target == class::ISSUE => {
            let issue = workspace.issue(text).await?;
            return Ok((issue.id().into(), issue.text("identifier").to_owned()));
        }
        ValueKind::Reference(target) => {
            let all = Find::new(target, json!({})).fields(&["name", "label", "title"]);
            let all = workspace.find(all).await?;
            let meant = name::pick(label, text, &all)?;
            return Ok((meant.id().into(), name::Named::name(meant).to_owned()));
        }
    };
    let shown = shown(workspace, field, &value);
    Ok((value, shown))
}

/// One item of a field's value. A person or a reference stays an id, for the caller to name.
pub(crate) fn shown(workspace: &Workspace, field: &CustomField, item: &Value) -> String {
    match (&field.kind, item) {
        (ValueKind::Date, Value::Number(_)) => date::day_or_minute(item),
        (ValueKind::RichText, Value::String(text)) => workspace.markdown(&Node::from_stored(text)),
        (_, Value::String(text)) => text.clone(),
        (_, Value::Bool(true)) => "yes".to_owned(),
        (_, Value::Bool(false)) => "no".to_owned(),
        (_, other) => other.to_string(),
    }
}
