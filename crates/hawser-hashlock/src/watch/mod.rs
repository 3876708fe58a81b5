//! The watcher: follows every open swap, tells the user of its deadlines, and with their signer
//! takes its steps.
//!
//! It keeps no plan. Each pass reads the swaps and the clock anew, so a kill or a sleep loses
//! nothing. It acts by calling the tools that an agent calls, so every check of theirs applies.

mod event;
mod fund;
mod presence;
mod program;
mod progress;
mod signer;
mod spend;
mod steps;
mod tools;

use std::collections::HashMap;
use std::path::Path;

pub use event::{Event, EventKind};
use hawser_core::Call;
use hawser_core::guard::{ApprovalMode, Guard};
use hawser_core::http::Http;
use jiff::{SignedDuration, Timestamp};
use presence::Presence;
pub use presence::WatcherStatus;
use progress::ProgressFile;
use steps::Steps;
use tools::Tools;

use crate::model::VenueKind;
use crate::model::next_step::{Action, NextStep};
use crate::model::safety::check_readable;
use crate::model::swap::Swap;
use crate::session::{Account, TradingSession};
use crate::venue::{self, Extent};
use crate::{Result, Settings};

/// The most passes that are left out after a step has failed again and again. A claim is never left
/// out.
const MAX_SKIPPED_PASSES: u32 = 7;
/// How long a pass reads the venue's list, and how long it takes steps on swaps that were not funded
/// here. A venue can make up any number of swaps, and must not hold up a claim with them.
const MAX_LISTING: SignedDuration = SignedDuration::from_mins(3);
const MAX_OTHER_STEPS: SignedDuration = SignedDuration::from_mins(3);

/// Follows the local user's swaps in one account.
pub struct Watcher {
    account: Account,
    tools: Tools,
    progress: ProgressFile,
    presence: Presence,
    /// What the last pass found, so that this process shows each thing once.
    shown: Vec<Event>,
    /// By swap, the step that failed at its last try.
    failures: HashMap<String, Failure>,
}

struct Failure {
    action: Action,
    event: Event,
    count: u32,
    passes_to_skip: u32,
}

/// What one pass left.
pub struct Pass {
    /// How many swaps were open, or could not be read. It is 1 if none could be listed.
    pub open: usize,
    /// Whether a step failed, or something could not be read.
    pub has_problem: bool,
}

impl Watcher {
    /// A watcher of the account that `settings` choose. Nothing is opened before the first pass.
    pub fn new(mut settings: Settings, home: &Path, guard: &Guard, http: Http) -> Result<Self> {
        if settings.venue() != VenueKind::Paper {
            // No later pass could mend a missing credential or a wrong address.
            settings.url.clone()?;
        }
        settings.policy.is_unattended = true;
        // Whatever HAWSER_APPROVAL says: with approvals off, a swap that the venue had made up would
        // be funded unseen.
        let guard = Guard::new(home, ApprovalMode::Outside).with_journal(guard.journal().clone());
        let account = Account::new(settings, home, guard, http);
        let session = account.read_session(Call::default());
        Ok(Self {
            tools: Tools::new(account.clone())?,
            progress: ProgressFile::of(&session),
            presence: Presence::default(),
            account,
            shown: Vec::new(),
            failures: HashMap::new(),
        })
    }

    /// What the watcher will and will not do with its settings, in a sentence or two.
    pub fn describe(&self) -> String {
        let session = self.account.read_session(Call::default());
        let acts = match (Steps::can_act(&session), session.is_graphql()) {
            (true, _) => "Approved deals are funded, claimed and refunded unattended.",
            (false, true) => "On the GraphQL API nothing is signed unattended.",
            (false, false) => "No signer is set, so nothing is funded, claimed or refunded.",
        };
        let has_notify = session.settings().policy.notify.is_some();
        format!("{acts}{}", if has_notify { "" } else { " No notify program is set." })
    }

    /// Looks at every open swap once, and takes the steps that are due. `show` gets each event that
    /// is new to this watcher.
    pub async fn pass(&mut self, show: &mut impl FnMut(&Event)) -> Pass {
        let _turn = self.progress.wait_for_turn().await;
        let session = self.account.read_session(Call::default());
        session.use_reserved_requests();
        self.presence.announce(&session).await;
        let mut events = Vec::new();
        let earlier = std::mem::take(&mut self.shown);
        let mut report = |event: Event| {
            if !earlier.iter().any(|shown| shown.is_same_as(&event)) {
                show(&event);
            }
            events.push(event);
        };
        let open =
            Box::pin(self.follow_swaps(&session, &mut report)).await.unwrap_or_else(|error| {
                report(Event::problem(&session, None, "list", &error));
                1
            });
        // Last, so that a slow program delays no claim.
        if let Some(notify) = &session.settings().policy.notify
            && let Err(error) = self.progress.notify(notify, &events).await
        {
            let event = Event::problem(&session, None, "notify", &error);
            if !earlier.iter().any(|shown| shown.is_same_as(&event)) {
                show(&event);
            }
            events.push(event);
        }
        let has_problem = events.iter().any(|event| event.event == EventKind::Problem);
        self.shown = events;
        presence::record_pass(&session, has_problem).await;
        Pass { open, has_problem }
    }

