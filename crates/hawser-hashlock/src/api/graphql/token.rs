//! What the access token says of itself. Its signature is not verified, so its claims only name
//! the account and explain errors.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hawser_core::ToolError;
use serde_json::Value;

use crate::api::Client;
use crate::model::fields::Fields;
use crate::model::text::format_time;

/// The ids that the token gives its account.
pub(crate) fn account_ids(client: &Client) -> Vec<String> {
    let claims = claims(client);
    ["userId", "sub", "id", "address"]
        .iter()
        .filter_map(|name| claims.optional_text(name))
        .map(str::to_owned)
        .collect()
}

/// Adds to the error of a refused token that it has expired or is not set, and how to get one.
pub(super) fn explain_refusal(client: &Client, mut error: ToolError) -> ToolError {
    match claims(client).time("exp").filter(|expiry| *expiry <= client.real_time()) {
        Some(expiry) => {
            error.message = format!("HASHLOCK_ACCESS_TOKEN expired on {}.", format_time(expiry));
        }
        None if !client.settings().has_credential() => {
            error.message += " HASHLOCK_ACCESS_TOKEN is not set.";
        }
        None => {}
    }
    error.hint(
        "Sign in at https://hashlock.markets/sign/login for a new token, which lasts 7 days. Set \
         HASHLOCK_ACCESS_TOKEN to it and restart the server.",
    )
}

fn claims(client: &Client) -> Value {
    let payload = client.settings().credential().and_then(|token| token.split('.').nth(1));
    let bytes =
        payload.and_then(|payload| URL_SAFE_NO_PAD.decode(payload.trim_end_matches('=')).ok());
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}
