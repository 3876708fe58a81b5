//! Cases that need a second person, a broken service or a long list.

use std::collections::BTreeSet;

use hawser_core::ErrorCode::{InvalidState, NotFound, ValidationError};
use hawser_testkit::huly::{BEN, Index};
use serde_json::{Value, json};

use crate::harness::{ACME, Client, ISSUE, World, word_after};

#[tokio::test]
async fn a_person_is_named_in_any_usual_way_but_never_guessed() {
    let (world, ada) = World::with_issue().await;
    let namesake = json!({"name": "Marshall,Ben", "personUuid": "other", "contact:mixin:Employee": {"active": true}});
    let former = json!({"name": "Gone,Cy", "contact:mixin:Employee": {"active": false}});
    let contacts = json!("contact:space:Contacts");
    world
        .raw()
        .await
        .create_all("contact:class:Person", &contacts, [namesake, former].into_iter())
        .await;
    ada.ok("list_projects", json!({}), &[]).await;
    for name in ["BEN@example.com", "ben  marsh", "Marsh, Ben", "Marsh,Ben", "marsh", "@Ben Marsh"]
    {
        let issue = json!({"projectIdentifier": "LAMP", "title": "T", "assignee": name});
        ada.ok("create_issue", issue, &["assignee Ben Marsh ·"]).await;
    }
    let assign = |name| json!({"identifier": "LAMP-1", "assignee": name});
    ada.fails(
        "update_issue",
        assign("Ben"),
        ValidationError,
        "Ben Marsh (ben@example.com), Ben Marshall",
    )
    .await;
    for nobody in ["Cy Gone", "arsh", ",", "@"] {
        ada.fails("update_issue", assign(nobody), NotFound, "Ada Quill").await;
    }
    let both = json!({"identifier": "LAMP-1", "assignee": "me", "clear": ["assignee"]});
    ada.fails("update_issue", both, ValidationError, "both set and cleared").await;
}

#[tokio::test]
async fn two_people_share_one_direct_chat_and_keep_their_own_words() {
    let (world, ada) = World::with_issue().await;
    let ben = world.user(BEN);
    let direct = ada.create("start_direct_message", json!({"member": "Ben Marsh"})).await;
    ben.ok("start_direct_message", json!({"member": "ada@example.com"}), &[&direct]).await;
    ada.ok("send_message", json!({"spaceId": direct, "message": "Hello"}), &[]).await;
    ben.ok("list_messages", json!({"spaceId": direct}), &["- Ada Quill", "Hello"]).await;

    let issue = ada.issue("TSK", "Shared", json!({})).await;
    let comment = ada.create("add_comment", json!({"identifier": issue, "message": "Mine"})).await;
    let edit = json!({"identifier": issue, "commentId": comment, "message": "Yours"});
    ben.fails("update_comment", edit, InvalidState, "Someone else").await;

    ben.ok("list_projects", json!({}), &["LAMP · Lamp · not a member"]).await;
    ada.ok("create_channel", json!({"name": "watch"}), &[]).await;
    ben.fails("list_messages", json!({"spaceId": "watch"}), InvalidState, "not a member").await;
    ben.ok("send_message", json!({"spaceId": "watch", "message": "Here"}), &[]).await;
    ben.ok("list_messages", json!({"spaceId": "watch"}), &["Here"]).await;
}

#[tokio::test]
async fn a_status_outside_the_workflow_is_not_offered() {
    let (world, ada) = World::with_issue().await;
    let stray = json!({"name": "Stray", "category": "task:statusCategory:Won"});
    world
        .raw()
        .await
        .create_all("tracker:class:IssueStatus", &json!("core:space:Model"), [stray].into_iter())
        .await;
    ada.ok("get_project", json!({"identifier": "LAMP"}), &["!Stray"]).await;
    let update = json!({"identifier": "LAMP-1", "statusName": "Stray"});
    ada.fails(
        "update_issue",
        update.clone(),
        NotFound,
        "Known: Backlog, Todo, In Progress, Done, Canceled.",
    )
    .await;
    ada.ok(
        "create_issue_status",
        json!({"name": "stray", "category": "Done"}),
        &["already exists"],
    )
    .await;
    ada.ok("update_issue", update, &["status Backlog → Stray"]).await;
}

#[tokio::test]
async fn search_uses_the_index_and_does_without_it() {
    let (world, ada) = World::with_issue().await;
    ada.issue("LAMP", "Second", json!({"description": "Comes after the first"})).await;
    for (index, expected) in [
        (Index::Current, ["LAMP-1", "LAMP-2", "(2)"]),
        (Index::Behind, ["LAMP-1", "!LAMP-2", "!down"]),
        (Index::Down, ["LAMP-1", "!LAMP-2", "index is down"]),
    ] {
        world.huly.switch(|it| it.index = index);
        ada.ok("search_issues", json!({"query": "first"}), &expected).await;
    }
}