    /// Gives the number of open swaps.
    async fn follow_swaps(
        &mut self,
        session: &TradingSession,
        report: &mut impl FnMut(Event),
    ) -> Result<usize> {
        let extent = Extent {
            stop_at: session.real_time().checked_add(MAX_LISTING).ok(),
            ..Extent::default()
        };
        let list = venue::swaps_by_urgency(session, extent).await?;
        let now = session.now().await?;
        let (mut open, closed): (Vec<_>, Vec<_>) =
            list.swaps.into_iter().partition(|(_, next)| next.is_open());
        let mut closed: HashMap<_, _> =
            closed.into_iter().map(|it| (it.0.id.clone(), it)).collect();
        let mut finished = Vec::new();
        let is_in_time = || extent.has_time(session.real_time());
        // A swap that has left the list is finished only if it reads as finished.
        for id in self.progress.follow(open.iter().map(|(swap, _)| swap.id.clone()), now).await {
            let found = match closed.remove(&id) {
                None if list.unreadable.is_empty() && is_in_time() => read(session, &id, now).await,
                listed => listed,
            };
            match found {
                Some(found) if found.1.is_open() => open.push(found),
                found => finished.extend(found),
            }
        }
        // A late claim can lose funds, and a slow signer holds up all that comes after it.
        open.sort_by_key(|(swap, next)| (next.action != Action::Claim, !swap.local.is_remembered));
        let started = session.real_time();
        for (swap, next) in &open {
            report(Event::action(session, swap, next));
            Event::reminder(session, swap, next, now).into_iter().for_each(&mut *report);
            // Without its readers the watcher sees only what the venue shows it.
            if let Err(error) = swap.legs().into_iter().try_for_each(check_readable) {
                report(Event::problem(session, Some((swap, next)), "read", &error));
            }
            if swap.local.is_remembered
                || session.real_time().duration_since(started) < MAX_OTHER_STEPS
            {
                self.take_step(swap, next).await.into_iter().for_each(&mut *report);
            }
        }
        for (swap, next) in &finished {
            report(Event::finished(session, swap, next));
            self.failures.remove(&swap.id);
            // With a notify program, it is forgotten once that has been told.
            if session.settings().policy.notify.is_none() {
                self.progress.forget(&swap.id).await;
            }
        }
        let count = open.len() + list.unreadable.len();
        for swap in list.unreadable {
            report(Event::unreadable(session, swap.into_open_swap(session.venue())));
        }
        Ok(count)
    }

    /// Takes the step that `swap` needs, unless that has failed lately.
    async fn take_step(&mut self, swap: &Swap, next: &NextStep) -> Option<Event> {
        let earlier = self.failures.remove(&swap.id).filter(|it| it.action == next.action);
        let count = earlier.as_ref().map_or(0, |failure| failure.count);
        if let Some(mut failure) = earlier.filter(|failure| failure.passes_to_skip > 0) {
            failure.passes_to_skip -= 1;
            let event = failure.event.clone();
            self.failures.insert(swap.id.clone(), failure);
            return Some(event);
        }
        let session = self.account.write_session("watch", Call::default());
        let steps = Steps { session: &session, tools: &self.tools, progress: &self.progress, swap };
        match Box::pin(steps.take(next.action)).await {
            Ok(done) => done.map(|message| Event::sent(&session, swap, next, message)),
            Err(error) => {
                let event = Event::problem(&session, Some((swap, next)), "step", &error);
                let is_claim = next.action == Action::Claim;
                let failure = Failure {
                    action: next.action,
                    event: event.clone(),
                    count: count.saturating_add(1),
                    passes_to_skip: if is_claim { 0 } else { count.min(MAX_SKIPPED_PASSES) },
                };
                self.failures.insert(swap.id.clone(), failure);
                Some(event)
            }
        }
    }
}

async fn read(session: &TradingSession, id: &str, now: Timestamp) -> Option<(Swap, NextStep)> {
    let swap = venue::swap(session, id).await.ok()?;
    let next = swap.next_step(now);
    Some((swap, next))
}
