//! The Huly service, called through the catalogue as any front end calls it.
//!
//! The ignored tests need something from outside: `shared_data` the folder in
//! `HAWSER_SHARED_DATA`, and `live` and `benchmark` a Huly at `HULY_URL` whose workspace may be written to.
#![cfg(test)]

mod benchmark;
mod catalogue;
mod connection;
mod editor_schema;
mod harness;
mod lead;
mod live;
mod load;
mod login;
mod markup;
mod misreads;
mod pacing;
mod raw;
mod requests;
mod results;
mod scenario;
mod shared_data;
mod team;
mod transport;
mod writes;
