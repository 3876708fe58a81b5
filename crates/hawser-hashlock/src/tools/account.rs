//! The account on `/v1`: who it is, its wallets, the assets and its events.

use hawser_core::{Effect, Id, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::settle::Family;
use super::{List, Nothing, Repeatable};
use crate::desk::Desk;
use crate::fields::{Fields, plain, unreadable};
use crate::write::{Kind, Plan, reply};
use crate::{Result, hash, rest};

const ASSETS_PER_PAGE: usize = 50;

pub(super) fn tools(list: &mut List) {
    list.add("whoami", Effect::Read, whoami, "Shows the account, its network, its key's scopes and its wallets. Giving an asset needs a proven wallet on its chain.");
    list.add("list_assets", Effect::Read, list_assets, "Lists assets, verified ones first. Anyone can list a token under any symbol, so name an unverified one by its address.");
    list.add("list_events", Effect::Read, list_events, "Lists what has happened to the user's requests, threads and swaps. Keep the cursor for the next call. An event can come twice.");
    list.add("wallet_proof_message", Effect::Read, wallet_proof_message, "Gives the text that a wallet signs to prove it belongs to the account. It lasts a few minutes.");
    list.add(
        "prove_wallet",
        Effect::Write,
        prove_wallet,
        "Adds a wallet to the account, by its signature of wallet_proof_message's text.",
    );
    list.add(
        "remove_wallet_proof",
        Effect::Destructive,
        remove_wallet_proof,
        "Removes a proven wallet from the account. Adding it back takes a new signature.",
    );
}

/// Nothing but letters and digits, so that it cannot add a line to a text that gets signed.
pub(super) fn check_address(name: &str, address: &str) -> Result<()> {
    if (20..=120).contains(&address.len())
        && address.bytes().all(|byte| byte.is_ascii_alphanumeric())
    {
        return Ok(());
    }
    Err(ToolError::validation(format!(
        "'{name}' must be an address of 20 to 120 letters and digits."
    )))
}

async fn whoami(desk: Desk, _: Nothing) -> Result<Value> {
    Ok(rest::get(&desk, "/me", Value::Null)
        .await?
        .with(json!({"network": desk.settings.network()})))
}

#[derive(Deserialize, JsonSchema)]
struct ListAssets {
    /// The start of a symbol, or a whole contract address.
    q: Option<Id>,
    /// The nextOffset of the page before.
    offset: Option<u32>,
}

async fn list_assets(desk: Desk, input: ListAssets) -> Result<Value> {
    let (assets, wanted) = (rest::assets(&desk).await?, input.q.as_deref().unwrap_or_default());
    let is_wanted = |asset: &&rest::Asset| {
        asset.symbol.to_uppercase().starts_with(&wanted.to_uppercase())
            || asset.address.as_deref().is_some_and(|own| hash::same(own, wanted))
    };
    let mut found: Vec<_> =
        assets.iter().filter(|asset| asset.is_enabled).filter(is_wanted).collect();
    found.sort_by_key(|asset| !asset.is_verified);
    let skipped = input.offset.unwrap_or(0) as usize;
    let page: Vec<_> =
        found.iter().skip(skipped).take(ASSETS_PER_PAGE).map(|asset| asset.view()).collect();
    let end = skipped.saturating_add(ASSETS_PER_PAGE);
    Ok(
        json!({"assets": page, "total": found.len(), "nextOffset": (end < found.len()).then_some(end)}),
    )
}

#[derive(Deserialize, JsonSchema)]
struct ListEvents {
    /// The cursor of the call before.
    after: Option<Id>,
    /// How many. Default 50.
    #[schemars(range(min = 1, max = 200))]
    limit: Option<u32>,
}

async fn list_events(desk: Desk, input: ListEvents) -> Result<Value> {
    let page = rest::get(
        &desk,
        "/events",
        json!({"after": input.after, "limit": input.limit.unwrap_or(50)}),
    )
    .await?;
    // Amounts are left out: an event has them in base units, and does not name the asset.
    let event = |event: &Value| -> Value {
        let keys = ["id", "type", "createdAt", "rfqId", "threadId", "swapId", "status"];
        keys.into_iter().filter_map(|key| Some((key, event.get(key)?.clone()))).collect()
    };
    Ok(
        json!({"events": page.list("events")?.iter().map(event).collect::<Vec<_>>(), "cursor": page["cursor"]}),
    )
}

#[derive(Deserialize, JsonSchema)]
struct ProofMessage {
    /// The wallet to add.
    address: Id,
    /// The account's login wallet. With it, you also get the text by which it lets the new one receive funds.
    login: Option<Id>,
}

async fn wallet_proof_message(desk: Desk, input: ProofMessage) -> Result<Value> {
    let (desk, address) = (&desk, &input.address);
    check_address("address", address)?;
    input.login.as_deref().map_or(Ok(()), |login| check_address("login", login))?;
    let text = |purpose: &'static str, words: &'static str, lines: String| async move {
        let found = rest::get(desk, "/wallets/nonce", json!({"purpose": purpose})).await?;
        let nonce = found
            .maybe("nonce")
            .filter(|nonce| plain(nonce) == *nonce)
            .ok_or_else(|| unreadable("nonce"))?;
        Result::<_>::Ok(format!("Hashlock Markets: {words}.\n\n{lines}\nNonce: {nonce}"))
    };
    let mut result =
        json!({"message": text("link", "link this wallet", format!("Address: {address}")).await?});
    if let Some(login) = &input.login {
        result["authorizationMessage"] = text(
            "authorize",
            "authorise this wallet",
            format!("Address: {address}\nLogin: {login}"),
        )
        .await?
        .into();
    }
    Ok(result)
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Signed {
    /// The wallet that signed.
    address: Id,
    /// The text, exactly as signed.
    message: String,
    /// Its signature.
    signature: Id,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ProveWallet {
    /// The kind of wallet.
    family: Family,
    #[serde(flatten)]
    proof: Signed,
    /// The login wallet's signature of authorizationMessage. Without it the wallet cannot receive funds.
    authorization: Option<Signed>,
    /// For Bitcoin: the compressed public key, in hex.
    public_key: Option<Id>,
    #[serde(flatten)]
    _repeatable: Repeatable,
}

async fn prove_wallet(desk: Desk, input: ProveWallet) -> Result<Value> {
    check_address("address", &input.proof.address)?;
    let key =
        input.public_key.as_deref().map(|key| hash::hex_of("publicKey", key, 33)).transpose()?;
    let body =
        json!(input.proof).with(json!({"authorization": input.authorization, "publicKey": key}));
    let plan = Plan::send(
        format!("POST /wallets/{}", json!(input.family).as_str().unwrap_or_default()),
        body,
    )
    .secret();
    desk.write(Kind::Plain, async { Ok(plan) }, reply).await
}

#[derive(Deserialize, JsonSchema)]
struct RemoveWalletProof {
    /// The proven wallet.
    address: Id,
    #[serde(flatten)]
    _repeatable: Repeatable,
}

async fn remove_wallet_proof(desk: Desk, input: RemoveWalletProof) -> Result<Value> {
    check_address("address", &input.address)?;
    let plan = Plan::send(format!("DELETE /wallets/{}", input.address), Value::Null);
    desk.write(Kind::Plain, async { Ok(plan) }, reply).await
}
