//! The chains Hawser knows, under names that tell a mainnet from its testnet.

use std::borrow::Cow;
use std::fmt;

use Family::{Bitcoin, Evm, Solana, Sui, Tron};
use hawser_core::{ToolError, suggest};
use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize};

/// Which chains a `/v1` market serves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

/// A kind of chain. Chains of one family share their addresses and transaction formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Family {
    Evm,
    Bitcoin,
    Sui,
    Tron,
    Solana,
}

/// A family on which `/v1` proves wallets and relays transactions.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum WalletFamily {
    Evm,
    Tron,
    Bitcoin,
    Solana,
}

impl fmt::Display for WalletFamily {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Chain {
    pub(crate) name: &'static str,
    /// What `/v1` calls it. Its sandbox calls Sepolia `ethereum`.
    pub(crate) key: &'static str,
    /// None for a name that serves on both networks.
    network: Option<Network>,
    pub(crate) family: Family,
    pub(crate) evm_id: Option<u64>,
}

const fn chain(
    name: &'static str,
    key: &'static str,
    network: Option<Network>,
    family: Family,
    evm_id: Option<u64>,
) -> Chain {
    Chain { name, key, network, family, evm_id }
}

const MAIN: Option<Network> = Some(Network::Main);
const TEST: Option<Network> = Some(Network::Test);
const CHAINS: [Chain; 12] = [
    chain("ethereum", "ethereum", MAIN, Evm, Some(1)),
    chain("sepolia", "ethereum", TEST, Evm, Some(11_155_111)),
    chain("bitcoin", "bitcoin", MAIN, Bitcoin, None),
    chain("bitcoin-signet", "bitcoin", TEST, Bitcoin, None),
    chain("sui", "sui", MAIN, Sui, None),
    chain("sui-testnet", "sui", TEST, Sui, None),
    chain("base", "base", MAIN, Evm, Some(8453)),
    chain("base-sepolia", "base-sepolia", TEST, Evm, Some(84532)),
    chain("robinhood", "robinhood", MAIN, Evm, Some(4663)),
    chain("robinhood-testnet", "robinhood-testnet", TEST, Evm, Some(46630)),
    chain("tron", "tron", None, Tron, None),
    chain("solana", "solana", None, Solana, None),
];

/// A token on one chain.
#[derive(Clone, Copy)]
pub(crate) struct Token {
    pub(crate) symbol: &'static str,
    pub(crate) chain: &'static str,
    pub(crate) decimals: u32,
}

/// What the GraphQL API trades, in the order it lists them.
pub(crate) const TOKENS: [Token; 11] = [
    Token { symbol: "ETH", chain: "sepolia", decimals: 18 },
    Token { symbol: "ETH", chain: "ethereum", decimals: 18 },
    Token { symbol: "BTC", chain: "bitcoin-signet", decimals: 8 },
    Token { symbol: "BTC", chain: "bitcoin", decimals: 8 },
    Token { symbol: "USDC", chain: "sepolia", decimals: 6 },
    Token { symbol: "USDC", chain: "ethereum", decimals: 6 },
    Token { symbol: "USDT", chain: "ethereum", decimals: 6 },
    Token { symbol: "WBTC", chain: "ethereum", decimals: 8 },
    Token { symbol: "WETH", chain: "ethereum", decimals: 18 },
    Token { symbol: "SUI", chain: "sui", decimals: 9 },
    Token { symbol: "SUI", chain: "sui-testnet", decimals: 9 },
];

impl Chain {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        CHAINS.into_iter()
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        CHAINS.into_iter().find(|chain| chain.name == name)
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        CHAINS.into_iter().map(|chain| chain.name)
    }

    /// The chain that a market on `network` means by `key`.
    pub(crate) fn from_key(key: &str, network: Network) -> Option<Self> {
        match network {
            Network::Paper => Self::named(key),
            _ => CHAINS.into_iter().find(|chain| chain.key == key && chain.is_on(network)),
        }
    }

    /// What a market on `network` calls it.
    pub(crate) fn key_on(self, network: Network) -> &'static str {
        if network == Network::Paper { self.name } else { self.key }
    }

    /// Takes the chain off a token that is written as `SYMBOL/chain`. `named` is the chain that was
    /// given apart from it, if any.
    pub(crate) fn split_token(
        token: &str,
        named: Option<Self>,
    ) -> Result<(&str, Option<Self>), ToolError> {
        let Some((symbol, suffix)) = token.split_once('/') else { return Ok((token, named)) };
        let Some(chain) = Self::named(&suffix.trim().to_lowercase()) else {
            let known = CHAINS.map(|chain| chain.name);
            return Err(ToolError::validation(suggest::unknown("chain", suffix, known)));
        };
        match named {
            Some(named) if named != chain => Err(ToolError::validation(format!(
                "The token is written with the chain {}, and its chain is given as {}.",
                chain.name, named.name
            ))),
            _ => Ok((symbol.trim(), Some(chain))),
        }
    }

    /// The mainnet that a token is on when no chain is named.
    pub(crate) fn mainnet_of(symbol: &str) -> Option<Self> {
        let listed = TOKENS.iter().filter(|token| token.symbol.eq_ignore_ascii_case(symbol));
        listed.filter_map(|token| Self::named(token.chain)).find(|chain| !chain.is_test())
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

/// The timelocks that `/v1` sets for a pair of chains.
pub(crate) struct LockPlan {
    pub(crate) short_hours: i64,
    /// The initiator's.
    pub(crate) long_hours: i64,
    pub(crate) taker_initiates: bool,
}

impl LockPlan {
    /// The plan for a swap in which each side gives on the named chain.
    pub(crate) fn new(taker_chain: &str, maker_chain: &str) -> Self {
        let [taker, maker] = [taker_chain, maker_chain].map(lock_hours);
        let short_hours = taker.min(maker);
        Self {
            short_hours,
            long_hours: taker.max(maker).max(short_hours + 2),
            taker_initiates: taker >= maker,
        }
    }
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
