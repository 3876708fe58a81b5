//! The converter, the tool list and the fake against recordings of the real things.

use std::collections::{BTreeSet, HashMap};

use hawser_huly::fake::{ADA, BEN};
use hawser_huly::markup::{Node, from_markdown, to_markdown};
use serde_json::{Value, json};

use crate::editor_schema::is_valid;
use crate::harness::{ACME, World};
use crate::markup::site;
use crate::raw::{self, Raw, Socket};

fn read(name: &str) -> String {
    let folder = std::env::var_os("HAWSER_SHARED_DATA").expect("set HAWSER_SHARED_DATA");
    std::fs::read_to_string(std::path::Path::new(&folder).join("huly").join(name)).unwrap()
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
#[ignore = "needs HAWSER_SHARED_DATA"]
fn the_converter_agrees_with_hulys_own_wherever_that_is_right() {
    let mut differing = Vec::new();
    for sample in lines(&read("markup.jsonl")) {
        let name = sample["name"].as_str().unwrap();
        let as_recorded: Node = serde_json::from_value(sample["markup"].clone()).unwrap();
        assert_eq!(
            is_valid(&as_recorded),
            sample["schema_valid"],
            "the schema check itself, on {name}"
        );
        let (theirs, ours) = (
            as_recorded.normalized(),
            from_markdown(sample["markdown"].as_str().unwrap(), &site()).unwrap(),
        );
        assert!(is_valid(&ours), "{name}");
        for markup in [&theirs, &ours] {
            assert_eq!(
                &from_markdown(&to_markdown(markup, &site()), &site()).unwrap(),
                markup,
                "{name}"
            );
        }
        if ours != theirs {
            differing.push(name.to_owned());
        }
    }
    // Huly's drops underlines, makes nodes that its editor refuses, keeps a second copy of an
    // image's address, and ignores the alignment of columns.
    assert_eq!(differing, ["html_inline", "image_workspace_file", "table_rich", "html_comment"]);
}

#[test]
#[ignore = "needs HAWSER_SHARED_DATA"]
fn every_upstream_tool_takes_its_upstream_arguments() {
    let client = World::new().client(&[]);
    let upstream: Value = serde_json::from_str(&read("tools.json")).unwrap();
    assert_eq!(upstream["tools"].as_array().unwrap().len(), 48);
    for tool in upstream["tools"].as_array().unwrap() {
        let (name, theirs) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        let ours = json!(**client.catalogue.find(name).unwrap().tool.schema().listed());
        for (argument, property) in theirs["properties"].as_object().unwrap() {
            let own = &ours["properties"][argument];
            assert_eq!(
                &own["type"],
                property["type"].get(0).unwrap_or(&property["type"]),
                "{name}.{argument}"
            );
            for keyword in ["enum", "minimum", "maximum", "exclusiveMinimum"] {
                assert_eq!(own[keyword], property[keyword], "{name}.{argument}");
            }
        }
        let required = |schema: &Value| {
            BTreeSet::from_iter(
                schema["required"].as_array().into_iter().flatten().map(Value::to_string),
            )
        };
        assert!(required(&ours).is_subset(&required(theirs)), "{name}");
    }
}

/// Recorded cases that use what the service never sends, and the fake therefore lacks.
const UNUSED: &[&str] = &[];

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
        &["createdOn", "modifiedOn", "verifiedOn", "message", "sequence_unused"];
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
        _ => (fake != real).then(|| format!("{path}: the fake has {fake}, Huly {real}")),
    }
}

/// Sends each recorded request to the fake, and compares the answers.
async fn replay(recording: Vec<Value>) -> (usize, Vec<String>) {
    let (mut sockets, mut differences, mut compared) = (HashMap::new(), Vec::new(), 0);
    for (index, line) in recording.iter().enumerate() {
        let (case, http) = (line["case"].as_str().unwrap(), &line["http"]);
        if let Some(url) = line["open"].as_str() {
            sockets.insert(line["conn"].to_string(), Socket::open(url).await);
        }
        let (fake, real) = if UNUSED.contains(&case) {
            continue;
        } else if let Some(url) = http["url"].as_str() {
            let token = http["headers"]["authorization"]
                .as_str()
                .map(|it| it.trim_start_matches("Bearer "));
            let (status, body) = raw::fetch(url, token, http.get("json")).await;
            (
                json!({"status": status, "body": body}),
                json!({"status": line["status"], "body": line["json"]}),
            )
        } else if let Some(request) = line.get("send") {
            let is_reply =
                |it: &&Value| it["conn"] == line["conn"] && it["recv"]["id"] == request["id"];
            let Some(reply) = recording[index..].iter().find(is_reply) else { continue };
            (
                sockets.get_mut(&line["conn"].to_string()).unwrap().exchange(request).await,
                reply["recv"].clone(),
            )
        } else {
            continue;
        };
        compared += 1;
        differences.extend(difference(&fake, &real, case));
    }
    (compared, differences)
}

#[tokio::test]
#[ignore = "needs HAWSER_SHARED_DATA"]
async fn the_fake_answers_as_the_recorded_server_did() {
    let world = World::new();
    let mut session = translated(&world, &["read", "write", "content", "errors"]).await;
    // One connection runs through these files, in the order of its ids.
    let mut position = -2;
    let mut numbered: Vec<_> = session
        .drain(..)
        .map(|line| {
            if line["conn"] == "c1" {
                position = line["send"]["id"].as_i64().unwrap_or(position);
            }
            (position, line)
        })
        .collect();
    numbered.sort_by_key(|(position, _)| *position);
    let mut recording: Vec<_> = numbered.into_iter().map(|(_, line)| line).collect();
    recording.extend(translated(&world, &["account"]).await);
    let (compared, differences) = replay(recording).await;
    println!("{compared} answers compared");
    assert!(differences.is_empty() && compared > 100, "{}", differences.join("\n"));
}
