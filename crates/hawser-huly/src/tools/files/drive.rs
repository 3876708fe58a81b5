//! Drive: its spaces, their folders, and files with versions.

use std::collections::HashMap;

use hawser_core::{About, Effect, ErrorCode, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::attachments::file_row;
use super::new_file::{FileArguments, NewFile};
use crate::Result;
use crate::input::name;
use crate::model::{Doc, ROOT_SPACE, any_of, class};
use crate::tools::show::{self, Paged, row};
use crate::tools::{Registry, toolset};
use crate::workspace::{Find, Workspace};
use crate::write::{Action, Step, Writer};

/// The parent of what is at the top of a drive.
const ROOT_FOLDER: &str = "drive:ids:Root";
const MAX_FOLDER_DEPTH: usize = 20;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(LIST_DRIVE, list_drive);
    registry.add(UPLOAD_TO_DRIVE, upload_to_drive);
}

/// `file` with the fields of `version`, under the names that an attachment has for them.
fn merged(file: &Doc, version: &Doc) -> Doc {
    let mut merged = file.clone();
    merged.0.insert("name".to_owned(), file.get("title").clone());
    for field in ["file", "size", "type", "createdOn"] {
        merged.0.insert(field.to_owned(), version.get(field).clone());
    }
    merged
}

pub(crate) async fn with_current_version(workspace: &Workspace, file: &Doc) -> Result<Doc> {
    let versions = Find::new(class::FILE_VERSION, json!({}));
    Ok(merged(file, &workspace.require("version", file.text("file"), versions).await?))
}

/// The names in a path such as `Reports/2027`.
fn folder_names(path: Option<&str>) -> Result<Vec<&str>> {
    let names = path.unwrap_or_default().split('/').map(str::trim);
    let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
    if names.len() > MAX_FOLDER_DEPTH {
        return Err(ToolError::validation(format!("'folder' is over {MAX_FOLDER_DEPTH} deep.")));
    }
    Ok(names)
}

/// The folders or files directly in `parent`.
fn children(class: &str, drive: &Doc, parent: &str) -> Find {
    Find::new(class, json!({"space": drive.id(), "parent": parent})).ascending("title")
}

#[derive(Deserialize, JsonSchema)]
struct List {
    /// Its name or id
    drive: Option<Id>,
    /// A path such as Reports/2027
    folder: Option<Id>,
    #[serde(flatten)]
    paged: Paged,
}

const LIST_DRIVE: About = About {
    name: "list_drive",
    toolset: toolset::DRIVE,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the drives, or the folders and files in one. read_attachment reads a file.",
};

