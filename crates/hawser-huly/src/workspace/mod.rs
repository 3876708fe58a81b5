//! An open workspace: one socket, opened on first use and again whenever it has closed.

mod content;
mod find;
mod pump;
mod socket;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) use content::LARGEST_FILE;
pub(crate) use find::{Find, Page};
use hawser_core::http::origin;
use hawser_core::journal::Scope;
use hawser_core::{ErrorCode, ToolError};
use serde_json::{Value, json};
use socket::Socket;
use tokio::time::Instant;

use crate::Result;
use crate::account::{Account, Grant, Listed, status_of};
use crate::cached::{Cached, lock};
use crate::markup::{self, Node, Site};
use crate::model::{Doc, MODEL_SPACE, People, Workflows};

/// The first version known to rank a new issue or document by itself.
const RANKS_SINCE: [u32; 3] = [0, 7, 411];

/// One account's workspaces, by UUID.
pub(crate) struct Workspaces {
    pub(crate) account: Arc<Account>,
    lines: Mutex<HashMap<String, Arc<Line>>>,
}

/// What concurrent calls to a workspace share.
#[derive(Default)]
pub(crate) struct Line {
    session: Cached<Session>,
    caches: Arc<Caches>,
    /// Held from a read to the write that relies on it, so that two edits do not undo each other
    /// and two moves make no cycle.
    pub(crate) editing: tokio::sync::Mutex<()>,
    /// Set once this account is known to have a profile in the workspace.
    pub(crate) introduced: tokio::sync::OnceCell<()>,
}

struct Session {
    socket: Socket,
    grant: Grant,
    me: Arc<Me>,
}

#[derive(Default)]
struct Caches {
    workflows: Cached<Workflows>,
    people: Cached<People>,
}

/// Who and where the caller is, from the server's greeting.
pub(crate) struct Me {
    pub(crate) account: String,
    pub(crate) social_id: String,
    pub(crate) identities: Vec<Doc>,
    pub(crate) role: String,
    pub(crate) server_ranks: bool,
    pub(crate) scope: Scope,
    site: Site,
    timeout: Duration,
}

/// One call's handle on a workspace, cheap to clone.
#[derive(Clone)]
pub(crate) struct Workspace {
    account: Arc<Account>,
    listed: Arc<Listed>,
    pub(crate) line: Arc<Line>,
    pub(crate) me: Arc<Me>,
}

impl Workspaces {
    pub(crate) fn new(account: Arc<Account>) -> Self {
        Self { account, lines: Mutex::default() }
    }

    pub(crate) async fn open(&self, given: Option<&str>) -> Result<Workspace> {
        let listed = Arc::new(self.account.resolve(given).await?);
        let line = lock(&self.lines).entry(listed.uuid.clone()).or_default().clone();
        let me = line.session(&self.account, &listed).await?.me.clone();
        Ok(Workspace { account: self.account.clone(), listed, line, me })
    }
}

impl Line {
    async fn session(&self, account: &Arc<Account>, listed: &Arc<Listed>) -> Result<Arc<Session>> {
        let connect = connect(account.clone(), listed.clone(), self.caches.clone());
        self.session.get_if(|session| session.socket.is_open(), connect).await
    }
}

async fn connect(
    account: Arc<Account>,
    listed: Arc<Listed>,
    caches: Arc<Caches>,
) -> Result<Session> {
    let grant = account.enter(&listed).await?;
    let listener = caches.clone();
    let (socket, hello) =
        Socket::open(&grant, move |tx| listener.notice(tx)).await.inspect_err(|error| {
            if status_of(error) == Some("Unauthorized") {
                account.forget_login();
            }
        })?;
    // Changes went unheard while no socket was open.
    caches.workflows.forget();
    caches.people.forget();
    let own = Doc::from(hello["account"].clone());
    if own.text("primarySocialId").is_empty() {
        return Err(ToolError::invalid_state("This Huly is older than 0.7, which Hawser needs."));
    }
    let version = hello["serverVersion"].as_str().unwrap_or_default().trim_start_matches('v');
    let addresses = &grant.server.addresses;
    let venue = addresses.main().map(origin).unwrap_or_default();
    let front = addresses.front.as_ref().map_or("", |url| url.as_str().trim_end_matches('/'));
    let me = Me {
        account: own.text("uuid").to_owned(),
        social_id: own.text("primarySocialId").to_owned(),
        identities: Doc::all(own.get("fullSocialIds").clone()),
        role: own.text("role").to_owned(),
        server_ranks: version.split('.').map_while(|part| part.parse::<u32>().ok()).ge(RANKS_SINCE),
        scope: Scope::new("huly", [venue.as_str(), own.text("uuid"), &listed.uuid]),
        site: Site { front: front.to_owned(), workspace: listed.uuid.clone() },
        timeout: grant.server.http.timeout(),
    };
    Ok(Session { socket, grant, me: Arc::new(me) })
}

