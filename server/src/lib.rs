//! The `sagadesk` binary: its commands, its web server and its private Postgres.

#![recursion_limit = "256"]

pub mod cli;
pub mod postgres;
mod web;

pub use web::routes;
