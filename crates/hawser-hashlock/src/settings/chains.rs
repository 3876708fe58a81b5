//! `[hashlock.chains.NAME]`: a chain's reader, and what replaces its pins.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::str::FromStr;

use hawser_core::http::Url;
use hawser_core::suggest;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::table::{ConfigFault, Result, fault, read_table};
use crate::escrow::address;
use crate::escrow::pins::{BitcoinPins, EvmPins, Pins, Token, usual_decimals};
use crate::model::chain::{Chain, Network};
use crate::reader::Endpoint;

/// What the user has set for each chain, by the chain's name.
pub(crate) type Chains = BTreeMap<&'static str, ChainSettings>;

#[derive(Clone, Debug)]
pub(crate) struct ChainSettings {
    /// The built-in pins, with the user's in their place.
    pub(crate) pins: Pins,
    pub(crate) endpoint: Option<Endpoint>,
    /// The confirmations that a funding needs, if the user has chosen.
    pub(crate) confirmations: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct EvmTable {
    rpc: Option<String>,
    factory: Option<String>,
    #[serde(default)]
    tokens: BTreeMap<String, Value>,
    confirmations: Option<NonZeroU64>,
}

#[derive(Deserialize, JsonSchema)]
struct BitcoinTable {
    esplora: Option<String>,
    treasury: Option<String>,
    confirmations: Option<NonZeroU64>,
}

#[derive(Deserialize, JsonSchema)]
struct TokenTable {
    address: String,
    decimals: Option<u8>,
}

/// Reads the tables under `[hashlock.chains]`.
pub(super) fn read(tables: BTreeMap<String, Value>) -> Result<Chains> {
    let mut chains = Chains::new();
    for (name, table) in tables {
        let place = format!("hashlock.chains.{name}");
        let pinned = |chain| Some((chain, Pins::of(chain, Network::Main)?));
        let Some((chain, pins)) = Chain::named(&name).and_then(pinned) else {
            let known = Chain::all().filter_map(pinned).map(|(chain, _)| chain.name);
            let problem = suggest::unknown("chain", &name, known);
            return Err(fault("hashlock.chains", &name, problem));
        };
        let settings = match pins {
            Pins::Evm(pins) => read_evm(&place, chain, pins, table)?,
            Pins::Bitcoin(pins) => read_bitcoin(&place, chain, pins, table)?,
        };
        chains.insert(chain.name, settings);
    }
    Ok(chains)
}

fn refuse(place: &str, key: &str, form: &str) -> Vec<ConfigFault> {
    fault(place, key, format!("'{key}' must be {form}"))
}

fn read_evm(place: &str, chain: Chain, mut pins: EvmPins, table: Value) -> Result<ChainSettings> {
    let table: EvmTable = read_table(place, table, &["tokens"])?;
    if let Some(factory) = &table.factory {
        let factory =
            address::evm(factory.trim()).map_err(|form| refuse(place, "factory", form))?;
        // Escrows that are open in the factory before it must still settle.
        pins.retired_factories.insert(0, std::mem::replace(&mut pins.factory, factory));
    }
    for (symbol, entry) in table.tokens {
        let token = read_token(&format!("{place}.tokens"), symbol, entry)?;
        pins.tokens.retain(|known| !known.symbol.eq_ignore_ascii_case(&token.symbol));
        pins.tokens.push(token);
    }
    Ok(ChainSettings {
        pins: Pins::Evm(pins),
        endpoint: table.rpc.map(|url| endpoint(place, "rpc", chain, &url)).transpose()?,
        confirmations: table.confirmations.map(NonZeroU64::get),
    })
}

/// Reads `SYMBOL = "0x…"`, or `SYMBOL = { address = "0x…", decimals = 6 }`.
fn read_token(place: &str, symbol: String, entry: Value) -> Result<Token> {
    let table = match entry {
        Value::String(address) => TokenTable { address, decimals: None },
        table => read_table(&format!("{place}.{symbol}"), table, &[])?,
    };
    let address =
        address::evm(table.address.trim()).map_err(|form| refuse(place, &symbol, form))?;
    let decimals = table.decimals.map(u32::from).or(usual_decimals(&symbol)).ok_or_else(|| {
        refuse(place, &symbol, "given with its decimals, as { address = \"0x…\", decimals = 18 }")
    })?;
    Ok(Token { symbol, address, decimals })
}

fn read_bitcoin(
    place: &str,
    chain: Chain,
    mut pins: BitcoinPins,
    table: Value,
) -> Result<ChainSettings> {
    let table: BitcoinTable = read_table(place, table, &[])?;
    if let Some(treasury) = table.treasury.as_deref().map(str::trim) {
        // A regtest treasury puts the whole chain on regtest, for a rehearsal.
        let regtest = bitcoin::Network::Regtest;
        let is_on = |network| {
            bitcoin::Address::from_str(treasury).is_ok_and(|it| it.is_valid_for_network(network))
        };
        if is_on(regtest) && !is_on(bitcoin::Network::Signet) {
            pins.network = regtest;
        }
        pins.treasury = address::bitcoin(treasury, pins.network)
            .map_err(|form| refuse(place, "treasury", form))?;
    }
    Ok(ChainSettings {
        pins: Pins::Bitcoin(pins),
        endpoint: table.esplora.map(|url| endpoint(place, "esplora", chain, &url)).transpose()?,
        confirmations: table.confirmations.map(NonZeroU64::get),
    })
}

fn endpoint(place: &str, key: &str, chain: Chain, text: &str) -> Result<Endpoint> {
    let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url =
        url.ok_or_else(|| refuse(place, key, "a URL that starts with https:// or http://"))?;
    Ok(Endpoint { chain: chain.name, url })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const ADDRESS: &str = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed";

    fn chains(tables: Value) -> Result<Chains> {
        read(serde_json::from_value(tables).unwrap())
    }

    #[test]
    fn pins_are_replaced_and_a_key_in_a_url_is_not_shown() {
        let tokens = json!({"usdc": ADDRESS, "ACME": {"address": ADDRESS, "decimals": 9}});
        let chains = chains(json!({
            "base": {"rpc": "https://node.invalid/v2/key123", "factory": ADDRESS, "tokens": tokens},
            "bitcoin-signet": {"treasury": "bcrt1qw508d6qejxtdg4y5r3zarvary0c5xw7kygt080"},
        }))
        .unwrap();
        assert!(!format!("{chains:?}").contains("key123"));
        let (Pins::Evm(base), Pins::Bitcoin(signet)) =
            (&chains["base"].pins, &chains["bitcoin-signet"].pins)
        else {
            panic!("{chains:?}")
        };
        assert_eq!((base.factory.to_string().as_str(), base.retired_factories.len()), (ADDRESS, 2));
        let token = |symbol| base.token(symbol).map(|token| (token.address, token.decimals));
        assert_eq!(
            [token("USDC"), token("ACME")],
            [6, 9].map(|places| Some((base.factory, places)))
        );
        assert_eq!(signet.network, bitcoin::Network::Regtest);
    }

    #[test]
    fn a_mistake_is_refused_with_its_cause() {
        let testnet = "tb1qw508d6qejxtdg4y5r3zarvary0c5xw7kxpjzsx";
        for (tables, cause) in [
            (json!({"etherium": {}}), "'ethereum'"),
            (json!({"solana": {"rpc": "https://node.invalid"}}), "solana"),
            (json!({"bitcoin": {"rpc": "https://node.invalid"}}), "rpc"),
            (json!({"bitcoin": {"treasury": testnet}}), "this chain's network"),
            (json!({"base": {"rpc": "localhost:8545"}}), "starts with https://"),
            (json!({"base": {"factory": ADDRESS.replace("Aed", "Aee")}}), "checksum"),
            (json!({"base": {"tokens": {"ACME": ADDRESS}}}), "decimals"),
            (json!({"base": {"confirmations": 0}}), "confirmations"),
        ] {
            let faults = chains(tables).unwrap_err();
            assert!(faults[0].message.contains(cause), "wanted '{cause}': {faults:?}");
        }
    }
}
