//! A fake of Huly 0.7 on a loopback port, with its state and its known quirks.
//!
//! Ada owns the workspaces `acmeworks` and `sidegarden` and has never opened either. Ben is a
//! member of the first. Both log in with [`PASSWORD`].

mod accounts;
mod classes;
mod model;
mod notify;
mod query;
mod rate_limit;
mod routes;
mod seed;
mod store;
mod tracker;
mod transactor;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
pub use rate_limit::RateLimit;
use serde_json::Value;
use store::Store;
use tokio::sync::{broadcast, oneshot};

/// Ada Quill's email address.
pub const ADA: &str = "ada@example.com";
/// Ben Marsh's email address.
pub const BEN: &str = "ben@example.com";
/// The password of both.
pub const PASSWORD: &str = "example-password";
/// The mailed code, and the code of the second factor.
pub const CODE: &str = "271828";
/// What every token starts with.
pub const TOKEN_PREFIX: &str = "fake-secret-token";

/// What a test can change while the server runs.
#[derive(Clone, Debug, Default)]
pub struct Switches {
    /// What goes wrong with each of the next writes, in order: transactions and text updates.
    pub write_faults: Vec<WriteFault>,
    /// Every service answers 503.
    pub is_down: bool,
    /// Every request gets a proxy's login page.
    pub is_behind_login_page: bool,
    /// The text service answers 500.
    pub is_collaborator_down: bool,
    /// How search behaves.
    pub index: Index,
    /// Files go to a datalake instead of the front.
    pub has_datalake: bool,
    /// Logins need a second factor.
    pub needs_second_factor: bool,
    /// Lists come in pieces, and the client must rank new issues.
    pub is_old_version: bool,
    /// It is Huly 0.6, whose account service does not understand the requests of 0.7.
    pub is_version_0_6: bool,
    /// The limit on each account's requests, if there is one.
    pub rate_limit: Option<RateLimit>,
    /// How long each request on a socket takes, which lets later ones pile up behind it.
    pub delay: Duration,
    /// The address to announce, for a server behind a proxy.
    pub public_url: Option<String>,
}

/// Something that goes wrong with one write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteFault {
    /// Nothing does.
    None,
    /// The connection breaks before the write is applied.
    LostRequest,
    /// The connection breaks after it.
    LostReply,
    /// It is applied, and no reply comes.
    Silence,
    /// As `LostReply`, and then [`Switches::is_down`] is set.
    Crash,
    /// It is refused for the rate limit, with a pause of so many milliseconds.
    RateLimit(u64),
    /// It is refused as forbidden.
    Forbidden,
}

/// The state of the search index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Index {
    /// It has indexed nothing yet.
    #[default]
    Behind,
    /// It finds a word in titles and texts.
    Current,
    /// It does not answer.
    Down,
}

struct State {
    url: String,
    switches: Switches,
    users: Vec<accounts::User>,
    stores: Vec<Store>,
    /// By workspace and blob id.
    blobs: HashMap<(usize, String), Vec<u8>>,
    /// The collaborator's own copies, by their names.
    texts: HashMap<String, String>,
    requests: Vec<String>,
    /// By user.
    request_counters: HashMap<usize, rate_limit::Counter>,
    /// Those that have arrived on any socket and are not yet answered.
    transactions_waiting: usize,
    most_transactions_at_once: usize,
    /// Applied transactions with their workspace. Null closes the workspace's sockets.
    broadcasts: broadcast::Sender<(usize, Value)>,
}

type Shared = Arc<Mutex<State>>;

impl State {
    fn public_url(&self) -> &str {
        self.switches.public_url.as_deref().unwrap_or(&self.url)
    }

    fn next_write_fault(&mut self) -> WriteFault {
        let write_faults = &mut self.switches.write_faults;
        let fault = if write_faults.is_empty() { WriteFault::None } else { write_faults.remove(0) };
        self.switches.is_down |= fault == WriteFault::Crash;
        fault
    }
}

