//! Chooses the step that the watcher takes for a swap.

use hawser_core::ToolError;

use super::progress::ProgressFile;
use super::tools::Tools;
use crate::Result;
use crate::model::VenueKind;
use crate::model::chain::{Family, WalletFamily};
use crate::model::next_step::Action;
use crate::model::swap::{Leg, Step, Swap};
use crate::session::{TradingSession, WriteSession};

/// What is needed to act on one swap. Each step gives a sentence if it has sent something.
pub(super) struct Steps<'a> {
    pub(super) session: &'a WriteSession,
    pub(super) tools: &'a Tools,
    pub(super) progress: &'a ProgressFile,
    /// The swap as this pass read it.
    pub(super) swap: &'a Swap,
}

impl Steps<'_> {
    /// Whether the watcher takes steps at all. Paper needs no signer, and GraphQL gives nothing
    /// that one could be handed.
    pub(super) fn can_act(session: &TradingSession) -> bool {
        match session.venue() {
            VenueKind::Paper => true,
            VenueKind::V1 => session.settings().policy.signer.is_some(),
            VenueKind::Graphql => false,
        }
    }

    pub(super) async fn take(&self, action: Action) -> Result<Option<String>> {
        if !Self::can_act(self.session) {
            return Ok(None);
        }
        match action {
            Action::SetAddress => self.set_addresses().await,
            Action::Fund => self.fund().await,
            Action::Claim => self.claim().await,
            Action::Refund => self.spend(Step::Refund).await,
            Action::WaitForFunding | Action::WaitForSecret | Action::WaitForRefund => {
                match self.resume_funding().await? {
                    None => self.presign().await,
                    sent => Ok(sent),
                }
            }
            Action::Inspect | Action::None => Ok(None),
        }
    }

    /// Gives each address that the swap lacks the first one listed for its chain.
    async fn set_addresses(&self) -> Result<Option<String>> {
        let Swap { mine, theirs, .. } = self.swap;
        let listed = &self.session.settings().policy.addresses;
        for (leg, current) in [(theirs, &theirs.payout_address), (mine, &mine.refund_address)] {
            if current.is_some() {
                continue;
            }
            let Some(address) = listed.on(leg.funds.known_chain()).next() else {
                return Err(ToolError::invalid_state(format!(
                    "[hashlock.addresses] lists no address for {}, so set one yourself.",
                    leg.funds
                )));
            };
            self.tools.set_address(self.swap, leg, address).await?;
        }
        Ok(Some("Set your listed addresses.".to_owned()))
    }

    pub(super) fn is_paper(&self) -> bool {
        self.session.venue() == VenueKind::Paper
    }

    /// Refuses a step that would rest on the venue's word for `leg`. `action` names the step.
    pub(super) fn require_reading(&self, leg: &Leg, action: &str) -> Result<()> {
        if leg.on_chain.is_read() || self.is_paper() {
            return Ok(());
        }
        Err(ToolError::invalid_state(format!(
            "The watcher {action} only after reading the escrow of {} on chain, and that was not \
             read. Set a reader under [hashlock.chains] and see that it answers, or take this step \
             yourself.",
            leg.funds
        )))
    }
}

/// What `broadcast_tx` calls the chain of `leg`.
pub(super) fn family_of(leg: &Leg) -> WalletFamily {
    match leg.family() {
        Some(Family::Bitcoin) => WalletFamily::Bitcoin,
        Some(Family::Tron) => WalletFamily::Tron,
        Some(Family::Solana) => WalletFamily::Solana,
        // Only paper's simulated steps get this far on Sui, and it takes them under any name.
        Some(Family::Evm | Family::Sui) | None => WalletFamily::Evm,
    }
}
