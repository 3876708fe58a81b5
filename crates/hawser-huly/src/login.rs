//! Getting a token with a person's help, for accounts that a password alone does not open.

use std::path::PathBuf;

use hawser_core::http::Http;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use crate::account::{LoginStore, Server, StoredLogin, by_token, token_in};
use crate::model::Doc;
use crate::settings::{address, pasted_token};
use crate::{Result, Settings};

/// How the person proves who they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoginMethod {
    /// Huly mails a code. This also lifts a lock on password login.
    MailedCode,
    /// The password, which is not stored.
    Password,
    /// A token copied from a browser that is logged in: the way for single sign-on.
    PastedToken,
}

/// The person at the terminal. Its methods may block.
pub trait Prompter {
    /// Shows `question` and reads one line.
    fn ask(&mut self, question: &str) -> Result<String>;
    /// The same, without showing what is typed.
    fn ask_secret(&mut self, question: &str) -> Result<String>;
}

/// A login that worked and was stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoggedIn {
    /// The person's name.
    pub name: String,
    /// Huly's address.
    pub url: String,
    /// The slugs of the workspaces that the account can use.
    pub workspaces: Vec<String>,
    /// The file that now holds the token.
    pub file: PathBuf,
}

/// Logs in, asking for the address and email unless they are set and for a one-time code if the
/// account has a second factor. A running server uses the stored token from its next login.
pub async fn login(
    settings: &Settings,
    http: Http,
    method: LoginMethod,
    prompter: &mut impl Prompter,
) -> Result<LoggedIn> {
    let mut addresses = settings.addresses.clone();
    if addresses.main().is_none() {
        addresses.front = Some(address("The answer", &prompter.ask("Huly's address")?)?);
    }
    let url = addresses.main().map(ToString::to_string).unwrap_or_default();
    let server = Server::new(http, addresses);
    let mut emails = Vec::new();
    let token = if method == LoginMethod::PastedToken {
        pasted_token(&prompter.ask_secret("Token")?)
    } else {
        let email = settings.email.clone().map_or_else(|| prompter.ask("Email"), Ok)?;
        let email = email.trim().to_lowercase();
        emails.push(email.clone());
        authenticate(&server, method, &email, prompter).await?
    };
    let login = by_token(server, token).await?;
    let listed =
        async |method| login.server.ask(method, json!({}), &login.token).await.map(Doc::all);
    // The token works, so neither list is worth failing for.
    let (workspaces, identities) =
        tokio::join!(listed("getUserWorkspaces"), listed("getSocialIds"));
    let mailboxes = identities.iter().flatten().filter(|identity| identity.text("type") == "email");
    emails.extend(mailboxes.map(|identity| identity.text("value").to_lowercase()));
    emails.sort();
    emails.dedup();

    let saved = LoginStore::of(settings);
    let _lock = saved.lock().await?;
    let mut contents = saved.read()?;
    contents.refused.retain(|refused| refused.url != url || !emails.contains(&refused.email));
    contents.logins.retain(|earlier| earlier.url != url || earlier.emails != emails);
    let token = login.token.expose_secret().to_owned();
    contents.logins.push(StoredLogin { url: url.clone(), emails, token });
    saved.write(contents)?;
    Ok(LoggedIn {
        name: login.info.text("name").to_owned(),
        url,
        workspaces: workspaces.iter().flatten().map(|entry| entry.text("url").to_owned()).collect(),
        file: saved.path(),
    })
}

async fn authenticate(
    server: &Server,
    method: LoginMethod,
    email: &str,
    prompter: &mut impl Prompter,
) -> Result<SecretString> {
    let digits =
        |code: String| code.replace(|letter: char| letter.is_whitespace() || letter == '-', "");
    let info = if method == LoginMethod::Password {
        let password = prompter.ask_secret("Password")?;
        server.submit("login", json!({"email": email, "password": password}), None).await?
    } else {
        server.submit("loginOtp", json!({"email": email}), None).await?;
        let code = digits(prompter.ask(&format!("The code that Huly mailed to {email}"))?);
        server.submit("validateOtp", json!({"email": email, "code": code}), None).await?
    };
    let token = token_in(&info)?;
    if !info.flag("tfaRequired") {
        return Ok(token);
    }
    let code = digits(prompter.ask("The code in your authenticator app")?);
    token_in(&server.submit("verify2fa", json!({"code": code}), Some(&token)).await?)
}
