//! Logs in with the settings' credentials: a token, a stored login or a password.

use std::sync::Arc;

use hawser_core::http::Http;
use hawser_core::{ErrorCode, ToolError};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use super::store::RefusedPassword;
use super::{LoginStore, Server, status_of};
use crate::model::Doc;
use crate::settings::address;
use crate::{Result, Settings};

/// The account id that Huly gives for a token that awaits its second factor.
const NO_ACCOUNT: &str = "00000000-0000-0000-0000-000000000000";
const LOG_IN: &str = "Ask the user to run `hawser login huly`.";

pub(crate) struct Login {
    pub(crate) server: Arc<Server>,
    pub(crate) token: SecretString,
    /// The account service's answer, which for a workspace token also opens that workspace.
    pub(crate) info: Doc,
}

pub(super) async fn sign_in(settings: &Settings, http: Http) -> Result<Login> {
    let mut addresses = settings.addresses.clone();
    let saved = LoginStore::of(settings).login(settings)?;
    if let (None, Some(saved)) = (addresses.main(), &saved) {
        addresses.front = Some(address("The stored address", &saved.url)?);
    }
    let server = Server::new(http, addresses);
    if let Some(token) = settings.token.clone().or(saved.map(|saved| saved.token.into())) {
        let has_fallback = settings.token.is_none() && settings.password.is_some();
        match by_token(server.clone(), token).await {
            Err(error) if has_fallback && status_of(&error).is_some() => {}
            outcome => return outcome,
        }
    }
    let url = server.addresses.main().map_or_else(|| server.front(), Ok)?.to_string();
    match (&settings.email, &settings.password) {
        (Some(email), Some(password)) => {
            by_password(server, &LoginStore::of(settings), &url, email, password.expose_secret())
                .await
        }
        _ => Err(ToolError::new(ErrorCode::Unauthorized, "No complete Huly login is set.").hint(
            "Set HULY_TOKEN, or both HULY_EMAIL and HULY_PASSWORD, or run `hawser login huly`.",
        )),
    }
}

pub(crate) async fn by_token(server: Arc<Server>, token: SecretString) -> Result<Login> {
    let renew = "Set a new HULY_TOKEN, or leave it unset and run `hawser login huly`.";
    let answer = server.ask("getLoginInfoByToken", json!({}), &token).await;
    let info = Doc::from(answer.map_err(|error| match status_of(&error) {
        Some(_) => error.hint(renew),
        None => error,
    })?);
    if info.text("socialId").is_empty() || info.text("account") == NO_ACCOUNT {
        let message = "The token belongs to no account, or still awaits its second factor.";
        let error = ToolError::new(ErrorCode::Unauthorized, message);
        return Err(error.hint(renew).detail("status", "Unauthorized"));
    }
    Ok(Login { server, token, info })
}

/// Logs in with a password, unless Huly has refused it before. Five wrong tries lock the account,
/// so each password gets one, whatever the number of processes.
async fn by_password(
    server: Arc<Server>,
    saved: &LoginStore,
    url: &str,
    email: &str,
    password: &str,
) -> Result<Login> {
    let correct =
        "Ask the user to correct HULY_EMAIL or HULY_PASSWORD, or to run `hawser login huly`.";
    let _lock = saved.lock().await?;
    let mut contents = saved.read()?;
    if contents.refused.iter().any(|refused| refused.is(url, email, password)) {
        let message = "Huly refused this email and password before. They are not tried again, \
            since five failures lock the account.";
        return Err(ToolError::new(ErrorCode::Unauthorized, message).hint(correct));
    }
    let info =
        match server.submit("login", json!({"email": email, "password": password}), None).await {
            Err(error)
                if matches!(status_of(&error), Some("AccountNotFound" | "PasswordLoginLocked")) =>
            {
                contents.refused.push(RefusedPassword::new(url, email, password)?);
                saved.write(contents)?;
                return Err(error.hint(correct));
            }
            answer => answer?,
        };
    if info.flag("tfaRequired") {
        let message = "This account needs a second factor, which a password alone cannot give.";
        return Err(ToolError::new(ErrorCode::Unauthorized, message).hint(LOG_IN));
    }
    Ok(Login { server, token: token_in(&info)?, info })
}

pub(crate) fn token_in(info: &Doc) -> Result<SecretString> {
    match info.text("token") {
        "" => Err(ToolError::new(ErrorCode::Unauthorized, "Huly gave no token for this account.")
            .hint("Confirm the account's email address in Huly first.")),
        token => Ok(token.into()),
    }
}
