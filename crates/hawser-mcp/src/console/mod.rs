//! The console: one web page on loopback, with the lab's networks, open swaps, the deals that wait
//! for a person, and the journal. The page's source is in `page/`.

mod access;
mod activity;
mod api;
mod assets;
mod calls;
#[cfg(feature = "lab")]
mod connection;
#[cfg(feature = "huly")]
mod huly;
mod journal;
mod lab_events;
#[cfg(feature = "hashlock")]
mod polled;
mod qr;
mod routes;
#[cfg(feature = "hashlock")]
mod swaps;
mod transfers;

use std::sync::Arc;
use std::time::Duration;

use hawser_core::ToolError;
use hawser_http::{Hosts, Options, Origins, Policy, Shutdown};
use tokio::net::TcpListener;

use self::access::Access;
pub(crate) use self::assets::app;
use self::calls::{LabTools, RunningCalls};
use crate::config::Config;

const POLICY: Policy = Policy { hosts: Hosts::Localhost, origins: Origins::Same, public: None };
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Server {
    pub(crate) access: Access,
    config: Config,
    lab: LabTools,
    running: RunningCalls,
    #[cfg(feature = "hashlock")]
    venues: swaps::Venues,
    #[cfg(feature = "huly")]
    huly: huly::HulyLogin,
    shutdown: Shutdown,
}

impl Server {
    pub(crate) fn new(config: &Config, port: u16) -> Result<Self, ToolError> {
        Ok(Self {
            access: Access::new(port)?,
            config: config.clone(),
            lab: LabTools::new(config)?,
            running: RunningCalls::default(),
            #[cfg(feature = "hashlock")]
            venues: swaps::Venues::new(config),
            #[cfg(feature = "huly")]
            huly: huly::HulyLogin::default(),
            shutdown: Shutdown::default(),
        })
    }

    /// Serves until `stop` resolves, and then until every call under way has finished.
    pub(crate) async fn run(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let shutdown = self.shutdown.clone();
        let router = routes::router(Arc::new(self));
        let options = Options { header_timeout: Some(HEADER_TIMEOUT), ..Options::default() };
        let server =
            hawser_http::Server::new(router, POLICY, options, routes::ConsoleHooks, shutdown);
        server.run(vec![listener], stop).await;
    }
}
