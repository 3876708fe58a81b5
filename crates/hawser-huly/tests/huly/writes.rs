//! Writes whose request or reply is lost.

use hawser_core::ErrorCode::{OutcomeUnknown, RateLimited, Unauthorized, ValidationError};
use hawser_core::http::HttpSettings;
use hawser_testkit::huly::{ADA, WriteFault};
use serde_json::{Value, json};

use crate::harness::{ACME, Client, ISSUE, World};

/// Each kind of write, in an order in which each builds on the last.
fn writes(document: &str) -> Vec<(&'static str, Value)> {
    vec![
        ("create_label", json!({"title": "oil"})),
        ("create_issue_status", json!({"name": "Review", "category": "InProgress"})),
        ("create_project", json!({"name": "Buoy", "identifier": "BUOY"})),
        (
            "create_milestone",
            json!({"projectIdentifier": "LAMP", "label": "Spring", "targetDate": "2027-03-21"}),
        ),
        (
            "create_issue",
            json!({"projectIdentifier": "TSK", "title": "New", "description": "Text", "labels": ["oil"]}),
        ),
        (
            "update_issue",
            json!({"identifier": "LAMP-1", "title": "Renamed", "description": "Other"}),
        ),
        ("bulk_update_issues", json!({"identifiers": ["LAMP-1", "LAMP-2"], "priority": "Low"})),
        ("add_comment", json!({"identifier": "LAMP-1", "message": "Hello"})),
        ("log_time", json!({"identifier": "LAMP-1", "hours": 2})),
        ("add_label", json!({"identifier": "LAMP-1", "labelName": "wick"})),
        ("remove_label", json!({"identifier": "LAMP-1", "labelName": "wick"})),
        ("add_relation", json!({"identifier": "LAMP-1", "relatedTo": "LAMP-2"})),
        ("attach_file", json!({"identifier": "LAMP-1", "filename": "a", "contentBase64": "YQ=="})),
        ("set_parent", json!({"identifier": "LAMP-2", "parentIdentifier": "LAMP-1"})),
        ("delete_issue", json!({"identifier": "LAMP-3"})),
        (
            "create_issues",
            json!({"projectIdentifier": "LAMP", "newLabels": ["rust"], "issues": [
                {"title": "Epic", "milestoneLabel": "Spring"},
                {"title": "Part", "parent": "Epic", "labels": ["rust", "oil"]},
            ]}),
        ),
        (
            "import_issues",
            json!({"projectIdentifier": "BUOY", "csv": "Title,Parent,Tags,Comment\nA,,tar,Hi\nB,A,oil,"}),
        ),
        ("update_label", json!({"labelName": "oil", "title": "grease"})),
        ("update_members", json!({"projectIdentifier": "LAMP", "addOwners": ["Ben"]})),
        ("move_issue", json!({"identifier": "LAMP-1", "projectIdentifier": "BUOY"})),
        (
            "delete_from_tracker",
            json!({"kind": "milestone", "name": "Spring", "projectIdentifier": "LAMP"}),
        ),
        ("delete_from_tracker", json!({"kind": "label", "name": "rust"})),
        ("start_direct_message", json!({"member": "Ben"})),
        ("send_message", json!({"spaceId": "general", "message": "Hello"})),
        ("create_document", json!({"teamspaceId": "Manuals", "title": "Second"})),
        (
            "edit_document",
            json!({"documentId": document, "oldText": "lamp", "newText": "lamp oil"}),
        ),
    ]
}

