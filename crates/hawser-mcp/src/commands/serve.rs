//! `hawser serve`.

use std::io::{self, IsTerminal};
use std::net::SocketAddr;

use hawser_core::{Selection, ToolError};

use super::Failure;
use crate::config::{Config, Listing};
use crate::mcp::http;
use crate::menu::Menu;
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
    /// How to list the tools [default: full with one service named, otherwise compact]
    #[arg(long)]
    listing: Option<Listing>,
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
    /// Whether it serves many clients, and so has work for every core.
    pub(super) fn is_shared(&self) -> bool {
        self.http.is_some()
    }

    pub(super) async fn run(self, offers: &[Offer], config: &Config) -> Result<String, Failure> {
        let stop = platform::stop_signal()?;
        match self.http {
            Some(address) => self.over_http(address, offers, config, stop).await?,
            None => {
                let menu = self.menu(offers, config)?;
                if io::stdin().is_terminal() {
                    let notice = "Waiting for an MCP client on stdin. Ctrl-C stops the server.\n";
                    terminal::print_aside(notice);
                }
                mcp::serve_lines(menu, platform::standard_streams(), stop).await?;
            }
        }
        Ok(String::new())
    }

    async fn over_http(
        self,
        address: SocketAddr,
        offers: &[Offer],
        config: &Config,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Failure> {
        let (config, offers) = (self.lay_over(config), offers.to_vec());
        let make_menu = Box::new(move |config: &Config| menu(&offers, &self.services, config));
        let server = http::Server::new(&config, address, self.no_auth, make_menu);
        let server = server.map_err(Failure::usage)?;
        let listener = tokio::net::TcpListener::bind(address).await.map_err(|cause| {
            io::Error::new(cause.kind(), format!("Cannot listen on {address}: {cause}."))
        })?;
        // On stdout, since stderr may hold nothing but JSON.
        terminal::print(&format!("Serving MCP at http://{}/mcp\n", listener.local_addr()?))?;
        server.run(listener, stop).await;
        Ok(())
    }

    pub(super) fn menu(&self, offers: &[Offer], config: &Config) -> Result<Menu, Failure> {
        menu(offers, &self.services, &self.lay_over(config)).map_err(Failure::usage)
    }

    /// Flags beat the file.
    fn lay_over(&self, config: &Config) -> Config {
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

fn menu(offers: &[Offer], named: &[String], config: &Config) -> Result<Menu, ToolError> {
    let selection = Selection {
        read_only: config.serve.read_only,
        toolsets: config.serve.toolsets.iter().map(|name| name.trim().to_owned()).collect(),
    };
    let services = services::build(offers, named, |offer| (offer.is_default)(config), config)?;
    Menu::new(services, services::naming(named), &selection, config.serve.listing)
}
