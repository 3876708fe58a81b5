//! Files and images, into Huly and out of it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::ErrorCode::{InvalidState, LimitExceeded, NotFound, ValidationError};
use hawser_core::{Call, Grant, Output};
use hawser_huly::markup::Node;
use serde_json::json;

use super::{Colleagues, DOCUMENT, MESSAGE, attributes, on_both_servers, undo};
use crate::harness::{Client, word_after};

const ATTACHMENT: &str = "attachment:class:Attachment";
/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

on_both_servers!(
    an_image_goes_in_by_path_and_comes_out_as_an_image,
    an_image_in_a_text_points_to_stored_bytes_or_is_refused,
    an_issue_takes_files_with_its_description,
    a_file_on_a_comment_is_listed_and_read,
    a_drive_keeps_folders_and_versions,
);

fn png() -> Vec<u8> {
    STANDARD.decode(PNG).unwrap()
}

async fn assert_reads_as_png(client: &Client, id: &str) {
    let arguments = json!({"workspace": client.workspace, "attachmentId": id});
    match client.catalogue.call("read_attachment", arguments, Call::default()).await.unwrap() {
        Output::Image(image) => {
            assert_eq!((&*image.media_type, &*image.base64), ("image/png", PNG))
        }
        other => panic!("{other:?}"),
    }
}

async fn an_image_goes_in_by_path_and_comes_out_as_an_image(mut team: Colleagues) {
    let attach = json!({"identifier": team.first, "path": team.file("Skärm 1.png", &png())});
    let attached = team.member.ok("attach_file", attach, &["Skärm 1.png", "image/png"]).await;
    let id = word_after("id ", &attached);
    let stored = team.raw.one(ATTACHMENT, "_id", &*id).await;
    assert_eq!(team.raw.download(&stored["file"]).await, png());
    assert_reads_as_png(&team.owner, &id).await;
    assert_reads_as_png(&team.owner, &word_after("in a text: ", &attached)).await;
    team.owner.ok("read_attachment", json!({"attachmentId": id, "base64": true}), &[PNG]).await;

    let update = json!({"identifier": team.first, "description": "![shot](<Skärm 1.png>)"});
    team.owner.ok("update_issue", update, &[]).await;
    let image = format!("Description\n![shot](huly://file/{})", stored["file"].as_str().unwrap());
    team.owner.ok("get_issue", json!({"identifier": team.first}), &[&image]).await;

    let late_undo = json!({"id": crate::harness::undo_id(&attached)});
    team.member.ok("undo", late_undo, &["Kept", "The text shows it."]).await;

    let copy = team.folder.path().join("copy.png");
    let save = json!({"attachmentId": id, "path": copy});
    team.owner.ok("save_attachment", save.clone(), &["Saved", "!Undo"]).await;
    assert_eq!(std::fs::read(&copy).unwrap(), png());
    std::fs::write(&copy, "mine").unwrap();
    team.owner.fails("save_attachment", save, InvalidState, "exists").await;
    assert_eq!(std::fs::read(&copy).unwrap(), b"mine");
    team.member.ok("delete_attachment", json!({"attachmentId": id}), &["broken image"]).await;
}

async fn an_image_in_a_text_points_to_stored_bytes_or_is_refused(mut team: Colleagues) {
    let files = [team.file("plan.png", &png()), team.file("costs.csv", b"a,b\n")];
    let new = |markdown: &str, files: &[String]| json!({"teamspaceId": team.key, "title": "Plan", "markdown": markdown, "files": files});
    let by_path = format!("![p](<{}>)", files[0].replace('\\', "/"));
    team.member.fails("create_document", new(&by_path, &[]), ValidationError, "'files'").await;
    let missing = new("![p](huly://file/missing)", &[]);
    team.member.fails("create_document", missing, NotFound, "No stored file").await;

    let created = team.member.ok("create_document", new("![p](./img/plan.png)", &files), &[]).await;
    let id = word_after("id ", &created);
    let embedding = team.raw.one("attachment:class:Embedding", "attachedTo", &*id).await;
    let image = json!({"alt": "p", "file-id": embedding["file"]});
    assert_eq!(attributes(&team.stored_text(&id).await, "image"), std::slice::from_ref(&image));
    assert_eq!(team.raw.download(&embedding["file"]).await, png());
    let document = team.raw.one(DOCUMENT, "_id", &*id).await;
    assert_eq!((&document["embeddings"], &document["attachments"]), (&json!(1), &json!(1)));
    let listed = ["(2)", "plan.png", "costs.csv · 4 bytes · text/csv"];
    team.owner.ok("list_attachments", json!({"documentId": id}), &listed).await;

    // The id of the attachment is an easy mistake for that of its bytes.
    for address in [&embedding["_id"], &embedding["file"]] {
        let markdown = format!("![p](huly://file/{})", address.as_str().unwrap());
        let other = team.document("Other", &markdown).await;
        assert_eq!(
            attributes(&team.stored_text(&other).await, "image"),
            std::slice::from_ref(&image)
        );
    }
    undo(&team.member, &created).await;
    assert!(team.raw.all(ATTACHMENT, "attachedTo", id).await.is_empty());
}

