//! What the paper market trades, and the made-up prices that its traders go by.

use hawser_core::JsonObject;
use serde_json::{Value, json};

use crate::model::chain::{Chain, Family, Network, TOKENS, Token};

const MORE_TOKENS: [Token; 6] = [
    Token { symbol: "ETH", chain: "base", decimals: 18 },
    Token { symbol: "USDC", chain: "base", decimals: 6 },
    Token { symbol: "ETH", chain: "base-sepolia", decimals: 18 },
    Token { symbol: "TRX", chain: "tron", decimals: 6 },
    Token { symbol: "USDT", chain: "tron", decimals: 6 },
    Token { symbol: "SOL", chain: "solana", decimals: 9 },
];
const PRICES_IN_CENTS: [(&str, u32); 9] = [
    ("BTC", 10_000_000),
    ("WBTC", 10_000_000),
    ("ETH", 350_000),
    ("WETH", 350_000),
    ("SOL", 15_000),
    ("SUI", 300),
    ("TRX", 25),
    ("USDC", 100),
    ("USDT", 100),
];

/// The price of each token in dollars, by symbol.
pub(crate) fn reference_prices() -> JsonObject {
    let dollars = |cents: u32| rust_decimal::Decimal::new(cents.into(), 2).normalize().to_string();
    PRICES_IN_CENTS
        .into_iter()
        .map(|(symbol, cents)| (symbol.to_owned(), dollars(cents).into()))
        .collect()
}

#[derive(Clone, Copy)]
pub(super) struct Asset {
    symbol: &'static str,
    /// As the market's API names it.
    pub(super) chain: &'static str,
    pub(super) family: Family,
    pub(super) decimals: u32,
}

impl Asset {
    pub(super) fn all(network: Network) -> impl Iterator<Item = Self> {
        TOKENS.into_iter().chain(MORE_TOKENS).filter_map(
            move |Token { symbol, chain, decimals }| {
                let chain = Chain::named(chain).filter(|chain| chain.is_on(network))?;
                let name = if network == Network::Paper { chain.name } else { chain.key };
                (network == Network::Paper || chain.family != Family::Sui).then_some(Self {
                    symbol,
                    chain: name,
                    family: chain.family,
                    decimals,
                })
            },
        )
    }

    pub(super) fn id(self) -> String {
        format!("{}-{}", self.symbol.to_lowercase(), self.chain)
    }

    pub(super) fn to_json(self) -> Value {
        json!({
            "id": self.id(),
            "symbol": self.symbol,
            "chain": self.chain,
            "address": null,
            "decimals": self.decimals,
            "enabled": true,
            "verified": true,
        })
    }

    /// The smallest step of a total, which has at most 8 decimals.
    pub(super) fn step(self) -> u128 {
        10_u128.pow(self.decimals.saturating_sub(8))
    }

    /// What `units` of this are worth in `other`, moved by `bps`.
    pub(super) fn value_in(self, units: u128, other: Self, bps: i32) -> Option<u128> {
        let cents = |asset: Self| {
            PRICES_IN_CENTS
                .iter()
                .find(|price| price.0 == asset.symbol)
                .map(|price| u128::from(price.1))
        };
        let scaled = units
            .checked_mul(cents(self)? * u128::try_from(10_000 + bps).ok()?)?
            .checked_mul(10_u128.pow(other.decimals.saturating_sub(self.decimals)))?;
        let worth = scaled
            / (cents(other)? * 10_000 * 10_u128.pow(self.decimals.saturating_sub(other.decimals)));
        Some(worth - worth % other.step()).filter(|worth| *worth > 0)
    }
}
