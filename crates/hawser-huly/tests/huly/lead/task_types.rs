//! A project type with two task types and custom fields, stored as the web app's settings store them.

use hawser_core::ErrorCode::{InvalidState, NotFound, ValidationError};
use serde_json::{Value, json};

use super::Project;
use crate::harness::{Client, ISSUE};
use crate::raw::{Raw, new_id};
use crate::scenario::fresh_identifier;

async fn define(raw: &mut Raw, class: &str, id: &str, attributes: Value) {
    let object = json!({"_id": id, "_class": class, "space": "core:space:Model"});
    raw.send(raw.tx("TxCreateDoc", &object, json!({"attributes": attributes}))).await;
}

/// Defines the project type `name`, with the task types Ticket and Bug. Gives the mixin of Bug.
async fn define_help_desk(raw: &mut Raw, name: &str) -> String {
    let [project_type, project_mixin, new_bug, severities] = [(); 4].map(|()| new_id());
    let mixin = |extends| json!({"extends": extends, "kind": 2, "label": "embedded:embedded:Data"});
    define(raw, "core:class:Mixin", &project_mixin, mixin("tracker:class:Project")).await;
    let status = json!({
        "ofAttribute": "tracker:attribute:IssueStatus", "name": "New bug", "category": "task:statusCategory:ToDo",
    });
    define(raw, "tracker:class:IssueStatus", &new_bug, status).await;
    let mut mixins = Vec::new();
    let mut kinds = Vec::new();
    for (kind, first) in [("Ticket", "tracker:status:Todo"), ("Bug", &new_bug)] {
        let [id, target] = [new_id(), new_id()];
        define(raw, "core:class:Class", &target, mixin(ISSUE)).await;
        let attributes = json!({
            "name": kind, "kind": "both", "parent": project_type, "descriptor": "tracker:descriptors:Issue",
            "ofClass": ISSUE, "targetClass": target, "statusClass": "tracker:class:IssueStatus",
            "statuses": [first, "tracker:status:Done"], "statusCategories": [],
        });
        define(raw, "task:class:TaskType", &id, attributes).await;
        mixins.push(target);
        kinds.push(id);
    }
    let attributes = json!({
        "name": name, "description": "", "descriptor": "tracker:descriptors:ProjectType", "tasks": kinds,
        "statuses": [], "roles": 0, "targetClass": project_mixin, "classic": true,
    });
    define(raw, "task:class:ProjectType", &project_type, attributes).await;
    let choices = json!({"name": name, "enumValues": ["S1 data loss", "S2 slow", "Cosmetic"]});
    define(raw, "core:class:Enum", &severities, choices).await;
    let choice = json!({"_class": "core:class:EnumOf", "of": severities});
    for (label, kind) in [
        ("Severity", choice.clone()),
        ("Seen as", json!({"_class": "core:class:ArrOf", "of": choice})),
        ("Users", json!({"_class": "core:class:TypeNumber"})),
        ("Found on", json!({"_class": "core:class:TypeDate"})),
        ("Regression", json!({"_class": "core:class:TypeBoolean"})),
        ("Tester", json!({"_class": "core:class:RefTo", "to": "contact:mixin:Employee"})),
        ("Cause", json!({"_class": "core:class:RefTo", "to": ISSUE})),
    ] {
        let attribute = json!({
            "attributeOf": mixins[1], "name": format!("custom{}", label.replace(' ', "")), "isCustom": true,
            "label": format!("embedded:embedded:{label}"), "type": kind,
        });
        define(raw, "core:class:Attribute", &new_id(), attribute).await;
    }
    mixins.remove(1)
}

