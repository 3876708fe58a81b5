//! The tools, called through the catalogue, against loopback fakes and the paper market.
#![cfg(test)]

mod approvals;
mod approved_terms;
mod faults;
mod funding;
mod harness;
mod history;
mod limits;
mod listing;
#[cfg(unix)]
mod lying_venue;
mod next_action;
mod orders;
mod paper;
mod paper_realism;
mod paper_storage;
mod pending_transactions;
mod prices;
mod processes;
mod rate_limit;
mod read_back;
mod readers;
mod recorded;
mod requests;
mod results;
mod secret_release;
mod sequences;
mod trades;
mod verification;
mod wallet;
#[cfg(unix)]
mod watch;
#[cfg(unix)]
mod watch_processes;
#[cfg(unix)]
mod watch_wallet;