async fn an_issue_takes_files_with_its_description(mut team: Colleagues) {
    let [before, after] = ["before.png", "after.png"].map(|name| team.file(name, &png()));
    let mut new =
        json!({"projectIdentifier": team.key, "title": "Soot", "description": "![b](before.png)"});
    team.member.fails("create_issue", new.clone(), ValidationError, "'files'").await;
    new["files"] = json!([before]);
    let second = format!("{}-2", team.key);
    let created = team.member.ok("create_issue", new, &[&second, "Attached before.png"]).await;

    let mut update = json!({"identifier": second, "files": [after]});
    team.member.fails("update_issue", update.clone(), ValidationError, "attach_file").await;
    update["description"] = "![b](before.png) ![a](after.png)".into();
    let updated = team.member.ok("update_issue", update, &["Attached after.png"]).await;
    let issue = team.raw.issue(&second).await;
    let text = Node::from_stored(&team.raw.editor_text(&issue, "description").await);
    let images = attributes(&text, "image");
    assert_eq!((images.len(), &issue["attachments"]), (2, &json!(2)));
    for image in images {
        assert_eq!(team.raw.download(&image["file-id"]).await, png());
    }
    undo(&team.member, &updated).await;
    undo(&team.member, &created).await;
    assert!(team.raw.all(ATTACHMENT, "attachedTo", issue["_id"].clone()).await.is_empty());
}

async fn a_file_on_a_comment_is_listed_and_read(mut team: Colleagues) {
    let files = [team.file("log.txt", b"wick low"), team.file("shot.png", &png())];
    let comment =
        json!({"identifier": team.first, "message": "See ![this](shot.png)", "files": files});
    let added = team.owner.ok("add_comment", comment, &[]).await;
    let (id, file) = (word_after("id ", &added), word_after("log.txt · id ", &added));
    assert_eq!(team.raw.one(MESSAGE, "_id", &*id).await["attachments"], 2);

    let issue = json!({"identifier": team.first});
    let shown = [&format!("2 attachments · log.txt (id {file})"), "  See this"];
    team.member.ok("list_comments", issue.clone(), &shown).await;
    team.member.ok("list_attachments", issue, &["(2)", &format!("{file} · on message {id}")]).await;
    let named = json!({"identifier": team.first, "attachmentId": file});
    team.member.ok("read_attachment", named.clone(), &["## Text\nwick low"]).await;
    team.member.fails("delete_attachment", named, InvalidState, "Only its creator").await;
}

