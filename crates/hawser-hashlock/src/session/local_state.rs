//! Completes a swap that the venue has given with what Hawser knows by itself.

use jiff::Timestamp;

use super::TradingSession;

use crate::Result;
use crate::escrow::terms::check_asset;
use crate::model::chain::Family;
use crate::model::funding::Funding;
use crate::model::remembered::Remembered;
use crate::model::swap::{Leg, LockState, Swap};

impl TradingSession {
    /// Holds a swap that has just been read to the terms that were funded, corrects it by the
    /// chains, and adds a funding that is on its way and whether its secret has been released.
    pub(crate) async fn add_local_state(&self, mut swap: Swap) -> Result<Swap> {
        let remembered = Box::pin(self.remembered(&swap)).await;
        if let Some(remembered) = &remembered {
            remembered.apply_to(&mut swap);
        }
        Box::pin(self.complete(&mut swap, remembered)).await?;
        Ok(swap)
    }

    /// `swap` already has the terms of `remembered`.
    pub(super) async fn complete(
        &self,
        swap: &mut Swap,
        remembered: Option<Box<Remembered>>,
    ) -> Result<()> {
        self.add_secret_state(swap).await;
        if remembered.is_none() && is_over(swap) {
            return Ok(());
        }
        let now = self.now().await?;
        let is_open = swap.next_step(now).is_open();
        let is_uncounted = swap.is_live && swap.mine.lock != LockState::Funded;
        if swap.takes_addresses && (is_open || remembered.as_ref().is_some_and(|it| !it.is_settled))
        {
            self.add_asset_problems(swap);
            self.add_chain_state(swap).await;
        }
        if is_uncounted && swap.mine.lock.holds_funds() && !swap.local.is_offline {
            swap.local.awaited_fee = self.awaited_fee(swap).await;
        }
        let sent = remembered.as_deref().and_then(Remembered::sent_funding);
        if let Some(remembered) = remembered {
            Box::pin(self.save_progress(remembered, swap, now)).await;
        }
        self.add_pending_funding(swap, sent, now).await
    }

    /// Notes whether the user's secret has been released. While Hawser alone holds it, no claim is
    /// possible, whatever the venue says.
    async fn add_secret_state(&self, swap: &mut Swap) {
        let may_matter = swap.is_live
            || swap.local.is_remembered
            || swap.theirs.lock != LockState::Unfunded
            || swap.mine.lock == LockState::Claimed;
        let is_unpublished = swap.initiates() && swap.public_secret.is_none() && may_matter;
        let Some(hashlock) = swap.hashlock.as_ref().filter(|_| is_unpublished) else { return };
        // A secret's file that cannot be read must not stop a refund.
        let Ok(Some(own)) = self.own_hashlock(hashlock).await else { return };
        swap.is_secret_released = own.is_released;
        if own.holds_private_secret() && swap.takes_addresses {
            for leg in [&mut swap.mine, &mut swap.theirs] {
                if leg.lock == LockState::Claimed {
                    leg.lock = LockState::Unconfirmed;
                }
            }
        }
    }

    fn add_asset_problems(&self, swap: &mut Swap) {
        let network = self.settings().network();
        let problem = |leg: &Leg| match leg.funds.known_chain() {
            // A test key's deals need no approval, so none of them may reach a mainnet.
            Some(chain) if !chain.is_on(network) => Some(format!(
                "Hashlock puts leg {} on {}, which is not on this key's network",
                leg.name, chain.name
            )),
            _ => check_asset(leg, &self.pins(leg)?).err(),
        };
        let problems = [&swap.mine, &swap.theirs].map(problem);
        swap.local.contradictions.extend(problems.into_iter().flatten());
    }

    /// Adds a funding that the venue has not recorded. `sent` is the one that went through
    /// `broadcast_tx`.
    async fn add_pending_funding(
        &self,
        swap: &mut Swap,
        sent: Option<Funding>,
        now: Timestamp,
    ) -> Result<()> {
        let theirs = &swap.theirs;
        let is_recent = |leg: &Leg| leg.sent_at.is_some_and(|at| Funding::seen(at).is_pending(now));
        if swap.is_live
            && theirs.lock == LockState::Unfunded
            && (theirs.reservation.is_some() || is_recent(theirs))
        {
            swap.theirs.lock = LockState::Unconfirmed;
        }
        let mine = &swap.mine;
        if !matches!(mine.lock, LockState::Unfunded | LockState::Short) {
            return Ok(());
        }
        let noted = if swap.is_live { self.funding_note(swap).await? } else { None };
        let is_own_reservation = noted.as_ref().is_some_and(|noted| noted.holds_reservation(now));
        let seen = mine.sent_at.filter(|_| mine.lock == LockState::Unfunded).map(Funding::seen);
        let fundings = [noted, sent, seen].into_iter().flatten();
        let earlier = fundings
            .filter(|funding| !funding.is_among(&mine.outputs))
            .max_by_key(|funding| (funding.was_sent(), funding.at()));
        // A Bitcoin payment can confirm after the swap has lapsed, and must then be refunded.
        let may_be_locked = earlier.as_ref().is_some_and(Funding::was_sent)
            && !mine.on_chain.is_read()
            && (swap.local.is_offline
                || mine.family() == Some(Family::Bitcoin) && !swap.can_be_funded(now));
        if may_be_locked
            || earlier.as_ref().is_some_and(|funding| funding.is_pending(now))
            || swap.is_live && mine.reservation.is_some() && !is_own_reservation
        {
            swap.mine.lock = LockState::Unconfirmed;
        }
        swap.earlier_funding = earlier;
        Ok(())
    }
}

/// Whether the user has been paid or refunded, or the swap has ended with no sign of their funding.
fn is_over(swap: &Swap) -> bool {
    let Swap { mine, theirs, .. } = swap;
    theirs.lock == LockState::Claimed
        || mine.lock == LockState::Refunded
        || !swap.is_live && mine.lock == LockState::Unfunded && mine.sent_at.is_none()
}
