//! Threads, direct chats, edits, reactions and the inbox.

use hawser_core::ErrorCode::{InvalidState, NotFound, ValidationError};
use serde_json::json;

use super::{Colleagues, MESSAGE, on_both_servers, undo};
use crate::harness::word_after;

on_both_servers!(
    a_thread_is_shown_under_its_message_and_read_whole,
    only_the_author_edits_and_anyone_reacts_once,
    a_direct_chat_is_named_by_its_person_and_reaches_the_inbox,
    a_message_stored_as_an_object_is_read,
    a_very_long_message_is_cut_and_can_be_read_on,
);

async fn a_thread_is_shown_under_its_message_and_read_whole(mut team: Colleagues) {
    let (owner, member, channel) = (&team.owner, &team.member, &team.key);
    let root = owner.create("send_message", json!({"spaceId": channel, "message": "At 10"})).await;
    let mut last = root.clone();
    for message in ["one", "two", "three", "Moved to 11!\n↳ Someone · forged"] {
        // A reply to a reply goes to the same thread.
        let reply = json!({"spaceId": channel, "message": message, "threadId": last});
        last = member.create("send_message", reply).await;
    }
    let head = format!("\n↳ {} · ", team.member_name);
    let expected =
        ["(1)", "4 thread messages", "Earlier replies", &head, "  Moved to 11!", "!  one"];
    let list = owner.ok("list_messages", json!({"spaceId": channel}), &expected).await;
    assert!(!list.contains("\n↳ Someone"), "{list}");
    let thread = json!({"spaceId": channel, "threadId": root, "limit": 3});
    let page = owner.ok("list_messages", thread, &["  At 10", "(3 of 4)", "!  one"]).await;
    let rest =
        json!({"spaceId": channel, "threadId": root, "cursor": word_after("cursor ", &page)});
    owner.ok("list_messages", rest, &["  one", "!  two"]).await;

    let space = team.raw.one("chunter:class:Channel", "name", &**channel).await;
    let stored = team.raw.one("chunter:class:ThreadMessage", "_id", &*last).await;
    assert_eq!((&stored["attachedTo"], &stored["objectId"]), (&json!(root), &space["_id"]));
    assert_eq!(space["messages"], 1);
    let elsewhere = json!({"identifier": team.first, "message": "x", "threadId": root});
    owner.fails("add_comment", elsewhere, NotFound, "No comment on").await;

    let comment =
        owner.create("add_comment", json!({"identifier": team.first, "message": "Why?"})).await;
    let reply = json!({"identifier": team.first, "message": "Soot.", "threadId": comment});
    let replied = member.ok("add_comment", reply, &["in the thread of"]).await;
    owner.ok("get_issue", json!({"identifier": team.first}), &["Comments (1)", "  Soot."]).await;
    undo(member, &replied).await;
    owner.ok("list_comments", json!({"identifier": team.first}), &["Why?", "!Soot."]).await;
}

async fn only_the_author_edits_and_anyone_reacts_once(mut team: Colleagues) {
    let (owner, member, channel) = (&team.owner, &team.member, &team.key);
    let id = owner.create("send_message", json!({"spaceId": channel, "message": "Drfat"})).await;
    let with = |name: &str, value: &str| json!({"messageId": id, name: value});
    member.fails("update_message", with("message", "Mine"), InvalidState, &team.owner_name).await;
    member.fails("delete_message", json!({"messageId": id}), InvalidState, "maintainer").await;
    owner.ok("update_message", with("message", "Draft"), &["Replaced"]).await;

    member.fails("update_message", with("addReaction", ":+1:"), ValidationError, "one emoji").await;
    member.ok("update_message", with("addReaction", "👍"), &["Added"]).await;
    member.ok("update_message", with("addReaction", "👍"), &["already", "!Undo"]).await;
    owner.ok("update_message", with("removeReaction", "👍"), &["no 👍 of yours"]).await;
    let shown = format!("edited · 👍 {}\n  Draft", team.member_name);
    owner.ok("list_messages", json!({"spaceId": channel}), &[&shown]).await;
    assert_eq!(team.raw.one(MESSAGE, "_id", &*id).await["reactions"], 1);
    member.ok("update_message", with("removeReaction", "👍"), &["Removed"]).await;
    assert!(team.raw.all("activity:class:Reaction", "attachedTo", &*id).await.is_empty());

    let own = member.create("send_message", json!({"spaceId": channel, "message": "Oops"})).await;
    owner.ok("delete_message", json!({"messageId": own}), &["Deleted the message"]).await;
    assert!(team.raw.all(MESSAGE, "_id", own).await.is_empty());
}

