//! W3C Trace Context.

/// W3C Trace Context tells a receiver to ignore a `traceparent` that is not well formed.
pub fn is_traceparent(header: &str) -> bool {
    let is_hex =
        |part: &str, length| part.len() == length && part.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
    let is_id = |part: &str, length| is_hex(part, length) && part.bytes().any(|digit| digit != b'0');
    let parts: Vec<&str> = header.split('-').collect();
    matches!(parts[..], ["00", trace, span, flags] if is_id(trace, 32) && is_id(span, 16) && is_hex(flags, 2))
}

pub fn trace_id_in(traceparent: &str) -> Option<&str> {
    traceparent.get(3..35)
}
