//! Huly's Markdown on the fake, with ids and today's dates replaced.

use std::collections::BTreeSet;

use hawser_testkit::huly::{ADA, FakeHuly};
use insta::assert_snapshot;
use regex_lite::Regex;
use serde_json::{Value, json};

use super::assert_each_tool_is_covered;
use crate::client::{Home, Server, text, with};

const ID: &str = r"\b[0-9a-f]{24}\b";
const WRITE_ID: &str = r"\bw-[0-9a-f]{16}\b";

/// Calls tools in one workspace, and keeps what they answer.
struct Transcript {
    server: Server,
    called: BTreeSet<&'static str>,
    text: String,
}

impl Transcript {
    #[track_caller]
    fn call(&mut self, tool: &'static str, mut arguments: Value) -> String {
        if tool != "list_workspaces" {
            arguments["workspace"] = "acmeworks".into();
        }
        let result = self.server.call(tool, arguments);
        assert!(result["isError"] != true, "{tool}: {}", text(&result));
        assert!(result["structuredContent"].is_null(), "{tool}: {result}");
        self.called.insert(tool);
        self.text += &format!("=== {tool}\n{}\n", text(&result));
        text(&result).to_owned()
    }

    /// Makes a call, and gives the first id in its answer.
    #[track_caller]
    fn create(&mut self, tool: &'static str, arguments: Value) -> String {
        let answer = self.call(tool, arguments);
        Regex::new(ID).unwrap().find(&answer).expect(&answer).as_str().to_owned()
    }
}

#[test]
fn markdown() {
    let fake = FakeHuly::start().unwrap();
    let home = Home::new().with("HULY_URL", fake.url()).with("HULY_TOKEN", fake.token(ADA, None));
    let mut huly =
        Transcript { server: home.serve("huly"), called: BTreeSet::new(), text: String::new() };
    projects(&mut huly);
    issues(&mut huly);
    issue_parts(&mut huly);
    planning(&mut huly);
    documents(&mut huly);
    chat_and_organizations(&mut huly);
    let folder = tempfile::tempdir().unwrap();
    catching_up_and_files(&mut huly, folder.path());
    undo_and_query(&mut huly);
    assert_each_tool_is_covered(&home.json("tools huly"), |tool| huly.called.contains(tool), &[]);

    let mut text = huly.text.replace(&fake.url(), "URL");
    text = text.replace(folder.path().join("copy.txt").to_str().unwrap(), "PATH");
    text = Regex::new(WRITE_ID).unwrap().replace_all(&text, "WRITE").into_owned();
    text = Regex::new("%7C[0-9a-f]{24}").unwrap().replace_all(&text, "%7CID").into_owned();
    // The dates that the calls give are in the 2090s, and stay.
    for (pattern, name) in [(ID, "ID"), (r"20[0-8]\d-\d\d-\d\d", "DATE"), (r"\d\d:\d\d", "TIME")] {
        text = Regex::new(pattern).unwrap().replace_all(&text, name).into_owned();
    }
    assert_snapshot!("markdown", text);
}

fn projects(huly: &mut Transcript) {
    let project = json!({"projectIdentifier": "LENS"});
    huly.call(
        "create_project",
        json!({"name": "Lenses", "identifier": "LENS", "description": "Optics"}),
    );
    huly.call(
        "create_milestone",
        with(&project, json!({"label": "One", "targetDate": "2090-01-02"})),
    );
    huly.call("create_component", with(&project, json!({"label": "Glass", "lead": ADA})));
    huly.call("create_issue_status", json!({"name": "Review", "category": "InProgress"}));
    huly.call("create_label", json!({"title": "sharp", "color": "#D15045"}));
    huly.call("get_project", json!({"identifier": "LENS"}));
    for tool in ["list_milestones", "list_components", "list_labels"] {
        huly.call(tool, project.clone());
    }
    for tool in ["list_workspaces", "list_members", "list_projects", "list_issue_statuses"] {
        huly.call(tool, json!({}));
    }
}

