//! The real server loop, driven over raw lines. The clock is paused, so minutes pass at once
//! and a missing answer fails the test instead of hanging it.

mod approvals;
mod calls;
mod compact;
mod endings;
mod framing;
mod revisions;

use std::io;
use std::time::Duration;

use hawser_core::{About, Effect, Naming, Reach, Selection, Tool};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::fixture;
use crate::listing::ToolListing;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(3600);

/// The record of a tool that a test brings along.
const EXTRA: About = About {
    name: "extra",
    toolset: "own",
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "",
};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}

struct Client {
    input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
    signal: CancellationToken,
    server: JoinHandle<io::Result<()>>,
}

impl Client {
    fn start() -> Self {
        Self::start_with(None)
    }

    fn start_with(extra: Option<Tool>) -> Self {
        let mut service = fixture::toy();
        service.tools.extend(extra);
        let all = Selection::default();
        Self::serving(
            ToolListing::new(&[&fixture::TOY], vec![service], Naming::Bare, &all, None).unwrap(),
        )
    }

    fn serving(listing: ToolListing) -> Self {
        let (input, reader) = tokio::io::duplex(1 << 16);
        let (writer, output) = tokio::io::duplex(1 << 16);
        let signal = CancellationToken::new();
        let stop = signal.clone().cancelled_owned();
        let server = super::serve_stdio(listing, (Box::new(reader), Box::new(writer)), stop);
        Self { input, output: BufReader::new(output).lines(), signal, server: tokio::spawn(server) }
    }

    async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.input.write_all(bytes.as_ref()).await.unwrap();
    }

    async fn send(&mut self, message: Value) {
        self.write(format!("{message}\n")).await;
    }

    async fn next(&mut self) -> Option<Value> {
        let line = timeout(ANSWER_TIMEOUT, self.output.next_line()).await.unwrap().unwrap();
        line.map(|line| serde_json::from_str(&line).unwrap())
    }

    async fn ask(&mut self, message: Value) -> Value {
        self.send(message).await;
        self.next().await.unwrap()
    }

    async fn initialize(&mut self, revision: &str) -> Value {
        let client = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client});
        let answer = self.ask(legacy(0, "initialize", params)).await;
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        answer["result"].clone()
    }

    /// Returns once the tool has reported its first step.
    async fn begin(&mut self, id: u64, tool: &str) {
        let first = self.ask(with_progress(call(id, tool, json!({"steps": 2})))).await;
        assert_eq!(first["params"]["progress"], 1.0);
    }

    async fn cancel(&mut self, id: u64) {
        let params = json!({"requestId": id});
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}))
            .await;
    }

    async fn assert_alive(&mut self) {
        let answer = self.ask(call(99, "echo", json!({"text": "alive"}))).await;
        assert_eq!(answer["result"]["structuredContent"]["said"], "alive", "{answer}");
    }

    /// Ends the input, and gives the answers that were still to come.
    async fn hang_up(mut self) -> Vec<Value> {
        self.input.shutdown().await.unwrap();
        self.last_answers().await
    }

    async fn last_answers(mut self) -> Vec<Value> {
        let mut answers = Vec::new();
        while let Some(message) = self.next().await {
            answers.extend(message.get("method").is_none().then_some(message));
        }
        timeout(ANSWER_TIMEOUT, self.server).await.unwrap().unwrap().unwrap();
        answers
    }
}

fn legacy(id: u64, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn modern(id: u64, method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    legacy(id, method, params)
}

fn call(id: u64, tool: &str, arguments: Value) -> Value {
    modern(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

fn with_progress(mut request: Value) -> Value {
    request["params"]["_meta"]["progressToken"] = format!("token {}", request["id"]).into();
    request
}

/// The error in a failed call's answer, which must be one text block and nothing else.
fn tool_error(answer: &Value) -> Value {
    let result = &answer["result"];
    assert_eq!(result["isError"], true, "{answer}");
    assert_eq!(result.get("structuredContent"), None);
    let [block] = result["content"].as_array().unwrap().as_slice() else { panic!("{answer}") };
    serde_json::from_str::<Value>(block["text"].as_str().unwrap()).unwrap()["error"].clone()
}