async fn a_drive_keeps_folders_and_versions(mut team: Colleagues) {
    let (owner, member, drive) = (&team.owner, &team.member, &team.key);
    let path = team.file("tides.txt", b"low");
    let mut upload = json!({"drive": drive, "folder": "Charts/2027", "path": path});
    member.fails("upload_to_drive", upload.clone(), NotFound, "createDrive").await;
    upload["createDrive"] = true.into();
    let id = member.create("upload_to_drive", upload.clone()).await;
    owner.fails("upload_to_drive", upload.clone(), InvalidState, "not a member").await;
    let space = team.raw.one("drive:class:Drive", "name", &**drive).await;
    team.raw.update(&space, json!({"$push": {"members": team.raw.me["uuid"]}})).await;

    team.file("tides.txt", b"high");
    upload["folder"] = "/charts/2027/".into();
    let second = owner.ok("upload_to_drive", upload, &["version 2", &id]).await;
    member.ok("list_drive", json!({}), &[drive]).await;
    member.ok("list_drive", json!({"drive": drive}), &["(1)\n- Charts/"]).await;
    let inside = json!({"drive": drive, "folder": "Charts/2027"});
    member.ok("list_drive", inside, &["tides.txt · 4 bytes", "version 2"]).await;
    member.ok("read_attachment", json!({"attachmentId": id}), &["## Text\nhigh"]).await;
    let file = team.raw.one("drive:class:File", "_id", &*id).await;
    let folder = team.raw.one("drive:class:Folder", "_id", file["parent"].clone()).await;
    assert_eq!(file["path"], json!([folder["_id"], folder["parent"]]));
    assert_eq!((&file["version"], &file["versions"]), (&json!(2), &json!(2)));

    undo(owner, &second).await;
    member.ok("read_attachment", json!({"attachmentId": id}), &["## Text\nlow"]).await;
    member.ok("delete_attachment", json!({"attachmentId": id}), &["1 version"]).await;
    assert!(team.raw.all("drive:class:FileVersion", "attachedTo", id).await.is_empty());
    let fresh = json!({"drive": drive, "folder": "New", "path": path});
    undo(member, &member.ok("upload_to_drive", fresh, &[]).await).await;
    member.ok("list_drive", json!({"drive": drive}), &["!New/"]).await;
}

#[tokio::test]
async fn a_path_that_is_no_fit_file_sends_nothing() {
    let (world, team) = Colleagues::on_the_fake().await;
    let large = team.file("large.bin", b"");
    std::fs::File::create(&large).unwrap().set_len((32 << 20) + 1).unwrap();
    let private = world.home.path().join("config.toml");
    std::fs::write(&private, "[huly]").unwrap();
    world.huly.take_requests();
    for (path, code, words) in [
        (json!(team.folder.path().join("missing")), NotFound, "Cannot read"),
        (json!(team.folder.path()), ValidationError, "not a file"),
        (json!(team.file("empty", b"")), ValidationError, "is empty"),
        (json!(large), LimitExceeded, "the most is"),
        (json!(private), ValidationError, "credentials"),
    ] {
        let attach = json!({"identifier": team.first, "path": path});
        team.owner.fails("attach_file", attach, code, words).await;
        let import = json!({"projectIdentifier": team.key, "path": path});
        team.owner.fails("import_issues", import, code, words).await;
    }
    assert_eq!(world.huly.take_requests(), [""; 0]);
}

#[tokio::test]
async fn no_file_is_created_among_hawsers_own() {
    let (world, team) = Colleagues::on_the_fake().await;
    let attach = json!({"identifier": team.first, "path": team.file("a.txt", b"a")});
    let id = team.owner.create("attach_file", attach).await;
    let path = world.home.path().join("config.toml");
    for (tool, arguments) in [
        ("save_attachment", json!({"attachmentId": id, "path": path})),
        ("export_issues", json!({"path": path})),
    ] {
        team.owner.fails(tool, arguments, ValidationError, "home folder").await;
    }
    assert!(!path.exists());
}

#[tokio::test]
async fn a_caller_from_another_machine_names_files_in_its_folder_alone() {
    let (_world, team) = Colleagues::on_the_fake().await;
    let outside = team.file("outside.txt", b"no");
    let folder = team.folder.path().canonicalize().unwrap().join("shared");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("inside.txt"), "yes").unwrap();
    for (path, is_allowed) in [("inside.txt", true), (&outside, false), ("../outside.txt", false)] {
        for (tool, mut arguments) in [
            ("attach_file", json!({"path": path})),
            ("add_comment", json!({"message": "See", "files": [path]})),
        ] {
            arguments["workspace"] = json!(team.owner.workspace);
            arguments["identifier"] = json!(team.first);
            let call = Call::default().with_grant(Grant::over_http(Some(folder.clone())));
            let outcome = team.owner.catalogue.call(tool, arguments, call).await;
            assert_eq!(outcome.is_ok(), is_allowed, "{tool} {path}: {outcome:?}");
        }
    }
}
