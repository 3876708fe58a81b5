//! Channels, direct chats and comments, which all hold messages.

pub(super) mod channels;
pub(super) mod comments;
pub(super) mod direct_chats;
pub(super) mod message_list;
pub(super) mod messages;
