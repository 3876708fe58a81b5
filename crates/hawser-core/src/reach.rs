//! What a tool or an argument does on the server's machine, with targets of the caller's choice.

use serde::{Deserialize, Serialize};

/// A set of the things that a call can do on the server's machine with targets of the caller's
/// choice. A tool declares its reach in [`About`](crate::About), an argument by its type, and the
/// catalogue runs a call only if the caller's [`Grant`](crate::Grant) covers both.
///
/// It serialises as a list of names, such as `["dials", "files"]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Kind>", into = "Vec<Kind>")]
pub struct Reach(u8);

/// One member of a [`Reach`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Files,
    Runs,
    Listens,
    Dials,
}

impl Reach {
    /// Only what the service itself chose: its own backend, folders and loopback ports.
    pub const NONE: Self = Self(0);
    /// Connects to an address that the caller names.
    pub const DIALS: Self = Self::only(Kind::Dials);
    /// Accepts connections from other machines.
    pub const LISTENS: Self = Self::only(Kind::Listens);
    /// Runs a program, an image or flags that the caller names.
    pub const RUNS: Self = Self::only(Kind::Runs);
    /// Uses any file that the caller names. A tool whose paths are all
    /// [`FilePath`](crate::FilePath)s does not declare this, because those can be confined.
    pub const FILES: Self = Self::only(Kind::Files);
    /// Everything.
    pub const ALL: Self = Self::DIALS.union(Self::LISTENS).union(Self::RUNS).union(Self::FILES);

    const fn only(kind: Kind) -> Self {
        Self(1 << kind as u8)
    }

    /// What is in either set.
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// What is in this set and not in `other`.
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether all of `other` is in this set.
    pub const fn contains(self, other: Self) -> bool {
        other.without(self).0 == 0
    }

    pub(crate) fn kinds(self) -> impl Iterator<Item = Kind> {
        [Kind::Files, Kind::Runs, Kind::Listens, Kind::Dials]
            .into_iter()
            .filter(move |kind| self.contains(Self::only(*kind)))
    }
}

impl From<Vec<Kind>> for Reach {
    fn from(kinds: Vec<Kind>) -> Self {
        kinds.into_iter().map(Self::only).fold(Self::NONE, Self::union)
    }
}

impl From<Reach> for Vec<Kind> {
    fn from(reach: Reach) -> Self {
        reach.kinds().collect()
    }
}
