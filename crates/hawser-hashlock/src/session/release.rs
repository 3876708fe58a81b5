//! Releases a swap's secret for a claim, and records each release in the journal.

use hawser_core::journal::{Durability, Record};
use hawser_core::{JsonObject, Output, ToolError};

use super::WriteSession;
use super::notes::best_effort;
use crate::Result;
use crate::escrow::bytes32;
use crate::model::hash;
use crate::model::safety::{check_release, withheld};
use crate::model::swap::{LockState, Swap};
use crate::model::text::sanitize;

/// A secret that may be given to the venue or to the caller. Only this module makes one.
pub(crate) struct ReleasedSecret(String);

impl ReleasedSecret {
    /// Every secret here has been checked against a hashlock, and so has 32 bytes.
    pub(crate) fn to_bytes(&self) -> [u8; 32] {
        bytes32(&self.0).unwrap_or_default()
    }

    /// The secret in hex, without `0x`.
    pub(crate) fn expose(&self) -> &str {
        &self.0
    }
}

impl WriteSession {
    /// Releases the secret that claims `swap`, unless it is private and a claim is not yet safe.
    /// `swap` must be freshly read, and `given` is the secret if the caller gave one.
    pub(crate) async fn release_secret(
        &self,
        swap: &Swap,
        given: Option<String>,
    ) -> Result<ReleasedSecret> {
        let Some(hashlock) = &swap.hashlock else {
            return Err(withheld(swap, "no lock is on record"));
        };
        if let Some(given) = &given {
            hash::check_preimage(given, hashlock)?;
        }
        if let Some(public) = &swap.public_secret {
            return Ok(self.record_release(&swap.id, public.clone(), "It was public.").await);
        }
        let own = self.own_hashlock(hashlock).await?;
        // A counterparty can only have learnt the secret from the chain. But a swap that reuses
        // one of the user's hashlocks must not get that secret released.
        let is_private = swap.initiates() || own.as_ref().is_some_and(|own| !own.is_released);
        let own = own.unwrap_or_default();
        if is_private && own.deal.as_ref().is_some_and(|deal| *deal != swap.deal) {
            return Err(withheld(swap, "its hashlock belongs to another deal of yours"));
        }
        if is_private && own.is_funded_here && !swap.local.is_remembered {
            return Err(withheld(
                swap,
                "it is not the swap that was funded here under its hashlock",
            ));
        }
        // This is checked at each release: an earlier one is no proof that a claim was sent, and a
        // late claim can lose both legs. That the user's leg is claimed is only the venue's word.
        if is_private && !(own.is_released && swap.mine.lock == LockState::Claimed) {
            self.mark_own(hashlock).await?;
            check_release(swap, self.now().await?)?;
            if !own.is_released
                && let Some(problem) =
                    self.contradiction_of_approval(swap, own.deal.is_some()).await
            {
                return Err(withheld(swap, problem));
            }
        }
        let secret = given.or(own.secret).ok_or_else(|| secret_not_known(swap))?;
        if is_private {
            self.mark_released(hashlock).await?;
        }
        let remark = if own.is_released {
            "It had been released before."
        } else if is_private {
            "This is its first release."
        } else {
            "The caller gave it."
        };
        Ok(self.record_release(&swap.id, secret, remark).await)
    }

    /// Releases a secret that the caller gave, for a swap that cannot be read. It gives `None` for
    /// a private secret, whose release cannot be checked without the swap.
    pub(crate) async fn release_without_swap(
        &self,
        swap: &str,
        given: String,
    ) -> Result<Option<ReleasedSecret>> {
        if self.is_private_secret(&given).await? {
            return Ok(None);
        }
        let remark = "The caller gave it, and the swap could not be read.";
        Ok(Some(self.record_release(swap, given, remark).await))
    }

    /// Whether `secret` opens a hashlock of the user's, and has never been released.
    pub(crate) async fn is_private_secret(&self, secret: &str) -> Result<bool> {
        let own = self.own_hashlock(&hash::hashlock_of(secret)).await?;
        Ok(own.is_some_and(|own| !own.is_released))
    }

    /// The secret that Hawser drew for one of these hashlocks, if it has been released already.
    pub(crate) async fn earlier_release(
        &self,
        hashlocks: &[&str],
    ) -> Result<Option<ReleasedSecret>> {
        for hashlock in hashlocks {
            if let Some(own) = self.own_hashlock(hashlock).await?.filter(|own| own.is_released) {
                return Ok(own.secret.map(ReleasedSecret));
            }
        }
        Ok(None)
    }

    /// Adds a row to the journal that names the swap and the hashlock, and never the secret. The
    /// secret is released even if that fails, since nothing may hold up a claim.
    async fn record_release(&self, swap: &str, secret: String, remark: &str) -> ReleasedSecret {
        let hashlock = hash::prefixed(&hash::hashlock_of(&secret));
        // An id that the venue has not confirmed is the caller's text, and could be the secret.
        let is_secret = hash::normalize(swap).contains(&secret);
        let swap = if is_secret { "(hidden)".to_owned() } else { sanitize(swap) };
        let saved = self.save_release(swap, hashlock, remark);
        best_effort("record the release of a secret", saved).await;
        ReleasedSecret(secret)
    }

    /// Saves the row directly. It has no request id and is not a guarded write, so that a claim is
    /// never answered from the journal, and never waits for another call.
    async fn save_release(&self, swap: String, hashlock: String, remark: &str) -> Result<()> {
        let report =
            format!("Released the secret of hashlock {hashlock} for swap {swap}. {remark}");
        let arguments = JsonObject::from_iter([
            ("id".to_owned(), swap.into()),
            ("releasedSecretOf".to_owned(), hashlock.into()),
        ]);
        let scope = self.scope_without_lookup()?;
        let record = Record {
            arguments,
            fingerprint: hash::digest(&report),
            result: Some(Output::Markdown(report)),
            ..Record::new(self.call.caller(), scope, self.tool, self.real_time())?
        };
        let saved = self.journal.transact(Durability::PowerCut, move |tx| {
            let owner = tx.owner().to_owned();
            tx.save_record(&Record { owner, ..record })
        });
        saved.await
    }
}

fn secret_not_known(swap: &Swap) -> ToolError {
    if swap.initiates() {
        ToolError::invalid_state("Hawser does not hold this swap's secret.").hint(
            "The user gives it, or claims at dealUrl if their browser made it. Never invent one.",
        )
    } else if swap.mine.lock == LockState::Claimed {
        ToolError::invalid_state(
            "Your leg has been claimed, and Hashlock does not show the secret yet.",
        )
        .hint(swap.where_the_secret_is())
    } else {
        ToolError::invalid_state("The other side has not published the secret yet.")
            .hint("list_swaps says when to be back.")
    }
}
