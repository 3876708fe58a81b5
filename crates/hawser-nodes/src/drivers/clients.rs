//! One HTTP client for each daemon's port, kept from one driver to the next so that its
//! connections are too.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use hawser_core::http::{Http, HttpSettings};
use parking_lot::Mutex;

/// The time allowed for one request.
const TIMEOUT: Duration = Duration::from_secs(40);
/// How long an unused client is kept.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

struct Client {
    http: Http,
    last_used: Instant,
}

/// A port, and the contents of the certificate that is pinned there. A daemon with a new
/// certificate so gets a new client, which trusts only that one.
type Key = (u16, Option<Vec<u8>>);

static CLIENTS: LazyLock<Mutex<HashMap<Key, Client>>> = LazyLock::new(Mutex::default);

/// The client for `port`, which accepts only the holder of `certificate` if one is given.
pub(super) fn for_port(port: u16, certificate: Option<&Path>) -> Http {
    let build = || {
        let settings = HttpSettings { timeout: TIMEOUT, ca_file: None };
        match certificate {
            Some(path) => Http::pinned_to(path.to_owned(), settings),
            None => Http::new(settings),
        }
    };
    // A client that cannot read its certificate says so at its first request, and is not kept.
    let Ok(pinned) = certificate.map(std::fs::read).transpose() else { return build() };
    let now = Instant::now();
    let mut clients = CLIENTS.lock();
    let key = (port, pinned);
    if !clients.contains_key(&key) {
        clients.retain(|_, client| now.duration_since(client.last_used) < IDLE_TIMEOUT);
    }
    let client = clients.entry(key).or_insert_with(|| Client { http: build(), last_used: now });
    client.last_used = now;
    client.http.clone()
}
