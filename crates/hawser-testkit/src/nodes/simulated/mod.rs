//! Fake LNDs, Core Lightnings and Eclairs that pay each other through a model of a network.
//!
//! Their answers have the fields that the drivers read, and their refusals the codes and words, as
//! LND 0.20.0, Core Lightning 25.12 and Eclair 0.13.1 gave them. The model has no reserves, on-chain
//! fees, time locks or payments in parts, and its gossip takes no time.

mod chain;
mod core_lightning;
mod eclair;
mod lnd;
mod model;
mod payments;

use std::sync::Arc;

use hawser_nodes::chain::Chain;
use hawser_nodes::spec::{File, Implementation, Protocol};

use self::model::Shared;
use super::FakeDeployment;
use super::server::{Request, Server};
use super::suite::Member;

/// Fake daemons of one implementation, without coins or channels.
pub struct FakeNetwork {
    /// Their spec and folders.
    pub deployment: FakeDeployment,
    model: Arc<Shared>,
    _servers: Vec<Server>,
}

impl FakeNetwork {
    /// Starts an LND, a Core Lightning or an Eclair for each name.
    pub fn start(implementation: Implementation, names: &[&str]) -> Self {
        let mut deployment = FakeDeployment::new(implementation, names);
        let model = Arc::new(Shared::new(names));
        let mut servers = Vec::new();
        for (node, name) in names.iter().enumerate() {
            let model = model.clone();
            let server = match implementation {
                Implementation::Lnd => {
                    let certificate = deployment.file(name, File::TlsCert);
                    let macaroon = deployment.file(name, File::AdminMacaroon);
                    let answer = move |request: &Request| lnd::answer(&model, node, request);
                    Server::gateway(0, &certificate, &[&macaroon], answer)
                }
                Implementation::CoreLightning => {
                    Server::plain(0, move |request| core_lightning::answer(&model, node, request))
                }
                Implementation::Eclair => {
                    Server::plain(0, move |request| eclair::answer(&model, node, request))
                }
                other => panic!("{other} has only a scripted fake"),
            };
            deployment.set_port(name, Protocol::Rest, server.port());
            servers.push(server);
        }
        if implementation == Implementation::Eclair {
            let model = model.clone();
            let backend = Server::plain(0, move |_| eclair::height_of_backend(&model));
            deployment.set_port("backend1", Protocol::Rpc, backend.port());
            servers.push(backend);
        }
        Self { deployment, model, _servers: servers }
    }

    /// A node's real driver, for the suite.
    pub fn member(&self, name: &str) -> Member {
        Member { node: self.deployment.node(name), address: format!("{name}:9735") }
    }

    /// The model's chain, which no driver is between.
    pub fn chain(&self) -> Box<dyn Chain> {
        Box::new(chain::ModelChain(self.model.clone()))
    }
}
