//! The versions that Polar has images of, and which of them work together.

use std::cmp::Ordering;

use hawser_core::{ToolError, suggest};

use super::Implementation;

/// The version of everything that runs inside Hawser.
pub const EMBEDDED: &str = "embedded";
/// Asks for a daemon as a process, in whichever version this machine has.
pub const INSTALLED: &str = "installed";
/// The newest bitcoind that Polar has an image of. As a bound it says only that no later one was
/// there to be tried.
const NEWEST_BITCOIND: &str = "30.0";
/// The Bitcoin Core whose JSON-RPC the embedded chain speaks.
const EMBEDDED_DIALECT: &str = "30.0";

impl Implementation {
    /// The versions that can be asked for: the one built into Hawser, if any, and then the newest
    /// first.
    pub fn versions(self) -> impl Iterator<Item = &'static str> + Clone {
        let listed = match self {
            Self::Ldk => EMBEDDED,
            Self::Bitcoind => "embedded 30.0 29.0 28.0 27.0 26.0",
            Self::Lnd => {
                "0.20.0-beta 0.19.3-beta 0.19.2-beta 0.19.1-beta 0.19.0-beta 0.18.5-beta \
                 0.18.4-beta 0.18.3-beta 0.18.2-beta 0.18.1-beta 0.18.0-beta 0.17.5-beta \
                 0.16.4-beta"
            }
            Self::CoreLightning => "25.12 25.09.3 25.05 25.02.2 25.02 24.11.1 24.08.1",
            Self::Eclair => "0.13.1 0.12.0 0.11.0 0.10.0 0.9.0",
            Self::Tapd => {
                "0.7.0-alpha 0.6.1-alpha 0.6.0-alpha 0.5.1-alpha 0.5.0-alpha 0.4.1-alpha \
                 0.3.3-alpha"
            }
            Self::Litd => "0.16.0-alpha 0.15.3-alpha 0.15.1-alpha 0.15.0-alpha 0.14.1-alpha",
            Self::Btcd => "",
        };
        listed.split_whitespace()
    }

    /// The version of an image: the one asked for, or else the newest.
    pub fn image_version(self, asked: Option<&str>) -> Result<&'static str, ToolError> {
        let images = self.versions().filter(|version| *version != EMBEDDED);
        let found = images.clone().find(|version| asked.is_none_or(|asked| asked == *version));
        found.ok_or_else(|| {
            let known: Vec<_> = self.versions().collect();
            let message = match asked {
                _ if known.is_empty() => format!("{self} cannot be added to a network."),
                Some(asked) if asked != EMBEDDED || !known.contains(&EMBEDDED) => format!(
                    "{self} cannot run as version '{}'. Available: {}.",
                    suggest::excerpt(asked),
                    suggest::list(&known),
                ),
                _ => format!("The {self} built into Hawser cannot join a Docker network."),
            };
            ToolError::validation(message).hint("list_node_versions gives what can run.")
        })
    }

    /// The newest bitcoind that this LND or litd works with, or the oldest LND for this tapd.
    pub fn backend_bound(self, version: &str) -> Option<&'static str> {
        let from = |least| !is_older(version, least);
        match self {
            Self::Lnd if !from("0.18.4") => Some("27.0"),
            Self::Lnd | Self::Litd => Some(NEWEST_BITCOIND),
            Self::Tapd if from("0.6") => Some("0.19.0-beta"),
            Self::Tapd if from("0.5.1") => Some("0.18.5-beta"),
            Self::Tapd if from("0.5") => Some("0.18.4-beta"),
            Self::Tapd if from("0.4") => Some("0.18.0-beta"),
            Self::Tapd => Some("0.16.0-beta"),
            _ => None,
        }
    }

    /// The oldest bitcoind that this Eclair starts on.
    pub fn oldest_bitcoind(self, version: &str) -> Option<&'static str> {
        let bounds = [
            ("0.13", "29.0"),
            ("0.12", "28.1"),
            ("0.11", "27.2"),
            ("0.10", "24.1"),
            ("0.9", "23.0"),
        ];
        let bound = bounds.into_iter().find(|(eclair, _)| !is_older(version, eclair));
        bound.filter(|_| self == Self::Eclair).map(|(_, bitcoind)| bitcoind)
    }

    /// What is lacking, if this version cannot work with a backend of version `backend`.
    pub fn unmet_need(self, version: &str, backend: &str) -> Option<String> {
        let backend = if backend == EMBEDDED { EMBEDDED_DIALECT } else { backend };
        if let Some(oldest) = self.oldest_bitcoind(version) {
            return is_older(backend, oldest).then(|| format!("bitcoind {oldest} or later"));
        }
        let bound = self.backend_bound(version)?;
        // What breaks an LND comes with a major version of bitcoind.
        let major = backend.split('.').next().unwrap_or_default();
        match self {
            Self::Tapd => is_older(backend, bound).then(|| format!("LND {bound} or later")),
            _ if bound == NEWEST_BITCOIND => None,
            _ => is_older(bound, major).then(|| format!("bitcoind {bound} or earlier")),
        }
    }
}

/// Whether `version` comes before `than`. They compare by their runs of digits, a missing one
/// counting as 0.
pub fn is_older(version: &str, than: &str) -> bool {
    let numbers = |version: &str| {
        let runs = version.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok());
        runs.chain(std::iter::repeat(0)).take(4).collect::<Vec<u32>>()
    };
    numbers(version).cmp(&numbers(than)) == Ordering::Less
}

#[cfg(test)]
mod tests {
    use super::Implementation::{Eclair, Lnd, Tapd};
    use super::*;

    #[test]
    fn versions_compare_by_their_numbers() {
        assert!(is_older("0.9.0", "0.13.1") && is_older("25.02", "25.02.2"));
        assert!(!is_older("0.18.4-beta", "0.18.4") && !is_older("0.6", "0.6.0-alpha"));
    }

    #[test]
    fn a_backend_is_bounded_above_for_lnd_and_below_for_tapd() {
        assert_eq!(Lnd.unmet_need("0.18.3-beta", "28.0").unwrap(), "bitcoind 27.0 or earlier");
        assert_eq!(Lnd.unmet_need("0.18.4-beta", EMBEDDED), None);
        assert_eq!(
            Tapd.unmet_need("0.7.0-alpha", "0.18.5-beta").unwrap(),
            "LND 0.19.0-beta or later"
        );
        assert_eq!(Tapd.unmet_need("0.5.1-alpha", "0.18.5-beta"), None);
    }

    #[test]
    fn lnd_takes_a_bitcoind_that_polar_has_no_image_of() {
        assert_eq!(Lnd.unmet_need("0.18.3-beta", "27.2"), None);
        assert_eq!(Lnd.unmet_need("0.20.0-beta", "31.0"), None);
    }

    #[test]
    fn each_eclair_has_a_least_bitcoind() {
        for (eclair, too_old, least) in [
            ("0.13.1", "28.0", "29.0"),
            ("0.12.0", "28.0", "28.1"),
            ("0.11.0", "27.0", "27.2"),
            ("0.10.0", "24.0", "24.1"),
            ("0.9.0", "22.0", "23.0"),
        ] {
            let need = format!("bitcoind {least} or later");
            assert_eq!(Eclair.unmet_need(eclair, too_old), Some(need));
            assert_eq!([least, EMBEDDED].map(|it| Eclair.unmet_need(eclair, it)), [None, None]);
        }
    }
}
