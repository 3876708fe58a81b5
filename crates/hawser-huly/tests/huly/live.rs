//! Against a real Huly. These write to the workspace in `HULY_WORKSPACE`, so use a spare one.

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
    let settings = Settings::new(home.path(), Config::default(), variable).unwrap();
    let client =
        Client::new(home.path(), settings, HttpSettings::from_variables(variable).unwrap());
    (client.within(&required("HULY_WORKSPACE")), home)
}

fn required(name: &str) -> String {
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
