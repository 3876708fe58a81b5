//! [`Node`] and [`Chain`](crate::chain::Chain) over each daemon's own API, and the asset and
//! session APIs.

mod bitcoind;
mod clients;
mod core_lightning;
mod delivery;
mod eclair;
mod fields;
mod litd;
mod lnd;
mod rest;
pub mod short_id;
pub mod tapd;

use hawser_core::ToolError;

pub use self::bitcoind::Bitcoind;
pub use self::core_lightning::CoreLightning;
use self::eclair::Eclair;
pub use self::litd::{Litd, Session, SessionTerms};
pub use self::lnd::Lnd;
pub use self::tapd::Tapd;
use crate::launcher::Deployment;
use crate::node::Node;
use crate::spec::{Implementation, NodeSpec};

/// The driver of a Lightning daemon. Making one sends nothing.
pub fn node(deployment: &Deployment, node: &NodeSpec) -> Result<Box<dyn Node>, ToolError> {
    Ok(match node.implementation {
        Implementation::Lnd | Implementation::Litd => Box::new(Lnd::new(deployment, node)?),
        Implementation::CoreLightning => Box::new(CoreLightning::new(deployment, node)?),
        Implementation::Eclair => Box::new(Eclair::new(deployment, node)?),
        _ => return Err(ToolError::internal(format!("{} is no Lightning daemon.", node.name))),
    })
}
