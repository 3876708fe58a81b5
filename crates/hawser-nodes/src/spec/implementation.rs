//! The kinds of node that can be asked for.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, Protocol};

/// The software that a node runs, named as in Polar.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
#[expect(missing_docs, reason = "documented variants would change the schema that tools list")]
pub enum Implementation {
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
    /// Every implementation, in the order in which they are listed.
    pub const ALL: [Self; 8] = [
        Self::Ldk,
        Self::Bitcoind,
        Self::Lnd,
        Self::CoreLightning,
        Self::Eclair,
        Self::Litd,
        Self::Tapd,
        Self::Btcd,
    ];

    /// The kind of node that it is.
    pub fn kind(self) -> Kind {
        match self {
            Self::Bitcoind | Self::Btcd => Kind::Bitcoin,
            Self::Tapd => Kind::Tap,
            _ => Kind::Lightning,
        }
    }

    /// Whether it is LND, or has one within.
    pub fn is_lnd(self) -> bool {
        matches!(self, Self::Lnd | Self::Litd)
    }

    /// The first word of its command.
    pub fn program(self) -> &'static str {
        match self {
            Self::Ldk | Self::Btcd => "",
            Self::Bitcoind => "bitcoind",
            Self::Lnd => "lnd",
            Self::CoreLightning => "lightningd",
            Self::Eclair => "polar-eclair",
            Self::Litd => "litd",
            Self::Tapd => "tapd",
        }
    }

    /// The ports that it listens on as a daemon, each with Polar's number for the node of id 0.
    pub fn ports(self) -> &'static [(Protocol, u16)] {
        use Protocol::{Grpc, P2p, Rest, Rpc, Web, ZmqBlock, ZmqTx};
        match self {
            Self::Ldk | Self::Btcd => &[],
            Self::Bitcoind => &[(Rpc, 18443), (P2p, 19444), (ZmqBlock, 28334), (ZmqTx, 29335)],
            Self::Lnd => &[(Rest, 8081), (Grpc, 10001), (P2p, 9735)],
            Self::CoreLightning => &[(Rest, 8181), (Grpc, 11001), (P2p, 9835)],
            Self::Eclair => &[(Rest, 8281), (P2p, 9935)],
            Self::Litd => &[(Rest, 8381), (Grpc, 13001), (P2p, 9635), (Web, 8443)],
            Self::Tapd => &[(Rest, 8289), (Grpc, 12029)],
        }
    }
}

impl fmt::Display for Implementation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
