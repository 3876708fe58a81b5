//! Passwords that must not be retried, and `hawser login huly`.

use futures_util::future::join_all;
use hawser_core::ErrorCode::{InvalidState, Unauthorized};
use hawser_core::ToolError;
use hawser_core::http::Http;
use hawser_huly::{LoggedIn, LoginMethod, Prompter, Settings, login};
use hawser_testkit::huly::{ADA, BEN, CODE, PASSWORD};
use serde_json::json;

use crate::harness::{Client, World, settings};

struct Answers<'a>(std::slice::Iter<'a, &'a str>);

impl Prompter for Answers<'_> {
    fn ask(&mut self, question: &str) -> Result<String, ToolError> {
        Ok(self.0.next().expect(question).to_string())
    }

    fn ask_secret(&mut self, question: &str) -> Result<String, ToolError> {
        self.ask(question)
    }
}

async fn log_in(
    settings: &Settings,
    method: LoginMethod,
    answers: &[&str],
) -> Result<LoggedIn, ToolError> {
    let mut answers = Answers(answers.iter());
    let outcome = login(settings, Http::default(), method, &mut answers).await;
    assert_eq!(answers.0.next(), None);
    outcome
}

fn logins(world: &World) -> usize {
    world.huly.take_requests().iter().filter(|request| *request == "login").count()
}

#[tokio::test]
async fn a_refused_password_is_tried_once_across_calls_and_processes() {
    let world = World::new();
    let wrong = [("HULY_EMAIL", ADA), ("HULY_PASSWORD", "example-passwort")];
    for _restart in 0..2 {
        let processes: Vec<_> = (0..6).map(|_| world.client(&wrong)).collect();
        join_all(
            processes
                .iter()
                .map(|it| it.fails("list_workspaces", json!({}), Unauthorized, "password")),
        )
        .await;
    }
    assert_eq!(logins(&world), 1);
    let stored = std::fs::read_to_string(world.home.path().join("huly/logins.json")).unwrap();
    assert!(!stored.contains("passwort"));
    world.user(ADA).ok("list_workspaces", json!({}), &["acmeworks"]).await;
}

#[tokio::test]
async fn a_mailed_code_gets_a_running_server_past_a_locked_password() {
    let world = World::new();
    for wrong in ["a", "b", "c", "d", "e"] {
        let client = world.client(&[("HULY_EMAIL", ADA), ("HULY_PASSWORD", wrong)]);
        client.fails("list_workspaces", json!({}), Unauthorized, "does not accept").await;
    }
    let ada = world.user(ADA);
    ada.fails("list_workspaces", json!({}), Unauthorized, "locked").await;
    let settings = world.settings(&[("HULY_EMAIL", ADA)]);
    assert!(log_in(&settings, LoginMethod::MailedCode, &["000000"]).await.is_err());
    let done = log_in(&settings, LoginMethod::MailedCode, &["271 828"]).await.unwrap();
    assert_eq!((done.name.as_str(), done.workspaces.len()), ("Ada Quill", 2));
    ada.ok("list_workspaces", json!({}), &["(2)"]).await;

    // Should the stored token stop working, the password has its chance again.
    let stored = std::fs::read_to_string(&done.file).unwrap();
    std::fs::write(&done.file, stored.replace("fake-secret", "expired")).unwrap();
    world.user(ADA).ok("list_workspaces", json!({}), &["(2)"]).await;
}

#[tokio::test]
async fn a_second_factor_needs_the_login_command() {
    let world = World::new();
    world.huly.switch(|it| it.needs_second_factor = true);
    let ada = world.user(ADA);
    ada.fails("list_workspaces", json!({}), Unauthorized, "hawser login huly").await;
    let pending = world.client(&[("HULY_TOKEN", &(world.huly.token(ADA, None) + ".pending"))]);
    pending.fails("list_workspaces", json!({}), Unauthorized, "second factor").await;
    log_in(&world.settings(&[]), LoginMethod::Password, &[ADA, PASSWORD, CODE]).await.unwrap();
    ada.ok("list_workspaces", json!({}), &["(2)"]).await;
}

#[tokio::test]
async fn a_pasted_token_is_stored_for_the_user_and_that_address_and_account_alone() {
    let (world, other) = (World::new(), World::new());
    let bare = settings(world.home.path(), &[]);
    let answers = [
        &*format!("{}/workbench/acmeworks", world.huly.url()),
        &format!("\"{}\"", world.huly.token(BEN, None)),
    ];
    let done = log_in(&bare, LoginMethod::PastedToken, &answers).await.unwrap();
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&done.file.metadata().unwrap().permissions())
            & 0o777,
        0o600
    );
    assert!(bare.has_credentials());
    Client::new(world.home.path(), bare, Default::default())
        .ok("list_members", json!({}), &["Ben Marsh · me"])
        .await;
    world.client(&[("HULY_EMAIL", BEN)]).ok("list_workspaces", json!({}), &["(1)"]).await;
    world.user(ADA).ok("list_workspaces", json!({}), &["(2)"]).await;
    let elsewhere = world.client(&[("HULY_URL", &other.huly.url())]);
    elsewhere.fails("list_workspaces", json!({}), Unauthorized, "No complete").await;
    assert!(other.huly.take_requests().is_empty());

    let newer = r#"{"version": 2}"#;
    std::fs::write(&done.file, newer).unwrap();
    let refusal =
        log_in(&world.settings(&[]), LoginMethod::PastedToken, &answers[1..]).await.unwrap_err();
    assert!(refusal.code == InvalidState && refusal.message.contains("newer"));
    assert_eq!(std::fs::read_to_string(&done.file).unwrap(), newer);
}
