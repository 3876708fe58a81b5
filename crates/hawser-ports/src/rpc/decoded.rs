//! Transactions and scripts as JSON.

pub(super) use super::transactions::{Decoded, OutputScript, ScriptText as InputScript};
