//! What only a database across a network can do wrong.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hawser_core::guard::{ApprovalMode, Guard};
use hawser_core::journal::{Filter, Journal, Scope};
use hawser_core::{
    About, Call, CallError, Catalogue, Effect, ErrorCode, Naming, Output, Reach, Selection,
    Service, ToolError, random,
};
use serde_json::json;
use tokio::sync::Barrier;
use tokio_postgres::{Client, NoTls};

use super::Place;

/// A new schema, whose name is also the `application_name` of the servers that use it.
pub(super) struct Database {
    name: String,
    url: String,
    admin: Client,
}

impl Database {
    pub(super) async fn new() -> Self {
        let url = std::env::var("HAWSER_TEST_DATABASE_URL").unwrap();
        let (admin, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
        tokio::spawn(connection);
        let name = format!("test_{}", random::hex::<8>().unwrap());
        admin
            .batch_execute(&format!("CREATE SCHEMA {name}; SET search_path = {name}"))
            .await
            .unwrap();
        let joint = if url.contains('?') { '&' } else { '?' };
        let url = format!("{url}{joint}application_name={name}&options=-csearch_path%3D{name}");
        Self { name, url, admin }
    }

    pub(super) fn place(&self) -> Place {
        self.place_with("")
    }

    fn place_with(&self, options: &str) -> Place {
        Place::new(Some(format!("{}&{options}", self.url)))
    }

    async fn cut_connections(&self) {
        let sql = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
            WHERE application_name = $1";
        assert!(self.admin.execute(sql, &[&self.name]).await.unwrap() > 0);
    }
}

/// Runs statements on the database at `url`, and gives the first failure.
pub(super) async fn execute(url: &str, sql: &str) -> Result<(), String> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client.batch_execute(sql).await.map_err(|error| format!("{error:?}"))
}

async fn refusal(place: &Place) -> ToolError {
    place.server().log(Filter::default()).await.unwrap_err()
}

/// A server whose one tool counts in `sent`. Between claiming its request id and sending, the
/// tool meets `pause` twice.
fn server(journal: Journal, sent: &Arc<AtomicUsize>, pause: Arc<Barrier>) -> Catalogue {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    #[expect(dead_code)]
    struct Input {
        client_request_id: Option<String>,
    }
    let (guard, sent) = (Guard::new("", ApprovalMode::Off).with_journal(journal), sent.clone());
    let effect = Effect::Write;
    let about = About {
        name: "send",
        toolset: "all",
        effect,
        reach: Reach::NONE,
        idempotent: false,
        description: "",
    };
    let tool = hawser_testkit::tool(about, move |_: Input, call| {
        let (guard, sent, pause) = (guard.clone(), sent.clone(), pause.clone());
        async move {
            let write = guard.write(&call, Scope::new("shop", []), async |attempt| {
                pause.wait().await;
                pause.wait().await;
                attempt.sending(json!(null)).await?;
                Ok(Output::Markdown(sent.fetch_add(1, Ordering::SeqCst).to_string()))
            });
            write.await
        }
    });
    let service = Service { name: "shop", instructions: "", tools: vec![tool] };
    Catalogue::new(vec![service], Naming::Bare, &Selection::default()).unwrap()
}

async fn send(server: &Catalogue) -> Result<String, ErrorCode> {
    match server.call("send", json!({"client_request_id": "one"}), Call::default()).await {
        Ok(output) => Ok(output.text()),
        Err(CallError::Failed(error)) => Err(error.code),
        Err(other) => panic!("{other}"),
    }
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_DATABASE_URL"]
async fn a_server_that_is_cut_off_reconnects_and_sends_only_if_nobody_took_over() {
    for is_taken_over in [false, true] {
        let (database, sent) = (Database::new().await, Arc::default());
        let (place, pause) = (database.place(), Arc::new(Barrier::new(2)));
        let cut_off = server(place.server(), &sent, pause.clone());
        let meanwhile = async {
            pause.wait().await;
            database.cut_connections().await;
            if is_taken_over {
                send(&server(place.server(), &sent, Barrier::new(1).into())).await.unwrap();
            }
            pause.wait().await;
        };
        let (outcome, ()) = tokio::join!(send(&cut_off), meanwhile);
        assert_eq!(sent.load(Ordering::SeqCst), 1);
        assert_eq!(outcome.err(), is_taken_over.then_some(ErrorCode::Unavailable));
        assert_eq!(send(&cut_off).await.unwrap(), "0");
    }
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_DATABASE_URL"]
async fn a_newer_format_stops_running_and_new_servers_and_is_not_touched() {
    let database = Database::new().await;
    let (place, sent) = (database.place(), Arc::default());
    let running = place.server();
    running.log(Filter::default()).await.unwrap();
    database.admin.batch_execute("UPDATE hawser_format SET version = 3").await.unwrap();
    let running = server(running, &sent, Barrier::new(1).into());
    assert_eq!(send(&running).await, Err(ErrorCode::Internal));
    assert!(refusal(&place).await.message.contains("format 3, from a newer Hawser"));
    let sql = "SELECT version, (SELECT count(*) FROM hawser_records) FROM hawser_format";
    let row = database.admin.query_one(sql, &[]).await.unwrap();
    assert_eq!((row.get(0), row.get(1), sent.load(Ordering::SeqCst)), (3_i32, 0_i64, 0));
}

/// The server must ask for a password.
#[tokio::test]
#[ignore = "needs HAWSER_TEST_DATABASE_URL"]
async fn a_wrong_password_is_named_but_not_shown() {
    let error = refusal(&Database::new().await.place_with("password=hunter2")).await;
    assert!(error.message.contains("password authentication failed") && !error.is_retryable);
    assert!(!format!("{error:?}").contains("hunter2"));
}

#[tokio::test]
#[ignore = "needs HAWSER_TEST_DATABASE_URL, and its server's root in HAWSER_TEST_DATABASE_CA"]
async fn tls_is_used_and_only_with_a_trusted_server() {
    let database = Database::new().await;
    let error = refusal(&database.place_with("sslmode=require")).await;
    assert!(error.message.contains("certificate"), "{error}");

    let root = std::env::var("HAWSER_TEST_DATABASE_CA").unwrap();
    let journal = database.place_with(&format!("sslmode=verify-full&sslrootcert={root}")).server();
    journal.log(Filter::default()).await.unwrap();
    let sql = "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
        WHERE application_name = $1";
    assert!(database.admin.query_one(sql, &[&database.name]).await.unwrap().get::<_, bool>(0));
}

#[tokio::test]
async fn without_its_database_a_server_sends_nothing() {
    // Bound but not listening, so that nothing else can be on the port.
    let (socket, sent) = (tokio::net::TcpSocket::new_v4().unwrap(), Arc::default());
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let place =
        Place::new(Some(format!("postgres://u:hunter2@{}/j", socket.local_addr().unwrap())));
    let outcome = send(&server(place.server(), &sent, Barrier::new(1).into())).await;
    assert_eq!((outcome, sent.load(Ordering::SeqCst)), (Err(ErrorCode::Unavailable), 0));
    assert!(!format!("{:?}", refusal(&place).await).contains("hunter2"));
}
