//! Mines a block at a steady pace for as long as a network's spec asks for it.

use std::sync::Arc;
use std::time::Duration;

use hawser_core::{Call, ToolError};
use hawser_nodes::spec::NetworkSpec;

use super::periodic::Periodic;
use crate::executor::NetworkHandle;
use crate::network::SavedNetwork;

#[derive(Clone, PartialEq)]
pub(super) struct AutoMine {
    seconds: u32,
}

impl Periodic for AutoMine {
    const FAILURE: &str = "an automatic block was not mined";

    fn of(spec: &NetworkSpec) -> Option<Self> {
        Some(Self { seconds: spec.auto_mine_period()? })
    }

    fn period(&self) -> Duration {
        Duration::from_secs(self.seconds.into())
    }

    async fn work(self, network: Arc<SavedNetwork>, _: u64) -> Result<(), ToolError> {
        NetworkHandle::step_by_step(network, Call::default())?.chain(None)?.mine(1).await
    }
}
