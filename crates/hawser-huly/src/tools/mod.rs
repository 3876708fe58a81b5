//! The tools, by subject. Each file registers its own, and [`context`] gives them their workspace.

mod attachments;
mod changes;
mod chat;
mod checklist;
mod choices;
mod comments;
mod context;
mod custom_values;
mod direct_chats;
mod documents;
mod downloads;
mod draft;
mod drive;
mod export;
mod field_changes;
mod fields;
mod import;
mod import_plan;
mod inbox;
mod inline_comments;
mod issue_creation;
mod issue_draft;
mod issue_filter;
mod issue_list;
mod issue_move;
mod issue_order;
mod issue_reads;
mod issue_table;
mod issue_totals;
mod issue_tree;
mod issue_writes;
mod labels;
mod links;
mod local_files;
mod lookup;
mod members;
mod message_list;
mod messages;
mod my_day;
mod names;
mod new_file;
mod organizations;
mod planning;
mod planning_updates;
mod projects;
mod query;
mod removal;
mod rich_text;
mod search;
mod show;
mod space_members;
mod spaces;
mod statuses;
mod target;
mod texts;
mod time_reports;
mod todos;
mod undo;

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
    projects::register(&mut registry);
    space_members::register(&mut registry);
    planning::register(&mut registry);
    planning_updates::register(&mut registry);
    removal::register(&mut registry);
    statuses::register(&mut registry);
    issue_list::register(&mut registry);
    issue_reads::register(&mut registry);
    issue_creation::register(&mut registry);
    issue_tree::register(&mut registry);
    issue_writes::register(&mut registry);
    issue_move::register(&mut registry);
    time_reports::register(&mut registry);
    import::register(&mut registry);
    export::register(&mut registry);
    comments::register(&mut registry);
    labels::register(&mut registry);
    links::register(&mut registry);
    attachments::register(&mut registry);
    documents::register(&mut registry);
    texts::register(&mut registry);
    chat::register(&mut registry);
    messages::register(&mut registry);
    organizations::register(&mut registry);
    query::register(&mut registry);
    changes::register(&mut registry);
    inbox::register(&mut registry);
    my_day::register(&mut registry);
    todos::register(&mut registry);
    drive::register(&mut registry);
    undo::register(&mut registry);
    registry.into_tools().into_iter().map(Tool::open_world).collect()
}
