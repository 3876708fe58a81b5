//! The code of a GraphQL error: from its typed cause, and from its words only failing that.

use hawser_core::ErrorCode::{self, *};

/// The code of an error that refuses a request. `None` if the request may have been carried out.
pub(super) fn refusal_code(cause: Option<&str>, message: &str) -> Option<ErrorCode> {
    let cause = cause.filter(|cause| *cause != "INTERNAL_SERVER_ERROR");
    let Some(cause) = cause else { return code_from_words(message) };
    let has = |parts: &[&str]| parts.iter().any(|part| cause.contains(part));
    if has(&[
        "INTERNAL",
        "UPSTREAM",
        "RPC",
        "TIMEOUT",
        "UNAVAILABLE",
        "DATABASE",
        "DOWNSTREAM",
        "SUBREQUEST",
    ]) {
        None
    } else if has(&["UNAUTH", "FORBIDDEN", "TOKEN_EXPIRED"]) {
        Some(Unauthorized)
    } else if has(&["STATE", "CONFLICT"]) {
        Some(InvalidState)
    } else if has(&["EXPIRED"]) {
        Some(RfqExpired)
    } else if has(&["BAD_", "PARSE_FAILED"]) {
        Some(ValidationError)
    } else {
        code_from_words(&cause.replace('_', " "))
            .or_else(|| code_from_words(message))
            .or(Some(Unknown))
    }
}

/// The code that a message's words suggest. Digits are ignored, since ids and amounts have them.
fn code_from_words(message: &str) -> Option<ErrorCode> {
    let message = message.to_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| message.contains(part));
    Some(
        if has(&[
            "unauthor",
            "unauthent",
            "forbidden",
            "missing api-token",
            "jwt expired",
            "token expired",
        ]) {
            Unauthorized
        } else if has(&["too many requests", "rate limit"]) {
            RateLimited
        } else if has(&[
            "internal",
            "upstream",
            "rpc",
            "econn",
            "timedout",
            "timeout",
            "fetch failed",
            "network error",
            "gateway",
            "unavailable",
        ]) {
            return None;
        } else if has(&["rfq", "quote"]) && has(&["expired"]) {
            RfqExpired
        } else if has(&[
            "no liquidity",
            "no maker",
            "no quote",
            "no counterparty",
            "insufficient liquidity",
        ]) {
            NoLiquidity
        } else if has(&["not found", "no trade", "unknown trade", "does not exist"]) {
            TradeNotFound
        } else if has(&[
            "invalid",
            "validation",
            "must be",
            "required",
            "bad request",
            "unsupported",
            "not a valid",
            "cannot query field",
        ]) {
            ValidationError
        } else {
            return None;
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_typed_cause_wins_and_digits_mean_nothing() {
        for (cause, message, code) in [
            (Some("INVALID_STATE_TRANSITION"), "invalid", Some(InvalidState)),
            (Some("NOT_FOUND"), "forbidden fruit", Some(TradeNotFound)),
            (Some("KYC_PENDING"), "later", Some(Unknown)),
            (None, "amount 4010 must be smaller", Some(ValidationError)),
            (None, "trade 14290 not found", Some(TradeNotFound)),
            (None, "Quote has expired", Some(RfqExpired)),
            (Some("INTERNAL_SERVER_ERROR"), "oops", None),
            (None, "invalid response from upstream", None),
        ] {
            assert_eq!(refusal_code(cause, message), code, "{message}");
        }
    }
}