/// What is stored, without what differs from run to run.
async fn outcome(world: &World, ada: &Client, document: &str) -> Value {
    let classes = [
        ISSUE,
        "tracker:class:Project",
        "tracker:class:IssueStatus",
        "task:class:TaskType",
        "task:class:ProjectType",
        "tracker:class:Milestone",
        "tracker:class:TimeSpendReport",
        "tags:class:TagElement",
        "tags:class:TagReference",
        "chunter:class:ChatMessage",
        "chunter:class:DirectMessage",
        "attachment:class:Attachment",
        "document:class:Document",
    ];
    let sketch = |object: Value| {
        let counts = [
            "title",
            "priority",
            "comments",
            "labels",
            "subIssues",
            "attachments",
            "reportedTime",
            "refCount",
        ];
        let lengths = ["relations", "statuses", "parents", "members", "owners"]
            .map(|field| object[field].as_array().map(Vec::len));
        json!([counts.map(|field| &object[field]), lengths, object.as_object().unwrap().len()])
    };
    let text = ada.ok("get_document", json!({"documentId": document}), &[]).await;
    let stored = classes
        .map(|class| world.huly.objects(ACME, class).into_iter().map(sketch).collect::<Value>());
    json!([stored, text.split_once("## Text").unwrap().1])
}

/// Makes every write, with `fault` befalling the request at `position` in each.
async fn day_with(fault: WriteFault, position: usize) -> Value {
    let (world, _) = World::with_issue().await;
    // With this token an outage is met at the socket, without pauses for the account service.
    let start = || world.client(&[("HULY_TOKEN", &world.huly.token(ADA, Some(ACME)))]).within(ACME);
    let mut ada = start();
    ada.issue("LAMP", "Second", json!({})).await;
    ada.issue("LAMP", "Third", json!({"parentIdentifier": "LAMP-2"})).await;
    ada.ok("create_teamspace", json!({"name": "Manuals"}), &[]).await;
    let new = json!({"teamspaceId": "Manuals", "title": "First", "markdown": "The lamp"});
    let document = ada.create("create_document", new).await;
    for (number, (tool, mut arguments)) in writes(&document).into_iter().enumerate() {
        arguments["client_request_id"] = format!("write-{number}").into();
        world.huly.switch(|it| {
            it.write_faults = [vec![WriteFault::None; position], vec![fault]].concat()
        });
        if (tool, fault) == ("bulk_update_issues", WriteFault::Forbidden) {
            // There a refusal is one issue's result, and final.
            world.huly.switch(|it| it.write_faults.clear());
        }
        let first = ada.call(tool, arguments.clone()).await;
        world.huly.switch(|it| (it.is_down, it.write_faults) = (false, Vec::new()));
        if let Err(error) = &first {
            assert!(
                matches!(fault, WriteFault::Crash | WriteFault::Forbidden),
                "{tool}: {error:?}"
            );
            ada = start();
        }
        let second = ada.ok(tool, arguments, &[]).await;
        assert_eq!(first.unwrap_or(second.clone()), second);
    }
    outcome(&world, &ada, &document).await
}

#[tokio::test]
async fn every_write_happens_once_whatever_befalls_any_of_its_steps() {
    let expected = day_with(WriteFault::None, 0).await;
    let anywhere = |fault| [(fault, 0), (fault, 1), (fault, 2)];
    let others =
        [(WriteFault::LostRequest, 0), (WriteFault::Forbidden, 1), (WriteFault::RateLimit(1), 0)];
    let cases = [anywhere(WriteFault::LostReply), anywhere(WriteFault::Crash), others]
        .into_iter()
        .flatten();
    let check = async |(fault, position)| {
        assert_eq!(day_with(fault, position).await, expected, "{fault:?} {position}")
    };
    futures_util::future::join_all(cases.map(check)).await;
}

#[tokio::test]
async fn an_outcome_that_cannot_be_learnt_is_reported_as_unknown() {
    let (world, ada) = World::with_issue().await;
    let issue = json!({"projectIdentifier": "LAMP", "title": "Second", "client_request_id": "a"});
    world.huly.switch(|it| it.write_faults = vec![WriteFault::None, WriteFault::Crash]);
    let error = ada.fails("create_issue", issue.clone(), OutcomeUnknown, "Look for LAMP-2").await;
    assert!(!error.is_retryable);
    world.huly.switch(|it| it.is_down = false);
    ada.ok("create_issue", issue, &["LAMP-2"]).await;
    assert_eq!(ada.issue("LAMP", "Third", json!({})).await, "LAMP-3");
}

