//! A stopped daemon's own database files, for what its flags and its API cannot do.

mod bolt;
pub mod lnd;
