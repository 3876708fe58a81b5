//! A network's drivers, for the suite that every one of them must pass.

use hawser_core::{Call, ToolError};
use hawser_nodes::chain::Chain;
use hawser_nodes::node::Node;

use super::Lab;
use crate::executor::NetworkHandle;

/// The drivers through which operations reach one network's nodes.
#[doc(hidden)]
pub struct Drivers(NetworkHandle);

impl Lab {
    /// The drivers of the network with this id.
    #[doc(hidden)]
    pub fn drivers(&self, network_id: u32) -> Result<Drivers, ToolError> {
        NetworkHandle::step_by_step(self.network(network_id)?, Call::default()).map(Drivers)
    }
}

impl Drivers {
    /// The running Lightning node called `name`, built in or a daemon.
    pub fn node(&self, name: &str) -> Result<Box<dyn Node>, ToolError> {
        self.0.node(name)
    }

    /// The chain, through the first bitcoin node that is running.
    pub fn chain(&self) -> Result<Box<dyn Chain>, ToolError> {
        self.0.chain(None)
    }
}