impl Caches {
    /// Drops what a transaction, anyone's, may have outdated.
    fn notice(&self, tx: &Value) {
        tx["txes"].as_array().into_iter().flatten().for_each(|inner| self.notice(inner));
        // Many changes at once are announced as one event that lists their classes.
        let is_bulk = tx["params"]["_class"].is_array();
        if is_bulk || tx["objectSpace"] == MODEL_SPACE {
            self.workflows.forget();
        }
        if is_bulk || tx["objectClass"].as_str().is_some_and(|class| class.starts_with("contact:"))
        {
            self.people.forget();
        }
    }
}

/// Paces the tries of one request.
pub(crate) struct Tries {
    pauses: std::array::IntoIter<u64, 2>,
    give_up: Instant,
}

impl Tries {
    /// Whether to try again after `error`, having waited for it.
    pub(crate) async fn again(&mut self, error: &ToolError) -> bool {
        let may_pass = matches!(error.code, ErrorCode::OutcomeUnknown | ErrorCode::Unavailable);
        match self.pauses.next().filter(|_| may_pass && Instant::now() < self.give_up) {
            Some(pause) => tokio::time::sleep(Duration::from_millis(pause)).await,
            None => return false,
        }
        true
    }
}

impl Workspace {
    pub(crate) fn slug(&self) -> &str {
        &self.listed.slug
    }

    pub(crate) fn uuid(&self) -> &str {
        &self.listed.uuid
    }

    async fn session(&self) -> Result<Arc<Session>> {
        let session = self.line.session(&self.account, &self.listed).await?;
        if session.me.account != self.me.account {
            return Err(ToolError::invalid_state(
                "The login changed to another account in mid-call.",
            ));
        }
        Ok(session)
    }

    pub(crate) fn tries(&self) -> Tries {
        // A first try that times out gets a second, but no third.
        Tries { pauses: [10, 400].into_iter(), give_up: Instant::now() + self.me.timeout * 3 / 2 }
    }

    async fn request(&self, method: &str, params: &Value) -> Result<Value> {
        self.session().await?.socket.request(method, params).await
    }

    /// Sends a request that changes nothing, again if its reply is lost.
    pub(crate) async fn read(&self, method: &str, params: Value) -> Result<Value> {
        let mut tries = self.tries();
        loop {
            match self.request(method, &params).await {
                Err(error) if tries.again(&error).await => {}
                outcome => return outcome.map_err(as_read),
            }
        }
    }

    /// Sends a transaction, once.
    pub(crate) async fn transact(&self, tx: &Value) -> Result<Value> {
        let _turn = self.account.transactions.take().await;
        let outcome = self.request("tx", &json!([tx])).await;
        // The broadcast of one's own change may come after the next query.
        self.line.caches.notice(tx);
        outcome
    }

    /// Calls the account service as this workspace.
    pub(crate) async fn ask_accounts(&self, method: &str) -> Result<Value> {
        let session = self.session().await?;
        session.grant.server.ask(method, json!({}), &session.grant.token).await
    }

    pub(crate) async fn workflows(&self) -> Result<Arc<Workflows>> {
        self.line.caches.workflows.get(Workflows::load(self.clone())).await
    }

    pub(crate) async fn people(&self) -> Result<Arc<People>> {
        self.line.caches.people.get(People::load(self.clone())).await
    }

    /// Whether Huly shows this account what is in `space`.
    pub(crate) fn is_member(&self, space: &Doc) -> bool {
        space.ids("members").contains(&self.me.account.as_str())
    }

    /// To a non-member a space looks empty, and takes writes that cannot be read back.
    pub(crate) fn as_member(&self, kind: &str, space: Doc) -> Result<Doc> {
        if self.is_member(&space) {
            return Ok(space);
        }
        Err(ToolError::invalid_state(format!(
            "This account is not a member of the {kind} '{}', so Huly hides what is in it.",
            space.text("name")
        ))
        .hint(format!("Ask the user to join the {kind} in Huly with this account.")))
    }

    pub(crate) fn markup(&self, markdown: &str) -> Result<Node> {
        markup::from_markdown(markdown, &self.me.site)
    }

    pub(crate) fn markdown(&self, markup: &Node) -> String {
        markup::to_markdown(markup, &self.me.site)
    }

    /// The Markdown of an attribute that holds its markup itself.
    pub(crate) fn inline_text(&self, doc: &Doc, attribute: &str) -> String {
        self.markdown(&Node::from_stored(doc.text(attribute)))
    }
}

/// A lost reply is no unknown outcome where nothing was to change.
pub(crate) fn as_read(error: ToolError) -> ToolError {
    match error.code {
        ErrorCode::OutcomeUnknown => ToolError::new(ErrorCode::Unavailable, error.message),
        _ => error,
    }
}