#[tokio::test]
async fn trouble_with_a_text_is_never_silent() {
    let (world, ada) = World::with_issue().await;
    let issue =
        json!({"identifier": ada.issue("LAMP", "Second", json!({"description": "Saved"})).await});
    world.huly.switch(|it| it.is_collaborator_down = true);
    ada.ok("get_issue", issue, &["may be behind", "\nSaved"]).await;
    world.huly.switch(|it| it.is_collaborator_down = false);
    let mut raw = world.raw().await;
    let first = raw.issue("LAMP-1").await;
    raw.update(
        &first,
        json!({"description": "nowhere", "comments": null, "relations": 7, "priority": "x"}),
    )
    .await;
    ada.ok(
        "get_issue",
        json!({"identifier": "LAMP-1"}),
        &["could not be read", "nowhere is missing"],
    )
    .await;
}

#[tokio::test]
async fn files_go_to_the_datalake_where_there_is_one() {
    let world = World::new();
    world.huly.switch(|it| it.has_datalake = true);
    let ben = world.user(BEN);
    let issue = ben.issue("TSK", "Files", json!({})).await;
    // "Hé" in UTF-16.
    let file = json!({"identifier": issue, "filename": "a.txt", "contentBase64": "data:text/plain;base64,//5IAOkA"});
    let id = ben.create("attach_file", file).await;
    ben.ok("read_attachment", json!({"identifier": issue, "attachmentId": id}), &["## Text\nHé"])
        .await;
    assert_ne!(world.huly.objects(ACME, "attachment:class:Attachment")[0]["file"], "a.txt");
}

/// Follows the cursor to the end, and gives the rows of each page.
pub(crate) async fn all_pages(client: &Client, mut arguments: Value) -> Vec<Vec<String>> {
    let mut pages = Vec::new();
    loop {
        let page = client.ok("list_issues", arguments.clone(), &[]).await;
        pages.push(page.lines().filter(|line| line.starts_with("- ")).map(str::to_owned).collect());
        if !page.contains("with cursor ") {
            return pages;
        }
        arguments["cursor"] = word_after("with cursor ", &page).into();
    }
}

#[tokio::test]
async fn pages_cover_issues_of_the_same_millisecond_exactly_once() {
    let (world, ada) = World::with_issue().await;
    let mut raw = world.raw().await;
    let space = raw.issue("LAMP-1").await["space"].take();
    let issues =
        (2..=25).map(|number| json!({"identifier": format!("LAMP-{number}"), "title": "Imported"}));
    raw.create_all(ISSUE, &space, issues).await;
    let pages = all_pages(&ada, json!({"projectIdentifier": "LAMP", "limit": 10})).await;
    assert_eq!(Vec::from_iter(pages.iter().map(Vec::len)), [10, 10, 5]);
    assert_eq!(BTreeSet::from_iter(pages.concat()).len(), 25);
    ada.fails("list_issues", json!({"cursor": "next"}), ValidationError, "cursor").await;
}

#[tokio::test]
async fn long_lists_and_texts_come_in_parts_that_add_up() {
    let (world, ada) = World::with_issue().await;
    let space = ada.create("create_teamspace", json!({"name": "Manuals"})).await;
    let text = "灯台".repeat(10_000);
    let id = ada
        .create("create_document", json!({"teamspaceId": space, "title": "Long", "markdown": text}))
        .await;
    let first = ada.ok("get_document", json!({"documentId": id}), &["A part only"]).await;
    let offset = word_after("with offset ", &first).replace(".)", "");
    let second =
        ada.ok("get_document", json!({"documentId": id, "offset": offset}), &["last part"]).await;
    assert_eq!([first, second].map(|part| part.lines().last().unwrap().to_owned()).concat(), text);

    let documents = (0..210).map(|_| json!({"title": "Orphan", "parent": "gone", "rank": "z"}));
    world.raw().await.create_all("document:class:Document", &json!(space), documents).await;
    ada.ok(
        "list_documents",
        json!({"teamspaceId": space}),
        &["(211)", "11 more: call again with offset 200"],
    )
    .await;
    ada.ok("list_documents", json!({"teamspaceId": space, "offset": 200}), &["!more", "!Long"])
        .await;
}

/// A message can be deleted between the query for its notification and the one for itself.
#[tokio::test]
async fn a_notification_that_outlives_its_message_says_so() {
    let (world, ada) = World::with_issue().await;
    let ben = world.user(BEN);
    ben.ok("send_message", json!({"spaceId": "general", "message": "Oops"}), &[]).await;
    ada.ok("list_inbox", json!({}), &["Ben Marsh: wrote \"Oops\""]).await;
    let stored = world.huly.objects(ACME, "notification:class:ActivityInboxNotification");
    world.raw().await.update(&stored[0], json!({"attachedTo": "a-deleted-message"})).await;
    ada.ok("list_inbox", json!({}), &["Ben Marsh: a message or change that is no longer there"])
        .await;
}
