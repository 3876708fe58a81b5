//! Images in a text, which must point to a stored file or to the web.

use std::collections::{BTreeSet, HashMap, HashSet};

use hawser_core::{ErrorCode, ToolError, suggest};
use serde_json::json;
use url::Url;

use super::TextDraft;
use crate::Result;
use crate::markup::Node;
use crate::model::{Doc, any_of, class};
use crate::workspace::{Find, Workspace};

/// Where an image says that its bytes are.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Source {
    /// The id after `huly://file/`.
    Stored(String),
    /// A path or a bare name, which no browser could load.
    Local(String),
}

fn source(image: &Node) -> Option<Source> {
    if let Some(id) = image.attr("file-id") {
        return Some(Source::Stored(id.to_owned()));
    }
    let address = image.attr("src")?;
    // A scheme of one letter is a drive on Windows.
    let is_web = |url: Url| url.scheme().len() > 1 && url.scheme() != "file";
    let is_loadable = address.starts_with("//") || Url::parse(address).is_ok_and(is_web);
    (!is_loadable).then(|| Source::Local(address.to_owned()))
}

pub(super) fn percent_decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub(super) async fn resolve(
    workspace: &Workspace,
    draft: &mut TextDraft,
    owner: Option<&Doc>,
    before: &Node,
) -> Result<()> {
    let kept: HashSet<_> = before.all("image").filter_map(source).collect();
    let new: BTreeSet<_> =
        draft.markup.all("image").filter_map(source).filter(|it| !kept.contains(it)).collect();
    let ids = new.iter().filter_map(|source| match source {
        Source::Stored(id) => Some(id.as_str()),
        Source::Local(_) => None,
    });
    let has_names = new.iter().any(|source| matches!(source, Source::Local(_)));
    let owners = owner.filter(|_| has_names).map(Doc::id);
    let attachments = |query| workspace.find(Find::new(class::ATTACHMENT, query).with_archived());
    let (by_id, on_owner) = tokio::try_join!(
        attachments(json!({"_id": any_of(ids)})),
        attachments(json!({"attachedTo": any_of(owners)})),
    )?;

    let mut blobs = HashMap::new();
    for source in new {
        let blob = match &source {
            Source::Stored(id) => stored_blob(workspace, id, &by_id).await?,
            Source::Local(path) => named_blob(path, draft, &on_owner)?,
        };
        blobs.insert(source, blob);
    }
    draft.markup.change_all("image", &mut |image| {
        if let Some(blob) = source(image).and_then(|source| blobs.get(&source)) {
            image.attrs.shift_remove("src");
            image.attrs.insert("file-id".to_owned(), blob.as_str().into());
        }
    });
    Ok(())
}

/// The blob that `id` names: an attachment's, or itself.
async fn stored_blob(workspace: &Workspace, id: &str, attachments: &[Doc]) -> Result<String> {
    if let Some(attachment) = attachments.iter().find(|attachment| attachment.id() == id) {
        return Ok(attachment.text("file").to_owned());
    } else if workspace.has_blob(id).await? {
        return Ok(id.to_owned());
    }
    let message = format!("No stored file has the id '{}'.", suggest::excerpt(id));
    Err(ToolError::new(ErrorCode::NotFound, message)
        .hint("Use the address that attach_file or list_attachments gives for an image."))
}

/// The blob of the file with the last part of `path` as its name: one of the call's, or else the
/// newest such attachment. The path itself is never read, since a text is not a grant to read files.
fn named_blob(path: &str, draft: &TextDraft, attachments: &[Doc]) -> Result<String> {
    let written = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let decoded = percent_decoded(written);
    let is_meant = |name: &str| name == written || name == decoded;
    let uploaded = draft.files.iter().find(|file| is_meant(&file.name)).map(|file| &*file.blob);
    let attached = attachments.iter().filter(|attachment| is_meant(attachment.text("name")));
    let newest = attached.max_by_key(|it| it.integer("createdOn")).map(|it| it.text("file"));
    uploaded.or(newest).map(str::to_owned).ok_or_else(|| {
        let path = suggest::excerpt(path);
        ToolError::validation(format!("The image '{path}' is not in Huly, so nobody would see it."))
            .hint("Give its path in 'files' if the tool has that, or use attach_file first.")
    })
}
