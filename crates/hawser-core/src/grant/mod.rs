//! What a caller may do on the server's machine.

mod confine;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::reach::Kind;
use crate::{About, Reach, ToolError};

const RUN_IT_LOCALLY: &str = "Do it on the server's own machine, with `hawser call`.";

/// The [`Reach`] that a caller has, and the folder that its file paths must stay in. The default
/// is the local user's, who may do everything.
///
/// It serialises, so that a call that is passed to another process keeps its limits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    reach: Reach,
    /// Where paths may lead when `reach` lacks [`Reach::FILES`]. A canonical path.
    folder: Option<PathBuf>,
    origin: Origin,
}

/// Where a call comes from. It only words the errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Origin {
    Local,
    Http,
    Scenario,
}

impl Origin {
    fn phrase(self) -> &'static str {
        match self {
            Self::Local => "for this caller",
            Self::Http => "over HTTP",
            Self::Scenario => "in a scenario",
        }
    }
}

impl Default for Grant {
    fn default() -> Self {
        Self { reach: Reach::ALL, folder: None, origin: Origin::Local }
    }
}

impl Grant {
    /// The grant of a caller over HTTP: no reach, and only files under `folder`, a canonical path.
    /// Without a folder it can name no file.
    pub fn over_http(folder: Option<PathBuf>) -> Self {
        Self { reach: Reach::NONE, folder, origin: Origin::Http }
    }

    /// This grant without `withheld`, for the steps of a scenario, whose author need not be the
    /// person who runs it. The result never allows more than this grant does.
    #[must_use]
    pub fn in_scenario(&self, withheld: Reach) -> Self {
        Self {
            reach: self.reach.without(withheld),
            folder: self.folder.clone().filter(|_| !withheld.contains(Reach::FILES)),
            origin: if self.origin == Origin::Local { Origin::Scenario } else { self.origin },
        }
    }

    /// Whether the caller has all of `reach`.
    pub fn allows(&self, reach: Reach) -> bool {
        self.reach.contains(reach)
    }

    /// Refuses a tool whose reach the caller lacks.
    pub fn check_tool(&self, about: &About) -> Result<(), ToolError> {
        let Some(kind) = self.first_missing(about.reach) else { return Ok(()) };
        let hint = match kind {
            Kind::Files => "Call a tool that is listed with its own arguments instead.",
            _ => RUN_IT_LOCALLY,
        };
        let origin = self.origin.phrase();
        let message = format!("{} is off {origin}, since {}.", about.name, reason(kind));
        Err(ToolError::invalid_state(message).hint(hint))
    }

    /// Why the caller cannot set an argument of this reach, worded to follow the argument's name.
    pub(crate) fn argument_problem(&self, reach: Reach) -> Option<String> {
        let kind = self.first_missing(reach)?;
        Some(format!("cannot be set {}, since {}", self.origin.phrase(), reason(kind)))
    }

    /// The path to use for `given`, or the problem, worded to follow the argument's name.
    pub(crate) fn resolve_path(&self, given: String) -> Result<String, String> {
        if self.allows(Reach::FILES) {
            return Ok(given);
        }
        match (&self.folder, self.origin) {
            // One message for every cause, so that it tells nothing of what exists outside.
            (Some(folder), _) => confine::inside(folder, Path::new(given.trim()))
                .and_then(|path| path.into_os_string().into_string().ok())
                .ok_or_else(|| {
                    "must be a file inside the server's folder for files: give a relative path, \
                     without '..' or a link that leads out"
                        .to_owned()
                }),
            (None, Origin::Http) => Err("names a file, and this server has no folder for files \
                (whoever runs it sets one with --files)"
                .to_owned()),
            (None, origin) => Err(format!("names a file, which is off {}", origin.phrase())),
        }
    }

    fn first_missing(&self, needed: Reach) -> Option<Kind> {
        needed.without(self.reach).kinds().next()
    }
}

/// The error for an argument that the caller may not set. `fault` names it and says why.
pub(crate) fn argument_denied(fault: impl std::fmt::Display) -> ToolError {
    ToolError::invalid_state(format!("{fault}.")).hint(RUN_IT_LOCALLY)
}

fn reason(kind: Kind) -> &'static str {
    match kind {
        Kind::Files => "its file paths cannot be confined",
        Kind::Runs => "it decides what runs on the server's machine",
        Kind::Listens => "it opens ports of the server's machine to other machines",
        Kind::Dials => "it dials from the server's machine",
    }
}
