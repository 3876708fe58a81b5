//! The Lightning lab. This crate is internal to Hawser and has no stable API.
