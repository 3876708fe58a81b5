//! Runs a call on a network, and decides what is committed when. Operations and tools do not.
//!
//! A call starts inside one transaction, and stays there until it first has to wait for something
//! outside the lab's own memory. Built-in nodes answer at once, so a call on them alone is one
//! commit, and changes nothing if it fails or is cancelled. A call that does wait is committed up
//! to that point, and from there on each step is a transaction of its own.
//!
//! A network with daemons runs step by step from the start. Daemons call back into the chain's
//! port, which needs the network's lock, and what they have done cannot be undone.

mod built_in_chain;
mod built_in_node;
mod conversions;
mod handle;
mod wait;

use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hawser_core::{Call, ToolError};
use hawser_nodes::spec::NetworkSpec;

pub(crate) use self::conversions::channel_of;
pub(crate) use self::handle::NetworkHandle;
pub(crate) use self::wait::USUAL_TIMEOUT;
use crate::blocking::blocking;
use crate::errors::cancelled;
use crate::network::{NetworkTxn, SavedNetwork};

type Running<T> = BoxFuture<'static, Result<T, ToolError>>;

/// Where a call stands when its first transaction ends.
enum Outcome<T> {
    Finished(Result<T, ToolError>),
    Waiting(NetworkHandle, Running<T>),
}

/// Runs `work` on `network`.
pub(crate) async fn execute<T, Work>(
    network: Arc<SavedNetwork>,
    call: Call,
    work: impl FnOnce(NetworkHandle) -> Work + Send + 'static,
) -> Result<T, ToolError>
where
    T: Send + 'static,
    Work: Future<Output = Result<T, ToolError>> + Send + 'static,
{
    let (handle, running) = if network.peek(NetworkSpec::needs_drivers) == Some(true) {
        let handle = NetworkHandle::step_by_step(network, call)?;
        (handle.clone(), work(handle).boxed())
    } else {
        let lock = network.lock(&call).await?;
        let begun = blocking(move || {
            let txn = NetworkTxn::begin(network, lock)?;
            run_in_transaction(txn, call, |handle| work(handle).boxed())
        });
        match begun.await? {
            Outcome::Finished(result) => return result,
            Outcome::Waiting(handle, running) => (handle, running),
        }
    };
    running.await.map_err(|error| handle.with_what_was_done(error))
}

/// Runs `work` until it ends or has to wait, and then ends `txn`. This blocks.
fn run_in_transaction<T>(
    txn: NetworkTxn,
    call: Call,
    work: impl FnOnce(NetworkHandle) -> Running<T>,
) -> Result<Outcome<T>, ToolError> {
    // A daemon may have been added while this call waited for the lock.
    let has_daemons = txn.state.spec.needs_drivers();
    let (handle, open) = NetworkHandle::in_transaction(txn, call.clone());
    let mut running = work(handle.clone());
    let polled = match has_daemons {
        true => Poll::Pending,
        // No waker is needed: a call that waits is polled again by the runtime.
        false => running.poll_unpin(&mut Context::from_waker(Waker::noop())),
    };
    let mut txn = open.take()?;
    match polled {
        Poll::Pending => txn.commit().map(|()| Outcome::Waiting(handle, running)),
        Poll::Ready(Ok(result)) if !(call.is_cancelled() && txn.state.has_changes()) => {
            txn.commit().map(|()| Outcome::Finished(Ok(result)))
        }
        Poll::Ready(result) => {
            txn.roll_back();
            Ok(Outcome::Finished(result.and(Err(cancelled()))))
        }
    }
}
