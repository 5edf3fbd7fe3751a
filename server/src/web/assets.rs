//! The files that the build embeds.

use super::Lane;
use super::routes::{Access, Route, get};
use axum::http::{StatusCode, header};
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

pub fn routes() -> impl Iterator<Item = Route> {
    let files = FILES.iter().map(|(name, content_type, bytes)| {
        let headers =
            [(header::CONTENT_TYPE, *content_type), (header::CACHE_CONTROL, "public, max-age=31536000, immutable")];
        let route = get(&format!("{PATH}/{name}"), Access::Open, Lane::Static, (headers, *bytes));
        Route { handler: route.handler.layer(CompressionLayer::new()), ..route }
    });
    files.chain([get("/assets/{*other}", Access::Open, Lane::Static, StatusCode::NOT_FOUND)])
}
