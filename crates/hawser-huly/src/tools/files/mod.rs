//! Attachments, Drive, and the files on this machine.

pub(super) mod attachments;
pub(super) mod downloads;
pub(super) mod drive;
pub(super) mod local_files;
pub(super) mod new_file;
