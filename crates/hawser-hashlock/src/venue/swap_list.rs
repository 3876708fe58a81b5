//! A list of the user's swaps, of which some may be unreadable or left unread.

use hawser_core::ToolError;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::model::VenueKind;
use crate::model::fields::Fields;
use crate::model::next_step::{Action, OpenSwap};
use crate::model::swap::Swap;
use crate::model::text::sanitize;

/// Which finished swaps a list must hold. It always holds every unfinished one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extent {
    /// At least this many of the newest swaps.
    pub(crate) newest: usize,
    /// And all that were agreed from this time on.
    pub(crate) since: Option<Timestamp>,
    /// When to stop reading `/v1`, and give the rest of the list as unreadable.
    pub(crate) stop_at: Option<Timestamp>,
}

impl Extent {
    pub(crate) const ALL: Self = Self::newest(usize::MAX);

    pub(crate) const fn newest(count: usize) -> Self {
        Self { newest: count, since: None, stop_at: None }
    }

    /// The swaps that were agreed from `time` on.
    pub(crate) fn since(time: Timestamp) -> Self {
        Self { since: Some(time), ..Self::default() }
    }

    pub(crate) fn has_time(self, now: Timestamp) -> bool {
        self.stop_at.is_none_or(|end| now < end)
    }
}

/// The user's swaps, in the venue's order.
pub(crate) struct SwapList<T = Swap> {
    pub(crate) swaps: Vec<T>,
    /// One swap that cannot be read must not hide the deadlines of the others.
    pub(crate) unreadable: Vec<UnreadableSwap>,
    /// How many finished swaps were not asked for, and not read.
    pub(crate) unread: usize,
}

impl Default for SwapList {
    fn default() -> Self {
        Self { swaps: Vec::new(), unreadable: Vec::new(), unread: 0 }
    }
}

/// A swap that could not be read. It may hold funds and have a deadline.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct UnreadableSwap {
    /// Its id. Null if it has none, or if this stands for the rest of a list that broke off.
    pub(crate) id: Option<String>,
    /// What went wrong.
    pub(crate) cause: String,
    /// The earlier of its timelocks, if one can be read. RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub(crate) timelock: Option<Timestamp>,
}

impl UnreadableSwap {
    /// `source` is as much of the venue's object as there is.
    pub(super) fn new(source: &Value, error: &ToolError) -> Self {
        Self {
            id: source.optional_text("id").map(sanitize),
            cause: error.message.clone(),
            timelock: ["aTimelock", "bTimelock"].iter().filter_map(|key| source.time(key)).min(),
        }
    }

    /// Its line in `hawser swaps`, which asks a person to look.
    pub(crate) fn into_open_swap(self, venue: VenueKind) -> OpenSwap {
        OpenSwap {
            id: self.id.unwrap_or_else(|| "unknown".to_owned()),
            venue,
            give: "an unknown amount".to_owned(),
            get: "an unknown amount".to_owned(),
            next_action: Action::Inspect,
            deadline: self.timelock,
            next: format!("{} Look at Hashlock's own site: funds may be locked.", self.cause),
            deal_url: None,
        }
    }

    /// Stands for the swaps on the pages that could not be read.
    pub(super) fn rest_of_list(error: &ToolError) -> Self {
        let cause = format!("The older swaps could not be listed: {error}");
        Self { id: None, cause, timelock: None }
    }
}
