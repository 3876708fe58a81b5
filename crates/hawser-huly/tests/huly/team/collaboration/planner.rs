//! The planner, and to-dos that stay in step with their checkboxes.

use hawser_core::ErrorCode::{InvalidState, ValidationError};
use serde_json::json;

use super::{Colleagues, DOCUMENT, attributes, on_both_servers, undo};
use crate::harness::word_after;

const TODO: &str = "time:class:ToDo";

on_both_servers!(
    a_day_has_its_slots_and_the_pressing_to_dos_first,
    a_checkbox_and_its_to_do_change_together,
    a_rewritten_document_keeps_its_to_dos_or_says_so,
    a_locked_document_takes_no_assignment_but_its_to_do_can_be_done,
);

async fn a_day_has_its_slots_and_the_pressing_to_dos_first(mut team: Colleagues) {
    let (owner, member, key) = (&team.owner, &team.member, &team.key);
    let plan = json!({
        "title": format!("Call {key}"), "priority": "Urgent",
        "start": "2090-03-04T23:00Z", "end": "2090-03-04T23:30Z",
    });
    let planned = member.ok("save_todo", plan, &["Planned it"]).await;
    let id = word_after("id ", &planned);
    let late = member
        .create("save_todo", json!({"title": format!("Pay {key}"), "dueDate": "2090-03-01"}))
        .await;
    assert_eq!(team.raw.one(TODO, "_id", &*id).await["workslots"], 1);

    let day = json!({"date": "2090-03-05", "timeZone": "Asia/Tokyo"});
    let expected = [
        &format!("08:00 to 08:30 · Call {key} · to-do {id}"),
        &format!("[ ] Pay {key} · overdue · due 2090-03-01"),
        &format!("[ ] Call {key} · scheduled · Urgent"),
    ];
    let expected = expected.map(String::as_str);
    let shown = member.ok("get_my_day", day.clone(), &expected).await;
    assert!(expected.map(|part| shown.find(part)).is_sorted(), "{shown}");
    owner.ok("get_my_day", day.clone(), &[&format!("!Call {key}")]).await;
    member.ok("get_my_day", json!({"date": "2090-03-05"}), &[&format!("!to-do {id}")]).await;

    owner.fails("save_todo", json!({"todoId": id, "done": true}), InvalidState, "user alone").await;
    let for_member = json!({"title": "Sweep", "assignee": team.member_email});
    owner.fails("save_todo", for_member, InvalidState, "user alone").await;
    let half = json!({"todoId": id, "start": "2090-01-01T10:00"});
    member.fails("save_todo", half, ValidationError, "both").await;
    member.ok("save_todo", json!({"todoId": late, "done": true}), &["state: open → done"]).await;
    member.ok("get_my_day", json!({}), &[&format!("[x] Pay {key}")]).await;
    undo(member, &planned).await;
    member.ok("get_my_day", day, &[&format!("!Call {key}")]).await;
}

/// A document in which the member has the to-do "Paint the door". Gives both ids.
async fn assigned(team: &Colleagues) -> (String, String) {
    let document = team.document("Chores", "- [ ] Paint the door\n- [ ] Oil the hinge").await;
    let assign =
        json!({"documentId": document, "title": "Paint the door", "assignee": team.member_email});
    let todo = team.owner.create("save_todo", assign).await;
    (document, todo)
}

async fn a_checkbox_and_its_to_do_change_together(mut team: Colleagues) {
    let (document, todo) = assigned(&team).await;
    let linked =
        |checked| json!({"checked": checked, "todoid": todo, "userid": team.person["_id"]});
    let [open, ticked] = [linked(false), linked(true)];
    assert_eq!(attributes(&team.stored_text(&document).await, "todoItem")[0], open);
    team.member
        .ok("get_my_day", json!({}), &[&format!("in the document 'Chores' ({document})")])
        .await;

    let edit =
        |old: &str, new: &str| json!({"documentId": document, "oldText": old, "newText": new});
    let tick = edit("- [ ] Paint the door", "- [x] Paint the gate");
    let edited = team.owner.ok("edit_document", tick, &["now done", "renamed"]).await;
    let stored = team.raw.one(TODO, "_id", &*todo).await;
    assert!(stored["doneOn"].is_number() && stored["title"] == "Paint the gate", "{stored}");
    undo(&team.owner, &edited).await;
    let stored = team.raw.one(TODO, "_id", &*todo).await;
    assert!(stored["doneOn"].is_null() && stored["title"] == "Paint the door", "{stored}");

    team.member.ok("save_todo", json!({"todoId": todo, "done": true}), &["its checkbox"]).await;
    assert_eq!(attributes(&team.stored_text(&document).await, "todoItem")[0], ticked);
    // The web app's planner changes the to-do alone, and an edit elsewhere must not revert that.
    team.raw.update(&stored, json!({"doneOn": null})).await;
    team.owner.ok("get_document", json!({"documentId": document}), &["- [ ] Paint the door"]).await;
    team.owner.ok("edit_document", edit("hinge", "lock"), &["!To-dos"]).await;
    assert!(team.raw.one(TODO, "_id", &*todo).await["doneOn"].is_null());

    let own = team.owner.create("save_todo", json!({"todoId": todo, "assignee": "me"})).await;
    let added =
        team.owner.create("save_todo", json!({"documentId": document, "title": "Sweep"})).await;
    assert!(team.raw.all(TODO, "_id", &*todo).await.is_empty());
    let items = attributes(&team.stored_text(&document).await, "todoItem");
    let links: Vec<_> = items.iter().map(|item| item["todoid"].as_str()).collect();
    assert_eq!(links, [Some(&*own), None, Some(&*added)]);
}

async fn a_rewritten_document_keeps_its_to_dos_or_says_so(mut team: Colleagues) {
    let (document, todo) = assigned(&team).await;
    let rewrite = |markdown: &str| json!({"documentId": document, "markdown": markdown});
    team.owner.ok("update_document", rewrite("# New\n\n- [x] paint the door"), &["!Warning"]).await;
    assert_eq!(attributes(&team.stored_text(&document).await, "todoItem")[0]["todoid"], todo);
    assert!(team.raw.one(TODO, "_id", &*todo).await["doneOn"].is_number());
    team.owner.ok("update_document", rewrite("Nothing to do"), &["Warning", &todo]).await;
}

async fn a_locked_document_takes_no_assignment_but_its_to_do_can_be_done(mut team: Colleagues) {
    let (document, todo) = assigned(&team).await;
    let stored = team.raw.one(DOCUMENT, "_id", &*document).await;
    team.raw.update(&stored, json!({"lockedBy": team.raw.me["uuid"]})).await;
    let locked = format!("Locked by: {}", team.owner_name);
    team.member.ok("get_document", json!({"documentId": document}), &[&locked]).await;
    let assign = json!({"documentId": document, "title": "Oil the hinge"});
    team.member.fails("save_todo", assign, InvalidState, "locked").await;
    assert_eq!(team.raw.all(TODO, "attachedTo", &*document).await.len(), 1);
    team.member.ok("save_todo", json!({"todoId": todo, "done": true}), &["next opened"]).await;
    team.member
        .ok("get_document", json!({"documentId": document}), &["- [x] Paint the door"])
        .await;
}
