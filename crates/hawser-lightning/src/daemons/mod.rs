//! Nodes that are programs of their own.

mod keeper;
mod programs;

pub use self::keeper::keep;
pub use self::programs::{ProgramPaths, Programs};
