//! A catalogue on a fake or a real server, and short ways to call it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Mutex};

use hawser_core::guard::{ApprovalMode, Guard};
use hawser_core::http::{Http, HttpSettings};
use hawser_core::{Call, CallError, Catalogue, ErrorCode, Naming, Selection, ToolError};
use hawser_huly::{Config, Settings};
use hawser_testkit::huly::{ADA, FakeHuly, PASSWORD};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::raw::Raw;

pub(crate) const ACME: &str = "acmeworks";
pub(crate) const ISSUE: &str = "tracker:class:Issue";

pub(crate) struct Client {
    pub(crate) catalogue: Catalogue,
    /// Added to each call that names none.
    pub(crate) workspace: Option<String>,
    pub(crate) called: Mutex<BTreeSet<String>>,
    /// The fake whose requests are counted, which needs the calls to come one at a time.
    pub(crate) counted_on: Option<Arc<FakeHuly>>,
    /// By tool, how many requests its successful calls sent there.
    pub(crate) request_counts: Mutex<BTreeMap<String, BTreeSet<usize>>>,
}

pub(crate) fn settings(home: &Path, variables: &[(&str, &str)]) -> Settings {
    let variable = |name: &str| variables.iter().rfind(|it| it.0 == name).map(|it| it.1.to_owned());
    Settings::new(home, Config::default(), variable).unwrap()
}

impl Client {
    pub(crate) fn new(home: &Path, settings: Settings, http: HttpSettings) -> Self {
        let service =
            hawser_huly::service(settings, Http::new(http), Guard::new(home, ApprovalMode::Ask));
        let catalogue = Catalogue::new(vec![service], Naming::Bare, &Selection::default()).unwrap();
        Self {
            catalogue,
            workspace: None,
            called: Mutex::default(),
            counted_on: None,
            request_counts: Mutex::default(),
        }
    }

    pub(crate) fn within(self, workspace: &str) -> Self {
        Self { workspace: Some(workspace.to_owned()), ..self }
    }

    pub(crate) async fn call(&self, tool: &str, mut arguments: Value) -> Result<String, ToolError> {
        if let Some(workspace) = &self.workspace
            && tool != "list_workspaces"
            && arguments.get("workspace").is_none()
        {
            arguments["workspace"] = json!(workspace);
        }
        let take_count = || self.counted_on.as_ref().map(|fake| fake.take_requests().len());
        take_count();
        match self.catalogue.call(tool, arguments, Call::default()).await {
            Ok(output) => {
                let mut counts = self.request_counts.lock().unwrap();
                counts.entry(tool.to_owned()).or_default().extend(take_count());
                self.called.lock().unwrap().insert(tool.to_owned());
                Ok(output.text())
            }
            Err(CallError::Failed(error)) => Err(error),
            Err(unknown) => panic!("{unknown}"),
        }
    }

    /// A call that succeeds, with each of `expected` in its result. One that starts with `!`
    /// must be missing.
    pub(crate) async fn ok(&self, tool: &str, arguments: Value, expected: &[&str]) -> String {
        let text = self
            .call(tool, arguments.clone())
            .await
            .unwrap_or_else(|error| panic!("{tool} {arguments}: {error:?}"));
        for part in expected {
            let holds =
                part.strip_prefix('!').map_or(text.contains(part), |absent| !text.contains(absent));
            assert!(holds, "{tool} {arguments}: expected {part:?} in\n{text}");
        }
        text
    }

    /// As [`Self::ok`], for a read of what a real server works out after it has answered a write.
    pub(crate) async fn eventually(
        &self,
        tool: &str,
        arguments: Value,
        expected: &[&str],
    ) -> String {
        for _ in 0..50 {
            let text = self.ok(tool, arguments.clone(), &[]).await;
            if expected.iter().all(|part| text.contains(part)) {
                return text;
            }
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        self.ok(tool, arguments, expected).await
    }

    pub(crate) async fn fails(
        &self,
        tool: &str,
        arguments: Value,
        code: ErrorCode,
        expected: &str,
    ) -> ToolError {
        let error =
            self.call(tool, arguments.clone()).await.expect_err(&format!("{tool} {arguments}"));
        let words = format!("{error} {}", error.recovery_hint);
        assert!(error.code == code && words.contains(expected), "{tool} {arguments}: {error:?}");
        error
    }

    /// Creates something and gives the id in the result.
    pub(crate) async fn create(&self, tool: &str, arguments: Value) -> String {
        word_after("id ", &self.ok(tool, arguments, &[]).await)
    }

    /// Creates an issue and gives its identifier.
    pub(crate) async fn issue(&self, project: &str, title: &str, mut more: Value) -> String {
        (more["projectIdentifier"], more["title"]) = (json!(project), json!(title));
        word_after("Created ", &self.ok("create_issue", more, &[]).await).replace(':', "")
    }
}

pub(crate) fn word_after(marker: &str, text: &str) -> String {
    let rest = text.split_once(marker).unwrap_or_else(|| panic!("no {marker:?} in {text}")).1;
    rest.split_whitespace().next().unwrap().to_owned()
}

/// The id in the last line of a write's result.
pub(crate) fn undo_id(result: &str) -> String {
    word_after("\nUndo: ", result)
}

/// A fake Huly and a home folder, on which any number of clients can start.
pub(crate) struct World {
    pub(crate) huly: FakeHuly,
    pub(crate) home: TempDir,
}

impl World {
    pub(crate) fn new() -> Self {
        Self { huly: FakeHuly::start().unwrap(), home: tempfile::tempdir().unwrap() }
    }

    pub(crate) fn settings(&self, variables: &[(&str, &str)]) -> Settings {
        settings(self.home.path(), &[&[("HULY_URL", self.huly.url().as_str())], variables].concat())
    }

    pub(crate) fn client(&self, variables: &[(&str, &str)]) -> Client {
        Client::new(self.home.path(), self.settings(variables), HttpSettings::default())
    }

    /// A new process of `email` in the first workspace.
    pub(crate) fn user(&self, email: &str) -> Client {
        self.client(&[("HULY_EMAIL", email), ("HULY_PASSWORD", PASSWORD)]).within(ACME)
    }

    /// Ada, with the project `LAMP` and its issue `LAMP-1`.
    pub(crate) async fn with_issue() -> (Self, Client) {
        let world = Self::new();
        let ada = world.user(ADA);
        ada.ok("create_project", json!({"name": "Lamp", "identifier": "LAMP"}), &[]).await;
        ada.issue("LAMP", "First", json!({})).await;
        (world, ada)
    }

    pub(crate) async fn raw(&self) -> Raw {
        Raw::open(&self.huly.url(), &self.huly.token(ADA, None), ACME).await
    }
}
