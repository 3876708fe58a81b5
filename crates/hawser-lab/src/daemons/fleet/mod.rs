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
use std::time::Instant;

use hawser_core::{Call, ToolError};

pub(crate) use self::channels::fee_margin;
use super::drivers::{Bitcoind, CoreLightning, Litd, Tapd};
use super::embedded_chain::EmbeddedChain;
use super::launcher::{Deployment, Launcher};
use super::ldk::Ldk;
use super::unfinished;
use crate::lab::SavedNetwork;
use hawser_nodes::chain::Chain;
use hawser_nodes::node::Node;
use hawser_nodes::spec::{Implementation, Kind, NetworkSpec, NodeSpec};

#[derive(Clone)]
pub(crate) struct Fleet {
    pub(crate) network: Arc<SavedNetwork>,
    pub(crate) call: Call,
    /// As of the last [`refresh`](Self::refresh).
    pub(crate) deployment: Deployment,
    pub(crate) launcher: Arc<dyn Launcher>,
    /// Progress is counted in seconds from here.
    pub(super) since: Instant,
}

impl Fleet {
    pub(crate) fn new(network: Arc<SavedNetwork>, call: Call) -> Result<Self, ToolError> {
        let (spec, programs) = (network.spec()?, network.daemons.programs.clone());
        let launcher = network.daemons.launcher(spec.launcher);
        let deployment = Deployment {
            id: network.id,
            folder: network.folder.clone(),
            spec: spec.into(),
            programs,
        };
        Ok(Self { network, call, deployment, launcher, since: Instant::now() })
    }

    pub(crate) fn spec(&self) -> &NetworkSpec {
        &self.deployment.spec
    }

    pub(crate) fn refresh(&mut self) -> Result<(), ToolError> {
        self.deployment.spec = self.network.spec()?.into();
        Ok(())
    }

    /// Commits a change to the spec that needs no daemon started or stopped.
    pub(crate) async fn amend(
        &mut self,
        change: impl FnOnce(&mut NetworkSpec) + Send + 'static,
    ) -> Result<(), ToolError> {
        let txn = self.network.clone().transact(Call::default(), |txn| {
            change(&mut txn.state.spec);
            Ok(())
        });
        txn.await.and_then(|()| self.refresh())
    }

    /// The chain, through the running bitcoin node that was asked for or else the first.
    pub(crate) fn chain(&self, name: Option<&str>) -> Result<Box<dyn Chain>, ToolError> {
        let node = self.spec().miner(name)?;
        Ok(match node.is_daemon() {
            true => Box::new(Bitcoind::new(node)?),
            false => Box::new(EmbeddedChain::new(&self.network, node, name.is_some())),
        })
    }

    pub(crate) fn running_lightning(&self) -> impl Iterator<Item = &NodeSpec> + Clone {
        self.spec().of_kind(Kind::Lightning).filter(|node| node.is_running())
    }

    /// The running Lightning node called `name`.
    pub(crate) fn lightning(&self, name: &str) -> Result<Box<dyn Node>, ToolError> {
        self.driver(self.spec().running(Some(Kind::Lightning), name)?)
    }

    pub(crate) fn driver(&self, node: &NodeSpec) -> Result<Box<dyn Node>, ToolError> {
        match node.is_daemon() {
            true => hawser_nodes::drivers::node(&self.deployment, node),
            false => Ok(Box::new(Ldk::new(&self.network, node))),
        }
    }

    /// The running node called `name`, if it is one of `wanted`.
    pub(crate) fn running_as(
        &self,
        name: &str,
        wanted: &[Implementation],
    ) -> Result<&NodeSpec, ToolError> {
        let implementation = self.spec().find(None, name)?.implementation;
        if !wanted.contains(&implementation) {
            let wanted: Vec<_> = wanted.iter().map(Implementation::to_string).collect();
            let wanted = wanted.join(" or ");
            let message = format!("{name} is {implementation}, and this needs a {wanted} node.");
            return Err(ToolError::validation(message).hint("add_node adds one."));
        }
        self.spec().running(None, name)
    }

    /// Fails, saying what is missing, until a launched daemon is ready. Gives a Lightning node's key.
    pub(super) async fn probe(&self, node: &NodeSpec) -> Result<Option<String>, ToolError> {
        let deployment = &self.deployment;
        match node.implementation {
            Implementation::Bitcoind => {
                return Bitcoind::new(node)?.set_up(deployment).await.map(|()| None);
            }
            Implementation::Tapd => {
                return Tapd::new(deployment, node)?.check_ready().await.map(|()| None);
            }
            Implementation::CoreLightning => {
                CoreLightning::set_up(deployment, node, &*self.launcher).await?
            }
            Implementation::Litd => Litd::new(deployment, node)?.check_ready().await?,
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
        let txn = self.network.clone().transact(Call::default(), |txn| {
            let (spec, engine) = (&txn.state.spec, &txn.state.engine);
            let key =
                |it: &NodeSpec| it.pubkey().map(str::to_owned).or(engine.pubkey(&it.name).ok());
            Ok(spec.nodes.iter().filter_map(|it| Some((key(it)?, it.name.clone()))).collect())
        });
        txn.await
    }
}

/// The names of a network's Lightning nodes, by public key.
pub(crate) type Names = std::collections::HashMap<String, String>;