fn issues(huly: &mut Transcript) {
    let issue = json!({"identifier": "LENS-1"});
    let fields = json!({
        "projectIdentifier": "LENS", "title": "Grind", "description": "Use **fine** grit.",
        "priority": "High", "dueDate": "2090-01-01", "assignee": ADA, "componentLabel": "Glass",
        "milestoneLabel": "One", "estimation": 2,
    });
    huly.call("create_issue", fields);
    for title in ["Polish", "Coat"] {
        huly.call("create_issue", json!({"projectIdentifier": "LENS", "title": title}));
    }
    huly.call("update_issue", with(&issue, json!({"statusName": "Review"})));
    huly.call("bulk_update_issues", json!({"identifiers": ["LENS-2"], "priority": "Low"}));
    huly.call("log_time", with(&issue, json!({"hours": 1.5})));
    huly.call("add_label", with(&issue, json!({"labelName": "sharp"})));
    huly.call("add_relation", with(&issue, json!({"relatedTo": "LENS-2"})));
    huly.call("add_blocked_by", with(&issue, json!({"blockedBy": "LENS-3"})));
    huly.call("set_parent", json!({"identifier": "LENS-2", "parentIdentifier": "LENS-1"}));
    huly.call("get_issue", issue.clone());
    huly.call("list_issues", json!({"projectIdentifier": "LENS", "priority": "High"}));
    huly.call("search_issues", json!({"query": "Grind"}));
    huly.call("remove_label", with(&issue, json!({"labelName": "sharp"})));
    huly.call("remove_relation", with(&issue, json!({"relatedTo": "LENS-2"})));
    huly.call("delete_issue", json!({"identifier": "LENS-3"}));
}

fn issue_parts(huly: &mut Transcript) {
    let issue = json!({"identifier": "LENS-1"});
    let id = huly.create("add_comment", with(&issue, json!({"message": "Started."})));
    let comment = with(&issue, json!({"commentId": id}));
    huly.call("update_comment", with(&comment, json!({"message": "Half done."})));
    huly.call("list_comments", issue.clone());
    huly.call("delete_comment", comment);

    let file = json!({"filename": "grit.txt", "contentBase64": "ZmluZQ=="});
    let attachment = json!({"attachmentId": huly.create("attach_file", with(&issue, file))});
    huly.call("list_attachments", issue.clone());
    huly.call("read_attachment", with(&issue, attachment.clone()));
    huly.call("delete_attachment", with(&issue, attachment));
}

fn planning(huly: &mut Transcript) {
    let project = json!({"projectIdentifier": "RIM"});
    huly.call("create_project", json!({"name": "Rims", "identifier": "RIM"}));
    huly.call("update_project", json!({"identifier": "RIM", "defaultStatus": "Todo"}));
    huly.call("update_members", with(&project, json!({"add": ["Ben Marsh"]})));
    let plan = json!({
        "newLabels": ["brass"], "newComponents": ["Metal"],
        "newMilestones": [{"label": "Two", "targetDate": "2090-02-01"}],
        "issues": [{"title": "Cast", "milestoneLabel": "Two", "estimation": 3}, {"title": "Turn", "parent": "Cast"}],
    });
    huly.call("create_issues", with(&project, plan));
    huly.call("list_issues", with(&project, json!({"columns": ["parent"], "sort": "title"})));
    huly.call("list_issues", with(&project, json!({"totalsBy": ["milestone"]})));
    huly.call("update_milestone", with(&project, json!({"label": "Two", "status": "InProgress"})));
    huly.call("update_component", with(&project, json!({"label": "Metal", "lead": ADA})));
    huly.call("update_label", json!({"labelName": "brass", "title": "bronze"}));
    huly.call("delete_from_tracker", with(&project, json!({"kind": "milestone", "name": "Two"})));
    huly.call("list_time_reports", json!({"identifier": "LENS-1"}));
    huly.call("import_issues", with(&project, json!({"csv": "Title,Priority\nEngrave,Highest"})));
    huly.call("export_issues", with(&project, json!({"columns": ["identifier", "title"]})));
    huly.call("move_issue", json!({"identifier": "RIM-3", "projectIdentifier": "LENS"}));
}

