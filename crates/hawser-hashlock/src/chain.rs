//! The chains Hawser knows, under names that tell a mainnet from its testnet.

use std::borrow::Cow;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize};

/// Which chains a `/v1` market serves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    /// The mainnets.
    Main,
    /// The testnets.
    Test,
    /// Simulations of both.
    #[default]
    Paper,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Chain {
    pub(crate) name: &'static str,
    /// What `/v1` calls it. Its sandbox calls Sepolia `ethereum`.
    pub(crate) key: &'static str,
    /// None for a name that serves on both networks.
    network: Option<Network>,
    pub(crate) family: &'static str,
    pub(crate) evm_id: Option<u64>,
}

const fn chain(
    name: &'static str,
    key: &'static str,
    network: Option<Network>,
    family: &'static str,
    evm_id: Option<u64>,
) -> Chain {
    Chain { name, key, network, family, evm_id }
}

const MAIN: Option<Network> = Some(Network::Main);
const TEST: Option<Network> = Some(Network::Test);
const CHAINS: [Chain; 12] = [
    chain("ethereum", "ethereum", MAIN, "evm", Some(1)),
    chain("sepolia", "ethereum", TEST, "evm", Some(11_155_111)),
    chain("bitcoin", "bitcoin", MAIN, "bitcoin", None),
    chain("bitcoin-signet", "bitcoin", TEST, "bitcoin", None),
    chain("sui", "sui", MAIN, "sui", None),
    chain("sui-testnet", "sui", TEST, "sui", None),
    chain("base", "base", MAIN, "evm", Some(8453)),
    chain("base-sepolia", "base-sepolia", TEST, "evm", Some(84532)),
    chain("robinhood", "robinhood", MAIN, "evm", Some(4663)),
    chain("robinhood-testnet", "robinhood-testnet", TEST, "evm", Some(46630)),
    chain("tron", "tron", None, "tron", None),
    chain("solana", "solana", None, "solana", None),
];

/// Symbol, chain and decimals of what the GraphQL API trades, in the order it lists them.
pub(crate) const TOKENS: [(&str, &str, u32); 11] = [
    ("ETH", "sepolia", 18),
    ("ETH", "ethereum", 18),
    ("BTC", "bitcoin-signet", 8),
    ("BTC", "bitcoin", 8),
    ("USDC", "sepolia", 6),
    ("USDC", "ethereum", 6),
    ("USDT", "ethereum", 6),
    ("WBTC", "ethereum", 8),
    ("WETH", "ethereum", 18),
    ("SUI", "sui", 9),
    ("SUI", "sui-testnet", 9),
];

impl Chain {
    pub(crate) fn named(name: &str) -> Option<Self> {
        CHAINS.into_iter().find(|chain| chain.name == name)
    }

    /// The chain that a market on `network` means by `key`.
    pub(crate) fn keyed(key: &str, network: Network) -> Option<Self> {
        match network {
            Network::Paper => Self::named(key),
            _ => CHAINS.into_iter().find(|chain| chain.key == key && chain.is_on(network)),
        }
    }

    /// The mainnet that a token is on when no chain is named.
    pub(crate) fn home_of(symbol: &str) -> Option<Self> {
        let listed = TOKENS.iter().filter(|token| token.0.eq_ignore_ascii_case(symbol));
        listed.filter_map(|token| Self::named(token.1)).find(|chain| !chain.is_test())
    }

    pub(crate) fn is_test(self) -> bool {
        self.network == TEST
    }

    pub(crate) fn is_on(self, network: Network) -> bool {
        network == Network::Paper || self.network.is_none_or(|own| own == network)
    }
}

/// How long `/v1` locks a leg on this chain, at least.
pub(crate) fn lock_hours(chain: &str) -> i64 {
    if chain.starts_with("bitcoin") { 24 } else { 4 }
}

/// The hours of the short and the long leg, and whether the taker's is the long one.
pub(crate) fn lock_plan(taker_chain: &str, maker_chain: &str) -> (i64, i64, bool) {
    let (taker, maker) = (lock_hours(taker_chain), lock_hours(maker_chain));
    let short = taker.min(maker);
    (short, taker.max(maker).max(short + 2), taker >= maker)
}

impl<'de> Deserialize<'de> for Chain {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::named(&String::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("unknown chain"))
    }
}

impl JsonSchema for Chain {
    fn schema_name() -> Cow<'static, str> {
        "Chain".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({ "type": "string", "enum": CHAINS.map(|chain| chain.name) })
    }
}
