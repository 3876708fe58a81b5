//! An open workspace: one socket, opened on first use and again whenever it has closed.

mod address;
mod content;
mod custom_field;
mod find;
mod object_ids;
mod people;
mod role;
mod socket;
mod socket_task;
mod workflow;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use content::MAX_FILE_BYTES;
pub(crate) use custom_field::{CustomField, ValueKind};
pub(crate) use find::{Find, Page};
use hawser_core::guard::Attempt;
use hawser_core::http::origin;
use hawser_core::journal::Scope;
use hawser_core::retry::Backoff;
use hawser_core::{ErrorCode, ToolError};
pub(crate) use object_ids::ObjectIds;
use parking_lot::Mutex;
pub(crate) use people::{People, Person};
pub(crate) use role::Role;
use serde_json::{Value, json};
use socket::Socket;
pub(crate) use workflow::{Category, Status, Workflows};

use crate::Result;
use crate::account::{Account, HomeLock, Pacer, WorkspaceAccess, WorkspaceInfo, status_of};
use crate::cached::Cached;
use crate::markup::{self, Node, WorkspaceUrls};
use crate::model::{Doc, MODEL_SPACE, ROOT_SPACE, class};
use crate::query::Classes;

/// The first version known to rank a new issue or document by itself.
const RANKS_SINCE: [u32; 3] = [0, 7, 411];
/// The event that announces a change in who can see what.
const SECURITY_CHANGE: u32 = 2;

/// One account's workspaces, by UUID.
pub(crate) struct Workspaces {
    pub(crate) account: Arc<Account>,
    states: Mutex<HashMap<String, Arc<WorkspaceState>>>,
}

/// What concurrent calls to a workspace share.
#[derive(Default)]
pub(crate) struct WorkspaceState {
    session: Cached<Session>,
    caches: Arc<Caches>,
    /// The lock that is held from a read to the write that relies on it, so that two edits do not
    /// undo each other and two moves make no cycle.
    pub(crate) edit_lock: tokio::sync::Mutex<()>,
    /// Set once this account is known to have a profile in the workspace.
    pub(crate) has_profile: tokio::sync::OnceCell<()>,
}

struct Session {
    socket: Socket,
    pacer: Pacer,
    access: WorkspaceAccess,
    me: Arc<Me>,
}

#[derive(Default)]
struct Caches {
    workflows: Cached<Workflows>,
    people: Cached<People>,
    classes: Cached<Classes>,
    /// The spaces that have been written to, by id.
    spaces: Mutex<HashMap<String, Arc<Cached<Option<Doc>>>>>,
}

/// The caller's identity in the workspace, from the server's `hello` reply.
pub(crate) struct Me {
    pub(crate) account: String,
    pub(crate) social_id: String,
    pub(crate) identities: Vec<Doc>,
    pub(crate) role: Role,
    pub(crate) server_ranks: bool,
    pub(crate) scope: Scope,
    /// The server's origin.
    server: String,
    urls: WorkspaceUrls,
    timeout: Duration,
}

/// One call's handle on a workspace, cheap to clone. Its methods that change anything take the
/// guard's [`Attempt`], which only a [`Writer`](crate::write::Writer) has.
#[derive(Clone)]
pub(crate) struct Workspace {
    account: Arc<Account>,
    info: Arc<WorkspaceInfo>,
    pub(crate) shared: Arc<WorkspaceState>,
    pub(crate) me: Arc<Me>,
}

impl Workspaces {
    pub(crate) fn new(account: Arc<Account>) -> Self {
        Self { account, states: Mutex::default() }
    }

    pub(crate) async fn open(&self, given: Option<&str>) -> Result<Workspace> {
        let info = Arc::new(self.account.resolve(given).await?);
        let shared = self.states.lock().entry(info.uuid.clone()).or_default().clone();
        let me = shared.session(&self.account, &info).await?.me.clone();
        Ok(Workspace { account: self.account.clone(), info, shared, me })
    }
}

impl WorkspaceState {
    async fn session(
        &self,
        account: &Arc<Account>,
        info: &Arc<WorkspaceInfo>,
    ) -> Result<Arc<Session>> {
        let connect = connect(account.clone(), info.clone(), self.caches.clone());
        self.session.get_if(|session| session.socket.is_open(), connect).await
    }
}