fn documents(huly: &mut Transcript) {
    let space = json!({"teamspaceId": huly.create("create_teamspace", json!({"name": "Notes"}))});
    let parent = huly.create("create_document", with(&space, json!({"title": "Index"})));
    let page = json!({"title": "Recipe", "markdown": "# Grit\n\n- coarse"});
    let document = json!({"documentId": huly.create("create_document", with(&space, page))});
    huly.call("rename_document", with(&document, json!({"title": "Method"})));
    huly.call("move_document", with(&document, json!({"parentId": parent})));
    huly.call("update_document", with(&document, json!({"markdown": "# Grit\n\n- medium"})));
    huly.call("edit_document", with(&document, json!({"oldText": "medium", "newText": "fine"})));
    huly.call("link_document", with(&document, json!({"identifier": "LENS-1"})));
    huly.call("get_document", document.clone());
    huly.call("list_teamspaces", json!({}));
    huly.call("list_documents", space);
    huly.call("search_documents", json!({"query": "Method"}));
    huly.call("delete_document", document);
}

fn chat_and_organizations(huly: &mut Transcript) {
    let channel = json!({"spaceId": huly.create("create_channel", json!({"name": "optics"}))});
    huly.call("start_direct_message", json!({"member": "Ben Marsh"}));
    huly.call("send_message", with(&channel, json!({"message": "Ready."})));
    huly.call("list_messages", channel);
    huly.call("list_channels", json!({}));

    let id = huly.create("create_organization", json!({"name": "Glassworks", "city": "Jena"}));
    huly.call("update_organization", json!({"organizationId": id, "description": "Sells blanks."}));
    huly.call("get_organization", json!({"organizationId": id}));
    huly.call("list_organizations", json!({}));
}

fn catching_up_and_files(huly: &mut Transcript, folder: &std::path::Path) {
    let post = json!({"spaceId": "optics", "message": "Ask @Ben."});
    let message = json!({"messageId": huly.create("add_comment", json!({"identifier": "LENS-2", "message": "Soon."}))});
    huly.call("send_message", post);
    huly.call("update_message", with(&message, json!({"message": "Now.", "addReaction": "👍"})));
    huly.call("list_changes", json!({"identifier": "LENS-2"}));
    huly.call("delete_message", message);
    huly.call("list_inbox", json!({}));
    huly.call("update_inbox", json!({"mark": "read", "all": true}));
    let slot =
        json!({"title": "Order grit", "start": "2090-01-02T09:00", "end": "2090-01-02T10:00"});
    huly.call("save_todo", slot);
    huly.call("get_my_day", json!({"date": "2090-01-02"}));

    let file = json!({"filename": "grit.txt", "contentBase64": "ZmluZQ==", "createDrive": true});
    let id = huly.create("upload_to_drive", with(&file, json!({"drive": "Shop"})));
    huly.call("list_drive", json!({"drive": "Shop"}));
    huly.call("save_attachment", json!({"attachmentId": id, "path": folder.join("copy.txt")}));
}

fn undo_and_query(huly: &mut Transcript) {
    let result = huly.call("update_issue", json!({"identifier": "LENS-1", "priority": "Low"}));
    huly.call("undo", json!({"id": result.rsplit_once("Undo: ").unwrap().1}));
    huly.call("query_objects", json!({}));
    huly.call("query_objects", json!({"class": "Event", "describe": true}));
    huly.call("query_objects", json!({"class": "Event", "fields": ["title", "date"]}));
}
