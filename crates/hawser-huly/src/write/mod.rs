//! How a tool changes a workspace: through the journal, in steps that survive a lost reply.
//!
//! The ids of new objects derive from a seed that the journal holds. A call that repeats one of
//! unknown outcome therefore runs the same handler to the same ids, and skips what is there.
//!
//! Before a step is sent it is held to the [`rules`], and what it replaces goes into the
//! [`undo_log`]. A tool has no code for either.

mod change;
mod edit;
mod profile;
mod review;
mod rules;
mod send;
mod step;
mod undo_log;

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use change::{Change, ChangeKind, FieldChange, TextChange};
use hawser_core::guard::Attempt;
use hawser_core::{ErrorCode, Output, ToolError};
use parking_lot::Mutex;
pub(crate) use rules::Action;
use send::fresh_id;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
pub(crate) use step::Step;
use tokio::sync::OnceCell;
use undo_log::Recorder;
pub(crate) use undo_log::UndoLog;

use crate::Result;
use crate::markup::Node;
use crate::model::{Doc, rank};
use crate::workspace::{Find, Workspace, read_error};

/// The most steps that [`Writer::apply_all`] puts in one request.
const MAX_BATCH_STEPS: usize = 25;

/// A workspace that one call may change, cheap to clone.
#[derive(Clone)]
pub(crate) struct Writer {
    workspace: Workspace,
    state: Arc<State>,
}

struct State {
    attempt: Attempt,
    seed: String,
    /// What an earlier try of unknown outcome noted, if this call repeats one.
    earlier: Option<Value>,
    recorded: OnceCell<()>,
    has_changed: AtomicBool,
    recorder: Recorder,
    /// The ids of the objects that this try has created.
    created: Mutex<HashSet<String>>,
}

impl Deref for Writer {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl Writer {
    /// Runs `handler`, so that its error never claims that nothing happened when something did.
    pub(crate) async fn run<Handled: Future<Output = Result<Output>>>(
        workspace: Workspace,
        attempt: Attempt,
        undo_log: UndoLog,
        handler: impl FnOnce(Self) -> Handled,
    ) -> Result<Output> {
        let memo = attempt.earlier();
        let seed = memo.as_ref().and_then(|memo| memo["seed"].as_str());
        let state = State {
            seed: seed.map_or_else(fresh_id, |seed| Ok(seed.to_owned()))?,
            recorder: Recorder::open(undo_log, attempt.id(), memo.is_some()).await?,
            created: Mutex::default(),
            earlier: memo.map(|memo| memo["note"].clone()),
            attempt,
            recorded: OnceCell::new(),
            has_changed: AtomicBool::new(false),
        };
        let writer = Self { workspace, state: Arc::new(state) };
        if let Some(result) = writer.earlier_removal().await? {
            return Ok(Output::Markdown(result + &writer.state.recorder.undo_line().await));
        }
        writer
            .shared
            .has_profile
            .get_or_try_init(|| profile::ensure(&writer))
            .await
            .map_err(read_error)?;
        writer.state.has_changed.store(false, Ordering::Relaxed);
        let outcome = handler(writer.clone()).await;
        let undo_line = writer.state.recorder.undo_line().await;
        outcome.map(|output| Output::Markdown(output.text() + &undo_line)).map_err(|error| {
            let message = match error.code {
                ErrorCode::OutcomeUnknown => error.message,
                _ if writer.state.has_changed.load(Ordering::Relaxed) => {
                    format!("The change was made only in part. {error}")
                }
                _ => return error,
            };
            ToolError::new(ErrorCode::OutcomeUnknown, message + &undo_line).hint(
                "If the call had a client_request_id, send it again unchanged: it finishes what is \
                 missing and repeats nothing. Otherwise read the object before writing again.",
            )
        })
    }

    /// The log of this caller's writes to the workspace.
    pub(crate) fn undo_log(&self) -> &UndoLog {
        &self.state.recorder.log
    }

    /// The call's link to its caller, for progress and cancellation.
    pub(crate) fn call(&self) -> &hawser_core::Call {
        self.state.attempt.call()
    }

    /// What an earlier try of this call passed to [`Self::note`]: null if nothing, and `None` if
    /// this try is the first.
    pub(crate) fn earlier(&self) -> Option<&Value> {
        self.state.earlier.as_ref()
    }

    /// Leaves `note` in the journal, for a later try that cannot tell otherwise what was done.
    pub(crate) async fn note(&self, note: Value) -> Result<()> {
        self.record(note).await?;
        self.state.recorded.set(()).ok();
        Ok(())
    }

    async fn record(&self, note: Value) -> Result<()> {
        // A repeat keeps the first record, which stays in doubt until a try succeeds.
        if self.earlier().is_none() {
            self.state.attempt.sending(json!({"seed": self.state.seed, "note": note})).await?;
        }
        Ok(())
    }

    async fn begin(&self) -> Result<()> {
        self.state.recorded.get_or_try_init(|| self.record(Value::Null)).await.copied()
    }

    /// An id that is the same in every try of this call.
    pub(crate) fn id(&self, purpose: &str) -> String {
        let digest = Sha256::digest(format!("{}{purpose}", self.state.seed));
        format!("{:.8}{}", self.state.seed, hex::encode(&digest[..8]))
    }

    /// An object to create. `key` tells apart those of one class within one call.
    pub(crate) fn new_object(&self, class: &str, key: &str, space: &str) -> Doc {
        json!({"_id": self.id(&format!("{class}{key}")), "_class": class, "space": space}).into()
    }

