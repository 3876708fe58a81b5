use std::path::Path;
use std::sync::{Arc, Mutex};

use hawser_core::guard::{ApprovalMode, Guard, Write};
use hawser_core::journal::{Filter, Journal, Outcome, Scope};
use hawser_core::{
    About, Call, CallError, Catalogue, Effect, ErrorCode, Naming, Output, Reach, Selection,
    Service, ToolError,
};
use serde_json::{Value, json};

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[expect(dead_code)]
struct Input {
    text: String,
    workspace: Option<String>,
    password: Option<String>,
    client_request_id: Option<String>,
}

/// A service that posts texts, and whose backend misbehaves as the text says.
struct Board {
    posts: Arc<Mutex<Vec<String>>>,
    catalogue: Catalogue,
}

impl Board {
    fn new(home: &Path) -> Self {
        let (guard, posts) =
            (Guard::new(home, ApprovalMode::Ask), Arc::new(Mutex::new(Vec::new())));
        let about = About {
            name: "post",
            toolset: "all",
            effect: Effect::Write,
            reach: Reach::NONE,
            idempotent: false,
            description: "",
        };
        let backend = posts.clone();
        let tool = hawser_testkit::tool(about, move |input: Input, call| {
            let (guard, backend) = (guard.clone(), backend.clone());
            let write =
                Write::from(Scope::new("board", input.workspace.as_deref())).hiding(&["password"]);
            async move {
                guard
                    .write(&call, write, |attempt| async move {
                        if let Some(memo) = attempt.earlier().filter(|_| input.text != "panic") {
                            return Ok(Output::Markdown(format!("found {memo}")));
                        } else if input.text.is_empty() {
                            return Err(ToolError::validation("empty"));
                        }
                        attempt.sending(json!(7)).await?;
                        backend.lock().unwrap().push(input.text.clone());
                        match input.text.as_str() {
                            "panic" => panic!("midway"),
                            "lost" => Err(ToolError::new(ErrorCode::OutcomeUnknown, "lost")),
                            _ => Ok(Output::Markdown("posted".to_owned())),
                        }
                    })
                    .await
            }
        });
        let service = Service { name: "board", instructions: "", tools: vec![tool] };
        Self {
            posts,
            catalogue: Catalogue::new(vec![service], Naming::Bare, &Selection::default()).unwrap(),
        }
    }

    async fn post_as(&self, caller: &str, arguments: Value) -> Result<String, ErrorCode> {
        match self.catalogue.call("post", arguments, Call::default().by(caller)).await {
            Ok(output) => Ok(output.text()),
            Err(CallError::Failed(error)) => Err(error.code),
            Err(other) => panic!("{other}"),
        }
    }

    async fn post(&self, text: &str, id: &str) -> Result<String, ErrorCode> {
        self.post_as("local", json!({"text": text, "client_request_id": id})).await
    }

    fn sent(&self) -> usize {
        self.posts.lock().unwrap().len()
    }
}

#[tokio::test]
async fn an_id_replays_within_its_scope_and_caller_alone() {
    let home = tempfile::tempdir().unwrap();
    let board = Board::new(home.path());
    assert_eq!(board.post("", "one").await, Err(ErrorCode::ValidationError));
    assert_eq!(board.post("hi", "one").await.unwrap(), "posted");
    let board = Board::new(home.path());
    assert_eq!((board.post("hi", "one").await.unwrap().as_str(), board.sent()), ("posted", 0));
    assert_eq!(board.post("ho", "one").await, Err(ErrorCode::ValidationError));
    board.post_as("other", json!({"text": "hi", "client_request_id": "one"})).await.unwrap();
    board
        .post_as("local", json!({"text": "hi", "client_request_id": "one", "workspace": "w"}))
        .await
        .unwrap();
    for _ in 0..2 {
        board.post("hi", "").await.unwrap();
    }
    assert_eq!(board.sent(), 4);
}

#[tokio::test]
async fn a_lost_reply_is_recovered_by_its_memo_and_a_panic_leaves_it_unknown() {
    let home = tempfile::tempdir().unwrap();
    let board = Board::new(home.path());
    assert_eq!(board.post("lost", "one").await, Err(ErrorCode::OutcomeUnknown));
    assert_eq!(board.post("lost", "one").await.unwrap(), "found 7");
    assert_eq!(board.post("panic", "two").await, Err(ErrorCode::Internal));
    assert_eq!(
        (board.post("panic", "two").await, board.sent()),
        (Err(ErrorCode::OutcomeUnknown), 2)
    );
}

#[tokio::test]
async fn the_log_filters_and_holds_neither_secrets_nor_whole_documents() {
    let home = tempfile::tempdir().unwrap();
    let board = Board::new(home.path());
    board.post_as("local", json!({"text": "é".repeat(5000), "password": "hunter2"})).await.unwrap();
    board.post("lost", "one").await.unwrap_err();
    let journal = Journal::in_home(home.path());
    let done =
        journal.log(Filter { outcomes: vec![Outcome::Done], ..Filter::default() }).await.unwrap();
    assert_eq!(
        json!(done[0].arguments),
        json!({"text": "é".repeat(80) + "…", "password": "(hidden)"})
    );
    assert_eq!(journal.settle(&done[0].id, false).await.unwrap_err().code, ErrorCode::InvalidState);
    let newest = journal.log(Filter { limit: Some(1), ..Filter::default() }).await.unwrap();
    assert_eq!(newest.iter().map(|record| record.outcome).collect::<Vec<_>>(), [Outcome::Unknown]);
}

#[tokio::test]
async fn a_newer_or_damaged_journal_stops_writes_and_is_not_touched() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("journal.sqlite");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 3).unwrap();
    for content in [
        std::fs::read(&path).unwrap(),
        b"not a database, though long enough to have a header".repeat(9),
    ] {
        std::fs::write(&path, &content).unwrap();
        let board = Board::new(home.path());
        assert_eq!((board.post("hi", "").await, board.sent()), (Err(ErrorCode::Internal), 0));
        assert_eq!(std::fs::read(&path).unwrap(), content);
    }
}
