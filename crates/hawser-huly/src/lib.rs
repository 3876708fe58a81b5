//! x
pub mod markup;
mod lenient;