    /// An object to create in a collection of `parent`.
    pub(crate) fn new_attached(
        &self,
        class: &str,
        key: &str,
        parent: &Doc,
        collection: &str,
    ) -> Doc {
        let is_space = parent.space() == crate::model::ROOT_SPACE;
        let mut new =
            self.new_object(class, key, if is_space { parent.id() } else { parent.space() });
        let place = [
            ("attachedTo", parent.id()),
            ("attachedToClass", parent.class()),
            ("collection", collection),
        ];
        new.0.extend(place.map(|(name, value)| (name.to_owned(), value.into())));
        new
    }

    /// `new` as an earlier try of this call created it, if one did.
    pub(crate) async fn created_earlier(&self, new: &Doc) -> Result<Option<Doc>> {
        match self.earlier() {
            Some(_) => self.find_one(Find::by_id(new.class(), new.id())).await,
            None => Ok(None),
        }
    }

    /// Applies `step`. Returns `false` if its condition failed and the change is not there.
    pub(crate) async fn apply(&self, step: Step) -> Result<bool> {
        let changes = self.review(&step.edits).await?;
        let is_done = self.recording(changes, self.send(&step), Option::is_some).await?.is_some();
        self.state.has_changed.fetch_or(is_done, Ordering::Relaxed);
        Ok(is_done)
    }

    /// Applies `steps` in their order, after checking them all. Those that need no condition share
    /// requests.
    pub(crate) async fn apply_all(&self, steps: Vec<Step>) -> Result<()> {
        for edit in steps.iter().flat_map(|step| &step.edits) {
            self.check(edit).await?;
        }
        let mut steps = steps.into_iter().peekable();
        while steps.peek().is_some() {
            let plain = std::iter::from_fn(|| steps.next_if(Step::is_unconditional));
            let batch: Vec<_> = plain.take(MAX_BATCH_STEPS).collect();
            let step = if batch.is_empty() { steps.next() } else { Some(Step::together(batch)) };
            if let Some(step) = step {
                self.apply(step).await?;
            }
        }
        Ok(())
    }

    /// Creates `new` unless `duplicate` finds another, and gives whichever is there.
    pub(crate) async fn create_unique(
        &self,
        mut new: Doc,
        attributes: Value,
        duplicate: Find,
    ) -> Result<Doc> {
        if self.apply(Step::create(&new, attributes.clone()).unless(duplicate.clone())).await? {
            new.0.extend(Doc::from(attributes).0);
            return Ok(new);
        }
        self.find_one(duplicate.with_archived()).await?.ok_or_else(|| {
            ToolError::invalid_state(
                "That name is taken by something that this account cannot see.",
            )
        })
    }

    /// Takes the next number of a counter. A lost reply skips a number, and never repeats one.
    pub(crate) async fn take_number(&self, doc: &Doc, counter: &str) -> Result<i64> {
        self.begin().await?;
        let result = self.send(&Step::increment(doc, counter)).await.map_err(read_error)?;
        result.and_then(|result| result["object"][counter].as_i64()).ok_or_else(|| {
            ToolError::invalid_state("Huly gave no number. The project may just have been deleted.")
        })
    }

    /// Removes `doc` and answers `result`, which a later try could no longer work out.
    pub(crate) async fn remove(&self, doc: &Doc, result: String) -> Result<String> {
        self.may(Action::Delete, doc).await?;
        self.note(json!({"removed": doc.reference(), "result": result})).await?;
        self.apply(Step::remove(doc)).await?;
        Ok(result)
    }

    async fn earlier_removal(&self) -> Result<Option<String>> {
        let Some(note) = self.earlier().filter(|note| note["removed"].is_object()) else {
            return Ok(None);
        };
        let removed = Doc::from(note["removed"].clone());
        let is_gone = self.find_one(Find::by_id(removed.class(), removed.id())).await?.is_none();
        Ok(note["result"].as_str().filter(|_| is_gone).map(str::to_owned))
    }

    /// Stores the text of an object that is yet to be created. Gives the attribute's value.
    pub(crate) async fn create_text(
        &self,
        new: &Doc,
        attribute: &str,
        markup: &Node,
    ) -> Result<Value> {
        if markup.is_blank() {
            return Ok(Value::Null);
        }
        self.may(Action::Create, new).await?;
        let change = self.text_change(new, attribute, String::new(), markup);
        let send = self.create_content(&self.state.attempt, new, attribute, markup);
        self.recording(vec![change], send, |_| true).await.map(Value::from)
    }

    /// Replaces a text. Only the collaborator can: the editor ignores a new blob.
    pub(crate) async fn replace_text(
        &self,
        doc: &Doc,
        attribute: &str,
        markup: &Node,
    ) -> Result<()> {
        let change = self.review_text(doc, attribute, markup).await?;
        let send = self.update_content(&self.state.attempt, doc, attribute, markup);
        self.recording(vec![change], send, |()| true).await?;
        self.state.has_changed.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Stores a file under the id `blob`, which must come from [`Self::id`].
    pub(crate) async fn store_file(
        &self,
        blob: &str,
        media_type: &str,
        bytes: &[u8],
    ) -> Result<()> {
        self.begin().await?;
        self.upload(&self.state.attempt, blob, media_type, bytes).await
    }

    /// A rank after all that `siblings` finds.
    pub(crate) async fn rank_after(&self, siblings: Find) -> Result<String> {
        let last = self.find_one(siblings.descending("rank").fields(&["rank"])).await?;
        Ok(rank::after(last.unwrap_or_default().text("rank")))
    }

    /// The rank that puts `new` last in its space.
    pub(crate) async fn last_rank(&self, new: &Doc) -> Result<String> {
        if self.me.server_ranks {
            return Ok(String::new());
        }
        self.rank_after(Find::new(new.class(), json!({"space": new.space()}))).await
    }
}
