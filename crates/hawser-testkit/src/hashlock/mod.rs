//! A loopback stand-in for both of Hashlock's APIs, which can be told to misbehave.
//!
//! `/v1` is the paper market, serving a live or a test key's chains. `/graphql` keeps what it is
//! told, and a test moves its state by [`Fake::edit_graphql`].

mod chains;
mod faults;
mod graphql;
mod server;

use std::collections::VecDeque;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

pub use faults::Fault;
use faults::{Keys, RateLimit};
pub use graphql::GraphqlState;
use hawser_hashlock::{Network, PaperMarket};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// A request as it arrived.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// A GraphQL operation's name, or a method and a path below `/v1`.
    pub target: String,
    /// The variables, the body, or a GET's query.
    pub body: Value,
    /// Whether it asks for a change.
    pub is_write: bool,
    /// The `Idempotency-Key` header.
    pub key: Option<String>,
    /// The `Authorization` header.
    pub authorization: Option<String>,
    /// The status that it was answered with, whether or not the answer got through.
    pub status: u16,
    /// Whether it is a write that was carried out, and not refused or answered from its key.
    pub took_effect: bool,
}

type Intercept = Box<dyn FnMut(&Seen) -> Option<Fault> + Send>;
type Rewrite = Box<dyn Fn(&Seen, &mut Value) + Send>;
type Responder = Box<dyn Fn(&Seen) -> Option<Value> + Send>;

struct State {
    market: PaperMarket,
    graphql: GraphqlState,
    /// How far the fake's clock is ahead of the system's.
    clock_offset: SignedDuration,
    seen: Vec<Seen>,
    write_faults: VecDeque<Fault>,
    /// What a write's target must hold to meet those faults.
    faulty_target: &'static str,
    read_fault: Option<(String, Fault)>,
    responder: Option<Responder>,
    keys: Keys,
    rate_limit: Option<RateLimit>,
    /// The place in `seen` of a write that has yet to take effect.
    late_write: Option<usize>,
    rewrite: Option<Rewrite>,
    intercept: Option<Intercept>,
    chain_rewrite: Option<chains::ChainRewrite>,
    /// Whether the venue answers nothing but 503.
    is_down: bool,
    is_stopped: bool,
}

type Shared = Arc<Mutex<State>>;

/// The running server. It stops when dropped.
pub struct Fake {
    address: SocketAddr,
    shared: Shared,
}

