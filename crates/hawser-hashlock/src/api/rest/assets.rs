//! The asset registry. Anyone can get a token listed under any symbol, so only a verified asset
//! is ever known by its symbol.
//!
//! The venue drops a delisted asset from its list, and still settles the swaps that were agreed on
//! it. So every asset that has been seen is kept on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use hawser_core::{Amount, ToolError, suggest};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use crate::api::Client;
use crate::model::chain::{Chain, Network};
use crate::model::deal::Funds;
use crate::model::fields::{Fields, unreadable};
use crate::model::text::sanitize;
use crate::model::{hash, money, single};
use crate::{Result, files};

const CACHE_LIFETIME: Duration = Duration::from_secs(60);

/// A token on one chain. This is also its stored form.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Asset {
    pub(crate) id: String,
    pub(crate) symbol: String,
    /// Hawser's name for the chain, where it has one.
    pub(crate) chain: String,
    pub(crate) address: Option<String>,
    pub(crate) decimals: u32,
    pub(crate) is_verified: bool,
    /// Whether it can be traded now. One that is only remembered cannot.
    #[serde(skip)]
    pub(crate) is_enabled: bool,
}

impl Asset {
    fn read(source: &Value, network: Network) -> Option<Self> {
        Some(Self {
            id: source.optional_text("id")?.to_owned(),
            symbol: sanitize(source.optional_text("symbol")?),
            chain: chain_name(source.optional_text("chain")?, network),
            address: source.optional_text("address").map(sanitize),
            decimals: source["decimals"]
                .as_u64()
                .filter(|decimals| *decimals <= 77)?
                .try_into()
                .ok()?,
            is_verified: source["verified"] == true,
            is_enabled: source["enabled"] != false,
        })
    }

    /// Whether `token` is its id, its address or, if it is verified, its symbol.
    pub(crate) fn is_named(&self, token: &str) -> bool {
        self.is_verified && self.symbol.eq_ignore_ascii_case(token)
            || self.id == token
            || self.has_address(token)
    }

    /// Whether `text` is the start of its symbol, or its whole address.
    pub(crate) fn matches_search(&self, text: &str) -> bool {
        self.symbol.to_uppercase().starts_with(&text.to_uppercase()) || self.has_address(text)
    }

    fn has_address(&self, address: &str) -> bool {
        self.address.as_deref().is_some_and(|own| hash::is_same(own, address))
    }

    /// What a deal's `funds` tell of their asset, which is no longer listed. A token that goes by
    /// its address is an unverified one.
    pub(crate) fn of_funds(funds: Funds) -> Option<Self> {
        let is_address = hash::check_address("token", &funds.token).is_ok();
        Some(Self {
            id: funds.asset?,
            chain: funds.chain?,
            address: is_address.then(|| funds.token.clone()),
            symbol: funds.token,
            decimals: funds.decimals,
            is_verified: !is_address,
            is_enabled: false,
        })
    }

    fn funds(&self) -> Funds {
        let token = if self.is_verified {
            self.symbol.clone()
        } else {
            self.address.clone().unwrap_or_else(|| sanitize(&self.id))
        };
        Funds {
            token,
            chain: Some(self.chain.clone()),
            amount: None,
            asset: Some(self.id.clone()),
            decimals: self.decimals,
        }
    }
}

/// Hawser's name for the chain that `/v1` calls `key`.
pub(crate) fn chain_name(key: &str, network: Network) -> String {
    Chain::from_key(key, network).map_or_else(|| sanitize(key), |chain| chain.name.to_owned())
}

/// The registry as it was last read.
#[derive(Clone)]
pub(crate) struct CachedAssets {
    read_at: Instant,
    assets: Arc<[Asset]>,
}

/// Every asset, from the cache while that is fresh.
pub(crate) async fn assets(client: &Client) -> Result<Arc<[Asset]>> {
    let cached = client.shared.assets.lock().clone();
    if let Some(fresh) = cached.as_ref().filter(|cached| cached.read_at.elapsed() < CACHE_LIFETIME)
    {
        return Ok(fresh.assets.clone());
    }
    let assets = match super::get(client, "/assets", Value::Null).await {
        Ok(page) => {
            let read = |asset| Asset::read(asset, client.settings().network());
            with_delisted(client, page.list("assets")?.iter().filter_map(read).collect())
                .await
                .into()
        }
        // An asset's decimals never change, and a claim must not wait for the registry.
        Err(error) => cached.ok_or(error)?.assets,
    };
    let cached = CachedAssets { read_at: Instant::now(), assets: Arc::clone(&assets) };
    *client.shared.assets.lock() = Some(cached);
    Ok(assets)
}

