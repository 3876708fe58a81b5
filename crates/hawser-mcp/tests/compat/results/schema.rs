//! Checks results against the `outputSchema` that `hawser tools --json` gives for their tool.

use std::collections::HashMap;

use boon::{Compiler, SchemaIndex, Schemas};
use serde_json::{Value, json};

use crate::client::{items, other_binary};

pub(super) struct OutputSchemas {
    compiled: Schemas,
    by_tool: HashMap<String, SchemaIndex>,
}

impl OutputSchemas {
    /// Compiles the schema of each listed tool that has one, and fails if one is not valid.
    pub(super) fn of(listing: &Value) -> Self {
        let mut compiler = Compiler::new();
        let mut schemas = Self { compiled: Schemas::new(), by_tool: HashMap::new() };
        for tool in items(&listing["tools"]) {
            let Some(schema) = tool.get("outputSchema") else { continue };
            let name = tool["name"].as_str().unwrap();
            let address = format!("https://schemas.invalid/{name}");
            compiler.add_resource(&address, schema.clone()).unwrap();
            let index = compiler.compile(&address, &mut schemas.compiled);
            schemas.by_tool.insert(name.into(), index.unwrap_or_else(|error| panic!("{error:#}")));
        }
        schemas
    }

    /// Fails unless `result` fits its tool's schema. Only another binary may lack one, as
    /// fff3464's does.
    #[track_caller]
    pub(super) fn assert_valid(&self, tool: &str, result: &Value) {
        let has_schema = self.by_tool.contains_key(tool);
        assert!(has_schema || other_binary().is_some(), "{tool} has no outputSchema");
        if let Some(index) = self.by_tool.get(tool)
            && let Err(error) = self.compiled.validate(result, *index)
        {
            panic!("the result of {tool} does not fit its outputSchema: {error:#}\n{result}");
        }
    }
}

#[test]
#[should_panic = "does not fit its outputSchema"]
fn a_result_that_lacks_a_required_field_fails() {
    let listing = json!({"tools": [{"name": "pay", "outputSchema": {"required": ["fee"]}}]});
    OutputSchemas::of(&listing).assert_valid("pay", &json!({"amount": 1}));
}
