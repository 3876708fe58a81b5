//! The table of methods, against the docs and, through `cargo xtask interop`, against LND's source.

use hawser_ports::{LndMethod, lnd_methods};
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use super::*;

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/apps.md");
const TABLE_HEAD: &str = "| Call | REST | A macaroon must allow |\n|---|---|---|\n";

fn routes(method: &LndMethod) -> impl Iterator<Item = String> {
    method.routes.iter().map(|route| format!("{} {}", route.verb(), route.path()))
}

/// Set `HAWSER_UPDATE_CALLS` to rewrite the table.
#[test]
fn the_docs_list_every_call() {
    let mut methods = lnd_methods().unwrap();
    methods.sort_by_key(|method| method.name);
    let rows = methods.iter().map(|method| {
        let routes: Vec<_> = routes(method).map(|route| format!("`{route}`")).collect();
        let stream = if method.is_stream { " (stream)" } else { "" };
        let (name, permissions) = (method.name, method.permissions.join(", "));
        format!("| `{name}`{stream} | {} | {permissions} |\n", routes.join(", "))
    });
    let rows: String = rows.collect();
    let docs = std::fs::read_to_string(DOCS).unwrap().replace('\r', "");
    let (before, rest) = docs.split_once(TABLE_HEAD).unwrap();
    let (listed, after) = rest.split_once("\n\n").unwrap();
    if std::env::var_os("HAWSER_UPDATE_CALLS").is_some() {
        return std::fs::write(DOCS, format!("{before}{TABLE_HEAD}{rows}\n{after}")).unwrap();
    }
    assert!(listed == rows.trim_end(), "Run this test with HAWSER_UPDATE_CALLS=1.");
}

/// Writes the declarations to the file that `HAWSER_TEST_DECLARATIONS` names, if it is set.
#[test]
fn no_method_or_route_is_declared_twice() {
    let methods = lnd_methods().unwrap();
    let names = methods.iter().map(|method| method.name.to_owned());
    let mut seen = std::collections::HashSet::new();
    for name in names.chain(methods.iter().flat_map(routes)) {
        assert!(seen.insert(name.clone()), "{name} is declared twice");
    }
    if let Some(path) = std::env::var_os("HAWSER_TEST_DECLARATIONS") {
        std::fs::write(path, methods.iter().map(method_json).collect::<Value>().to_string())
            .unwrap();
    }
}

fn method_json(method: &LndMethod) -> Value {
    json!({
        "name": method.name,
        "routes": routes(method).collect::<Value>(),
        "isStream": method.is_stream,
        "request": fields_json(&method.request),
        "response": fields_json(&method.response),
    })
}

fn fields_json(message: &MessageDescriptor) -> Value {
    message.fields().map(|field| field_json(&field)).collect()
}

fn field_json(field: &FieldDescriptor) -> Value {
    let scalar_name = |kind: &Kind| format!("{kind:?}").to_lowercase();
    let mut json = json!({
        "name": field.name(),
        "tag": field.number(),
        "isRepeated": field.is_list(),
        "oneof": field.containing_oneof().map(|oneof| oneof.name().to_owned()),
    });
    let mut kind = field.kind();
    if let Some(entry) = kind.as_message().filter(|_| field.is_map()) {
        json["keyType"] = scalar_name(&entry.map_entry_key_field().kind()).into();
        kind = entry.map_entry_value_field().kind();
    }
    match kind {
        Kind::Message(message) => json["fields"] = fields_json(&message),
        Kind::Enum(values) => {
            json["values"] =
                values.values().map(|it| (it.name().to_owned(), it.number())).collect();
        }
        scalar => json["type"] = scalar_name(&scalar).into(),
    }
    json
}
