#![cfg(test)]
//! x
mod markup;
mod editor_schema;
