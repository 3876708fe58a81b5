//! The contracts, tokens and treasuries that Hawser knows without asking the venue.
//!
//! The addresses are those that Hashlock's own client pins, as of November 2026.

use std::str::FromStr;

use alloy_primitives::{Address, address};

use crate::model::chain::{Chain, Family, Network};

/// The chain id on paper. No public chain has it, so what is signed on paper is void elsewhere.
pub(crate) const PAPER_CHAIN_ID: u64 = 31_337;

const MAINNET_FACTORIES: [Address; 2] = [
    address!("0x0B43C409B89515e279F651883837d4eB4ead3f4D"),
    address!("0xa9B6a64837259034E949787B5d17Bfa46304ff71"),
];
const MAINNET_TREASURY: &str = "bc1q0sz4jm5yf60st2ecc00yyw5nxd673m5njcf2fdnc9wqv2mls0l3q085d9u";
const SIGNET_TREASURY: &str = "tb1q8qykj727kz65cjzsukg0ql76u7yet6vwnwgpgh";

/// What is pinned on one EVM chain.
struct EvmRow {
    chain_id: u64,
    /// The current factory, and then the retired ones.
    factories: &'static [Address],
    /// The blocks after which the venue takes a transaction as final.
    final_after: u64,
    tokens: &'static [(&'static str, Address)],
}

const EVM_CHAINS: [EvmRow; 6] = [
    EvmRow {
        chain_id: 1,
        factories: &MAINNET_FACTORIES,
        final_after: 8,
        tokens: &[
            ("USDC", address!("0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48")),
            ("USDT", address!("0xdAC17F958D2ee523a2206206994597C13D831ec7")),
            ("WBTC", address!("0x2260FAC5E5542a773Aa44fBCfeDf7C193bc2C599")),
        ],
    },
    EvmRow {
        chain_id: 8453,
        factories: &MAINNET_FACTORIES,
        final_after: 15,
        tokens: &[
            ("USDC", address!("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913")),
            ("USDT", address!("0xfde4C96c8593536E31F229EA8f37b2ADa2699bb2")),
        ],
    },
    EvmRow {
        chain_id: 4663,
        factories: &MAINNET_FACTORIES,
        final_after: 250,
        tokens: &[("USDG", address!("0x5fc5360D0400a0Fd4f2af552ADD042D716F1d168"))],
    },
    EvmRow {
        chain_id: 11_155_111,
        factories: &[
            address!("0x442c8d7616836470Dace4f3eEF9Ada3B24d18Abf"),
            address!("0x0e4565a5d87f5ab61074D1bD019630ef6555D726"),
        ],
        final_after: 8,
        tokens: &[
            ("USDT", address!("0x14E932194809eDF8a0BD1F98B99F6A85845A20A4")),
            ("USDC", address!("0x1c7D4B196Cb0C7B01d743Fbc6116a902379C7238")),
            ("EURC", address!("0x08210F9170F89Ab7658F0B5E3fF39b0E03C594D4")),
            ("LINK", address!("0x779877A7B0D9E8603169DdbD7836e478b4624789")),
            ("WETH", address!("0xfFf9976782d46CC05630D1f6eBAb18b2324d6B14")),
        ],
    },
    EvmRow {
        chain_id: 84_532,
        factories: &[address!("0x9c979Cb4E89C93eDcF4D630Da9B479D948d29F4F")],
        final_after: 15,
        tokens: &[
            ("mUSD", address!("0x9849E6933708782C75aD3Cc182856F004f4c6C8B")),
            ("USDC", address!("0x036CbD53842c5426634e7929541eC2318f3dCF7e")),
            ("EURC", address!("0x808456652fdb597867f38412077A9182bf77359F")),
            ("WETH", address!("0x4200000000000000000000000000000000000006")),
        ],
    },
    EvmRow {
        chain_id: 46_630,
        factories: &[address!("0x273Ec18241286014060F46F4CaC9364209C28650")],
        final_after: 250,
        tokens: &[("mUSD", address!("0x8B53B9e8ef71C63e2141D8A7B872Df680Ca7B0eF"))],
    },
];

