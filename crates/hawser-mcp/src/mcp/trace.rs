//! Ties a request's log lines to the caller's trace.

use tracing::Span;

/// A span that carries `traceparent`, if that is one by W3C Trace Context. Anything else is
/// dropped, so that a caller cannot write to the log.
pub(super) fn span(traceparent: Option<&str>) -> Span {
    let is_valid = |text: &&str| {
        text.split('-').map(str::len).eq([2, 32, 16, 2])
            && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
    };
    // At this level the span is there for warnings too.
    let span = |traceparent| tracing::error_span!("request", traceparent);
    traceparent.filter(is_valid).map_or_else(Span::none, span)
}
