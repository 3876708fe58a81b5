//! What the tracker has besides issues: projects, milestones, components, labels, statuses and time.

pub(super) mod field_changes;
pub(super) mod labels;
pub(super) mod planning;
pub(super) mod planning_updates;
pub(super) mod projects;
pub(super) mod removal;
pub(super) mod statuses;
pub(super) mod time_reports;