/// The decimals of a well-known symbol, which are the same on every chain that Hawser knows.
pub(crate) fn usual_decimals(symbol: &str) -> Option<u32> {
    match symbol.to_uppercase().as_str() {
        "USDC" | "USDT" | "USDG" | "EURC" | "MUSD" => Some(6),
        "WBTC" => Some(8),
        "ETH" | "WETH" | "LINK" => Some(18),
        _ => None,
    }
}

/// What is pinned on a chain whose transactions Hawser can check.
#[derive(Clone, Debug)]
pub(crate) enum Pins {
    Evm(EvmPins),
    Bitcoin(BitcoinPins),
}

impl Pins {
    /// The built-in pins of `chain` at a venue on `network`.
    pub(crate) fn of(chain: Chain, network: Network) -> Option<Self> {
        let evm = EvmPins::of(chain, network).map(Self::Evm);
        evm.or_else(|| BitcoinPins::of(chain, network).map(Self::Bitcoin))
    }
}

/// A token of an EVM chain. The address of ETH itself is zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    pub(crate) symbol: String,
    pub(crate) address: Address,
    pub(crate) decimals: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct EvmPins {
    pub(crate) chain_id: u64,
    /// The only factory that new funds go to.
    pub(crate) factory: Address,
    /// Earlier factories, whose escrows can still be claimed and refunded.
    pub(crate) retired_factories: Vec<Address>,
    /// The blocks after which the venue takes a transaction as final.
    pub(crate) final_after: u64,
    pub(crate) tokens: Vec<Token>,
}

impl EvmPins {
    /// The built-in pins of `chain` at a venue on `network`. `None` for another family.
    pub(crate) fn of(chain: Chain, network: Network) -> Option<Self> {
        let row = EVM_CHAINS.iter().find(|row| Some(row.chain_id) == chain.evm_id)?;
        let (factory, retired) = row.factories.split_first()?;
        let token = |&(symbol, address): &(&str, Address)| {
            Some(Token { symbol: symbol.to_owned(), address, decimals: usual_decimals(symbol)? })
        };
        Some(Self {
            chain_id: if network == Network::Paper { PAPER_CHAIN_ID } else { row.chain_id },
            factory: *factory,
            retired_factories: retired.to_vec(),
            final_after: row.final_after,
            tokens: [("ETH", Address::ZERO)].iter().chain(row.tokens).filter_map(token).collect(),
        })
    }

    /// The pinned token with this symbol or address.
    pub(crate) fn token(&self, name: &str) -> Option<&Token> {
        let address = Address::from_str(name).ok();
        let is_named = |token: &&Token| {
            token.symbol.eq_ignore_ascii_case(name) || Some(token.address) == address
        };
        self.tokens.iter().find(is_named)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct BitcoinPins {
    pub(crate) network: bitcoin::Network,
    /// Where the venue's fee goes.
    pub(crate) treasury: bitcoin::Address,
    /// The blocks after which the venue takes a transaction as final.
    pub(crate) final_after: u64,
}

impl BitcoinPins {
    /// The built-in pins of `chain` at a venue on `network`. `None` for another family.
    ///
    /// Paper is on regtest, so that no real wallet takes its addresses.
    pub(crate) fn of(chain: Chain, network: Network) -> Option<Self> {
        let (treasury, final_after) =
            if chain.is_test() { (SIGNET_TREASURY, 1) } else { (MAINNET_TREASURY, 3) };
        let network = match network {
            _ if chain.family != Family::Bitcoin => return None,
            Network::Paper => bitcoin::Network::Regtest,
            _ if chain.is_test() => bitcoin::Network::Signet,
            _ => bitcoin::Network::Bitcoin,
        };
        let script = bitcoin::Address::from_str(treasury).ok()?.assume_checked().script_pubkey();
        let treasury = bitcoin::Address::from_script(&script, network).ok()?;
        Some(Self { network, treasury, final_after })
    }
}
