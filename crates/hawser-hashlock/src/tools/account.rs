//! The account on `/v1`: who it is, its wallets, the assets and its events.

use hawser_core::{About, Effect, Id, NoArguments, Reach};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::Repeatable;
use super::results::{VenueObject, VenueReply};
use crate::Result;
use crate::api::rest::assets::{Asset, assets};
use crate::model::chain::{Network, WalletFamily};
use crate::model::hash::{self, check_address};
use crate::model::write::{Signed, Write};
use crate::session::TradingSession;
use crate::venue::rest::account::{self, EventPage};
use crate::write::{Plan, Recorded, WriteKind};

const ASSETS_PER_PAGE: usize = 50;

pub(super) const WHOAMI: About = About {
    name: "whoami",
    toolset: "account",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Shows the account, its network, its key's scopes and its wallets. Giving an \
                  asset needs a proven wallet on its chain.",
};

/// The venue's own description of the account, passed on as it is, with its network.
#[derive(Serialize, JsonSchema)]
pub(super) struct Identity {
    #[serde(flatten)]
    account: VenueObject,
    /// The chains that the account trades on.
    network: Network,
}

pub(super) async fn whoami(session: TradingSession, _: NoArguments) -> Result<Identity> {
    let account = account::description(&session).await?;
    Ok(Identity { account: account.into(), network: session.settings().network() })
}

pub(super) const LIST_ASSETS: About = About {
    name: "list_assets",
    toolset: "account",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists assets, verified ones first. Anyone can list a token under any symbol, so \
                  name an unverified one by its address.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListAssets {
    /// The start of a symbol, or a whole contract address.
    q: Option<Id>,
    /// The nextOffset of the page before.
    offset: Option<u32>,
}

/// One page of assets.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct AssetPage {
    /// The assets, verified ones first.
    assets: Vec<AssetView>,
    /// How many match, on all pages.
    total: usize,
    /// The offset of the next page. Null on the last.
    next_offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct AssetView {
    /// The venue's id for it.
    id: String,
    #[serde(flatten)]
    symbol: Symbol,
    /// Its chain.
    chain: String,
    /// Its contract. Null for a chain's own coin.
    address: Option<String>,
    /// How many decimals an amount may have.
    decimals: u32,
    /// Whether the venue has verified it.
    verified: bool,
}

#[derive(Serialize, JsonSchema)]
enum Symbol {
    /// The symbol of a verified asset.
    #[serde(rename = "symbol")]
    Verified(String),
    /// The symbol that an unverified asset gives itself.
    #[serde(rename = "untrustedSymbol")]
    Unverified(String),
}

impl AssetView {
    fn new(asset: &Asset) -> Self {
        let symbol = if asset.is_verified { Symbol::Verified } else { Symbol::Unverified };
        Self {
            id: asset.id.clone(),
            symbol: symbol(asset.symbol.clone()),
            chain: asset.chain.clone(),
            address: asset.address.clone(),
            decimals: asset.decimals,
            verified: asset.is_verified,
        }
    }
}

pub(super) async fn list_assets(session: TradingSession, input: ListAssets) -> Result<AssetPage> {
    let assets = assets(&session).await?;
    let wanted = input.q.as_deref().unwrap_or_default();
    let mut found: Vec<_> =
        assets.iter().filter(|asset| asset.is_enabled && asset.matches_search(wanted)).collect();
    found.sort_by_key(|asset| !asset.is_verified);
    let total = found.len();
    let skipped = input.offset.unwrap_or(0) as usize;
    let end = skipped.saturating_add(ASSETS_PER_PAGE);
    Ok(AssetPage {
        assets: found.into_iter().skip(skipped).take(ASSETS_PER_PAGE).map(AssetView::new).collect(),
        total,
        next_offset: (end < total).then_some(end),
    })
}

pub(super) const LIST_EVENTS: About = About {
    name: "list_events",
    toolset: "account",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists what has happened to the user's requests, threads and swaps. Keep the \
                  cursor for the next call. An event can come twice.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListEvents {
    /// The cursor of the call before.
    after: Option<Id>,
    /// How many. Default 50.
    #[schemars(range(min = 1, max = 200))]
    limit: Option<u32>,
}

pub(super) async fn list_events(session: TradingSession, input: ListEvents) -> Result<EventPage> {
    account::events(&session, input.after.as_deref(), input.limit.unwrap_or(50)).await
}

pub(super) const WALLET_PROOF_MESSAGE: About = About {
    name: "wallet_proof_message",
    toolset: "account",
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Gives the text that a wallet signs to prove it belongs to the account. It lasts \
                  a few minutes.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct ProofMessage {
    /// The wallet to add.
    address: Id,
    /// The account's login wallet. With it, you also get the text by which it authorises the
    /// new one. Give it unless the wallet will only give on EVM.
    login: Option<Id>,
}

/// The texts to sign for prove_wallet.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ProofTexts {
    /// What the new wallet signs.
    message: String,
    /// What the login wallet signs. Present if `login` was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    authorization_message: Option<String>,
}

pub(super) async fn wallet_proof_message(
    session: TradingSession,
    ProofMessage { address, login }: ProofMessage,
) -> Result<ProofTexts> {
    check_address("address", &address)?;
    login.as_deref().map_or(Ok(()), |login| check_address("login", login))?;
    let message = format!(
        "Hashlock Markets: link this wallet.\n\nAddress: {address}\nNonce: {}",
        account::nonce(&session, "link").await?
    );
    let authorization_message = match login {
        Some(login) => Some(format!(
            "Hashlock Markets: authorise this wallet.\n\nAddress: {address}\nLogin: {login}\n\
             Nonce: {}",
            account::nonce(&session, "authorize").await?
        )),
        None => None,
    };
    Ok(ProofTexts { message, authorization_message })
}

pub(super) const PROVE_WALLET: About = About {
    name: "prove_wallet",
    toolset: "account",
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Adds a wallet to the account, by its signature of wallet_proof_message's text.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ProveWallet {
    /// The kind of wallet.
    family: WalletFamily,
    #[serde(flatten)]
    proof: Signed,
    /// The login wallet's signature of authorizationMessage. Without it the wallet only counts
    /// for giving on EVM: Bitcoin, TRON, Solana and every payout need it.
    authorization: Option<Signed>,
    /// For Bitcoin: the compressed public key, in hex.
    public_key: Option<Id>,
}

pub(super) async fn prove_wallet(
    Repeatable(session): Repeatable,
    input: ProveWallet,
) -> Result<Recorded<VenueReply>> {
    let ProveWallet { family, proof, authorization, public_key } = input;
    check_address("address", &proof.address)?;
    let public_key =
        public_key.as_deref().map(|key| hash::parse_hex("publicKey", key, 33)).transpose()?;
    let plan = Plan::new(Write::ProveWallet { family, proof, authorization, public_key });
    session.write(WriteKind::Ordinary, async { Ok(plan) }, VenueReply::of).await
}

pub(super) const REMOVE_WALLET_PROOF: About = About {
    name: "remove_wallet_proof",
    toolset: "account",
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: false,
    description: "Removes a proven wallet from the account. Adding it back takes a new signature.",
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct RemoveWalletProof {
    /// The proven wallet.
    address: Id,
}

pub(super) async fn remove_wallet_proof(
    Repeatable(session): Repeatable,
    input: RemoveWalletProof,
) -> Result<Recorded<VenueReply>> {
    check_address("address", &input.address)?;
    let plan = Plan::new(Write::RemoveWallet { address: input.address.to_string() });
    session.write(WriteKind::Ordinary, async { Ok(plan) }, VenueReply::of).await
}
