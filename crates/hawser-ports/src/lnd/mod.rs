//! LND's API, served by a built-in node.
//!
//! `messages` declares what is sent, and `calls` answers each method and lists it in the table of
//! `methods`. gRPC and REST both serve that table, and know no method by name.

mod calls;
mod messages;
mod methods;
mod permissions;
mod schema;
mod status;
