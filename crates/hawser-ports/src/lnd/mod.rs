//! LND's API, served by a built-in node.
//!
//! `messages` declares what is sent, and `calls` answers each method and lists it in the table of
//! `methods`. `grpc` and `rest` both serve that table, and know no method by name.

mod api;
mod calls;
mod credentials;
mod grpc;
mod macaroon;
mod messages;
mod methods;
mod permissions;
mod rest;
mod schema;
mod status;
mod tls;

pub use self::credentials::LndCredentials;
pub use self::grpc::handler as lnd_grpc;
pub use self::methods::{Route as LndRoute, ServedMethod as LndMethod, served as lnd_methods};
pub use self::rest::handler as lnd_rest;