async fn list_drive(workspace: Workspace, input: List) -> Result<String> {
    let drives = workspace.spaces(class::DRIVE, input.drive.is_some()).await?;
    let Some(given) = &input.drive else {
        if input.folder.is_some() {
            return Err(ToolError::validation("'folder' needs 'drive'."));
        }
        let describe = |drive: &Doc| {
            row([
                drive.text("name"),
                &show::tagged("id", drive.id()),
                &workspace.space_flags(drive),
                &workspace.web_address(drive),
            ])
        };
        return input.paged.list("Drives", drives.iter().map(describe));
    };
    let drive = workspace.as_member("drive", name::pick("drive", given, &drives)?.clone())?;
    let mut place = vec![drive.text("name").to_owned()];
    let mut parent = ROOT_FOLDER.to_owned();
    for given in folder_names(input.folder.as_deref())? {
        let folders = workspace.find(children(class::DRIVE_FOLDER, &drive, &parent)).await?;
        let folder = name::pick("folder", given, &folders)?;
        place.push(folder.text("title").to_owned());
        parent = folder.id().to_owned();
    }
    let (folders, files) = tokio::try_join!(
        workspace.find(children(class::DRIVE_FOLDER, &drive, &parent)),
        workspace.find(children(class::DRIVE_FILE, &drive, &parent)),
    )?;
    let current = json!({"_id": any_of(files.iter().map(|file| file.text("file")))});
    let versions = workspace.find(Find::new(class::FILE_VERSION, current).with_archived()).await?;
    let versions: HashMap<_, _> = versions.iter().map(|version| (version.id(), version)).collect();
    let folders = folders.iter().map(|folder| row([&format!("{}/", folder.text("title"))]));
    let files = files.iter().map(|file| match versions.get(file.text("file")) {
        Some(version) => {
            format!("{} · version {}", file_row(&merged(file, version)), version.integer("version"))
        }
        None => row([file.text("title"), &show::tagged("id", file.id()), "no stored version"]),
    });
    input.paged.list(&format!("Files in {}", place.join("/")), folders.chain(files))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Upload {
    /// Its name or id
    drive: Id,
    /// A path such as Reports/2027. Missing folders are created
    folder: Option<Id>,
    /// Creates the drive if none has that name
    #[serde(default)]
    create_drive: bool,
    #[serde(flatten)]
    file: FileArguments,
}

const UPLOAD_TO_DRIVE: About = About {
    name: "upload_to_drive",
    toolset: toolset::DRIVE,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Puts a file of up to 32 MiB in a drive. If the folder has one of that name, this \
        becomes its next version.",
};

async fn upload_to_drive(writer: Writer, input: Upload) -> Result<String> {
    let upload = input.file.load(&writer).await?;
    let names = folder_names(input.folder.as_deref())?;
    // Locked, so that two uploads at once do not both create a folder or the file.
    let _edit_lock = writer.shared.edit_lock.lock().await;
    let drives = writer.spaces(class::DRIVE, true).await?;
    let found = match name::pick("drive", &input.drive, &drives) {
        Err(error) if error.code == ErrorCode::NotFound && input.create_drive => None,
        Err(error) if error.code == ErrorCode::NotFound => {
            return Err(error.hint("Choose one of those, or set createDrive."));
        }
        picked => Some(writer.as_member("drive", picked?.clone())?),
    };
    let new_drive = writer.new_object(class::DRIVE, "", ROOT_SPACE);
    let space = found.as_ref().unwrap_or(&new_drive).id();
    let new_file = writer.new_object(class::DRIVE_FILE, "", space);
    writer.may(Action::Create, if found.is_some() { &new_file } else { &new_drive }).await?;
    upload.upload(&writer).await?;

    let drive = match found {
        Some(drive) => drive,
        None => create_drive(&writer, new_drive, &input.drive).await?,
    };
    let path = ensure_folders(&writer, &drive, &names).await?;
    let (file, number) = add_version(&writer, &drive, &path, new_file, &upload).await?;
    let place = [&[drive.text("name")], names.as_slice()].concat().join("/");
    let shown = file_row(&merged(&file, &upload.attributes("title").into()));
    Ok(format!("Uploaded version {number} to {place}:\n{shown}{}", writer.url_line(&file)))
}

async fn create_drive(writer: &Writer, mut new: Doc, name: &str) -> Result<Doc> {
    let own = json!({"type": "drive:spaceType:DefaultDrive"});
    let attributes = writer.new_space(name, false, own);
    writer.apply(Step::create(&new, attributes.clone())).await?;
    writer.apply(Step::mixin(&new, "drive:mixin:DefaultDriveTypeData", json!({}))).await?;
    new.0.extend(Doc::from(attributes).0);
    Ok(new)
}

/// The ids of the folders with these names, innermost first, as Huly stores a `path`.
async fn ensure_folders(writer: &Writer, drive: &Doc, names: &[&str]) -> Result<Vec<String>> {
    let mut path: Vec<String> = Vec::new();
    for title in names {
        let parent = path.first().map_or(ROOT_FOLDER, String::as_str);
        let siblings = children(class::DRIVE_FOLDER, drive, parent);
        let folder = match name::existing(title, &writer.find(siblings.clone()).await?) {
            Some(folder) => folder.clone(),
            None => {
                let new = writer.new_object(class::DRIVE_FOLDER, parent, drive.id());
                let attributes = json!({"title": title, "parent": parent, "path": path});
                writer.create_unique(new, attributes, siblings.and("title", *title)).await?
            }
        };
        path.insert(0, folder.id().to_owned());
    }
    Ok(path)
}

/// Makes `upload` the current version of the file with its name, which is `new` if there is none.
/// Gives the file and the version's number.
async fn add_version(
    writer: &Writer,
    drive: &Doc,
    path: &[String],
    mut new: Doc,
    upload: &NewFile,
) -> Result<(Doc, i64)> {
    let parent = path.first().map_or(ROOT_FOLDER, String::as_str);
    let same_name = children(class::DRIVE_FILE, drive, parent).and("title", &*upload.name);
    let existing = writer.find_one(same_name).await?.filter(|file| file.id() != new.id());
    let owner = existing.as_ref().unwrap_or(&new);
    let version = writer.new_attached(class::FILE_VERSION, "", owner, "versions");
    let number = match (&existing, writer.created_earlier(&version).await?) {
        (_, Some(earlier)) => earlier.integer("version"),
        (Some(file), None) => writer.take_number(file, "version").await?,
        (None, None) => 1,
    };
    if existing.is_none() {
        let attributes = json!({
            "title": upload.name, "parent": parent, "path": path,
            "file": version.id(), "version": number, "versions": 0,
        });
        writer.apply(Step::create(&new, attributes.clone())).await?;
        new.0.extend(Doc::from(attributes).0);
    }
    let mut attributes = upload.attributes("title");
    attributes["version"] = number.into();
    writer.apply(Step::create(&version, attributes)).await?;
    if let Some(file) = &existing {
        writer.apply(Step::update(file, json!({"file": version.id()}))).await?;
    }
    Ok((existing.unwrap_or(new), number))
}
