//! Finding a node's invoices, and waiting for them to be paid.

use std::sync::atomic::Ordering;
use std::time::Duration;

use hawser_core::ToolError;
use hawser_nodes::node::{InvoicePage, InvoiceQuery, InvoiceState, Node};
use tokio::time::Instant;

use crate::errors::cancelled;
use crate::executor::NetworkHandle;

/// The longest pause between two looks. A daemon's invoice changes, and any invoice expires,
/// without a transaction of the network.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The page of `payee`'s invoices that `query` asks for, among all or those with `payment_hash`.
pub(crate) async fn list(
    payee: &dyn Node,
    payment_hash: Option<&str>,
    query: InvoiceQuery,
) -> Result<InvoicePage, ToolError> {
    let Some(hash) = payment_hash else { return payee.invoices(query).await };
    let found = payee.invoice(hash).await?;
    Ok(query.page(found.into_iter(), |invoice| invoice.state, |invoice| invoice))
}

/// Waits for at most `timeout`, and says whether what it waited for came about:
///
/// - with `payment_hash`, that the invoice is in `state`, by default settled. The wait also ends
///   if the invoice ends in another way;
/// - with only `state`, that any invoice is in it;
/// - with neither, that one more invoice is settled.
pub(crate) async fn wait(
    network: &NetworkHandle,
    payee: &dyn Node,
    payment_hash: Option<&str>,
    state: Option<InvoiceState>,
    timeout: Duration,
) -> Result<bool, ToolError> {
    let wanted = state.unwrap_or(InvoiceState::Settled);
    let pacer = Pacer::new(network, timeout);
    if let Some(hash) = payment_hash {
        let may_change = |state| matches!(state, InvoiceState::Open | InvoiceState::Held);
        return pacer
            .until(|| async {
                let present = payee.invoice(hash).await?.map(|invoice| invoice.state);
                Ok(present.filter(|it| *it == wanted || !may_change(*it)).map(|it| it == wanted))
            })
            .await;
    }
    let query = InvoiceQuery { state: Some(wanted), offset: 0, limit: 0 };
    let before = if state.is_some() { 0 } else { payee.invoices(query).await?.total };
    pacer
        .until(|| async { Ok((payee.invoices(query).await?.total > before).then_some(true)) })
        .await
}

/// Paces looks at a network that other calls change meanwhile.
struct Pacer<'a> {
    network: &'a NetworkHandle,
    deadline: Instant,
    /// The network's count of restores when the wait began.
    restores: u64,
}

impl<'a> Pacer<'a> {
    fn new(network: &'a NetworkHandle, timeout: Duration) -> Self {
        let restores = network.saved().restores.load(Ordering::Relaxed);
        Self { network, deadline: Instant::now() + timeout, restores }
    }

    /// What `look` first gives, or false once the time is up. Pausing ends the call's transaction,
    /// so that other calls get the network.
    async fn until<Looking>(&self, look: impl Fn() -> Looking) -> Result<bool, ToolError>
    where
        Looking: Future<Output = Result<Option<bool>, ToolError>>,
    {
        let saved = self.network.saved();
        let mut changes = saved.watch_changes();
        loop {
            let looked = look().await;
            if saved.restores.load(Ordering::Relaxed) != self.restores {
                return Err(ToolError::invalid_state(
                    "The network was restored to a snapshot during the wait.",
                ));
            }
            if let Some(outcome) = looked? {
                return Ok(outcome);
            }
            let left = self.deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Ok(false);
            }
            self.network.within(left.min(POLL_INTERVAL), changes.changed()).await;
            if self.network.call().is_cancelled() {
                return Err(cancelled());
            }
        }
    }
}
