//! Runs the script on one network.

use std::collections::HashMap;
use std::time::Duration;

use ::base64::Engine;
use ::base64::engine::general_purpose::STANDARD;
use hawser_nodes::Poller;
use http_body_util::BodyExt;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::*;

const TIMEOUT_SECONDS: u64 = 60;
/// How long LND gets to subscribe. It sends nothing to say that it has.
const SUBSCRIBING: Duration = Duration::from_secs(1);

/// What alice answered to one line of the script.
pub(super) struct Answer {
    /// From 1.
    pub(super) line: usize,
    pub(super) value: Value,
}

struct Runner {
    bench: Bench,
    apps: HashMap<String, App>,
    variables: HashMap<String, String>,
    streams: HashMap<String, UnboundedReceiver<Value>>,
    /// The answer to the last step, which `keep` reads.
    last: Value,
}

pub(super) async fn run(bench: Bench, script: &str) -> Vec<Answer> {
    let mut runner = Runner::new(bench).await;
    let mut answers = Vec::new();
    for (line, text) in (1..).zip(script.lines()) {
        if runner.step(text).await {
            answers.push(Answer { line, value: runner.last.clone() });
        }
    }
    runner.bench.lab.close().await;
    answers
}

/// The first word of `text`, and the rest.
fn word(text: &str) -> (&str, &str) {
    text.trim().split_once(' ').unwrap_or((text.trim(), ""))
}

/// The verb, the target and the body of a call.
fn parts(call: &str) -> (&str, &str, Value) {
    let (verb, rest) = word(call);
    let (target, body) = word(rest);
    let body = if body.is_empty() { Ok(Value::Null) } else { serde_json::from_str(body) };
    (verb, target, body.unwrap_or_else(|cause| panic!("{call}: {cause}")))
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A call's body with its HTTP status under `http`. Of a stream it is the last message.
async fn send(app: &App, call: &str) -> Value {
    let (verb, target, body) = parts(call);
    let answered = async {
        let response = app.send_rest(app.rest_request(verb, target, &body)).await;
        let status = response.status().as_u16();
        let bytes = response.collect().await.unwrap().to_bytes();
        let messages = serde_json::Deserializer::from_slice(&bytes).into_iter::<Value>();
        let mut answer = messages.last().unwrap_or(Ok(json!({}))).unwrap();
        answer["http"] = status.into();
        answer
    };
    let answer = tokio::time::timeout(Duration::from_secs(TIMEOUT_SECONDS), answered).await;
    answer.unwrap_or_else(|_| panic!("no answer to {call}"))
}

impl Runner {
    async fn new(bench: Bench) -> Self {
        let mut apps = HashMap::new();
        let mut variables = HashMap::new();
        for record in bench.listed().await[0]["nodes"]["lightning"].as_array().unwrap() {
            let name = text_of(&record["name"]);
            let app = match record["implementation"] == "ldk" {
                true => App::open(&bench, &name).await,
                false => App::of(record.clone()).await,
            };
            let key = text_of(&app.get("/v1/getinfo").await["identity_pubkey"]);
            variables.insert(name.clone(), key);
            variables
                .insert(format!("{name}_host"), format!("127.0.0.1:{}", app.node["ports"]["p2p"]));
            apps.insert(name, app);
        }
        Self { bench, apps, variables, streams: HashMap::new(), last: Value::Null }
    }

    /// Runs one line, and says whether its answer is to be compared.
    async fn step(&mut self, line: &str) -> bool {
        let line = if line.trim().starts_with('#') { String::new() } else { self.expand(line) };
        let (command, rest) = word(&line);
        let (first, tail) = word(rest);
        match command {
            "GET" | "POST" | "DELETE" => self.last = send(&self.apps["alice"], &line).await,
            "at" => self.last = send(&self.apps[first], tail).await,
            "lab" => self.last = self.bench.ok(first, serde_json::from_str(tail).unwrap()).await,
            "keep" => {
                let found =
                    self.last.pointer(tail).unwrap_or_else(|| panic!("{line}: {}", self.last));
                self.variables.insert(first.to_owned(), text_of(found));
            }
            "until" => self.until(first, tail).await,
            "subscribe" => self.subscribe(first, tail).await,
            "read" => self.last = self.read(first, tail).await,
            "" | "differs" | "varies" | "ignores" | "always" => {}
            _ => panic!("not a step: {line}"),
        }
        matches!(command, "GET" | "POST" | "DELETE" | "read")
    }

    /// Replaces each `<name>` and `<name|filter>` with its value.
    fn expand(&self, line: &str) -> String {
        let mut pieces = line.split('<');
        let start = pieces.next().unwrap().to_owned();
        pieces.fold(start, |expanded, piece| {
            let (reference, rest) = piece.split_once('>').unwrap();
            let mut names = reference.split('|');
            let value = self.variables[names.next().unwrap()].clone();
            expanded + &names.fold(value, filter) + rest
        })
    }

    /// Repeats a call until `POINTER=TEXT` holds of its answer. A missing value reads as `null`.
    async fn until(&mut self, condition: &str, call: &str) {
        let (pointer, wanted) = condition.split_once('=').unwrap();
        let (app, call) = match word(call) {
            ("at", rest) => word(rest),
            _ => ("alice", call),
        };
        let poller = Poller::seconds(TIMEOUT_SECONDS);
        loop {
            self.last = send(&self.apps[app], call).await;
            if text_of(self.last.pointer(pointer).unwrap_or(&Value::Null)) == wanted {
                return;
            }
            assert!(poller.tick().await, "never {condition} in {call}: {}", self.last);
        }
    }

    async fn subscribe(&mut self, name: &str, call: &str) {
        let (sender, receiver) = unbounded_channel();
        self.streams.insert(name.to_owned(), receiver);
        let app = self.apps["alice"].clone();
        let call = call.to_owned();
        tokio::spawn(async move {
            let (verb, target, body) = parts(&call);
            let mut responses = app.rest_stream(verb, target, body).await.0;
            while let Some(response) = futures_util::StreamExt::next(&mut responses).await {
                let failed = |it: client::Failure| json!({"code": it.code, "message": it.message});
                sender.send(response.unwrap_or_else(failed)).ok();
            }
        });
        tokio::time::sleep(SUBSCRIBING).await;
    }

    /// A stream's next message, or with `POINTER=TEXT` the next of which that holds.
    async fn read(&mut self, name: &str, condition: &str) -> Value {
        let stream = self.streams.get_mut(name).unwrap();
        let mut skipped = Vec::new();
        loop {
            let next =
                tokio::time::timeout(Duration::from_secs(TIMEOUT_SECONDS), stream.recv()).await;
            let next =
                next.unwrap_or_else(|_| panic!("no {condition} in {name}, only {skipped:?}"));
            let Some(message) = next else { return json!({"ended": true}) };
            let holds = |(pointer, wanted)| {
                message.pointer(pointer).is_some_and(|it| text_of(it) == wanted)
            };
            if condition.split_once('=').is_none_or(holds) {
                return message;
            }
            skipped.push(message);
        }
    }
}

fn filter(value: String, name: &str) -> String {
    match name {
        "base64" => STANDARD.encode(hex::decode(value).unwrap()),
        "hex" => hex::encode(STANDARD.decode(value).unwrap()),
        "url" => value.replace('+', "-").replace('/', "_"),
        "reversed" => hex::encode(Vec::from_iter(hex::decode(value).unwrap().into_iter().rev())),
        _ => panic!("no filter {name}"),
    }
}
