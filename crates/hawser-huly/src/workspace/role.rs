//! An account's role in a workspace.

use std::fmt;

/// The roles, from the fewest rights to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    ReadOnlyGuest,
    Guest,
    User,
    Maintainer,
    Owner,
}

impl Role {
    /// The role that Huly calls `name`. One of a later version gets a member's rights, and the
    /// server refuses what it lacks of them.
    pub(super) fn named(name: &str) -> Self {
        match name {
            "READONLYGUEST" | "DocGuest" => Self::ReadOnlyGuest,
            "GUEST" => Self::Guest,
            "MAINTAINER" => Self::Maintainer,
            "OWNER" | "ADMIN" => Self::Owner,
            _ => Self::User,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::ReadOnlyGuest => "read-only guest",
            Self::Guest => "guest",
            Self::User => "user",
            Self::Maintainer => "maintainer",
            Self::Owner => "owner",
        })
    }
}
