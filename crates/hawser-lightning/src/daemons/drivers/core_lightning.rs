//! CoreLightning.

use async_trait::async_trait;
use hawser_core::ToolError;

use super::{Balance, Bill, Channel, ChannelTerms, InvoiceTerms, LightningNode, NodeInfo, Receipt};
use crate::daemons::launcher::Site;
use crate::model::Node;

pub(crate) struct CoreLightning;

fn missing<T>() -> Result<T, ToolError> {
    Err(ToolError::invalid_state("This implementation has no driver."))
}

impl CoreLightning {
    pub(crate) fn new(_: &Site, _: &Node) -> Result<Self, ToolError> {
        missing()
    }
    /// Gets the node a rune, if it has none.
    pub(crate) async fn set_up(
        _: &Site,
        _: &Node,
        _: &dyn crate::daemons::launcher::Launcher,
    ) -> Result<(), ToolError> {
        missing()
    }
}

#[async_trait]
impl LightningNode for CoreLightning {
    async fn info(&self) -> Result<NodeInfo, ToolError> {
        missing()
    }
    async fn balance(&self) -> Result<Balance, ToolError> {
        missing()
    }
    async fn new_address(&self) -> Result<String, ToolError> {
        missing()
    }
    async fn is_connected(&self, _: &str) -> Result<bool, ToolError> {
        missing()
    }
    async fn connect(&self, _: &str, _: &str) -> Result<(), ToolError> {
        missing()
    }
    async fn channels(&self) -> Result<Vec<Channel>, ToolError> {
        missing()
    }
    async fn open_channel(&self, _: &ChannelTerms) -> Result<String, ToolError> {
        missing()
    }
    async fn close_channel(&self, _: &Channel, _: bool) -> Result<(), ToolError> {
        missing()
    }
    async fn can_route_over(&self, _: u64) -> Result<bool, ToolError> {
        missing()
    }
    async fn create_invoice(&self, _: &InvoiceTerms) -> Result<String, ToolError> {
        missing()
    }
    async fn pay(&self, _: &Bill) -> Result<Receipt, ToolError> {
        missing()
    }
}
