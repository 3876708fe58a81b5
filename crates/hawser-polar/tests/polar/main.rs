//! The `polar` service, called through the catalogue, against a fake app.
#![cfg(test)]

mod calls;
mod discovery;

use std::path::Path;

use hawser_core::guard::{ApprovalMode, Guard};
use hawser_core::http::Http;
use hawser_core::{Call, CallError, Catalogue, Naming, Selection, ToolError};
use hawser_testkit::polar::FakeApp;
use serde_json::{Value, json};

/// One `hawser serve polar`.
struct Server(Catalogue);

impl Server {
    fn new(port: impl ToString, home: &Path) -> Self {
        let guard = Guard::new(home, ApprovalMode::Ask);
        let service = hawser_polar::service(Some(&port.to_string()), home, guard, Http::default());
        Self(Catalogue::new(vec![service], Naming::Bare, &Selection::default()).unwrap())
    }

    async fn call_as(&self, call: Call, tool: &str, arguments: Value) -> Result<Value, ToolError> {
        match self.0.call(tool, arguments, call).await {
            Ok(output) => Ok(output.text().parse().unwrap()),
            Err(CallError::Failed(error)) => Err(error),
            Err(unknown) => panic!("{unknown}"),
        }
    }

    async fn call(&self, tool: &str, arguments: Value) -> Result<Value, ToolError> {
        self.call_as(Call::default(), tool, arguments).await
    }
}

fn on(node: &str) -> Value {
    json!({"networkId": 1, "nodeName": node})
}

fn with_id(mut arguments: Value, id: &str) -> Value {
    arguments["client_request_id"] = id.into();
    arguments
}
