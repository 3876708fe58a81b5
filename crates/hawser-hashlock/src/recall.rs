//! What Hawser has seen of a swap and the venue does not show: a funding on its way, and a secret
//! that has been let out.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Result;
use crate::desk::Desk;
use crate::fields::{plain, when};
use crate::swap::{Lock, Swap};

/// As long as `/v1` itself waits for a reported transaction to show on chain.
const REPORT_LIFETIME: SignedDuration = SignedDuration::from_mins(30);

/// The latest funding that was built or reported here. Stored in the journal's notes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Funding {
    at: Timestamp,
    transaction: Option<String>,
}

impl Funding {
    pub(crate) fn warning(&self) -> String {
        let at = when(self.at);
        match &self.transaction {
            Some(id) => format!(
                "Transaction {} was reported at {at}, and Hashlock has not seen it. Unless the wallet shows that it failed, do not fund again.",
                plain(id)
            ),
            None => format!(
                "A funding was prepared at {at}. If the wallet sent it, do not fund again: record it with create_htlc."
            ),
        }
    }
}

impl Desk {
    pub(crate) async fn note_funding(&self, swap: &Swap, transaction: Option<&str>) -> Result<()> {
        let funding =
            Funding { at: self.now().await?, transaction: transaction.map(str::to_owned) };
        self.set_note(format!("funding:{}", swap.id), json!(funding)).await
    }

    /// Adds what is remembered to a swap that has just been read.
    pub(crate) async fn recall(&self, mut swap: Swap) -> Result<Swap> {
        if swap.is_live && matches!(swap.mine.lock, Lock::Unfunded | Lock::Short) {
            swap.earlier_funding = self.note(&format!("funding:{}", swap.id)).await?;
            if let Some(Funding { at, transaction: Some(_) }) = &swap.earlier_funding
                && self.now().await?.duration_since(*at) < REPORT_LIFETIME
            {
                swap.mine.lock = Lock::Unconfirmed;
            }
        } else if let Some(hashlock) = &swap.hashlock
            && swap.initiates()
            && swap.is_locked_in_full()
        {
            // A secret's file that cannot be read must not stop a refund.
            let kept = self.kept(hashlock).await.ok().flatten();
            swap.is_secret_released = kept.is_some_and(|kept| kept.is_released);
        }
        Ok(swap)
    }
}
