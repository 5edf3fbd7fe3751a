//! The `sagadesk` binary: its commands, its web server and its private Postgres.

#![recursion_limit = "256"]

mod api;
pub mod cli;
mod demo;
pub mod postgres;
mod web;

pub use web::routes;
