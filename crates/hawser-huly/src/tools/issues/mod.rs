//! Issues: finding, showing, creating, changing and linking them.

pub(super) mod choices;
pub(super) mod creation;
pub(super) mod custom_values;
pub(super) mod draft;
pub(super) mod fields;
pub(super) mod filter;
pub(super) mod links;
pub(super) mod list;
pub(super) mod moving;
pub(super) mod order;
pub(super) mod reads;
pub(super) mod table;
pub(super) mod totals;
pub(super) mod tree;
pub(super) mod writes;
