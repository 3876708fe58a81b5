//! What ties a swap to the user when it is claimed or refunded. A journal that fails or stalls
//! counts as empty here, since getting funds back must not wait for it.

use super::WriteSession;
use super::notes::best_effort;
use crate::model::hash;
use crate::model::swap::{Leg, Swap};

impl WriteSession {
    /// Whether `address`, which `swap` has for the user on `leg`, is known to be the user's: it was
    /// there when the funding was built, or is listed, or was set through Hawser.
    pub(crate) async fn is_users_address(&self, swap: &Swap, leg: &Leg, address: &str) -> bool {
        swap.local.is_remembered
            || self.is_listed(leg, address)
            || self.addresses_set(swap, leg).await.iter().any(|set| hash::is_same(set, address))
    }

    /// How a swap that was funded elsewhere contradicts what was approved here, if it does.
    pub(super) async fn contradiction_of_approval(
        &self,
        swap: &Swap,
        is_agreed_here: bool,
    ) -> Option<&'static str> {
        if swap.local.is_remembered || !swap.takes_addresses {
            return None;
        }
        let request = swap.request.as_ref().unwrap_or(&swap.id);
        let terms = best_effort("read the approved terms", self.approved_terms(request)).await?;
        let is_readable = swap.legs().iter().all(|leg| leg.funds.amount.is_some());
        // The venue names the request, so a deal that was agreed here must not pass for lack of terms.
        let has_terms = is_agreed_here || !terms.is_empty();
        if is_readable && has_terms && !terms.iter().any(|it| it.is_same_as(&swap.terms())) {
            return Some("its terms are not those of the approved deal");
        }
        let payout = swap.theirs.payout_address.as_deref().unwrap_or_default();
        let set = self.addresses_set(swap, &swap.theirs).await;
        let is_fine = set.is_empty()
            || set.iter().any(|set| hash::is_same(set, payout))
            || self.is_listed(&swap.theirs, payout);
        (!is_fine).then_some("its payout address is not the one that was approved")
    }

    async fn addresses_set(&self, swap: &Swap, leg: &Leg) -> Vec<String> {
        let addresses = self.approved_addresses(&swap.id, leg.name);
        best_effort("read the approved addresses", addresses).await.unwrap_or_default()
    }
}
