//! The kinds of node that can be asked for, and which of them run.

use std::fmt;

use hawser_core::{ToolError, suggest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The version of everything that runs inside Hawser.
pub(crate) const EMBEDDED: &str = "embedded";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Implementation {
    Ldk,
    Bitcoind,
    #[serde(rename = "LND")]
    Lnd,
    #[serde(rename = "c-lightning")]
    CoreLightning,
    Eclair,
    Litd,
    Tapd,
    Btcd,
}

impl Implementation {
    pub(crate) const ALL: [Self; 8] = [
        Self::Ldk,
        Self::Bitcoind,
        Self::Lnd,
        Self::CoreLightning,
        Self::Eclair,
        Self::Litd,
        Self::Tapd,
        Self::Btcd,
    ];

    /// The versions that the lab can run, newest first.
    pub(crate) fn versions(self) -> &'static [&'static str] {
        match self {
            Self::Ldk | Self::Bitcoind => &[EMBEDDED],
            _ => &[],
        }
    }

    /// Refuses what the lab cannot run, rather than running something else in its place.
    pub(crate) fn check_available(self, version: Option<&str>) -> Result<(), ToolError> {
        let versions = self.versions();
        if versions.is_empty() {
            return Err(ToolError::validation(format!(
                "{self} is an outside daemon, which this version of Hawser cannot run."
            ))
            .hint("Use ldk for Lightning nodes and bitcoind for the chain."));
        }
        match version {
            Some(version) if version != "latest" && !versions.contains(&version) => {
                Err(ToolError::validation(format!(
                    "{self} cannot run as version '{}'. Available: {}.",
                    suggest::excerpt(version),
                    suggest::list(versions),
                ))
                .hint("Leave the version out to get the one built into Hawser."))
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Implementation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
