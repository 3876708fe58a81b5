//! `hawser serve`.

use std::io::{self, IsTerminal};
use std::net::SocketAddr;

use super::Failure;
use crate::config::{Config, ListingMode};
use crate::listing::ToolListing;
use crate::mcp::http::{self, Authentication};
use crate::services::ServiceDescriptor;
use crate::{mcp, platform, terminal};

#[derive(clap::Parser)]
pub(super) struct Serve {
    /// Services to offer. Unless exactly one is named, each tool has its service's name in front
    #[arg(value_name = "SERVICE")]
    pub(super) services: Vec<String>,
    /// Offer only tools that change nothing
    #[arg(long)]
    read_only: bool,
    /// Offer only these toolsets
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    toolsets: Option<Vec<String>>,
    /// How to list the tools [default: full with one service named, otherwise compact]
    #[arg(long)]
    listing: Option<ListingMode>,
    /// Trade on the paper market: no account, no network, no real funds
    #[arg(long)]
    paper: bool,
    /// Serve Streamable HTTP at /mcp on this address, in place of stdin and stdout
    #[arg(long, value_name = "ADDR", requires = "services", help_heading = "HTTP")]
    #[arg(value_parser = http::parse_listen_address)]
    http: Option<SocketAddr>,
    /// Ask nobody for a token. Only on a loopback address
    #[arg(long, requires = "http", help_heading = "HTTP")]
    no_auth: bool,
    /// The address that clients use, where a proxy stands in front
    #[arg(long, value_name = "URL", requires = "http", help_heading = "HTTP")]
    public_url: Option<String>,
    /// The one folder in which tools may read and write files
    #[arg(long, value_name = "FOLDER", requires = "http", help_heading = "HTTP")]
    files: Option<String>,
    /// Let callers who bring no Hashlock or Huly credential use the server's own
    #[arg(long, requires = "http", help_heading = "HTTP")]
    share_credentials: bool,
}

impl Serve {
    /// Whether it serves HTTP, and so has many clients and work for every core.
    pub(super) fn is_over_http(&self) -> bool {
        self.http.is_some()
    }

    pub(super) async fn run(
        self,
        descriptors: &'static [ServiceDescriptor],
        config: &Config,
    ) -> Result<String, Failure> {
        let stop = platform::stop_signal()?;
        match self.http {
            Some(address) => self.over_http(address, descriptors, config, stop).await?,
            None => {
                let listing = self.tool_listing(descriptors, config)?;
                if io::stdin().is_terminal() {
                    let notice = "Waiting for an MCP client on stdin. Ctrl-C stops the server.\n";
                    terminal::print_to_stderr(notice);
                }
                mcp::serve_stdio(listing, platform::standard_streams(), stop).await?;
            }
        }
        Ok(String::new())
    }

    async fn over_http(
        self,
        address: SocketAddr,
        descriptors: &'static [ServiceDescriptor],
        config: &Config,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Failure> {
        let config = self.with_flags(config);
        let authentication =
            if self.no_auth { Authentication::Off } else { Authentication::Required };
        let server =
            http::Server::new(descriptors, self.services, &config, address, authentication)
                .map_err(Failure::usage)?;
        let listener = tokio::net::TcpListener::bind(address).await.map_err(|cause| {
            io::Error::new(cause.kind(), format!("Cannot listen on {address}: {cause}."))
        })?;
        // On stdout, since stderr may hold nothing but JSON.
        terminal::print(&format!("Serving MCP at http://{}/mcp\n", listener.local_addr()?))?;
        server.run(listener, stop).await;
        Ok(())
    }

    pub(super) fn tool_listing(
        &self,
        descriptors: &[ServiceDescriptor],
        config: &Config,
    ) -> Result<ToolListing, Failure> {
        ToolListing::for_server(descriptors, &self.services, &self.with_flags(config))
            .map_err(Failure::usage)
    }

    /// `config` with the flags applied, which beat the file.
    pub(super) fn with_flags(&self, config: &Config) -> Config {
        let mut config = Config { paper: self.paper, ..config.clone() };
        let Config { serve, http, .. } = &mut config;
        serve.read_only |= self.read_only;
        serve.listing = self.listing.or(serve.listing);
        if let Some(toolsets) = &self.toolsets {
            serve.toolsets.clone_from(toolsets);
        }
        http.share_credentials |= self.share_credentials;
        http.public_url = self.public_url.clone().or(http.public_url.take());
        http.files = self.files.clone().or(http.files.take());
        config
    }
}
