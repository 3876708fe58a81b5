//! The rich texts of any object, with the mentions, images, to-dos and comments in them.

pub(super) mod checklist;
pub(super) mod draft;
pub(super) mod inline_comments;
pub(super) mod rich_text;
