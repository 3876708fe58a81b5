//! Servers in JSON, which may have comments and trailing commas.

use std::collections::HashSet;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Problem, Servers, surrogates};

/// The most lenient syntax that any client reads. Anything beyond it is reported as a mistake.
const WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) struct Document {
    root: CstRootNode,
    servers: CstObject,
    listed: Vec<(String, usize, Value)>,
    /// Whether `root` has lone surrogates, masked.
    is_masked: bool,
}

/// The start of the line on which a readable text first departs from plain JSON.
pub(super) fn first_extension(text: &str) -> Option<usize> {
    let cause = serde_json::from_str::<IgnoredAny>(text).err().filter(|cause| !cause.is_eof())?;
    Some(text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum())
}

impl Document {
    pub(super) fn parse(text: &str, key: &str) -> Result<Self, Problem> {
        let masked = surrogates::mask(text);
        let root = CstRootNode::parse(masked.as_deref().unwrap_or(text), &WITH_COMMENTS)
            .map_err(|cause| (cause.range().start, format!("Not valid JSON: {}.", cause.kind())))?;
        let top = root.object_value_or_create().ok_or_else(|| {
            (root.value().map_or(0, offset), "The file must hold one JSON object.".to_owned())
        })?;
        refuse_repeats(&top, |name| name == key)?;
        let servers = match top.get(key).and_then(|property| property.value()) {
            Some(value) if value.as_null_keyword().is_none() => value
                .as_object()
                .ok_or_else(|| (offset(value), format!("'{key}' must be an object.")))?,
            _ => top.object_value_or_set(key),
        };
        let is_ours = |name: &str| name.starts_with("hawser");
        refuse_repeats(&servers, is_ours)?;
        let mut listed = Vec::new();
        for server in servers.properties() {
            let name = server.decoded_name().unwrap_or_default();
            if let Some(fields) = server.object_value().filter(|_| is_ours(&name)) {
                refuse_repeats(&fields, |_| true)?;
            }
            let value = server.to_serde_value().unwrap_or_default();
            listed.push((name, offset(server.into()), value));
        }
        Ok(Self { root, servers, listed, is_masked: masked.is_some() })
    }
}

impl Servers for Document {
    fn list(&self) -> Vec<(String, usize, Value)> {
        self.listed.clone()
    }

    fn add(&mut self, name: &str, entry: &Value) {
        self.servers.append(name, input(entry));
    }

    fn set_command(&mut self, name: &str, command: &str) {
        let entry = self.servers.object_value_or_set(name);
        match entry.get("command") {
            Some(present) => present.set_value(command.into()),
            None => drop(entry.append("command", command.into())),
        }
    }

    fn text(&self) -> String {
        let text = self.root.to_string();
        if self.is_masked { surrogates::unmask(&text) } else { text }
    }
}

/// Refuses a key that `object` has twice. Parsers differ on which of the two counts, so an edit to
/// either could go unread.
fn refuse_repeats(object: &CstObject, matters: impl Fn(&str) -> bool) -> Result<(), Problem> {
    let mut seen = HashSet::new();
    for property in object.properties() {
        let Some(name) = property.decoded_name().filter(|name| matters(name)) else { continue };
        if !seen.insert(name.clone()) {
            return Err((offset(property.into()), format!("'{name}' is there twice. Keep one.")));
        }
    }
    Ok(())
}

/// A node's byte offset. The tree keeps no positions, so the text before the node is added up.
fn offset(node: CstNode) -> usize {
    let lineage = std::iter::once(node.clone()).chain(node.ancestors().map(CstNode::from));
    let before =
        |node: CstNode| node.previous_siblings().map(|it| it.to_string().len()).sum::<usize>();
    lineage.map(before).sum()
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
