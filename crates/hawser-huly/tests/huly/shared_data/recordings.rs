//! The fake against recordings of a real server.

use std::collections::HashMap;

use hawser_core::http::{Method, Request};
use hawser_huly::markup::Node;
use hawser_testkit::huly::{ADA, BEN};
use serde_json::{Value, json};

use super::{lines, read};
use crate::harness::{ACME, World};
use crate::raw::{self, Raw, Socket};

/// Recorded cases that use what the service never sends, and the fake therefore lacks.
const UNUSED: &str = "status categories|was a tx stored|$regex|$or is not supported|lookup|\
    query on a looked-up field|$search with an empty index|loadModel with current hash|\
    params missing|unknown object class|content that is not markup|delete|files errors|\
    getPersonInfo other member|expired token";

/// The recordings of one server, with its ids, tokens and addresses changed to the fake's.
async fn translated(world: &World, names: &[&str]) -> Vec<Value> {
    let url = world.huly.url();
    let mut text: String = names.iter().map(|name| read(&format!("wire/{name}.jsonl"))).collect();
    let accounts = lines(&read("wire/account.jsonl"));
    let listed = accounts.iter().find(|line| line["case"] == "getUserWorkspaces").unwrap();
    let mut pairs = Vec::new();
    for (email, name) in [(ADA, "ada"), (BEN, "ben")] {
        let own = Raw::open(&url, &world.huly.token(email, None), ACME).await.me;
        let sessions =
            lines(&read("wire/errors.jsonl")).into_iter().chain(lines(&read("wire/read.jsonl")));
        let mut greetings = sessions.map(|mut line| line["recv"]["account"].take());
        let recorded =
            greetings.find(|account| account["fullSocialIds"][0]["value"] == email).unwrap();
        for pointer in ["/uuid", "/socialIds/0", "/socialIds/1"] {
            pairs.push(
                [&recorded, &own]
                    .map(|it| it.pointer(pointer).unwrap().as_str().unwrap().to_owned()),
            );
        }
        for workspace in [None, Some(ACME), Some("sidegarden")] {
            pairs.push([
                format!("<{name}-{}-token>", workspace.unwrap_or("account")),
                world.huly.token(email, workspace),
            ]);
        }
    }
    for (index, workspace) in listed["json"]["result"].as_array().unwrap().iter().enumerate() {
        pairs.push([
            workspace["uuid"].as_str().unwrap().to_owned(),
            format!("00000000-0000-4000-8000-00000000000{}", index + 1),
        ]);
    }
    for (port, path) in
        [(23000, "/_accounts"), (23333, "/_transactor"), (23078, "/_collaborator"), (23080, "")]
    {
        pairs.push([
            format!("://127.0.0.1:{port}"),
            format!("{}{path}", url.trim_start_matches("http")),
        ]);
    }
    for [recorded, own] in pairs {
        text = text.replace(&recorded, &own);
    }
    lines(&text)
}

/// Where the fake's answer is not the real one. It may leave out fields, but not those that show
/// a trap, and it may invent none.
fn difference(fake: &Value, real: &Value, path: &str) -> Option<String> {
    const VOLATILE: &[&str] =
        &["createdOn", "modifiedOn", "modifiedBy", "verifiedOn", "message", "marks"];
    const TELLING: &[&str] = &[
        "result",
        "error",
        "code",
        "_id",
        "title",
        "workspace",
        "success",
        "object",
        "comments",
        "labels",
        "subIssues",
        "terminate",
    ];
    match (fake, real) {
        (Value::Object(own), Value::Object(other)) => {
            let names = own.keys().map(String::as_str).chain(TELLING.iter().copied());
            let has_failed = other.contains_key("error");
            names
                .filter(|name| !(VOLATILE.contains(name) || has_failed && *name == "result"))
                .find_map(|name| {
                    difference(
                        own.get(name).unwrap_or(&Value::Null),
                        other.get(name).unwrap_or(&Value::Null),
                        &format!("{path}.{name}"),
                    )
                })
        }
        (Value::Array(own), Value::Array(other)) if own.len() == other.len() => {
            // Rows come in no order unless one is asked for.
            let unmatched = own
                .iter()
                .position(|row| other.iter().all(|it| difference(row, it, "").is_some()))?;
            difference(&own[unmatched], &other[unmatched], &format!("{path}[{unmatched}]"))
        }
        // The collaborator tidies the markup that it is given.
        (Value::String(own), Value::String(other))
            if Node::from_stored(own) == Node::from_stored(other) =>
        {
            None
        }
        _ => (fake != real).then(|| format!("{path}: the fake has {fake}, Huly {real}")),
    }
}

/// The fake's answer to a recorded HTTP request, and the recorded one.
async fn replay_http(line: &Value) -> (Value, Value) {
    let http = &line["http"];
    let method: Method = http["method"].as_str().unwrap().parse().unwrap();
    let mut request = Request::new(method, http["url"].as_str().unwrap().parse().unwrap());
    request = http.get("json").into_iter().fold(request, Request::json);
    if let Some(header) = http["headers"]["authorization"].as_str() {
        request = request.header("authorization", header).unwrap();
    }
    if let Some(form) = http.get("form") {
        let [name, content] = ["filename", "text"].map(|field| form[field].as_str().unwrap());
        let head = format!("Content-Disposition: form-data; name=\"file\"; filename=\"{name}\"");
        request = request.header("content-type", "multipart/form-data; boundary=b").unwrap();
        request = request.body(format!("--b\r\n{head}\r\n\r\n{content}\r\n--b--\r\n"));
    }
    let (status, body) = raw::send(&request).await;
    let recorded = line.get("json").unwrap_or(&line["text"]);
    let answer = |status: Value, body: &Value| json!([status, (status == 200).then_some(body)]);
    (answer(status.into(), &body), answer(line["status"].clone(), recorded))
}

