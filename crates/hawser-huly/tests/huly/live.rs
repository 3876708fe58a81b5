//! Against a real Huly. These write to `HULY_WORKSPACE` and `HULY_OTHER_WORKSPACE`, so use
//! spare ones.

use std::path::Path;

use hawser_core::environment::variable;
use hawser_core::http::HttpSettings;
use hawser_huly::{Config, Settings};
use serde_json::json;
use tempfile::TempDir;

use crate::harness::Client;
use crate::raw::{Raw, accounts};
use crate::scenario;

pub(crate) fn client() -> (Client, TempDir) {
    let home = tempfile::tempdir().unwrap();
    (client_in(home.path(), variable), home)
}

pub(crate) fn client_in(home: &Path, variable: impl Fn(&str) -> Option<String>) -> Client {
    let settings = Settings::new(home, Config::default(), &variable).unwrap();
    let client = Client::new(home, settings, HttpSettings::from_variables(&variable).unwrap());
    client.within(&required("HULY_WORKSPACE"))
}

pub(crate) fn required(name: &str) -> String {
    variable(name).unwrap_or_else(|| panic!("set {name}"))
}

pub(crate) async fn raw() -> Raw {
    let front = required("HULY_URL").trim_end_matches('/').to_owned();
    let token = match variable("HULY_TOKEN") {
        Some(token) => token,
        None => {
            let params =
                json!({"email": required("HULY_EMAIL"), "password": required("HULY_PASSWORD")});
            accounts(&front, None, "login", params).await["token"].as_str().unwrap().to_owned()
        }
    };
    Raw::open(&front, &token, &required("HULY_WORKSPACE")).await
}

#[tokio::test]
#[ignore = "needs HULY_URL"]
async fn every_tool_works_on_a_real_server() {
    let (client, _home) = client();
    scenario::run(&client, raw().await).await;
}

#[tokio::test]
#[ignore = "needs HULY_URL and HULY_OTHER_WORKSPACE"]
async fn two_workspaces_with_one_project_identifier_never_mix_on_a_real_server() {
    let slugs = [required("HULY_WORKSPACE"), required("HULY_OTHER_WORKSPACE")];
    let home = tempfile::tempdir().unwrap();
    let unpinned = |name: &str| variable(name).filter(|_| name != "HULY_WORKSPACE");
    let settings = Settings::new(home.path(), Config::default(), unpinned).unwrap();
    let client =
        Client::new(home.path(), settings, HttpSettings::from_variables(variable).unwrap());
    let key = scenario::fresh_identifier();
    let in_one = async |own: &str, other: &str| {
        let project = json!({"workspace": own, "name": key, "identifier": key});
        client.ok("create_project", project, &[]).await;
        let (own_words, other_words) = (format!("Only in {own}."), format!("!Only in {other}."));
        for number in 1..=3 {
            let more = json!({"workspace": own, "description": own_words, "assignee": "me"});
            let identifier = client.issue(&key, &own_words, more).await;
            assert_eq!(identifier, format!("{key}-{number}"));
            let issue = json!({"workspace": own, "identifier": identifier});
            client.ok("get_issue", issue, &[&format!("Description\n{own_words}")]).await;
        }
        let list = json!({"workspace": own, "projectIdentifier": key});
        client.ok("list_issues", list, &["(3)", &other_words]).await;
    };
    tokio::join!(in_one(&slugs[0], &slugs[1]), in_one(&slugs[1], &slugs[0]));
}
