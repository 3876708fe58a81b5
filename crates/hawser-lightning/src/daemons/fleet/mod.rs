//! A network that has daemons, as one call sees it.
//!
//! Daemons call back into the embedded chain's port, so nothing here holds the network's turn
//! while it talks to one. A call is therefore several steps, and not one transaction.

mod assets;
mod channels;
mod coins;
mod payments;
mod peers;
mod propagation;

use std::sync::Arc;

use hawser_core::{Call, ErrorCode, ToolError};

pub(crate) use self::channels::fee_margin;
use super::drivers::{
    Bitcoind, Chain, CoreLightning, Eclair, EmbeddedChain, Ldk, LightningNode, Litd, Lnd, Tapd,
};
use super::launcher::{Launcher, Site};
use crate::lab::SavedNetwork;
use crate::model::{Implementation, Kind, Layout, Node};

#[derive(Clone)]
pub(crate) struct Fleet {
    pub(crate) network: Arc<SavedNetwork>,
    pub(crate) call: Call,
    /// As of the last [`refresh`](Self::refresh).
    pub(crate) site: Site,
    pub(crate) launcher: Arc<dyn Launcher>,
}

/// For a failure after something was `done` that a second call would do again.
pub(crate) fn unfinished(done: impl std::fmt::Display) -> impl FnOnce(ToolError) -> ToolError {
    move |error| {
        ToolError::new(ErrorCode::OutcomeUnknown, format!("{done}, but the rest failed. {error}"))
    }
}

impl Fleet {
    pub(crate) fn new(network: Arc<SavedNetwork>, call: Call) -> Result<Self, ToolError> {
        let (layout, programs) = (network.layout()?, network.daemons.programs.clone());
        let launcher = network.daemons.launcher(layout.launcher);
        let site = Site { id: network.id, folder: network.folder.clone(), layout, programs };
        Ok(Self { network, call, site, launcher })
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.site.layout
    }

    pub(crate) fn refresh(&mut self) -> Result<(), ToolError> {
        self.site.layout = self.network.layout()?;
        Ok(())
    }

    /// Commits a change to the layout that needs no daemon started or stopped.
    pub(crate) async fn amend(
        &mut self,
        change: impl FnOnce(&mut Layout) + Send + 'static,
    ) -> Result<(), ToolError> {
        let turn = self.network.clone().transact(Call::default(), |turn| {
            change(&mut turn.state.layout);
            Ok(())
        });
        turn.await.and_then(|()| self.refresh())
    }

    /// The chain, through the running bitcoin node that was asked for or else the first.
    pub(crate) fn chain(&self, name: Option<&str>) -> Result<Box<dyn Chain>, ToolError> {
        let node = self.layout().miner(name)?;
        Ok(match node.is_daemon() {
            true => Box::new(Bitcoind::new(node)?),
            false => Box::new(EmbeddedChain::new(&self.network, node, name.is_some())),
        })
    }

    pub(crate) fn running_lightning(&self) -> impl Iterator<Item = &Node> + Clone {
        self.layout().of_kind(Kind::Lightning).filter(|node| node.is_running())
    }

    /// The running Lightning node called `name`.
    pub(crate) fn lightning(&self, name: &str) -> Result<Box<dyn LightningNode>, ToolError> {
        self.driver(self.layout().running(Some(Kind::Lightning), name)?)
    }

    pub(crate) fn driver(&self, node: &Node) -> Result<Box<dyn LightningNode>, ToolError> {
        Ok(match node.implementation {
            Implementation::Lnd | Implementation::Litd => Box::new(Lnd::new(&self.site, node)?),
            Implementation::CoreLightning => Box::new(CoreLightning::new(&self.site, node)?),
            Implementation::Eclair => Box::new(Eclair::new(&self.site, node)?),
            _ => Box::new(Ldk::new(&self.network, node)),
        })
    }

    /// The running node called `name`, if it is one of `wanted`.
    pub(crate) fn running_as(
        &self,
        name: &str,
        wanted: &[Implementation],
    ) -> Result<&Node, ToolError> {
        let implementation = self.layout().find(None, name)?.implementation;
        if !wanted.contains(&implementation) {
            let wanted: Vec<_> = wanted.iter().map(Implementation::to_string).collect();
            let wanted = wanted.join(" or ");
            let message = format!("{name} is {implementation}, and this needs a {wanted} node.");
            return Err(ToolError::validation(message).hint("add_node adds one."));
        }
        self.layout().running(None, name)
    }

    /// Fails, saying what is missing, until a launched daemon is ready. Gives a Lightning node's key.
    pub(super) async fn probe(&self, node: &Node) -> Result<Option<String>, ToolError> {
        let site = &self.site;
        match node.implementation {
            Implementation::Bitcoind => {
                return Bitcoind::new(node)?.set_up(site).await.map(|()| None);
            }
            Implementation::Tapd => {
                return Tapd::new(site, node)?.check_ready().await.map(|()| None);
            }
            Implementation::CoreLightning => {
                CoreLightning::set_up(site, node, &*self.launcher).await?
            }
            Implementation::Litd => Litd::new(site, node)?.check_ready().await?,
            _ => {}
        }
        let driver = self.driver(node)?;
        driver.check_ready().await?;
        let info = driver.info().await?;
        if !info.is_synced {
            return Err(ToolError::invalid_state("It has not caught up with the chain."));
        }
        Ok(Some(info.pubkey))
    }

    /// A daemon that has never run has no key yet.
    pub(crate) async fn names_by_key(&self) -> Result<Names, ToolError> {
        let turn = self.network.clone().transact(Call::default(), |turn| {
            let (layout, engine) = (&turn.state.layout, &turn.state.engine);
            let key = |it: &Node| it.pubkey().map(str::to_owned).or(engine.pubkey(&it.name).ok());
            Ok(layout.nodes.iter().filter_map(|it| Some((key(it)?, it.name.clone()))).collect())
        });
        turn.await
    }
}

/// The names of a network's Lightning nodes, by public key.
pub(crate) type Names = std::collections::HashMap<String, String>;
