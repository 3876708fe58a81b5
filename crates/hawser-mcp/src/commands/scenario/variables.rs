//! The environment variables that describe a network to the user's command.

use serde_json::Value;

/// `HAWSER_NETWORK_ID`, and for each node such as `HAWSER_BACKEND1_RPC_PORT`.
pub(super) fn of(network: &Value) -> Vec<(String, String)> {
    let mut facts = vec![("network_id".to_owned(), text(&network["id"]))];
    let kinds = network["nodes"].as_object().into_iter().flat_map(|kinds| kinds.values());
    for node in kinds.filter_map(Value::as_array).flatten() {
        let named = |(fact, value)| (format!("{}_{fact}", text(&node["name"])), value);
        facts.extend(of_node(node).into_iter().map(named));
    }
    let variable = |fact: &str| format!("HAWSER_{}", fact.to_uppercase().replace('-', "_"));
    facts.into_iter().map(|(fact, value)| (variable(&fact), value)).collect()
}

fn of_node(node: &Value) -> Vec<(String, String)> {
    let mut facts = Vec::new();
    for (field, suffix) in [("ports", "_port"), ("credentials", ""), ("paths", "")] {
        let entries = node[field].as_object().into_iter().flatten();
        facts.extend(entries.map(|(key, value)| (split_camel_case(key) + suffix, text(value))));
    }
    let has_tls = matches!(node["implementation"].as_str(), Some("LND" | "litd" | "tapd"));
    let address = |port: &str| Some(format!("127.0.0.1:{}", node["ports"][port].as_u64()?));
    let scheme = if has_tls { "https" } else { "http" };
    let derived = [
        ("rest_url", address("rest").map(|address| format!("{scheme}://{address}"))),
        ("grpc_address", address("grpc")),
        ("pubkey", node["pubkey"].as_str().map(str::to_owned)),
    ];
    facts.extend(derived.into_iter().filter_map(|(fact, value)| Some((fact.to_owned(), value?))));
    facts
}

/// Puts an underscore before each capital, so that `tlsCert` becomes `tls_Cert`.
fn split_camel_case(key: &str) -> String {
    key.chars().flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain([it])).collect()
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
