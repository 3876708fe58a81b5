//! The plain journaled write, and the rules for HTTP. Deals are tested where they are made, in
//! `hawser-hashlock`.
#![cfg(test)]

mod http;
mod stores;
mod writes;
