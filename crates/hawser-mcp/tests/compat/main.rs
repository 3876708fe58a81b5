//! What programs and saved files rely on, checked through the built binary: the listings, the
//! shape of each result, and files that a release wrote. `README.md` says how to record them.
#![cfg(test)]
#![cfg(all(unix, feature = "hashlock", feature = "huly", feature = "lab", feature = "polar"))]

mod client;
mod listings;
mod results;
mod stored;
