//! The user's swap secrets, one file per hashlock. They never enter the journal.

use hawser_core::{ToolError, random};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::desk::Desk;
use crate::{Result, Venue, files, hash};

/// A hashlock that is the user's own.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Kept {
    /// None where the user brought the hashlock and holds its secret.
    pub(crate) secret: Option<String>,
    /// The one deal it is for.
    pub(crate) deal: Option<String>,
    /// Whether the secret has been let out.
    pub(crate) is_released: bool,
}

impl Desk {
    async fn vault<T: Send + 'static>(
        &self,
        hashlock: &str,
        change: impl FnOnce(&mut Option<Kept>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let name = hash::hex_of("hashlock", hashlock, 32)?;
        files::update(self.folder().join("secrets").join(name + ".json"), change).await
    }

    pub(crate) async fn kept(&self, hashlock: &str) -> Result<Option<Kept>> {
        self.vault(hashlock, |kept| Ok(kept.clone())).await
    }

    /// Notes that the secret of `hashlock` is the user's to protect, and whether it has left.
    pub(crate) async fn mark_own(&self, hashlock: &str, is_released: bool) -> Result<()> {
        self.vault(hashlock, move |kept| {
            kept.get_or_insert_default().is_released |= is_released;
            Ok(())
        })
        .await
    }

    /// The hashlock to send for `deal`: the one brought, else the one sent before, else a new
    /// one, whose secret is on the disk before this returns.
    pub(crate) async fn hashlock_for(&self, deal: &str, brought: Option<String>) -> Result<String> {
        let key = format!("hashlock:{deal}");
        let (hashlock, secret) = match (brought, self.note::<String>(&key).await?) {
            (Some(brought), _) => (brought, None),
            (None, Some(earlier)) => return Ok(earlier),
            (None, None) if self.venue() != Venue::Paper && self.guard.journal().spans_hosts() => {
                return Err(ToolError::invalid_state(
                    "This server shares its journal with other hosts, so it keeps no swap secrets.",
                )
                .hint("Ask the user for the hashlock of a secret that they hold, and use that."));
            }
            (None, None) => {
                random::hex::<32>().map(|secret| (hash::lock_of(&secret), Some(secret)))?
            }
        };
        let (is_drawn, deal) = (secret.is_some(), Some(deal.to_owned()));
        self.vault(&hashlock, move |kept| {
            let kept = kept.get_or_insert(Kept { secret, deal: deal.clone(), is_released: false });
            if kept.deal != deal || kept.is_released {
                return Err(ToolError::validation(
                    "This hashlock was used for another deal, whose claim would open this one too.",
                )
                .hint("Leave hashlock out, and Hawser draws a new secret."));
            }
            Ok(())
        })
        .await?;
        // Of two calls that draw at once, the first to get here wins for both.
        let noted = self
            .change_note(key, move |known| known.filter(|_| is_drawn).unwrap_or(json!(hashlock)))
            .await?;
        Ok(noted.as_str().unwrap_or_default().to_owned())
    }
}
