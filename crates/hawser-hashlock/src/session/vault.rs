//! The user's swap secrets, one file for each hashlock. They never enter the journal, and leave
//! this folder only through [`release`](super::release).

use hawser_core::{ToolError, random};
use serde::{Deserialize, Serialize};

use super::{TradingSession, WriteSession};
use crate::model::{VenueKind, hash};
use crate::{Result, files};

/// A hashlock that is the user's own. This is the stored form of its file.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct OwnHashlock {
    /// `None` where the user brought the hashlock and holds its secret.
    pub(super) secret: Option<String>,
    /// The one deal it is for.
    pub(crate) deal: Option<String>,
    /// Whether the secret has been released.
    pub(crate) is_released: bool,
    /// Whether a funding under it was built here. Its secret is then for that swap alone.
    #[serde(default)]
    pub(super) is_funded_here: bool,
}

impl OwnHashlock {
    /// Whether Hawser drew the secret and has yet to release it.
    pub(crate) fn holds_private_secret(&self) -> bool {
        self.secret.is_some() && !self.is_released
    }
}

impl TradingSession {
    /// What is stored about `hashlock`, if it is one of the user's.
    pub(crate) async fn own_hashlock(&self, hashlock: &str) -> Result<Option<OwnHashlock>> {
        self.update_vault(hashlock, |own| Ok(own.clone())).await
    }

    async fn update_vault<T: Send + 'static>(
        &self,
        hashlock: &str,
        change: impl FnOnce(&mut Option<OwnHashlock>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let name = hash::parse_hex("hashlock", hashlock, 32)?;
        files::update(self.folder().join("secrets").join(name + ".json"), change).await
    }
}

impl WriteSession {
    /// Stores that `hashlock` is the user's, so that its secret is protected from then on.
    pub(crate) async fn mark_own(&self, hashlock: &str) -> Result<()> {
        self.update_vault(hashlock, |own| {
            own.get_or_insert_default();
            Ok(())
        })
        .await
    }

    /// Stores whether a funding under `hashlock` has been built, and its swap remembered.
    pub(super) async fn mark_funded(&self, hashlock: &str, is_funded: bool) -> Result<()> {
        self.update_vault(hashlock, move |own| {
            own.get_or_insert_default().is_funded_here = is_funded;
            Ok(())
        })
        .await
    }

    /// Stores that the secret of `hashlock` has been released.
    pub(super) async fn mark_released(&self, hashlock: &str) -> Result<()> {
        self.update_vault(hashlock, |own| {
            own.get_or_insert_default().is_released = true;
            Ok(())
        })
        .await
    }

    /// The hashlock to send for `deal`: the one that the user gave, else the one sent before, else
    /// a new one, whose secret is on the disk before this returns.
    pub(crate) async fn hashlock_for(&self, deal: &str, given: Option<String>) -> Result<String> {
        let key = format!("hashlock:{deal}");
        let mut secret = None;
        let hashlock = match (given, self.note::<String>(&key).await?) {
            (Some(given), _) => given,
            (None, Some(earlier)) => return Ok(earlier),
            (None, None) if self.venue() != VenueKind::Paper && self.journal_spans_hosts() => {
                return Err(ToolError::invalid_state(
                    "This server shares its journal with other hosts, so it keeps no swap secrets.",
                )
                .hint("Ask the user for the hashlock of a secret that they hold, and use that."));
            }
            (None, None) => hash::hashlock_of(secret.insert(random::hex::<32>()?)),
        };
        let is_drawn = secret.is_some();
        let deal = Some(deal.to_owned());
        self.update_vault(&hashlock, move |own| {
            let new = OwnHashlock { secret, deal: deal.clone(), ..OwnHashlock::default() };
            let own = own.get_or_insert(new);
            if own.deal != deal || own.is_released {
                return Err(ToolError::validation(
                    "This hashlock was used for another deal, whose claim would open this one too.",
                )
                .hint("Leave hashlock out, and Hawser draws a new secret."));
            }
            Ok(())
        })
        .await?;
        if is_drawn {
            // Where two calls draw at once, both use the hashlock that is noted first.
            return self.note_first(key, hashlock).await;
        }
        self.set_note(key, &hashlock).await?;
        Ok(hashlock)
    }
}
