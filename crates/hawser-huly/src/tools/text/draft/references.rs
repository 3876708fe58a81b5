//! Mentions written as links. Their address may hold a name, an email or an identifier, where Huly
//! needs an id.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use hawser_core::{ErrorCode, ToolError, suggest};
use serde_json::json;

use super::TextDraft;
use crate::Result;
use crate::markup::Node;
use crate::model::{Doc, any_of, class};
use crate::tools::show;
use crate::workspace::{Find, Workspace};

/// The ids of "everyone" and "here", which are no stored objects, start with this.
const GROUP_PREFIX: &str = "contact:mention:";

/// The class and the id or name that a mention points to.
fn target(mention: &Node) -> (&str, &str) {
    (mention.attr("objectclass").unwrap_or_default(), mention.attr("id").unwrap_or_default())
}

pub(super) async fn resolve(
    workspace: &Workspace,
    draft: &mut TextDraft,
    before: &Node,
) -> Result<()> {
    let kept: HashSet<_> = before.all("reference").map(target).collect();
    let mut by_class: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (class, given) in draft.markup.all("reference").map(target) {
        if !kept.contains(&(class, given)) && !given.starts_with(GROUP_PREFIX) {
            by_class.entry(class).or_default().insert(given);
        }
    }
    let mut ids: HashMap<(String, String), String> = HashMap::new();
    let mut unseen = Vec::new();
    for (class, names) in by_class {
        let query = json!({"_id": any_of(names.iter().copied())});
        let found = workspace.find(Find::new(class, query).fields(&["_id"]).with_archived()).await;
        let found = found.map_err(|error| ToolError {
            message: format!("A mention of {} failed: {error}", suggest::excerpt(class)),
            ..error
        })?;
        let found: HashSet<_> = found.iter().map(Doc::id).collect();
        for given in names.into_iter().filter(|given| !found.contains(given)) {
            // A text copied from elsewhere may mention what is deleted or private.
            if is_generated_id(given) {
                unseen.push(given.to_owned());
                continue;
            }
            let id = id_by_name(workspace, class, given).await.map_err(|error| ToolError {
                message: format!("A mention names nothing. {}", error.message),
                ..error
            })?;
            ids.insert((class.to_owned(), given.to_owned()), id);
        }
    }
    draft.markup.change_all("reference", &mut |mention| {
        let (class, given) = target(mention);
        if let Some(id) = ids.get(&(class.to_owned(), given.to_owned())) {
            mention.attrs.insert("id".to_owned(), id.as_str().into());
        }
    });
    draft.remarks.extend(show::remark("These mentions name nothing that you can see", &unseen));
    Ok(())
}

fn is_generated_id(text: &str) -> bool {
    text.len() == 24 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

async fn id_by_name(workspace: &Workspace, class: &str, given: &str) -> Result<String> {
    let name = super::images::percent_decoded(given);
    match class {
        class::PERSON | class::EMPLOYEE => Ok(workspace.people().await?.pick(&name)?.id.clone()),
        class::ISSUE => Ok(workspace.issue(&name).await?.id().to_owned()),
        class::DOCUMENT => Ok(workspace.document(&name).await?.id().to_owned()),
        _ => Err(ToolError::new(
            ErrorCode::NotFound,
            format!("No {} has the id '{}'.", suggest::excerpt(class), suggest::excerpt(given)),
        )),
    }
}
