//! Snapshots of what each tool gives back. Every tool is called, or has a reason why it is not.

mod hashlock;
mod huly;
mod lab;
mod schema;
mod shape;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use self::schema::OutputSchemas;
use self::shape::Shape;
use crate::client::{Home, Server, items, text};

/// Tools that a test does not call, and why.
struct Uncalled {
    tools: &'static [&'static str],
    reason: &'static str,
}

/// Calls one service's tools, and keeps the shape of their results.
struct Recorder {
    server: Server,
    /// The tools as `hawser tools --json` gives them.
    listing: Value,
    schemas: OutputSchemas,
    shapes: BTreeMap<String, Shape>,
}

impl Recorder {
    /// `arguments` name the service.
    fn start(home: &Home, arguments: &str) -> Self {
        let listing = home.json(&format!("tools {arguments}"));
        let schemas = OutputSchemas::of(&listing);
        Self { server: home.serve(arguments), listing, schemas, shapes: BTreeMap::new() }
    }

    /// Makes a call that must succeed, and gives its structured result.
    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.server.call(tool, arguments);
        assert!(result["isError"] != true, "{tool}: {}", text(&result));
        let structured = result["structuredContent"].take();
        self.schemas.assert_valid(tool, &structured);
        self.shapes.entry(tool.to_owned()).or_default().add(&structured);
        // Most clients read the text, so it is recorded wherever it says something else.
        let in_text = text(&result).parse().unwrap_or_else(|_| Value::from(text(&result)));
        if in_text != structured {
            self.shapes.entry(format!("{tool} (text)")).or_default().add(&in_text);
        }
        structured
    }

    /// Makes a call that must fail, and records its error under `case`.
    #[track_caller]
    fn fail(&mut self, case: &str, tool: &str, arguments: Value) {
        let error = self.server.error(tool, arguments);
        let name = format!("{tool} ({case}: {})", error["code"].as_str().unwrap());
        self.shapes.entry(name).or_default().add(&error);
    }

    /// The text of the snapshot.
    #[track_caller]
    fn finish(self, uncalled: &[Uncalled]) -> String {
        assert_each_tool_is_covered(&self.listing, |tool| self.shapes.contains_key(tool), uncalled);
        let shapes = self.shapes.iter().map(|(tool, shape)| format!("{tool}\n{shape}"));
        let reasons = uncalled
            .iter()
            .map(|it| format!("Not called: {}\n  {}\n", it.tools.join(" "), it.reason));
        shapes.chain(reasons).collect()
    }
}

/// Fails unless `uncalled` names exactly the listed tools that were not called.
#[track_caller]
fn assert_each_tool_is_covered(
    listing: &Value,
    was_called: impl Fn(&str) -> bool,
    uncalled: &[Uncalled],
) {
    let names = items(&listing["tools"]).iter().map(|tool| tool["name"].as_str().unwrap());
    let missing: BTreeSet<_> = names.filter(|name| !was_called(name)).collect();
    let excused: BTreeSet<_> = uncalled.iter().flat_map(|it| it.tools).copied().collect();
    assert_eq!(missing, excused, "each tool needs a call here, or a reason for having none");
}
