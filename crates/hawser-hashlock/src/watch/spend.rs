//! The watcher's claims and refunds. An escrow pays out once, so repeating one is harmless, and
//! none depends on anything that the watcher has stored.

use hawser_core::ToolError;
use jiff::SignedDuration;

use super::steps::{Steps, family_of};

use crate::Result;
use crate::model::swap::Step;
use crate::model::text::sanitize;

/// How long a spend that was sent is given to show, before another is built.
const RESEND_AFTER: SignedDuration = SignedDuration::from_mins(10);
/// How old the checks of a claim may be when it is sent.
const MAX_CHECK_AGE: SignedDuration = SignedDuration::from_secs(30);

impl Steps<'_> {
    pub(super) async fn claim(&self) -> Result<Option<String>> {
        let swap = self.swap;
        // Building a claim already hands the secret to the venue.
        let is_private =
            swap.initiates() && swap.public_secret.is_none() && !swap.is_secret_released;
        if is_private {
            self.require_reading(&swap.theirs, "lets the secret out")?;
            if !swap.local.is_remembered && !self.is_paper() {
                return Err(ToolError::invalid_state(
                    "This swap was funded without build_fund, so its terms and your address are \
                     only the venue's word. Check them, and claim it yourself.",
                ));
            }
        }
        self.spend(Step::Claim).await
    }

    pub(super) async fn spend(&self, step: Step) -> Result<Option<String>> {
        let is_claim = step == Step::Claim;
        let progress = self.progress.read(&self.swap.id).await;
        let sent_at = if is_claim { progress.claim_sent_at } else { progress.refund_sent_at };
        let checked_at = self.session.now().await?;
        if sent_at.is_some_and(|at| checked_at.duration_since(at).abs() < RESEND_AFTER) {
            return Ok(None);
        }
        let built = self.tools.build(step, self.swap).await?;
        let transactions = self.sign(step, &built).await?;
        let now = self.session.now().await?;
        if is_claim && now.duration_since(checked_at) > MAX_CHECK_AGE {
            // The signer was slow or the machine slept, and a late claim can lose both legs.
            self.tools.build(step, self.swap).await?;
        }
        let mut id = String::new();
        for transaction in &transactions {
            id = self.tools.broadcast(family_of(self.swap.leg_for(step)), transaction).await?;
        }
        let note = self.progress.change(&self.swap.id, move |progress| match is_claim {
            true => progress.claim_sent_at = Some(now),
            false => progress.refund_sent_at = Some(now),
        });
        note.await;

        Ok(Some(format!("Sent the {step}, as transaction {}.", sanitize(&id))))
    }

    /// Hands the venue a signed Bitcoin claim or refund, which it sends if this machine is off then.
    pub(super) async fn presign(&self) -> Result<Option<String>> {
        let settings = self.session.settings();
        let has_own_key = !self.is_paper() || settings.paper.own_wallet;
        let is_wanted = settings.policy.presigns && settings.policy.signer.is_some() && has_own_key;
        let is_possible = is_wanted && !self.swap.local.is_offline;
        let Some(step) = self.swap.presign_step().filter(|_| is_possible) else { return Ok(None) };
        if self.progress.read(&self.swap.id).await.is_presigned {
            return Ok(None);
        }
        let built = self.tools.build_to_presign(step, self.swap).await?;
        let levels = self.sign_levels(step, &built).await?;
        self.tools.store_presigned(step, self.swap, &levels).await?;
        self.progress.change(&self.swap.id, |progress| progress.is_presigned = true).await;
        Ok(Some(format!("Gave Hashlock the Bitcoin {step}, signed in advance.")))
    }
}
