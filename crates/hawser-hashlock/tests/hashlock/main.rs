//! The tools, called through the catalogue, against loopback fakes and the paper market.
#![cfg(test)]

mod approvals;
mod faults;
mod funding;
mod limits;
mod listing;
mod orders;
mod paper;
mod processes;
mod recorded;
mod rig;
mod sequences;
mod settling;
mod waking;
