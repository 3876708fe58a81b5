//! The login file: tokens from `hawser login huly`, and which passwords were refused.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use hawser_core::environment::{create_private_folder, private_file};
use hawser_core::{ToolError, files, random};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{Result, Settings};

const VERSION: u64 = 1;

#[derive(Clone)]
pub(crate) struct LoginStore {
    folder: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct LoginFile {
    version: u64,
    /// Oldest first.
    pub(crate) logins: Vec<StoredLogin>,
    pub(crate) refused: Vec<RefusedPassword>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredLogin {
    pub(crate) url: String,
    pub(crate) emails: Vec<String>,
    pub(crate) token: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct RefusedPassword {
    pub(crate) url: String,
    pub(crate) email: String,
    salt: String,
    check: String,
}

impl RefusedPassword {
    pub(crate) fn new(url: &str, email: &str, password: &str) -> Result<Self> {
        let salt = random::hex::<16>()?;
        Ok(Self {
            url: url.to_owned(),
            email: email.to_owned(),
            check: check(&salt, password),
            salt,
        })
    }

    pub(crate) fn is(&self, url: &str, email: &str, password: &str) -> bool {
        self.url == url && self.email == email && self.check == check(&self.salt, password)
    }
}

/// A short hash of a password: enough to notice a change, and too little to recover a password that
/// may be one typo from right.
fn check(salt: &str, password: &str) -> String {
    hex::encode(&Sha256::digest(format!("{salt}{password}"))[..3])
}

impl Settings {
    /// Whether there is anything to log in with. It may read the stored logins.
    pub fn has_credentials(&self) -> bool {
        self.token.is_some()
            || self.password.is_some()
            || LoginStore::of(self).login(self).is_ok_and(|login| login.is_some())
    }
}

impl LoginStore {
    pub(crate) fn of(settings: &Settings) -> Self {
        Self { folder: settings.home.join("huly") }
    }

    /// The newest login that fits `settings`. With no address set, any fits, unless a credential
    /// is set: that must never go to an address it was not meant for.
    pub(crate) fn login(&self, settings: &Settings) -> Result<Option<StoredLogin>> {
        if settings.token.is_some() {
            return Ok(None);
        }
        let fits = |login: &StoredLogin| {
            let is_there = settings.addresses.main().map(|url| url.as_str() == login.url);
            is_there.unwrap_or(settings.password.is_none())
                && settings.email.as_ref().is_none_or(|email| login.emails.contains(email))
        };
        Ok(self.read()?.logins.into_iter().rfind(fits))
    }

    /// Takes the lock that keeps other processes from changing the file or trying a password. It is
    /// held until the result is dropped.
    pub(crate) async fn lock(&self) -> Result<File> {
        let folder = self.folder.clone();
        let locked = tokio::task::spawn_blocking(move || {
            create_private_folder(&folder)?;
            let file = private_file().create(true).truncate(false).open(folder.join("lock"))?;
            file.lock().map(|()| file)
        });
        locked.await.unwrap_or_else(|cause| Err(cause.into())).map_err(|cause| self.fault(cause))
    }

    pub(crate) fn read(&self) -> Result<LoginFile> {
        let bytes = match std::fs::read(self.path()) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                return Ok(LoginFile::default());
            }
            read => read.map_err(|cause| self.fault(cause))?,
        };
        // The parser's own message could quote a token.
        let damaged = |_| self.fault("it is damaged; delete it and log in again");
        let value: Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        if value["version"].as_u64() > Some(VERSION) {
            return Err(self.fault("a newer Hawser wrote it"));
        }
        serde_json::from_value(value).map_err(damaged)
    }

    /// Replaces the file in one step. Hold the lock.
    pub(crate) fn write(&self, contents: LoginFile) -> Result<()> {
        let bytes = serde_json::to_vec_pretty(&LoginFile { version: VERSION, ..contents });
        let bytes = bytes.map_err(|cause| self.fault(cause))?;
        files::replace(&self.path(), &bytes).map_err(|cause| self.fault(cause))
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.join("logins.json")
    }

    fn fault(&self, cause: impl std::fmt::Display) -> ToolError {
        ToolError::invalid_state(format!("Cannot use {}: {cause}.", self.path().display()))
    }
}
