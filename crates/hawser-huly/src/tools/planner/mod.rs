//! A person's to-dos and day.

pub(super) mod my_day;
pub(super) mod todos;