fn fields(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

pub(super) async fn use_task_types_and_custom_fields(client: &Client, raw: &mut Raw) {
    let type_name = format!("Help desk {}", fresh_identifier());
    let mixin = define_help_desk(raw, &type_name).await;
    let project =
        Project::new(client, json!({"projectType": type_name, "defaultAssignee": "me"})).await;
    // A change of its own makes the client read the model again, whether or not the broadcasts have come.
    let status = json!({"name": project.named("Parked"), "category": "Todo", "taskType": "bug"});
    client.ok("create_issue_status", status, &["the task type bug"]).await;
    let bug =
        format!("- Bug · statuses New bug, {}, Done · custom fields ", project.named("Parked"));
    let expected = [
        "- Ticket · statuses Todo, Done\n",
        &bug,
        "Severity (S1 data loss | S2 slow | Cosmetic)",
        "Default assignee: ",
    ];
    client.ok("get_project", json!({"identifier": project.key}), &expected).await;

    project
        .ok(
            "create_issue",
            json!({"title": "Printer jam"}),
            &["taskType Ticket", "status Todo", "assignee "],
        )
        .await;
    let all = fields(&[
        ("severity", "s1 data loss"),
        ("Seen as", "S2 slow, cosmetic"),
        ("Users", "12"),
        ("Found on", "2027-03-04"),
        ("Regression", "yes"),
        ("Tester", "me"),
        ("Cause", &project.issue(1)),
    ]);
    let crash =
        json!({"title": "Crash", "statusName": "New bug", "assignee": "none", "customFields": all});
    project
        .ok("create_issue", crash, &["taskType Bug", "Severity S1 data loss", "!assignee"])
        .await;
    project
        .ok("create_issue", json!({"title": "Typo", "taskType": "bug"}), &["status New bug"])
        .await;
    let (jam, crash) = (raw.issue(&project.issue(1)).await, raw.issue(&project.issue(2)).await);
    let stored = json!({
        "customSeverity": "S1 data loss", "customSeenas": ["S2 slow", "Cosmetic"], "customUsers": 12,
        "customFoundon": 1_804_118_400_000_u64, "customRegression": true, "customTester": jam["assignee"],
        "customCause": jam["_id"],
    });
    assert!(jam["assignee"].is_string() && crash["assignee"].is_null());
    for (name, value) in stored.as_object().unwrap() {
        assert_eq!(crash[&mixin][name], *value, "{name}");
    }
    let cause = format!("Cause: {}", project.issue(1));
    project
        .shows(
            2,
            &[
                "Type: Bug",
                "Severity: S1 data loss",
                "Seen as: S2 slow, Cosmetic",
                "Found on: 2027-03-04",
                "Regression: yes",
                &cause,
            ],
        )
        .await;

    for (mut wrong, code, expected) in [
        (json!({"taskType": "Ticket", "statusName": "New bug"}), NotFound, "Known: Todo, Done"),
        (
            json!({"customFields": fields(&[("Severity", "S2 slow")])}),
            NotFound,
            "Unknown custom field",
        ),
        (
            json!({"taskType": "Bug", "customFields": fields(&[("Severity", "S9")])}),
            NotFound,
            "Known: S1 data loss",
        ),
        (
            json!({"taskType": "Bug", "customFields": fields(&[("Users", "1,500")])}),
            ValidationError,
            "thousands",
        ),
    ] {
        wrong["title"] = json!("Never");
        client.fails("create_issue", project.with(wrong), code, expected).await;
    }
    let update = json!({"identifier": project.issue(2), "customFields": fields(&[("Severity", "Cosmetic"), ("Users", "")])});
    let result = client
        .ok("update_issue", update, &["Severity S1 data loss → Cosmetic", "Users cleared (was 12)"])
        .await;
    project.shows(2, &["Severity: Cosmetic", "!Users", "Regression: yes"]).await;
    project.undo(&result, &[]).await;

    for (filter, expected) in [
        (json!({"taskType": "Bug"}), &[2, 3][..]),
        (
            json!({"customFields": fields(&[("Severity", "S1 data loss"), ("Seen as", "Cosmetic")])}),
            &[2],
        ),
        (json!({"customFields": fields(&[("Severity", "Cosmetic")])}), &[]),
        (json!({"customFields": fields(&[("Users", "none")]), "taskType": "Bug"}), &[3]),
    ] {
        assert_eq!(project.found(filter.clone()).await, expected, "{filter}");
    }
    project
        .ok(
            "list_issues",
            json!({"columns": ["taskType", "Users"], "sort": "Severity"}),
            &["| Bug | 12 | Crash |"],
        )
        .await;
    project
        .ok(
            "list_issues",
            json!({"totalsBy": ["severity"]}),
            &["| S1 data loss | 1 |", "| (none) | 2 |"],
        )
        .await;

    let csv = "Title,Type,Custom field (Severity),Found on\nSlow start,Bug,S2 slow,25/03/2027\nNew chair,Ticket,S2 slow,";
    project
        .ok(
            "import_issues",
            json!({"csv": csv}),
            &["Severity → custom field", "task type lacks: Severity"],
        )
        .await;
    project.shows(4, &["Type: Bug", "Severity: S2 slow", "Found on: 2027-03-25"]).await;
    let elsewhere = json!({"identifier": project.issue(1), "projectIdentifier": Project::new(client, json!({})).await.key});
    client.fails("move_issue", elsewhere, InvalidState, "another type of project").await;
    remove_status(&project).await;
}

async fn remove_status(project: &Project<'_>) {
    let client = project.client;
    let parked = project.named("Parked");
    let status = json!({"kind": "status", "name": parked});
    client
        .ok("update_issue", json!({"identifier": project.issue(3), "statusName": parked}), &[])
        .await;
    client.fails("delete_from_tracker", status.clone(), InvalidState, &project.issue(3)).await;
    client
        .ok("update_issue", json!({"identifier": project.issue(3), "statusName": "Done"}), &[])
        .await;
    client.ok("delete_from_tracker", status, &["out of every workflow", "!Undo"]).await;
    client.ok("get_project", json!({"identifier": project.key}), &["statuses New bug, Done"]).await;
    client
        .fails(
            "delete_from_tracker",
            json!({"kind": "status", "name": "tracker:status:Done"}),
            InvalidState,
            "only status",
        )
        .await;
}
