//! The tools, by subject. Each file registers its own, and [`context`] gives them their workspace.

mod activity;
mod chat;
mod context;
mod documents;
mod files;
mod issues;
mod lookup;
mod members;
mod organizations;
mod planner;
mod query;
mod search;
mod show;
mod space_members;
mod spaces;
mod target;
mod text;
mod tracker;
mod transfer;
mod undo;
pub(crate) mod write_changes;

use std::sync::Arc;

use hawser_core::Tool;
use hawser_core::guard::Guard;

use self::context::{Huly, Registry};
use crate::account::Account;
use crate::workspace::Workspaces;

/// The names that `--toolsets` selects by.
mod toolset {
    pub(super) const WORKSPACES: &str = "workspaces";
    pub(super) const PROJECTS: &str = "projects";
    pub(super) const ISSUES: &str = "issues";
    pub(super) const PLANNING: &str = "planning";
    pub(super) const TRANSFER: &str = "transfer";
    pub(super) const ATTACHMENTS: &str = "attachments";
    pub(super) const DOCUMENTS: &str = "documents";
    pub(super) const CHAT: &str = "chat";
    pub(super) const CONTACTS: &str = "contacts";
    pub(super) const QUERY: &str = "query";
    pub(super) const ACTIVITY: &str = "activity";
    pub(super) const PLANNER: &str = "planner";
    pub(super) const DRIVE: &str = "drive";
}

/// Every tool, in listing order.
pub(crate) fn all(account: Arc<Account>, guard: Guard) -> Vec<Tool> {
    let mut registry =
        Registry::new(Arc::new(Huly { workspaces: Workspaces::new(account), guard }));
    members::register(&mut registry);
    tracker::projects::register(&mut registry);
    space_members::register(&mut registry);
    tracker::planning::register(&mut registry);
    tracker::planning_updates::register(&mut registry);
    tracker::removal::register(&mut registry);
    tracker::statuses::register(&mut registry);
    issues::list::register(&mut registry);
    issues::reads::register(&mut registry);
    issues::creation::register(&mut registry);
    issues::tree::register(&mut registry);
    issues::writes::register(&mut registry);
    issues::moving::register(&mut registry);
    tracker::time_reports::register(&mut registry);
    transfer::import::register(&mut registry);
    transfer::export::register(&mut registry);
    chat::comments::register(&mut registry);
    tracker::labels::register(&mut registry);
    issues::links::register(&mut registry);
    files::attachments::register(&mut registry);
    documents::tree::register(&mut registry);
    documents::content::register(&mut registry);
    chat::channels::register(&mut registry);
    chat::messages::register(&mut registry);
    organizations::register(&mut registry);
    query::register(&mut registry);
    activity::changes::register(&mut registry);
    activity::inbox::register(&mut registry);
    planner::my_day::register(&mut registry);
    planner::todos::register(&mut registry);
    files::drive::register(&mut registry);
    undo::register(&mut registry);
    registry.into_tools().into_iter().map(Tool::open_world).collect()
}
