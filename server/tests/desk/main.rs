//! The real binary, on real Postgres, against services on loopback. One test binary, so that it links once.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking, in its harness too")]

mod access;
mod actions;
mod bad_input;
mod classic_faults;
mod cli;
mod delivery;
mod docs;
mod harness;
mod instances;
mod money;
mod pages;
mod reading;
mod steps;
