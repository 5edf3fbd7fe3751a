//! Tells encodings apart. None is taken on a hint: each must parse to its last byte.

use super::{json, php, pickle};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use std::borrow::Cow;

/// JSON as it stands, but for a byte order mark and any bytes that are not UTF-8.
pub fn plain(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match std::str::from_utf8(bytes) {
        Ok(text) => json::valid(text).map(Cow::Borrowed),
        Err(_) => json::valid(&String::from_utf8_lossy(bytes)).map(|json| Cow::Owned(json.to_owned())),
    }
}

/// Any other encoding, as JSON.
pub fn translated(bytes: &[u8]) -> Option<String> {
    serialised(bytes).or_else(|| data_url(bytes)).or_else(|| base64(bytes))
}

/// The document that a string holds: borrowed if it is JSON, and owned if it had to be translated.
pub fn within(text: &str) -> Option<Cow<'_, str>> {
    let unmarked = text.trim_start_matches('\u{feff}').trim_start();
    if unmarked.starts_with(['{', '[', '"']) {
        json::valid(unmarked).map(Cow::Borrowed)
    } else {
        translated(text.as_bytes()).map(Cow::Owned)
    }
}

fn serialised(bytes: &[u8]) -> Option<String> {
    php::to_json(bytes).or_else(|| pickle::to_json(bytes))
}

/// A lone number is valid JSON too, but many a short word decodes to one.
fn document(bytes: &[u8]) -> Option<String> {
    plain(bytes).filter(|json| json.starts_with(['{', '['])).map(Cow::into_owned).or_else(|| serialised(bytes))
}

fn base64(text: &[u8]) -> Option<String> {
    // What `{`, `[`, a byte order mark, a pickle, and PHP's `O:` and `a:` begin with once encoded.
    const BEGINNINGS: [&[u8]; 7] = [b"ey", b"ew", b"W", b"77u/", b"gA", b"Tz", b"YT"];
    BEGINNINGS.iter().find(|beginning| text.starts_with(beginning))?;
    // Postgres and MIME break the lines.
    let unbroken: Vec<u8> = text.iter().copied().filter(|byte| !b"\r\n".contains(byte)).collect();
    document(&STANDARD.decode(unbroken).ok()?)
}

/// CAP keeps a message that it could not read as `data:TYPE;base64,...`.
fn data_url(text: &[u8]) -> Option<String> {
    let (_, encoded) = std::str::from_utf8(text.strip_prefix(b"data:")?).ok()?.split_once(";base64,")?;
    let bytes = STANDARD.decode(encoded).ok()?;
    document(&bytes).or_else(|| std::str::from_utf8(&bytes).ok().map(json::string))
}
