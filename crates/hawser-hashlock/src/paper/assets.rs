//! What the paper market trades, and the made-up prices that its traders go by.

use serde_json::{Value, json};

use crate::chain::{Chain, Network, TOKENS};

const MORE_TOKENS: [(&str, &str, u32); 6] = [
    ("ETH", "base", 18),
    ("USDC", "base", 6),
    ("ETH", "base-sepolia", 18),
    ("TRX", "tron", 6),
    ("USDT", "tron", 6),
    ("SOL", "solana", 9),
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

pub(crate) fn reference_prices() -> Value {
    let dollars = |cents: u32| rust_decimal::Decimal::new(cents.into(), 2).normalize().to_string();
    PRICES_IN_CENTS.into_iter().map(|(symbol, cents)| (symbol, dollars(cents))).collect()
}

#[derive(Clone, Copy)]
pub(super) struct Asset {
    symbol: &'static str,
    /// As the market's API names it.
    pub(super) chain: &'static str,
    pub(super) family: &'static str,
    pub(super) decimals: u32,
}

impl Asset {
    pub(super) fn all(network: Network) -> impl Iterator<Item = Self> {
        TOKENS.into_iter().chain(MORE_TOKENS).filter_map(move |(symbol, chain, decimals)| {
            let chain = Chain::named(chain).filter(|chain| chain.is_on(network))?;
            let name = if network == Network::Paper { chain.name } else { chain.key };
            (network == Network::Paper || chain.family != "sui").then_some(Self {
                symbol,
                chain: name,
                family: chain.family,
                decimals,
            })
        })
    }

    pub(super) fn id(self) -> String {
        format!("{}-{}", self.symbol.to_lowercase(), self.chain)
    }

    pub(super) fn wire(self) -> Value {
        json!({"id": self.id(), "symbol": self.symbol, "chain": self.chain, "address": null, "decimals": self.decimals, "enabled": true, "verified": true})
    }

    /// The smallest step of a total, which has at most 8 decimals.
    pub(super) fn step(self) -> u128 {
        10_u128.pow(self.decimals.saturating_sub(8))
    }

    /// What `units` of this are worth in `other`, moved by `bps`.
    pub(super) fn worth(self, units: u128, other: Self, bps: i32) -> Option<u128> {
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
