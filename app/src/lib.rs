//! sagadesk's pages. They render whole on the server, and the browser then keeps them up to date.

#![recursion_limit = "256"]

mod address;
mod components;
#[cfg(feature = "ssr")]
pub mod entrance;
mod following;
mod live;
mod loading;
mod pages;
mod shell;
mod visit;

#[cfg(feature = "ssr")]
pub use shell::document;
pub use visit::{Notice, Visit};

#[cfg(feature = "hydrate")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    console_error_panic_hook::set_once();
    leptos::mount::hydrate_body(shell::App);
}
