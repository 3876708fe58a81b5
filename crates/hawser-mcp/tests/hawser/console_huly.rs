//! What the console shows of a write to Huly, and its undo.

use hawser_testkit::huly::{ADA, BEN, FakeHuly, TOKEN_PREFIX};
use serde_json::{Value, json};

use crate::console::Console;
use crate::{hawser, json_of};

struct Team {
    console: Console,
    huly: FakeHuly,
}

fn login(huly: &FakeHuly, email: &str) -> [(&'static str, String); 2] {
    [("HULY_URL", huly.url()), ("HULY_TOKEN", huly.token(email, None))]
}

impl Team {
    /// Ada's console, and the issue TSK-1.
    fn start() -> Self {
        let huly = FakeHuly::start().unwrap();
        let team = Self { console: Console::with_variables(&login(&huly, ADA)), huly };
        team.write(ADA, "create_issue projectIdentifier=TSK title=Lamp description=Old");
        team
    }

    /// Makes a write as `email`, and gives its id.
    fn write(&self, email: &str, call: &str) -> Value {
        let line = format!("call huly {call} workspace=acmeworks --json");
        let mut command = hawser(&self.console.home, &line.split(' ').collect::<Vec<_>>());
        command.envs(login(&self.huly, email));
        json_of(command, 0);
        self.console.ask("log", json!({"limit": 1}))["result"]["writes"][0]["id"].take()
    }

    fn changes(&self, id: &Value) -> Value {
        let answer = self.console.ask("changes", json!({"id": id}));
        assert!(!answer.to_string().contains(TOKEN_PREFIX));
        answer["result"].clone()
    }

    fn title(&self) -> Value {
        self.huly.objects("acmeworks", "tracker:class:Issue")[0]["title"].clone()
    }
}

fn row(changes: &Value, label: &str) -> Value {
    let rows = changes["objects"][0]["fields"].as_array().unwrap();
    let row = rows.iter().find(|row| row["label"] == label).expect(label);
    json!([row["before"], row["after"]])
}

#[test]
fn a_write_shows_its_values_before_and_after_and_is_undone_through_the_journal() {
    let team = Team::start();
    let id = team.write(
        ADA,
        "update_issue identifier=TSK-1 title=Lantern statusName=Done assignee=Ben description=New",
    );
    let changes = team.changes(&id);
    assert_eq!(
        [&changes["objects"][0]["name"], &changes["objects"][0]["event"]],
        ["TSK-1", "updated"]
    );
    assert_eq!(row(&changes, "title"), json!(["Lamp", "Lantern"]));
    assert_eq!(row(&changes, "status"), json!(["Backlog", "Done"]));
    assert_eq!(row(&changes, "assignee"), json!(["", "Ben Marsh"]));
    assert_eq!(row(&changes, "description"), json!(["Old", "New"]));
    assert_eq!(changes["undone_at"], Value::Null);

    let undone = team.console.ask("undo", json!({"id": id}));
    assert!(undone["result"]["report"].as_str().unwrap().starts_with("Undid update_issue."));
    assert_eq!(team.title(), "Lamp");
    let changes = team.changes(&id);
    assert!(changes["undone_at"].is_string());
    assert_eq!(row(&changes, "description"), json!(["Old", null]), "the new text is gone");
    let log = team.console.ask("log", json!({"tool": "undo", "limit": 9}));
    assert_eq!(log["result"]["writes"][0]["arguments"]["id"], id);
}

#[test]
fn with_huly_down_the_changes_are_shown_by_their_ids() {
    let team = Team::start();
    let id = team.write(ADA, "update_issue identifier=TSK-1 statusName=Done priority=high");
    team.huly.switch(|it| it.is_down = true);
    let changes = team.changes(&id);
    assert!(changes["lookup_error"].is_object());
    assert_eq!(
        row(&changes, "status"),
        json!(["'tracker:status:Backlog'", "'tracker:status:Done'"])
    );
}

#[test]
fn the_console_undoes_no_other_accounts_write_and_calls_no_other_tool_of_hulys() {
    let team = Team::start();
    let bens = team.write(BEN, "update_issue identifier=TSK-1 title=Lantern");
    assert_eq!(team.changes(&bens)["lookup_error"]["code"], "NOT_FOUND");
    for id in [bens, json!("w-absent")] {
        assert_eq!(team.console.ask("undo", json!({"id": id}))["error"]["code"], "NOT_FOUND");
    }
    assert_eq!(team.title(), "Lantern");
    for tool in ["undo", "huly_undo", "update_issue"] {
        assert_eq!(team.console.ask("call", json!({"tool": tool}))["error"]["code"], "NOT_FOUND");
    }

    let deletion = team.write(ADA, "delete_issue identifier=TSK-1");
    assert_eq!(team.changes(&deletion)["permanent"], json!(["deleted TSK-1 for good"]));
    assert_eq!(team.console.ask("undo", json!({"id": deletion}))["error"]["code"], "INVALID_STATE");
}
