//! The real binary, on real Postgres, against services on loopback. One test binary, so that it links once.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking, in its harness too")]

mod access;
mod actions;
mod alert_causes;
mod alert_receivers;
mod attach_command;
mod attached_layouts;
mod bad_input;
mod bulk_actions;
mod chains;
mod classic_faults;
mod cli;
mod delivery;
mod docs;
mod erasure;
mod event_intake;
mod events;
mod exports;
mod flows;
mod frameworks;
mod harness;
mod instances;
mod localstripe;
mod money;
mod pages;
mod presets;
mod random_trade;
mod reading;
mod reconciliation;
mod refunds;
mod register;
mod relay;
mod sdk;
mod source_actions;
mod source_books;
mod source_health;
mod source_money;
mod source_rows;
mod statements;
mod steps;
mod stripe;
mod support;
mod telemetry;
mod triage;
mod webhooks;
