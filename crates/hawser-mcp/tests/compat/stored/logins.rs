//! A saved Huly login, and the settings in `config.toml` that choose what is served with it.

use std::fs;

use hawser_testkit::huly::FakeHuly;
use serde_json::json;

use super::{recorded, released_home};
use crate::client::{items, text};

#[test]
fn the_login_and_the_settings_are_used() {
    let fake = FakeHuly::start().unwrap();
    let home = released_home();
    let file = home.path().join("huly/logins.json");
    let saved = fs::read_to_string(&file).unwrap();
    fs::write(&file, saved.replace(recorded()["hulyUrl"].as_str().unwrap(), &fake.url())).unwrap();

    // The login alone has Huly served, and `listing = "full"` has its tools listed.
    let mut server = home.serve("");
    let listed = server.request("tools/list", json!({}));
    assert!(items(&listed["result"]["tools"]).iter().any(|tool| tool["name"] == "huly_get_issue"));
    let workspaces = server.call("huly_list_workspaces", json!({}));
    let shown = text(&workspaces);
    assert!(shown.contains("acmeworks") && !shown.contains("sidegarden"), "{shown}");
    server.ok("huly_create_teamspace", json!({"workspace": "acmeworks", "name": "Notes"}));
    let spaces = fake.objects("acmeworks", "document:class:Teamspace");
    assert!(spaces.iter().any(|space| space["name"] == "Notes"));
}
