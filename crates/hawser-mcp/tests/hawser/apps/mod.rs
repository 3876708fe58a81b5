//! Apps on a lab network: the commands that connect them, and opt-in runs of real ones.

mod commands;
mod lnbits;
mod simln;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::lab::Home;

impl Home {
    /// Builds network 1 from a scenario's text, less its first line.
    fn with_scenario(self, text: &str) -> Self {
        let file = self.0.path().join("scenario.yaml");
        std::fs::write(&file, format!("version: 1\n{text}")).unwrap();
        self.run(&["lab", "run", file.to_str().unwrap(), "--keep"]);
        self
    }

    /// Calls a tool on network 1.
    fn call(&self, tool: &str, mut arguments: Value) -> Value {
        arguments["networkId"] = 1.into();
        serde_json::from_str(&self.run(&["call", "lab", tool, &arguments.to_string(), "--json"]))
            .unwrap()
    }

    /// The variables of network 1.
    fn variables(&self) -> BTreeMap<String, String> {
        serde_json::from_str(&self.run(&["lab", "env", "1", "--json"])).unwrap()
    }
}

/// The path that an opt-in test is given in a variable.
fn given(variable: &str) -> PathBuf {
    std::path::absolute(std::env::var_os(variable).expect(variable)).unwrap()
}

fn write_script(path: &Path, body: &str) {
    std::fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}
