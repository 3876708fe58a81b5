//! Writes to `/v1`. Every try at one write carries the same `Idempotency-Key`, under which the API
//! runs it once and replays its answer.

use std::time::Duration;

use hawser_core::guard::Attempt;
use hawser_core::http::{Failure, StatusCode};
use hawser_core::{ErrorCode, ToolError, random};
use jiff::SignedDuration;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{answer, ask, pages, request};
use crate::desk::Desk;
use crate::fields::Fields;
use crate::write::{Wire, is_from_then, is_refusal, only, recovered, unknown};
use crate::{Result, Venue, paper};

/// The API forgets a key after 24 hours. A later try would be a new write.
const KEY_LIFETIME: SignedDuration = SignedDuration::from_hours(23);
const PAUSES: [Duration; 3] =
    [Duration::ZERO, Duration::from_millis(200), Duration::from_millis(800)];
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Asks for an unsigned transaction, which changes nothing at the backend.
pub(crate) async fn build(desk: &Desk, path: &str, body: Value) -> Result<Value> {
    ask(desk, &format!("POST {path}"), body, Some(random::hex::<16>()?)).await
}

pub(crate) async fn write(desk: &Desk, attempt: &Attempt, wire: &Wire) -> Result<Value> {
    let outcome = if desk.venue() == Venue::Paper {
        let response =
            paper::exchange(desk, &wire.target, wire.body.clone(), Some(attempt.id())).await?;
        answer(desk, &response).inspect_err(|_| attempt.never_arrived())
    } else if desk.guard.journal().now().duration_since(attempt.sent_at()) > KEY_LIFETIME {
        Err(unknown(
            "The same call was sent too long ago for Hashlock to recognise a repeat, so it was not sent again.",
        ))
    } else {
        if wire.target.ends_with("/fund-intent") {
            // A hash is attached to a reservation. This is refused where there is one already.
            let (leg, key) = (json!({"leg": wire.body["leg"]}), attempt.id() + "-reserve");
            let _ = ask(desk, &wire.target, leg, Some(key)).await;
        }
        tries(desk, attempt, wire).await
    };
    match outcome {
        Err(doubt) if doubt.code == ErrorCode::OutcomeUnknown && wire.target == "POST /rfqs" => {
            find_request(desk, attempt, &wire.body).await.ok().flatten().ok_or(doubt)
        }
        outcome => outcome,
    }
}

async fn tries(desk: &Desk, attempt: &Attempt, wire: &Wire) -> Result<Value> {
    let request =
        request(desk, &wire.target, &wire.body)?.header("idempotency-key", &attempt.id())?;
    // A second full wait is allowed, since the reply to a repeat is the best way to learn.
    let give_up = Instant::now() + desk.http.timeout() * 3 / 2;
    let mut is_in_doubt = attempt.earlier().is_some();
    let (mut last, mut asked_pause) = (ToolError::internal("The write was never tried."), None);
    for usual in PAUSES {
        let pause = asked_pause.take().unwrap_or(usual);
        if pause > LONGEST_PAUSE || Instant::now() > give_up {
            break;
        }
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
        let response = match desk.http.write(&request).await {
            Ok(response) => response,
            Err(failure) => {
                last = ToolError::new(ErrorCode::UpstreamRpcError, failure.to_string());
                if matches!(failure, Failure::NotSent(_)) {
                    break;
                }
                is_in_doubt = true;
                continue;
            }
        };
        last = match answer(desk, &response) {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        asked_pause = response.retry_after();
        match response.status {
            StatusCode::TOO_MANY_REQUESTS => {}
            // This is also what a repeat is told while the first try still runs.
            StatusCode::CONFLICT if is_in_doubt => {}
            // A node turns away a transaction that it has from the first try.
            StatusCode::BAD_REQUEST if is_in_doubt && wire.target == "POST /tx/broadcast" => {
                let hint =
                    "Look for the transaction on chain or in list_swaps before you build another.";
                return Err(unknown(last).hint(hint));
            }
            // The API stores these under the key, so they are the write's one true answer.
            StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND
                if last.code != ErrorCode::UpstreamRpcError =>
            {
                attempt.never_arrived();
                return Err(last);
            }
            status if is_refusal(status) => break,
            _ => is_in_doubt = true,
        }
    }
    Err(if is_in_doubt { unknown(last) } else { last })
}

/// For when even a repeat is not answered: the one new request of the user's that matches.
async fn find_request(desk: &Desk, attempt: &Attempt, sent: &Value) -> Result<Option<Value>> {
    let mut new = Vec::new();
    for rfq in pages(desk, "/rfqs/mine", "rfqs", 0).await? {
        if ["direction", "baseAssetId", "baseAmount", "quoteAssetId"]
            .iter()
            .all(|key| rfq[key] == sent[key])
            && is_from_then(&rfq, attempt.sent_at())
            && desk.note::<Value>(&format!("rfq:{}", rfq.text("id")?)).await?.is_none()
        {
            new.push(rfq);
        }
    }
    Ok(only(new).map(|rfq| recovered(json!({"rfq": rfq}))))
}
