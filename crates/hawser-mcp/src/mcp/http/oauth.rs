//! The server as an OAuth 2.1 resource: it takes access tokens that are JWTs signed by one issuer.

use std::sync::Arc;
use std::time::Duration;

use hawser_core::ToolError;
use hawser_core::http::{Http, Method, Request, Url, is_loopback, origin};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{AlgorithmParameters, Jwk, PublicKeyUse};
use jsonwebtoken::{DecodingKey, Validation};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::callers::AuthError;
use crate::config::{Config, OAuthConfig};

/// Keys are fetched again after this long, so that a withdrawn one stops working.
const KEYS_REFRESH_AFTER: Duration = Duration::from_secs(5 * 60);
/// While the issuer is down, its last keys hold for this long.
const KEYS_EXPIRE_AFTER: Duration = Duration::from_secs(60 * 60);
/// Tokens that name unknown keys cannot make the server ask more often than this.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(5);

/// The issuer's keys, each with its id.
type Keys = Arc<[(Option<String>, DecodingKey)]>;

pub(super) struct OAuth {
    config: OAuthConfig,
    issuer: Url,
    jwks: Option<Url>,
    http: Http,
    keys: Mutex<Option<(Instant, Keys)>>,
    /// When the keys were last fetched. The lock is held during a fetch.
    last_fetch: tokio::sync::Mutex<Option<Instant>>,
}

/// What a valid access token says of its bearer.
pub(super) struct VerifiedToken {
    pub(super) subject: String,
    pub(super) has_write_scope: bool,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    #[serde(default)]
    scope: Value,
    #[serde(default)]
    scp: Value,
    /// Declared so that a start time that is no number is refused. The library would ignore it.
    #[serde(rename = "nbf")]
    _not_before: Option<f64>,
}

impl OAuth {
    pub(super) fn new(oauth: &OAuthConfig, config: &Config) -> Result<Self, ToolError> {
        let url = |key, text| {
            secure_url(text).ok_or_else(|| {
                ToolError::validation(format!("In [http.oauth], {key} must be an https:// URL."))
            })
        };
        Ok(Self {
            issuer: url("issuer", &oauth.issuer)?,
            jwks: oauth.jwks_url.as_deref().map(|text| url("jwks_url", text)).transpose()?,
            config: oauth.clone(),
            http: Http::new(config.outbound.clone()),
            keys: Mutex::default(),
            last_fetch: tokio::sync::Mutex::default(),
        })
    }

    /// The scope for reads, and the one for everything.
    pub(super) fn scopes(&self) -> [&str; 2] {
        [
            self.config.read_scope.as_deref().unwrap_or("hawser:read"),
            self.config.write_scope.as_deref().unwrap_or("hawser:write"),
        ]
    }

    /// The protected-resource metadata of RFC 9728.
    pub(super) fn metadata(&self, resource: String) -> Value {
        json!({
            "resource": resource,
            "resource_name": "Hawser",
            "authorization_servers": [self.config.issuer],
            "scopes_supported": self.scopes(),
            "bearer_methods_supported": ["header"],
        })
    }