async fn connect(
    account: Arc<Account>,
    info: Arc<WorkspaceInfo>,
    caches: Arc<Caches>,
) -> Result<Session> {
    let access = account.select_workspace(&info).await?;
    let listener = caches.clone();
    let (socket, hello) =
        Socket::open(&access, move |tx| listener.invalidate(tx)).await.inspect_err(|error| {
            if status_of(error) == Some("Unauthorized") {
                account.forget_login();
            }
        })?;
    // The caches are stale, since no broadcast arrived while no socket was open.
    caches.workflows.forget();
    caches.people.forget();
    caches.classes.forget();
    caches.spaces.lock().clear();
    let own = Doc::from(hello["account"].clone());
    if own.text("primarySocialId").is_empty() {
        return Err(ToolError::invalid_state("This Huly is older than 0.7, which Hawser needs."));
    }
    let version = hello["serverVersion"].as_str().unwrap_or_default().trim_start_matches('v');
    let addresses = &access.server.addresses;
    let venue = addresses.main().map(origin).unwrap_or_default();
    let front = addresses.front.as_ref().map_or("", |url| url.as_str().trim_end_matches('/'));
    let me = Me {
        account: own.text("uuid").to_owned(),
        social_id: own.text("primarySocialId").to_owned(),
        identities: Doc::all(own.get("fullSocialIds").clone()),
        role: Role::named(own.text("role")),
        server_ranks: version.split('.').map_while(|part| part.parse::<u32>().ok()).ge(RANKS_SINCE),
        scope: Scope::new("huly", [venue.as_str(), own.text("uuid"), &info.uuid]),
        urls: WorkspaceUrls { front: front.to_owned(), workspace: info.uuid.clone() },
        timeout: access.server.http.timeout(),
        server: venue,
    };
    let pacer = Pacer::open(&account.settings.home, &me.server, &me.account);
    Ok(Session { socket, pacer, access, me: Arc::new(me) })
}

impl Caches {
    /// Drops the cached values that a transaction, anyone's, may have outdated.
    fn invalidate(&self, tx: &Value) {
        tx["txes"].as_array().into_iter().flatten().for_each(|inner| self.invalidate(inner));
        // Many changes at once are announced as one event that lists their classes.
        let is_bulk = tx["params"]["_class"].is_array();
        if is_bulk || tx["objectSpace"] == MODEL_SPACE {
            self.workflows.forget();
            self.classes.forget();
        }
        if is_bulk || tx["objectClass"].as_str().is_some_and(|class| class.starts_with("contact:"))
        {
            self.people.forget();
        }
        // A project's counter goes up with every new issue, and no rule depends on it.
        let is_count = tx["operations"]["$inc"].is_object();
        if is_bulk || tx["event"] == SECURITY_CHANGE || tx["objectSpace"] == ROOT_SPACE && !is_count
        {
            self.spaces.lock().clear();
        }
    }
}

/// Decides on the retries of one request.
pub(crate) struct Retries(Backoff);

impl Retries {
    /// Waits until the request may be tried again after `error`, or returns `false` if it may not.
    pub(crate) async fn wait(&mut self, error: &ToolError) -> bool {
        let is_temporary = matches!(error.code, ErrorCode::OutcomeUnknown | ErrorCode::Unavailable);
        is_temporary && self.0.wait(None).await
    }
}

impl Workspace {
    pub(crate) fn slug(&self) -> &str {
        &self.info.slug
    }

    pub(crate) fn uuid(&self) -> &str {
        &self.info.uuid
    }

    /// The folder in which Hawser keeps its own files.
    pub(crate) fn home(&self) -> &std::path::Path {
        &self.account.settings.home
    }

    async fn session(&self) -> Result<Arc<Session>> {
        let session = self.shared.session(&self.account, &self.info).await?;
        if session.me.account != self.me.account {
            return Err(ToolError::invalid_state(
                "The login changed to another account in mid-call.",
            ));
        }
        Ok(session)
    }

    pub(crate) fn retries(&self) -> Retries {
        // A first try that times out gets a second, but no third.
        Retries(Backoff::reconnecting_within(self.me.timeout * 3 / 2))
    }

