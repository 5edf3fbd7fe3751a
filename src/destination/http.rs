//! Reading an HTTP reply, and saying why there was none.

use reqwest::StatusCode;
use std::error::Error;
use std::time::Duration;

/// Stops soon after `most` bytes, so a longer result means that there was more.
pub async fn read_at_most(reply: &mut reqwest::Response, most: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= most
        && let Some(chunk) = reply.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub fn describe_status(status: StatusCode) -> String {
    format!("{} {}", status.as_u16(), status.canonical_reason().unwrap_or_default()).trim().to_owned()
}

pub fn describe_timeout(timeout: Duration) -> String {
    format!("timed out after {}", humantime::format_duration(timeout))
}

/// From the innermost cause, since the outer ones quote the address, which may hold a secret.
pub fn describe_loss(error: &reqwest::Error, timeout: Duration) -> String {
    let innermost = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    match innermost.map(ToString::to_string) {
        _ if error.is_timeout() => describe_timeout(timeout),
        Some(cause) if error.is_connect() => describe_connecting(&cause),
        _ => "the connection was lost".to_owned(),
    }
}

pub fn describe_connecting(cause: &str) -> String {
    if cause.contains("UnknownIssuer") || cause.contains("certificate verify failed") {
        "its certificate's issuer is not trusted; give it as `ca_file`".to_owned()
    } else if cause.contains("InvalidContentType") {
        "it does not speak TLS on this port".to_owned()
    } else if cause.contains("CaUsedAsEndEntity") {
        "its certificate is marked as an authority's; make one with CA:FALSE".to_owned()
    } else {
        format!("could not connect: {}", cause.split(" (os error").next().unwrap_or_default())
    }
}
