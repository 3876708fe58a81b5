//! Each caller's own services. They are built for one caller and one set of credentials, so no
//! connection or cache is ever shared with another.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use hawser_core::ToolError;
use hyper::StatusCode;
use hyper::header::HeaderMap;
use tokio::time::Instant;

use super::callers::{Caller, bearer, digest};
use super::lock;
use super::reply::Refusal;
use crate::config::{Config, Secret, User};
use crate::menu::Menu;

/// Builds the services under these settings.
pub(crate) type MenuMaker = Box<dyn Fn(&Config) -> Result<Menu, ToolError> + Send + Sync>;

/// Beyond this many, the one that has been idle longest is closed. Its caller only reconnects.
const MOST_KEPT: usize = 256;

type Configured = fn(&User) -> &Option<Secret>;
/// The services that act as somebody: each with its header, and its key in a user's entry.
const PERSONAL: [(&str, &str, Configured); 2] = [
    ("hashlock", "X-Hashlock-Token", |user| &user.hashlock_token),
    ("huly", "X-Huly-Token", |user| &user.huly_token),
];

pub(super) struct Offer {
    pub(super) menu: Arc<Menu>,
    /// The services that are listed but cannot be called for want of a credential, each with the
    /// header that would bring one.
    pub(super) lacking: Vec<(&'static str, &'static str)>,
    /// The same, of those that use the caller's own.
    pub(super) personal: Vec<(&'static str, &'static str)>,
}

type Key = (Arc<str>, [Option<[u8; 32]>; PERSONAL.len()]);

pub(super) struct Menus {
    config: Config,
    make: MenuMaker,
    kept: Mutex<HashMap<Key, (Instant, Arc<Offer>)>>,
}

impl Menus {
    pub(super) fn new(config: &Config, make: MenuMaker) -> Self {
        Self { config: config.clone(), make, kept: Mutex::default() }
    }

    pub(super) fn offer(
        &self,
        caller: &Caller,
        headers: &HeaderMap,
    ) -> Result<Arc<Offer>, Refusal> {
        let mut tokens = BTreeMap::new();
        for (service, header, configured) in PERSONAL {
            let configured = || Secret::new(configured(caller.user.as_ref()?).as_ref()?.expose());
            tokens.extend(brought(headers, header)?.or_else(configured).map(|it| (service, it)));
        }
        let digests =
            PERSONAL.map(|(service, ..)| tokens.get(service).map(|it| digest(it.expose())));
        let (key, mut kept) = ((caller.name.clone(), digests), lock(&self.kept));
        if let Some((last_used, offer)) = kept.get_mut(&key) {
            *last_used = Instant::now();
            return Ok(offer.clone());
        }
        let offer = Arc::new(self.build(caller, tokens)?);
        if kept.len() >= MOST_KEPT {
            let oldest = kept.values().map(|(last_used, _)| *last_used).min();
            kept.retain(|_, (last_used, _)| Some(*last_used) != oldest);
        }
        kept.insert(key, (Instant::now(), offer.clone()));
        Ok(offer)
    }

    fn build(
        &self,
        caller: &Caller,
        tokens: BTreeMap<&'static str, Secret>,
    ) -> Result<Offer, Refusal> {
        let mut config = self.config.clone();
        let is_lacking = |service: &str| {
            let needs_none = config.http.share_credentials || service == "hashlock" && config.paper;
            !needs_none && !tokens.contains_key(service)
        };
        let lacking =
            PERSONAL.iter().filter(|it| is_lacking(it.0)).map(|it| (it.0, it.1)).collect();
        let personal =
            PERSONAL.iter().filter(|it| tokens.contains_key(it.0)).map(|it| (it.0, it.1)).collect();
        config.serve.read_only |= caller.user.as_ref().is_some_and(|user| user.read_only);
        config.caller_tokens = tokens;
        let menu = (self.make)(&config)
            .map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error.message))?;
        Ok(Offer { menu: Arc::new(menu), lacking, personal })
    }
}

fn brought(headers: &HeaderMap, name: &str) -> Result<Option<Secret>, Refusal> {
    let refuse = |problem| Err(Refusal::new(StatusCode::BAD_REQUEST, format!("{name} {problem}.")));
    let mut values = headers.get_all(name).into_iter().map(|value| value.to_str());
    let token = match (values.next(), values.next()) {
        (None, _) => return Ok(None),
        (Some(Ok(token)), None) => token.strip_prefix("Bearer ").unwrap_or(token).trim(),
        _ => return refuse("must be sent once, in ASCII"),
    };
    if bearer(headers) == Some(token) {
        return refuse("holds the token for this server, which is never passed on");
    }
    Ok(Secret::new(token))
}
