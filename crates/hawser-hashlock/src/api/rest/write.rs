//! Writes to `/v1`. Every try at one write carries the same `Idempotency-Key`, under which the API
//! runs it once and replays its answer.

use hawser_core::guard::Attempt;
use hawser_core::http::{SendError, StatusCode};
use hawser_core::retry::Backoff;
use hawser_core::{ErrorCode, ToolError};
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{parse_response, request, send_repeatable, send_to_paper};
use crate::Result;
use crate::api::errors::{is_refusal, outcome_unknown};
use crate::api::{Client, WriteRequest};
use crate::model::VenueKind;

/// How long a write may be sent again. The API forgets a key after 24 hours, and would take a
/// later try for a new write.
const KEY_LIFETIME: SignedDuration = SignedDuration::from_hours(23);

/// Sends a write, and gives the body of its answer.
pub(crate) async fn write(
    client: &Client,
    attempt: &Attempt,
    write: &WriteRequest,
) -> Result<Value> {
    let WriteRequest { target, body, .. } = write;
    if client.venue() == VenueKind::Paper {
        let response = send_to_paper(client, target, body.clone(), Some(attempt.id())).await?;
        return parse_response(client, &response).inspect_err(|_| attempt.never_arrived());
    }
    if client.real_time().duration_since(attempt.sent_at()) > KEY_LIFETIME {
        return Err(outcome_unknown(
            "The same call was sent too long ago for Hashlock to recognise a repeat, so it was \
             not sent again.",
        ));
    }
    if target.ends_with("/fund-intent") {
        // A hash can only be attached to a reservation. This fails if there is one already.
        let key = attempt.id() + "-reserve";
        let _ = send_repeatable(client, target, json!({"leg": body["leg"]}), Some(key)).await;
    }
    send_with_retries(client, attempt, write).await
}

async fn send_with_retries(
    client: &Client,
    attempt: &Attempt,
    write: &WriteRequest,
) -> Result<Value> {
    let http = &client.shared.http;
    let request =
        request(client, &write.target, &write.body)?.header("idempotency-key", &attempt.id())?;
    // There is time to try again after a timeout, since the reply to a repeat tells the outcome.
    let mut backoff = Backoff::within(http.timeout() * 3 / 2);
    let mut may_have_arrived = attempt.earlier().is_some();
    let last_error = loop {
        let response = match http.write(&request).await {
            Ok(response) => response,
            Err(failure) => {
                let was_sent = !matches!(failure, SendError::NotSent(_));
                may_have_arrived |= was_sent;
                if was_sent && backoff.wait(None).await {
                    continue;
                }
                break ToolError::new(ErrorCode::UpstreamRpcError, failure.to_string());
            }
        };
        let error = match parse_response(client, &response) {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        match response.status {
            StatusCode::TOO_MANY_REQUESTS => {}
            // This is also what a repeat is told while the first try still runs.
            StatusCode::CONFLICT if may_have_arrived => {}
            // A node refuses a transaction that it has from the first try.
            StatusCode::BAD_REQUEST if may_have_arrived && write.target == "POST /tx/broadcast" => {
                let hint =
                    "Look for the transaction on chain or in list_swaps before you build another.";
                return Err(outcome_unknown(error).hint(hint));
            }
            // The API stores these under the key, so they also answer any earlier try.
            StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND
                if error.code != ErrorCode::UpstreamRpcError =>
            {
                attempt.never_arrived();
                return Err(error);
            }
            status if is_refusal(status) => break error,
            _ => may_have_arrived = true,
        }
        if !backoff.wait(response.retry_after()).await {
            break error;
        }
    };
    Err(if may_have_arrived { outcome_unknown(last_error) } else { last_error })
}