    /// Checks a token's signature, claims and scopes.
    pub(super) async fn verify(&self, token: &str) -> Result<VerifiedToken, AuthError> {
        let header =
            jsonwebtoken::decode_header(token).or(Err(AuthError::BadToken("is not known")))?;
        // The token may choose its algorithm: the library holds it to the key's kind, and no
        // symmetric key is ever loaded.
        let mut rules = Validation::new(header.alg);
        rules.set_issuer(&[&self.config.issuer]);
        rules.set_audience(&[&self.config.audience]);
        rules.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        rules.validate_nbf = true;
        rules.leeway = 30;

        let mut problem = "is not signed by the issuer";
        let keys = self.keys(&header.kid).await?;
        for (_, key) in keys.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid) {
            match jsonwebtoken::decode::<Claims>(token, key, &rules) {
                Ok(data) => return self.check_scopes(data.claims),
                Err(error) => problem = describe(error.kind()).unwrap_or(problem),
            }
        }
        Err(AuthError::BadToken(problem))
    }

    fn check_scopes(
        &self,
        Claims { sub, scope, scp, .. }: Claims,
    ) -> Result<VerifiedToken, AuthError> {
        let has = |wanted: &str| {
            [&scope, &scp].into_iter().any(|claim| match claim {
                Value::Array(scopes) => scopes.iter().any(|scope| scope == wanted),
                text => text.as_str().is_some_and(|text| text.split(' ').any(|it| it == wanted)),
            })
        };
        match self.scopes() {
            _ if sub.is_empty() => Err(AuthError::BadToken("names no subject")),
            [read, write] if has(read) || has(write) => {
                Ok(VerifiedToken { subject: sub, has_write_scope: has(write) })
            }
            [read, _] => Err(AuthError::InsufficientScope(read.to_owned())),
        }
    }

    /// The issuer's keys, fetched again if they are old or lack the `wanted` id.
    async fn keys(&self, wanted: &Option<String>) -> Result<Keys, AuthError> {
        let known =
            |age| self.keys.lock().clone().filter(|(at, _)| at.elapsed() < age).map(|it| it.1);
        let has_wanted = |keys: &Keys| wanted.is_none() || keys.iter().any(|(id, _)| id == wanted);
        if let Some(keys) = known(KEYS_REFRESH_AFTER).filter(has_wanted) {
            return Ok(keys);
        }
        let mut last_fetch =
            match (self.last_fetch.try_lock(), known(KEYS_EXPIRE_AFTER).filter(has_wanted)) {
                (Ok(guard), _) => guard,
                // A slow issuer holds up one request, not all of them.
                (Err(_), Some(keys)) => return Ok(keys),
                (Err(_), None) => self.last_fetch.lock().await,
            };
        if last_fetch.is_none_or(|at| at.elapsed() >= MIN_FETCH_INTERVAL) {
            match self.fetch_keys().await {
                Ok(keys) => *self.keys.lock() = Some((Instant::now(), keys)),
                Err(cause) => tracing::warn!(%cause, "the issuer's keys were not fetched"),
            }
            *last_fetch = Some(Instant::now());
        }
        known(KEYS_EXPIRE_AFTER).ok_or_else(|| {
            AuthError::Unverifiable(
                "The token cannot be checked: the issuer's keys cannot be had.".into(),
            )
        })
    }

    async fn fetch_keys(&self) -> Result<Keys, String> {
        let url = match &self.jwks {
            Some(url) => url.clone(),
            None => self.discover().await?,
        };
        let usable = |key: &Value| {
            let key = Jwk::deserialize(key).ok()?;
            let is_unfit = matches!(key.algorithm, AlgorithmParameters::OctetKey(_))
                || key.common.public_key_use == Some(PublicKeyUse::Encryption);
            Some((
                key.common.key_id.clone(),
                DecodingKey::from_jwk(&key).ok().filter(|_| !is_unfit)?,
            ))
        };
        let set = self.fetch(url).await?;
        Ok(set["keys"]
            .as_array()
            .ok_or("the answer is not a key set")?
            .iter()
            .filter_map(usable)
            .collect())
    }

    /// Where OpenID Connect, or else RFC 8414, says that the keys are.
    async fn discover(&self) -> Result<Url, String> {
        let mut url = self.issuer.clone();
        let path = self.issuer.path().trim_end_matches('/');
        url.set_path(&format!("{path}/.well-known/openid-configuration"));
        let mut metadata = self.fetch(url.clone()).await;
        if metadata.is_err() {
            url.set_path(&format!("/.well-known/oauth-authorization-server{path}"));
            metadata = self.fetch(url).await;
        }
        let metadata = metadata?;
        if metadata["issuer"] != *self.config.issuer {
            return Err(format!("its metadata names the issuer {}", metadata["issuer"]));
        }
        let jwks = metadata["jwks_uri"].as_str().and_then(secure_url);
        jwks.ok_or_else(|| "its metadata has no https:// jwks_uri".to_owned())
    }

    async fn fetch(&self, url: Url) -> Result<Value, String> {
        let host = origin(&url);
        let request = Request::new(Method::GET, url).body_cap(1 << 20);
        let answer = self.http.read(&request).await.map_err(|failure| failure.to_string())?;
        let json = serde_json::from_slice(&answer.body).ok().filter(|_| answer.status.is_success());
        json.ok_or_else(|| format!("{host} gave no JSON, with status {}", answer.status))
    }
}

fn secure_url(text: &str) -> Option<Url> {
    Url::parse(text)
        .ok()
        .filter(|url| url.scheme() == "https" || url.scheme() == "http" && is_loopback(url))
}

fn describe(fault: &ErrorKind) -> Option<&'static str> {
    Some(match fault {
        ErrorKind::ExpiredSignature => "has expired",
        ErrorKind::ImmatureSignature => "is not valid yet",
        ErrorKind::InvalidAudience => "is for another audience",
        ErrorKind::InvalidIssuer => "is from another issuer",
        ErrorKind::MissingRequiredClaim(_) | ErrorKind::Json(_) => {
            "needs a well-formed exp, iss, aud and sub"
        }
        _ => return None,
    })
}
