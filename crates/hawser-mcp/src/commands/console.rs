//! `hawser console`.

use std::io;
use std::net::Ipv4Addr;
use std::process::Stdio;

use tokio::net::TcpListener;
use tokio::process::Command;

use super::Failure;
use crate::config::Config;
use crate::{console, platform, terminal};

#[derive(clap::Args)]
pub(super) struct Console {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the address. Without a terminal, no browser is opened either
    #[arg(long)]
    no_open: bool,
}

impl Console {
    pub(super) async fn run(self, config: &Config) -> Result<String, Failure> {
        let stop = platform::stop_signal()?;
        let port = self.port;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|cause| {
            io::Error::new(cause.kind(), format!("Cannot listen on port {port}: {cause}."))
        })?;
        let server = console::Server::new(config, listener.local_addr()?.port())?;
        terminal::print(&format!("The console is at {}\n", server.access.url()))?;
        terminal::print_to_stderr("Whoever has that address can approve deals. Ctrl-C ends it.\n");
        if !self.no_open && terminal::is_interactive() {
            let mut opener = Command::new(platform::OPENER);
            opener.arg(server.access.one_time_url()?);
            opener.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
            if let Err(cause) = opener.spawn() {
                tracing::debug!(%cause, "no browser was opened");
            }
        }
        server.run(listener, stop).await;
        Ok(String::new())
    }
}
