//! The files that the build embeds.

use super::Gate;
use super::routes::{Access, Route, get};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use tower_http::compression::CompressionLayer;

pub const PATH: &str = env!("ASSETS_PATH");
pub const HAS_WASM: bool = !FILES[0].2.is_empty();

macro_rules! built {
    ($name:literal, $content_type:literal) => {
        ($name, $content_type, include_bytes!(concat!(env!("OUT_DIR"), "/", $name)))
    };
}

static FILES: [(&str, &str, &[u8]); 4] = [
    built!("sagadesk_bg.wasm", "application/wasm"),
    built!("sagadesk.js", "text/javascript; charset=utf-8"),
    built!("sagadesk.css", "text/css; charset=utf-8"),
    built!("icon.svg", "image/svg+xml"),
];

static WASM_IN_BROTLI: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sagadesk_bg.wasm.br"));

pub fn routes() -> impl Iterator<Item = Route> {
    let files = FILES.iter().map(|&(name, content_type, bytes)| {
        let headers = [
            (header::CONTENT_TYPE, content_type),
            (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
            (header::VARY, "accept-encoding"),
        ];
        let serve = move |asked: HeaderMap| async move {
            match name.ends_with(".wasm") && takes_brotli(&asked) {
                true => (headers, [(header::CONTENT_ENCODING, "br")], WASM_IN_BROTLI).into_response(),
                false => (headers, bytes).into_response(),
            }
        };
        let route = get(&format!("{PATH}/{name}"), Access::Open, Gate::Static, serve);
        Route { handler: route.handler.layer(CompressionLayer::new()), ..route }
    });
    files.chain([get("/assets/{*other}", Access::Open, Gate::Static, StatusCode::NOT_FOUND)])
}

/// Browsers do over TLS and on loopback.
fn takes_brotli(headers: &HeaderMap) -> bool {
    let encodings = headers.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok());
    encodings.is_some_and(|list| list.split(',').any(|encoding| encoding.trim() == "br"))
}
