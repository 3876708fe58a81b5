//! Arguments as people type them.

pub(crate) mod colour;
pub(crate) mod date;
pub(crate) mod link;
pub(crate) mod name;
pub(crate) mod number;
pub(crate) mod written_date;