#[tokio::test]
async fn a_request_id_replays_within_its_workspace_only() {
    let (world, ada) = World::with_issue().await;
    let issue = |workspace, title| json!({"workspace": workspace, "projectIdentifier": "TSK", "title": title, "client_request_id": "a"});
    let first = ada.ok("create_issue", issue(ACME, "One"), &[]).await;
    assert_eq!(world.user(ADA).ok("create_issue", issue("Acme Works", "One"), &[]).await, first);
    ada.fails("create_issue", issue(ACME, "Two"), ValidationError, "other arguments").await;
    ada.ok("create_issue", issue("sidegarden", "Two"), &["TSK-1: Two"]).await;
    assert_eq!(world.huly.objects(ACME, ISSUE).len(), 2);
}

#[tokio::test]
async fn a_refusal_is_plain_and_a_long_rate_limit_is_not_waited_for() {
    let (world, ada) = World::with_issue().await;
    let comment = json!({"identifier": "LAMP-1", "message": "Hello"});
    world
        .huly
        .switch(|it| it.write_faults = vec![WriteFault::Forbidden, WriteFault::RateLimit(600_000)]);
    ada.fails("add_comment", comment.clone(), Unauthorized, "does not allow").await;
    ada.fails("add_comment", comment, RateLimited, "rate limit").await;
    world.huly.take_requests();
    ada.fails("list_projects", json!({}), RateLimited, "rate limit").await;
    assert!(world.huly.take_requests().is_empty());
}

#[tokio::test]
async fn a_burst_of_calls_reaches_the_server_two_transactions_at_a_time() {
    let (world, ada) = World::with_issue().await;
    world.huly.switch(|it| it.delay = std::time::Duration::from_millis(20));
    futures_util::future::join_all((0..20).map(|_| ada.issue("LAMP", "At once", json!({})))).await;
    assert!(world.huly.most_transactions_at_once() <= 2);
}

#[tokio::test]
async fn first_writes_from_several_processes_at_once_make_one_profile() {
    let world = World::new();
    let classes =
        ["contact:class:Person", "contact:class:SocialIdentity", "contact:class:PersonSpace"];
    let counts = || classes.map(|class| world.huly.objects(ACME, class).len());
    let [people, identities, spaces] = counts();
    world.huly.switch(|it| it.delay = std::time::Duration::from_millis(20));
    let first_write = async |_| world.user(ADA).issue("TSK", "At once", json!({})).await;
    futures_util::future::join_all((0..4).map(first_write)).await;
    assert_eq!(counts(), [people + 1, identities + 2, spaces + 1]);
}

#[tokio::test]
async fn a_line_that_falls_silent_is_given_up_and_a_slow_write_is_not_doubled() {
    let (world, ada) = World::with_issue().await;
    let hasty = HttpSettings { timeout: std::time::Duration::from_secs(2), ca_file: None };
    let settings = world.settings(&[("HULY_TOKEN", &world.huly.token(ADA, None))]);
    let client = Client::new(world.home.path(), settings, hasty).within(ACME);
    world.huly.switch(|it| it.write_faults = vec![WriteFault::Silence]);
    let comment = json!({"identifier": "LAMP-1", "message": "Hello", "client_request_id": "a"});
    // On a busy machine the short timeout may cost this call its answer, but never its effect.
    client.call("add_comment", comment.clone()).await.ok();
    world.huly.switch(|it| it.write_faults.clear());
    ada.ok("add_comment", comment, &[]).await;
    assert_eq!(world.huly.objects(ACME, "chunter:class:ChatMessage").len(), 1);
}

#[tokio::test]
async fn a_write_that_arrived_is_looked_up_and_not_sent_again() {
    let (world, ada) = World::with_issue().await;
    world.huly.take_requests();
    world.huly.switch(|it| it.write_faults = vec![WriteFault::LostReply; 2]);
    ada.ok(
        "update_issue",
        json!({"identifier": "LAMP-1", "title": "New", "description": "Text"}),
        &[],
    )
    .await;
    let mut sent = world.huly.take_requests();
    sent.retain(|request| request == "tx" || request == "updateContent");
    assert_eq!(sent, ["tx", "updateContent"]);
}