/// Stores the `listed` assets, and adds to them those that were stored before and are now missing.
async fn with_delisted(client: &Client, mut listed: Vec<Asset>) -> Vec<Asset> {
    // The paper market has no address, and delists nothing.
    let Ok(url) = &client.settings().url else { return listed };
    let registry = format!("{url} {:?}", client.settings().network());
    let current: BTreeMap<_, _> = listed.iter().map(|it| (it.id.clone(), it.clone())).collect();
    let merge = move |stored: &mut Option<BTreeMap<String, Asset>>| {
        let stored = stored.get_or_insert_default();
        let delisted: Vec<_> =
            stored.values().filter(|asset| !current.contains_key(&asset.id)).cloned().collect();
        stored.extend(current);
        Ok(delisted)
    };
    match files::update(client.shared_file("assets", &registry), merge).await {
        Ok(delisted) => listed.extend(delisted),
        Err(error) => tracing::warn!(%error, "delisted assets are not remembered"),
    }
    listed
}

/// The asset that `source[id_key]` names, sized by `source[amount_key]`. One that has never been
/// seen has no known decimals, and so no amount.
pub(crate) fn funds_of(
    assets: &[Asset],
    source: &Value,
    id_key: &str,
    amount_key: &str,
) -> Result<Funds> {
    let id = source.text(id_key)?;
    Ok(match assets.iter().find(|asset| asset.id == id) {
        Some(asset) => Funds {
            amount: decimal_amount(source.optional_text(amount_key), asset.decimals),
            ..asset.funds()
        },
        None if id.len() > 120 => return Err(unreadable(id_key)),
        None => Funds {
            token: format!("unknown-asset-{}", sanitize(id)),
            chain: None,
            amount: None,
            asset: Some(id.to_owned()),
            decimals: u32::MAX,
        },
    })
}

/// Base units as a decimal amount.
pub(crate) fn decimal_amount(units: Option<&str>, decimals: u32) -> Option<Amount> {
    Amount::try_from(money::from_units(units?, decimals)?).ok()
}

/// Refuses a chain that the account's network does not have.
pub(crate) fn check_network(client: &Client, chain: Chain) -> Result<()> {
    if chain.is_on(client.settings().network()) {
        return Ok(());
    }
    let kind = if chain.is_test() { "a testnet" } else { "a mainnet" };
    let key = if chain.is_test() { "live" } else { "test" };
    Err(ToolError::validation(format!(
        "{} is {kind}, and HASHLOCK_API_KEY is a {key} key. list_supported_pairs shows its chains.",
        chain.name
    )))
}

/// Finds the asset that a user names. `token` is a verified asset's symbol, or any asset's address
/// or id.
pub(crate) async fn resolve(client: &Client, token: &str, chain: Option<Chain>) -> Result<Funds> {
    let network = client.settings().network();
    chain.map_or(Ok(()), |chain| check_network(client, chain))?;
    let assets = assets(client).await?;
    let enabled = || assets.iter().filter(|asset| asset.is_enabled);
    let has_symbol = |asset: &Asset| asset.symbol.eq_ignore_ascii_case(token);
    let named: Vec<_> = enabled().filter(|asset| asset.is_named(token)).collect();
    if named.is_empty() && enabled().any(has_symbol) {
        return Err(ToolError::validation(format!(
            "Only unverified tokens call themselves {}. If the user means one, name it by the \
             contract address they give.",
            sanitize(token)
        )));
    } else if named.is_empty() {
        let known: BTreeSet<_> = enabled()
            .filter(|asset| asset.is_verified)
            .map(|asset| asset.symbol.as_str())
            .collect();
        return Err(ToolError::validation(suggest::unknown("token", token, known)));
    }
    let home = Chain::mainnet_of(token).and_then(|home| Chain::from_key(home.key, network));
    let wanted = chain.or(home.filter(|_| named.len() > 1));
    let found =
        single(named.iter().filter(|asset| wanted.is_none_or(|chain| chain.name == asset.chain)));
    found.map(|asset| asset.funds()).ok_or_else(|| {
        let chains: Vec<_> = named.iter().map(|asset| asset.chain.as_str()).collect();
        ToolError::validation(format!(
            "{} is traded on {}: name one of these chains, or the token's address.",
            sanitize(token),
            chains.join(", ")
        ))
    })
}
