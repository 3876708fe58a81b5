//! Sends a write to `/v1` so that it takes effect at most once.
//!
//! The API replays its answer under an `Idempotency-Key`, but forgets keys when it restarts, and a
//! restart is a likely reason for a lost reply. So a write that may have arrived is looked for
//! first, and sent again only if the venue shows that it is not there. The key then covers a try
//! that is still running.

use hawser_core::guard::Attempt;
use hawser_core::retry::Backoff;
use hawser_core::{ToolError, random};
use jiff::SignedDuration;
use serde_json::json;

use super::encode::encode;
use super::recover::{ReadBack, read_back};
use crate::Result;
use crate::api::WriteRequest;
use crate::api::errors::outcome_unknown;
use crate::api::rest::{FailedTry, FailureKind, try_write};
use crate::model::VenueKind;
use crate::model::write::Write;
use crate::session::WriteSession;
use crate::venue::Reply;

/// How long a write may be sent again. The API forgets a key after 24 hours.
const KEY_LIFETIME: SignedDuration = SignedDuration::from_hours(23);
/// The most keys that one write goes through. Each stored server error uses one up.
const MAX_KEYS: u32 = 20;

pub(super) async fn send(
    session: &WriteSession,
    attempt: &Attempt,
    write: &Write,
) -> Result<Reply> {
    let request = encode(write)?;
    let mut sender = Sender {
        session,
        attempt,
        write,
        backoff: Backoff::within(session.timeout() * 3 / 2),
        key_number: 1,
        doubt: None,
        may_send: true,
    };
    // The paper market never forgets a key, so there a repeat is answered by its key alone.
    if attempt.earlier().is_some() && session.venue() != VenueKind::Paper {
        let age = session.real_time().duration_since(attempt.sent_at());
        sender.may_send = age <= KEY_LIFETIME || sender.is_broadcast();
        let cause = if sender.may_send {
            "The same call was sent before, and its reply was lost."
        } else {
            "The same call was sent too long ago for Hashlock to recognise a repeat."
        };
        sender.doubt = Some(cause.to_owned());
    }
    loop {
        if let Some(found) = sender.resolve_doubt().await? {
            return Ok(found);
        }
        reserve_funding(session, write, &request).await?;
        match try_write(session, &request, &sender.key()).await {
            Ok(body) => return Ok(Reply::answered(body)),
            Err(failure) => sender.handle_failure(failure).await?,
        }
    }
}

/// The state of one call's tries at a write.
struct Sender<'a> {
    session: &'a WriteSession,
    attempt: &'a Attempt,
    write: &'a Write,
    backoff: Backoff,
    key_number: u32,
    /// The latest failure, once any try may have taken effect.
    doubt: Option<String>,
    /// Whether another try is allowed, should the write prove absent.
    may_send: bool,
}

impl Sender<'_> {
    /// The idempotency key. Every call goes through the same keys in the same order, so a try that
    /// an earlier call left running is met under its own key.
    fn key(&self) -> String {
        match self.key_number {
            1 => self.attempt.id(),
            number => format!("{}-{number}", self.attempt.id()),
        }
    }

    /// Whether the write relays signed bytes, which a chain runs once however often they are sent.
    fn is_broadcast(&self) -> bool {
        matches!(self.write, Write::Broadcast { .. })
    }

    /// Reads the venue if a try may have taken effect. It gives the reply if one has, and `None` if
    /// the write may be sent.
    async fn resolve_doubt(&self) -> Result<Option<Reply>> {
        let Some(cause) = &self.doubt else { return Ok(None) };
        self.session.use_reserved_requests();
        let finding = match read_back(self.session, self.attempt, self.write).await {
            Ok(ReadBack::Done(body)) => return Ok(Some(Reply::recovered(body))),
            Ok(ReadBack::Impossible(reason)) => {
                self.attempt.never_arrived();
                return Err(ToolError::invalid_state(format!(
                    "{cause} Hashlock shows that the call is not in effect, and now {reason}."
                )));
            }
            // A failed read must not hold up a claim or a refund.
            _ if self.is_broadcast() && self.may_send => return Ok(None),
            _ if self.is_broadcast() => {
                let hint = "Look for the transaction on chain or in list_swaps before you build \
                            another. The same signed bytes may be sent again.";
                return Err(outcome_unknown(cause).hint(hint));
            }
            Ok(ReadBack::Absent) if self.may_send => return Ok(None),
            Ok(ReadBack::Absent) => "Hashlock does not show it so far.".to_owned(),
            Ok(ReadBack::Unclear(reason)) => format!("It was not sent again: {reason}."),
            Err(error) => format!("It was not sent again, since looking for it failed: {error}"),
        };
        Err(outcome_unknown(format!("{cause} {finding}")))
    }

    /// Decides what follows a failed try. An error ends the call.
    async fn handle_failure(&mut self, failure: FailedTry) -> Result<()> {
        let FailedTry { kind, error, retry_after } = failure;
        let is_in_doubt = self.doubt.is_some();
        self.may_send = match kind {
            // A node refuses a transaction that it has from an earlier try.
            FailureKind::StoredRefusal if is_in_doubt && self.is_broadcast() => false,
            FailureKind::StoredRefusal => {
                self.attempt.never_arrived();
                return Err(error);
            }
            FailureKind::Refused | FailureKind::Conflict if !is_in_doubt => return Err(error),
            FailureKind::RateLimited if !is_in_doubt => {
                return if self.backoff.wait(retry_after).await { Ok(()) } else { Err(error) };
            }
            FailureKind::Refused => false,
            FailureKind::StoredError => {
                self.key_number += 1;
                self.key_number <= MAX_KEYS
            }
            // A request that is not there yet may still be made, and two requests are two orders.
            // Any other write that is carried out twice has the effect of one.
            FailureKind::TimedOut if matches!(self.write, Write::OpenRequest(_)) => false,
            FailureKind::RateLimited
            | FailureKind::Conflict
            | FailureKind::Lost
            | FailureKind::TimedOut => self.backoff.wait(retry_after).await,
        };
        self.doubt = Some(error.message);
        Ok(())
    }
}

/// Reserves an EVM funding before it is announced, since a hash can only be attached to a
/// reservation. The venue refuses this if there is one already, which is as good.
async fn reserve_funding(
    session: &WriteSession,
    write: &Write,
    announcement: &WriteRequest,
) -> Result<()> {
    if let Write::AnnounceFunding { leg, reservation: None, .. } = write {
        let reservation = WriteRequest::new(&announcement.target, json!({"leg": leg}));
        let _ = try_write(session, &reservation, &random::hex::<16>()?).await;
    }
    Ok(())
}
