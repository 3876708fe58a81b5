//! What the paper market trades, and the made-up prices that its traders go by.

use hawser_core::JsonObject;
use serde::Serialize;

use super::error::{Result, refusal};
use super::market::Market;
use super::units::Units;
use crate::escrow::pins::EvmPins;
use crate::model::chain::{Chain, Family, Network, TOKENS, Token};

const MORE_TOKENS: [Token; 6] = [
    Token { symbol: "ETH", chain: "base", decimals: 18 },
    Token { symbol: "USDC", chain: "base", decimals: 6 },
    Token { symbol: "ETH", chain: "base-sepolia", decimals: 18 },
    Token { symbol: "TRX", chain: "tron", decimals: 6 },
    Token { symbol: "USDT", chain: "tron", decimals: 6 },
    Token { symbol: "SOL", chain: "solana", decimals: 9 },
];
/// The symbol, chain and contract of each token that Hawser does not pin.
const UNPINNED: [(&str, &str, &str); 2] = [
    ("WETH", "ethereum", "0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2"),
    ("USDT", "tron", "TR7NHqjeKQxGTCi8q8ZY4pL8otSzgjLj6t"),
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
    pub(super) symbol: &'static str,
    pub(super) chain: Chain,
    pub(super) decimals: u32,
    network: Network,
}

/// An entry of `GET /assets`.
#[derive(Serialize)]
pub(super) struct AssetView {
    id: String,
    symbol: &'static str,
    chain: &'static str,
    address: Option<String>,
    decimals: u32,
    enabled: bool,
    verified: bool,
}

impl Asset {
    pub(super) fn all(network: Network) -> impl Iterator<Item = Self> {
        TOKENS.into_iter().chain(MORE_TOKENS).filter_map(
            move |Token { symbol, chain, decimals }| {
                let chain = Chain::named(chain).filter(|chain| chain.is_on(network))?;
                let is_listed = network == Network::Paper || chain.family != Family::Sui;
                is_listed.then_some(Self { symbol, chain, decimals, network })
            },
        )
    }

    /// The chain as the market's API names it.
    pub(super) fn chain_key(self) -> &'static str {
        if self.network == Network::Paper { self.chain.name } else { self.chain.key }
    }

    pub(super) fn id(self) -> String {
        format!("{}-{}", self.symbol.to_lowercase(), self.chain_key())
    }

    /// The token's contract, or `None` for a chain's own coin.
    pub(super) fn address(self) -> Option<String> {
        let pins = EvmPins::of(self.chain, self.network);
        if let Some(token) = pins.as_ref().and_then(|pins| pins.token(self.symbol)) {
            return (!token.address.is_zero()).then(|| token.address.to_string());
        }
        let unpinned = UNPINNED.iter().find(|it| (it.0, it.1) == (self.symbol, self.chain.name));
        unpinned.map(|(.., address)| (*address).to_owned())
    }

    pub(super) fn view(self) -> AssetView {
        AssetView {
            id: self.id(),
            symbol: self.symbol,
            chain: self.chain_key(),
            address: self.address(),
            decimals: self.decimals,
            enabled: true,
            verified: true,
        }
    }

    /// The smallest step of a total, which has at most 8 decimals.
    pub(super) fn step(self) -> u128 {
        10_u128.pow(self.decimals.saturating_sub(8))
    }

    fn cents(self) -> Option<u128> {
        let price = PRICES_IN_CENTS.iter().find(|price| price.0 == self.symbol);
        price.map(|price| price.1.into())
    }

    /// What `amount` is worth, in whole dollars.
    pub(super) fn dollars(self, amount: Units) -> Option<u128> {
        Some(amount.0.checked_mul(self.cents()?)? / 10_u128.pow(self.decimals + 2))
    }

    /// What `amount` of this is worth in `other`, moved by `bps`.
    pub(super) fn value_in(self, amount: Units, other: Self, bps: i32) -> Option<Units> {
        let scale = |from: Self, to: Self| 10_u128.pow(to.decimals.saturating_sub(from.decimals));
        let rate = self.cents()? * u128::try_from(10_000 + bps).ok()?;
        let scaled = amount.0.checked_mul(rate)?.checked_mul(scale(self, other))?;
        let worth = scaled / (other.cents()? * 10_000 * scale(other, self));
        Some(Units(worth - worth % other.step())).filter(|worth| worth.0 > 0)
    }
}

impl Market {
    pub(super) fn asset(&self, id: &str) -> Result<Asset> {
        let (symbol, chain) = id.split_once('-').unwrap_or_default();
        Asset::all(self.network)
            .find(|asset| asset.chain_key() == chain && asset.symbol.eq_ignore_ascii_case(symbol))
            .ok_or_else(|| refusal(400, "unknown asset"))
    }
}
