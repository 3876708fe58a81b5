//! Settles who funds a swap: the watcher or a caller, and never both at once.
//!
//! It is one note in the journal, changed in one transaction, so it holds between processes and
//! between hosts that share the journal.

use hawser_core::ToolError;
use hawser_core::journal::Durability;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::WriteSession;
use crate::Result;
use crate::model::swap::Swap;
use crate::model::text::format_time;

/// How long after the watcher has signed a funding no caller is given another.
const WATCHERS_FOR: SignedDuration = SignedDuration::from_mins(30);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Funder {
    #[default]
    Nobody,
    /// The watcher, which has signed nothing yet.
    Watcher,
    WatcherWith(SignedFunding),
    /// A caller has been given the funding, or has reported one. This is final.
    Caller,
}

/// The one funding that the watcher's signer has signed for a swap.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SignedFunding {
    /// In the order of sending.
    pub(crate) transactions: Vec<String>,
    signed_at: Timestamp,
    /// Whether it may have left this machine.
    pub(crate) is_tried: bool,
    /// Whether the venue or a chain's reader has taken it.
    pub(crate) is_sent: bool,
}

fn left_to_the_user() -> ToolError {
    ToolError::invalid_state(
        "A funding has been prepared or sent by hand, so the watcher leaves this step to you. It \
         still claims and refunds.",
    )
}

impl WriteSession {
    /// Leaves the funding of `swap` to this caller, who is about to be given it. It refuses while
    /// the watcher's own may be on its way.
    pub(crate) async fn start_attended_funding(&self, swap: &str) -> Result<()> {
        if self.settings().policy.is_unattended {
            return Ok(());
        }
        let now = self.now().await?;
        self.change_funder(swap, move |funder| match funder {
            Funder::WatcherWith(SignedFunding { signed_at, .. })
                if now.duration_since(*signed_at) < WATCHERS_FOR =>
            {
                Err(ToolError::invalid_state(format!(
                    "`hawser swaps --watch` signed this swap's funding at {}, and is sending it.",
                    format_time(*signed_at)
                ))
                .hint("Do not fund it too. list_swaps shows when it has arrived."))
            }
            _ => {
                *funder = Funder::Caller;
                Ok(())
            }
        })
        .await
    }

    /// Keeps the watcher from funding `swap`, of which a caller has reported a funding.
    pub(crate) async fn note_attended_funding(&self, swap: &str) -> Result<()> {
        if self.settings().policy.is_unattended {
            return Ok(());
        }
        self.change_funder(swap, |funder| {
            *funder = Funder::Caller;
            Ok(())
        })
        .await
    }

    /// Leaves the funding of `swap` to the watcher, and gives the one that it has signed before.
    pub(crate) async fn start_unattended_funding(
        &self,
        swap: &Swap,
    ) -> Result<Option<SignedFunding>> {
        let has_earlier_funding = swap.earlier_funding.is_some();
        self.change_funder(&swap.id, move |funder| match funder {
            Funder::Caller => Err(left_to_the_user()),
            Funder::Nobody if has_earlier_funding => Err(left_to_the_user()),
            Funder::WatcherWith(signed) => Ok(Some(signed.clone())),
            Funder::Nobody | Funder::Watcher => {
                *funder = Funder::Watcher;
                Ok(None)
            }
        })
        .await
    }

    /// Stores the watcher's funding, unless another watcher has stored its own first.
    pub(crate) async fn store_signed_funding(
        &self,
        swap: &str,
        transactions: Vec<String>,
    ) -> Result<()> {
        let signed_at = self.now().await?;
        let signed = SignedFunding { transactions, signed_at, is_tried: false, is_sent: false };
        self.change_funder(swap, |funder| match funder {
            Funder::Watcher => {
                *funder = Funder::WatcherWith(signed);
                Ok(())
            }
            Funder::WatcherWith(_) => Ok(()),
            Funder::Nobody | Funder::Caller => Err(left_to_the_user()),
        })
        .await
    }

    /// The watcher's funding, unless it has signed none or a caller has taken over.
    pub(crate) async fn signed_funding(&self, swap: &str) -> Result<Option<SignedFunding>> {
        self.change_funder(swap, |funder| match funder {
            Funder::WatcherWith(signed) => Ok(Some(signed.clone())),
            _ => Ok(None),
        })
        .await
    }

    /// Notes that the watcher's funding is about to leave. It refuses if a caller has taken over.
    pub(crate) async fn mark_funding_tried(&self, swap: &str) -> Result<()> {
        self.change_funder(swap, |funder| match funder {
            Funder::WatcherWith(signed) => {
                signed.is_tried = true;
                signed.is_sent = false;
                Ok(())
            }
            _ => Err(left_to_the_user()),
        })
        .await
    }

    pub(crate) async fn mark_funding_sent(&self, swap: &str) -> Result<()> {
        self.change_funder(swap, |funder| {
            if let Funder::WatcherWith(signed) = funder {
                signed.is_sent = true;
            }
            Ok(())
        })
        .await
    }

    async fn change_funder<T: Send + 'static>(
        &self,
        swap: &str,
        change: impl FnOnce(&mut Funder) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let key = format!("funder:{swap}");
        let changed = self.with_notes(Durability::PowerCut, move |notes| {
            let before: Funder = notes.read(&key)?.unwrap_or_default();
            let mut after = before.clone();
            let result = change(&mut after)?;
            if after != before {
                notes.save(&key, &after)?;
            }
            Ok(result)
        });
        changed.await
    }
}
