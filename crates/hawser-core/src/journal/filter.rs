//! Selects records, in terms that every store turns into SQL.

use jiff::Timestamp;

use super::{Outcome, Scope};

/// Which records to read. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only the record with this id.
    pub id: Option<String>,
    /// Only this caller's.
    pub caller: Option<String>,
    /// Only this service's.
    pub service: Option<String>,
    /// Only those of this [`Scope::place`].
    pub place: Option<String>,
    /// Only those of any place but this one.
    pub other_than_place: Option<String>,
    /// Only this tool's.
    pub tool: Option<String>,
    /// Only those with this request id.
    pub request_id: Option<String>,
    /// Only those with this fingerprint.
    pub fingerprint: Option<String>,
    /// Only those with one of these outcomes, unless empty.
    pub outcomes: Vec<Outcome>,
    /// Only those from this time on.
    pub since: Option<Timestamp>,
    /// Only those up to this time, and at it.
    pub until: Option<Timestamp>,
    /// Narrows a search: leaves out records that cannot hold every word of this text, in any letter
    /// case. Some that lack a word remain, so the reader must look at each.
    pub may_mention: String,
    /// Only those of this [`Hold::deal`](super::Hold::deal).
    pub deal: Option<String>,
    /// Only those that name this approval.
    pub approval_id: Option<String>,
    /// Only those that count against the daily limits.
    pub only_held: bool,
    /// Only those that count against the daily limits, and no later than until this time.
    pub held_until: Option<Timestamp>,
    /// At most this many, newest first.
    pub limit: Option<u32>,
}

impl Filter {
    /// One caller's records in one scope.
    pub fn within(caller: &str, scope: &Scope) -> Self {
        Self {
            caller: Some(caller.to_owned()),
            service: Some(scope.service.clone()),
            place: Some(scope.place.clone()),
            ..Self::default()
        }
    }

    /// Each comparison with a text that must hold, with that text.
    pub(super) fn text_tests(&self) -> impl Iterator<Item = (&'static str, String)> {
        let columns = [
            ("id =", &self.id),
            ("caller =", &self.caller),
            ("service =", &self.service),
            ("place =", &self.place),
            ("place <>", &self.other_than_place),
            ("tool =", &self.tool),
            ("request_id =", &self.request_id),
            ("fingerprint =", &self.fingerprint),
            ("deal =", &self.deal),
            ("approval_id =", &self.approval_id),
        ];
        let columns = columns.into_iter().filter_map(|(test, text)| Some((test, text.clone()?)));
        // Other characters may be escaped in the stored form, and the stores differ on their case.
        let runs = self.may_mention.split(|it: char| !it.is_ascii_alphanumeric());
        let patterns = runs.filter(|run| !run.is_empty()).map(|run| format!("%{run}%"));
        columns.chain(patterns.map(|pattern| ("lower(body) LIKE", pattern.to_ascii_lowercase())))
    }

    /// The other conditions as SQL, each after an `AND`. None holds text from outside.
    pub(super) fn other_conditions(&self) -> String {
        let mut sql = String::new();
        if !self.outcomes.is_empty() {
            let names: Vec<_> = self.outcomes.iter().map(|outcome| outcome.name()).collect();
            sql += &format!(" AND outcome IN ('{}')", names.join("', '"));
        }
        if self.only_held {
            sql += " AND held_until IS NOT NULL";
        }
        sql
    }

    /// Each comparison with a time that must hold, with that time in microseconds.
    pub(super) fn time_bounds(&self) -> impl Iterator<Item = (&'static str, i64)> {
        let bounds =
            [("at >=", self.since), ("at <=", self.until), ("held_until <=", self.held_until)];
        bounds.into_iter().filter_map(|(test, time)| Some((test, time?.as_microsecond())))
    }
}
