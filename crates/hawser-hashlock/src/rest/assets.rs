//! The asset registry. Anyone can get a token listed under any symbol, so only a verified asset
//! is ever known by its symbol.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use hawser_core::{Amount, ToolError, suggest};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::chain::{Chain, Network};
use crate::deal::Part;
use crate::desk::Desk;
use crate::fields::{Fields, plain, unreadable};
use crate::write::only;
use crate::{Result, hash, money};

const FRESH_FOR: Duration = Duration::from_secs(60);

pub(crate) struct Asset {
    pub(crate) id: String,
    pub(crate) symbol: String,
    /// Hawser's name for the chain, where it has one.
    pub(crate) chain: String,
    pub(crate) address: Option<String>,
    decimals: u32,
    pub(crate) is_verified: bool,
    pub(crate) is_enabled: bool,
}

impl Asset {
    fn read(source: &Value, network: Network) -> Option<Self> {
        Some(Self {
            id: source.maybe("id")?.to_owned(),
            symbol: plain(source.maybe("symbol")?),
            chain: chain_name(source.maybe("chain")?, network),
            address: source.maybe("address").map(plain),
            decimals: source["decimals"]
                .as_u64()
                .filter(|decimals| *decimals <= 77)?
                .try_into()
                .ok()?,
            is_verified: source["verified"] == true,
            is_enabled: source["enabled"] != false,
        })
    }

    fn part(&self) -> Part {
        let token = if self.is_verified {
            self.symbol.clone()
        } else {
            self.address.clone().unwrap_or_else(|| plain(&self.id))
        };
        Part {
            token,
            chain: Some(self.chain.clone()),
            amount: None,
            asset: Some(self.id.clone()),
            decimals: self.decimals,
        }
    }

    pub(crate) fn view(&self) -> Value {
        let symbol = if self.is_verified { "symbol" } else { "untrustedSymbol" };
        json!({"id": self.id, symbol: self.symbol, "chain": self.chain, "address": self.address, "decimals": self.decimals, "verified": self.is_verified})
    }
}

pub(super) fn chain_name(key: &str, network: Network) -> String {
    Chain::keyed(key, network).map_or_else(|| plain(key), |chain| chain.name.to_owned())
}

pub(crate) async fn assets(desk: &Desk) -> Result<Arc<[Asset]>> {
    let cache = || desk.cache.assets.lock().unwrap_or_else(PoisonError::into_inner);
    let known = cache().clone();
    if let Some((_, assets)) = known.as_ref().filter(|(read_at, _)| read_at.elapsed() < FRESH_FOR) {
        return Ok(assets.clone());
    }
    let assets = match super::get(desk, "/assets", Value::Null).await {
        Ok(page) => page
            .list("assets")?
            .iter()
            .filter_map(|asset| Asset::read(asset, desk.settings.network()))
            .collect(),
        // An asset's decimals never change, and a claim must not wait for the registry.
        Err(error) => known.ok_or(error)?.1,
    };
    *cache() = Some((Instant::now(), Arc::clone(&assets)));
    Ok(assets)
}

/// The asset that `source[id_key]` names, sized by `source[amount_key]`. One that has left the
/// registry has no known decimals, and so no amount.
pub(super) fn part_of(
    assets: &[Asset],
    source: &Value,
    id_key: &str,
    amount_key: &str,
) -> Result<Part> {
    let id = source.text(id_key)?;
    Ok(match assets.iter().find(|asset| asset.id == id) {
        Some(asset) => {
            Part { amount: human(source.maybe(amount_key), asset.decimals), ..asset.part() }
        }
        None if id.len() > 120 => return Err(unreadable(id_key)),
        None => Part {
            token: format!("unknown-asset-{}", plain(id)),
            chain: None,
            amount: None,
            asset: Some(id.to_owned()),
            decimals: u32::MAX,
        },
    })
}

pub(super) fn human(units: Option<&str>, decimals: u32) -> Option<Amount> {
    Amount::try_from(money::from_units(units?, decimals)?).ok()
}

/// `token` is a verified asset's symbol, or any asset's address or id.
pub(crate) async fn resolve(desk: &Desk, token: &str, chain: Option<Chain>) -> Result<Part> {
    let network = desk.settings.network();
    if let Some(chain) = chain.filter(|chain| !chain.is_on(network)) {
        let (kind, key) =
            if chain.is_test() { ("a testnet", "live") } else { ("a mainnet", "test") };
        return Err(ToolError::validation(format!(
            "{} is {kind}, and HASHLOCK_API_KEY is a {key} key. list_supported_pairs shows its chains.",
            chain.name
        )));
    }
    let assets = assets(desk).await?;
    let enabled = || assets.iter().filter(|asset| asset.is_enabled);
    let has_symbol = |asset: &Asset| asset.symbol.eq_ignore_ascii_case(token);
    let is_named = |asset: &&Asset| {
        asset.is_verified && has_symbol(asset)
            || asset.id == token
            || asset.address.as_deref().is_some_and(|own| hash::same(own, token))
    };
    let named: Vec<_> = enabled().filter(is_named).collect();
    if named.is_empty() && enabled().any(has_symbol) {
        return Err(ToolError::validation(format!(
            "Only unverified tokens call themselves {}. If the user means one, name it by the contract address they give.",
            plain(token)
        )));
    } else if named.is_empty() {
        let known: BTreeSet<_> = enabled()
            .filter(|asset| asset.is_verified)
            .map(|asset| asset.symbol.as_str())
            .collect();
        return Err(ToolError::validation(suggest::unknown("token", token, known)));
    }
    let home = Chain::home_of(token).and_then(|home| Chain::keyed(home.key, network));
    let wanted = chain.or(home.filter(|_| named.len() > 1));
    let found =
        only(named.iter().filter(|asset| wanted.is_none_or(|chain| chain.name == asset.chain)));
    found.map(|asset| asset.part()).ok_or_else(|| {
        let chains: Vec<_> = named.iter().map(|asset| asset.chain.as_str()).collect();
        ToolError::validation(format!(
            "{} is traded on {}: name one of these chains, or the token's address.",
            plain(token),
            chains.join(", ")
        ))
    })
}
