//! The summary of a period, and an object's history.

use hawser_core::ErrorCode::ValidationError;
use serde_json::json;

use super::{Colleagues, on_both_servers, undo};

on_both_servers!(
    one_call_sums_up_who_did_what,
    a_history_has_earlier_values_even_from_before_the_period,
    what_is_created_again_under_its_id_is_in_the_history,
    nothing_is_told_of_a_space_that_one_cannot_see,
);

async fn one_call_sums_up_who_did_what(team: Colleagues) {
    let (owner, member, key, first) = (&team.owner, &team.member, &team.key, &team.first);
    let second = owner.issue(key, "Polish the lens", json!({})).await;
    let third = owner.issue(key, "A mistake", json!({})).await;
    owner.ok("delete_issue", json!({"identifier": third}), &[]).await;
    for status in ["In Progress", "Done"] {
        member.ok("update_issue", json!({"identifier": first, "statusName": status}), &[]).await;
    }
    member.ok("log_time", json!({"identifier": first, "hours": 1.5}), &[]).await;
    member.ok("add_comment", json!({"identifier": first, "message": "All **done**"}), &[]).await;
    let document = team.document(&format!("Notes {key}"), "One").await;
    member.ok("update_document", json!({"documentId": document, "markdown": "Two"}), &[]).await;
    member.ok("send_message", json!({"spaceId": key, "message": "Lunch?"}), &[]).await;

    let (ada, ben) = (&team.owner_name, &team.member_name);
    let work = format!("{ben}: status Backlog → Done; reported 1.5 h; commented \"All done\"");
    let expected = [
        &format!("Closed: 1 issue ({first})"),
        &format!("Created: 3 issues ({first}, {second}, {third})"),
        &format!("Deleted: 1 issue ({third})"),
        &format!(
            "- {first} Trim the wick · Done\n  - {ada}: created it (status Backlog, priority Urgent)"
        ),
        &format!("- {third} A mistake · no longer there"),
        &work,
        "!Lunch?",
    ];
    owner.ok("list_changes", json!({"projectIdentifier": key}), &expected).await;
    let expected = [
        &work,
        &format!("the document 'Notes {key}' · id {document}\n  - {ben}: edited the text"),
        &format!("- #{key}\n  - {ben}: wrote \"Lunch?\""),
        &format!("!{second} Polish"),
    ];
    let by_member = json!({"person": team.member_email, "since": "1h"});
    owner.ok("list_changes", by_member, &expected.map(String::as_str)).await;
    let later = json!({"projectIdentifier": key, "since": "2090-01-01"});
    owner.ok("list_changes", later, &["No changes"]).await;
    owner.fails("list_changes", json!({"until": "2020-01-01"}), ValidationError, "before").await;
}

async fn a_history_has_earlier_values_even_from_before_the_period(mut team: Colleagues) {
    let (owner, member, key, first) = (&team.owner, &team.member, &team.key, &team.first);
    let blocker = owner.issue(key, "Buy oil", json!({})).await;
    let milestone = json!({"projectIdentifier": key, "label": "Dusk", "targetDate": "2090-01-01"});
    owner.ok("create_milestone", milestone, &[]).await;
    let label = json!({"identifier": first, "labelName": format!("soot{key}")});
    owner.ok("add_label", label.clone(), &[]).await;
    let start = team.raw.issue(first).await["modifiedOn"].as_i64().unwrap() + 1;
    tokio::time::sleep(std::time::Duration::from_millis(30)).await;

    let update = json!({
        "identifier": first, "priority": "Low", "assignee": "me", "dueDate": "2090-03-04",
        "milestoneLabel": "Dusk",
    });
    member.ok("update_issue", update, &[]).await;
    member.ok("remove_label", label, &[]).await;
    member.ok("add_blocked_by", json!({"identifier": first, "blockedBy": blocker}), &[]).await;

    let since = jiff::Timestamp::from_millisecond(start).unwrap().to_string();
    let expected = [
        "priority Urgent → Low",
        &format!("assignee none → {}", team.member_name),
        "due date none → 2090-03-04",
        "milestone none → Dusk",
        &format!("removed the label 'soot{key}'"),
        &format!("blocked by {blocker}"),
        "!created it",
    ];
    owner.ok("list_changes", json!({"identifier": first, "since": since}), &expected).await;
    let whole = ["created it", &format!("added the label 'soot{key}'"), "Urgent → Low"];
    let history = member.ok("list_changes", json!({"identifier": first}), &whole).await;
    assert!(whole.map(|part| history.find(part)).is_sorted(), "{history}");
}

async fn what_is_created_again_under_its_id_is_in_the_history(team: Colleagues) {
    let (owner, key) = (&team.owner, &team.key);
    let import = |words: &str| {
        let csv = format!("Key,Title,Labels,Description,Comment\nA-1,Oil,{key},{words},Later");
        json!({"projectIdentifier": key, "csv": csv})
    };
    undo(owner, &owner.ok("import_issues", import("A slip"), &[]).await).await;
    owner.ok("import_issues", import("Mended"), &["Imported 1 of 1"]).await;
    let issue = json!({"identifier": format!("{key}-3")});
    owner.ok("get_issue", issue.clone(), &["Description\nMended"]).await;
    let label = json!({"identifier": issue["identifier"], "labelName": key});
    undo(owner, &owner.ok("remove_label", label, &[]).await).await;

    let history = owner.ok("list_changes", issue, &[]).await;
    let mut rest = history.as_str();
    for event in [
        "created it",
        "added the label",
        "deleted it",
        "created it",
        "added the label",
        "Imported: was A-1",
        "Later",
        "removed the label",
        "added the label",
    ] {
        rest = rest.split_once(event).unwrap_or_else(|| panic!("no {event:?} in {history}")).1;
    }
}

async fn nothing_is_told_of_a_space_that_one_cannot_see(mut team: Colleagues) {
    // From this test's start, so that one page holds it all in a workspace that has been used before.
    let start = team.raw.issue(&team.first).await["createdOn"].as_i64().unwrap();
    let period = json!({"since": jiff::Timestamp::from_millisecond(start).unwrap().to_string()});
    let name = format!("Secret {}", team.key);
    team.owner.ok("create_teamspace", json!({"name": name, "isPrivate": true}), &[]).await;
    let id =
        team.owner.create("create_document", json!({"teamspaceId": name, "title": name})).await;
    team.owner.ok("delete_document", json!({"documentId": id}), &[]).await;
    team.owner.ok("list_changes", period.clone(), &[&name]).await;
    let expected = [&team.first, &format!("!{name}"), "!call again"];
    team.member.ok("list_changes", period, &expected).await;
}
