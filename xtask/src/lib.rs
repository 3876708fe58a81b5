//! Hawser's development tasks, run as `cargo xtask`. This crate is internal.

pub mod bench;
pub mod dist;
pub mod docs;
pub mod interop;
pub mod lint;
pub mod startup_order;
pub mod support;