/// The running server. It has a thread of its own, and stops when dropped.
pub struct FakeHuly {
    state: Shared,
    _stop: oneshot::Sender<()>,
}

impl FakeHuly {
    /// Starts a fresh server on a free port.
    pub fn start() -> io::Result<Self> {
        let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
        listener.set_nonblocking(true)?;
        let (users, stores) = seed::world();
        let state = Arc::new(Mutex::new(State {
            url: format!("http://{}", listener.local_addr()?),
            switches: Switches::default(),
            users,
            stores,
            blobs: HashMap::new(),
            texts: HashMap::new(),
            requests: Vec::new(),
            request_counters: HashMap::new(),
            transactions_waiting: 0,
            most_transactions_at_once: 0,
            broadcasts: broadcast::channel(4096).0,
        }));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let router = routes::router(state.clone());
        let (stop, stopped) = oneshot::channel();
        let serve = async move {
            let listener = axum::serve::ListenerExt::tap_io(
                tokio::net::TcpListener::from_std(listener)?,
                |it| {
                    it.set_nodelay(true).ok();
                },
            );
            tokio::select! {
                served = axum::serve(listener, router) => served,
                _ = stopped => Ok(()),
            }
        };
        std::thread::spawn(move || runtime.block_on(serve));
        Ok(Self { state, _stop: stop })
    }

    /// The value for `HULY_URL`.
    pub fn url(&self) -> String {
        self.state.lock().url.clone()
    }

    /// A token for the account with this email, or for one of its workspaces.
    pub fn token(&self, email: &str, workspace: Option<&str>) -> String {
        let state = self.state.lock();
        let user = state.users.iter().position(|user| user.email == email).unwrap_or(usize::MAX);
        accounts::token(
            user,
            state.stores.iter().position(|store| Some(store.slug.as_str()) == workspace),
        )
    }

    /// Changes how the server behaves.
    pub fn switch(&self, change: impl FnOnce(&mut Switches)) {
        change(&mut self.state.lock().switches);
    }

    /// Gives a workspace another slug and name.
    pub fn rename_workspace(&self, slug: &str, new_slug: &str, new_name: &str) {
        for store in self.state.lock().stores.iter_mut().filter(|store| store.slug == slug) {
            store.slug = new_slug.to_owned();
            store.name = new_name.to_owned();
        }
    }

    /// Gives an account another role in the first workspace, from its next connection on.
    pub fn set_role(&self, email: &str, role: &'static str) {
        for user in self.state.lock().users.iter_mut().filter(|user| user.email == email) {
            user.roles[0] = Some(role);
        }
    }

    /// Closes every socket.
    pub fn disconnect(&self) {
        let state = self.state.lock();
        for workspace in 0..state.stores.len() {
            state.broadcasts.send((workspace, Value::Null)).ok();
        }
    }

    /// The stored objects of `class`, whoever may see them.
    pub fn objects(&self, workspace: &str, class: &str) -> Vec<Value> {
        let state = self.state.lock();
        let all = state
            .stores
            .iter()
            .filter(|store| store.slug == workspace)
            .flat_map(|store| &store.objects);
        all.filter(|object| object["_class"] == class).cloned().collect()
    }

    /// How many requests [`Switches::rate_limit`] has refused.
    pub fn refusals(&self) -> usize {
        self.state.lock().request_counters.values().map(|counter| counter.all_refusals).sum()
    }

    /// The most that were ever waiting, on all sockets together. Ten can deadlock the real server.
    pub fn most_transactions_at_once(&self) -> usize {
        self.state.lock().most_transactions_at_once
    }

    /// The requests since this was last called: `login`, `hello`, `findAll CLASS`, `tx` and so on.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().requests)
    }
}

/// A string field, or "".
fn text<'a>(object: &'a Value, field: &str) -> &'a str {
    object[field].as_str().unwrap_or_default()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// One of Huly's error objects.
fn status(name: &str) -> Value {
    serde_json::json!({"severity": "ERROR", "code": format!("platform:status:{name}"), "params": {}})
}