/// The id of a text's blob in an answer, which ends in a number of the server's choosing.
fn blob_in(answer: &Value) -> Option<String> {
    let places = ["/1/content/content", "/result/value/0/content", "/result/value/0/description"];
    let mut texts = places.into_iter().filter_map(|place| answer.pointer(place)?.as_str());
    texts
        .find(|text| text.contains("-content-") || text.contains("-description-"))
        .map(str::to_owned)
}

#[derive(Default)]
struct Replay {
    sockets: HashMap<String, Socket>,
    /// The fake's name for each recorded blob.
    blobs: HashMap<String, String>,
    compared: usize,
    differences: Vec<String>,
}

impl Replay {
    async fn run(&mut self, recording: &[Value]) {
        for (index, line) in recording.iter().enumerate() {
            let (line, case) = (self.with_own_blobs(line), line["case"].as_str().unwrap());
            let connection = line["conn"].to_string();
            if let Some(url) = line["open"].as_str() {
                self.sockets.insert(connection.clone(), Socket::open(url).await);
            }
            let is_reply =
                |it: &&Value| it["conn"] == line["conn"] && it["recv"]["id"] == line["send"]["id"];
            let needs_more = line["send"]["params"][0] == "core:class:Tx" || line["status"] == 206;
            let (fake, real) = if needs_more || UNUSED.split('|').any(|unused| unused == case) {
                continue;
            } else if line["http"].is_object() {
                replay_http(&line).await
            } else if line["send"].is_object()
                && let Some(reply) = recording[index + 1..].iter().find(is_reply)
            {
                let socket = self.sockets.get_mut(&connection).unwrap();
                (socket.exchange(&line["send"]).await, reply["recv"].clone())
            } else {
                continue;
            };
            if let Some((recorded, own)) = blob_in(&real).zip(blob_in(&fake)) {
                self.blobs.entry(recorded).or_insert(own);
            }
            self.compared += 1;
            self.differences.extend(difference(&fake, &self.with_own_blobs(&real), case));
        }
    }

    fn with_own_blobs(&self, value: &Value) -> Value {
        let text = self
            .blobs
            .iter()
            .fold(value.to_string(), |text, (recorded, own)| text.replace(recorded, own));
        serde_json::from_str(&text).unwrap()
    }
}

/// One connection runs through several files, in the order of its ids, until it is opened anew.
fn in_order(mut lines: Vec<Value>) -> Vec<Value> {
    let (mut id, mut reopened_case) = (-1, Value::Null);
    for (index, line) in lines.iter_mut().enumerate() {
        if line["conn"] == "c1" {
            id = line["send"]["id"].as_i64().unwrap_or(id);
            if index > 0 && line["open"].is_string() {
                reopened_case = line["case"].clone();
            }
        }
        line["place"] = if line["case"] == reopened_case { i64::MAX } else { id }.into();
    }
    lines.sort_by_key(|line| line["place"].as_i64());
    lines
}

#[tokio::test]
#[ignore = "needs HAWSER_SHARED_DATA"]
async fn the_fake_answers_as_the_recorded_server_did() {
    let world = World::new();
    // The recorded Ben had never opened the workspace.
    let mut raw = world.raw().await;
    let ben = raw.one("contact:class:Person", "name", "Marsh,Ben").await;
    raw.send(raw.tx("TxRemoveDoc", &ben, json!({}))).await;
    let project = raw.one("tracker:class:Project", "identifier", "TSK").await;
    raw.update(&project, json!({"members": []})).await;

    let mut replay = Replay::default();
    replay.run(&in_order(translated(&world, &["read", "write", "content", "errors"]).await)).await;
    // Two more accounts were recorded: Ben takes the part of the one with a second factor, and
    // Ada that of the one locked out.
    for mut line in translated(&world, &["account"]).await {
        let case = line["case"].as_str().unwrap().to_owned();
        world.huly.switch(|it| it.needs_second_factor = case.starts_with("2fa"));
        let pending = world.huly.token(BEN, None) + ".pending";
        let text = line.to_string().replace("cleo@", "ben@").replace("dov@", "ada@");
        line = serde_json::from_str(&text.replace("<2fa-pending-token>", &pending)).unwrap();
        if case == "2fa login" || case == "2fa verify" {
            continue;
        } else if case == "login locked after five failures" {
            for _ in 0..5 {
                raw::accounts(
                    &world.huly.url(),
                    None,
                    "login",
                    json!({"email": ADA, "password": "x"}),
                )
                .await;
            }
        }
        replay.run(&[line]).await;
    }
    println!("{} answers compared", replay.compared);
    assert!(
        replay.differences.is_empty() && replay.compared > 150,
        "{}",
        replay.differences.join("\n")
    );
}
