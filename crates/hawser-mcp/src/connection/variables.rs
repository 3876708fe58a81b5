//! The environment variables that describe a network to an app.

use std::collections::BTreeMap;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::record::{Implementation, Network, Node};

/// What an app needs to know of one node, by names such as `grpc_address`.
pub(crate) type Settings = BTreeMap<String, String>;

/// `HAWSER_HOME`, `HAWSER_NETWORK_ID`, and each node's settings, as in `HAWSER_ALICE_GRPC_PORT`.
pub(crate) fn of(network: &Network, home: &Path) -> BTreeMap<String, String> {
    let nodes = network.nodes.iter().map(|node| (node.name.clone(), settings(node)));
    of_settings(network.id, &nodes.collect(), home)
}

/// The same, for a caller that has each node's settings already.
pub(crate) fn of_settings(
    id: u32,
    nodes: &BTreeMap<String, Settings>,
    home: &Path,
) -> BTreeMap<String, String> {
    let own = [("home", home.to_string_lossy().into_owned()), ("network_id", id.to_string())];
    let of_nodes = nodes.iter().flat_map(|(node, settings)| {
        settings.iter().map(move |(key, value)| (name(&format!("{node}_{key}")), value.clone()))
    });
    own.into_iter().map(|(key, value)| (name(key), value)).chain(of_nodes).collect()
}

/// The variables as a POSIX shell's `export` lines. Every value is quoted, since shells' lists of
/// harmless characters differ, as over `{a,b}`.
pub(crate) fn exports(variables: &BTreeMap<String, String>) -> String {
    let line = |(name, value): (&String, &String)| {
        format!("export {name}='{}'\n", value.replace('\'', r"'\''"))
    };
    variables.iter().map(line).collect()
}

/// The variable for `key`. A node's name is letters, digits, `_` and `-`, so a shell accepts it.
pub(crate) fn name(key: &str) -> String {
    format!("HAWSER_{}", key.to_uppercase().replace('-', "_"))
}

pub(crate) fn settings(node: &Node) -> Settings {
    let ports = node.ports.iter().map(|(key, port)| (snake_case(key) + "_port", port.to_string()));
    let mut settings = Settings::from_iter(ports);
    let mut files = BTreeMap::new();
    for (key, path) in &node.paths {
        let key = snake_case(key);
        settings.insert(key.clone(), path.clone());
        // A daemon that has never run has no files yet.
        if let Ok(bytes) = std::fs::read(path) {
            settings.insert(format!("{key}_hex"), hex::encode(&bytes));
            settings.insert(format!("{key}_base64"), STANDARD.encode(&bytes));
            files.insert(key, bytes);
        }
    }
    let has_tls = node.serves_lnd_api() || node.implementation == Implementation::Tapd;
    let scheme = if has_tls { "https" } else { "http" };
    let lndconnect = |protocol| {
        let address = node.address(protocol).filter(|_| node.serves_lnd_api())?;
        lndconnect_uri(&address, files.get("tls_cert")?, files.get("admin_macaroon")?)
    };
    let optional = [
        ("user", node.credentials.as_ref().map(|login| login.user.clone())),
        ("pass", node.credentials.as_ref().map(|login| login.pass.clone())),
        ("rest_url", node.address("rest").map(|address| format!("{scheme}://{address}"))),
        ("grpc_address", node.address("grpc")),
        ("lndconnect_uri", lndconnect("grpc")),
        ("lndconnect_rest_uri", lndconnect("rest")),
        ("wallet_url", node.wallet_url.clone()),
        ("pubkey", node.pubkey.clone()),
        ("nwc_url", node.nwc_url.clone()),
        ("lightning_address", node.lightning_address.clone()),
    ];
    settings.extend(optional.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
    settings
}

/// An lndconnect URI, which holds the certificate as DER and not as the PEM of its file.
fn lndconnect_uri(address: &str, certificate: &[u8], macaroon: &[u8]) -> Option<String> {
    let certificate = URL_SAFE_NO_PAD.encode(CertificateDer::from_pem_slice(certificate).ok()?);
    let macaroon = URL_SAFE_NO_PAD.encode(macaroon);
    Some(format!("lndconnect://{address}?cert={certificate}&macaroon={macaroon}"))
}

/// `tlsCert` as `tls_cert`.
fn snake_case(key: &str) -> String {
    let letter = |it: char| it.is_uppercase().then_some('_').into_iter().chain(it.to_lowercase());
    key.chars().flat_map(letter).collect()
}