impl Fake {
    /// Listens on a free loopback port, on threads of its own.
    pub fn start() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let shared = Arc::new(Mutex::new(State::new()?));
        let fake = Self { address: listener.local_addr()?, shared };
        let shared = fake.shared.clone();
        std::thread::spawn(move || server::listen(&listener, &shared));
        Ok(fake)
    }

    /// For `HASHLOCK_ENDPOINT`.
    pub fn graphql_url(&self) -> String {
        format!("http://{}/graphql", self.address)
    }

    /// For `HASHLOCK_V1_URL`.
    pub fn v1_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Every request so far.
    pub fn seen(&self) -> Vec<Seen> {
        self.shared.lock().seen.clone()
    }

    /// How many requests for quote the user has, on both APIs together.
    pub fn orders(&self) -> usize {
        let mut state = self.shared.lock();
        let (_, page) = state.market.serve("GET /rfqs/mine", &json!({"limit": u32::MAX}), None);
        page["rfqs"].as_array().map_or(0, Vec::len) + state.graphql.rfqs.len()
    }

    /// Makes the next writes fail, with one fault each.
    pub fn fail_writes(&self, faults: impl IntoIterator<Item = Fault>) {
        self.fail_writes_to("", faults);
    }

    /// As [`Self::fail_writes`], for the writes whose target holds `part`.
    pub fn fail_writes_to(&self, part: &'static str, faults: impl IntoIterator<Item = Fault>) {
        let mut state = self.shared.lock();
        state.faulty_target = part;
        state.write_faults = faults.into_iter().collect();
    }

    /// Makes every read whose target starts with `prefix` fail with `fault`, or none.
    pub fn fail_reads(&self, prefix: &str, fault: Option<Fault>) {
        self.shared.lock().read_fault = fault.map(|fault| (prefix.to_owned(), fault));
    }

    /// Makes `/v1` store no idempotency key, as if it restarted after every request.
    pub fn forget_keys(&self, is_forgetful: bool) {
        self.shared.lock().keys.is_forgetful = is_forgetful;
    }

    /// Lets a write that met [`Fault::Late`] take effect.
    pub fn finish_late_write(&self) {
        self.shared.lock().finish_late_write();
    }

    /// Allows `limit` requests in each minute of [`Self::clock`], and says so in every answer.
    pub fn limit_requests(&self, limit: u32) {
        self.shared.lock().rate_limit = Some(RateLimit::new(limit));
    }

    /// Answers with 200 and `respond`'s body wherever that gives one, for objects that the market
    /// does not have.
    pub fn answer_instead(&self, respond: impl Fn(&Seen) -> Option<Value> + Send + 'static) {
        self.shared.lock().responder = Some(Box::new(respond));
    }

    /// Sends `/v1` a request as the user would from a browser: unseen, and with no fault.
    pub fn act_in_browser(&self, target: &str, body: Value) -> Value {
        let seen = Seen { target: target.to_owned(), body, ..Seen::default() };
        self.shared.lock().serve(&seen).1
    }

    /// Passes every answer's body through `rewrite`, to play a dishonest backend.
    pub fn rewrite(&self, rewrite: impl Fn(&Seen, &mut Value) + Send + 'static) {
        self.shared.lock().rewrite = Some(Box::new(rewrite));
    }

    /// Shows `intercept` every request as it arrives, the chains' too. A write to the venue fails
    /// with the fault that it gives.
    pub fn intercept(&self, intercept: impl FnMut(&Seen) -> Option<Fault> + Send + 'static) {
        self.shared.lock().intercept = Some(Box::new(intercept));
    }

    /// Changes what `/graphql` holds.
    pub fn edit_graphql(&self, edit: impl FnOnce(&mut GraphqlState)) {
        edit(&mut self.shared.lock().graphql);
    }

    /// Stops or restarts the traders on `/v1`.
    pub fn silence_traders(&self, is_silent: bool) {
        let mut state = self.shared.lock();
        let now = Timestamp::now() + state.clock_offset;
        state.market.set_time(now);
        assert!(state.market.set_silent(is_silent).is_ok(), "the market's store failed");
    }

    /// Moves [`Self::clock`] forward.
    pub fn advance(&self, seconds: i64) {
        self.advancer()(seconds);
    }

    /// [`Self::advance`] as a function that another thread can keep.
    pub fn advancer(&self) -> impl Fn(i64) + Send + 'static {
        let shared = self.shared.clone();
        move |seconds| shared.lock().clock_offset += SignedDuration::from_secs(seconds)
    }

    /// The backend's clock, for a journal to share.
    pub fn clock(&self) -> impl Fn() -> Timestamp + Send + Sync + 'static {
        let shared = self.shared.clone();
        move || Timestamp::now() + shared.lock().clock_offset
    }
}

impl Drop for Fake {
    fn drop(&mut self) {
        self.shared.lock().is_stopped = true;
        // Wakes the listener, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

impl State {
    fn new() -> io::Result<Self> {
        Ok(Self {
            market: PaperMarket::in_memory()?,
            graphql: GraphqlState::default(),
            clock_offset: SignedDuration::ZERO,
            seen: Vec::new(),
            write_faults: VecDeque::new(),
            faulty_target: "",
            read_fault: None,
            responder: None,
            keys: Keys::default(),
            rate_limit: None,
            late_write: None,
            rewrite: None,
            intercept: None,
            chain_rewrite: None,
            is_down: false,
            is_stopped: false,
        })
    }

    fn serve(&mut self, seen: &Seen) -> (u16, Value) {
        let now = Timestamp::now() + self.clock_offset;
        let (status, mut reply) = if seen.target.contains(' ') {
            let is_test = seen.authorization.as_deref().is_some_and(|key| key.contains("_test_"));
            self.market.network = if is_test { Network::Test } else { Network::Main };
            self.market.set_time(now);
            self.market.serve(&seen.target, &seen.body, None)
        } else {
            (200, self.graphql.serve(&seen.target, &seen.body, now))
        };
        if let Some(Value::Object(swap)) = reply.get_mut("swap") {
            swap.insert("dealUrl".to_owned(), "https://hashlock.invalid/deal".into());
        }
        if let Some(rewrite) = &self.rewrite {
            rewrite(seen, &mut reply);
        }
        (status, reply)
    }
}
