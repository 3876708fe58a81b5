//! What a new network is given: its clock and its seed.

use std::sync::Arc;

use crate::{Clock, SystemClock};

/// How to make a [`Network`](crate::Network). The default is the system's clock and random keys.
#[derive(Clone, Debug)]
pub struct NetworkOptions {
    pub(super) clock: Arc<dyn Clock>,
    pub(super) seed: Option<u64>,
}

impl Default for NetworkOptions {
    fn default() -> Self {
        Self { clock: Arc::new(SystemClock), seed: None }
    }
}

impl NetworkOptions {
    /// Takes the time from `clock`. A clock is not saved: give it again to
    /// [`Network::restore_with_clock`](crate::Network::restore_with_clock).
    #[must_use]
    pub fn clock(self, clock: impl Clock + 'static) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    /// Derives the keys and addresses of each node and miner from `seed` and its name. Preimages,
    /// nonces and the keys of each channel stay random, so transaction ids differ between runs.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }
}