    /// Sends one request at the account's pace, and again if the rate limit refused it.
    async fn request(&self, method: &str, params: &Value) -> Result<Value> {
        let session = self.session().await?;
        let deadline = tokio::time::Instant::now() + self.me.timeout;
        loop {
            let number = session.pacer.admit(deadline).await?;
            let turn = match method {
                "tx" => {
                    Some(self.account.transactions.turn(&self.me.server, self.me.timeout).await?)
                }
                _ => None,
            };
            let reply = session.socket.exchange(method, params).await?;
            drop(turn);
            session.pacer.observe(number, reply.rate_limit).await;
            if reply.outcome.is_ok() || !reply.rate_limit.is_some_and(|count| count.is_refusal()) {
                return reply.outcome;
            }
        }
    }

    /// Sends a request that changes nothing, again if its reply is lost.
    pub(crate) async fn read(&self, method: &str, params: Value) -> Result<Value> {
        let mut retries = self.retries();
        loop {
            match self.request(method, &params).await {
                Err(error) if retries.wait(&error).await => {}
                outcome => return outcome.map_err(read_error),
            }
        }
    }

    /// Sends a transaction, once.
    pub(crate) async fn transact(&self, _: &Attempt, tx: &Value) -> Result<Value> {
        let _permit = self.account.transactions.acquire().await;
        let outcome = self.request("tx", &json!([tx])).await;
        // The broadcast of one's own change may come after the next query.
        self.shared.caches.invalidate(tx);
        outcome
    }

    /// Takes this workspace's lock of that `name`, over all processes of the home. The name must be
    /// fit for a file.
    pub(crate) async fn lock(&self, name: &str) -> Result<HomeLock> {
        // A holder may wait out its own timeout more than once.
        HomeLock::acquire(&self.account.settings.home, self.uuid(), name, 1, self.me.timeout * 4)
            .await
    }

    /// Calls the account service as this workspace.
    pub(crate) async fn ask_accounts(&self, method: &str) -> Result<Value> {
        let session = self.session().await?;
        session.access.server.ask(method, json!({}), &session.access.token).await
    }

    pub(crate) async fn workflows(&self) -> Result<Arc<Workflows>> {
        self.shared.caches.workflows.get(Workflows::load(self.clone())).await
    }

    pub(crate) async fn people(&self) -> Result<Arc<People>> {
        self.shared.caches.people.get(People::load(self.clone())).await
    }

    pub(crate) async fn classes(&self) -> Result<Arc<Classes>> {
        self.shared.caches.classes.get(Classes::load(self.clone())).await
    }

    /// The space with this id, if this account can see it. Its counters may be out of date.
    pub(crate) async fn space(&self, id: &str) -> Result<Arc<Option<Doc>>> {
        let cached = self.shared.caches.spaces.lock().entry(id.to_owned()).or_default().clone();
        let workspace = self.clone();
        let find = Find::by_id(class::SPACE, id).with_archived();
        cached.get(async move { workspace.find_one(find).await }).await
    }

    /// Whether Huly shows this account what is in `space`.
    pub(crate) fn is_member(&self, space: &Doc) -> bool {
        space.ids("members").contains(&self.me.account.as_str())
    }

    /// Gives `space` back if this account is a member. To a non-member a space looks empty, and
    /// takes writes that cannot be read back.
    pub(crate) fn as_member(&self, kind: &str, space: Doc) -> Result<Doc> {
        if self.is_member(&space) {
            return Ok(space);
        }
        Err(ToolError::invalid_state(format!(
            "This account is not a member of the {kind} '{}', so Huly hides what is in it.",
            space.text("name")
        ))
        .hint(format!("If the user wants to join the {kind}, update_members can add `me`.")))
    }

    pub(crate) fn markup(&self, markdown: &str) -> Result<Node> {
        markup::from_markdown(markdown, &self.me.urls)
    }

    pub(crate) fn markdown(&self, markup: &Node) -> String {
        markup::to_markdown(markup, &self.me.urls)
    }

    /// The Markdown of an attribute that holds its markup itself.
    pub(crate) fn inline_text(&self, doc: &Doc, attribute: &str) -> String {
        self.markdown(&Node::from_value(doc.get(attribute)))
    }
}

/// The error of a read. A lost reply is then no unknown outcome, since nothing was to change.
pub(crate) fn read_error(error: ToolError) -> ToolError {
    match error.code {
        ErrorCode::OutcomeUnknown => ToolError::new(ErrorCode::Unavailable, error.message),
        _ => error,
    }
}
