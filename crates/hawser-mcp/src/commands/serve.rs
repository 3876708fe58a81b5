//! `hawser serve`.

use std::io::IsTerminal;

use hawser_core::{Catalogue, Selection};

use super::Failure;
use crate::config::Config;
use crate::services::{self, Offer};
use crate::{mcp, platform, terminal};

#[derive(clap::Args)]
pub(super) struct Serve {
    /// Services to offer. Unless exactly one is named, each tool has its service's name in front
    #[arg(value_name = "SERVICE")]
    services: Vec<String>,
    /// Offer only tools that change nothing
    #[arg(long)]
    read_only: bool,
    /// Offer only these toolsets
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    toolsets: Option<Vec<String>>,
    /// Trade on the paper market: no account, no network, no real funds
    #[arg(long)]
    paper: bool,
}

impl Serve {
    pub(super) async fn run(self, offers: &[Offer], config: &Config) -> Result<String, Failure> {
        let stop = platform::stop_signal()?;
        let catalogue = self.catalogue(offers, config)?;
        if std::io::stdin().is_terminal() {
            terminal::print_aside("Waiting for an MCP client on stdin. Ctrl-C stops the server.\n");
        }
        mcp::serve_lines(catalogue, platform::standard_streams(), stop).await?;
        Ok(String::new())
    }

    pub(super) fn catalogue(
        &self,
        offers: &[Offer],
        config: &Config,
    ) -> Result<Catalogue, Failure> {
        let config = &Config { paper: self.paper, ..config.clone() };
        let toolsets = self.toolsets.as_ref().unwrap_or(&config.serve.toolsets);
        let selection = Selection {
            read_only: self.read_only || config.serve.read_only,
            toolsets: toolsets.iter().map(|name| name.trim().to_owned()).collect(),
        };
        let is_default = |offer: &Offer| (offer.is_default)(config);
        services::catalogue(offers, &self.services, is_default, config, &selection)
            .map_err(Failure::usage)
    }
}
