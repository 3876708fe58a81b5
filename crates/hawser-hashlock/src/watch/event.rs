//! What the watcher tells the user: on its output, and through their `notify` program.

use hawser_core::{ErrorCode, ToolError};
use jiff::Timestamp;
use serde::Serialize;

use crate::model::VenueKind;
use crate::model::next_step::{Action, NextStep, OpenSwap};
use crate::model::swap::Swap;
use crate::session::TradingSession;

/// The version of the JSON that the user's programs get.
pub(super) const PROTOCOL_VERSION: u32 = 1;
/// How many minutes before a deadline the user is reminded, the last reminder first.
const REMINDER_MINUTES: [i64; 2] = [15, 60];

/// What has happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// A swap has come to need something else.
    Action,
    /// A deadline is near.
    Deadline,
    /// The watcher has taken a step.
    Sent,
    /// The watcher could not read something or take a step. A person may have to.
    Problem,
    /// A swap needs nothing more.
    Finished,
}

/// One thing that the watcher tells the user.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    version: u32,
    /// What has happened.
    pub event: EventKind,
    /// When it was noticed.
    pub at: Timestamp,
    /// Where the swap is.
    pub venue: VenueKind,
    /// The swap's id, unless it concerns the watcher as a whole.
    pub swap_id: Option<String>,
    /// What the swap needs.
    pub action: Option<Action>,
    /// When to have done that, or when to be back.
    pub deadline: Option<Timestamp>,
    /// All of it in words.
    pub message: String,
    /// Tells apart the events of one kind, swap and action that are each worth a notification.
    #[serde(skip)]
    occasion: String,
}

impl Event {
    fn new(
        session: &TradingSession,
        event: EventKind,
        about: Option<(&Swap, &NextStep)>,
        text: &str,
    ) -> Self {
        let deal =
            about.map(|(swap, _)| format!("{} for {}: ", swap.mine.funds, swap.theirs.funds));
        Self {
            version: PROTOCOL_VERSION,
            event,
            at: session.real_time(),
            venue: session.venue(),
            swap_id: about.map(|(swap, _)| swap.id.clone()),
            action: about.map(|(_, next)| next.action),
            deadline: about.and_then(|(_, next)| next.deadline),
            message: deal.unwrap_or_default() + text,
            occasion: String::new(),
        }
    }

    pub(super) fn action(session: &TradingSession, swap: &Swap, next: &NextStep) -> Self {
        Self::new(session, EventKind::Action, Some((swap, next)), &next.advice)
    }

    /// The reminder that is due at `now`. After a sleep that is the latest one, and no earlier.
    pub(super) fn reminder(
        session: &TradingSession,
        swap: &Swap,
        next: &NextStep,
        now: Timestamp,
    ) -> Option<Self> {
        let deadline = next.deadline.filter(|deadline| now < *deadline)?;
        let left = deadline.duration_since(now).as_mins();
        let lead = REMINDER_MINUTES.into_iter().find(|lead| left < *lead)?;
        let text = format!("Under {lead} minutes are left. {}", next.advice);
        Some(Self {
            occasion: format!("{lead} {deadline}"),
            ..Self::new(session, EventKind::Deadline, Some((swap, next)), &text)
        })
    }

    pub(super) fn sent(
        session: &TradingSession,
        swap: &Swap,
        next: &NextStep,
        text: String,
    ) -> Self {
        let event = Self::new(session, EventKind::Sent, Some((swap, next)), &text);
        Self { occasion: text, ..event }
    }

    pub(super) fn finished(session: &TradingSession, swap: &Swap, next: &NextStep) -> Self {
        Self::new(session, EventKind::Finished, Some((swap, next)), &next.advice)
    }

    /// A failure of the watcher's `task`.
    pub(super) fn problem(
        session: &TradingSession,
        about: Option<(&Swap, &NextStep)>,
        task: &str,
        error: &ToolError,
    ) -> Self {
        // A tool's hint is written for an agent, and this is read by a person.
        let text = match error.code {
            ErrorCode::ApprovalRequired => format!("{error}\n`hawser approvals` lists it."),
            _ => error.message.clone(),
        };
        Self {
            occasion: format!("{task} {}", error.code),
            ..Self::new(session, EventKind::Problem, about, &text)
        }
    }

    /// A swap that could not be read, or the rest of a list that broke off.
    pub(super) fn unreadable(session: &TradingSession, swap: OpenSwap) -> Self {
        Self {
            deadline: swap.deadline,
            occasion: format!("unreadable {}", swap.id),
            ..Self::new(session, EventKind::Problem, None, &swap.next)
        }
    }

    /// What is equal for the events of one swap that make one notification.
    pub(super) fn key(&self) -> String {
        format!("{:?} {:?} {}", self.event, self.action, self.occasion)
    }

    /// Whether showing both would say the same twice.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let is_reworded = self.event == EventKind::Problem && self.message != other.message;
        (&self.swap_id, self.key()) == (&other.swap_id, other.key()) && !is_reworded
    }
}
