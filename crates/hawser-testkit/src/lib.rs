//! Fakes of the systems that Hawser talks to, for its tests and benchmarks. Never shipped.

#[cfg(feature = "hashlock")]
pub mod hashlock;
#[cfg(feature = "huly")]
pub mod huly;
#[cfg(feature = "nodes")]
pub mod nodes;
#[cfg(feature = "polar")]
pub mod polar;
#[cfg(feature = "tool")]
mod tool;

#[cfg(feature = "tool")]
pub use tool::tool;
