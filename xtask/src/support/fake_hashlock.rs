//! The loopback stand-ins for Hashlock's two APIs.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

use super::Programs;

/// The running example `fake_hashlock`. Dropping it closes its input, at which it exits.
pub struct FakeHashlock {
    server: Child,
    addresses: BTreeMap<String, String>,
}

impl FakeHashlock {
    /// Builds it with the run's profile, and waits until it listens.
    pub fn start(programs: &Programs) -> Result<Self> {
        let server = Command::new(programs.fake("hashlock")?)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start the fake")?;
        let mut fake = Self { server, addresses: BTreeMap::new() };
        let mut line = String::new();
        let output = fake.server.stdout.as_mut().context("the fake has no output")?;
        BufReader::new(output).read_line(&mut line)?;
        fake.addresses = serde_json::from_str(&line).context("the fake did not start")?;
        Ok(fake)
    }

    /// `HASHLOCK_ENDPOINT` and `HASHLOCK_V1_URL`, which keep any credential on loopback.
    pub fn variables(&self) -> &BTreeMap<String, String> {
        &self.addresses
    }
}

impl Drop for FakeHashlock {
    fn drop(&mut self) {
        // Waiting closes the input first.
        drop(self.server.wait());
    }
}