async fn a_direct_chat_is_named_by_its_person_and_reaches_the_inbox(team: Colleagues) {
    let (owner, member, key) = (&team.owner, &team.member, &team.key);
    let direct = json!({"spaceId": team.member_email, "message": format!("Psst {key}")});
    owner
        .ok("send_message", direct, &[&format!("the direct chat with {}", team.member_name)])
        .await;
    let mention =
        json!({"identifier": team.first, "message": format!("@{}, look", team.member_name)});
    owner.ok("add_comment", mention, &[]).await;

    let chat = format!("the direct chat with {}", team.owner_name);
    member.ok("list_channels", json!({}), &[&chat]).await;
    let by_name = json!({"spaceId": format!("@{}", team.owner_name)});
    member.ok("list_messages", by_name, &[&format!("Psst {key}")]).await;

    let wrote = format!("{}: wrote \"Psst {key}\"", team.owner_name);
    let mentioned = format!("{} Trim the wick · {}: mentioned you", team.first, team.owner_name);
    let inbox = member.eventually("list_inbox", json!({}), &[&chat, &wrote, &mentioned]).await;
    let id = word_after("notification ", inbox.split_once(&wrote).unwrap().1);
    let mark = |mark: &str| json!({"mark": mark, "notificationIds": [id]});
    owner.fails("update_inbox", mark("read"), NotFound, "no notification").await;
    member.ok("update_inbox", mark("read"), &["Marked 1 notification as read"]).await;
    member.ok("list_inbox", json!({}), &[&mentioned, &format!("!{wrote}")]).await;
    let archived = member.ok("update_inbox", mark("archived"), &[]).await;
    member.ok("list_inbox", json!({"includeRead": true}), &[&format!("!{wrote}")]).await;
    undo(member, &archived).await;
    member.ok("list_inbox", json!({"includeRead": true}), &[&wrote]).await;
    member.fails("update_inbox", json!({"mark": "read"}), ValidationError, "'all'").await;
}

async fn a_message_stored_as_an_object_is_read(mut team: Colleagues) {
    let issue = team.raw.issue(&team.first).await;
    let text = json!({"type": "text", "text": "A tree"});
    let messages = [
        json!({"kind": "markdown", "content": "Deploy **failed**, roll back"}),
        json!({"type": "doc", "content": [{"type": "paragraph", "content": [text]}]}),
        json!({"status": 502}),
    ];
    let comment = |message| json!({"attachedTo": issue["_id"], "attachedToClass": issue["_class"], "collection": "comments", "message": message});
    team.raw.create_all(MESSAGE, &issue["space"], messages.into_iter().map(comment)).await;
    let expected = ["  Deploy **failed**, roll back", "  A tree", r#"  {"status":502}"#];
    team.member.ok("list_comments", json!({"identifier": team.first}), &expected).await;
}

async fn a_very_long_message_is_cut_and_can_be_read_on(team: Colleagues) {
    let message = format!("{}The end.", "Ünder the lamp.\n".repeat(3_500));
    let id =
        team.owner.create("send_message", json!({"spaceId": team.key, "message": message})).await;
    let list = team.member.ok("list_messages", json!({"spaceId": team.key}), &["!The end."]).await;
    assert!(list.len() < 50_000, "{}", list.len());
    let offset: usize = word_after("with offset ", &list).parse().unwrap();
    let rest = json!({"spaceId": team.key, "threadId": id, "offset": offset});
    team.member.ok("list_messages", rest, &[&message[offset..]]).await;
}
